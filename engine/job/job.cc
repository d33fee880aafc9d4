#include "engine/job/job.h"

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
  if (!request.location.empty()) OpenStorage(request.location);
  Size(request.kind, request.limits, request.ceiling);
}

}  // namespace headroom
