#include "operator/controller/policy/diagnosis.h"

#include <gmock/gmock.h>

#include "tests/unit/operator/objects.h"

namespace headroom::controller {
namespace {

Json WithCondition(Json object, const std::string& type, const std::string& status,
                   const std::string& reason, const std::string& message = "") {
  object["status"]["conditions"].push_back(
      {{"type", type}, {"status", status}, {"reason", reason}, {"message", message}});
  return object;
}

TEST(DiagnosisTest, TellsHowAnAttemptEnded) {
  const Json job = {{"kind", "Job"}};
  const auto marked = [](const Json& pod, const std::string& reason) {
    return WithCondition(pod, "DisruptionTarget", "True", reason);
  };
  const std::string deleting = R"({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})";
  const auto deleted_since = [&](std::chrono::seconds age) {
    return WithLossMarked(Patched(RunningPod(), deleting),
                          kube::ParseTime("2026-01-01T00:00:00Z").value_or(Time()) + age);
  };
  const Json interrupted = ReportingPod(Outcome::kDisrupted, "Interrupted");
  const struct {
    const char* name;
    JobObjects objects;
    const char* expected;
  } cases[] = {
      {"no pod yet", {job}, "running"},
      {"running", {job, RunningPod()}, "running"},
      {"marked, but it may survive",
       {job, marked(RunningPod(), "EvictionByEvictionAPI")},
       "running"},
      {"the Job is gone but not its pod", {nullptr, RunningPod()}, "running"},
      {"success", {job, ReportingPod(Outcome::kSucceeded, "AlreadyDone")}, "Succeeded AlreadyDone"},
      {"another process was killed", {job, ExitedPod(0, "OOMKilled")}, "Succeeded Succeeded"},
      {"success while evicted",
       {job, marked(ExitedPod(0, "Completed"), "EvictionByEvictionAPI")},
       "Succeeded Succeeded"},
      {"the runtime failed", {job, ExitedPod(128, "StartError")}, "Disrupted StartFailed"},
      {"an injected init container failed",
       {job, Patched(WaitingPod("PodInitializing", ""), R"({"status": {"phase": "Failed",
          "initContainerStatuses": [{"name": "vault", "state": {"terminated": {"exitCode": 1}}}]}})")},
       "Disrupted StartFailed"},
      {"its node is slow to stop it", {job, deleted_since(std::chrono::seconds(59))}, "running"},
      {"its node is gone", {job, deleted_since(std::chrono::seconds(60))}, "Disrupted PodLost"},
      {"OOM kill", {job, ExitedPod(137, "OOMKilled")}, "JobOOMKilled JobOOMKilled"},
      {"unexplained SIGKILL", {job, ExitedPod(137, "Error")}, "JobOOMKilled JobOOMKilled"},
      {"SIGKILL after deletion",
       {job, Patched(ExitedPod(137, "Error"), deleting)},
       "Disrupted PodDeleted"},
      {"preempted", {job, marked(interrupted, "PreemptionByScheduler")}, "Disrupted Preempted"},
      {"node pressure",
       {job, R"({"status": {"phase": "Failed", "reason": "Evicted"}})"_json},
       "Disrupted Evicted"},
      {"node rebooted",
       {job,
        JobPod(R"({"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}})"_json)},
       "Disrupted PodLost"},
      {"runtime restarted", {job, ExitedPod(255, "Unknown")}, "Disrupted PodLost"},
      {"gave way to a lock",
       {job, ReportingPod(Outcome::kDisrupted, "LockTimeout")},
       "Disrupted LockTimeout"},
      {"lost server",
       {job, ReportingPod(Outcome::kServerLost, "HostUnreachable")},
       "ServerLost HostUnreachable"},
      {"permanent", {job, ReportingPod(Outcome::kFailed, "AccessDenied")}, "Failed AccessDenied"},
      {"the outcome is only in the log",
       {job,
        ExitedPod(1, "Error", R"({"protocol":1,"ev)"),
        {},
        "noise\n" + Encode(JobResult{.reason = "TableExists"})},
       "Failed TableExists"},
      {"crash", {job, ExitedPod(139, "Error", "Segmentation fault")}, "Failed JobCrashed"},
      {"complete, pod gone", {WithCondition(job, "Complete", "True", "")}, "Succeeded Succeeded"},
      {"failing, not yet failed", {WithCondition(job, "FailureTarget", "True", "")}, "running"},
      {"evicted, pod gone",
       {WithCondition(job, "Failed", "True", "", "Pod p has condition DisruptionTarget")},
       "Disrupted Evicted"},
      {"failed, pod gone", {WithCondition(job, "Failed", "True", "")}, "Disrupted PodLost"},
      {"all gone", {}, "Disrupted JobDeleted"},
  };
  for (const auto& test : cases) {
    const auto ending = FindEnding(test.objects);
    EXPECT_EQ(
        ending ? std::string(NameOf(ending->outcome)) + " " + ending->cause.reason : "running",
        test.expected)
        << test.name;
  }
}

TEST(DiagnosisTest, NamesWhatKeepsAPodFromStarting) {
  const Json creating = WaitingPod("ContainerCreating", "");
  const Json no_secret = R"({"reason": "FailedMount", "message": "secret \"tls\" not found"})"_json;
  const auto unschedulable = [](const std::string& message) {
    return WithCondition({}, "PodScheduled", "False", "Unschedulable", message);
  };
  const struct {
    JobObjects objects;
    const char* reason;
  } cases[] = {
      {{.pod = creating}, ""},
      {{.pod = WaitingPod("CreateContainerConfigError", "secret \"db\" not found")},
       "SecretNotFound"},
      {{.pod = WaitingPod("CreateContainerConfigError", "couldn't find key k in Secret a/b")},
       "SecretKeyNotFound"},
      {{.pod = WaitingPod("CreateContainerConfigError", "image will run as root")},
       "ContainerRejected"},
      {{.pod = WaitingPod("ImagePullBackOff", "")}, "ImagePullFailed"},
      {{.pod = WaitingPod("InvalidImageName", "")}, "ImagePullFailed"},
      {{.pod = unschedulable("persistentvolumeclaim \"dumps\" not found")}, "ClaimNotFound"},
      {{.pod = unschedulable("pod has unbound immediate PersistentVolumeClaims")}, "ClaimNotBound"},
      {{.pod = unschedulable("1 Insufficient memory")}, "Unschedulable"},
      {{.pod = creating, .events = {no_secret}}, "SecretNotFound"},
      {{.pod = WithCondition(creating, "PodReadyToStartContainers", "True", ""),
        .events = {no_secret}},
       ""},
      {{.events = {R"({"reason": "FailedCreate", "message": "exceeded quota"})"_json}},
       "PodRejected"},
  };
  for (const auto& test : cases) {
    EXPECT_EQ(FindBlocker(test.objects).value_or(Cause()).reason, test.reason) << test.objects.pod;
  }
}

TEST(DiagnosisTest, OfTwoPodsFollowsTheLiveOneAndThenTheSuccessfulOne) {
  const Json failed = ExitedPod(1, "Error");
  const Json succeeded = ExitedPod(0, "Completed");
  EXPECT_EQ(PickPod({succeeded, RunningPod(), failed}), RunningPod());
  EXPECT_EQ(PickPod({failed, succeeded}), succeeded);
}

TEST(DiagnosisTest, ReadsTheLastWholeProgressLine) {
  const std::string log = Encode(ProgressReport{{.percent = 10}, Plan{.threads = 3}}) + "\n" +
                          Encode(ProgressReport{{.percent = 20}}) + "\ntext\n{\"protocol\":1,";
  const ProgressReport report = LastReport(log).value_or(ProgressReport());
  EXPECT_EQ(report.progress.percent, 20);
  EXPECT_EQ(report.plan.value_or(Plan()).threads, 3);
}

}  // namespace
}  // namespace headroom::controller
