#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "engine/extract/writer/journal.h"
#include "engine/runtime/server_link.h"
#include "engine/storage/storage.h"

namespace headroom {

struct FolderState {
  std::optional<Owner> owner;
  bool complete = false;
  std::string other_file;  // Any file, if the folder has no owner and is not empty.
  bool is_fresh = false;   // It was completed within the last hour.
};

// It leaves `server` empty, which ServerMarkOf() gives.
Owner OwnerFor(const JobRequest& request);
std::string ServerMarkOf(ServerLink& link, const std::vector<Table>& tables);

enum class Claim { kStart, kStartOver, kAlreadyDone };

// Decides what the claimant may do with the folder. Throws kFolderInUse, naming `location`.
Claim DecideClaim(const FolderState& folder, const Owner& claimant, bool restart,
                  std::string_view location);

// Waits a few seconds for that lock, since the pod of the attempt before may take a moment to die.
bool AwaitLock(Storage& storage, std::string_view lock_file, Tracker& tracker,
               const std::stop_token& stop);

// These two are for a shard, which neither locks the folder nor lists it. They throw kFolderInUse.
bool IsAlreadyDone(const Storage& storage, const Owner& claimant);
void RequireSameRequest(const Storage& storage, const Owner& claimant);

// Locks the folder and marks it as the claimant's; or finds the claimant's finished dump there and
// changes nothing.
Claim ClaimFolder(Storage& storage, const Owner& claimant, bool restart, Tracker& tracker,
                  const std::stop_token& stop);

// Returns the head of the claimant's own unfinished dump, if it kept a journal.
std::optional<JournalHead> FindUnfinished(const Storage& storage, const Owner& claimant);

// Removes the files of an earlier attempt or run, and no others.
void ClearFolder(Storage& storage, const Owner& claimant);

// Removes the files of an earlier attempt that `finished` does not list, but no record of its
// progress.
void RemoveUnfinished(Storage& storage, const Manifest& finished);

}  // namespace headroom
