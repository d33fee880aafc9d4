#include "engine/runtime/tracker.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/base/pulse.h"

namespace headroom {
namespace {

constexpr std::chrono::seconds kRatePeriod(30);

void Accumulate(Tracker::Advance& sum, const Tracker::Advance& advance) {
  sum.work += advance.work;
  sum.tables += advance.tables;
  sum.rows += advance.rows;
  sum.bytes += advance.bytes;
}

}  // namespace

void Tracker::SetStage(std::string stage) {
  {
    const std::scoped_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    stage_times_[progress_.stage] += now - std::exchange(stage_start_, now);
    progress_.stage = std::move(stage);
  }
  on_milestone_();
}

Tracker::Clock::duration Tracker::TimeIn(const std::string& stage) const {
  const std::scoped_lock lock(mutex_);
  const auto found = stage_times_.find(stage);
  return found == stage_times_.end() ? Clock::duration() : found->second;
}

void Tracker::SetPlan(const Plan& plan) {
  {
    const std::scoped_lock lock(mutex_);
    plan_ = plan;
  }
  spdlog::info("Plan: {}", plan.explanation);
  on_milestone_();
}

void Tracker::SetServer(ServerProcess server) {
  const std::scoped_lock lock(mutex_);
  server_ = std::move(server);
}

void Tracker::SetTotals(int64_t tables, int64_t work) {
  const std::scoped_lock lock(mutex_);
  progress_.tables_total = tables;
  work_total_ = work;
  work_start_ = Clock::now();
}

void Tracker::Add(const Advance& advance) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (samples_.empty() || now - samples_.back().time >= std::chrono::seconds(1)) {
    samples_.push_back({now, done_.bytes});
    while (now - samples_.front().time > kRatePeriod) samples_.pop_front();
  }
  Accumulate(done_, advance);
  Pulse();
}

void Tracker::AddEarlier(const Advance& advance) {
  const std::scoped_lock lock(mutex_);
  Accumulate(earlier_, advance);
}

void Tracker::SetHistoryGrowth(int64_t transactions) {
  const std::scoped_lock lock(mutex_);
  progress_.history_list_growth = transactions;
}

void Tracker::SetWindow(RecoveryWindow window) {
  const std::scoped_lock lock(mutex_);
  progress_.window = std::move(window);
}

void Tracker::SetWorkers(int active, Bytes admitted, std::string_view waiting_for) {
  const std::scoped_lock lock(mutex_);
  progress_.active_threads = active;
  progress_.admitted_bytes = admitted;
  progress_.waiting_for = waiting_for;
}

std::shared_ptr<void> Tracker::Begin(Wait wait) {
  std::unique_lock lock(mutex_);
  const auto place = waits_.insert(waits_.end(), std::move(wait));
  lock.unlock();
  return {nullptr, [this, place](void*) {
            const std::scoped_lock again(mutex_);
            waits_.erase(place);
          }};
}

bool Tracker::paused() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(waits_, &Wait::is_pause);
}

Bytes Tracker::Rate(Clock::time_point now) const {
  const Clock::time_point start =
      progress_.stage == "Done" ? work_start_ : std::max(work_start_, now - kRatePeriod);
  const auto first = std::ranges::lower_bound(samples_, start, {}, &Sample::time);
  Bytes before = first == samples_.end() ? done_.bytes : first->bytes;
  if (start == work_start_) before = 0;
  const double seconds = std::chrono::duration<double>(now - start).count();
  if (seconds <= 0 || done_.bytes <= before) return 0;
  return static_cast<Bytes>(static_cast<double>(done_.bytes - before) / seconds);
}

void Tracker::Note(const std::string& note) {
  constexpr size_t kMostNotes = 100;
  {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::find(notes_, note) != notes_.end()) return;
    if (notes_.size() < kMostNotes) notes_.push_back(note);
  }
  spdlog::warn("{}", note);
}

void Tracker::AddResult(TableResult result) {
  spdlog::info("{}: {}{}{}", result.table, result.result, result.detail.empty() ? "" : ", ",
               result.detail);
  const std::scoped_lock lock(mutex_);
  results_.push_back(std::move(result));
}

Progress Tracker::progress() const {
  const std::scoped_lock lock(mutex_);
  Progress progress = progress_;
  progress.tables_done = earlier_.tables + done_.tables;
  progress.rows = earlier_.rows + done_.rows;
  progress.bytes = earlier_.bytes + done_.bytes;
  if (!waits_.empty()) {
    progress.waiting_for = waits_.back().reason;
    progress.waiting_detail = waits_.back().detail;
  }

  const Clock::time_point now = Clock::now();
  const double seconds = std::chrono::duration<double>(now - work_start_).count();
  progress.bytes_per_second = Rate(now);
  const auto left =
      static_cast<double>(std::max<int64_t>(0, work_total_ - earlier_.work - done_.work));
  if (progress.stage == "Done") {
    progress.percent = 100;
  } else if (work_total_ > 0) {
    progress.percent =
        std::clamp(static_cast<int>(100 - 100 * left / static_cast<double>(work_total_)), 0, 99);
    if (done_.work > 0)
      progress.eta_seconds = std::llround(seconds * left / static_cast<double>(done_.work));
  }
  return progress;
}

std::optional<Plan> Tracker::plan() const {
  const std::scoped_lock lock(mutex_);
  return plan_;
}

std::optional<ServerProcess> Tracker::server() const {
  const std::scoped_lock lock(mutex_);
  return server_;
}

std::vector<std::string> Tracker::notes() const {
  const std::scoped_lock lock(mutex_);
  return notes_;
}

std::vector<TableResult> Tracker::results() const {
  const std::scoped_lock lock(mutex_);
  return results_;
}

void Tracker::Omit(Omission omission) {
  const std::scoped_lock lock(mutex_);
  omissions_.insert(std::move(omission));
}

std::vector<Omission> Tracker::omissions() const {
  const std::scoped_lock lock(mutex_);
  return {omissions_.begin(), omissions_.end()};
}

}  // namespace headroom
