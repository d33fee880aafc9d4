#include <gmock/gmock.h>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/policy/shards.h"
#include "tests/unit/operator/life.h"

namespace headroom::controller {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Json Reporting(const JobResult& result) {
  return ExitedPod(ExitStatus(result), "Error", Encode(result));
}

Json Done(int64_t rows, const std::string& note = "same") {
  return Reporting({.outcome = Outcome::kSucceeded,
                    .reason = "Succeeded",
                    .last = {{.stage = "Done", .percent = 100, .rows = rows}},
                    .notes = {note}});
}

Json Deleted() {
  return Patched(ReportingPod(Outcome::kDisrupted, "Interrupted"),
                 R"({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})");
}

// Four pods are asked for, and the prepare step finds room for three.
class Spread : public Life {
 public:
  explicit Spread(JobKind kind = JobKind::kDump)
      : Life(kind,
             Patched(DumpObject("shop"), kind == JobKind::kDump
                                             ? R"({"spec": {"parallelism": 4}})"
                                             : R"({"spec": {"parallelism": 4, "to": null}})")) {
    const Plan plan = Size(kind, {.server_memory = 4 * kGiB, .max_pods = 3});
    Launch(Reporting({.outcome = Outcome::kSucceeded,
                      .reason = kPrepared,
                      .last = {{.tables_total = 9}, plan},
                      .deal = "abcdef01"}));
    Pass();
    seen.attempt = {};
  }

  void Runs(const std::vector<Json>& pods, std::string_view job_status = "{}") {
    seen.attempt = {{{"metadata", {{"uid", "shards"}}},
                     {"spec", JobSpec()},
                     {"status", Json::parse(job_status)}}};
    std::vector<Json> indexed;
    for (int index = 0; index < std::ssize(pods); ++index) {
      if (!pods[index].is_null()) indexed.push_back(AsShard(pods[index], index));
    }
    PickShards(indexed, 3, seen.attempt);
  }

  Json JobSpec() const { return BuildJob(seen.resource, {})["spec"]; }
  const AttemptStatus& attempt() const { return status().attempts.back(); }
};

TEST(Steps, AnIndexedJobOfThePreparedSizeRunsBetweenTheTwoOthers) {
  Spread life;
  EXPECT_EQ(life.Pass().action, Action::kCreateJob);
  EXPECT_EQ(life.attempt().job, "shop-1-shard-0123abcd");
  const Json spec = life.JobSpec();
  EXPECT_EQ(std::tie(spec["completionMode"], spec["completions"], spec["parallelism"],
                     spec["backoffLimit"]),
            std::tuple("Indexed", 3, 3, 0));

  life.Runs({Done(1), Done(2, "other"), Done(3)});
  EXPECT_EQ(life.Shows(), "Running Running");
  EXPECT_EQ(life.attempt().step, SpreadStep::kFinish);
  EXPECT_EQ(life.status().progress.value().percent, 99);
  life.seen.attempt = {};
  EXPECT_EQ(life.Pass().action, Action::kCreateJob);
  EXPECT_FALSE(life.JobSpec().contains("completions"));

  life.seen.attempt = {R"({"metadata": {"uid": "finish"}})"_json, Done(6)};
  EXPECT_EQ(life.Shows(), "Succeeded Succeeded");
  EXPECT_EQ(life.status().attempts.size(), 1);
  EXPECT_EQ(life.status().plan.value().pods, 3);
  EXPECT_THAT(life.status().notes, ElementsAre("same", "other"));
}

TEST(Steps, ProgressIsTheSumAndNeverThatOfSomePods) {
  Spread life;
  life.Runs({RunningPod(), Done(100), RunningPod()});
  const auto report = [](int percent, int64_t eta) {
    return Encode(ProgressReport{{.stage = "Dumping",
                                  .percent = percent,
                                  .rows = percent,
                                  .bytes_per_second = 5,
                                  .eta_seconds = eta,
                                  .active_threads = 2,
                                  .history_list_growth = eta}});
  };
  life.seen.attempt.shards[0].log = report(20, 60);
  life.Pass();
  EXPECT_EQ(life.status().progress.value().rows, 0);
  life.seen.attempt.shards[2].log = report(30, 50);
  life.Pass();
  EXPECT_EQ(life.status().progress, (Progress{"Dumping", 50, 0, 9, 150, 0, 10, 60, 4, "", "", 60}));
}

TEST(Steps, TheKilledPodIsBlamedAndNotThoseThatItTookWithIt) {
  Spread life;
  life.Runs({Deleted(), ExitedPod(137, "OOMKilled"), RunningPod()});
  EXPECT_EQ(life.Shows(), "Retrying JobOOMKilled");
  EXPECT_THAT(life.attempt().cause.message, HasSubstr("shard 1"));

  life.seen.neighbours.pods = {{{"metadata", {{"labels", {{kUidLabel, "0123abcd-shop"}}}}}}};
  EXPECT_EQ(life.Shows(), "Retrying JobOOMKilled");
  EXPECT_EQ(life.status().attempts.size(), 1);
  life.seen.neighbours.pods.clear();
  life.Pass();
  EXPECT_EQ(life.attempt().job, "shop-2-prepare-0123abcd");
  EXPECT_EQ(life.attempt().plan.Sessions(), 3 * 4);
}

TEST(Steps, TheJobSpeaksForPodsThatAreGone) {
  Spread evicted;
  evicted.Runs({Deleted(), nullptr, RunningPod()}, R"({"conditions": [{"type": "FailureTarget",
    "status": "True", "message": "Pod x has condition DisruptionTarget"}]})");
  EXPECT_EQ(evicted.Shows(), "Retrying Evicted");

  Spread collected;
  collected.Runs({Done(1), nullptr, Done(1)}, R"({"succeeded": 2})");
  collected.Pass();
  EXPECT_EQ(collected.attempt().step, SpreadStep::kShard);
  collected.Runs({Done(1), nullptr, Done(1)},
                 R"({"conditions": [{"type": "Complete", "status": "True"}]})");
  collected.Pass();
  EXPECT_EQ(collected.attempt().step, SpreadStep::kFinish);
}

TEST(Steps, APodThatCannotStartIsNamedAndFewerPodsAreTheCure) {
  Spread life;
  life.Runs({RunningPod(), RunningPod(), R"({"status": {"conditions": [{"type": "PodScheduled",
    "status": "False", "reason": "Unschedulable", "message": "no room"}]}})"_json});
  EXPECT_EQ(life.Shows(), "Running Unschedulable");
  life.Edit(R"({"parallelism": 2})");
  life.Pass();
  EXPECT_EQ(life.Pass().action, Action::kDeleteJob);
  life.seen.attempt.job = life.seen.attempt.pod = nullptr;
  life.Pass();
  EXPECT_TRUE(life.status().HasOpenAttempt());
  life.seen.attempt = {};
  life.Pass();
  life.Pass();
  EXPECT_EQ(life.attempt().plan.pods, 2);
}

TEST(Steps, ATableWithNoStatisticsLetsTheOtherPodsGoOn) {
  Spread life(JobKind::kAnalyze);
  EXPECT_EQ(life.JobSpec()["backoffLimitPerIndex"], 0);
  EXPECT_THAT(life.JobSpec().dump(), HasSubstr("abcdef01"));
  const Json failed = Reporting({.reason = "AnalyzeFailed", .tables = {{"d.b", kNotAnalyzed}}});
  life.Runs({RunningPod(), failed, Done(0)});
  EXPECT_EQ(life.Shows(), "Running Running");
  life.Runs({Reporting({.outcome = Outcome::kSucceeded, .tables = {{"d.a", kAnalyzed}}}), failed,
             Done(0)});
  EXPECT_EQ(life.Shows(), "Failed AnalyzeFailed");
  EXPECT_THAT(life.status().tables,
              ElementsAre(TableResult{"d.b", kNotAnalyzed}, TableResult{"d.a", kAnalyzed}));
}

TEST(Steps, AnAnalyzeLastsUntilItsJobHasStoppedTheOtherPods) {
  Spread life(JobKind::kAnalyze);
  life.Runs({RunningPod(), ReportingPod(Outcome::kFailed, "AccessDenied"), RunningPod()});
  EXPECT_EQ(life.Shows(), "Running Running");
  life.Runs({nullptr, Reporting({.reason = "AnalyzeFailed"}), nullptr},
            R"({"conditions": [{"type": "Failed", "status": "True", "reason": "PodFailurePolicy",
                "message": "Pod x has condition DisruptionTarget"}]})");
  EXPECT_EQ(life.Shows(), "Retrying Evicted");
}

TEST(Steps, AStepThatCannotStartForMinutesLetsTheQueueGoFirst) {
  Spread life;
  Life other("other");
  other.seen.resource.status.phase = Phase::kQueued;
  life.seen.neighbours.resources = {other.seen.resource};
  life.Runs({WaitingPod("ErrImagePull", "gone")});
  life.seen.now += std::chrono::minutes(4);
  life.Pass();
  EXPECT_FALSE(life.attempt().stop);
  life.seen.now += std::chrono::minutes(2);
  life.Pass();
  EXPECT_EQ(life.attempt().stop, Stop::kGaveWay);
}

TEST(Steps, AKillBeforeThePrepareStepHasAPlanHalvesTheRoomOfOneInstance) {
  Life life(JobKind::kDump, Patched(DumpObject("shop"), R"({"spec": {"parallelism": 4}})"));
  life.KillServerDuringAnAttempt("db");
  const Bytes fatal = life.status().plan.value().WholeRoom();
  life.Launch(RunningPod());
  EXPECT_LE(life.status().attempts.back().plan.WholeRoom(), fatal / 2);
}

TEST(Steps, APrepareStepThatFindsItDoneEndsTheRun) {
  Life life(JobKind::kDump, Patched(DumpObject("shop"), R"({"spec": {"parallelism": 4}})"));
  life.Launch(ReportingPod(Outcome::kSucceeded, "AlreadyDone"));
  EXPECT_EQ(life.Shows(), "Succeeded AlreadyDone");
}

TEST(Steps, OnlyReadersMayShareAReadOnlyClaim) {
  const Json claim = R"({"spec": {"accessModes": ["ReadWriteOnce", "ReadOnlyMany"]}})"_json;
  const Json dump = Patched(DumpObject("shop"), R"({"spec": {"parallelism": 2}})");
  Life writer(JobKind::kDump, dump);
  Life reader(
      JobKind::kImport,
      Patched(dump, R"({"spec": {"to": null, "from": {"volume": {"claimName": "dumps"}}}})"));
  writer.seen.claim = reader.seen.claim = claim;
  EXPECT_EQ(writer.Shows(), "Failed StorageNotShared");
  EXPECT_EQ(reader.Shows(), "Pending Starting");
}

}  // namespace
}  // namespace headroom::controller
