#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "engine/governor/worker_pool.h"
#include "engine/memory/budget.h"
#include "engine/runtime/request.h"
#include "engine/runtime/throttle.h"
#include "engine/runtime/tracker.h"

namespace headroom {

// Holds what one attempt leaves for the next one in the same process. The caller keeps it for the
// whole run, and only the engine changes it.
struct RetryState {
  explicit RetryState(const JobRequest& request) : restart(request.restart) {}

  // The run's earlier work has yet to be forgotten. Once it has been, a later attempt resumes.
  bool restart;
  // This is the dump that `latest` led to, so that a later attempt cannot take another.
  std::optional<std::string> latest_location;
  // While this lives, no prune removes the dump that an import reads, and TiDB keeps the snapshot
  // that a dump reads.
  std::shared_ptr<void> hold;
  // No later attempt can read a pipe from its start.
  bool pipe_was_read = false;
};

// This is the job's own side of one attempt: what was asked, its memory, its pace and how to stop
// it. It opens no connection to the job's server. Only the job's own thread may call Begin() or use
// retry_state(); the rest is thread-safe.
class Attempt {
 public:
  // The first three arguments must outlive it.
  Attempt(const JobRequest& request, RetryState& retry_state, Tracker& tracker,
          const std::stop_token& stop);

  const JobRequest& request() const { return request_; }
  RetryState& retry_state() { return retry_state_; }
  Tracker& tracker() const { return tracker_; }
  std::stop_token stop() const { return stop_.get_token(); }
  Budget& budget() { return budget_; }
  Throttle& throttle() { return throttle_; }

  // Returns where the dump is. A URL may hold keys, so it must never be shown.
  std::string location() const { return retry_state_.latest_location.value_or(request_.location); }
  Bytes job_memory() const { return request_.limits.job_memory.value_or(kDefaultJobMemory); }
  bool IsPrepare() const { return request_.step == SpreadStep::kPrepare; }
  bool IsShard() const { return request_.step == SpreadStep::kShard; }

  // Starts the throttle, and gives the budget the job's memory less `fixed_use`. Until then the
  // budget refuses every reservation.
  void Begin(Bytes fixed_use);

  // Counts work that moved data, and then waits for as long as the throttle's rate asks.
  void Advance(const Tracker::Advance& advance);

  // Waits before the next of `tries` at work that met a transient error. Returns false when it is
  // time to give up.
  bool BackOff(int tries) const;

  // Returns a pool whose first failure stops the whole attempt.
  WorkerPool NewPool(int threads) const { return {threads, stop_}; }

  // Stops the attempt from a thread that only watches it. The job's own thread then meets
  // kInterrupted, and abort_cause() gives the first cause.
  void Abort(const Error& cause);
  std::optional<Error> abort_cause() const;

 private:
  const JobRequest& request_;
  RetryState& retry_state_;
  Tracker& tracker_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_stop_;
  Budget budget_{0};
  Throttle throttle_;
  mutable std::mutex mutex_;
  std::optional<Error> abort_cause_;  // The mutex guards it.
};

}  // namespace headroom
