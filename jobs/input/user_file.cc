#include "jobs/input/user_file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "engine/base/error.h"
#include "engine/base/units.h"

namespace headroom {

std::string ReadUserFile(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::string text(kMiB + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (file.good()) throw Error(Reason::kInvalidSpec, "{} is larger than the limit of 1 MiB", path);
  if (!file.eof()) {
    throw Error(Reason::kInvalidSpec, "cannot read {}: {}", path,
                std::generic_category().message(errno));
  }
  text.resize(file.gcount());
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

}  // namespace headroom
