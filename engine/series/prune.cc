#include "engine/series/prune.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/clock.h"
#include "engine/dumpfile/replacement.h"
#include "engine/series/dump_lock.h"
#include "engine/series/series_survey.h"
#include "engine/sizing/quantity.h"
#include "engine/sizing/retry.h"
#include "engine/source/foreign/foreign_dump.h"
#include "engine/storage/location.h"

namespace headroom {
namespace {

using State = SeriesMember::State;

// Decides, and reads each dump that a removal relies on, until no damage changes the decisions. A
// dump that takes another's place is read in every prune, and one that only counts is read once.
std::vector<PruneDecision> DecideByChecksums(std::vector<SurveyedFolder>& folders,
                                             const PruneRequest& request,
                                             const std::stop_token& stop) {
  std::set<size_t> read;
  const auto is_intact = [&](size_t place) {
    if (read.insert(place).second) ReadThrough(folders[place], request, stop);
    return folders[place].member.state == State::kComplete;
  };
  // It may have been mended since.
  for (size_t place = 0; place < folders.size(); ++place) {
    if (folders[place].member.state == State::kComplete && folders[place].record.intact == false)
      is_intact(place);
  }
  const auto holds = [&](const PruneDecision& decision) {
    return std::ranges::all_of(decision.relies_on, [&](size_t place) {
      const SurveyedFolder& folder = folders[place];
      return (place != decision.relies_on.front() && folder.record.intact == true &&
              !read.contains(place)) ||
             is_intact(place);
    });
  };
  for (;;) {
    std::vector<SeriesMember> members;
    members.reserve(folders.size());
    for (const SurveyedFolder& folder : folders) members.push_back(folder.member);
    std::vector<PruneDecision> decisions =
        DecidePrune(members, request.options, std::time(nullptr));
    if (std::ranges::all_of(decisions, holds)) return decisions;
  }
}

bool IsUnchanged(const SurveyedFolder& now, const SurveyedFolder& before) {
  const auto facts = [](const SurveyedFolder& folder) {
    const SeriesMember& member = folder.member;
    return std::tuple(folder.fingerprint, member.HasManifest() ? State::kComplete : member.state,
                      member.finished, member.is_proven);
  };
  return facts(now) == facts(before);
}

BackupState StateOf(const SurveyedFolder& folder) {
  const SeriesMember& member = folder.member;
  if (member.state == State::kUnreadable) return BackupState::kUnreadable;
  if (member.state != State::kComplete) return BackupState::kDamaged;
  return member.is_partial && folder.kind == BackupState::kWhole ? BackupState::kPartial
                                                                 : folder.kind;
}

Backup BackupOf(const SurveyedFolder& folder) {
  const SeriesMember& member = folder.member;
  const BackupState state = StateOf(folder);
  return {member.name,         member.started == 0 ? "" : UtcTime(member.started),
          folder.stored_bytes, state,
          folder.is_encrypted, state == BackupState::kDamaged ? "" : folder.record.proven_time};
}

// Returns the files that the dump wrote, except its marker and `list`, which is its manifest. They
// are told by the form of their names only if the dump never got a manifest.
Listing FilesOf(const Storage& folder, const std::string& list, Bytes memory) {
  Listing files = folder.List();
  const bool is_listed = files.contains(list);
  std::set<std::string> listed = {kMetadataFile, kJournalFile, kChecksFile};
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
void Remove(DumpLock& dump_lock, SurveyedFolder& surveyed, const PruneRequest& request,
            Bytes& freed, const std::stop_token& stop) {
  const SeriesMember& member = surveyed.member;
  Storage& folder = dump_lock.folder();
  if (member.HasManifest()) dump_lock.Rename(kManifestFile, kPrunedFile);
  surveyed.is_backup = false;
  const Listing files = FilesOf(folder, kPrunedFile, request.memory);
  if (files.contains(kMetadataFile)) folder.Remove(kMetadataFile);
  folder.Sync();
  for (const auto& [name, size] : files) {
    ThrowIfStopped(stop);
    if (name != kMetadataFile) folder.Remove(name);
    freed += size;
  }
  RemoveReplacement(LocationBelow(request.location, member.name), stop);
  folder.Sync();
  folder.Remove(kOwnerFile);
  folder.Remove(kPrunedFile);
  dump_lock.RemoveFolder();
}

void CarryOut(SurveyedFolder& surveyed, const PruneRequest& request, Pruned& result,
              const std::stop_token& stop) {
  const SeriesMember& member = surveyed.member;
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
  } else if (!IsUnchanged(SurveyFolder(dump_lock->folder(), member.name, request), surveyed)) {
    result.why = "it has changed meanwhile";
  } else {
    Remove(*dump_lock, surveyed, request, result.freed_bytes, stop);
    result.action = PruneAction::kRemoved;
  }
}

}  // namespace

PruneSummary Prune(const PruneRequest& request, const std::function<void(const Pruned&)>& report,
                   const std::stop_token& stop) {
  const auto place = OpenStorage(request.location, stop);
  if (IsMissing(request.location))
    throw Error(Reason::kDumpNotFound, "there is no {}; check the path", place->location());
  std::vector<SurveyedFolder> folders = SurveySeries(*place, request, stop);
  const std::vector<PruneDecision> decisions = DecideByChecksums(folders, request, stop);

  std::vector<Backup> backups;
  int64_t removed = 0;
  int64_t complete = 0;
  Bytes freed = 0;
  std::vector<std::string> failures;
  for (size_t i = folders.size(); i-- > 0;) {
    const SeriesMember& member = folders[i].member;
    Pruned result{std::filesystem::path(place->location()) / member.name, PruneAction::kKept,
                  decisions[i].why};
    try {
      if (member.state == State::kUnreadable)
        throw Error(Reason::kStorageFailed, "{} cannot be read: {}", member.name, result.why);
      if (decisions[i].remove) CarryOut(folders[i], request, result, stop);
      if (const auto time = decisions[i].outlived;
          time && !member.outlived && !request.options.dry_run)
        RecordOutlived(folders[i], *time, request, stop);
    } catch (const Error& error) {
      if (OutcomeOf(error.reason()) != Outcome::kFailed) throw;
      result.action = PruneAction::kFailed;
      result.why = failures.emplace_back(error.what());
    }
    const bool stays = result.action == PruneAction::kKept;
    removed += stays ? 0 : 1;
    complete += stays && member.state == State::kComplete && !member.is_partial ? 1 : 0;
    if (folders[i].is_backup) backups.insert(backups.begin(), BackupOf(folders[i]));
    freed += result.freed_bytes;
    report(result);
  }
  if (!failures.empty()) {
    return {fmt::format("{} of {} could not be pruned: {}", failures.size(), Count(removed, "dump"),
                        ListSome(failures, 2)),
            std::move(backups), /*has_failures=*/true};
  }
  return {fmt::format(fmt::runtime(request.options.dry_run
                                       ? "This was a dry run. It would remove {} ({}) and keep {}"
                                       : "Removed {} ({}) and kept {}"),
                      Count(removed, "dump"), FormatSize(freed), Count(complete, "complete dump")),
          std::move(backups)};
}

}  // namespace headroom
