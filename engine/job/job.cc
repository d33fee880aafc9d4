#include "engine/job/job.h"

#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include "engine/analyze/analyze_job.h"
#include "engine/base/clock.h"
#include "engine/base/window.h"
#include "engine/csv/survey.h"
#include "engine/dump/dump_job.h"
#include "engine/dump/row_rules.h"
#include "engine/dump/spread/shard_job.h"
#include "engine/import/import_job.h"
#include "engine/import/renamer.h"
#include "engine/import/shard_job.h"
#include "engine/series/custody.h"
#include "engine/series/latest.h"
#include "engine/sql/table_filter.h"
#include "engine/storage/storage.h"
#include "engine/verify/verify_job.h"

namespace headroom {
namespace {

std::unique_ptr<Job> MakeJob(JobContext& context) {
  switch (context.request().kind) {
    case JobKind::kDump:
      return context.IsShard() ? MakeDumpShardJob(context) : MakeDumpJob(context);
    case JobKind::kImport:
      if (context.IsShard()) return MakeImportShardJob(context);
      return context.request().verify_only ? MakeVerifyJob(context) : MakeImportJob(context);
    case JobKind::kAnalyze:
      break;
  }
  return MakeAnalyzeJob(context);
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

void CheckImport(const ImportOptions& import) {
  if (import.verify == Verification::kRows && import.if_exists == IfExists::kAppend) {
    throw Error(Reason::kInvalidSpec,
                "verify Rows cannot tell appended rows from those that were there; use verify "
                "Counts, or another ifExists");
  }
  if (import.checkpoint_schema.empty()) {
    throw Error(Reason::kInvalidSpec, "the checkpoint schema needs a name");
  }
}

void CheckSpread(const JobRequest& request) {
  if (request.step == SpreadStep::kFinish && request.kind == JobKind::kAnalyze)
    throw Error(Reason::kInvalidSpec, "an analyze has no finish step; it ends with its shards");
  if (!request.step) return;
  if (request.latest && request.step != SpreadStep::kPrepare) {
    throw Error(Reason::kInvalidSpec,
                "each step could find another latest dump; name the one that the prepare step "
                "took");
  }
  if (request.import.dry_run && request.step == SpreadStep::kShard)
    throw Error(Reason::kInvalidSpec, "a dry run has no shards; its prepare step reports it all");
}

// Before connecting, so that the wait holds nothing on the server.
void AwaitWindow(const JobRequest& request, Tracker& tracker, const std::stop_token& stop) {
  constexpr std::time_t kClockSkew = 60;
  const std::optional<Window>& window = request.analyze.window;
  if (!window || IsOpen(*window, std::time(nullptr))) return;
  // A pod that starts late reports its tables as out of time, and lets the others end theirs.
  if (request.step == SpreadStep::kShard && !request.awaits_window) return;
  const std::time_t opens = NextOpening(*window, std::time(nullptr)).start;
  const std::string detail = fmt::format("{} opens at {}", Describe(*window), UtcTime(opens));
  if (!request.awaits_window && opens - std::time(nullptr) > kClockSkew)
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

void HoldInput(JobContext& context) {
  JobRequest& request = context.request();
  if (request.kind != JobKind::kImport) return;
  if (request.latest) {
    request.location = LatestForImport(context);
    request.latest = false;
  }
  if (request.read_mark) return;
  const ReadMark mark = MarkAsRead(request.location, context.stop());
  request.read_mark = mark.hold;
  if (!mark.warning.empty()) context.tracker().Note(mark.warning);
}

}  // namespace

Summary Prepared(const JobContext& context, std::string_view what, std::string deal) {
  const int pods = context.shard_plan().pods;
  const bool has_finish = context.request().kind != JobKind::kAnalyze;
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

Summary RunAttempt(JobRequest& request, Tracker& tracker, const std::stop_token& stop) {
  CheckRequest(request);
  AwaitWindow(request, tracker, stop);
  JobContext context(request, tracker, stop);
  HoldInput(context);
  const std::unique_ptr<Job> job = MakeJob(context);
  try {
    job->Survey();
    job->Prepare();
    job->RunUnits();
    Summary summary = job->Finish();
    if (!summary.prepared) tracker.SetStage("Done");
    return summary;
  } catch (const Error& error) {
    const Error cause = context.abort_cause().value_or(error);
    if (cause.reason() != Reason::kServerLost) job->Abandon();
    throw Error(cause);
  }
}

Plan PlanAttempt(JobRequest& request, Tracker& tracker, const std::stop_token& stop) {
  CheckRequest(request);
  JobContext context(request, tracker, stop);
  if (request.kind != JobKind::kImport || !request.location.empty()) MakeJob(context)->Survey();
  return context.shard_plan();
}

void CheckRequest(const JobRequest& request) {
  const TableFilter filter(request.tables);
  const Renamer renamer(request.import.rename);
  CheckSessionVariables(request.session_variables);
  CheckSnapshot(request.dump);
  const RowRules rules(request.dump.where);
  CheckImport(request.import);
  CheckSpread(request);
  CheckCsvOptions(request.import);
  if (request.analyze.window) CheckWindow(*request.analyze.window);
  if (request.latest && request.import.csv != CsvOptions{}) {
    throw Error(Reason::kInvalidSpec,
                "latest chooses among dumps, and csv.table (--table) takes one file; remove one");
  }
  if (!request.location.empty()) OpenStorage(request.location);
  Size(request.kind, request.limits, request.ceiling);
}

}  // namespace headroom
