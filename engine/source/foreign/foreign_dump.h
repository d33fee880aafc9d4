#pragma once

// These functions read the dumps of other tools, which have no Headroom manifest.

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "engine/dumpfile/manifest.h"

namespace headroom {

using Listing = std::map<std::string, Bytes, std::less<>>;

inline constexpr const char* kDumpling = "Dumpling";
inline constexpr const char* kMydumper = "mydumper";
inline constexpr const char* kMysqlShell = "MySQL Shell";

struct ForeignDump {
  std::string tool;
  bool complete = false;
  std::string started_at;  // Both times are as the tool wrote them, in its own time zone.
  std::string finished_at;
  int64_t tables = 0;  // The number of tables, counted from the file names.
};

// Describes the other tool's dump in the folder. Returns nothing if the folder holds no dump, or
// one of Headroom's. It reads a few small files.
std::optional<ForeignDump> RecognizeForeignDump(const Storage& storage, const Listing& files);

// Returns the manifest that the dump would have. It reads every file through once, and so also
// finds any that cannot be parsed before a row is loaded. Throws kDumpIncomplete as well.
Manifest SurveyForeignDump(const ForeignDump& dump, const Storage& storage, const Listing& files,
                           Bytes memory, const std::stop_token& stop);

// Returns the name without the suffix of a compression.
std::string_view PlainName(std::string_view file);

}  // namespace headroom
