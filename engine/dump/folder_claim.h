#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "engine/base/options.h"
#include "engine/job/tracker.h"
#include "engine/storage/storage.h"

namespace headroom {

struct FolderState {
  std::optional<RunIdentity> owner;
  bool complete = false;
  std::string other_file;  // Any file, if the folder has no owner and is not empty.
};

enum class Claim { kStart, kStartOver, kAlreadyDone };

// Throws kFolderInUse, naming `location`.
Claim DecideClaim(const FolderState& folder, const RunIdentity& run, bool restart,
                  std::string_view location);

// Makes the folder this run's, locked and free of earlier attempts' files; or finds this run's
// finished dump there and changes nothing.
Claim ClaimFolder(Storage& storage, const RunIdentity& run, bool restart, Tracker& tracker,
                  const std::stop_token& stop);

}  // namespace headroom
