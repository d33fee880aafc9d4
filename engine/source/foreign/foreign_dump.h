#pragma once

// The dumps of other tools, which have no manifest of ours.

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
  std::string started_at;  // As the tool wrote them, in its own time zone.
  std::string finished_at;
  int64_t tables = 0;  // By the files' names.
};

// Empty if the folder holds none, or a dump of Headroom's. It reads a few small files.
std::optional<ForeignDump> RecognizeForeignDump(const Storage& storage, const Listing& files);

// The manifest that the dump would have. It reads every file through once, and so also finds any
// that cannot be parsed before a row is loaded. Throws kDumpIncomplete as well.
Manifest SurveyForeignDump(const ForeignDump& dump, const Storage& storage, const Listing& files,
                           Bytes memory, const std::stop_token& stop);

// The name without the suffix of a compression.
std::string_view PlainName(std::string_view file);

}  // namespace headroom
