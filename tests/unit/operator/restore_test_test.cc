#include <gmock/gmock.h>

#include "jobs/protocol/spec.h"
#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/policy/clean_up.h"
#include "tests/unit/operator/life.h"

namespace headroom::controller {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Life NewRestoreTest(std::string_view spec_patch = R"({"from": {"latest": false}})") {
  Json object = Patched(DumpObject("proof"), R"({"spec": {"to": null, "retry": {"maxAttempts": 1},
      "database": {"tls": {"secretRef": {"name": "tls"}}}, "decrypt": {"secretRef": {"name": "k"}},
      "from": {"volume": {"claimName": "dumps"}}}})");
  object["spec"] = Patched(object["spec"], spec_patch);
  return {JobKind::kRestoreTest, object};
}

Life KilledRestoreTest() {
  Life life = NewRestoreTest();
  life.Launch(ExitedPod(137, "OOMKilled"));
  EXPECT_EQ(life.Shows(), "Failed JobOOMKilled");
  return life;
}

void DeleteWith(Life& life, const std::vector<std::string>& finalizers = {}) {
  life.seen.resource.object["metadata"].update(
      {{"deletionTimestamp", kube::FormatTime(life.seen.now)}, {"finalizers", finalizers}});
}

void RunCleanUp(Life& life, const Json& pod) {
  ASSERT_EQ(life.Pass().action, Action::kCreateJob);
  life.seen.clean_up = {R"({"metadata": {"uid": "u"}})"_json, pod};
  life.Pass();
}

// Returns the names of the next Job's mounts, with a star for each that is writable.
std::vector<std::string> MountsOf(const Life& life) {
  const Json job = BuildJob(life.seen.resource, {});
  std::vector<std::string> names;
  for (const Json& mount : job["spec"]["template"]["spec"]["containers"][0]["volumeMounts"])
    names.push_back(kube::Text(mount, {"name"}) + (mount["readOnly"] == true ? "" : "*"));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

TEST(RestoreTestTest, ItFindsTheLatestWithoutAKeyAndThenTestsOnlyThat) {
  Life life = NewRestoreTest("{}");
  EXPECT_EQ(life.Shows(), "Pending Resolving");
  EXPECT_THAT(MountsOf(life), ElementsAre("assignment", "data"));
  JobResult result{.outcome = Outcome::kSucceeded, .reason = "Succeeded", .source = "monday"};
  life.seen.resolver.pod = ExitedPod(0, "Completed", Encode(result));
  life.Pass();
  EXPECT_FALSE(NeedsFinalizer(life.seen.resource));

  result.proof = {"2026-01-01T00:00:00Z", 7};
  life.Launch(ExitedPod(0, "Completed", Encode(result)));
  EXPECT_TRUE(NeedsFinalizer(life.seen.resource));
  EXPECT_THAT(MountsOf(life), ElementsAre("assignment", "tls", "identities", "data*"));
  const JobSpec spec =
      ParseSpec(JobKind::kRestoreTest, AssignmentOf(BuildJob(life.seen.resource, {})).spec);
  EXPECT_EQ(std::pair(spec.path, spec.latest), std::pair(std::string("monday"), false));
  EXPECT_EQ(life.Shows(), "Succeeded Succeeded");
  EXPECT_EQ(life.status().proof, result.proof);
  EXPECT_FALSE(NeedsFinalizer(life.seen.resource) || life.status().clean_up);
}

TEST(RestoreTestTest, AKillIsCleanedUpAfterAndAResumeWaitsForThat) {
  Life life = KilledRestoreTest();
  EXPECT_EQ(AssignmentOf(BuildJob(life.seen.resource, {})).step, JobStep::kCleanUp);
  EXPECT_THAT(MountsOf(life), ElementsAre("assignment", "tls"));
  RunCleanUp(life, ReportingPod(Outcome::kServerLost, "ServerLost"));
  EXPECT_EQ(life.Pass().revisit, 5s);
  life.seen.now += 5s;
  life.Pass();
  RunCleanUp(life, RunningPod());
  life.AskToResume("1");
  life.Pass();
  EXPECT_EQ(life.Shows(), "Pending CleaningUp");
  life.seen.clean_up.pod = ReportingPod(Outcome::kSucceeded, "Succeeded");
  life.Pass();
  EXPECT_FALSE(NeedsFinalizer(life.seen.resource));
  EXPECT_THAT(life.events, Contains("CleanedUp"));
  EXPECT_EQ(life.Shows(), "Pending Starting");
}

TEST(RestoreTestTest, NothingIsCleanedBetweenAttemptsOrAfterARefusedLogin) {
  Life retried = NewRestoreTest(R"({"from": {"latest": false}, "retry": null})");
  retried.Launch(ExitedPod(137, "OOMKilled"));
  EXPECT_EQ(retried.Shows(), "Retrying JobOOMKilled");
  EXPECT_FALSE(retried.status().clean_up);
  retried.Edit(R"({"suspend": true})");
  retried.Pass();
  EXPECT_TRUE(retried.status().IsCleaningUp());

  Life refused = NewRestoreTest();
  refused.Launch(ReportingPod(Outcome::kFailed, "AccessDenied"));
  EXPECT_EQ(refused.Shows(), "Failed AccessDenied");
  EXPECT_FALSE(NeedsFinalizer(refused.seen.resource));
}

TEST(RestoreTestTest, ADeletionStopsTheJobAndThenCleansUp) {
  Life life = NewRestoreTest(R"({"from": {"latest": false}, "retry": null})");
  life.Launch(RunningPod());
  life.Pass();
  DeleteWith(life, {"foregroundDeletion"});
  life.Pass();
  EXPECT_EQ(life.Pass().action, Action::kDeleteJob);
  life.seen.attempt = {};
  life.Pass();
  life.Pass();
  EXPECT_FALSE(life.status().clean_up || life.status().HasOpenAttempt());
  DeleteWith(life);
  life.Pass();
  EXPECT_TRUE(NeedsFinalizer(life.seen.resource));
  RunCleanUp(life, ReportingPod(Outcome::kSucceeded, "Succeeded"));
  EXPECT_FALSE(NeedsFinalizer(life.seen.resource));
}

TEST(RestoreTestTest, ADeletionIsHeldForTenMinutesAtMostAndWhatIsLeftIsNamed) {
  Life life = KilledRestoreTest();
  RunCleanUp(life, WaitingPod("CreateContainerConfigError", R"(secret "db" not found)"));
  life.seen.now += 1h;
  DeleteWith(life);
  life.seen.now += 9min;
  life.Pass();
  EXPECT_TRUE(NeedsFinalizer(life.seen.resource));
  life.seen.now += 1min;
  life.Pass();
  EXPECT_FALSE(NeedsFinalizer(life.seen.resource));
  EXPECT_EQ(life.events.back(), "NotCleanedUp");
  EXPECT_THAT(life.status().clean_up.value_or(HelperJob()).cause.message,
              HasSubstr(R"(on db by hand; the operator could not: secret "db" not found)"));
}

TEST(RestoreTestTest, ItGivesUpAfterADayOnADeadNodeOrInANamespaceThatIsGoing) {
  Life failed = KilledRestoreTest();
  failed.seen.now += 24h;
  Life going = KilledRestoreTest();
  going.seen.rejection =
      "unable to create new content in namespace a because it is being terminated";
  Life stuck = NewRestoreTest();
  stuck.Launch(RunningPod());
  DeleteWith(stuck);
  stuck.seen.now += 1h;  // The operator is down.
  stuck.Pass();
  EXPECT_TRUE(NeedsFinalizer(stuck.seen.resource));
  stuck.seen.now += 10min;
  for (Life* life : {&failed, &going, &stuck}) {
    life->Pass();
    EXPECT_EQ(life->status().scratch, Scratch::kLeft);
    EXPECT_FALSE(NeedsFinalizer(life->seen.resource));
  }
}

TEST(DumpRefTest, APartialDumpIsFinalAndRestoresUntilItIsPruned) {
  Life dump;
  const JobResult result{.reason = "Partial",
                         .omissions = {{"view", "shop.v", "no SHOW VIEW"}},
                         .stored_bytes = 3 * kMiB};
  dump.Launch(ExitedPod(kExitPartial, "Error", Encode(result)));
  EXPECT_EQ(dump.Shows(), "Failed Partial");
  EXPECT_EQ(dump.status().omissions, result.omissions);
  EXPECT_EQ(dump.seen.resource.object["status"]["storedSize"], "3 MiB");
  EXPECT_EQ(dump.status().failure.hint, "");

  const auto reader = [&] {
    Life life = NewRestoreTest(R"({"from": {"volume": null, "dumpRef": {"name": "shop"}}})");
    life.seen.dump = dump.seen.resource.object;
    return life;
  };
  EXPECT_EQ(reader().Shows(), "Pending SourcePinned");
  dump.seen.resource.object["status"]["prunedTime"] = "2026-01-02T00:00:00Z";
  Life late = reader();
  EXPECT_EQ(late.Shows(), "Failed DumpNotFound");
  EXPECT_THAT(late.status().cause.message, HasSubstr("has been pruned"));
}

}  // namespace
}  // namespace headroom::controller
