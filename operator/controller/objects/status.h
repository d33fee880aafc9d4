#pragma once

// A resource's status: what users see, and all that the operator remembers across a restart.

#include <optional>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/progress.h"
#include "engine/sizing/retry.h"
#include "operator/controller/objects/status_fields.h"

namespace headroom::controller {

enum class Phase { kPending, kQueued, kRunning, kRetrying, kSuspended, kSucceeded, kFailed };
constexpr auto EnumNames(Phase /*tag*/) {
  return Spellings("Pending", "Queued", "Running", "Retrying", "Suspended", "Succeeded", "Failed");
}

// Why the operator deletes an attempt's Job.
enum class Stop { kSuspended, kSpecChanged, kGaveWay, kDeadlineExceeded, kWindowClosed, kDeleted };
constexpr auto EnumNames(Stop /*tag*/) {
  return Spellings("Suspended", "SpecChanged", "GaveWay", "DeadlineExceeded", "WindowClosed",
                   "Deleted");
}

// What has become of a RestoreTest's scratch databases. kLeft means that the operator gave up.
enum class Scratch { kMayExist, kDropped, kLeft };
constexpr auto EnumNames(Scratch /*tag*/) { return Spellings("MayExist", "Dropped", "Left"); }

// One attempt, which is one Job or, if it is spread, one Job for each step in turn. It is recorded
// before the Job is created, and holds the server until it has an outcome.
struct AttemptStatus {
  std::string job;
  std::string job_uid;  // It is empty until the Job has been seen.
  int64_t generation = 0;
  Plan plan;  // The plan that the job last reported, or else the one that it was given.
  Time start_time;
  bool ran = false;  // Whether its container ever started.
  // The server's kills and restarts from before this attempt.
  std::vector<std::string> earlier_kills;
  std::optional<Stop> stop;
  std::optional<Time> end_time;
  std::optional<Outcome> outcome;
  Cause cause;
  // The step that `job` runs. It is empty if one pod does all the work.
  std::optional<SpreadStep> step;
  std::string deal;  // The assignment of work that the prepare step passes to the shards.
  // The server's memory use just before the attempt. Every step gets the same figure.
  std::optional<Bytes> server_use;
  bool saw_kill = false;    // Whether the server's pods, and not the job, told of an OOM kill.
  std::string shared_with;  // The resource that held the server when this one stopped waiting.

  // Returns whether it has ended by itself, and so counts towards the retry policy.
  bool Counts() const { return outcome && !(stop && outcome == Outcome::kDisrupted); }
};

// The status of a resource's latest helper Job, which helper_job.h describes.
struct HelperJob {
  std::string job;      // It is empty once the operator has given it up.
  std::string job_uid;  // It is empty until the Job has been seen.
  int number = 0;
  int64_t generation = 0;
  int earlier_failures = 0;
  Time start_time;
  std::optional<Time> end_time;
  std::optional<Outcome> outcome;
  Cause cause;
  std::vector<std::string> notes;

  // Returns how many helper Jobs have failed in a row, up to this one.
  int Failures() const {
    if (outcome == Outcome::kSucceeded) return 0;
    return earlier_failures + (outcome && !job.empty() ? 1 : 0);
  }
};

// These map JSON null to an empty optional, and back.
std::optional<HelperJob> ReadHelperJob(const Json& json);
Json WriteHelperJob(const std::optional<HelperJob>& helper);

// Returns the proof with its duration also in words, or null.
Json WriteProof(const std::optional<Proof>& proof);

// Returns whether a run that ended so wrote a dump that lacks something.
inline bool IsPartialDump(const Cause& cause) { return cause.reason == NameOf(Reason::kPartial); }

// Where a run failed, and what to do about it. Unknown fields are empty.
struct Failure {
  std::string table;
  std::string file;
  std::string hint;
};

struct ServerStatus {
  std::string id;  // It is HOST:PORT, and the same for every spelling of a Service's name.
  std::vector<std::string> pods;  // Each is NAMESPACE/NAME.
  std::optional<Bytes> memory_limit;
  Cause source;  // Where the limit comes from, or why there is none.
};

struct Status {
  int64_t observed_generation = -1;
  Phase phase = Phase::kPending;
  Cause cause;
  Failure failure;
  std::optional<Time> active_since;  // The time from which the deadline counts.
  std::string last_resume;           // The resume annotation's value, as last seen.
  size_t resumed_after = 0;          // The number of attempts before the last resume.
  Json source;                       // The storage that `dumpRef` or `latest` led to, or null.
  std::optional<HelperJob> resolver;
  std::optional<ServerStatus> server;
  std::optional<Time> queue_time;  // Its place in the server's queue.
  std::optional<Cause> gave_way;   // What kept its pod from starting when it lost its place.
  std::optional<Plan> plan;
  std::string plan_inherited_from;
  std::optional<Progress> progress;
  std::optional<RecoveryWindow> window;  // It outlasts the attempt that reported it.
  std::optional<Time> progress_time;     // When `progress` last changed.
  std::vector<AttemptStatus> attempts;
  std::vector<std::string> notes;
  std::vector<TableResult> tables;
  std::optional<SnapshotPosition> snapshot;
  std::optional<Time> completion_time;
  std::vector<Omission> omissions;
  std::optional<Bytes> stored_bytes;
  std::optional<Time> pruned_time;  // When its Schedule found a Dump's folder gone.
  std::optional<Proof> proof;
  std::optional<Scratch>
      scratch;  // It is empty until an attempt that reached the server has ended.
  std::optional<HelperJob> clean_up;
  std::optional<Time> clean_up_since;  // The time from which the operator's patience counts.

  bool IsNew() const { return observed_generation < 0; }
  bool IsFinished() const { return phase == Phase::kSucceeded || phase == Phase::kFailed; }
  bool IsPartial() const { return phase == Phase::kFailed && IsPartialDump(cause); }
  bool IsCleaningUp() const { return clean_up && !clean_up->outcome; }
  bool HasOpenAttempt() const { return !attempts.empty() && !attempts.back().outcome; }

  // Returns the attempts that count, from the one at index `first`.
  std::vector<AttemptRecord> History(size_t first = 0) const;
};

Status ReadStatus(const Json& json);

// Derives the conditions from `status`. `previous` supplies their transition times.
Json WriteStatus(const Status& status, const Json& previous, Time now);

}  // namespace headroom::controller
