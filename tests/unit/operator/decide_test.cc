#include "operator/controller/policy/decide.h"

#include <gmock/gmock.h>

#include "tests/unit/operator/life.h"

namespace headroom::controller {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(DecideTest, StoresAnAttemptBeforeItCreatesTheJob) {
  Life life;
  const Decision first = life.Pass();
  EXPECT_EQ(first.action, Action::kNone);
  EXPECT_TRUE(first.irreversible);
  for (int restart = 0; restart < 2; ++restart) {
    const Decision next = life.Pass();
    EXPECT_EQ(next.action, Action::kCreateJob);
    EXPECT_TRUE(next.irreversible);
    EXPECT_EQ(next.status.attempts.size(), 1U);
  }
}

TEST(DecideTest, AFinishedResourceNeverRunsAgain) {
  Life life;
  life.Launch(RunningPod());
  EXPECT_EQ(life.Shows(), "Running Running");
  EXPECT_THAT(life.TrueConditions(), ElementsAre("Reconciling", "ServerMemoryKnown"));
  life.seen.attempt.pod = ReportingPod(Outcome::kSucceeded, "Succeeded");
  EXPECT_EQ(life.Shows(), "Succeeded Succeeded");
  EXPECT_THAT(life.TrueConditions(), ElementsAre("Ready", "ServerMemoryKnown"));

  const Json finished = life.seen.resource.object;
  life.seen.now += 1h;
  EXPECT_EQ(life.Pass().action, Action::kNone);
  EXPECT_EQ(life.seen.resource.object, finished);
  life.Edit(R"({"threads": 2})");
  EXPECT_EQ(life.Shows(), "Succeeded Succeeded");
  EXPECT_EQ(life.status().observed_generation, 2);
  EXPECT_THAT(life.events, ElementsAre("Starting", "Running", "Succeeded"));
}

TEST(DecideTest, APermanentErrorIsNotRetried) {
  Life life;
  life.Launch(ReportingPod(Outcome::kFailed, "AccessDenied"));
  EXPECT_EQ(life.Shows(), "Failed AccessDenied");
  EXPECT_THAT(life.TrueConditions(), ElementsAre("Stalled", "ServerMemoryKnown"));
}

TEST(DecideTest, ShrinksFromThePlanThatTheKilledJobReported) {
  Life life;
  life.Launch(ExitedPod(137, "OOMKilled"));
  ASSERT_EQ(life.threads(), 8);
  life.seen.attempt.log = Encode(ProgressReport{.plan = Size(JobKind::kDump, {.max_threads = 4})});
  EXPECT_EQ(life.Shows(), "Retrying JobOOMKilled");
  life.Launch(RunningPod());
  EXPECT_EQ(life.threads(), 2);
}

TEST(DecideTest, ADeletedJobIsANewAttemptWithTheSamePlan) {
  Life life;
  life.Launch(RunningPod());
  life.Pass();
  life.seen.attempt = {};
  EXPECT_TRUE(Decide(life.seen).irreversible);
  EXPECT_EQ(life.Shows(), "Retrying JobDeleted");
  life.Launch(RunningPod());
  EXPECT_EQ(life.status().attempts.at(1).plan, life.status().attempts.at(0).plan);
}

TEST(DecideTest, WaitsForTheKubeletToReportAKillAndForTheServerToReturn) {
  Life life;
  life.Launch(ReportingPod(Outcome::kServerLost, "ServerLost"));
  EXPECT_EQ(life.Shows(), "Running CheckingServer");
  life.seen.now += 3s;
  life.seen.server.kills = {{"first", "killed", "prod/db-0"}};
  life.seen.server.ready = false;
  EXPECT_EQ(life.Shows(), "Retrying ServerOOMKilled");
  life.seen.now += 1min;
  EXPECT_EQ(life.Shows(), "Retrying ServerNotReady");
  life.seen.server.ready = true;
  life.Launch(RunningPod());
  EXPECT_EQ(life.threads(), 4);
}

TEST(DecideTest, AnEarlierKillIsNotBlamedOnThisAttempt) {
  Life life;
  life.seen.server.kills = {{"yesterday", "killed", "prod/db-0"}};
  life.seen.server.past_restarts = {"before today"};
  life.Edit(R"({"retry": {"maxAttempts": 1}})");
  life.Launch(ReportingPod(Outcome::kServerLost, "ServerLost"));
  life.seen.server.kills.push_back(
      {"before today", "its cause is no longer on record", "prod/db-0"});
  life.Pass();
  life.seen.now += 10s;
  EXPECT_EQ(life.Shows(), "Failed ServerLost");
  EXPECT_THAT(life.status().cause.message, HasSubstr("gave up after 1 attempt"));
}

TEST(DecideTest, StopsAtTheSecondKillOfTheServer) {
  Life life;
  life.KillServerDuringAnAttempt("first");
  life.KillServerDuringAnAttempt("second");
  EXPECT_EQ(life.Shows(), "Failed ServerOOMKilled");
}

TEST(DecideTest, KeepsTheKnownLimitWhileTheServersPodIsReplaced) {
  Life life;
  life.KillServerDuringAnAttempt("first");
  life.seen.server = {.status = {.id = "db.prod:3306"}, .selects_pods = true};
  life.seen.now += 1min;
  EXPECT_EQ(life.Shows(), "Retrying ServerNotReady");
  EXPECT_THAT(life.TrueConditions(), ElementsAre("Reconciling", "ServerMemoryKnown"));
}

TEST(DecideTest, ALaterResourceStartsFromThePlanThatSurvivedUntilTheLimitIsRaised) {
  Life earlier("earlier");
  earlier.KillServerDuringAnAttempt("first");
  earlier.Launch(ExitedPod(0, "Completed"));
  earlier.Pass();
  for (const auto& [limit, threads] : {std::pair(4 * kGiB, 4), std::pair(8 * kGiB, 8)}) {
    Life later;
    later.seen.neighbours.resources = {earlier.seen.resource};
    later.seen.server.status.memory_limit = limit;
    later.Pass();
    EXPECT_EQ(later.threads(), threads);
    EXPECT_EQ(later.status().plan_inherited_from, threads == 4 ? "Dump prod/earlier" : "");
  }
}

TEST(DecideTest, RefusesATooSmallLimitUntilItIsRaised) {
  Life life;
  life.Edit(R"({"resources": {"limits": {"memory": "8Mi"}}})");
  EXPECT_EQ(life.Shows(), "Failed MemoryLimitTooSmall");
  EXPECT_TRUE(life.status().attempts.empty());
  life.Edit(R"({"resources": null})");
  EXPECT_EQ(life.Shows(), "Pending Starting");
}

TEST(DecideTest, SuspendingHoldsTheServerUntilThePodIsGoneAndCostsNoAttempt) {
  Life life;
  life.Launch(RunningPod());
  life.Edit(R"({"suspend": true, "retry": {"maxAttempts": 1}})");
  EXPECT_EQ(life.Pass().action, Action::kNone);
  EXPECT_EQ(life.Pass().action, Action::kDeleteJob);
  life.seen.attempt.job = nullptr;
  EXPECT_TRUE(life.Pass().status.HasOpenAttempt());
  life.seen.attempt.pod = nullptr;
  EXPECT_EQ(life.Shows(), "Suspended Suspended");
  EXPECT_THAT(life.TrueConditions(), ElementsAre("ServerMemoryKnown"));
  life.Edit(R"({"suspend": false})");
  EXPECT_EQ(life.Shows(), "Pending Starting");
}

TEST(DecideTest, AJobThatSucceedsWhileBeingStoppedHasSucceeded) {
  Life life;
  life.Launch(RunningPod());
  life.Edit(R"({"suspend": true})");
  life.Pass();
  life.seen.attempt.pod = ExitedPod(0, "Completed");
  EXPECT_EQ(life.Shows(), "Succeeded Succeeded");
}

TEST(DecideTest, SuspendingDoesNotHideAKillOfTheServer) {
  Life life;
  life.Launch(RunningPod());
  life.Edit(R"({"suspend": true})");
  life.Pass();
  life.seen.attempt = {};
  life.seen.server.kills = {{"first", "killed", "prod/db-0"}};
  EXPECT_EQ(life.Shows(), "Suspended Suspended");
  life.Edit(R"({"suspend": false})");
  EXPECT_EQ(life.Shows(), "Retrying ServerOOMKilled");
  life.Launch(RunningPod());
  EXPECT_EQ(life.threads(), 4);
}

TEST(DecideTest, AnEditReplacesAJobThatCannotStartButNotOneThatRuns) {
  for (const bool runs : {false, true}) {
    Life life;
    life.Launch(runs ? RunningPod() : WaitingPod("ErrImagePull", ""));
    life.Edit(R"({"pod": {"image": "other"}})");
    life.Pass();
    EXPECT_EQ(life.Pass().action, runs ? Action::kNone : Action::kDeleteJob);
  }
}

TEST(DecideTest, QueuesBehindWhateverCameFirstOrStillRuns) {
  const auto other = [](const char* name, const char* patch) {
    return Neighbours{{{JobKind::kDump, Patched(DumpObject(name), patch)}}};
  };
  Life running("z");
  running.seen.now += 1h;
  running.Pass();
  const struct {
    const char* name;
    Neighbours neighbours;
    bool waits;
  } cases[] = {
      {"later, but running", {{running.seen.resource}}, true},
      {"earlier, not yet seen",
       other("z", R"({"metadata": {"creationTimestamp": "2025-12-31T23:59:59Z"}})"), true},
      {"later", other("a", R"({"status": {"queueTime": "2026-01-01T00:00:00.000001Z"}})"), false},
      {"the same time, earlier by name", other("a", "{}"), true},
      {"suspended", other("a", R"({"spec": {"suspend": true}})"), false},
      {"failed", other("a", R"({"status": {"phase": "Failed"}})"), false},
      {"a pod whose resource is gone", {.pods = {RunningPod()}}, true},
  };
  for (const auto& test : cases) {
    Life life;
    life.seen.neighbours = test.neighbours;
    EXPECT_EQ(life.Shows(), test.waits ? "Queued ServerBusy" : "Pending Starting") << test.name;
  }
}

TEST(DecideTest, APodThatCannotStartGivesWayAndKeepsItsReason) {
  Life blocked("blocked");
  blocked.Launch(WaitingPod("ErrImagePull", "no such image"));
  blocked.seen.now += 1h;
  EXPECT_EQ(blocked.Shows(), "Pending ImagePullFailed");
  EXPECT_EQ(blocked.Pass().action, Action::kNone);

  Life next;
  next.seen.neighbours.resources = {blocked.seen.resource};
  ASSERT_EQ(next.Shows(), "Queued ServerBusy");
  blocked.seen.neighbours.resources = {next.seen.resource};
  blocked.Pass();
  EXPECT_EQ(blocked.Pass().action, Action::kDeleteJob);
  blocked.seen.attempt = {};
  EXPECT_TRUE(blocked.Pass().status.attempts.empty());
  EXPECT_EQ(blocked.Shows(), "Queued ImagePullFailed");
  next.seen.neighbours.resources = {blocked.seen.resource};
  EXPECT_EQ(next.Shows(), "Pending Starting");
}

TEST(DecideTest, TwoPodsThatWaitForANodeDoNotTakeTurnsAtOnce) {
  Life other("other");
  other.Pass();
  other.seen.resource.status = {.phase = Phase::kQueued, .gave_way = Cause{"Unschedulable"}};
  Life blocked;
  blocked.Launch(WaitingPod("ErrImagePull", "no such image"));
  blocked.seen.neighbours.resources = {other.seen.resource};
  blocked.seen.now += 5min;
  EXPECT_FALSE(blocked.Pass().status.attempts.back().stop);
  blocked.seen.now += 5min;
  EXPECT_EQ(blocked.Pass().status.attempts.back().stop, Stop::kGaveWay);
}

TEST(DecideTest, TheOldKillOfAPodThatTookOverIsNotThisAttempts) {
  for (const auto& [age, outcome] :
       {std::pair(1h, Outcome::kServerLost), std::pair(0h, Outcome::kServerOomKilled)}) {
    Life life;
    life.Launch(ReportingPod(Outcome::kServerLost, "ServerLost"));
    life.seen.server.kills.push_back({"old", "killed", "prod/db-1", life.seen.now - age});
    life.Pass();
    life.seen.now += 1min;
    life.Pass();
    EXPECT_EQ(life.status().attempts.front().outcome, outcome);
  }
}

Life InAnotherNamespace() {
  return {JobKind::kDump, Patched(DumpObject("theirs"), R"({"metadata": {"namespace": "other"}})")};
}

TEST(DecideTest, AStrangerOnlyDelaysAndTheServersOwnNamespaceHasItsWay) {
  Life stranger = InAnotherNamespace();
  stranger.Launch(RunningPod());
  Life own;
  own.seen.neighbours.resources = {stranger.seen.resource};
  EXPECT_EQ(own.Shows(), "Queued ServerBusy");
  own.seen.now += 1h;
  EXPECT_EQ(own.Shows(), "Pending Starting");
  EXPECT_EQ(own.threads(), 1);
  EXPECT_EQ(own.status().attempts.back().shared_with, "Dump other/theirs");

  Life later = InAnotherNamespace();
  later.seen.neighbours.resources = {own.seen.resource};
  later.seen.now += 24h;
  EXPECT_EQ(later.Shows(), "Queued ServerBusy");
}

TEST(DecideTest, AStrangersKillCapsOthersOnlyIfTheOperatorSawIt) {
  Life reported = InAnotherNamespace();
  reported.Launch(ReportingPod(Outcome::kServerOomKilled, "ServerOOMKilled"));
  reported.Pass();
  Life seen = InAnotherNamespace();
  seen.KillServerDuringAnAttempt("a");
  const auto inherits = [](Life later, const Life& earlier) {
    later.seen.neighbours.resources = {earlier.seen.resource};
    return !later.Pass().status.plan_inherited_from.empty();
  };
  EXPECT_FALSE(inherits(Life(), reported));
  EXPECT_TRUE(inherits(InAnotherNamespace(), reported));
  EXPECT_TRUE(inherits(Life(), seen));
}

}  // namespace
}  // namespace headroom::controller
