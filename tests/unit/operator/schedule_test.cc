#include <gmock/gmock.h>

#include "tests/unit/operator/nights.h"

namespace headroom::controller {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(ScheduleTest, EachRunHasItsOwnNameFolderAndRunId) {
  Nights nights(R"({"template": {"spec": {"to": {"volume": {"path": "shop/"}}}}})");
  nights.Wait(2h - 1s);
  EXPECT_THAT(nights.Runs(), IsEmpty());
  EXPECT_EQ(nights.Condition("Ready"), "True");
  nights.Wait(1s);
  ASSERT_THAT(nights.Runs(), ElementsAre("20260101-0200"));
  const Json& spec = nights.seen.runs[0].spec();
  EXPECT_EQ(spec["runID"], "nightly-20260101-0200");
  EXPECT_EQ(spec["to"]["volume"]["path"], "shop/nightly-20260101-0200");
}

TEST(ScheduleTest, RunsNeverOverlapAndOnlyTheLastMissedOneIsMadeUpFor) {
  Nights nights;
  nights.Wait(2h);
  nights.Set(Phase::kRunning, "Running");
  nights.Wait(72h);
  EXPECT_THAT(nights.Runs(), ElementsAre("20260101-0200"));
  nights.Succeed();
  nights.Succeed();
  EXPECT_THAT(nights.Runs(), ElementsAre("20260101-0200", "20260104-0200"));

  nights.Edit(R"({"suspend": true})");
  nights.Wait(72h);
  EXPECT_EQ(nights.Runs().size(), 2U);
  nights.Edit(R"({"suspend": false})");
  nights.Succeed();
  EXPECT_THAT(nights.Runs(), ElementsAre("20260101-0200", "20260104-0200", "20260107-0200"));
}

TEST(ScheduleTest, NeitherALateStartNorANewCronLineStartsARunAtOnce) {
  Nights nights(R"({"startingDeadline": "1h"})");
  nights.Wait(3h + 1s);
  EXPECT_THAT(nights.events, ElementsAre("RunMissed"));
  nights.Edit(R"({"cron": "30 2 * * *"})");
  EXPECT_THAT(nights.Runs(), IsEmpty());
  nights.Wait(24h);
  EXPECT_THAT(nights.Runs(), ElementsAre("20260102-0230"));
}

TEST(ScheduleTest, TheLastSuccessOutlivesItsRunAndFailuresStopNothing) {
  Nights nights(R"({"history": {"succeeded": 0, "failed": 1}})");
  nights.Wait(2h);
  nights.Succeed();
  const Time success = nights.seen.now;
  for (int night = 0; night < 2; ++night) {
    nights.Wait(24h);
    nights.List({});
    nights.Set(Phase::kFailed, "AccessDenied", Outcome::kFailed);
  }
  EXPECT_THAT(nights.Runs(), ElementsAre("20260103-0200"));
  EXPECT_EQ(nights.status().last_success_time, success);
  EXPECT_EQ(nights.status().consecutive_failures, 2);
  EXPECT_EQ(nights.Condition("Ready") + nights.Condition("LastRunSucceeded"), "TrueFalse");

  nights.Set(Phase::kRunning, "Running");  // It was resumed.
  EXPECT_EQ(nights.status().phase, SchedulePhase::kRunning);
  nights.Succeed();
  EXPECT_EQ(nights.status().last_success_time, nights.seen.now);
  EXPECT_EQ(nights.status().consecutive_failures, 0);
}

TEST(ScheduleTest, ARunThatCannotStartGivesWayToTheNextButAQueuedOneDoesNot) {
  Nights nights;
  nights.Wait(2h);
  nights.Set(Phase::kPending, "SecretNotFound");
  nights.Wait(24h);
  EXPECT_THAT(nights.Runs(), ElementsAre("20260102-0200"));
  EXPECT_EQ(nights.status().last_run.value_or(FinishedRun()).cause.reason, "SecretNotFound");
  nights.Set(Phase::kQueued, "ServerBusy");
  nights.Wait(24h);
  EXPECT_THAT(nights.Runs(), ElementsAre("20260102-0200"));
}

TEST(ScheduleTest, ARunThatCannotGoOnAfterAnAttemptGivesWayAfterHalfAnHour) {
  Nights nights;
  nights.Wait(2h);
  nights.Set(Phase::kRetrying, "SecretNotFound", Outcome::kDisrupted);
  nights.seen.runs.back().status.attempts.back().end_time = nights.seen.now + 24h;
  nights.Wait(24h + 29min);
  EXPECT_THAT(nights.Runs(), ElementsAre("20260101-0200"));
  nights.Wait(2min);
  nights.List({});
  EXPECT_THAT(nights.Runs(), ElementsAre("20260102-0200"));
  EXPECT_EQ(nights.status().consecutive_failures, 1);
}

TEST(ScheduleTest, ARunThatIsDeletedOrRefusedCountsAsFailed) {
  Nights nights;
  nights.Wait(2h);
  nights.seen.runs.clear();
  nights.Settle();
  EXPECT_THAT(nights.Runs(), IsEmpty());
  nights.seen.run_rejection = "over the quota";
  nights.Wait(24h);
  nights.List({});
  EXPECT_EQ(nights.status().cause.reason, "RunRejected");
  nights.Wait(24h);
  EXPECT_EQ(nights.status().consecutive_failures, 2);
}

TEST(ScheduleTest, TheRunThatCapsLaterPlansIsKept) {
  Nights nights(R"({"history": {"succeeded": 0, "failed": 0}})");
  for (const char* name : {"a", "b"}) {
    nights.RunNow(name);
    nights.List({});
    nights.Set(Phase::kFailed, "ServerOOMKilled", Outcome::kServerOomKilled);
  }
  nights.RunNow("c");
  nights.List({});
  nights.Succeed();
  EXPECT_THAT(nights.Runs(), ElementsAre("b"));
}

TEST(ScheduleTest, AnOldDumpIsNotReportedAsANewSuccess) {
  Nights nights;
  nights.RunNow("first");
  nights.Set(Phase::kSucceeded, "AlreadyDone", Outcome::kSucceeded);
  EXPECT_FALSE(nights.status().last_success_time);
  nights.RunNow("../second");
  nights.RunNow("first");
  EXPECT_THAT(nights.events, ElementsAre("RunStarted", "RunSucceeded", "RunRefused", "RunRefused"));
}

TEST(ScheduleTest, AnInvalidOneIsStalledUntilCorrected) {
  Nights nights(R"({"timeZone": "Europe/Bonn"})");
  nights.Wait(48h);
  EXPECT_EQ(nights.Condition("Ready") + nights.Condition("Stalled"), "FalseTrue");
  nights.Edit(R"({"timeZone": "Europe/Berlin"})");
  EXPECT_EQ(nights.Condition("Ready") + nights.Condition("Stalled"), "True");
  nights.Wait(1h);
  EXPECT_THAT(nights.Runs(), ElementsAre("20260103-0100"));
}

TEST(ScheduleTest, RetentionFollowsEachRunAndStopsWithASuspension) {
  Nights nights(R"({"retention": {"keepLast": 2}})");
  nights.Wait(2h);
  EXPECT_EQ(nights.prune_jobs, 0);
  nights.Succeed();
  nights.seen.pruner.pod = ReportingPod(Outcome::kFailed, "StorageFailed");
  nights.Wait(24h);
  EXPECT_EQ(nights.Condition("Pruned"), "False");
  EXPECT_THAT(nights.events, Contains("NotPruned"));

  nights.Succeed();
  EXPECT_EQ(nights.Condition("Pruned"), "Unknown");
  nights.Edit(R"({"suspend": true})");
  EXPECT_EQ(nights.status().retention.value_or(HelperJob()).job, "");
  EXPECT_EQ(nights.prune_jobs, 2);
  nights.Edit(R"({"suspend": false})");
  EXPECT_EQ(nights.prune_jobs, 3);
}

TEST(ScheduleTest, RetentionThatCannotStartIsReportedAndHoldsNoRunBack) {
  Nights nights(R"({"retention": {"keepLast": 2}})");
  nights.Wait(2h);
  nights.seen.job_rejection = "over the quota";
  nights.Succeed();
  EXPECT_EQ(nights.Condition("Pruned"), "False");
  nights.Wait(24h);
  EXPECT_EQ(nights.Runs().size(), 2U);
}

TEST(ScheduleTest, RetentionSparesWhatImportsStillNeedAndGetsNoPassword) {
  const Nights nights(R"({"retention": {"keepLast": 2},
      "template": {"spec": {"database": {"passwordSecretRef": {"name": "db"}}}}})");
  std::vector<Resource> imports;
  for (
      const char* patch : {
          R"({"spec": {"from": {"dumpRef": {"name": "nightly-a"}}}})",
          R"({"spec": {"from": {"volume": {"path": "shop/nightly-b/"}}}})",
          R"({"spec": {"from": {"latest": true, "volume": {}}},
               "status": {"source": {"volume": {"path": "nightly-c"}}}})",
          R"({"spec": {"from": {"volume": {"path": "nightly-done"}}},
               "status": {"phase": "Succeeded", "observedGeneration": 1}})",
          R"({"spec": {"from": {"volume": {"path": "nightly-failed"}}},
               "status": {"phase": "Failed", "observedGeneration": 1}})",
          R"({"spec": {"from": {"volume": {"path": "nightly-x"}}}, "metadata": {"namespace": "x"}})",
      }) {
    imports.emplace_back(JobKind::kImport, Patched(DumpObject("staging"), patch));
  }
  const Json job = BuildPruneJob(nights.seen.schedule, {}, imports, {});
  EXPECT_THAT(AssignmentOf(job).prune.keep,
              ElementsAre("nightly-a", "nightly-b", "nightly-c", "nightly-failed"));
  EXPECT_FALSE(job["spec"]["template"]["spec"]["containers"][0].contains("env"));
}

}  // namespace
}  // namespace headroom::controller
