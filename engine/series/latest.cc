#include "engine/series/latest.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/base/clock.h"
#include "engine/base/pulse.h"
#include "engine/binlog/points.h"
#include "engine/dumpfile/layout.h"
#include "engine/load/checkpoint/checkpoint_runs.h"
#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/plan/definitions/renamer.h"
#include "engine/series/latest_policy.h"
#include "engine/series/prune_policy.h"
#include "engine/source/complete_dump.h"
#include "engine/source/foreign/foreign_dump.h"
#include "engine/source/inventory.h"
#include "engine/sql/catalog/table_filter.h"
#include "engine/storage/location.h"

namespace headroom {
namespace {

struct Candidate {
  std::string started_at;
  std::string finished_at;
  std::string relative;
  DumpCoverage coverage;

  auto Order() const { return std::tie(started_at, finished_at, relative); }
};

using Visitor = std::function<void(const std::string& relative, const Manifest&)>;

bool Holds(const Manifest& manifest, Content content, const TableFilter& filter) {
  return (manifest.content == Content::kAll || manifest.content == content) &&
         std::ranges::any_of(manifest.tables,
                             [&](const DumpedTable& table) { return filter.Matches(table.name); });
}

// Tells which dumps lead to the wanted point in time, if there is one.
class PointTest {
 public:
  PointTest(const DumpCriteria& wanted, Bytes memory, const std::stop_token& stop)
      : wanted_(wanted), until_(ParseInstant(wanted.point.until)) {
    if (wanted.logs.empty()) return;
    folder_ = OpenStorage(wanted.logs, stop);
    binlog::SegmentReader reader(archive_.emplace(*folder_), wanted.identities, memory, stop);
    points_ = FindPoints(*archive_, reader, wanted.point);
  }

  bool Passes(const FoundDump& dump, const Manifest& manifest) {
    std::string why_not;
    if (archive_) {
      if (FindRoute(*archive_, points_, binlog::Anchor::Of(manifest, TableFilter(wanted_.tables)),
                    why_not))
        return true;
    } else if (IsLate(dump)) {
      why_not = "it was taken after that point";
    }
    if (!why_not.empty()) refused_.push_back(fmt::format("{} ({})", dump.location, why_not));
    return why_not.empty();
  }

  // With a log, an older dump gives the same result as one that cannot be read.
  bool MayNeed(const FoundDump& unfit) const { return !archive_ && !IsLate(unfit); }

  void ThrowIfRefusedAny() {
    if (refused_.empty()) return;
    std::ranges::reverse(refused_);
    throw Error(Reason::kPointOutOfReach,
                "nothing was changed, because no dump leads to {}: not {}",
                wanted_.point.until + wanted_.point.before, ListSome(refused_, 3));
  }

 private:
  bool IsLate(const FoundDump& dump) const {
    return until_ && ParseInstant(dump.started_at) > until_;
  }

  const DumpCriteria& wanted_;
  std::optional<Instant> until_;
  std::unique_ptr<Storage> folder_;
  std::optional<binlog::Archive> archive_;
  std::vector<binlog::Point> points_;
  std::vector<std::string> refused_;
};

// Returns the newest that is whole. One that does not say what it selected is judged only by older
// ones, since the tables of newer ones may be new.
const Candidate* ChooseWhole(std::vector<Candidate>& candidates, const std::string& location,
                             Tracker& tracker) {
  std::ranges::sort(candidates, std::greater(), &Candidate::Order);
  for (auto candidate = candidates.begin(); candidate != candidates.end(); ++candidate) {
    std::set<TableName> known;
    for (auto other = candidate->coverage.filter ? candidates.begin() : candidate;
         other != candidates.end(); ++other)
      known.insert(other->coverage.tables.begin(), other->coverage.tables.end());
    const std::optional<Lack> lack = FindLack(candidate->coverage, known);
    if (!lack) return &*candidate;
    const std::string name =
        location + (candidate->relative.empty() ? "" : "/" + candidate->relative);
    if (lack->is_in_doubt) {
      throw Error(Reason::kDumpNotFound,
                  "{} may not be whole: {}, which an older dump has, and it does not say what it "
                  "selected; name the dump to import, "
                  "or leave that table out with tables",
                  name, lack->why);
    }
    tracker.Note(fmt::format("{} is passed over, because {}.", name, lack->why));
  }
  return nullptr;
}

// Calls `visit` for each complete dump that would do, and returns the relative path of the newest.
std::string Search(const std::string& location, const DumpCriteria& wanted, Bytes memory,
                   Tracker& tracker, const std::stop_token& stop, const Visitor& visit) {
  const Input place{OpenStorage(location, stop)};
  const TableFilter filter(wanted.tables);
  const std::string horizon = UtcTime(std::time(nullptr) + kClockSkew);
  std::vector<Candidate> candidates;
  std::vector<FoundDump> unfit;
  PointTest point(wanted, memory, stop);
  const auto take = [&](const FoundDump& dump) {
    ThrowIfStopped(stop);
    Pulse();
    const std::string relative = RelativeTo(place.location(), dump.location);
    // A link may lead elsewhere by the next attempt.
    if (dump.tool != kHeadroom || (!relative.empty() && IsLink(dump.location))) return;
    if (dump.manifest && dump.manifest->masked != wanted.masked) {
      tracker.Note(fmt::format("{} is passed over, because it is {}masked.", dump.location,
                               wanted.masked ? "not " : ""));
    } else if (dump.IsIntact() && dump.manifest) {
      if (!Holds(*dump.manifest, wanted.content, filter) || !point.Passes(dump, *dump.manifest))
        return;
      if (dump.started_at > horizon) {
        tracker.Note(
            fmt::format("{} is passed over, because its time is in the future.", dump.location));
        return;
      }
      candidates.push_back(
          {dump.started_at, dump.finished_at, relative, DumpCoverage::Of(*dump.manifest, filter)});
      visit(relative, *dump.manifest);
    } else if (dump.state != DumpState::kIncomplete && point.MayNeed(dump)) {
      unfit.push_back({dump.location, dump.tool, dump.state, dump.problem, dump.started_at});
    }
  };
  const auto warn = [&](const std::string& problem) {
    tracker.Note(fmt::format("A folder is passed over, and may hold a newer dump: {}.", problem));
  };
  if (!IsMissing(location)) FindDumps(place, memory, take, warn);

  const Candidate* newest = ChooseWhole(candidates, place.location(), tracker);
  for (const FoundDump& dump : unfit) {
    if (newest != nullptr && dump.started_at < newest->started_at) continue;
    if (dump.state == DumpState::kUnknown) {
      throw Error(Reason::kUnsupportedDump, "{} may be the latest dump, and cannot be read: {}",
                  dump.location, dump.problem);
    }
    throw Error(
        Reason::kDumpDamaged,
        "the latest dump, {}, is damaged: {}; to import an older one, name it in place of latest",
        dump.location, dump.problem);
  }
  if (newest != nullptr) return newest->relative;
  point.ThrowIfRefusedAny();
  if (!candidates.empty()) {
    throw Error(Reason::kDumpNotFound,
                "no dump under {} is whole for the selected tables, as the notes say; name the "
                "dump to import, or select fewer tables",
                place.location());
  }
  throw Error(Reason::kDumpNotFound,
              "there is no complete {}dump of Headroom's under {} with content {} and a selected "
              "table; see what is there with headroom list",
              wanted.masked ? "masked " : "", place.location(), NameOf(wanted.content));
}

std::string FingerprintOf(const Manifest& manifest, const JobRequest& request) {
  CompleteDump dump(manifest);
  dump.Restrict(request.import.content);
  return RunFor(request, dump.fingerprint()).fingerprint;
}

}  // namespace

std::string FindLatest(const std::string& location, const DumpCriteria& wanted, Bytes memory,
                       Tracker& tracker, const std::stop_token& stop) {
  return Search(location, wanted, memory, tracker, stop,
                [](const std::string&, const Manifest&) {});
}

DumpCriteria DumpCriteria::For(const JobRequest& request) {
  const ImportOptions& options = request.import;
  return {request.tables,        options.content,   options.masked,
          options.point_in_time, request.companion, request.identities};
}

bool IsDump(const std::string& location, const std::stop_token& stop) {
  const auto folder = OpenStorage(location, stop);
  const Listing files = folder->List();
  return files.contains(kOwnerFile) || files.contains(kManifestFile) ||
         RecognizeForeignDump(*folder, files);
}

std::string FindToTest(const std::string& location, const std::vector<std::string>& tables,
                       Bytes memory, Tracker& tracker, const std::stop_token& stop) {
  if (IsDump(location, stop)) return "";
  return FindLatest(location, {tables}, memory, tracker, stop);
}

std::string LatestForImport(Attempt& attempt, ServerLink& link) {
  const JobRequest& request = attempt.request();
  const TableFilter filter(request.tables);
  const Renamer renamer(request.import.rename);
  std::map<std::string, std::string> by_fingerprint;
  std::set<TableName> destinations;
  std::string chosen =
      Search(request.location, DumpCriteria::For(request), attempt.job_memory(), attempt.tracker(),
             attempt.stop(), [&](const std::string& relative, const Manifest& manifest) {
               by_fingerprint[FingerprintOf(manifest, request)] = relative;
               for (const DumpedTable& table : manifest.tables) {
                 if (!filter.Matches(table.name)) continue;
                 destinations.insert(renamer.Table(table.name));
                 destinations.insert(ShadowOf(renamer.Table(table.name)));
               }
             });

  std::optional<RunSummary> last;
  if (!attempt.retry_state().restart)
    last = LastRunInto(link.control(), request.import.checkpoint_schema, destinations);
  if (last && !last->finished && last->run.run_id == RunFor(request, "").run_id) {
    const auto begun = by_fingerprint.find(last->run.fingerprint);
    if (begun == by_fingerprint.end()) {
      throw Error(Reason::kDumpNotFound,
                  "the unfinished import {} into these tables began with a dump that is no longer "
                  "there, or no longer whole; add --restart to take the latest in its place",
                  last->id);
    }
    if (std::exchange(chosen, begun->second) != begun->second) {
      attempt.tracker().Note(fmt::format(
          "The import goes on with {}, which it began with, though there is a newer dump. "
          "--restart would take that.",
          chosen));
    }
  }
  if (!chosen.empty()) spdlog::info("Importing the dump {}", chosen);
  return LocationBelow(request.location, chosen);
}

}  // namespace headroom
