#include <gmock/gmock.h>

#include "tests/unit/operator/nights.h"

namespace headroom::controller {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr const char* kTested = R"({"retention": {"keepLast": 1},
    "restoreTest": {"database": {"host": "scratch", "user": "root"}}})";

void DumpAs(Nights& nights, const std::string& name) {
  nights.RunNow(name);
  nights.Succeed();
}

// Each is "NAME STATE", and "proven" if it is.
std::vector<std::string> Catalogue(const Nights& nights) {
  std::vector<std::string> lines;
  for (const Backup& backup : nights.status().backups) {
    lines.push_back(fmt::format("{} {}{}", backup.name.substr(8), NameOf(backup.state),
                                backup.proven_time.empty() ? "" : " proven"));
  }
  return lines;
}

TEST(CatalogueTest, ADumpIsListedAtOnceAndAPartialOneIsNoSuccess) {
  Nights nights;
  DumpAs(nights, "a");
  const auto success = nights.status().last_success_time;
  nights.RunNow("b");
  nights.Set(Phase::kFailed, "Partial", Outcome::kFailed);
  EXPECT_THAT(Catalogue(nights), ElementsAre("b Partial", "a Whole"));
  EXPECT_EQ(nights.status().last_success_time, success);
  EXPECT_EQ(nights.status().consecutive_failures, 1);
  EXPECT_THAT(nights.status().debris, IsEmpty());
  EXPECT_FALSE(nights.prune.keep_last || nights.prune.max_age);
}

TEST(CatalogueTest, ADumpIsPrunedOnlyIfAListingThatBeganAfterItLacksIt) {
  Nights nights;
  DumpAs(nights, "a");
  DumpAs(nights, "b");
  nights.List({"old"});
  EXPECT_THAT(Catalogue(nights), ElementsAre("b Whole", "a Whole", "old Whole"));
  nights.List({"b"});
  EXPECT_THAT(Catalogue(nights), ElementsAre("b Whole"));
  EXPECT_TRUE(nights.seen.runs[0].status.pruned_time);
  EXPECT_FALSE(nights.seen.runs[1].status.pruned_time);

  nights.Edit(R"({"cron": "0 3 * * *"})");
  nights.List({"b", "a"});  // Someone has put it back.
  EXPECT_FALSE(nights.seen.runs[0].status.pruned_time);
  nights.Edit(R"({"template": {"spec": {"to": {"volume": {"path": "elsewhere"}}}}})");
  nights.List({});
  EXPECT_THAT(Catalogue(nights), IsEmpty());
  EXPECT_FALSE(nights.seen.runs[1].status.pruned_time);
}

TEST(CatalogueTest, TheStatusHoldsAHundredAndCountsAll) {
  Nights nights;
  DumpAs(nights, "a");
  std::vector<std::string> names(1200, "old");
  names.front() = "a";
  nights.List(names);
  DumpAs(nights, "b");
  EXPECT_EQ(nights.status().backups.size(), 100U);
  EXPECT_EQ(nights.seen.schedule.object["status"]["backupCount"], 1201);
}

TEST(CatalogueTest, ADumpThatIsGoneIsNotTheLastProvenOne) {
  Nights nights(kTested);
  DumpAs(nights, "a");
  nights.Prove();
  nights.List({"a"});
  EXPECT_TRUE(nights.status().last_proven);
  nights.Edit(R"({"cron": "0 3 * * *"})");
  nights.List({});
  EXPECT_FALSE(nights.status().last_proven);
}

TEST(RetentionJobTest, ItStartsOverOnceIfAnImportComesToNeedAnOlderDump) {
  Nights nights(R"({"retention": {"keepLast": 1}})");
  DumpAs(nights, "a");
  nights.List({"a"});
  DumpAs(nights, "b");
  const int jobs = nights.prune_jobs;
  const auto import_from = [&](const std::string& name) {
    Json import = DumpObject("restore");
    import["spec"]["from"]["dumpRef"]["name"] = name;
    nights.seen.readers.emplace_back(JobKind::kImport, import);
    nights.Wait(10s);
  };
  import_from("nightly-b");
  EXPECT_EQ(nights.prune_jobs, jobs);
  import_from("nightly-a");
  nights.Wait(10s);
  EXPECT_EQ(nights.prune_jobs, jobs + 1);
  EXPECT_THAT(nights.prune.keep, ElementsAre("nightly-a", "nightly-b"));
}

TEST(DebrisTest, AFailedRunCanBeResumedUntilTheNextWhichWaitsForItsDebrisToGo) {
  Nights nights(R"({"retention": {"keepLast": 2}})");
  nights.RunNow("a");
  nights.Set(Phase::kFailed, "StorageFailed", Outcome::kFailed);
  EXPECT_THAT(nights.prune.abandoned, IsEmpty());
  nights.RunNow("b");
  EXPECT_THAT(nights.prune.abandoned, ElementsAre("nightly-a"));
  EXPECT_FALSE(nights.prune.keep_last);
  EXPECT_THAT(nights.Runs(), ElementsAre("a"));
  nights.List({});
  EXPECT_THAT(nights.Runs(), ElementsAre("a", "b"));
  EXPECT_THAT(nights.status().debris, IsEmpty());
  nights.Succeed();
  EXPECT_EQ(nights.prune.keep_last, 2);
}

TEST(DebrisTest, WhatNothingCanResumeGoesAtOnceAndWhatWasResumedStays) {
  Nights nights;
  nights.RunNow("a");
  nights.Set(Phase::kFailed, "StorageFailed", Outcome::kFailed);
  nights.Set(Phase::kRunning, "Running");
  nights.Succeed();
  EXPECT_THAT(nights.status().debris, IsEmpty());
  nights.List({"a"});
  nights.List({"a"});
  nights.RunNow("b");
  nights.seen.runs.pop_back();
  nights.Settle();
  EXPECT_THAT(nights.prune.abandoned, ElementsAre("nightly-b"));
}

TEST(DebrisTest, ARunWaitsTenMinutesAtMostAndNotForAJobThatCannotStart) {
  Nights nights;
  nights.RunNow("a");
  nights.Set(Phase::kFailed, "StorageFailed", Outcome::kFailed);
  nights.RunNow("b");
  nights.Wait(9min);
  EXPECT_THAT(nights.Runs(), ElementsAre("a"));
  nights.Wait(1min);
  nights.Set(Phase::kFailed, "StorageFailed", Outcome::kFailed);
  nights.seen.job_rejection = "over the quota";
  nights.RunNow("c");
  EXPECT_THAT(nights.Runs(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(nights.status().debris, ElementsAre("nightly-a", "nightly-b"));
}

TEST(ScheduledTestTest, EveryNthWholeDumpIsTestedAndTheOneAfterAFailure) {
  Nights nights(kTested);
  nights.Edit(R"({"restoreTest": {"every": 2}, "history": {"succeeded": 1}})");
  DumpAs(nights, "a");
  nights.RunNow("partial");
  nights.Set(Phase::kFailed, "Partial", Outcome::kFailed);
  EXPECT_THAT(nights.Tests(), IsEmpty());
  DumpAs(nights, "b");
  const Time due = nights.seen.now;
  nights.SetTest(Phase::kFailed, "DumpDamaged");
  EXPECT_EQ(nights.Condition("LastRestoreTestSucceeded"), "False");
  EXPECT_EQ(nights.status().consecutive_failures, 0);
  DumpAs(nights, "c");
  EXPECT_EQ(nights.status().tests.unproven_since, due);
  nights.Prove();
  EXPECT_FALSE(nights.status().tests.unproven_since);
  EXPECT_THAT(Catalogue(nights), Contains("c Whole proven"));
  DumpAs(nights, "d");
  DumpAs(nights, "e");
  nights.Prove();
  EXPECT_THAT(nights.Tests(), ElementsAre("b", "e"));
  const Json& status = nights.seen.schedule.object["status"];
  EXPECT_EQ(status["lastProvenTime"], kube::FormatTime(nights.seen.now));
  EXPECT_EQ(status["lastProven"]["restoreDuration"], "1m30s");
}

TEST(ScheduledTestTest, ARunCannotTakeTheNameOfAnEarlierTest) {
  Nights nights(kTested);
  DumpAs(nights, "a");
  nights.SetTest(Phase::kFailed, "CheckFailed");
  DumpAs(nights, "b");
  nights.seen.runs.clear();
  nights.RunNow("a");
  EXPECT_THAT(nights.events, Contains("RunRefused"));
  EXPECT_THAT(nights.Runs(), IsEmpty());
}

TEST(ScheduledTestTest, ATestThatLeftSomethingOutProvesNothing) {
  Nights nights(kTested);
  DumpAs(nights, "a");
  nights.SetTest(Phase::kSucceeded, "Succeeded");
  EXPECT_FALSE(nights.status().last_proven);
  EXPECT_TRUE(nights.status().tests.unproven_since);
}

TEST(ScheduledTestTest, RetentionWaitsForOneTestAndKeepsWhatIsProvenOrToBeTested) {
  Nights nights(kTested);
  DumpAs(nights, "a");
  EXPECT_EQ(nights.prune_jobs, 0);
  nights.Prove();
  nights.List({"a"});
  DumpAs(nights, "b");
  nights.SetTest(Phase::kRunning, "Running");
  EXPECT_EQ(nights.prune_jobs, 1);
  DumpAs(nights, "c");
  EXPECT_THAT(nights.prune.keep, ElementsAre("nightly-a", "nightly-b", "nightly-c"));
  DumpAs(nights, "d");
  EXPECT_THAT(nights.Tests(), ElementsAre("a", "b"));
  nights.Prove();
  EXPECT_THAT(nights.Tests(), ElementsAre("a", "b", "d"));
  nights.List({"d", "c", "b", "a"});
  EXPECT_THAT(nights.prune.keep, ElementsAre("nightly-b", "nightly-d"));
}

TEST(ScheduledTestTest, ATestThatIsStuckDeletedOrRefusedHasFailed) {
  Nights nights(kTested);
  const auto reason = [&] {
    return nights.status().tests.last.value_or(FinishedRun()).cause.reason;
  };
  DumpAs(nights, "a");
  nights.SetTest(Phase::kPending, "SecretNotFound");
  EXPECT_EQ(nights.prune_jobs, 1);
  DumpAs(nights, "b");
  EXPECT_EQ(reason(), "SecretNotFound");
  EXPECT_THAT(nights.Tests(), ElementsAre("b"));
  nights.seen.tests.clear();
  nights.Settle();
  EXPECT_EQ(reason(), "RunDeleted");
  nights.seen.test_rejection = "over the quota";
  DumpAs(nights, "c");
  EXPECT_EQ(reason(), "RunRejected");
  EXPECT_THAT(nights.Tests(), IsEmpty());
}

TEST(ScheduledTestTest, ItReadsItsOwnDumpWithTheTemplatesPodAndNeedsAKeyForAnEncryptedOne) {
  Nights nights(kTested);
  nights.Edit(R"({"restoreTest": {"pod": {"labels": {"a": "b"}}}, "template": {"spec": {
      "pod": {"serviceAccountName": "backup"}, "encrypt": {"recipients": ["age1"]}}}})");
  EXPECT_EQ(nights.status().phase, SchedulePhase::kInvalid);
  nights.Edit(R"({"restoreTest": {"decrypt": {"secretRef": {"name": "keys"}}}})");
  DumpAs(nights, "a");
  EXPECT_EQ(nights.seen.tests.at(0).spec(), R"({
      "database": {"host": "scratch", "user": "root"}, "decrypt": {"secretRef": {"name": "keys"}},
      "from": {"volume": {"claimName": "dumps", "path": "nightly-a"}, "latest": false},
      "pod": {"serviceAccountName": "backup", "labels": {"a": "b"}}})"_json);
  EXPECT_TRUE(nights.status().backups.at(0).encrypted);
}

}  // namespace
}  // namespace headroom::controller
