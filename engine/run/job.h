#pragma once

#include <stop_token>
#include <string>

#include "engine/runtime/server_link.h"

namespace headroom {

struct Summary {
  std::string message;
  bool already_done = false;  // An earlier run had done it all, and nothing was changed.
  std::optional<SnapshotPosition> snapshot;
  bool prepared = false;  // The shards are to follow. Otherwise a prepare step has done it all.
  std::string deal;       // What an Analyze's shards need to know, since it has no storage.
  bool partial = false;   // The dump lacks something that it was asked for.
  std::optional<Bytes> stored_bytes;
  std::optional<Proof> proof;
};

// Returns the summary of a prepare step that leaves `what` to the shards of the plan.
Summary Prepared(const Attempt& attempt, const ServerLink& link, std::string_view what,
                 std::string deal = "");

// Returns a phrase such as "shard 2/4".
std::string Describe(const Shard& shard);

// One attempt at a Dump, an Import or an Analyze.
class Job {
 public:
  virtual ~Job() = default;

  // Reads what there is to do and sizes the plan for it. Changes nothing.
  virtual void Survey() = 0;
  // Claims the destination and adopts the plan.
  virtual void Prepare() = 0;
  // Runs the independent units of work on the attempt's pools.
  virtual void RunUnits() = 0;
  virtual Summary Finish() = 0;
  // Cleans up after a failure. It does not throw.
  virtual void Abandon(const Error& /*cause*/) {}
};

// Keeps any prune off the dump for the rest of the run.
void HoldAgainstPrune(const std::string& location, RetryState& retry_state, Tracker& tracker,
                      const std::stop_token& stop);

// Takes the job through its steps.
Summary RunJob(Attempt& attempt, Job& job);

// Runs one attempt to its end, or throws Error. What it got done is in `tracker` either way.
Summary RunAttempt(const JobRequest& request, RetryState& retry_state, Tracker& tracker,
                   const std::stop_token& stop);

// Returns the plan that RunAttempt() would use. An import needs no dump for this. Changes nothing.
Plan PlanAttempt(const JobRequest& request, Tracker& tracker, const std::stop_token& stop);

// Throws whatever is wrong with the request that can be told without a server.
void CheckRequest(const JobRequest& request);

}  // namespace headroom
