#pragma once

// A location is a path or an s3:// URL. These functions treat both alike.

#include <string>
#include <string_view>

namespace headroom {

// Returns the path of `below` relative to `place`. Both are as Storage::location() shows them.
std::string RelativeTo(std::string_view place, std::string_view below);

// Returns the location at `relative` below `location`. A URL keeps its options. An empty `relative`
// is the place itself.
std::string LocationBelow(const std::string& location, std::string_view relative);

// Both return false on S3, which has no links, and where every prefix exists.
bool IsMissing(const std::string& location);
bool IsLink(const std::string& location);

}  // namespace headroom
