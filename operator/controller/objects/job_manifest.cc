#include "operator/controller/objects/job_manifest.h"

#include <algorithm>

#include "engine/sizing/quantity.h"
#include "jobs/protocol/field_reader.h"
#include "operator/controller/objects/storage.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr std::string_view kAssignmentAnnotation = "headroom.dev/assignment";
constexpr std::string_view kAssignmentFolder = "/etc/headroom/job";
constexpr std::string_view kAssignmentFile = "assignment.json";
constexpr int kImageGroup = 65532;
constexpr int64_t kRequestedMillicores = 100;

// Returns `base` with the fields of `overrides` added or replaced.
Json Merged(Json base, const Json& overrides) {
  for (const auto& [field, value] : overrides.items()) base[field] = value;
  return base;
}

Bytes MemoryOf(const Json& spec) {
  const FieldReader given(&At(spec, {"resources"}), "spec.resources");
  return given["limits"]["memory"].Size().value_or(
      std::max(kDefaultJobMemory, given["requests"]["memory"].Size().value_or(0)));
}

// Each step gets only the Secrets and volumes that it uses.
Json LoginOf(const Assignment& work) {
  const bool connects = work.step == JobStep::kWork || work.step == JobStep::kCleanUp;
  return connects ? At(work.spec, {"database"}) : Json();
}

Json StorageOf(const Assignment& work) {
  if (work.step == JobStep::kCleanUp) return nullptr;
  return At(work.spec, {WritesFiles(work.kind) ? "to" : "from"});
}

// A pod that uses more memory than it requests is the first to be evicted, so the two are equal.
// Left unset, the CPU request would equal the limit and could keep the pod from being scheduled.
Json ContainerResources(const Json& spec) {
  const FieldReader given(&At(spec, {"resources"}), "spec.resources");
  const std::string memory = FormatQuantity(MemoryOf(spec));
  const int64_t millicores = std::min(
      kRequestedMillicores,
      given["limits"]["cpu"].Parsed(ParseMillicores, "a quantity").value_or(kRequestedMillicores));
  return {{"limits", Merged({{"memory", memory}}, At(spec, {"resources", "limits"}))},
          {"requests", Merged({{"memory", memory}, {"cpu", fmt::format("{}m", millicores)}},
                              At(spec, {"resources", "requests"}))}};
}

Json JobContainer(const Assignment& work, const JobDefaults& defaults) {
  const Json& spec = work.spec;
  const Json pod = spec.value("pod", Json::object());
  Json container = {
      {"name", kJobContainer},
      {"image", pod.value("image", defaults.image)},
      {"imagePullPolicy", pod.value("imagePullPolicy", defaults.image_pull_policy)},
      {"command",
       {"/usr/bin/headroom", "job", fmt::format("{}/{}", kAssignmentFolder, kAssignmentFile),
        "--outcome-file", "/dev/termination-log"}},
      {"resources", ContainerResources(spec)},
      {"terminationMessagePolicy", "FallbackToLogsOnError"},
      {"securityContext",
       {{"allowPrivilegeEscalation", false},
        {"readOnlyRootFilesystem", true},
        {"capabilities", {{"drop", {"ALL"}}}}}}};
  // The kubelet expands $(NAME) only from earlier variables, so none of these can copy the
  // password.
  for (const Json& variable : At(pod, {"env"})) container["env"].push_back(variable);
  const Json login = LoginOf(work);
  if (const Json& secret = At(login, {"passwordSecretRef"}); !secret.is_null()) {
    container["env"].push_back(
        {{"name", kPasswordVariable},
         {"valueFrom", {{"secretKeyRef", Merged({{"key", "password"}}, secret)}}}});
  }
  return container;
}

void AddVolumes(const Assignment& work, Json& pod) {
  const Json& spec = work.spec;
  const auto mount = [&](std::string_view name, std::string_view path, bool read_only,
                         const Json& source) {
    pod["volumes"].push_back(Merged({{"name", name}}, source));
    pod["containers"][0]["volumeMounts"].push_back(
        {{"name", name}, {"mountPath", path}, {"readOnly", read_only}});
  };
  // The assignment is a file, because the kubelet would expand $(NAME) in an argument or a
  // variable.
  const Json assignment = {
      {"path", kAssignmentFile},
      {"fieldRef",
       {{"fieldPath", fmt::format("metadata.annotations['{}']", kAssignmentAnnotation)}}}};
  mount("assignment", kAssignmentFolder, true,
        {{"downwardAPI", {{"items", Json::array({assignment})}}}});

  const bool works = work.step == JobStep::kWork;
  // A restore test marks the dump that it has proven.
  const bool writes = WritesFiles(work.kind) || (work.kind == JobKind::kRestoreTest && works);
  const auto mount_secret = [&](std::string_view name, std::string_view path, const Json& reference,
                                const Json& more = Json::object()) {
    const std::string secret = Text(reference, {"name"});
    if (secret.empty()) return;
    mount(name, path, true,
          {{"secret", Merged({{"secretName", secret}, {"defaultMode", 0444}}, more)}});
  };
  // The Secret may hold the CA's own key. With `items`, each of these would have to be there.
  if (const std::string tls = Text(LoginOf(work), {"tls", "secretRef", "name"}); !tls.empty()) {
    pod["volumes"].push_back(
        {{"name", "tls"}, {"secret", {{"secretName", tls}, {"defaultMode", 0444}}}});
    for (const char* key : {"ca.crt", "tls.crt", "tls.key"}) {
      pod["containers"][0]["volumeMounts"].push_back(
          {{"name", "tls"},
           {"mountPath", fmt::format("{}/{}", kTlsMountPath, key)},
           {"subPath", key},
           {"readOnly", true}});
    }
  }
  // The search for a point in time reads the archive.
  if (works || spec.contains("pointInTime"))
    mount_secret("identities", kIdentitiesMountPath, At(spec, {"decrypt", "secretRef"}));
  if (const Json& key = At(spec, {"mask", "keySecretRef"}); works && !key.is_null()) {
    const Json item = {{"key", key.value("key", "key")}, {"path", kMaskKeyFile}};
    mount_secret("mask", kMaskKeyMountPath, key, {{"items", Json::array({item})}});
  }
  const Json main = StorageOf(work);
  const auto mount_storage = [&](const Json& storage, const StorageMounts& mounts, bool read_only) {
    const std::string name(mounts.name);
    const std::string claim = Text(storage, {"volume", "claimName"});
    // Unless the volume itself is read-only, the kubelet gives all its files to the fsGroup.
    const bool is_untouched =
        read_only && At(spec, {"pod", "securityContext", "fsGroup"}).is_null();
    if (!claim.empty() && !name.empty() && claim == Text(main, {"volume", "claimName"})) {
      // A pod that has one claim as two volumes may never start.
      pod["containers"][0]["volumeMounts"].push_back(
          {{"name", "data"}, {"mountPath", mounts.volume}, {"readOnly", true}});
    } else if (!claim.empty()) {
      mount(name + "data", mounts.volume, read_only,
            {{"persistentVolumeClaim", {{"claimName", claim}, {"readOnly", is_untouched}}}});
    }
    // Files, unlike variables, follow the Secret when its keys are rotated.
    mount_secret(name + "s3", mounts.s3_keys, At(storage, {"s3", "secretRef"}));
    // That Secret may well hold the store's private key too.
    mount_secret(name + "s3-ca", mounts.s3_ca, At(storage, {"s3", "caSecretRef"}),
                 R"({"items": [{"key": "ca.crt", "path": "ca.crt"}]})"_json);
  };
  mount_storage(main, kMainMounts, !writes);
  mount_storage(spec.contains("dumps") ? spec.at("dumps") : At(spec, {"pointInTime", "logs"}),
                kCompanionMounts,
                /*read_only=*/true);
}

Json JobPodSpec(const Assignment& work, const JobDefaults& defaults) {
  const Json& given = At(work.spec, {"pod"});
  Json security = {{"runAsNonRoot", true},
                   {"fsGroupChangePolicy", "OnRootMismatch"},
                   {"seccompProfile", {{"type", "RuntimeDefault"}}}};
  if (!defaults.platform_sets_fs_group) security["fsGroup"] = kImageGroup;
  Json pod = {{"restartPolicy", "Never"},
              {"automountServiceAccountToken", false},
              {"enableServiceLinks", false},
              {"containers", Json::array({JobContainer(work, defaults)})},
              {"securityContext", Merged(security, At(given, {"securityContext"}))}};
  for (const char* field :
       {"affinity", "imagePullSecrets", "nodeSelector", "priorityClassName", "runtimeClassName",
        "schedulerName", "serviceAccountName", "tolerations", "topologySpreadConstraints"}) {
    if (given.contains(field)) pod[field] = given.at(field);
  }
  AddVolumes(work, pod);
  return pod;
}

Json JobPodMetadata(const JobOrder& order, const Json& labels, const Json& annotations) {
  const Json& given = At(order.assignment.spec, {"pod"});
  // An injected sidecar may come first, and kubectl would then show its log.
  Json all = {{"kubectl.kubernetes.io/default-container", kJobContainer}};
  // An archive would keep its node for ever, and loses nothing by a move.
  if (order.assignment.kind != JobKind::kBinlogArchive) {
    all.update({{"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"},
                {"karpenter.sh/do-not-disrupt", "true"}});
  }
  all = Merged(all, At(given, {"annotations"}));
  all[kAssignmentAnnotation] = Encode(order.assignment);
  all[kServerAnnotation] = order.server;
  return {{"labels", Merged(At(given, {"labels"}), labels)},
          {"annotations", Merged(all, annotations)}};
}

// With no retries these rules change nothing but the Job's condition, which then says how the pod
// ended even when the pod is gone.
Json FailureRules() {
  return R"([
    {"action": "FailJob", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
    {"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}])"_json;
}

// Any failed pod ends the attempt, and the Job controller stops the others. Only an Analyze's go on
// after status 1, which a single table that gets no statistics brings.
void MakeIndexed(const Assignment& work, Json& spec) {
  spec.update({{"completionMode", "Indexed"},
               {"completions", work.plan.pods},
               {"parallelism", work.plan.pods}});
  if (work.kind != JobKind::kAnalyze) return;
  spec.erase("backoffLimit");
  spec["backoffLimitPerIndex"] = 0;
  Json& rules = spec["podFailurePolicy"]["rules"];
  rules.insert(rules.end() - 1,
               R"({"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [1]}})"_json);
}

}  // namespace

std::string JobName(const Resource& resource, size_t attempt_number) {
  return JobName(resource.object, std::to_string(attempt_number));
}

std::string JobName(const Json& owner, std::string_view purpose) {
  const std::string suffix = fmt::format("-{}-{}", purpose, kube::Uid(owner).substr(0, 8));
  // It becomes a label value and, with six more characters, a pod's name and host name.
  std::string stem = kube::Name(owner).substr(0, 57 - suffix.size());
  std::ranges::replace(stem, '.', '-');
  return stem + suffix;
}

Bytes JobMemory(const Resource& resource) { return MemoryOf(resource.spec()); }

Json OwnedBy(std::string_view kind, const Json& owner) {
  const Json reference = {{"apiVersion", kApiVersion}, {"kind", kind},
                          {"name", kube::Name(owner)}, {"uid", kube::Uid(owner)},
                          {"controller", true},        {"blockOwnerDeletion", true}};
  return Json::array({reference});
}

Json BuildJob(JobOrder order, const JobDefaults& defaults) {
  const Json& owner = order.owner;
  Assignment& work = order.assignment;
  work.namespace_name = kube::Namespace(owner);
  work.name = kube::Name(owner);
  Json labels = {{"app.kubernetes.io/name", "headroom"},
                 {"app.kubernetes.io/component", "job"},
                 {kKindLabel, order.owner_kind},
                 {kUidLabel, kube::Uid(owner)},
                 {kJobLabel, order.name}};
  if (work.step != JobStep::kWork) labels[kStepLabel] = NameOf(work.step);
  if (work.spread) labels[kStepLabel] = NameOf(*work.spread);
  if (!work.schedule.empty()) labels[kScheduleLabel] = work.schedule;
  const Json annotations = Json::object({{kNameAnnotation, kube::Name(owner)}});
  Json job = {{"apiVersion", "batch/v1"},
              {"kind", "Job"},
              {"metadata",
               {{"name", order.name},
                {"namespace", kube::Namespace(owner)},
                {"labels", labels},
                {"annotations", annotations},
                {"ownerReferences", OwnedBy(order.owner_kind, owner)}}},
              {"spec",
               {{"backoffLimit", 0},
                {"podReplacementPolicy", "Failed"},
                {"podFailurePolicy", {{"rules", FailureRules()}}},
                {"template",
                 {{"metadata", JobPodMetadata(order, labels, annotations)},
                  {"spec", JobPodSpec(work, defaults)}}}}}};
  if (work.spread == SpreadStep::kShard) MakeIndexed(work, job["spec"]);
  return job;
}

Json BuildJob(const Resource& resource, const JobDefaults& defaults) {
  const Status& status = resource.status;
  JobOrder order{.owner_kind = NameOf(resource.kind), .owner = resource.object};
  Assignment& work = order.assignment;
  work.kind = resource.kind;
  work.spec = PinnedSpec(resource);
  work.schedule = Text(resource.object, {"metadata", "labels", kScheduleLabel});
  if (status.HasOpenAttempt()) {
    const ServerStatus server = status.server.value_or(ServerStatus());
    order.name = status.attempts.back().job;
    order.server = server.id;
    work.found_as_latest = At(resource.spec(), {"from", "latest"}) == true;
    work.attempt = static_cast<int>(status.attempts.size());
    work.server_memory = server.memory_limit;
    for (const std::string& pod : server.pods)
      work.watched_hosts.push_back(pod.substr(pod.find('/') + 1));
    work.server_use = status.attempts.back().server_use;
    work.plan = status.attempts.back().plan;
    work.spread = status.attempts.back().step;
    work.deal = status.attempts.back().deal;
  } else if (status.clean_up && status.IsCleaningUp()) {
    order.name = status.clean_up->job;
    work.step = JobStep::kCleanUp;
  } else {
    order.name = status.resolver.value_or(HelperJob()).job;
    work.step = JobStep::kResolve;
  }
  return BuildJob(order, defaults);
}

kube::Key OwnerKey(const Json& job_or_pod) {
  return {Text(job_or_pod, {"metadata", "labels", kKindLabel}), kube::Namespace(job_or_pod),
          Text(job_or_pod, {"metadata", "annotations", kNameAnnotation})};
}

}  // namespace headroom::controller
