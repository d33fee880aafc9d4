#pragma once

// Dumpling's folders, which have no manifest.

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/format/manifest.h"

namespace headroom {

using Listing = std::map<std::string, Bytes, std::less<>>;

// What the names say: no checksums and no counts. Throws kUnsupportedDump or kDumpDamaged. Pure.
Manifest OutlineDumplingFolder(const Listing& files);

// The manifest that the dump would have. It reads every file through once, and so also finds any
// that cannot be parsed before a row is loaded. Throws kDumpIncomplete as well.
Manifest SurveyDumplingFolder(const Storage& storage, const Listing& files, Bytes memory,
                              const std::stop_token& stop);

// The columns of a CREATE TABLE as SHOW prints it, in order. Pure.
std::vector<std::string> ColumnsIn(std::string_view create);

}  // namespace headroom
