#include "operator/controller/server.h"

#include <gmock/gmock.h>

#include "tests/unit/operator/objects.h"

namespace headroom::controller {
namespace {

Json DatabasePod(const std::string& name, const std::string& limit) {
  Json pod = R"({"metadata": {"namespace": "prod"}, "spec": {"containers": [{"name": "main"}]},
                 "status": {"conditions": [{"type": "Ready", "status": "True"}]}})"_json;
  pod["metadata"]["name"] = pod["spec"]["hostname"] = name;
  if (!limit.empty()) pod["spec"]["containers"][0]["resources"]["limits"]["memory"] = limit;
  return pod;
}

Server Inspect(const std::vector<Json>& pods, std::string_view database = "{}",
               const std::string& hostname = "") {
  const Json service = R"({"metadata": {"namespace": "prod", "name": "db"},
                           "spec": {"ports": [{"port": 3306, "targetPort": "sql"}]}})"_json;
  return InspectServer(Patched({{"host", "db"}}, database), "prod",
                       {"db", service, hostname, "app=db", pods});
}

TEST(ServerTest, ReadsAHostAsTheClusterDnsWould) {
  const struct {
    const char* host;
    std::vector<ServiceName> names;
  } cases[] = {
      {"DB", {{"here", "db"}}},
      {"db.prod", {{"here", "prod", "db"}, {"prod", "db"}}},
      {"db.prod.svc", {{"prod", "db"}}},
      {"db.prod.svc.cluster.local.", {{"prod", "db"}}},
      {"db-0.db.prod", {{"prod", "db", "db-0"}}},
      {"db-0.db.prod.svc.example.org", {{"prod", "db", "db-0"}}},
      {"example.org.", {}},
      {"a.b.rds.example.org", {}},
      {"10.0.0.1", {}},
      {"::1", {}},
      {"../secrets/x", {}},
  };
  for (const auto& test : cases)
    EXPECT_EQ(ServiceNames(test.host, "here"), test.names) << test.host;
}

TEST(ServerTest, EverySpellingOfAServiceHasOneId) {
  EXPECT_EQ(Inspect({}).status.id, "db.prod:3306");
  for (const char* host : {"db", "db.prod", "DB.prod.svc.cluster.local"}) {
    EXPECT_EQ(GuessServerId({{"host", host}}, "prod"), "db.prod:3306");
  }
  EXPECT_EQ(GuessServerId({{"host", "db"}, {"port", 4000}}, "test"), "db.test:4000");
}

TEST(ServerTest, FindsTheMemoryLimitOrSaysWhyNot) {
  const Json big = DatabasePod("db-0", "2Gi");
  const Json small = DatabasePod("db-1", "1Gi");
  const Json sidecar = Patched(big, R"({"spec": {"containers": [
      {"name": "exporter", "resources": {"limits": {"memory": "64Mi"}}},
      {"name": "main", "ports": [{"name": "sql"}], "resources": {"limits": {"memory": "3Gi"}}}]}})");
  const Json resizing = Patched(big, R"({"status": {"containerStatuses": [
      {"name": "main", "resources": {"limits": {"memory": "1536Mi"}}}]}})");
  const Json pod_level =
      Patched(DatabasePod("a", ""), R"({"spec": {"resources": {"limits": {"memory": "4Gi"}}}})");
  const struct {
    const char* name;
    Server server;
    Bytes mebibytes;
    const char* reason;
  } cases[] = {
      {"smallest", Inspect({big, small, DatabasePod("db-2", "")}), 1024, "Discovered"},
      {"one pod of a headless Service", Inspect({big, small}, "{}", "db-0"), 2048, "Discovered"},
      {"evicted pods do not count",
       Inspect({big, Patched(small, R"({"status": {"phase": "Failed"}})")}), 2048, "Discovered"},
      {"the container with the port", Inspect({sidecar}), 3072, "Discovered"},
      {"a named container", Inspect({sidecar}, R"({"container": "exporter"})"), 64, "Discovered"},
      {"during a resize", Inspect({resizing}), 1536, "Discovered"},
      {"a pod-level limit", Inspect({pod_level}), 4096, "Discovered"},
      {"stated", Inspect({small}, R"({"memoryLimit": "16Gi"})"), 16384, "Stated"},
      {"stated in bytes", Inspect({}, R"({"memoryLimit": 1073741824})"), 1024, "Stated"},
      {"no limit", Inspect({DatabasePod("a", "")}), 0, "NoLimit"},
      {"ambiguous", Inspect({sidecar}, R"({"port": 4000})"), 0, "ContainerNotFound"},
      {"misspelt container", Inspect({big}, R"({"container": "x"})"), 0, "ContainerNotFound"},
      {"no pods", Inspect({}), 0, "PodsNotFound"},
      {"outside", InspectServer(Json::object(), "prod", {"10.0.0.1"}), 0, "NotDiscoverable"},
  };
  for (const auto& test : cases) {
    EXPECT_EQ(test.server.status.memory_limit.value_or(0), test.mebibytes * kMiB) << test.name;
    EXPECT_EQ(test.server.status.source.reason, test.reason) << test.name;
  }
}

TEST(ServerTest, IsReadyUnlessItsPodsSayOtherwise) {
  const Json up = DatabasePod("a", "1Gi");
  const Json down = Patched(up, R"({"status": {"conditions": []}})");
  EXPECT_TRUE(Inspect({down, up}).ready);
  EXPECT_FALSE(Inspect({down}).ready);
  EXPECT_FALSE(Inspect({}).ready);
  EXPECT_TRUE(Inspect({}, R"({"podSelector": {}})").ready);
}

TEST(ServerTest, FindsKillsInBothStatesOfTheDatabaseContainer) {
  const auto kills = [](const char* container, const char* field, const char* reason, int code) {
    Json pod = DatabasePod("a", "1Gi");
    Json& state = pod["status"]["containerStatuses"][0];
    state["name"] = container;
    state[field]["terminated"] = {{"reason", reason}, {"exitCode", code}};
    return Inspect({pod}).kills.size();
  };
  EXPECT_EQ(kills("main", "state", "OOMKilled", 137), 1U);
  EXPECT_EQ(kills("main", "lastState", "OOMKilled", 137), 1U);
  EXPECT_EQ(kills("main", "lastState", "Error", 137), 1U);
  EXPECT_EQ(kills("main", "state", "OOMKilled", 0), 0U);
  EXPECT_EQ(kills("main", "state", "Error", 1), 0U);
  EXPECT_EQ(kills("exporter", "state", "OOMKilled", 137), 0U);
}

TEST(ServerTest, ARestartWhoseCauseIsGoneCountsAsAKill) {
  Json pod = DatabasePod("a", "1Gi");
  Json& state = pod["status"]["containerStatuses"][0];
  state = R"({"name": "main", "containerID": "second", "restartCount": 1,
              "lastState": {"terminated": {"reason": "Completed", "exitCode": 0}}})"_json;
  const Server explained = Inspect({pod});
  EXPECT_TRUE(explained.kills.empty());

  state.erase("lastState");
  const Server unexplained = Inspect({pod});
  ASSERT_EQ(unexplained.kills.size(), 1U);
  EXPECT_EQ(explained.past_restarts, std::vector{unexplained.kills[0].container_id});
}

}  // namespace
}  // namespace headroom::controller
