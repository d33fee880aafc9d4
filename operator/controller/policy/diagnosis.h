#pragma once

// What an attempt's Job, pod, Events and log say: why it cannot start, or how it ended. No I/O.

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
  Json job;                  // Null if there is none.
  Json pod;                  // Null if there is none; see PickPod().
  std::vector<Json> events;  // Warnings about the pod, or about a Job that has no pod.
  std::string log;           // The last lines.
  // Of an Indexed Job, by index. `pod` is then the one that it waits for; see PickShards().
  std::vector<ShardPod> shards;
};

// Whether the job's container has ever run, and whether it is over for good.
bool PodRan(const Json& pod);
bool PodEnded(const Json& pod);

// When the job's container ended, if another container keeps its pod from ending too.
std::optional<Time> OutlivedSince(const Json& pod);

// Even a one-pod Job can start twice. Prefers a pod that has not ended, then one that succeeded.
Json PickPod(const std::vector<Json>& pods);

// The last progress in a log, with the last plan.
std::optional<ProgressReport> LastReport(const std::string& log);

// What keeps the pod from starting, if anything but time.
std::optional<Cause> FindBlocker(const JobObjects& objects);

struct Ending {
  Outcome outcome = Outcome::kFailed;  // Never kServerOomKilled: only the server's pods tell that.
  Cause cause;
  std::optional<JobResult> result;
};

// Empty while the job may still run. The Job must have existed.
std::optional<Ending> FindEnding(const JobObjects& objects);

// What the job said of its failure, if it said anything.
Failure FailureOf(const Ending& ending);

}  // namespace headroom::controller
