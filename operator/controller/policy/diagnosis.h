#pragma once

// These functions read an attempt's Job, pod, Events and log, to tell why it cannot start or how it
// ended. Nothing here does I/O.

#include <optional>
#include <string>
#include <vector>

#include "jobs/protocol/messages.h"
#include "operator/controller/objects/status.h"

namespace headroom::controller {

struct ShardPod {
  int index = 0;
  Json pod;
  std::optional<std::string> log;  // The last lines, if they were read.
};

struct JobObjects {
  Json job;                  // It is null if there is none.
  Json pod;                  // It is null if there is none; see PickPod().
  std::vector<Json> events;  // Warnings about the pod, or about a Job that has no pod.
  std::string log;           // The last lines of the pod's log.
  // The pods of an Indexed Job, ordered by index. `pod` is then the one that it waits for; see
  // PickShards().
  std::vector<ShardPod> shards;
};

// PodRan() returns whether the job's container has ever run, and PodEnded() whether it is over for
// good.
bool PodRan(const Json& pod);
bool PodEnded(const Json& pod);

// A pod on a node that is gone is deleted, but never ends. Returns it as failed once that deletion
// is long overdue, and any other pod as it is. Should it still run, locks and checkpoints fence it.
Json WithLossMarked(Json pod, Time now);
bool PodIsLost(const Json& pod);

// Returns whether the pod has a log, on a node that is not known to be silent.
bool HasReadableLog(const Json& pod);

// Returns when the job's container ended, if another container keeps its pod from ending too.
std::optional<Time> OutlivedSince(const Json& pod);

// Returns the pod that stands for the Job, since even a one-pod Job can start twice. It prefers a
// pod that has not ended, then one that succeeded.
Json PickPod(const std::vector<Json>& pods);

// Returns the last progress in a log, with the last plan.
std::optional<ProgressReport> LastReport(const std::string& log);

// Returns what keeps the pod from starting, or nothing if it only needs time.
std::optional<Cause> FindBlocker(const JobObjects& objects);

struct Ending {
  // It is never kServerOomKilled, which only the server's pods show.
  Outcome outcome = Outcome::kFailed;
  Cause cause;
  std::optional<JobResult> result;
};

// Returns how the job ended, or nothing while it may still run. The Job must have existed.
std::optional<Ending> FindEnding(const JobObjects& objects);

// Returns what the job said of its failure, if it said anything.
Failure FailureOf(const Ending& ending);

}  // namespace headroom::controller
