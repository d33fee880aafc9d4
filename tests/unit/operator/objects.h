#pragma once

// API objects for the controller's tests, reduced to the fields that it reads.

#include "jobs/protocol/messages.h"
#include "operator/controller/objects/resource.h"

namespace headroom::controller {

inline Json Patched(Json object, std::string_view merge_patch) {
  object.merge_patch(Json::parse(merge_patch));
  return object;
}

inline Json DumpObject(const std::string& name) {
  Json dump = R"({
    "metadata": {"namespace": "prod", "generation": 1, "creationTimestamp": "2026-01-01T00:00:00Z"},
    "spec": {"database": {"host": "db", "user": "root"}, "to": {"volume": {"claimName": "dumps"}}}
  })"_json;
  dump["metadata"]["name"] = name;
  dump["metadata"]["uid"] = "0123abcd-" + name;
  return dump;
}

inline Json JobPod(const Json& state) {
  const Json container = {{"name", "job"}, {"state", state}};
  return {{"metadata", {{"namespace", "prod"}, {"name", "job-pod"}}},
          {"status", {{"containerStatuses", Json::array({container})}}}};
}

inline Json RunningPod() { return JobPod(R"({"running": {}})"_json); }

inline Json WaitingPod(const std::string& reason, const std::string& message) {
  return JobPod({{"waiting", {{"reason", reason}, {"message", message}}}});
}

inline Json ExitedPod(int code, const std::string& reason, const std::string& message = "") {
  return JobPod({{"terminated",
                  {{"exitCode", code},
                   {"reason", reason},
                   {"message", message},
                   {"startedAt", "2026-01-01T00:00:00Z"}}}});
}

inline Json ReportingPod(Outcome outcome, const std::string& reason) {
  const JobResult result{.outcome = outcome, .reason = reason, .message = "what the job said"};
  return ExitedPod(ExitStatus(result), "Error", Encode(result));
}

inline Assignment AssignmentOf(const Json& job) {
  return DecodeAssignment(
      kube::Text(job, {"spec", "template", "metadata", "annotations", "headroom.dev/assignment"}));
}

inline Json AsShard(Json pod, int index) {
  pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"] =
      std::to_string(index);
  return pod;
}

}  // namespace headroom::controller
