#pragma once

#include <optional>

#include "engine/governor/admission.h"
#include "engine/governor/ramp.h"
#include "engine/governor/worker_pool.h"
#include "engine/runtime/watch/server_memory.h"

namespace headroom {

// The kinds of work. They differ in how soon one session shows what it costs the server.
enum class Work {
  kReading,   // Its cost is that of opening the tables, which is measured before it starts.
  kIndexing,  // It takes its buffers as it starts.
  kOther,
};

// Follows the server's memory while one pool runs. It tells admission what is free and what a
// session really takes, and the pool how many workers that leaves room for.
class PoolGovernor {
 public:
  struct Parts {
    ServerMemory& memory;
    Admission& admission;
    WorkerPool& pool;
    const Plan& plan;
    const Limits& limits;
    std::optional<Bytes> limit;  // The server's memory limit.
    Bytes session_cost;
  };

  PoolGovernor(const Parts& parts, Work work);

  // Returns whether to call Poll() now, which is four times a second and whenever the pool could
  // widen. Call it often.
  bool IsDue() const;
  void Poll();

  // These three return what the last Poll() found.
  int width() const { return width_; }
  // Returns whether workers that have work are parked for the server's memory.
  bool parks() const { return parks_; }
  std::optional<Bytes> free() const { return free_; }

 private:
  Ramp::Moment Now() const;
  void LearnFromSessions();
  // Returns how many sessions leave enough for the tables that are yet to be opened.
  int FollowFreeMemory();

  Parts parts_;
  std::optional<Ramp> ramp_;
  int polls_ = 0;
  Ramp::Clock::time_point last_poll_;
  std::optional<Bytes> first_use_;
  int affordable_ = 1;
  int width_ = 1;
  bool parks_ = false;
  std::optional<Bytes> free_;
};

}  // namespace headroom
