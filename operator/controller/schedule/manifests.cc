#include "operator/controller/schedule/manifests.h"

#include <fmt/chrono.h>

#include <set>

#include "jobs/protocol/spec.h"
#include "operator/controller/objects/job_defaults.h"
#include "operator/controller/objects/storage.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr size_t kLongestRequest = 40;

std::vector<std::string> FoldersInUse(const Schedule& schedule,
                                      const std::vector<Resource>& imports) {
  const std::string bucket = Text(schedule.spec(), {"template", "spec", "to", "s3", "bucket"});
  std::set<std::string> names;
  if (schedule.status.active) names.insert(schedule.status.active->name);
  for (const Resource& import : imports) {
    const Json from = At(PinnedSpec(import), {"from"});
    const bool in_reach = kube::Namespace(import.object) == kube::Namespace(schedule.object) ||
                          (!bucket.empty() && Text(from, {"s3", "bucket"}) == bucket);
    if (import.IsSettled() || !in_reach) continue;
    const std::string folder = FolderOf(from) + Text(from, {"dumpRef", "name"});
    const std::string name = folder.substr(folder.rfind('/') + 1);
    if (name.starts_with(kube::Name(schedule.object) + "-")) names.insert(name);
  }
  return {names.begin(), names.end()};
}

}  // namespace

std::string RunName(const Schedule& schedule, Time due) {
  return fmt::format("{}-{:%Y%m%d-%H%M}", kube::Name(schedule.object),
                     fmt::gmtime(std::chrono::system_clock::to_time_t(due)));
}

std::optional<std::string> RunName(const Schedule& schedule, const std::string& request) {
  if (request.size() > kLongestRequest || request.ends_with('-') ||
      request.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    return std::nullopt;
  }
  return fmt::format("{}-{}", kube::Name(schedule.object), request);
}

Json BuildRun(const Schedule& schedule, const std::string& name) {
  const JobKind kind = schedule.run_kind();
  Json run = At(schedule.spec(), {"template"});
  run["apiVersion"] = kApiVersion;
  Json& metadata = run["metadata"];
  metadata["name"] = name;
  metadata["namespace"] = kube::Namespace(schedule.object);
  metadata["labels"][kScheduleLabel] = kube::Name(schedule.object);
  metadata["ownerReferences"] = OwnedBy(kScheduleKind, schedule.object);
  Json& spec = run["spec"];
  if (kind != JobKind::kAnalyze) spec["runID"] = name;
  if (kind == JobKind::kDump) {
    const std::string parent = FolderOf(spec["to"]);
    spec["to"] = Relocated(spec["to"], parent.empty() ? name : parent + "/" + name);
  }
  return run;
}

PruneOptions RetentionOf(const Schedule& schedule) {
  Json limits = At(schedule.spec(), {"retention"});
  const bool dry_run = At(limits, {"dryRun"}) == true;
  if (limits.is_object()) limits.erase("dryRun");
  PruneOptions options = ParseRetention(limits);
  options.dry_run = dry_run;
  return options;
}

Json BuildPruneJob(const Schedule& schedule, const std::vector<Resource>& imports,
                   const JobDefaults& defaults) {
  Assignment assignment{
      .kind = JobKind::kDump,
      .spec = WithJobDefaults(At(schedule.spec(), {"template", "spec"}), defaults.spec),
      .step = JobStep::kPrune,
      .schedule = kube::Name(schedule.object),
      .prune = RetentionOf(schedule)};
  assignment.prune.keep = FoldersInUse(schedule, imports);
  const std::string job = schedule.status.retention.value_or(HelperJob()).job;
  return BuildJob({kScheduleKind, schedule.object, job, assignment}, defaults);
}

}  // namespace headroom::controller
