#pragma once

#include <gtest/gtest.h>

#include "operator/controller/schedule/decide.h"
#include "operator/controller/schedule/manifests.h"
#include "tests/unit/operator/objects.h"

namespace headroom::controller {

// A Schedule for 02:00, created at midnight on January 1, and the runs that it asks for. Between
// passes nothing survives but JSON, as across a restart.
class Nights {
 public:
  explicit Nights(std::string_view spec_patch = "{}") : seen{Schedule(DumpObject("nightly"))} {
    Json& spec = seen.schedule.object["spec"];
    spec = Patched({{"cron", "0 2 * * *"}, {"template", {{"kind", "Dump"}, {"spec", spec}}}},
                   spec_patch);
    seen.now = CreationTimeOf(seen.schedule.object);
    Settle();
  }

  void Wait(std::chrono::seconds time) {
    seen.now += time;
    Settle();
  }

  void Edit(std::string_view spec_patch) {
    Json& object = seen.schedule.object;
    object["spec"] = Patched(object["spec"], spec_patch);
    object["metadata"]["generation"] = GenerationOf(object) + 1;
    Settle();
  }

  void RunNow(const std::string& value) {
    seen.schedule.object["metadata"]["annotations"][kRunNowAnnotation] = value;
    Settle();
  }

  // Gives the newest run a status, a minute from now.
  void Set(Phase phase, const std::string& reason, std::optional<Outcome> outcome = {}) {
    Put(seen.runs.back().status, phase, reason, outcome);
    Settle();
  }
  void Succeed() { Set(Phase::kSucceeded, "Succeeded", Outcome::kSucceeded); }

  // Does the same for the newest restore test.
  void SetTest(Phase phase, const std::string& reason, const std::optional<Proof>& proof = {}) {
    Put(seen.tests.back().status, phase, reason, {});
    seen.tests.back().status.proof = proof;
    Settle();
  }
  void Prove() { SetTest(Phase::kSucceeded, "Succeeded", Proof{kube::FormatTime(seen.now), 90}); }

  // Ends the helper Job with a listing of these runs' folders.
  void List(const std::vector<std::string>& names) {
    JobResult result{.outcome = Outcome::kSucceeded, .reason = "Succeeded"};
    std::vector<Backup>& backups = result.backups.emplace();
    for (const std::string& name : names) backups.push_back({"nightly-" + name, "2025", kMiB});
    seen.pruner.pod = ExitedPod(0, "Completed", Encode(result));
    Wait(std::chrono::minutes(1));
  }

  std::vector<std::string> Runs() const { return NamesOf(seen.runs); }
  std::vector<std::string> Tests() const { return NamesOf(seen.tests); }

  std::string Condition(std::string_view type) const {
    const Json& conditions = kube::At(seen.schedule.object, {"status", "conditions"});
    return kube::Text(kube::Find(conditions, "type", type), {"status"});
  }

  const ScheduleStatus& status() const { return seen.schedule.status; }

  void Settle() {
    for (int pass = 0; pass < 10; ++pass) {
      if (!Pass()) return;
    }
    ADD_FAILURE() << "it keeps changing: " << seen.schedule.object.dump();
  }

  ScheduleObservation seen;
  std::vector<std::string> events;
  int prune_jobs = 0;
  PruneOptions prune;  // The options of the latest of those Jobs.

 private:
  static std::vector<std::string> NamesOf(const std::vector<Resource>& runs) {
    std::vector<std::string> names;
    names.reserve(runs.size());
    for (const Resource& run : runs) names.push_back(kube::Name(run.object).substr(8));
    return names;
  }

  void Put(Status& run, Phase phase, const std::string& reason, std::optional<Outcome> outcome) {
    run = {.observed_generation = 1, .phase = phase, .cause = {reason, "why"}};
    if (outcome) run.attempts.push_back({.start_time = seen.now, .ran = true, .outcome = outcome});
    seen.now += std::chrono::minutes(1);
    if (run.IsFinished()) run.completion_time = seen.now;
  }

  static Json Created(Json run) {
    run["metadata"].update({{"uid", kube::Name(run)}, {"generation", 1}});
    return run;
  }

  // Whether anything changed.
  bool Pass() {
    const ScheduleDecision decision = Decide(seen);
    for (const Cause& event : decision.events) events.push_back(event.reason);
    if (decision.create_run) {
      const Json run = BuildRun(seen.schedule, status().active.value_or(ActiveRun()).name);
      seen.runs.emplace_back(seen.schedule.run_kind(), Created(run));
    }
    if (decision.create_test) {
      const Json test = BuildRestoreTest(seen.schedule, status().tests.due.value_or(DumpToTest()));
      seen.tests.emplace_back(JobKind::kRestoreTest, Created(test));
    }
    if (decision.create_prune_job) {
      ++prune_jobs;
      prune = AssignmentOf(BuildPruneJob(seen.schedule, seen.runs, seen.readers, {})).prune;
      seen.pruner = {R"({"metadata": {"uid": "u"}})"_json, RunningPod()};
    }
    for (const Resource& told : decision.update_runs)
      *std::ranges::find(seen.runs, told.object, &Resource::object) = told;
    for (const Resource& gone : decision.delete_runs) {
      std::erase_if(gone.kind == JobKind::kRestoreTest ? seen.tests : seen.runs,
                    [&](const Resource& run) { return run.object == gone.object; });
    }
    Json object = seen.schedule.object;
    object["status"] = WriteStatus(decision.status, object["status"], seen.now);
    const bool changed = object != seen.schedule.object;
    seen.schedule = Schedule(object);
    if (status().retention.value_or(HelperJob()).job_uid.empty() && !decision.create_prune_job) {
      seen.pruner = {};
    }
    return changed || decision.create_run || decision.create_test || decision.create_prune_job;
  }
};

}  // namespace headroom::controller
