#include "engine/storage/location.h"

#include <filesystem>

#include "engine/storage/s3/url.h"

namespace headroom {

namespace fs = std::filesystem;

std::string RelativeTo(std::string_view place, std::string_view below) {
  below.remove_prefix(place.size());
  if (below.starts_with('/')) below.remove_prefix(1);
  return std::string(below);
}

std::string LocationBelow(const std::string& location, std::string_view relative) {
  const auto join = [&](const std::string& path) {
    return path + (path.empty() || path.ends_with('/') ? "" : "/") + std::string(relative);
  };
  if (relative.empty()) return location;
  if (!s3::IsUrl(location)) return join(location);
  s3::Url url = s3::ParseUrl(location);
  url.path = join(url.path);
  return s3::FormatUrl(url);
}

bool IsMissing(const std::string& location) {
  std::error_code error;
  return !s3::IsUrl(location) && fs::status(location, error).type() == fs::file_type::not_found;
}

bool IsLink(const std::string& location) {
  std::error_code error;
  return !s3::IsUrl(location) && fs::is_symlink(location, error);
}

}  // namespace headroom
