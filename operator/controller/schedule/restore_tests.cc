#include "operator/controller/schedule/restore_tests.h"

#include "operator/controller/schedule/catalogue.h"
#include "operator/controller/schedule/runs.h"

namespace headroom::controller {
namespace {

void RecordTest(const FinishedRun& test, ScheduleDecision& decision) {
  RestoreTests& tests = decision.status.tests;
  if (tests.active && tests.active->name == test.name) tests.active.reset();
  if (tests.due && tests.due->name == test.name) tests.due.reset();
  tests.last = test;
  decision.status.retention_due = true;
  decision.irreversible = true;
  decision.events.push_back(
      {test.succeeded ? "RestoreTestSucceeded" : "RestoreTestFailed",
       fmt::format("{}: {}: {}", test.name, test.cause.reason, test.cause.message)});
}

void FailTest(const ActiveRun& test, const Cause& cause, Time now, ScheduleDecision& decision) {
  RecordTest({test.name, false, cause, std::chrono::floor<std::chrono::seconds>(now)}, decision);
}

// The test of an older dump can end last, if it was resumed.
void RecordProof(const ProvenDump& proven, ScheduleStatus& status) {
  if (status.last_proven && proven.proof.dump_time < status.last_proven->proof.dump_time) return;
  status.last_proven = proven;
  status.tests.unproven_since = status.tests.due ? std::optional(proven.time) : std::nullopt;
  ListProof(status);
}

void FollowActiveTest(const ScheduleObservation& seen, ActiveRun& active,
                      ScheduleDecision& decision) {
  std::optional<DumpToTest>& due = decision.status.tests.due;
  const bool is_due = due && due->name == active.name;
  if (const Resource* test = FindRun(seen.tests, active.name)) {
    active.uid = kube::Uid(test->object);
    if (is_due) due.reset();
    return;
  }
  decision.irreversible = true;
  if (!active.uid.empty())
    return FailTest(active, {"RunDeleted", "it was deleted before it finished"}, seen.now,
                    decision);
  // A newer dump has taken its place.
  if (!is_due) return decision.status.tests.active.reset();
  if (!seen.test_rejection.empty())
    return FailTest(active, {"RunRejected", seen.test_rejection}, seen.now, decision);
  decision.create_test = true;
}

}  // namespace

void CountForTest(const ScheduleObservation& seen, const Resource& dump, RestoreTests& tests) {
  if (!seen.schedule.tests_restores()) return;
  const int every =
      ReadOptional<int>(kube::At(seen.schedule.spec(), {"restoreTest"}), "every").value_or(1);
  const bool last_failed = tests.last && !tests.last->succeeded;
  if (++tests.untested_dumps < every && !last_failed) return;
  tests.untested_dumps = 0;
  tests.due = DumpToTest{kube::Name(dump.object), kube::At(dump.spec(), {"to"})};
  if (!tests.unproven_since) tests.unproven_since = dump.status.completion_time;
}

void FollowTests(const ScheduleObservation& seen, ScheduleDecision& decision) {
  RestoreTests& tests = decision.status.tests;
  if (!seen.schedule.tests_restores()) {
    tests = {};
    return TrimHistory(seen.schedule, seen.tests, decision);
  }
  for (const Resource* test : NewlyFinished(seen.tests, tests.active, tests.last, seen.now)) {
    const FinishedRun result = ResultOfRun(*test, seen.now);
    RecordTest(result, decision);
    if (const auto& proof = test->status.proof; proof && result.succeeded)
      RecordProof({result.name, *proof, result.completion_time}, decision.status);
  }
  if (tests.active) FollowActiveTest(seen, *tests.active, decision);
  if (!tests.active) {
    tests.active = FindResumed(seen.tests);
    if (tests.active) decision.irreversible = true;
  }
  // A test goes only once the stored status has its result.
  if (tests.last == seen.schedule.status.tests.last)
    TrimHistory(seen.schedule, seen.tests, decision);
}

void StartTest(const ScheduleObservation& seen, ScheduleDecision& decision) {
  RestoreTests& tests = decision.status.tests;
  if (!tests.due || seen.schedule.suspended()) return;
  const std::string name = tests.due->name;
  // Its spec may be at fault, and a corrected one reaches only a new test.
  if (tests.active && tests.active->name != name) {
    const Resource* test = FindRun(seen.tests, tests.active->name);
    if (test == nullptr || !CannotStart(*test, seen.now)) return;
    decision.Delete(*test);
    const Cause& blocker = test->status.cause;
    FailTest(*tests.active,
             {blocker.reason, "it could not start when the next test was due: " + blocker.message},
             seen.now, decision);
  }
  if (tests.active) return;
  tests.active = {.name = name};
  decision.irreversible = true;
  decision.events.push_back({"RestoreTestStarted", "starting RestoreTest " + name});
}

}  // namespace headroom::controller
