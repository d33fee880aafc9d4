#include "engine/runtime/pool_governor.h"

#include <algorithm>

namespace headroom {
namespace {

constexpr std::chrono::milliseconds kPollPeriod(250);
constexpr std::chrono::seconds kRampPatience(1);
// A build takes its sort buffers as it begins.
constexpr std::chrono::milliseconds kBuildPatience(100);

}  // namespace

PoolGovernor::PoolGovernor(const Parts& parts, Work work) : parts_(parts) {
  if (work == Work::kReading || !parts.memory.measured() || parts.plan.threads == 1) return;
  ramp_.emplace(parts.plan.threads, work == Work::kIndexing ? kBuildPatience : kRampPatience,
                Now());
  parts.pool.PutCostliestFirst();
}

Ramp::Moment PoolGovernor::Now() const {
  return {parts_.admission.finished() + parts_.pool.units().done, Ramp::Clock::now()};
}

bool PoolGovernor::IsDue() const {
  const Ramp::Moment now = Now();
  return polls_ == 0 || now.time - last_poll_ >= kPollPeriod ||
         (ramp_ && ramp_->width() < affordable_ && ramp_->IsDue(now));
}

void PoolGovernor::Poll() {
  const Ramp::Moment now = Now();
  const bool steps = polls_ > 0 && ramp_ && ramp_->IsDue(now);
  if (parts_.plan.threads > 1 && (steps || polls_ % 4 == 3)) LearnFromSessions();
  affordable_ = FollowFreeMemory();
  affordable_ = std::min(affordable_, parts_.admission.Slots(parts_.session_cost));
  if (ramp_ && (steps || affordable_ < ramp_->width())) ramp_->Step(affordable_, now);

  const int workers = parts_.pool.workers();
  width_ = std::min({workers, affordable_, ramp_ ? ramp_->width() : workers});
  parks_ = affordable_ < workers && parts_.pool.units().waiting > 0;
  parts_.pool.SetWidth(std::max(width_, 1));
  ++polls_;
  last_poll_ = now.time;
}

// A session's peak includes the tables that it opened, for which the plan has left room.
void PoolGovernor::LearnFromSessions() {
  if (!parts_.memory.measured()) return;
  const Bytes tables = parts_.limits.table_load.value_or(TableLoad()).once;
  const Bytes charged = std::max(parts_.admission.largest_cost(), parts_.session_cost);
  parts_.admission.SetSurcharge(parts_.memory.PeakOfSessions() - charged - tables);
}

// Our own statements count towards the use as well as in admission, which errs on the safe side.
int PoolGovernor::FollowFreeMemory() {
  if (!parts_.limit) return kMaxThreads;
  const Bytes limit = *parts_.limit;
  ServerMemory& memory = parts_.memory;
  const std::optional<MemoryUse> use = memory.Read();
  if (!use) {
    if (!memory.measured())
      parts_.admission.SetFreeMemory({limit - memory.baseline(), limit - memory.Settled()});
    return kMaxThreads;
  }
  // `use` is that of the fullest instance, and every shard sees the same.
  const Bytes whole = limit - use->warm;
  const Bytes free = std::min(whole, whole * parts_.plan.server_instances / parts_.plan.pods);
  parts_.admission.SetFreeMemory({free, limit - use->now});
  // The safe estimate says nothing of a server that has no room by it even when idle.
  free_ = limit - memory.baseline() > parts_.session_cost ? whole : limit - use->now;

  const std::optional<TableCaches>& caches = parts_.limits.server_costs.table_caches;
  if (!caches || !ramp_) return kMaxThreads;
  if (!first_use_) first_use_ = use->warm;
  const WorkerPool::Count units = parts_.pool.units();
  const Bytes to_come = GrowthToCome(use->warm - *first_use_ - parts_.admission.charged(),
                                     units.done, units.waiting, caches->per_session);
  return static_cast<int>(
      std::clamp<Bytes>(ServerRoom(free, to_come) / parts_.session_cost, 1, kMaxThreads));
}

}  // namespace headroom
