#include "engine/run/job.h"

#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include "engine/base/clock.h"
#include "engine/base/window.h"
#include "engine/extract/chunks/row_rules.h"
#include "engine/extract/copies/copy_plan.h"
#include "engine/load/checks/option_checks.h"
#include "engine/load/csv/csv_table.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/definitions/renamer.h"
#include "engine/replay/log_replay.h"
#include "engine/run/analyze_job.h"
#include "engine/run/archive_job.h"
#include "engine/run/dump_job.h"
#include "engine/run/dump_shard_job.h"
#include "engine/run/import_job.h"
#include "engine/run/import_shard_job.h"
#include "engine/run/restore_test.h"
#include "engine/run/verify_job.h"
#include "engine/series/dump_lock.h"
#include "engine/series/latest.h"
#include "engine/sql/catalog/table_filter.h"
#include "engine/storage/storage.h"

namespace headroom {
namespace {

std::unique_ptr<Job> MakeJob(Attempt& attempt, ServerLink& link) {
  switch (attempt.request().kind) {
    case JobKind::kDump:
      return attempt.IsShard() ? MakeDumpShardJob(attempt, link) : MakeDumpJob(attempt, link);
    case JobKind::kImport:
      if (attempt.IsShard()) return MakeImportShardJob(attempt, link);
      return attempt.request().verify_only ? MakeVerifyJob(attempt, link)
                                           : MakeImportJob(attempt, link);
    case JobKind::kAnalyze:
    case JobKind::kRestoreTest:
    case JobKind::kBinlogArchive:
      break;
  }
  return MakeAnalyzeJob(attempt, link);
}

void CheckSnapshot(const DumpOptions& dump) {
  if (dump.snapshot.empty()) return;
  if (!RE2::FullMatch(dump.snapshot,
                      R"(\d{1,19}|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,3})?Z?)")) {
    throw Error(
        Reason::kInvalidSpec,
        "the snapshot must be a TSO, or a time in UTC such as 2026-01-31 08:00:00, not \"{}\"",
        Abbreviate(dump.snapshot, 80));
  }
  if (dump.consistency != Consistency::kAuto && dump.consistency != Consistency::kSnapshot) {
    throw Error(Reason::kInvalidSpec,
                "a snapshot cannot go with consistency {}; remove one of them",
                NameOf(dump.consistency));
  }
}

void CheckSpread(const JobRequest& request) {
  if (request.step == SpreadStep::kFinish && request.kind == JobKind::kAnalyze)
    throw Error(Reason::kInvalidSpec, "an analyze has no finish step; it ends with its shards");
  if (!request.step) return;
  if (request.kind == JobKind::kRestoreTest || request.kind == JobKind::kBinlogArchive)
    throw Error(Reason::kInvalidSpec, "a restore test or an archive has no steps or shards");
  if (request.latest && request.step != SpreadStep::kPrepare) {
    throw Error(Reason::kInvalidSpec,
                "each step could find another latest dump; name the one that the prepare step "
                "took");
  }
  if (request.import.dry_run && request.step == SpreadStep::kShard)
    throw Error(Reason::kInvalidSpec, "a dry run has no shards; its prepare step reports it all");
}

// This runs before connecting, so that the wait holds nothing on the server.
void AwaitWindow(const JobRequest& request, Tracker& tracker, const std::stop_token& stop) {
  constexpr std::time_t kClockSkew = 60;
  const std::optional<Window>& window = request.analyze.window;
  if (!window || IsOpen(*window, std::time(nullptr))) return;
  // A pod that starts late reports its tables as out of time, and lets the others end theirs.
  if (request.step == SpreadStep::kShard && request.in_pod) return;
  const std::time_t opens = NextOpening(*window, std::time(nullptr)).start;
  const std::string detail = fmt::format("{} opens at {}", Describe(*window), UtcTime(opens));
  if (request.in_pod && opens - std::time(nullptr) > kClockSkew)
    throw Error(Reason::kInterrupted, "the window closed before the job began; {}", detail);
  spdlog::info("Waiting: the window {}", detail);
  {
    const auto pause = tracker.Pause("Window", detail);
    tracker.SetStage("Waiting");
    while (!IsOpen(*window, std::time(nullptr)) && Sleep(std::chrono::seconds(1), stop)) {
    }
    ThrowIfStopped(stop);
  }
  tracker.SetStage("Connecting");
}

void HoldInput(Attempt& attempt, ServerLink& link) {
  if (attempt.request().kind != JobKind::kImport) return;
  const JobRequest& request = attempt.request();
  RetryState& state = attempt.retry_state();
  if (!state.latest_location && (request.latest || request.ReplaysLog())) {
    if (const Input input = OpenInput(request.location, attempt.stop()); !input.file.empty()) {
      throw Error(
          Reason::kInvalidSpec,
          "{} is a file, and {} needs Headroom's dumps; name their folder, with / at its end",
          input.location(), request.latest ? "latest (--latest)" : "a point in time");
    }
    // A log needs some dump before its point, so a place above dumps needs no `latest`.
    if (request.latest || (!request.step && !IsDump(request.location, attempt.stop())))
      state.latest_location = LatestForImport(attempt, link);
  }
  HoldAgainstPrune(attempt.location(), state, attempt.tracker(), attempt.stop());
}

Summary RunOnServer(const JobRequest& request, RetryState& retry_state, Tracker& tracker,
                    const std::stop_token& stop) {
  Attempt attempt(request, retry_state, tracker, stop);
  ServerLink link(attempt);
  HoldInput(attempt, link);
  const std::unique_ptr<Job> job = MakeJob(attempt, link);
  Summary summary = RunJob(attempt, *job);
  if (!summary.prepared) tracker.SetStage("Done");
  return summary;
}

}  // namespace

Summary Prepared(const Attempt& attempt, const ServerLink& link, std::string_view what,
                 std::string deal) {
  const int pods = link.planner().shard_plan().pods;
  const bool has_finish = attempt.request().kind != JobKind::kAnalyze;
  return {.message =
              fmt::format("Prepared {} for {}. Run --shard I/{}{} for each I from 0 to {}{}", what,
                          Count(pods, "shard"), pods, deal.empty() ? "" : " --deal " + deal,
                          pods - 1, has_finish ? ", and then --step finish" : ""),
          .prepared = true,
          .deal = std::move(deal)};
}

std::string Describe(const Shard& shard) {
  return fmt::format("shard {}/{}", shard.index, shard.count);
}

void HoldAgainstPrune(const std::string& location, RetryState& retry_state, Tracker& tracker,
                      const std::stop_token& stop) {
  if (retry_state.hold) return;
  const ReadMark mark = MarkAsRead(location, stop);
  retry_state.hold = mark.hold;
  if (!mark.warning.empty()) tracker.Note(mark.warning);
}

Summary RunJob(Attempt& attempt, Job& job) {
  try {
    job.Survey();
    job.Prepare();
    job.RunUnits();
    return job.Finish();
  } catch (const OtherServer&) {
    throw;
  } catch (const Error& error) {
    const Error cause = attempt.abort_cause().value_or(error);
    job.Abandon(cause);
    throw Error(cause);
  }
}

Summary RunAttempt(const JobRequest& request, RetryState& retry_state, Tracker& tracker,
                   const std::stop_token& stop) {
  CheckRequest(request);
  if (request.kind == JobKind::kRestoreTest)
    return RunRestoreTest(request, retry_state, tracker, stop);
  if (request.kind == JobKind::kBinlogArchive) return RunArchive(request, tracker, stop);
  AwaitWindow(request, tracker, stop);
  try {
    return RunOnServer(request, retry_state, tracker, stop);
  } catch (const OtherServer& error) {
    JobRequest pinned = request;
    pinned.endpoint.identity = error.identity();
    return RunOnServer(pinned, retry_state, tracker, stop);
  }
}

Plan PlanAttempt(const JobRequest& request, Tracker& tracker, const std::stop_token& stop) {
  CheckRequest(request);
  RetryState retry_state(request);
  Attempt attempt(request, retry_state, tracker, stop);
  ServerLink link(attempt);
  if (request.kind != JobKind::kRestoreTest && request.kind != JobKind::kBinlogArchive &&
      (request.kind != JobKind::kImport || !request.location.empty()))
    MakeJob(attempt, link)->Survey();
  return link.planner().shard_plan();
}

void CheckRequest(const JobRequest& request) {
  const TableFilter filter(request.tables);
  const Renamer renamer(request.import.rename);
  CheckSessionVariables(request.session_variables);
  CheckSnapshot(request.dump);
  request.Recipients();
  CheckCollationRules(request.restore_test.collations);
  const RowRules rules(request.dump.where);
  CheckImportOptions(request.import);
  CheckPointInTime(request);
  CheckCopyOptions(request.dump, request.mask_key);
  if (request.archive.prune && request.companion.empty()) {
    throw Error(
        Reason::kInvalidSpec,
        "prune (--prune) keeps what the dumps need; say where they are with dumps (--dumps)");
  }
  CheckSpread(request);
  CheckCsvOptions(request.import);
  if (request.analyze.window) CheckWindow(*request.analyze.window);
  if (request.latest && request.import.csv != CsvOptions{}) {
    throw Error(Reason::kInvalidSpec,
                "latest chooses among dumps, and csv.table (--table) takes one file; remove one");
  }
  for (const std::string& location : {request.location, request.companion}) {
    if (!location.empty()) OpenStorage(location);
  }
  Size(request.kind, request.limits, request.ceiling);
}

}  // namespace headroom
