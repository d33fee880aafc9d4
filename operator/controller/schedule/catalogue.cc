#include "operator/controller/schedule/catalogue.h"

#include <algorithm>

#include "operator/controller/objects/storage.h"
#include "operator/controller/schedule/manifests.h"

namespace headroom::controller {
namespace {

// A status is sent whole with each change, to everyone who watches it.
constexpr size_t kMostBackupsInStatus = 100;

bool IsListed(const std::vector<Backup>& backups, const Resource& dump) {
  return std::ranges::count(backups, kube::Name(dump.object), &Backup::name) > 0;
}

BackupState StateOfDump(const Resource& dump) {
  if (dump.spec().contains("mask")) return BackupState::kMasked;
  if (!kube::At(dump.spec(), {"where"}).empty()) return BackupState::kSubset;
  return dump.status.IsPartial() ? BackupState::kPartial : BackupState::kWhole;
}

void KeepNewest(ScheduleStatus& status) {
  std::ranges::stable_sort(status.backups, std::greater(), &Backup::time);
  for (; status.backups.size() > kMostBackupsInStatus; ++status.unlisted_backups)
    status.backups.pop_back();
}

// A listing says nothing of a dump at a place that the template no longer names.
bool IsAtTemplatesPlace(const Schedule& schedule, const Resource& dump) {
  const auto place = [](const Json& run) {
    const Json& to = kube::At(run, {"spec", "to"});
    return std::pair(kube::Text(to, {"s3", "endpoint"}), DescribeStorage(to));
  };
  return place(dump.object) == place(BuildRun(schedule, kube::Name(dump.object)));
}

}  // namespace

void ListDump(const Resource& dump, ScheduleStatus& status) {
  if (IsListed(status.backups, dump) || dump.status.attempts.empty()) return;
  status.backups.insert(
      status.backups.begin(),
      {.name = kube::Name(dump.object),
       .time = Timestamp(dump.status.attempts.back().start_time).get<std::string>(),
       .stored_bytes = dump.status.stored_bytes.value_or(0),
       .state = StateOfDump(dump),
       .encrypted = dump.spec().contains("encrypt")});
  KeepNewest(status);
}

void ListProof(ScheduleStatus& status) {
  if (!status.last_proven) return;
  const auto backup = std::ranges::find(status.backups, status.last_proven->name, &Backup::name);
  if (backup == status.backups.end() || !backup->proven_time.empty()) return;
  backup->proven_time = Timestamp(status.last_proven->time).get<std::string>();
}

void AdoptListing(const ScheduleObservation& seen, const JobResult& result, Time start,
                  ScheduleDecision& decision) {
  if (!result.backups) return;
  const std::vector<Backup>& listing = *result.backups;
  ScheduleStatus& status = decision.status;
  status.backups = listing;
  status.unlisted_backups = result.unlisted_backups;
  KeepNewest(status);
  for (const Resource& dump : seen.runs) {
    if (!dump.WroteDump() || !IsAtTemplatesPlace(seen.schedule, dump)) continue;
    const bool is_listed = IsListed(listing, dump);
    if (!is_listed && dump.status.completion_time >= start) {
      ListDump(dump, status);
    } else if (is_listed == dump.status.pruned_time.has_value() &&
               (is_listed || result.unlisted_backups == 0)) {
      Status& told = decision.update_runs.emplace_back(dump).status;
      told.pruned_time = is_listed ? std::nullopt : std::optional(seen.now);
    }
  }
  if (!status.last_proven) return;
  if (status.last_proven->time >= start) return ListProof(status);
  const auto proven = std::ranges::find(listing, status.last_proven->name, &Backup::name);
  if (proven == listing.end() ? result.unlisted_backups == 0
                              : proven->state == BackupState::kDamaged)
    status.last_proven.reset();
}

}  // namespace headroom::controller
