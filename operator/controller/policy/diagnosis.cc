#include "operator/controller/policy/diagnosis.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "operator/controller/objects/job_manifest.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr size_t kQuotedBytes = 500;
constexpr std::string_view kNodeLost = "NodeLost";
// By then the server has ended the sessions of a job that it no longer hears from.
constexpr std::chrono::seconds kOverdueDeletion{60};

const Json& JobState(const Json& pod, std::string_view state) {
  const Json& statuses = At(pod, {"status", "containerStatuses"});
  return At(kube::Find(statuses, "name", kJobContainer), {"state", state});
}

std::vector<std::string> LinesOf(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// Maps a complaint of the kubelet, the scheduler or the Job controller to a reason and a fix.
struct BlockerRule {
  std::string_view complaint;  // A substring of the complaint's reason.
  std::string_view detail;     // A substring of the complaint's message.
  std::string_view reason;
  std::string_view fix;
};

constexpr std::string_view kFixSecret = "create it, or correct the reference in the spec";
constexpr std::string_view kFixImage = "correct spec.pod.image, or spec.pod.imagePullSecrets";
constexpr std::array kBlockerRules = std::to_array<BlockerRule>({
    {"CreateContainerConfigError", "couldn't find key", "SecretKeyNotFound", kFixSecret},
    {"CreateContainerConfigError", "secret \"", "SecretNotFound", kFixSecret},
    {"CreateContainer", "", "ContainerRejected", "correct spec.pod"},
    {"Image", "", "ImagePullFailed", kFixImage},
    {"Unschedulable", "persistentvolumeclaim \"", "ClaimNotFound", "create it"},
    {"Unschedulable", "unbound", "ClaimNotBound", "see the claim's Events"},
    {"Unschedulable", "", "Unschedulable", "change spec.pod or spec.resources, or add a node"},
    {"FailedMount", "secret \"", "SecretNotFound", kFixSecret},
    {"FailedMount", "non-existent secret key", "SecretKeyNotFound", kFixSecret},
    {"FailedMount", "", "VolumeNotMounted", "see the pod's Events"},
    {"FailedAttachVolume", "", "VolumeNotMounted", "see the pod's Events"},
    {"FailedCreatePodSandBox", "", "SandboxFailed", "check the node's runtime and network plugin"},
    {"FailedCreate", "", "PodRejected", "change spec.pod or spec.resources to fit the namespace"},
});

std::optional<Cause> MatchBlocker(const Json& complaint) {
  const std::string reason = Text(complaint, {"reason"});
  std::string message = Text(complaint, {"message"});
  message = message.substr(0, message.find(". preemption:"));
  for (const BlockerRule& rule : kBlockerRules) {
    if (!Contains(reason, rule.complaint) || !Contains(message, rule.detail)) continue;
    return Cause{std::string(rule.reason),
                 fmt::format("{}; {}", Abbreviate(message, kQuotedBytes), rule.fix)};
  }
  return std::nullopt;
}

std::optional<JobResult> ResultOf(const Json& ended, const std::string& log) {
  std::optional<JobResult> result = DecodeResult(Text(ended, {"message"}));
  for (const std::string& line : LinesOf(log)) {
    if (!result) result = DecodeResult(line);
  }
  return result;
}

std::optional<Cause> DisruptionOf(const Json& pod) {
  if (PodIsLost(pod)) return Cause{"PodLost", "the node of the job's pod no longer answers"};
  const Json& mark = kube::ConditionIf(pod, "DisruptionTarget", "True");
  const Json& source = mark.is_null() ? At(pod, {"status"}) : mark;
  if (const std::string reason = Text(source, {"reason"}); !reason.empty()) {
    return Cause{reason == "PreemptionByScheduler" ? "Preempted" : "Evicted",
                 fmt::format("the job's pod was stopped ({}): {}", reason,
                             Abbreviate(Text(source, {"message"}), kQuotedBytes))};
  }
  if (kube::IsDeleting(pod)) return Cause{"PodDeleted", "the job's pod was deleted"};
  return std::nullopt;
}

// Returns what kept the job's container from starting, in a pod that has ended.
std::optional<std::string> StartFailureOf(const Json& pod) {
  const Json& ended = JobState(pod, "terminated");
  if (Text(ended, {"reason"}) == "StartError")
    return "the node could not start the job: " +
           Abbreviate(Text(ended, {"message"}), kQuotedBytes);
  for (const Json& container : At(pod, {"status", "initContainerStatuses"})) {
    const Json& code = At(container, {"state", "terminated", "exitCode"});
    if (!ended.is_null() || code.is_null() || code == 0) continue;
    return fmt::format("the init container {} exited with status {}", Text(container, {"name"}),
                       code.dump());
  }
  return std::nullopt;
}

// The exit code comes first: "OOMKilled" can stand beside 0, and a disruption beside any code.
Ending PodEnding(const Json& pod, const std::string& log) {
  const Json& ended = JobState(pod, "terminated");
  const Json& exit_code = At(ended, {"exitCode"});
  const std::optional<JobResult> result = ResultOf(ended, log);
  if (result && result->outcome != Outcome::kDisrupted) {
    return {result->outcome, {result->reason, result->message}, result};
  }
  if (exit_code == kExitDone) return {Outcome::kSucceeded, {"Succeeded", "the job succeeded"}};
  if (Text(ended, {"reason"}) == "OOMKilled") {
    return {Outcome::kJobOomKilled, {"JobOOMKilled", "the job's pod was OOM-killed"}};
  }
  if (const auto disruption = DisruptionOf(pod)) return {Outcome::kDisrupted, *disruption, result};
  if (result) return {result->outcome, {result->reason, result->message}, result};
  if (const auto why = StartFailureOf(pod)) return {Outcome::kDisrupted, {"StartFailed", *why}};
  // "Unknown" and "ContainerStatusUnknown" follow a restart of the node or of its runtime.
  if (ended.is_null() || Contains(Text(ended, {"reason"}), "Unknown")) {
    return {Outcome::kDisrupted, {"PodLost", "the node lost the job's container"}};
  }
  if (exit_code == 137) {
    return {Outcome::kJobOomKilled,
            {"JobOOMKilled", "the job's pod was killed, probably for memory"}};
  }
  const std::vector<std::string> said = LinesOf(Text(ended, {"message"}));
  return {Outcome::kFailed,
          {"JobCrashed",
           fmt::format("pod {} exited with status {} and no outcome: {}", kube::Name(pod),
                       exit_code.dump(),
                       said.empty() ? "it wrote nothing" : Abbreviate(said.back(), kQuotedBytes))}};
}

}  // namespace

bool PodRan(const Json& pod) {
  const Json& ended = JobState(pod, "terminated");
  return !JobState(pod, "running").is_null() || !At(ended, {"startedAt"}).is_null();
}

bool PodEnded(const Json& pod) {
  const std::string phase = Text(pod, {"status", "phase"});
  return phase == "Succeeded" || phase == "Failed" || !JobState(pod, "terminated").is_null();
}

Json WithLossMarked(Json pod, Time now) {
  const auto due = ReadTime(At(pod, {"metadata"}), "deletionTimestamp");
  if (due && now - *due >= kOverdueDeletion && !PodEnded(pod))
    pod["status"].update({{"phase", "Failed"}, {"reason", kNodeLost}});
  return pod;
}

bool PodIsLost(const Json& pod) { return Text(pod, {"status", "reason"}) == kNodeLost; }

// For a silent node's pods, the control plane changes Ready and nothing else.
bool HasReadableLog(const Json& pod) {
  const bool is_silent = !kube::ConditionIf(pod, "Ready", "False").is_null() &&
                         !kube::ConditionIf(pod, "ContainersReady", "True").is_null() &&
                         At(pod, {"spec", "readinessGates"}).empty();
  return PodRan(pod) && !PodIsLost(pod) && !is_silent;
}

std::optional<Time> OutlivedSince(const Json& pod) {
  if (Text(pod, {"status", "phase"}) == "Succeeded" || Text(pod, {"status", "phase"}) == "Failed") {
    return std::nullopt;
  }
  for (const Json& container : At(pod, {"status", "containerStatuses"})) {
    if (At(container, {"state", "terminated"}).is_null()) {
      return ReadTime(JobState(pod, "terminated"), "finishedAt");
    }
  }
  return std::nullopt;
}

Json PickPod(const std::vector<Json>& pods) {
  const auto best = std::ranges::max_element(pods, {}, [](const Json& pod) {
    return std::pair(!PodEnded(pod), At(JobState(pod, "terminated"), {"exitCode"}) == kExitDone);
  });
  return best == pods.end() ? Json() : *best;
}

std::optional<ProgressReport> LastReport(const std::string& log) {
  std::optional<ProgressReport> last;
  for (const std::string& line : LinesOf(log)) {
    std::optional<ProgressReport> report = DecodeProgress(line);
    if (!report) continue;
    if (last && !report->plan) report->plan = last->plan;
    last = report;
  }
  return last;
}

std::optional<Cause> FindBlocker(const JobObjects& objects) {
  if (auto cause = MatchBlocker(JobState(objects.pod, "waiting"))) return cause;
  if (auto cause = MatchBlocker(kube::ConditionIf(objects.pod, "PodScheduled", "False"))) {
    return cause;
  }
  // Once the sandbox is up, the volumes are mounted and earlier warnings are history.
  if (!kube::ConditionIf(objects.pod, "PodReadyToStartContainers", "True").is_null()) {
    return std::nullopt;
  }
  std::vector<Json> events = objects.events;
  std::ranges::stable_sort(events, std::greater(),
                           [](const Json& event) { return Text(event, {"lastTimestamp"}); });
  for (const Json& event : events) {
    if (auto cause = MatchBlocker(event)) return cause;
  }
  return std::nullopt;
}

std::optional<Ending> FindEnding(const JobObjects& objects) {
  if (!objects.pod.is_null()) {
    if (!PodEnded(objects.pod)) return std::nullopt;
    return PodEnding(objects.pod, objects.log);
  }
  if (objects.job.is_null()) {
    return Ending{Outcome::kDisrupted, {"JobDeleted", "the Job was deleted"}};
  }
  if (!kube::ConditionIf(objects.job, "Complete", "True").is_null()) {
    return Ending{Outcome::kSucceeded, {"Succeeded", "the job succeeded; its pod is gone"}};
  }
  const Json& failure = kube::ConditionIf(objects.job, "Failed", "True");
  if (failure.is_null()) return std::nullopt;
  const std::string message = Text(failure, {"message"});
  return Ending{Outcome::kDisrupted,
                {Contains(message, "DisruptionTarget") ? "Evicted" : "PodLost",
                 "the job's pod is gone: " + message}};
}

Failure FailureOf(const Ending& ending) {
  if (!ending.result) return {};
  return {ending.result->table, ending.result->file, ending.result->hint};
}

}  // namespace headroom::controller
