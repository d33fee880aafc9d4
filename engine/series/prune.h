#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "engine/base/options.h"
#include "engine/base/progress.h"

namespace headroom {

struct PruneRequest {
  std::string location;  // Its dumps are in the folders just below it.
  // It is "namespace/name", or empty for the dumps that belong to no schedule.
  std::string schedule;
  PruneOptions options;
  Bytes memory = 0;
};

enum class PruneAction { kKept, kRemoved, kWouldRemove, kFailed };
constexpr auto EnumNames(PruneAction /*tag*/) {
  return Spellings("Kept", "Removed", "WouldRemove", "Failed");
}

struct Pruned {
  std::string location;
  PruneAction action = PruneAction::kKept;
  std::string why;
  Bytes freed_bytes = 0;
};

struct PruneSummary {
  std::string message;
  std::vector<Backup> backups;  // The finished dumps that are left, the newest first.
  bool has_failures = false;    // If it is set, the message names them.
};

// Calls `report` for each folder, oldest first. With no limit, only what failed runs left goes. A
// dump that cannot be read or removed does not stop the others.
PruneSummary Prune(const PruneRequest& request, const std::function<void(const Pruned&)>& report,
                   const std::stop_token& stop);

}  // namespace headroom
