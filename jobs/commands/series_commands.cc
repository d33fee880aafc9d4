#include "jobs/commands/series_commands.h"

#include "engine/memory/cgroup.h"
#include "engine/replay/log_replay.h"
#include "engine/run/restore_test.h"
#include "engine/series/latest.h"
#include "engine/series/prune.h"
#include "engine/storage/location.h"
#include "engine/storage/storage.h"
#include "jobs/commands/attempts.h"
#include "jobs/input/requests.h"

namespace headroom {
namespace {

void Print(const Pruned& pruned, LogFormat format) {
  if (format == LogFormat::kJson) {
    fmt::print("{}\n", ToLine({{"event", "prune"},
                               {"location", pruned.location},
                               {"action", NameOf(pruned.action)},
                               {"why", pruned.why},
                               {"freedBytes", pruned.freed_bytes}}));
  } else {
    fmt::print("{:11}  {}: {}\n", NameOf(pruned.action), Printable(pruned.location),
               Printable(pruned.why));
  }
  (void)std::fflush(stdout);
}

JobResult RunPrune(const PruneRequest& request, LogFormat format, const std::stop_token& stop) {
  PruneSummary summary = Prune(
      request, [&](const Pruned& pruned) { Print(pruned, format); }, stop);
  // Without limits the job is there to list the dumps, also where it may delete nothing.
  const bool fails = summary.has_failures && (request.options.keep_last || request.options.max_age);
  JobResult result = fails ? ResultOf(Error(Reason::kStorageFailed, "{}", summary.message))
                           : Success(std::move(summary.message));
  result.backups = std::move(summary.backups);
  return result;
}

JobResult Resolve(const JobSpec& spec, const std::stop_token& stop) {
  Tracker tracker;
  const JobRequest import{.kind = spec.kind,
                          .tables = spec.tables,
                          .companion = CompanionInPod(spec),
                          .latest = true,
                          .identities = IdentitiesInPod(),
                          .import = spec.import};
  if (spec.kind == JobKind::kImport) CheckPointInTime(import);
  const std::string relative =
      spec.kind == JobKind::kRestoreTest
          ? FindToTest(LocationInPod(spec), spec.tables, AvailableMemory(), tracker, stop)
          : FindLatest(LocationInPod(spec), DumpCriteria::For(import), AvailableMemory(), tracker,
                       stop);
  const std::string source = LocationBelow(spec.s3 ? spec.s3->prefix : spec.path, relative);
  JobResult result = Success("The latest complete dump is " + source);
  result.notes = tracker.notes();
  result.source = source;
  return result;
}

}  // namespace

JobResult PruneFromFlags(const Invocation& invocation, LogFormat format,
                         const std::stop_token& stop) {
  if (!invocation.prune.keep_last && !invocation.prune.max_age)
    throw Error(Reason::kInvalidSpec, "say what to keep, with --keep-last, --max-age or both");
  PruneRequest request{LocationFromFlags(invocation), invocation.schedule, invocation.prune,
                       AvailableMemory()};
  // A shell completes a folder's name to its path, and a name that misses would protect nothing.
  for (std::string& name : request.options.keep) {
    name.erase(name.find_last_not_of('/') + 1);
    name.erase(0, name.rfind('/') + 1);
    if (OpenStorage(LocationBelow(request.location, name), stop)->List().empty())
      throw Error(Reason::kInvalidSpec, "--keep names \"{}\", which is no dump there", name);
  }
  return RunPrune(request, format, stop);
}

JobResult RunStep(const Assignment& assignment, LogFormat format, const std::stop_token& stop) {
  if (assignment.step == JobStep::kCleanUp)
    return Success(CleanUpRestoreTest(RequestFromAssignment(assignment)));
  const JobSpec spec = ParseSpec(assignment.kind, assignment.spec);
  if (assignment.step == JobStep::kResolve) return Resolve(spec, stop);
  const std::string location = LocationInPod(spec);
  if (IsMissing(location)) {
    JobResult result = Success("There is no dump yet");
    result.backups.emplace();
    return result;
  }
  const std::string schedule =
      assignment.schedule.empty() ? "" : assignment.namespace_name + "/" + assignment.schedule;
  return RunPrune({location, schedule, assignment.prune, AvailableMemory()}, format, stop);
}

}  // namespace headroom
