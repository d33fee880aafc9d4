#include "engine/extract/writer/folder_claim.h"

#include <set>
#include <thread>

#include "engine/base/error.h"
#include "engine/dumpfile/layout.h"
#include "engine/dumpfile/replacement.h"
#include "engine/mask/keyed_hash.h"
#include "engine/runtime/hashed_options.h"
#include "engine/source/complete_dump.h"
#include "engine/sql/client/variables.h"

namespace headroom {
namespace {

// Two clusters that apply one resource do so at about the same time.
constexpr std::time_t kRivalSeconds = 3600;

std::string DescribeRun(const RunIdentity& run) {
  const std::string who = run.name.empty()
                              ? "the command line"
                              : fmt::format("the Dump {}/{}", run.namespace_name, run.name);
  return fmt::format(
      "{}, with {}", who,
      run.run_id.empty() ? "no run ID" : fmt::format("the run ID \"{}\"", run.run_id));
}

FolderState InspectFolder(const Storage& storage) {
  const auto files = storage.List();
  FolderState folder{.complete = files.contains(kManifestFile)};
  if (files.contains(kOwnerFile)) {
    folder.owner = ReadOwner(storage);
    folder.is_fresh =
        folder.complete && storage.WrittenAt(kManifestFile) > std::time(nullptr) - kRivalSeconds;
    return folder;
  }
  for (const auto& [name, size] : files) {
    if (!name.starts_with('.')) folder.other_file = name;
  }
  return folder;
}

}  // namespace

Owner OwnerFor(const JobRequest& request) {
  const DumpOptions& options = request.dump;
  const std::string pinned =
      fmt::format("{} {} {} {} {}{}", request.endpoint.Address(), NameOf(options.format),
                  NameOf(options.compression), NameOf(options.consistency),
                  QuoteNames(request.tables), options.snapshot);
  const DumpOptions selecting{.content = options.content,
                              .users = options.users,
                              .where = options.where,
                              .omit = options.omit,
                              .mask = options.mask,
                              .drop_orphans = options.drop_orphans,
                              .references = options.references};
  const std::string key = request.mask_key.empty() ? "" : KeyedHash::IdOf(request.mask_key);
  const std::string selection = fmt::format("{} {} {}{}", request.endpoint.Address(),
                                            options.consistency == Consistency::kNone,
                                            QuoteNames(request.tables), HashedOptions(selecting));
  return {request.identity, Checksum::Of(pinned + HashedOptions(options) + key), request.schedule,
          Checksum::Of(selection)};
}

// The instances of a cluster have names of their own, but agree on a table's id.
std::string ServerMarkOf(ServerLink& link, const std::vector<Table>& tables) {
  if (link.traits().has_instances)
    return tables.empty() ? ""
                          : Checksum::Of(tables.front().name.Quoted() +
                                         std::to_string(tables.front().incarnation));
  Checksum mark;
  for (const char* name : {"datadir", "hostname", "server_uid", "server_uuid"})
    mark.Add(ReadVariable(link.control(), name).value_or(""));
  return mark.Hex();
}

bool AwaitLock(Storage& storage, std::string_view lock_file, Tracker& tracker,
               const std::stop_token& stop) {
  const auto waiting = tracker.WaitForLock();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (!storage.TryLockAs(lock_file)) {
    if (std::chrono::steady_clock::now() > deadline || stop.stop_requested()) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return true;
}

bool IsAlreadyDone(const Storage& storage, const Owner& claimant) {
  return storage.WrittenAt(kManifestFile) && DecideClaim(InspectFolder(storage), claimant, false,
                                                         storage.location()) == Claim::kAlreadyDone;
}

void RequireSameRequest(const Storage& storage, const Owner& claimant) {
  const Owner owner = ReadOwner(storage);
  DecideClaim({owner}, claimant, false, storage.location());
  if (owner.request == claimant.request) return;
  throw Error(Reason::kFolderInUse,
              "{} was prepared for another server, filter or format; give every step the same "
              "address and options",
              storage.location());
}

Claim DecideClaim(const FolderState& folder, const Owner& claimant, bool restart,
                  std::string_view location) {
  if (!folder.owner) {
    if (folder.other_file.empty()) return Claim::kStart;
    throw Error(Reason::kFolderInUse,
                "{} holds other files, such as {}; choose an empty or a new folder", location,
                folder.other_file);
  }
  if (folder.owner->run != claimant.run) {
    throw Error(Reason::kFolderInUse,
                "{} belongs to another run ({}); choose another folder, or remove this one",
                location, DescribeRun(folder.owner->run));
  }
  if (!folder.complete || restart) return Claim::kStartOver;
  if (claimant.run != RunIdentity{}) {
    // A resource that is applied again much later may well meet another server, after a failover.
    if (!claimant.server.empty() && !folder.owner->server.empty() &&
        claimant.server != folder.owner->server &&
        (folder.is_fresh || !claimant.schedule.empty())) {
      throw Error(Reason::kFolderInUse,
                  "{} holds a dump that a run of the same name took of another server at the same "
                  "address, as one in a second cluster would; give each cluster a path of its own",
                  location);
    }
    if (folder.owner->request == claimant.request) return Claim::kAlreadyDone;
    throw Error(Reason::kFolderInUse,
                "{} holds this run's finished dump, but of another server, filter or format; "
                "choose another folder, or remove this one",
                location);
  }
  throw Error(
      Reason::kFolderInUse,
      "{} already holds a complete dump; choose another folder, or replace it with --restart",
      location);
}

Claim ClaimFolder(Storage& storage, const Owner& claimant, bool restart, Tracker& tracker,
                  const std::stop_token& stop) {
  // This is decided first without the lock, so that a refusal leaves no lock file behind.
  const auto decide = [&] {
    return DecideClaim(InspectFolder(storage), claimant, restart, storage.location());
  };
  if (decide() == Claim::kAlreadyDone) return Claim::kAlreadyDone;
  if (!AwaitLock(storage, kLockFile, tracker, stop)) {
    throw Error(Reason::kLockTimeout,
                "another process is dumping into {}; let it end, or choose another folder",
                storage.location());
  }
  const Claim claim = decide();

  if (claim == Claim::kStart) WriteWholeFile(storage, kOwnerFile, OwnerText(claimant));
  return claim;
}

std::optional<JournalHead> FindUnfinished(const Storage& storage, const Owner& claimant) {
  if (!storage.List().contains(kJournalFile)) return std::nullopt;
  const FolderState folder = InspectFolder(storage);
  if (folder.complete || !folder.owner || folder.owner->run != claimant.run ||
      folder.owner->request != claimant.request) {
    return std::nullopt;
  }
  return ReadJournalHead(storage);
}

void RemoveUnfinished(Storage& storage, const Manifest& finished) {
  std::set<std::string_view> kept = {kJournalFile};
  ForEachFile(finished, [&](const StoredFile& file) { kept.insert(file.name); });
  for (const auto& [name, size] : storage.List()) {
    if (IsDumpFile(name) && !kept.contains(name) && !name.starts_with(kSpreadPrefix))
      storage.Remove(name);
  }
}

void ClearFolder(Storage& storage, const Owner& claimant) {
  RemoveDumpFiles(storage);
  // Some buckets allow no overwriting.
  if (ReadOwner(storage) != claimant) WriteWholeFile(storage, kOwnerFile, OwnerText(claimant));
  storage.Sync();
}

}  // namespace headroom
