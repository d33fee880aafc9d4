#include "engine/series/prune.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/clock.h"
#include "engine/dumpfile/layout.h"
#include "engine/series/dump_lock.h"
#include "engine/series/prune_policy.h"
#include "engine/sizing/quantity.h"
#include "engine/sizing/retry.h"
#include "engine/source/complete_dump.h"
#include "engine/source/foreign/foreign_dump.h"
#include "engine/storage/location.h"

namespace headroom {
namespace {

using State = SeriesMember::State;

std::time_t TimeIn(const std::string& text) {
  std::chrono::system_clock::time_point time;
  if (!cctz::parse("%Y-%m-%dT%H:%M:%SZ", text, cctz::utc_time_zone(), &time))
    throw Error(Reason::kDumpDamaged, "its manifest has no valid time");
  return std::chrono::system_clock::to_time_t(time);
}

void ExamineFinished(const Storage& folder, Bytes memory, SeriesMember& member) {
  const CompleteDump dump(folder, memory, {});
  const Manifest& manifest = dump.manifest();
  member.started = TimeIn(manifest.started_at);
  member.finished = TimeIn(manifest.finished_at);
  member.content = manifest.content;
  const std::hash<std::string> hash;
  for (const DumpedDatabase& database : manifest.databases)
    member.parts.push_back(hash(database.name));
  for (const DumpedTable& table : manifest.tables)
    member.parts.push_back(hash(table.name.Quoted() + table.where));
  std::ranges::sort(member.parts);
  try {
    ForEachFile(manifest, [&](const StoredFile& file) { dump.RequirePresent(file); });
    member.state = State::kComplete;
  } catch (const Error& error) {
    member.state = State::kDamaged;
    member.remark = error.what();
  }
}

SeriesMember ExamineOrThrow(const Storage& folder, const Listing& files, const std::string& name,
                            const PruneRequest& request) {
  const bool has_manifest = files.contains(kManifestFile);
  if (!files.contains(kOwnerFile)) {
    const bool is_bare = files.size() == 1 && files.contains(kLockFile);
    if (is_bare || (files.contains(kPrunedFile) && !has_manifest))
      return {name, State::kHalfRemoved};
    return {name, State::kAlien, "it has no marker of Headroom's"};
  }
  const Owner owner = ParseOwner(ReadAll(*folder.Open(kOwnerFile), kOwnerFile, 64 * kKiB));
  const std::string schedule =
      owner.schedule.empty() ? "" : owner.run.namespace_name + "/" + owner.schedule;
  if (schedule != request.schedule) {
    return {name, State::kAlien,
            schedule.empty() ? "no Schedule wrote it" : "it belongs to the Schedule " + schedule};
  }
  SeriesMember member{.name = name, .request = owner.request};
  if (has_manifest) {
    ExamineFinished(folder, request.memory, member);
  } else if (files.contains(kPrunedFile)) {
    member.state = State::kHalfRemoved;
  } else {
    member.state = State::kIncomplete;
    member.started = folder.WrittenAt(kOwnerFile).value_or(std::time(nullptr));
    member.finished = std::max(member.started, folder.WrittenAt(kJournalFile).value_or(0));
    // Shards work without the folder's lock. Their journals and their own locks show them alive.
    for (const auto& [file, size] : files) {
      if (file.starts_with(kSpreadPrefix))
        member.finished = std::max(member.finished, folder.WrittenAt(file).value_or(0));
    }
  }
  return member;
}

// What cannot be read is neither counted nor removed.
SeriesMember Examine(const Storage& folder, const std::string& name, const PruneRequest& request) {
  Listing files;
  try {
    files = folder.List();
    return ExamineOrThrow(folder, files, name, request);
  } catch (const Error& error) {
    if (OutcomeOf(error.reason()) != Outcome::kFailed) throw;
    const bool is_ours = files.contains(kOwnerFile) && error.reason() != Reason::kDumpDamaged;
    return {name, is_ours ? State::kUnreadable : State::kAlien, error.what()};
  }
}

std::vector<SeriesMember> SurveySeries(const Storage& place, const PruneRequest& request,
                                       const std::stop_token& stop) {
  if (place.List().contains(kOwnerFile)) {
    throw Error(Reason::kInvalidSpec, "{} is one dump; name the folder that holds the dumps",
                place.location());
  }
  std::vector<SeriesMember> members;
  for (const auto& folder : place.Subfolders()) {
    ThrowIfStopped(stop);
    const std::string name = RelativeTo(place.location(), folder->location());
    if (name.empty()) continue;  // A key with two slashes in a row.
    members.push_back(IsLink(folder->location()) ? SeriesMember{name, State::kAlien, "it is a link"}
                                                 : Examine(*folder, name, request));
  }
  SortSeries(members);
  return members;
}

// Returns the files that the dump wrote, except its marker and `list`, which is its manifest. They
// are told by the form of their names only if the dump never got a manifest.
Listing FilesOf(const Storage& folder, const std::string& list, Bytes memory) {
  Listing files = folder.List();
  const bool is_listed = files.contains(list);
  std::set<std::string> listed = {kMetadataFile, kJournalFile};
  if (is_listed) {
    ForEachFile(ParseManifest(ReadAll(*folder.Open(list), list, memory / 5)),
                [&](const StoredFile& file) { listed.insert(file.name); });
  }
  std::erase_if(files, [&](const auto& file) {
    const std::string& name = file.first;
    if (name == list || !IsDumpFile(name)) return true;
    return is_listed && !listed.contains(name) && !name.starts_with(kPartialPrefix) &&
           !name.starts_with(kSpreadPrefix);
  });
  return files;
}

// Each step leaves what the next prune knows as its own, and the first two leave nothing that any
// loader takes for complete.
void Remove(DumpLock& dump_lock, const SeriesMember& member, const PruneRequest& request,
            Bytes& freed, const std::stop_token& stop) {
  Storage& folder = dump_lock.folder();
  if (member.HasManifest()) dump_lock.Rename(kManifestFile, kPrunedFile);
  const Listing files = FilesOf(folder, kPrunedFile, request.memory);
  if (files.contains(kMetadataFile)) folder.Remove(kMetadataFile);
  folder.Sync();
  for (const auto& [name, size] : files) {
    ThrowIfStopped(stop);
    if (name != kMetadataFile) folder.Remove(name);
    freed += size;
  }
  folder.Sync();
  folder.Remove(kOwnerFile);
  folder.Remove(kPrunedFile);
  dump_lock.RemoveFolder();
}

void CarryOut(const SeriesMember& member, const PruneRequest& request, Pruned& result,
              const std::stop_token& stop) {
  const auto dump_lock = OpenDumpLock(LocationBelow(request.location, member.name), stop);
  const bool dry_run = request.options.dry_run;
  if (const DumpUse use = dry_run ? dump_lock->CurrentUse() : dump_lock->TryAcquire();
      use != DumpUse::kNone) {
    result.why = use == DumpUse::kRead ? "it is being read" : "it is being written";
  } else if (dry_run) {
    const std::string list = member.HasManifest() ? kManifestFile : kPrunedFile;
    for (const auto& [name, size] : FilesOf(dump_lock->folder(), list, request.memory))
      result.freed_bytes += size;
    result.action = PruneAction::kWouldRemove;
  } else if (Examine(dump_lock->folder(), member.name, request) != member) {
    result.why = "it has changed meanwhile";
  } else {
    Remove(*dump_lock, member, request, result.freed_bytes, stop);
    result.action = PruneAction::kRemoved;
  }
}

}  // namespace

std::string Prune(const PruneRequest& request, const std::function<void(const Pruned&)>& report,
                  const std::stop_token& stop) {
  if (!request.options.keep_last && !request.options.max_age) {
    throw Error(Reason::kInvalidSpec,
                "say what to keep, with keepLast (--keep-last), maxAge (--max-age) or both");
  }
  const auto place = OpenStorage(request.location, stop);
  if (IsMissing(request.location))
    throw Error(Reason::kDumpNotFound, "there is no {}; check the path", place->location());
  const std::vector<SeriesMember> members = SurveySeries(*place, request, stop);
  const std::vector<PruneDecision> decisions =
      DecidePrune(members, request.options, std::time(nullptr));

  int64_t removed = 0;
  int64_t complete = 0;
  Bytes freed = 0;
  std::vector<std::string> failures;
  for (size_t i = members.size(); i-- > 0;) {
    Pruned result{std::filesystem::path(place->location()) / members[i].name, PruneAction::kKept,
                  decisions[i].why};
    try {
      if (members[i].state == State::kUnreadable)
        throw Error(Reason::kStorageFailed, "{} cannot be read: {}", members[i].name, result.why);
      if (decisions[i].remove) CarryOut(members[i], request, result, stop);
    } catch (const Error& error) {
      if (OutcomeOf(error.reason()) != Outcome::kFailed) throw;
      result.action = PruneAction::kFailed;
      result.why = failures.emplace_back(error.what());
    }
    const bool stays = result.action == PruneAction::kKept;
    removed += stays ? 0 : 1;
    complete += stays && members[i].state == State::kComplete ? 1 : 0;
    freed += result.freed_bytes;
    report(result);
  }
  if (!failures.empty()) {
    throw Error(Reason::kStorageFailed, "{} of {} could not be pruned: {}", failures.size(),
                Count(removed, "dump"), ListSome(failures, 2));
  }
  return fmt::format(fmt::runtime(request.options.dry_run
                                      ? "This was a dry run. It would remove {} ({}) and keep {}"
                                      : "Removed {} ({}) and kept {}"),
                     Count(removed, "dump"), FormatSize(freed), Count(complete, "complete dump"));
}

}  // namespace headroom
