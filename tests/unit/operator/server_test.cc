#include "operator/controller/server/server.h"

#include <gmock/gmock.h>

#include "operator/controller/server/server_use.h"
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

Json PodMetrics(const std::string& pod, const Json& memory) {
  Json metrics = R"({"timestamp": "2026-01-01T10:00:00Z", "containers": [
      {"name": "exporter", "usage": {"memory": "9Gi"}}, {"name": "main"}]})"_json;
  metrics["metadata"]["name"] = pod;
  metrics["containers"][1]["usage"]["memory"] = memory;
  return metrics;
}

TEST(ServerTest, ItsUseIsThatOfItsFullestDatabaseContainer) {
  const std::vector<Json> pods = {DatabasePod("db-0", "4Gi"), DatabasePod("db-1", "4Gi"),
                                  DatabasePod("unmeasured", "4Gi")};
  const Json metrics = {{"items",
                         {PodMetrics("db-0", "1048576Ki"), PodMetrics("db-1", "2Gi"),
                          PodMetrics("stranger", "3Gi")}}};
  EXPECT_EQ(FullestUse(Inspect(pods), metrics), 2 * kGiB);
  EXPECT_EQ(FullestUse(Inspect(pods, "{}", "db-0"), metrics), kGiB);
  EXPECT_EQ(FullestUse(Inspect(pods, R"({"container": "absent"})"), metrics), std::nullopt);
}

TEST(ServerTest, ASampleFromBeforeARestartIsNotItsUse) {
  const auto use_if_started = [](const char* time) {
    Json pod = DatabasePod("db-0", "4Gi");
    pod["status"]["containerStatuses"][0] = {{"name", "main"},
                                             {"state", {{"running", {{"startedAt", time}}}}}};
    return FullestUse(Inspect({pod}), {{"items", Json::array({PodMetrics("db-0", "4Gi")})}});
  };
  EXPECT_EQ(use_if_started("2026-01-01T09:59:00Z"), 4 * kGiB);
  EXPECT_EQ(use_if_started("2026-01-01T10:00:05Z"), std::nullopt);
}

TEST(ServerTest, MalformedMetricsAreNone) {
  const Server server = Inspect({DatabasePod("db-0", "4Gi")});
  for (const Json& memory : R"(["", "lots", "-1Gi", "0", "7Ei", "1e99", 5, null, [], {}])"_json) {
    const Json metrics = {{"items", Json::array({PodMetrics("db-0", memory)})}};
    EXPECT_EQ(FullestUse(server, metrics), std::nullopt) << memory;
  }
  for (const Json& metrics : R"([null, 7, "text", [], {"items": 7}, {"items": [7, {"metadata": 7}]},
      {"items": [{"metadata": {"name": "db-0"}, "timestamp": "soon", "containers": 7}]},
      {"items": [{"metadata": {"name": "db-0"}, "containers": [{"name": "main", "usage": 7}]}]}
      ])"_json) {
    EXPECT_EQ(FullestUse(server, metrics), std::nullopt) << metrics;
  }
}

}  // namespace
}  // namespace headroom::controller
