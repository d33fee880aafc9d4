#include "engine/governor/admission.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/sizing/costs.h"
#include "engine/sizing/plan.h"
#include "engine/sizing/quantity.h"

namespace headroom {

Admission::Ticket Admission::Admit(const Cost& cost, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto place = line_.insert(line_.end(), cost);
  const auto ready = [&] { return place == line_.begin() && MayRun(cost); };
  // Waiting behind our own statements is progress; only waiting on others' load is not.
  while (!changed_.wait_for(lock, stop, options_.patience, ready) && !stop.stop_requested()) {
    if (place == line_.begin() && reserved_ == 0) break;
  }
  const bool admitted = ready() && !stop.stop_requested();
  line_.erase(place);
  changed_.notify_all();
  ThrowIfStopped(stop);
  if (!admitted) {
    throw Error(
        Reason::kInterrupted,
        "a wide row needs {} on the server, where other load leaves only {} free; try again "
        "when it is less busy, or raise its memory limit",
        FormatSize(cost.bytes), FormatSize(free_));
  }

  const Bytes charge = ChargeOf(cost);
  const bool wide = cost.kind >= Cost::Kind::kWide;
  reserved_ += charge;
  running_wide_ += wide ? 1 : 0;
  lock.unlock();
  return {nullptr, [this, charge, wide](void*) { Release(charge, wide); }};
}

void Admission::SetFreeMemory(Bytes free) {
  const std::scoped_lock lock(mutex_);
  free_ = std::max<Bytes>(free, 0);
  changed_.notify_all();
}

void Admission::SetRetained(Bytes retained) {
  const std::scoped_lock lock(mutex_);
  retained_ = std::max(retained_, retained);
}

int Admission::Slots(Bytes cost) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(std::clamp<Bytes>(Capacity() / cost, 1, kMaxThreads));
}

std::string_view Admission::WaitingFor() const {
  const std::scoped_lock lock(mutex_);
  if (line_.empty() || MayRun(line_.front())) return "";
  const bool behind_wide_rows = running_wide_ > 0 && line_.front().kind >= Cost::Kind::kWide;
  return behind_wide_rows ? "WideRowLane" : "ServerMemory";
}

bool Admission::YieldsToOthers() const {
  const std::scoped_lock lock(mutex_);
  return reserved_ == 0 && !line_.empty() && !MayRun(line_.front());
}

Bytes Admission::Capacity() const {
  return std::max<Bytes>(0, std::min(options_.room, ServerRoom(free_, 0)) - retained_);
}

// A guess takes two thirds at most: no second one fits beside it, but narrow statements do.
Bytes Admission::ChargeOf(const Cost& cost) const {
  if (cost.kind != Cost::Kind::kUnknown) return cost.bytes;
  return std::min(cost.bytes, Capacity() / 3 * 2 + 1);
}

bool Admission::LaneIsTaken(const Cost& cost) const {
  return options_.one_wide_at_a_time && cost.kind >= Cost::Kind::kWide && running_wide_ > 0;
}

bool Admission::MayRun(const Cost& cost) const {
  if (reserved_ == 0) return cost.kind != Cost::Kind::kWide || cost.bytes <= free_;
  return !LaneIsTaken(cost) && reserved_ + ChargeOf(cost) <= Capacity();
}

void Admission::Release(Bytes charge, bool wide) {
  const std::scoped_lock lock(mutex_);
  reserved_ -= charge;
  running_wide_ -= wide ? 1 : 0;
  changed_.notify_all();
}

}  // namespace headroom
