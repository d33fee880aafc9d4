#include "engine/job/job.h"

#include <re2/re2.h>

#include "engine/analyze/analyze_job.h"
#include "engine/dump/dump_job.h"
#include "engine/import/import_job.h"
#include "engine/import/renamer.h"
#include "engine/sql/table_filter.h"
#include "engine/storage/storage.h"

namespace headroom {
namespace {

std::unique_ptr<Job> MakeJob(JobContext& context) {
  switch (context.request().kind) {
    case JobKind::kDump:
      return MakeDumpJob(context);
    case JobKind::kImport:
      return MakeImportJob(context);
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

}  // namespace

Summary RunAttempt(JobRequest& request, Tracker& tracker, const std::stop_token& stop) {
  CheckRequest(request);
  JobContext context(request, tracker, stop);
  const std::unique_ptr<Job> job = MakeJob(context);
  job->Survey();
  job->Prepare();
  job->RunUnits();
  Summary summary = job->Finish();
  tracker.SetStage("Done");
  return summary;
}

Plan PlanAttempt(JobRequest& request, Tracker& tracker, const std::stop_token& stop) {
  CheckRequest(request);
  JobContext context(request, tracker, stop);
  if (request.kind != JobKind::kImport || !request.location.empty()) MakeJob(context)->Survey();
  return context.plan();
}

void CheckRequest(const JobRequest& request) {
  const TableFilter filter(request.tables);
  const Renamer renamer(request.import.rename);
  CheckSessionVariables(request.session_variables);
  CheckSnapshot(request.dump);
  if (!request.location.empty()) OpenStorage(request.location);
  Size(request.kind, request.limits, request.ceiling);
}

}  // namespace headroom
