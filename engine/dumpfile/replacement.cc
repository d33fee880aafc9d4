#include "engine/dumpfile/replacement.h"

#include <filesystem>

#include "engine/base/clock.h"
#include "engine/storage/location.h"
#include "engine/storage/s3/url.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

// A link takes neither time nor space, but S3 and some file systems have none.
void Copy(const Storage& from, Storage& to, const std::string& name, const std::stop_token& stop) {
  if (!s3::IsUrl(to.location())) {
    std::error_code error;
    fs::create_hard_link(fs::path(from.location()) / name, fs::path(to.location()) / name, error);
    if (!error) return;
  }
  const auto source = from.Open(name);
  const auto sink = to.Create(name);
  std::string block(64 * kKiB, '\0');
  while (const size_t size = source->Read(block)) {
    ThrowIfStopped(stop);
    sink->Write({block.data(), size});
  }
  sink->Finish();
}

}  // namespace

bool HasWholeReplacement(const Storage& folder) {
  return folder.WrittenAt(fmt::format("{}/{}", kReplacementFolder, kManifestFile)).has_value();
}

void RemoveDumpFiles(Storage& folder) {
  const auto files = folder.List();
  // The dump must stop looking complete, to any loader, before it loses a file.
  for (const char* name : {kManifestFile, kMetadataFile}) {
    if (files.contains(name)) folder.Remove(name);
  }
  folder.Sync();
  for (const auto& [name, size] : files) {
    if (IsDumpFile(name) && name != kManifestFile && name != kMetadataFile) folder.Remove(name);
  }
}

void PutReplacementInPlace(Storage& folder, const std::string& location,
                           const std::stop_token& stop) {
  const auto replacement = OpenStorage(LocationBelow(location, kReplacementFolder), stop);
  RemoveDumpFiles(folder);
  WriteWholeFile(folder, kOwnerFile, OwnerText(ReadOwner(*replacement)));
  for (const auto& [name, size] : replacement->List()) {
    if (!name.starts_with('.') && name != kManifestFile && name != kMetadataFile)
      Copy(*replacement, folder, name, stop);
  }
  for (const char* name : {kMetadataFile, kManifestFile}) {
    folder.Sync();
    Copy(*replacement, folder, name, stop);
  }
  folder.Sync();
  RemoveReplacement(location, stop);
}

void RemoveReplacement(const std::string& location, const std::stop_token& stop) {
  const std::string below = LocationBelow(location, kReplacementFolder);
  const auto replacement = OpenStorage(below, stop);
  if (IsLink(below) || replacement->List().empty() || !replacement->TryLock()) return;
  RemoveDumpFiles(*replacement);
  replacement->Remove(kOwnerFile);
  if (s3::IsUrl(below)) return;  // There the lock goes with its holder.
  replacement->Remove(std::string(kLockFile));
  std::error_code holds_more;
  fs::remove(below, holds_more);
}

}  // namespace headroom
