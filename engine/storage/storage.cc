#include "engine/storage/storage.h"

#include <array>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/sizing/quantity.h"
#include "engine/storage/local_folder.h"
#include "engine/storage/s3/folder.h"

namespace headroom {

std::unique_ptr<Storage> OpenStorage(const std::string& location, const std::stop_token& stop) {
  if (s3::IsUrl(location)) return s3::OpenFolder(s3::ParseUrl(location), stop);
  std::string hidden = location;
  s3::HideKeys(hidden);
  if (hidden != location)
    throw Error(Reason::kInvalidSpec, "the path holds keys for S3; start it with s3://");
  // Only the scheme is repeated, since the rest of a URL may hold keys.
  if (const size_t scheme = location.find("://"); scheme != std::string::npos) {
    throw Error(Reason::kInvalidSpec,
                "{}:// storage is not supported; give the path of a folder, or an s3:// URL",
                location.substr(0, scheme));
  }
  if (location.empty()) throw Error(Reason::kInvalidSpec, "the dump's folder has an empty name");
  return OpenLocalFolder(location);
}

std::string Input::location() const {
  if (IsPipe()) return file;
  return file.empty() ? folder->location() : folder->location() + "/" + file;
}

Input OpenInput(const std::string& location, const std::stop_token& stop) {
  namespace fs = std::filesystem;
  if (s3::IsUrl(location)) return s3::OpenObjectOrFolder(s3::ParseUrl(location), stop);
  if (location == "-") return {OpenLocalFolder("/dev"), "stdin"};
  std::error_code missing;
  const fs::file_status status = fs::status(location, missing);
  if (!fs::exists(status) || fs::is_directory(status)) return {OpenStorage(location)};
  const fs::path path = fs::absolute(location);
  Input input{OpenLocalFolder(path.parent_path()), path.filename()};
  if (fs::is_regular_file(status)) input.size = fs::file_size(path);
  return input;
}

void WriteWholeFile(Storage& storage, const std::string& name, std::string_view content) {
  const auto sink = storage.Create(name);
  sink->Write(content);
  sink->Finish();
}

std::string ReadAll(Source& source, std::string_view name, Bytes limit) {
  std::string content;
  std::array<char, 16 * kKiB> block{};
  while (const size_t size = source.Read(block)) {
    content.append(block.data(), size);
    if (std::ssize(content) > limit) {
      throw Error(Reason::kDumpDamaged, "{} is larger than the limit of {}", name,
                  FormatSize(limit));
    }
  }
  return content;
}

}  // namespace headroom
