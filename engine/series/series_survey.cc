#include "engine/series/series_survey.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/dumpfile/replacement.h"
#include "engine/series/dump_lock.h"
#include "engine/sizing/quantity.h"
#include "engine/sizing/retry.h"
#include "engine/source/dump_check.h"
#include "engine/source/foreign/foreign_dump.h"
#include "engine/storage/location.h"

namespace headroom {
namespace {

using State = SeriesMember::State;

std::optional<std::time_t> TimeIn(const std::string& text) {
  const std::optional<Instant> time = ParseInstant(text);
  return time ? std::optional(std::chrono::system_clock::to_time_t(*time)) : std::nullopt;
}

std::vector<size_t> PartsOf(const Manifest& manifest) {
  std::vector<size_t> parts;
  const auto add = [&](const std::string& part) {
    parts.push_back(std::hash<std::string>()(manifest.masked ? "masked " + part : part));
  };
  for (const DumpedDatabase& database : manifest.databases) add(database.name);
  for (const DumpedObject& dumped : manifest.objects) add(dumped.object.Display());
  for (const DumpedAccount& dumped : manifest.accounts) add(dumped.account.Display());
  for (const DumpedTable& table : manifest.tables) {
    add(table.name.Quoted() + table.where);
    if (table.consistent) add("at the snapshot " + table.name.Quoted());
  }
  std::ranges::sort(parts);
  return parts;
}

void SurveyFinished(const Storage& folder, Bytes memory, SurveyedFolder& surveyed) {
  const CompleteDump dump(folder, memory, {});
  const Manifest& manifest = dump.manifest();
  const auto started = TimeIn(manifest.started_at);
  const auto finished = TimeIn(manifest.finished_at);
  if (!started || !finished) throw Error(Reason::kDumpDamaged, "its manifest has no valid time");
  surveyed.fingerprint = dump.fingerprint();
  surveyed.record = ReadCheckRecord(folder, dump);
  surveyed.stored_bytes = StoredBytes(manifest);
  if (manifest.IsSubset()) surveyed.kind = BackupState::kSubset;
  if (manifest.masked) surveyed.kind = BackupState::kMasked;
  surveyed.is_encrypted = manifest.IsEncrypted();
  SeriesMember& member = surveyed.member;
  member.started = *started;
  member.finished = *finished;
  member.content = manifest.content;
  member.parts = PartsOf(manifest);
  member.is_partial = manifest.IsPartial();
  member.is_proven = !surveyed.record.proven_time.empty();
  member.outlived = TimeIn(surveyed.record.outlived_time);
  try {
    ForEachFile(manifest, [&](const StoredFile& file) { dump.RequirePresent(file); });
    member.state = State::kComplete;
  } catch (const Error& error) {
    member.state = State::kDamaged;
    member.remark = error.what();
  }
}

void SurveyOrThrow(const Storage& folder, const Listing& files, const PruneRequest& request,
                   SurveyedFolder& surveyed) {
  SeriesMember& member = surveyed.member;
  const bool has_manifest = files.contains(kManifestFile);
  if (!files.contains(kOwnerFile)) {
    const bool is_bare = !files.empty() && std::ranges::all_of(files, [](const auto& file) {
      return file.first.starts_with(kLockFile);
    });
    if (is_bare || (files.contains(kPrunedFile) && !has_manifest))
      member.state = State::kHalfRemoved;
    member.remark = "it has no marker of Headroom's";
    return;
  }
  const Owner owner = ReadOwner(folder);
  const std::string schedule =
      owner.schedule.empty() ? "" : owner.run.namespace_name + "/" + owner.schedule;
  if (schedule != request.schedule) {
    member.remark =
        schedule.empty() ? "no Schedule wrote it" : "it belongs to the Schedule " + schedule;
    return;
  }
  member.request = owner.request;
  member.selection = owner.selection;
  surveyed.is_backup = has_manifest;
  if (has_manifest) {
    SurveyFinished(folder, request.memory, surveyed);
  } else if (files.contains(kPrunedFile)) {
    member.state = State::kHalfRemoved;
  } else if (HasWholeReplacement(folder)) {
    member.remark = "its run has yet to put a whole dump in place";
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
}

std::string LocationOf(const SurveyedFolder& surveyed, const PruneRequest& request) {
  return LocationBelow(request.location, surveyed.member.name);
}

// Calls `use` while no other prune can remove the dump. Throws kSourceChanged if it is another now.
void WithDump(const SurveyedFolder& surveyed, const PruneRequest& request,
              const std::stop_token& stop,
              const std::function<void(const Storage&, const CompleteDump&)>& use) {
  const std::string location = LocationOf(surveyed, request);
  const ReadMark mark = request.options.dry_run ? ReadMark() : MarkAsRead(location, stop);
  const auto folder = OpenStorage(location, stop);
  const CompleteDump dump(*folder, request.memory, stop);
  if (dump.fingerprint() != surveyed.fingerprint)
    throw Error(Reason::kSourceChanged, "{} was replaced during the prune", folder->location());
  use(*folder, dump);
}

}  // namespace

SurveyedFolder SurveyFolder(const Storage& folder, const std::string& name,
                            const PruneRequest& request) {
  SurveyedFolder surveyed{{name}};
  Listing files;
  try {
    files = folder.List();
    SurveyOrThrow(folder, files, request, surveyed);
  } catch (const Error& error) {
    if (OutcomeOf(error.reason()) != Outcome::kFailed) throw;
    const bool is_ours = files.contains(kOwnerFile) && error.reason() != Reason::kDumpDamaged;
    surveyed.member = {name, is_ours ? State::kUnreadable : State::kAlien, error.what()};
  }
  return surveyed;
}

std::vector<SurveyedFolder> SurveySeries(const Storage& place, const PruneRequest& request,
                                         const std::stop_token& stop) {
  if (place.List().contains(kOwnerFile)) {
    throw Error(Reason::kInvalidSpec, "{} is one dump; name the folder that holds the dumps",
                place.location());
  }
  std::vector<SurveyedFolder> folders;
  for (const auto& folder : place.Subfolders()) {
    ThrowIfStopped(stop);
    const std::string name = RelativeTo(place.location(), folder->location());
    if (name.empty()) continue;  // A key with two slashes in a row.
    folders.push_back(IsLink(folder->location())
                          ? SurveyedFolder{{name, State::kAlien, "it is a link"}}
                          : SurveyFolder(*folder, name, request));
  }
  std::ranges::sort(folders, IsNewer, &SurveyedFolder::member);
  return folders;
}

void ReadThrough(SurveyedFolder& surveyed, const PruneRequest& request,
                 const std::stop_token& stop) {
  SeriesMember& member = surveyed.member;
  spdlog::info("Reading the checksums of {} ({})", member.name, FormatSize(surveyed.stored_bytes));
  try {
    WithDump(surveyed, request, stop, [&](const Storage& folder, const CompleteDump& dump) {
      ReadChecksums(folder, dump, {}, request.memory, stop,
                    [&](const StoredFile&, const Error& error) {
                      member.state = State::kDamaged;
                      member.remark = error.what();
                      return false;
                    });
      const auto found = [&](CheckRecord& record) {
        record.intact = member.state == State::kComplete;
      };
      if (!request.options.dry_run)
        UpdateCheckRecord(LocationOf(surveyed, request), dump, found, stop);
    });
  } catch (const ArchivedObject&) {
    spdlog::warn("{} is archived, so only the sizes of its files can be checked.", member.name);
  } catch (const Error& error) {
    if (OutcomeOf(error.reason()) != Outcome::kFailed) throw;
    member.state = State::kUnreadable;
    member.remark = error.what();
  }
}

void RecordOutlived(const SurveyedFolder& surveyed, std::time_t time, const PruneRequest& request,
                    const std::stop_token& stop) {
  WithDump(surveyed, request, stop, [&](const Storage&, const CompleteDump& dump) {
    const auto outlive = [&](CheckRecord& record) { record.outlived_time = UtcTime(time); };
    UpdateCheckRecord(LocationOf(surveyed, request), dump, outlive, stop);
  });
}

}  // namespace headroom
