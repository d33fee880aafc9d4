#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "engine/format/manifest.h"
#include "engine/job/tracker.h"
#include "engine/storage/storage.h"

namespace headroom {

struct FolderState {
  std::optional<Owner> owner;
  bool complete = false;
  std::string other_file;  // Any file, if the folder has no owner and is not empty.
};

enum class Claim { kStart, kStartOver, kAlreadyDone };

// Throws kFolderInUse, naming `location`.
Claim DecideClaim(const FolderState& folder, const Owner& claimant, bool restart,
                  std::string_view location);

// Locks the folder and marks it as the claimant's; or finds the claimant's finished dump there and
// changes nothing.
Claim ClaimFolder(Storage& storage, const Owner& claimant, bool restart, Tracker& tracker,
                  const std::stop_token& stop);

// Removes the files of an earlier attempt or run, and no others.
void ClearFolder(Storage& storage, const Owner& claimant);

}  // namespace headroom
