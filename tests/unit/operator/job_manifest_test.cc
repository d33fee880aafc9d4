#include "operator/controller/objects/job_manifest.h"

#include <gmock/gmock.h>

#include "tests/unit/operator/objects.h"

namespace headroom::controller {
namespace {

Json PodTemplate(std::string_view patch, JobKind kind = JobKind::kDump) {
  Resource resource(kind, Patched(DumpObject("shop"), patch));
  resource.status.server = {.id = "db.prod:3306", .memory_limit = kGiB};
  resource.status.attempts.push_back({.job = JobName(resource, 1), .plan = {.threads = 3}});
  return BuildJob(resource, {.image = "headroom"})["spec"]["template"];
}

TEST(JobManifestTest, NamesFitAPodAndDifferByAttemptAndOwner) {
  EXPECT_EQ(JobName({JobKind::kDump, DumpObject("shop.eu")}, 2), "shop-eu-2-0123abcd");
  const std::string name = JobName({JobKind::kDump, DumpObject(std::string(253, 'a'))}, 100);
  EXPECT_EQ(name.size(), 57U);
  EXPECT_TRUE(name.ends_with("-100-0123abcd"));
}

TEST(JobManifestTest, TheUsersVariablesComeBeforeThePasswordAndSoCannotExpandIt) {
  const Json pod = PodTemplate(R"json({"spec": {"database": {"passwordSecretRef": {"name": "db"}},
      "pod": {"env": [{"name": "https_proxy", "value": "http://$(MYSQL_PWD)"}]}}})json");
  const Json& env = pod["spec"]["containers"][0]["env"];
  ASSERT_EQ(env.size(), 2U);
  EXPECT_EQ(env[0]["name"], "https_proxy");
  EXPECT_EQ(env[1]["name"], kPasswordVariable);
}

TEST(JobManifestTest, RequestsTheMemoryThatItMayUse) {
  const struct {
    const char* given;
    const char* expected;
  } cases[] = {
      {"{}", R"({"limits": {"memory": "256Mi"}, "requests": {"memory": "256Mi", "cpu": "100m"}})"},
      {R"({"limits": {"memory": "64Mi", "cpu": "50m"}})",
       R"({"limits": {"memory": "64Mi", "cpu": "50m"}, "requests": {"memory": "64Mi", "cpu": "50m"}})"},
      {R"({"requests": {"memory": "1Gi", "cpu": 1}})",
       R"({"limits": {"memory": "1Gi"}, "requests": {"memory": "1Gi", "cpu": 1}})"},
  };
  for (const auto& test : cases) {
    Json pod = PodTemplate(fmt::format(R"({{"spec": {{"resources": {}}}}})", test.given));
    EXPECT_EQ(pod["spec"]["containers"][0]["resources"], Json::parse(test.expected));
  }
}

TEST(JobManifestTest, HandsOverTheAssignmentOutsideTheCommandLine) {
  Json pod = PodTemplate(R"json({"spec": {"tables": ["$(MYSQL_PWD).*"]}})json");
  const Assignment assignment =
      DecodeAssignment(kube::Text(pod, {"metadata", "annotations", "headroom.dev/assignment"}));
  EXPECT_EQ(assignment.spec.at("tables")[0], "$(MYSQL_PWD).*");
  EXPECT_EQ(assignment.plan.threads, 3);
  EXPECT_EQ(assignment.server_memory, kGiB);
  EXPECT_FALSE(Contains(pod["spec"].dump(), "$("));
}

TEST(JobManifestTest, TheUsersSettingsWinExceptOverOurOwnLabels) {
  Json pod = PodTemplate(R"({"spec": {"pod": {"labels": {"team": "a", "headroom.dev/uid": "x"},
      "securityContext": {"fsGroup": 7}, "nodeSelector": {"disk": "ssd"}}}})");
  EXPECT_EQ(pod["metadata"]["labels"]["team"], "a");
  EXPECT_EQ(pod["metadata"]["labels"]["headroom.dev/uid"], "0123abcd-shop");
  EXPECT_EQ(pod["spec"]["securityContext"]["fsGroup"], 7);
  EXPECT_EQ(pod["spec"]["securityContext"]["runAsNonRoot"], true);
  EXPECT_EQ(pod["spec"]["nodeSelector"]["disk"], "ssd");
}

TEST(JobManifestTest, AnImportCannotWriteToItsSource) {
  Json pod = PodTemplate(R"({"spec": {"to": null, "from": {"volume": {"claimName": "dumps"}}}})",
                         JobKind::kImport);
  const Json& mount = kube::Find(pod["spec"]["containers"][0]["volumeMounts"], "name", "data");
  EXPECT_EQ(kube::At(mount, {"readOnly"}), true);
}

TEST(JobManifestTest, MountsTheKeysForS3AndOnlyTheCertificateOfItsAuthority) {
  Json pod = PodTemplate(R"({"spec": {"to": {"volume": null, "s3": {"bucket": "b",
      "secretRef": {"name": "keys"}, "caSecretRef": {"name": "store-tls"}}}}})");
  const Json& volumes = pod["spec"]["volumes"];
  EXPECT_EQ(kube::Text(kube::Find(volumes, "name", "s3"), {"secret", "secretName"}), "keys");
  EXPECT_EQ(kube::At(kube::Find(volumes, "name", "s3-ca"), {"secret", "items"}),
            R"([{"key": "ca.crt", "path": "ca.crt"}])"_json);
  EXPECT_TRUE(kube::Find(volumes, "name", "data").is_null());
}

}  // namespace
}  // namespace headroom::controller
