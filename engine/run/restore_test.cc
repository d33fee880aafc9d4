#include "engine/run/restore_test.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/run/import_job.h"
#include "engine/series/latest.h"
#include "engine/sizing/quantity.h"
#include "engine/source/check_record.h"
#include "engine/source/decryption.h"
#include "engine/storage/location.h"
#include "engine/verify/restored_copy.h"
#include "engine/verify/scratch_databases.h"

namespace headroom {
namespace {

class RestoreTest {
 public:
  RestoreTest(const JobRequest& request, const std::string& location, Tracker& tracker,
              const std::stop_token& stop)
      : request_(request),
        tracker_(tracker),
        stop_(stop),
        scratch_(request),
        folder_(OpenStorage(location, stop)),
        import_(request) {
    import_.location = location;
  }

  Summary Run() {
    PlanImport();
    try {
      RestoreAndExamine();
    } catch (const Error& error) {
      RecordFailure(error.reason());
      CleanUpAfterFailure();
      throw;
    }
    tracker_.SetStage("Finishing");
    scratch_.Drop();
    Summary summary = Summarize(OpenDump());
    tracker_.SetStage("Done");
    return summary;
  }

 private:
  // Each step opens it anew, so that no two copies of a large manifest are held.
  CompleteDump OpenDump() const {
    return {*folder_, request_.limits.job_memory.value_or(kDefaultJobMemory), stop_};
  }

  void PlanImport() {
    const CompleteDump dump = OpenDump();
    const Manifest& manifest = dump.manifest();
    fingerprint_ = dump.fingerprint();
    RequireKey(manifest, request_.identities);
    if (manifest.content == Content::kData)
      throw Error(Reason::kInvalidSpec,
                  "{} has no definitions, so it cannot be restored by itself; test a full dump",
                  folder_->location());
    import_.kind = JobKind::kImport;
    import_.into_scratch = true;
    import_.import = {.analyze = AnalyzePolicy::kBestEffort,
                      .definers = Definers::kStrip,
                      .skip_unsupported = request_.restore_test.skip_unsupported,
                      .verify = Verification::kRows,
                      .checkpoint_schema = scratch_.checkpoint_schema(),
                      .outside_references = OutsideReferences::kSkip,
                      .collations = request_.restore_test.collations};
    const TableFilter filter(request_.tables);
    for (const DumpedDatabase& database : manifest.databases) {
      const std::string copy = scratch_.NameFor(import_.import.rename.size(), database.name);
      import_.import.rename.push_back({QuoteName(database.name), copy});
      if (first_database_.empty() && filter.MayMatch(database.name))
        first_database_ = database.name;
    }
    const Renamer renamer(import_.import.rename);
    for (const std::string& query : request_.restore_test.checks)
      checks_.push_back(CheckOnCopy(query, renamer, first_database_));
    // A placement policy belongs to the whole cluster.
    if (TrySet(*Server(request_.endpoint, {}, stop_).Connect(kMiB, stop_),
               "tidb_placement_mode = 'IGNORE'"))
      import_.session_variables["tidb_placement_mode"] = "IGNORE";
  }

  void RestoreAndExamine() {
    RetryState state(import_);
    Attempt attempt(import_, state, tracker_, stop_);
    ServerLink link(attempt);
    link.server().LimitSilence(link.control(), kLongestSilence);
    // On Galera, a lock says nothing of the other nodes.
    scratch_.Claim(link.control(), link.HasNamedLocks() && !link.traits().topology.galera);
    has_claimed_ = true;

    const auto start = Tracker::Clock::now();
    RunJob(attempt, *MakeImportJob(attempt, link));
    tracker_.SetStage("Checking");
    restore_time_ = std::chrono::ceil<std::chrono::seconds>(Tracker::Clock::now() - start -
                                                            tracker_.TimeIn("Verifying"));

    const CompleteDump dump = OpenDump();
    VerifyUnrestored(dump, attempt.budget());
    const Renamer renamer(import_.import.rename);
    DumpLoader loader(attempt, link, *folder_, dump.manifest(), /*may_load_data=*/false);
    CompareDefinitions(attempt, link, loader, renamer);
    RunChecks(link, loader.session(), checks_, renamer.Database(first_database_));
  }

  void VerifyUnrestored(const CompleteDump& dump, Budget& budget) const {
    const Manifest& manifest = dump.manifest();
    if (manifest.foreign) return;
    PackedReader reader(*folder_, manifest.compression, budget, {});
    const auto verify = [&](const StoredFile& file) {
      dump.RequirePresent(file);
      reader.Verify(file);
    };
    std::ranges::for_each(manifest.invalid_objects, verify);
    std::ranges::for_each(manifest.accounts, verify, &DumpedAccount::schema);
  }

  // Other failures say nothing of the dump. A check that fails may be mistyped.
  void RecordFailure(Reason reason) {
    if (reason != Reason::kDumpDamaged && reason != Reason::kRowsDiffer &&
        reason != Reason::kDefinitionsDiffer)
      return;
    try {
      Record(OpenDump(), [&](CheckRecord& record) {
        record.proven_time.clear();
        if (reason == Reason::kDumpDamaged) record.intact = false;
      });
    } catch (const Error& error) {
      tracker_.Note(
          fmt::format("The result could not be stored beside the dump: {}.", error.what()));
    }
  }

  void Record(const CompleteDump& dump, const std::function<void(CheckRecord&)>& change) {
    if (dump.fingerprint() != fingerprint_)
      throw Error(Reason::kSourceChanged, "{} was replaced during the test", folder_->location());
    if (dump.manifest().foreign) return;
    if (const std::string why = UpdateCheckRecord(import_.location, dump, change, stop_);
        !why.empty())
      tracker_.Note(fmt::format(
          "The result could not be stored beside the dump, so prune does not know of it: {}.",
          why));
  }

  void CleanUpAfterFailure() {
    try {
      if (has_claimed_) scratch_.Drop();
    } catch (const Error& error) {
      tracker_.Note(fmt::format("The databases {}* are left until the next restore test: {}.",
                                scratch_.checkpoint_schema(), error.what()));
    }
  }

  bool HasTestedAll(const Manifest& manifest) const {
    const TableFilter filter(request_.tables);
    return !(request_.restore_test.skip_unsupported && !tracker_.omissions().empty()) &&
           std::ranges::all_of(
               manifest.tables,
               [&](const DumpedTable& table) { return filter.Matches(table.name); }) &&
           std::ranges::all_of(manifest.objects, [&](const DumpedObject& dumped) {
             return IsSelected(dumped.object, filter);
           });
  }

  Summary Summarize(const CompleteDump& dump) {
    const Manifest& manifest = dump.manifest();
    const Progress done = tracker_.progress();
    Summary summary{fmt::format(
        "Restored {} with {} from {} in {}. Every value and definition matches{}",
        Count(done.tables_done, "table"), Count(done.rows, "row"), folder_->location(),
        FormatDuration(restore_time_),
        checks_.empty() ? ""
                        : fmt::format(", and it passes {}", Count(std::ssize(checks_), "check")))};
    summary.partial = manifest.IsPartial();
    if (summary.partial) {
      AddSentence(summary,
                  "But the dump is partial, and lacks " + DescribeOmissions(manifest.omissions));
    } else if (!HasTestedAll(manifest)) {
      AddSentence(summary, "That is only a part of the dump, so the dump does not count as proven");
    } else {
      summary.proof = {manifest.started_at, restore_time_.count()};
      Record(dump, [](CheckRecord& record) {
        record.intact = true;
        record.proven_time = UtcNow();
      });
    }
    return summary;
  }

  const JobRequest& request_;
  Tracker& tracker_;
  std::stop_token stop_;
  ScratchDatabases scratch_;
  std::unique_ptr<Storage> folder_;
  JobRequest import_;
  std::string fingerprint_;
  std::string first_database_;  // It is the checks' default one.
  std::vector<Check> checks_;
  bool has_claimed_ = false;
  std::chrono::seconds restore_time_{0};
};

}  // namespace

Summary RunRestoreTest(const JobRequest& request, RetryState& retry_state, Tracker& tracker,
                       const std::stop_token& stop) {
  if (!retry_state.latest_location) {
    const Bytes memory = request.limits.job_memory.value_or(kDefaultJobMemory);
    const std::string below =
        request.latest ? FindToTest(request.location, request.tables, memory, tracker, stop) : "";
    retry_state.latest_location = LocationBelow(request.location, below);
  }
  const std::string& location = *retry_state.latest_location;
  HoldAgainstPrune(location, retry_state, tracker, stop);
  return RestoreTest(request, location, tracker, stop).Run();
}

std::string CleanUpRestoreTest(const JobRequest& request) {
  return fmt::format("Dropped {}", Count(ScratchDatabases(request).Drop(), "scratch database"));
}

}  // namespace headroom
