#include "operator/controller/job_manifest.h"

#include <algorithm>

#include "engine/sizing/quantity.h"
#include "jobs/protocol/field_reader.h"
#include "jobs/protocol/messages.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr std::string_view kAssignmentAnnotation = "headroom.dev/assignment";
constexpr std::string_view kAssignmentFolder = "/etc/headroom/job";
constexpr std::string_view kAssignmentFile = "assignment.json";
constexpr int kImageGroup = 65532;
constexpr int64_t kRequestedMillicores = 100;

// `base`, with the fields of `overrides` added or replaced.
Json Merged(Json base, const Json& overrides) {
  for (const auto& [field, value] : overrides.items()) base[field] = value;
  return base;
}

// A pod that uses more memory than it requests is the first to be evicted, so the two are equal.
// Left unset, the CPU request would equal the limit and could keep the pod from being scheduled.
Json ContainerResources(const Resource& resource) {
  const FieldReader given(&At(resource.spec(), {"resources"}), "spec.resources");
  const std::string memory = FormatQuantity(JobMemory(resource));
  const int64_t millicores = std::min(
      kRequestedMillicores,
      given["limits"]["cpu"].Parsed(ParseMillicores, "a quantity").value_or(kRequestedMillicores));
  return {{"limits", Merged({{"memory", memory}}, At(resource.spec(), {"resources", "limits"}))},
          {"requests", Merged({{"memory", memory}, {"cpu", fmt::format("{}m", millicores)}},
                              At(resource.spec(), {"resources", "requests"}))}};
}

Json JobContainer(const Resource& resource, const JobDefaults& defaults) {
  const Json pod = resource.spec().value("pod", Json::object());
  Json container = {
      {"name", kJobContainer},
      {"image", pod.value("image", defaults.image)},
      {"imagePullPolicy", pod.value("imagePullPolicy", defaults.image_pull_policy)},
      {"command",
       {"/usr/bin/headroom", "job", fmt::format("{}/{}", kAssignmentFolder, kAssignmentFile),
        "--outcome-file", "/dev/termination-log"}},
      {"resources", ContainerResources(resource)},
      {"terminationMessagePolicy", "FallbackToLogsOnError"},
      {"securityContext",
       {{"allowPrivilegeEscalation", false},
        {"readOnlyRootFilesystem", true},
        {"capabilities", {{"drop", {"ALL"}}}}}}};
  if (const Json& secret = At(resource.spec(), {"database", "passwordSecretRef"});
      !secret.is_null()) {
    container["env"].push_back(
        {{"name", kPasswordVariable},
         {"valueFrom", {{"secretKeyRef", Merged({{"key", "password"}}, secret)}}}});
  }
  return container;
}

void AddVolumes(const Resource& resource, Json& pod) {
  const auto mount = [&](std::string_view name, std::string_view path, bool read_only,
                         const Json& source) {
    pod["volumes"].push_back(Merged({{"name", name}}, source));
    pod["containers"][0]["volumeMounts"].push_back(
        {{"name", name}, {"mountPath", path}, {"readOnly", read_only}});
  };
  // A file, because the kubelet would expand $(NAME) in an argument or a variable.
  const Json assignment = {
      {"path", kAssignmentFile},
      {"fieldRef",
       {{"fieldPath", fmt::format("metadata.annotations['{}']", kAssignmentAnnotation)}}}};
  mount("assignment", kAssignmentFolder, true,
        {{"downwardAPI", {{"items", Json::array({assignment})}}}});

  const bool writes = resource.kind == JobKind::kDump;
  const Json& storage = At(resource.spec(), {writes ? "to" : "from"});
  const std::string claim = Text(storage, {"volume", "claimName"});
  if (!claim.empty()) {
    mount("data", kVolumeMountPath, !writes, {{"persistentVolumeClaim", {{"claimName", claim}}}});
  }
  const auto mount_secret = [&](std::string_view name, std::string_view path, const Json& reference,
                                const Json& more = Json::object()) {
    const std::string secret = Text(reference, {"name"});
    if (secret.empty()) return;
    mount(name, path, true,
          {{"secret", Merged({{"secretName", secret}, {"defaultMode", 0440}}, more)}});
  };
  mount_secret("tls", kTlsMountPath, At(resource.spec(), {"database", "tls", "secretRef"}));
  // Files, unlike variables, follow the Secret when its keys are rotated.
  mount_secret("s3", kS3KeysMountPath, At(storage, {"s3", "secretRef"}));
  // That Secret may well hold the store's private key too.
  mount_secret("s3-ca", kS3CaMountPath, At(storage, {"s3", "caSecretRef"}),
               R"({"items": [{"key": "ca.crt", "path": "ca.crt"}]})"_json);
}

Json JobPodSpec(const Resource& resource, const JobDefaults& defaults) {
  const Json& given = At(resource.spec(), {"pod"});
  Json pod = {{"restartPolicy", "Never"},
              {"automountServiceAccountToken", false},
              {"enableServiceLinks", false},
              {"containers", Json::array({JobContainer(resource, defaults)})},
              {"securityContext", Merged({{"runAsNonRoot", true},
                                          {"fsGroup", kImageGroup},
                                          {"fsGroupChangePolicy", "OnRootMismatch"},
                                          {"seccompProfile", {{"type", "RuntimeDefault"}}}},
                                         At(given, {"securityContext"}))}};
  for (const char* field : {"affinity", "imagePullSecrets", "nodeSelector", "priorityClassName",
                            "serviceAccountName", "tolerations"}) {
    if (given.contains(field)) pod[field] = given.at(field);
  }
  AddVolumes(resource, pod);
  return pod;
}

Json JobPodMetadata(const Resource& resource, const Json& labels, const Json& annotations) {
  const Status& status = resource.status;
  const ServerStatus server = status.server.value_or(ServerStatus());
  const Assignment assignment{.kind = resource.kind,
                              .namespace_name = kube::Namespace(resource.object),
                              .name = kube::Name(resource.object),
                              .attempt = static_cast<int>(status.attempts.size()),
                              .spec = resource.spec(),
                              .server_memory = server.memory_limit,
                              .plan = status.attempts.back().plan};
  Json all = Merged({{"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"},
                     {"karpenter.sh/do-not-disrupt", "true"}},
                    At(resource.spec(), {"pod", "annotations"}));
  all[kAssignmentAnnotation] = Encode(assignment);
  all[kServerAnnotation] = server.id;
  return {{"labels", Merged(At(resource.spec(), {"pod", "labels"}), labels)},
          {"annotations", Merged(all, annotations)}};
}

// With no retries these rules change nothing but the Job's condition, which then says how the pod
// ended even when the pod is gone.
Json FailureRules() {
  return R"([
    {"action": "FailJob", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
    {"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}])"_json;
}

}  // namespace

std::string JobName(const Resource& resource, size_t attempt_number) {
  const std::string suffix =
      fmt::format("-{}-{}", attempt_number, kube::Uid(resource.object).substr(0, 8));
  // It becomes a label value and, with six more characters, a pod's name and host name.
  std::string stem = kube::Name(resource.object).substr(0, 57 - suffix.size());
  std::ranges::replace(stem, '.', '-');
  return stem + suffix;
}

Bytes JobMemory(const Resource& resource) {
  const FieldReader given(&At(resource.spec(), {"resources"}), "spec.resources");
  return given["limits"]["memory"].Size().value_or(
      std::max(kDefaultJobMemory, given["requests"]["memory"].Size().value_or(0)));
}

Json BuildJob(const Resource& resource, const JobDefaults& defaults) {
  const Json& owner = resource.object;
  const std::string& name = resource.status.attempts.back().job;
  const Json labels = {{"app.kubernetes.io/name", "headroom"},
                       {"app.kubernetes.io/component", "job"},
                       {kKindLabel, NameOf(resource.kind)},
                       {kUidLabel, kube::Uid(owner)},
                       {kJobLabel, name}};
  const Json annotations = Json::object({{kNameAnnotation, kube::Name(owner)}});
  const Json owner_reference = {{"apiVersion", kApiVersion}, {"kind", NameOf(resource.kind)},
                                {"name", kube::Name(owner)}, {"uid", kube::Uid(owner)},
                                {"controller", true},        {"blockOwnerDeletion", true}};
  return {{"apiVersion", "batch/v1"},
          {"kind", "Job"},
          {"metadata",
           {{"name", name},
            {"namespace", kube::Namespace(owner)},
            {"labels", labels},
            {"annotations", annotations},
            {"ownerReferences", Json::array({owner_reference})}}},
          {"spec",
           {{"backoffLimit", 0},
            {"podReplacementPolicy", "Failed"},
            {"podFailurePolicy", {{"rules", FailureRules()}}},
            {"template",
             {{"metadata", JobPodMetadata(resource, labels, annotations)},
              {"spec", JobPodSpec(resource, defaults)}}}}}};
}

kube::Key OwnerKey(const Json& job_or_pod) {
  return {Text(job_or_pod, {"metadata", "labels", kKindLabel}), kube::Namespace(job_or_pod),
          Text(job_or_pod, {"metadata", "annotations", kNameAnnotation})};
}

}  // namespace headroom::controller
