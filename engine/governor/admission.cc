#include "engine/governor/admission.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/sizing/costs.h"
#include "engine/sizing/plan.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

using Clock = std::chrono::steady_clock;

// InnoDB takes about this many times as long to store new words as to collect them.
constexpr int kRestFactor = 4;
constexpr Clock::duration kLongestRest = std::chrono::seconds(2);

}  // namespace

Admission::Ticket Admission::Admit(const Cost& cost, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto place = line_.insert(line_.end(), cost);
  // Passing one that waits for the lane does not delay it.
  const auto ready = [&] {
    return std::all_of(line_.begin(), place, std::bind_front(&Admission::LaneIsTaken, this)) &&
           MayRun(cost);
  };
  // Waiting behind our own statements is progress; only waiting on others' load is not.
  while (!changed_.wait_for(lock, stop,
                            waited_in_vain_ ? options_.patience : options_.short_patience, ready) &&
         !stop.stop_requested()) {
    if (place == line_.begin() && reserved_ == 0 && std::exchange(waited_in_vain_, true)) break;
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
        FormatSize(cost.needed), FormatSize(std::max<Bytes>(free_.now, 0)));
  }

  const Bytes charge = ChargeOf(cost);
  const bool wide = cost.MayBeWide();
  reserved_ += charge;
  largest_cost_ = std::max(largest_cost_, cost.bytes);
  running_wide_ += wide ? 1 : 0;
  lock.unlock();
  return {nullptr, [this, charge, wide, stop, rests = cost.rests, start = Clock::now()](void*) {
            if (rests) Sleep(std::min(kRestFactor * (Clock::now() - start), kLongestRest), stop);
            Release(charge, wide);
          }};
}

void Admission::SetRoom(Bytes room) {
  const std::scoped_lock lock(mutex_);
  options_.room = room;
  changed_.notify_all();
}

void Admission::SetFreeMemory(FreeMemory free) {
  const std::scoped_lock lock(mutex_);
  free_ = free;
  changed_.notify_all();
}

void Admission::SetSurcharge(Bytes surcharge) {
  const std::scoped_lock lock(mutex_);
  surcharge_ = std::max<Bytes>(surcharge, 0);
  changed_.notify_all();
}

void Admission::SetRetained(Bytes retained) {
  const std::scoped_lock lock(mutex_);
  retained_ = std::max(retained_, retained);
}

int Admission::Slots(Bytes cost) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(std::clamp<Bytes>(Capacity() / (cost + surcharge_), 1, kMaxThreads));
}

Bytes Admission::charged() const {
  const std::scoped_lock lock(mutex_);
  return reserved_ + retained_;
}

Bytes Admission::largest_cost() const {
  const std::scoped_lock lock(mutex_);
  return largest_cost_;
}

int64_t Admission::finished() const {
  const std::scoped_lock lock(mutex_);
  return finished_;
}

std::string_view Admission::WaitingFor() const {
  const std::scoped_lock lock(mutex_);
  if (line_.empty() || MayRun(line_.front())) return "";
  const bool behind_wide_rows = running_wide_ > 0 && line_.front().MayBeWide();
  return behind_wide_rows ? "WideRowLane" : "ServerMemory";
}

bool Admission::YieldsToOthers() const {
  const std::scoped_lock lock(mutex_);
  return reserved_ == 0 && !line_.empty() && !MayRun(line_.front());
}

Bytes Admission::Capacity() const {
  return std::max<Bytes>(0, std::min(options_.room, ServerRoom(free_.warm, 0)) - retained_);
}

// A guessed cost takes at most two thirds of the capacity: no second one fits beside it, but narrow
// statements do.
Bytes Admission::ChargeOf(const Cost& cost) const {
  if (cost.kind != Cost::Kind::kUnknown) return cost.bytes + surcharge_;
  return std::min(cost.bytes, Capacity() / 3 * 2 + 1);
}

bool Admission::LaneIsTaken(const Cost& cost) const {
  return options_.one_wide_at_a_time && cost.MayBeWide() && running_wide_ > 0;
}

bool Admission::MayRun(const Cost& cost) const {
  if (reserved_ == 0) {
    const bool waiting_may_help = !waited_in_vain_ && cost.needed <= options_.idle_free;
    return cost.needed == 0 || cost.needed <= (waiting_may_help ? free_.warm : free_.now);
  }
  return !LaneIsTaken(cost) && reserved_ + ChargeOf(cost) <= Capacity();
}

void Admission::Release(Bytes charge, bool wide) {
  const std::scoped_lock lock(mutex_);
  reserved_ -= charge;
  ++finished_;
  running_wide_ -= wide ? 1 : 0;
  changed_.notify_all();
}

}  // namespace headroom
