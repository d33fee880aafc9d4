#include <gmock/gmock.h>

#include "operator/controller/schedule/decide.h"
#include "operator/controller/schedule/manifests.h"
#include "tests/unit/operator/objects.h"

namespace headroom::controller {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// A Schedule for 02:00, created at midnight on January 1, and the runs that it asks for. Between
// passes nothing survives but JSON, as across a restart.
class Nights {
 public:
  explicit Nights(std::string_view spec_patch = "{}") : seen{Schedule(DumpObject("nightly"))} {
    Json& spec = seen.schedule.object["spec"];
    spec = Patched({{"cron", "0 2 * * *"}, {"template", {{"kind", "Dump"}, {"spec", spec}}}},
                   spec_patch);
    seen.now = CreationTimeOf(seen.schedule.object);
    Settle();
  }

  void Wait(std::chrono::seconds time) {
    seen.now += time;
    Settle();
  }

  void Edit(std::string_view spec_patch) {
    Json& object = seen.schedule.object;
    object["spec"] = Patched(object["spec"], spec_patch);
    object["metadata"]["generation"] = GenerationOf(object) + 1;
    Settle();
  }

  void RunNow(const std::string& value) {
    seen.schedule.object["metadata"]["annotations"][kRunNowAnnotation] = value;
    Settle();
  }

  // Gives the newest run a status, a minute from now.
  void Set(Phase phase, const std::string& reason, std::optional<Outcome> outcome = {}) {
    seen.now += 1min;
    Status& run = seen.runs.back().status;
    run = {.observed_generation = 1, .phase = phase, .cause = {reason, "why"}};
    if (outcome) run.attempts.push_back({.ran = true, .outcome = outcome});
    if (run.IsFinished()) run.completion_time = seen.now;
    Settle();
  }
  void Succeed() { Set(Phase::kSucceeded, "Succeeded", Outcome::kSucceeded); }

  std::vector<std::string> Runs() const {
    std::vector<std::string> names;
    for (const Resource& run : seen.runs) names.push_back(kube::Name(run.object).substr(8));
    return names;
  }

  std::string Condition(std::string_view type) const {
    const Json& conditions = kube::At(seen.schedule.object, {"status", "conditions"});
    return kube::Text(kube::Find(conditions, "type", type), {"status"});
  }

  const ScheduleStatus& status() const { return seen.schedule.status; }

  void Settle() {
    for (int pass = 0; pass < 10; ++pass) {
      if (!Pass()) return;
    }
    ADD_FAILURE() << "it keeps changing: " << seen.schedule.object.dump();
  }

  ScheduleObservation seen;
  std::vector<std::string> events;
  int prune_jobs = 0;

 private:
  // Whether anything changed.
  bool Pass() {
    const ScheduleDecision decision = Decide(seen);
    for (const Cause& event : decision.events) events.push_back(event.reason);
    if (decision.create_run) {
      Json run = BuildRun(seen.schedule, status().active.value_or(ActiveRun()).name);
      run["metadata"].update({{"uid", kube::Name(run)}, {"generation", 1}});
      seen.runs.emplace_back(seen.schedule.run_kind(), run);
    }
    if (decision.create_prune_job) {
      ++prune_jobs;
      seen.pruner = {R"({"metadata": {"uid": "u"}})"_json, RunningPod()};
    }
    for (const Json& gone : decision.delete_runs) {
      std::erase_if(seen.runs, [&](const Resource& run) { return run.object == gone; });
    }
    Json object = seen.schedule.object;
    object["status"] = WriteStatus(decision.status, object["status"], seen.now);
    const bool changed = object != seen.schedule.object;
    seen.schedule = Schedule(object);
    if (status().retention.value_or(HelperJob()).job_uid.empty() && !decision.create_prune_job) {
      seen.pruner = {};
    }
    return changed || decision.create_run || decision.create_prune_job;
  }
};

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
  EXPECT_EQ(nights.status().cause.reason, "RunRejected");
  nights.Wait(24h);
  EXPECT_EQ(nights.status().consecutive_failures, 2);
}

TEST(ScheduleTest, TheRunThatCapsLaterPlansIsKept) {
  Nights nights(R"({"history": {"succeeded": 0, "failed": 0}})");
  for (const char* name : {"a", "b"}) {
    nights.RunNow(name);
    nights.Set(Phase::kFailed, "ServerOOMKilled", Outcome::kServerOomKilled);
  }
  nights.RunNow("c");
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
          R"({"spec": {"from": {"volume": {"path": "nightly-x"}}}, "metadata": {"namespace": "x"}})",
      }) {
    imports.emplace_back(JobKind::kImport, Patched(DumpObject("staging"), patch));
  }
  const Json pod = BuildPruneJob(nights.seen.schedule, imports, {})["spec"]["template"];
  const Assignment work =
      DecodeAssignment(kube::Text(pod, {"metadata", "annotations", "headroom.dev/assignment"}));
  EXPECT_THAT(work.prune.keep, ElementsAre("nightly-a", "nightly-b", "nightly-c"));
  EXPECT_FALSE(pod["spec"]["containers"][0].contains("env"));
}

}  // namespace
}  // namespace headroom::controller
