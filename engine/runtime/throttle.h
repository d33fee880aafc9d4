#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <stop_token>

#include "engine/governor/rate_limit.h"
#include "engine/runtime/request.h"
#include "engine/runtime/tracker.h"
#include "engine/runtime/watch/replica_watch.h"

namespace headroom {

// Holds workers back as the user asked, and tells the tracker why. A limit that was not asked for
// takes no thread, no connection and no lock. It is thread-safe.
class Throttle {
 public:
  // `stop` ends every wait.
  Throttle(Tracker& tracker, std::stop_token stop) : tracker_(tracker), stop_(std::move(stop)) {}

  // Starts the request's rate, and connects to its replicas. No worker may be running.
  void Start(const JobRequest& request);

  // Charges bytes that have moved to the rate, and waits accordingly. `urgent` bytes may use the
  // whole rate, and the other callers wait for them.
  void PayFor(Bytes bytes, bool urgent = false);
  // Waits until no replica lags too far. Call it before a statement, since no server would wait
  // that long in the middle of a result.
  void AwaitReplicas();

  // Ends the waiting for replicas, when the workers have nothing left to do but return.
  void StopAwaitingReplicas() { ignores_replicas_ = true; }

 private:
  Tracker& tracker_;
  std::stop_token stop_;
  std::optional<RateLimit> rate_;
  std::optional<RateLimit> urgent_rate_;
  std::string rate_detail_;
  std::deque<ReplicaWatch> replicas_;
  std::atomic<bool> ignores_replicas_ = false;
};

}  // namespace headroom
