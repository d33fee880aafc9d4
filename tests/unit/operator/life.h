#pragma once

#include <gtest/gtest.h>

#include "operator/controller/events.h"
#include "operator/controller/policy/decide.h"
#include "tests/unit/operator/objects.h"

namespace headroom::controller {

// One resource's life. Between passes nothing survives but its JSON, as across a restart.
class Life {
 public:
  explicit Life(const std::string& name = "shop") : Life(JobKind::kDump, DumpObject(name)) {}
  Life(JobKind kind, const Json& object) : seen{{kind, object}} {
    seen.now = seen.resource.creation_time();
    seen.server.status = {"db.prod:3306", {"prod/db-0"}, 4 * kGiB, {"Discovered", "found"}};
  }

  Decision Pass() {
    Decision decision = Decide(seen);
    for (const Json& event : EventsFor(seen.resource, decision.status, seen.now)) {
      events.push_back(event["reason"]);
    }
    Json object = seen.resource.object;
    object["status"] = WriteStatus(decision.status, object["status"], seen.now);
    seen.resource = {seen.resource.kind, object};
    if (!status().HasOpenAttempt()) seen.attempt = {};
    if (!status().IsCleaningUp()) seen.clean_up = {};
    return decision;
  }

  // Makes a pass, and returns "PHASE REASON".
  std::string Shows() {
    Pass();
    return fmt::format("{} {}", NameOf(status().phase), status().cause.reason);
  }

  void Edit(std::string_view spec_patch) {
    Json& object = seen.resource.object;
    object["spec"] = Patched(object["spec"], spec_patch);
    object["metadata"]["generation"] = seen.resource.generation() + 1;
  }

  void AskToResume(const std::string& value) {
    seen.resource.object["metadata"]["annotations"][kResumeAnnotation] = value;
  }

  // Waits out any delay, starts an attempt, and gives it a Job and `pod`.
  void Launch(const Json& pod) {
    seen.now += std::chrono::minutes(1);
    Pass();
    ASSERT_EQ(Pass().action, Action::kCreateJob);
    seen.attempt = {R"({"metadata": {"uid": "job-uid"}})"_json, pod};
  }

  void KillServerDuringAnAttempt(const std::string& container) {
    Launch(ReportingPod(Outcome::kServerLost, "ServerLost"));
    seen.server.kills.push_back({container, "killed", "prod/db-0"});
    Pass();
  }

  std::vector<std::string> TrueConditions() const {
    std::vector<std::string> types;
    for (const Json& condition : kube::At(seen.resource.object, {"status", "conditions"})) {
      if (condition["status"] == "True") types.push_back(condition["type"]);
    }
    return types;
  }

  const Status& status() const { return seen.resource.status; }
  int threads() const { return status().plan.value_or(Plan()).threads; }

  Observation seen;
  std::vector<std::string> events;
};

}  // namespace headroom::controller
