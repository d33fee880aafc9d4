#pragma once

// What has been found out about a finished dump since it was written. It lies beside the dump, and
// nothing depends on it: losing it costs only another read or another test.

#include <optional>
#include <string>

#include "engine/source/complete_dump.h"

namespace headroom {

// Times are in RFC 3339 form, in UTC, or empty.
struct CheckRecord {
  std::optional<bool> intact;  // Whether its files had their checksums when they were last read.
  std::string proven_time;     // When it last passed a restore test.
  std::string outlived_time;   // Since when later dumps have lacked something that it holds.

  bool operator==(const CheckRecord&) const = default;
};

// Returns an empty record if there is none, or if it is damaged or another dump's.
CheckRecord ReadCheckRecord(const Storage& folder, const CompleteDump& dump);

// Returns why the record could not be stored, as on a read-only or a full volume, or "".
std::string UpdateCheckRecord(const std::string& location, const CompleteDump& dump,
                              const std::function<void(CheckRecord&)>& change,
                              const std::stop_token& stop);

}  // namespace headroom
