#include "operator/controller/index.h"

#include <gtest/gtest.h>

#include "tests/unit/operator/objects.h"

namespace headroom::controller {
namespace {

class IndexTest : public testing::Test {
 protected:
  void Put(const std::string& name, Status status, std::string_view patch = "{}") {
    status.server = server_;
    Json object = Patched(DumpObject(name), patch);
    object["status"] = WriteStatus(status, {}, Time());
    store_.Put(object);
  }

  // The names that the first term that finds any leads to.
  std::string Found(Role role, const ServerStatus& server) const {
    for (const std::string& term : ServerTerms(role, server)) {
      std::string names;
      for (const Json& object : store_.Select(term)) names += kube::Name(object);
      if (!names.empty()) return names;
    }
    return "";
  }

  static Status QueuedAt(int second) {
    return {.phase = Phase::kQueued, .queue_time = Time(std::chrono::seconds(second))};
  }

  const ServerStatus server_{"db.prod:3306", {"prod/db-0"}};
  kube::ObjectStore store_{std::bind_front(IndexResource, JobKind::kDump)};
};

TEST_F(IndexTest, AServerIsTheSameByItsNameOrByAnyPod) {
  Put("a", QueuedAt(1));
  EXPECT_EQ(Found(Role::kQueued, {"db.prod:3306"}), "a");
  EXPECT_EQ(Found(Role::kQueued, {"db-read.prod:3306", {"prod/db-1", "prod/db-0"}}), "a");
  EXPECT_EQ(Found(Role::kQueued, {"db.test:3306", {"test/db-0"}}), "");
}

TEST_F(IndexTest, ThoseThatWaitComeInTheOrderOfTheQueue) {
  Put("a", QueuedAt(100));
  Put("b", QueuedAt(9));
  Put("c", QueuedAt(20));
  EXPECT_EQ(Found(Role::kQueued, server_), "bca");
  EXPECT_EQ(store_.Select(ServerTerms(Role::kQueued, server_).front(), 2).size(), 2U);
  store_.Erase({"prod", "c"});
  Put("b", {.attempts = {{.job = "b-1", .plan = {.threads = 1}}}});
  EXPECT_EQ(Found(Role::kQueued, server_), "a");
  EXPECT_EQ(Found(Role::kHolds, server_), "b");
}

TEST_F(IndexTest, AFinishedResourceMattersOnlyIfTheServerWasKilledUnderIt) {
  const auto ended = [](Outcome outcome) {
    return Status{.phase = Phase::kFailed,
                  .attempts = {{.plan = {.threads = 1}, .outcome = outcome}}};
  };
  Put("a", ended(Outcome::kFailed));
  Put("b", ended(Outcome::kServerOomKilled));
  Put("c", {.phase = Phase::kSuspended}, R"({"spec": {"suspend": true}})");
  EXPECT_EQ(Found(Role::kSawKill, server_), "b");
  EXPECT_EQ(Found(Role::kHolds, server_), "");
  for (const Role role : kWaitingRoles) EXPECT_EQ(Found(role, server_), "");
}

TEST_F(IndexTest, AStatusThatCannotBeReadDoesNotStopTheCache) {
  store_.Put(Patched(DumpObject("a"), R"({"status": {"attempts": [{}]}})"));
  EXPECT_EQ(kube::Name(store_.Get("prod", "a")), "a");
}

}  // namespace
}  // namespace headroom::controller
