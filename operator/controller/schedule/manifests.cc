#include "operator/controller/schedule/manifests.h"

#include <fmt/chrono.h>

#include "jobs/protocol/spec.h"
#include "operator/controller/objects/job_defaults.h"
#include "operator/controller/objects/storage.h"
#include "operator/controller/schedule/runs.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr size_t kLongestRequest = 40;

std::vector<std::string> FoldersInUse(const Schedule& schedule,
                                      const std::vector<Resource>& readers) {
  const ScheduleStatus& status = schedule.status;
  std::set<std::string> names = FoldersReadBy(JobKind::kImport, schedule, readers);
  names.merge(FoldersReadBy(JobKind::kRestoreTest, schedule, readers));
  if (status.active) names.insert(status.active->name);
  if (status.tests.due) names.insert(status.tests.due->name);
  if (status.tests.active) names.insert(status.tests.active->name);
  if (status.last_proven && schedule.tests_restores()) names.insert(status.last_proven->name);
  return {names.begin(), names.end()};
}

// Returns the template, as a resource of that name which the Schedule owns.
Json InstanceOf(const Schedule& schedule, const std::string& name) {
  Json run = At(schedule.spec(), {"template"});
  run["apiVersion"] = kApiVersion;
  Json& metadata = run["metadata"];
  metadata["name"] = name;
  metadata["namespace"] = kube::Namespace(schedule.object);
  metadata["labels"][kScheduleLabel] = kube::Name(schedule.object);
  metadata["ownerReferences"] = OwnedBy(kScheduleKind, schedule.object);
  return run;
}

}  // namespace

std::string RunName(const Schedule& schedule, Time due) {
  return fmt::format("{}-{:%Y%m%d-%H%M}", kube::Name(schedule.object),
                     fmt::gmtime(std::chrono::system_clock::to_time_t(due)));
}

bool CanNameRun(const std::string& request) {
  return request.size() <= kLongestRequest && !request.ends_with('-') &&
         request.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

std::optional<std::string> RunName(const Schedule& schedule, const std::string& request) {
  if (!CanNameRun(request)) return std::nullopt;
  return fmt::format("{}-{}", kube::Name(schedule.object), request);
}

Json BuildRun(const Schedule& schedule, const std::string& name) {
  const JobKind kind = schedule.run_kind();
  Json run = InstanceOf(schedule, name);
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

Json BuildRestoreTest(const Schedule& schedule, const DumpToTest& dump) {
  Json test = InstanceOf(schedule, dump.name);
  const Json inherited =
      Compact({{"pod", At(test, {"spec", "pod"})}, {"resources", At(test, {"spec", "resources"})}});
  Json spec = WithJobDefaults(At(schedule.spec(), {"restoreTest"}), inherited);
  spec.erase("every");
  // A dumpRef would not do, since the Dump may leave the history first.
  spec["from"] = dump.from;
  spec["from"]["latest"] = false;
  test["kind"] = NameOf(JobKind::kRestoreTest);
  test["spec"] = spec;
  return test;
}

void CheckRestoreTest(const Schedule& schedule) {
  if (!schedule.tests_restores()) return;
  const Json& dump = At(schedule.spec(), {"template", "spec"});
  const Json test = BuildRestoreTest(schedule, {"", At(dump, {"to"})});
  if (ParseSpec(JobKind::kRestoreTest, test.at("spec")).decrypt_secret.empty() &&
      dump.contains("encrypt")) {
    throw Error(Reason::kInvalidSpec, "the dumps are encrypted, so restoreTest needs decrypt");
  }
}

std::set<std::string> FoldersReadBy(JobKind kind, const Schedule& schedule,
                                    const std::vector<Resource>& readers) {
  const std::string bucket = Text(schedule.spec(), {"template", "spec", "to", "s3", "bucket"});
  std::set<std::string> names;
  for (const Resource& reader : readers) {
    if (reader.kind != kind || !reader.NeedsItsDump()) continue;
    const Json from = At(PinnedSpec(reader), {"from"});
    const bool in_reach = kube::Namespace(reader.object) == kube::Namespace(schedule.object) ||
                          (!bucket.empty() && Text(from, {"s3", "bucket"}) == bucket);
    const std::string folder = FolderOf(from) + Text(from, {"dumpRef", "name"});
    const std::string name = folder.substr(folder.rfind('/') + 1);
    if (in_reach && name.starts_with(kube::Name(schedule.object) + "-")) names.insert(name);
  }
  return names;
}

Json BuildPruneJob(const Schedule& schedule, const std::vector<Resource>& runs,
                   const std::vector<Resource>& readers, const JobDefaults& defaults) {
  const bool makes_room = schedule.status.active && schedule.status.active->awaits_room;
  Assignment assignment{
      .kind = JobKind::kDump,
      .spec = WithJobDefaults(At(schedule.spec(), {"template", "spec"}), defaults.spec),
      .step = JobStep::kPrune,
      .schedule = kube::Name(schedule.object),
      // Limits make the job read checksums, which is too slow for a run to wait for.
      .prune = makes_room ? PruneOptions() : RetentionOf(schedule)};
  assignment.prune.keep = FoldersInUse(schedule, readers);
  for (const std::string& name : schedule.status.debris) {
    if (makes_room || FindRun(runs, name) == nullptr) assignment.prune.abandoned.push_back(name);
  }
  const std::string job = schedule.status.retention.value_or(HelperJob()).job;
  return BuildJob({kScheduleKind, schedule.object, job, assignment}, defaults);
}

}  // namespace headroom::controller
