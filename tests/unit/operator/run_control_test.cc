// What a run waits for, its deadline, resuming it, and what is left of it.

#include <gmock/gmock.h>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/policy/leftovers.h"
#include "tests/unit/operator/life.h"

namespace headroom::controller {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

Life RunOf(JobKind kind, std::string_view spec_patch) {
  Json object = Patched(DumpObject("staging"), R"({"spec": {"to": null}})");
  object["spec"] = Patched(object["spec"], spec_patch);
  return {kind, object};
}

Assignment NextAssignment(const Life& life) {
  const Json job = BuildJob(life.seen.resource, {});
  return DecodeAssignment(
      kube::Text(job, {"spec", "template", "metadata", "annotations", "headroom.dev/assignment"}));
}

// Lets the search for the latest dump start, and end as `result`.
std::string Resolve(Life& life, const JobResult& result) {
  life.seen.now += 1min;
  life.seen.resolver = {};
  EXPECT_EQ(life.Shows(), "Pending Resolving");
  EXPECT_EQ(life.Pass().action, Action::kCreateJob);
  EXPECT_EQ(NextAssignment(life).step, JobStep::kResolve);
  life.seen.resolver = {R"({"metadata": {"uid": "u"}})"_json,
                        ExitedPod(ExitStatus(result), "", Encode(result))};
  return life.Shows();
}

constexpr std::string_view kLatest = R"({"retry": {"maxAttempts": 2},
    "from": {"latest": true, "s3": {"bucket": "b", "prefix": "shop"}}})";

TEST(SourceTest, AnImportWaitsOutsideTheQueueUntilItsDumpHasSucceeded) {
  Life import = RunOf(JobKind::kImport, R"({"from": {"dumpRef": {"name": "shop"}}})");
  EXPECT_EQ(import.Shows(), "Pending WaitingForDump");

  Life dump;
  dump.seen.now += 1min;
  dump.seen.resource.object["metadata"]["creationTimestamp"] = kube::FormatTime(dump.seen.now);
  dump.seen.neighbours.resources = {import.seen.resource};
  dump.Launch(ReportingPod(Outcome::kFailed, "AccessDenied"));
  dump.Pass();
  import.seen.dump = dump.seen.resource.object;
  EXPECT_EQ(import.Shows(), "Pending DumpFailed");

  import.seen.dump["status"]["phase"] = "Succeeded";
  EXPECT_GT(Decide(import.seen).revisit, 0s);  // Or a lagging cache would make it spin.
  EXPECT_EQ(import.Shows(), "Pending SourcePinned");
  import.seen.dump = nullptr;
  EXPECT_EQ(import.Shows(), "Pending Starting");
  EXPECT_EQ(NextAssignment(import).spec["from"], R"({"volume": {"claimName": "dumps"}})"_json);
}

TEST(SourceTest, EveryAttemptReadsTheDumpThatWasLatestAtFirst) {
  Life life = RunOf(JobKind::kImport, kLatest);
  EXPECT_EQ(Resolve(life, {.outcome = Outcome::kSucceeded, .source = "shop/monday"}),
            "Pending SourcePinned");
  life.seen.server.status.pods.clear();
  life.Launch(ReportingPod(Outcome::kServerLost, "ServerLost"));
  EXPECT_EQ(life.Shows(), "Retrying ServerLost");
  life.Edit(R"({"from": {"s3": {"secretRef": {"name": "new-keys"}}}})");
  life.Launch(RunningPod());
  EXPECT_EQ(NextAssignment(life).spec["from"], R"({"s3": {"bucket": "b", "prefix": "shop/monday",
      "secretRef": {"name": "new-keys"}}})"_json);
}

TEST(SourceTest, TheSearchIsRetriedWithinBoundsAndCanBeResumed) {
  Life life = RunOf(JobKind::kImport, kLatest);
  const JobResult unreachable{.outcome = Outcome::kDisrupted, .reason = "StorageUnreachable"};
  EXPECT_EQ(Resolve(life, unreachable), "Pending StorageUnreachable");
  EXPECT_EQ(life.Shows(), "Pending StorageUnreachable");
  EXPECT_EQ(Resolve(life, unreachable), "Failed StorageUnreachable");
  life.AskToResume("1");
  EXPECT_EQ(life.Shows(), "Pending Resumed");
  EXPECT_EQ(Resolve(life, unreachable), "Pending StorageUnreachable");
  EXPECT_EQ(Resolve(life, {.reason = "DumpNotFound"}), "Failed DumpNotFound");
}

TEST(WindowTest, AnAnalyzeHoldsTheServerOnlyInsideItsWindow) {
  Life life =
      RunOf(JobKind::kAnalyze,
            R"({"window": {"start": "02:00", "end": "03:00", "timeZone": "Europe/Berlin"}})");
  EXPECT_EQ(life.Shows(), "Pending WaitingForWindow");
  EXPECT_THAT(life.status().cause.message, HasSubstr("opens at 2026-01-01T01:00:00Z"));
  EXPECT_FALSE(life.status().queue_time);

  life.seen.now += 1h;
  life.Launch(RunningPod());
  life.seen.now += 1h;
  life.seen.attempt.log = Encode(ProgressReport{.progress = {.waiting_for = "Window"}});
  EXPECT_EQ(life.Pass().status.attempts.back().stop, Stop::kWindowClosed);
  life.seen.attempt = {};
  life.Pass();
  EXPECT_EQ(life.Shows(), "Pending WaitingForWindow");
}

TEST(DeadlineTest, CoversAllAttemptsAndFailsOnlyOnceTheJobIsGone) {
  Life life;
  life.Edit(R"({"deadline": "1h"})");
  life.Launch(ReportingPod(Outcome::kDisrupted, "Interrupted"));
  life.Pass();
  life.Launch(RunningPod());
  life.seen.now += 59min - 2s;
  EXPECT_EQ(life.Pass().revisit, 2s);
  life.seen.now += 2s;
  EXPECT_EQ(life.Shows(), "Running DeadlineExceeded");
  EXPECT_EQ(life.Pass().action, Action::kDeleteJob);
  life.seen.attempt = {};
  EXPECT_EQ(life.Shows(), "Failed DeadlineExceeded");
  EXPECT_THAT(life.status().failure.hint, HasSubstr("Raise spec.deadline"));

  life.AskToResume("1");
  life.Pass();
  life.Launch(RunningPod());
  EXPECT_EQ(life.Shows(), "Running Running");
}

TEST(DeadlineTest, CoversWaitingButNotASuspension) {
  Life life = RunOf(JobKind::kImport, R"({"deadline": "1h", "from": {"dumpRef": {"name": "a"}}})");
  life.Pass();
  life.Edit(R"({"suspend": true})");
  life.Pass();
  life.seen.now += 2h;
  life.Edit(R"({"suspend": false})");
  EXPECT_EQ(life.Shows(), "Pending WaitingForDump");
  life.seen.now += 1h;
  EXPECT_EQ(life.Shows(), "Failed DeadlineExceeded");
  EXPECT_THAT(life.status().cause.message, HasSubstr("there is no Dump a"));
}

TEST(ResumeTest, OnlyANewValueResumesAndOnlyAFailedRun) {
  Life life;
  life.Edit(R"({"retry": {"maxAttempts": 2}})");
  life.AskToResume("from Git");
  const auto use_up_attempts = [&] {
    for (const char* expected : {"Retrying Interrupted", "Failed Interrupted"}) {
      life.Launch(ReportingPod(Outcome::kDisrupted, "Interrupted"));
      EXPECT_EQ(life.Shows(), expected);
    }
  };
  use_up_attempts();
  EXPECT_EQ(life.Shows(), "Failed Interrupted");
  life.AskToResume("1");
  EXPECT_EQ(life.Shows(), "Pending Resumed");
  use_up_attempts();

  life.AskToResume("2");
  life.Pass();
  life.Launch(ReportingPod(Outcome::kSucceeded, "Succeeded"));
  life.Pass();
  life.AskToResume("3");
  EXPECT_EQ(life.Shows(), "Succeeded Succeeded");
  EXPECT_EQ(life.status().attempts.size(), 5U);
}

TEST(ResumeTest, KillsOfTheServerAreNotForgotten) {
  Life life;
  life.KillServerDuringAnAttempt("first");
  life.KillServerDuringAnAttempt("second");
  const int fatal = life.threads();
  life.AskToResume("1");
  EXPECT_EQ(life.Shows(), "Pending Resumed");
  life.KillServerDuringAnAttempt("third");
  EXPECT_LT(life.threads(), fatal);
  EXPECT_EQ(life.Shows(), "Failed ServerOOMKilled");
}

TEST(LeftoversTest, ASidecarIsStoppedOnlyAfterTheOutcomeIsStoredAndAGrace) {
  Json pod = ExitedPod(0, "Completed");
  pod["metadata"]["labels"][kJobLabel] = "shop-1";
  Json& containers = pod["status"]["containerStatuses"];
  containers[0]["state"]["terminated"]["finishedAt"] = "1970-01-01T00:00:00Z";
  const Json job = R"({"metadata": {"name": "shop-1"}})"_json;
  EXPECT_TRUE(FindLeftovers({{job}, {pod}}, "", {}, Time(1h)).jobs.empty());

  containers.push_back(R"({"name": "proxy", "state": {"running": {}}})"_json);
  EXPECT_TRUE(FindLeftovers({{job}, {pod}}, "shop-1", {}, Time(1h)).jobs.empty());
  EXPECT_EQ(FindLeftovers({{job}, {pod}}, "", {}, Time(3s)).revisit, 7s);
  EXPECT_EQ(FindLeftovers({{job}, {pod}}, "", {}, Time(10s)).jobs.size(), 1U);
}

TEST(RunControl, EachAttemptKeepsTheUseThatWasMeasuredBeforeIt) {
  Life life;
  life.seen.server_use = 5 * kGiB;
  life.Pass();
  life.seen.server_use.reset();
  EXPECT_EQ(life.Pass().action, Action::kCreateJob);
  EXPECT_EQ(NextAssignment(life).server_use, 5 * kGiB);

  life.seen.attempt = {R"({"metadata": {"uid": "job-uid"}})"_json, ExitedPod(137, "OOMKilled")};
  EXPECT_EQ(life.Shows(), "Retrying JobOOMKilled");
  life.Launch(RunningPod());
  EXPECT_EQ(NextAssignment(life).server_use, std::nullopt);
}

}  // namespace
}  // namespace headroom::controller
