#pragma once

// These types hold a Schedule and its status, which is all that the operator remembers of it across
// a restart.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "operator/controller/objects/resource.h"

namespace headroom::controller {

inline constexpr std::string_view kScheduleKind = "Schedule";
inline constexpr kube::Api kSchedules{"/apis/headroom.dev/v1alpha1", "schedules"};
inline constexpr std::string_view kRunNowAnnotation = "headroom.dev/run-now";

enum class SchedulePhase { kScheduled, kRunning, kSuspended, kInvalid };
constexpr auto EnumNames(SchedulePhase /*tag*/) {
  return Spellings("Scheduled", "Running", "Suspended", "Invalid");
}

// The run under way. It is recorded before its resource is created.
struct ActiveRun {
  std::string name;
  std::string uid;  // It is empty until the resource has been seen.
  // While it is set, the resource is not created, and the helper Job removes only debris.
  bool awaits_room = false;
};

struct FinishedRun {
  std::string name;
  bool succeeded = false;
  Cause cause;
  Time completion_time;

  bool operator==(const FinishedRun&) const = default;
};

// A dump that is to be tested. Its RestoreTest gets its name.
struct DumpToTest {
  std::string name;
  Json from;  // Where it is, which the template may no longer say.
};

struct RestoreTests {
  int untested_dumps = 0;  // The successful dumps since one was last chosen.
  // It is kept until its RestoreTest has been seen, or a newer dump takes its place.
  std::optional<DumpToTest> due;
  std::optional<ActiveRun> active;
  std::optional<FinishedRun> last;
  std::optional<Time> unproven_since;  // When the first test since the last proof fell due.
};

struct ProvenDump {
  std::string name;
  Proof proof;
  Time time;  // When its test ended.
};

struct ScheduleStatus {
  int64_t observed_generation = -1;
  SchedulePhase phase = SchedulePhase::kScheduled;
  Cause cause;
  std::optional<Time> next_schedule_time;  // A run is owed once this has passed.
  std::optional<Time> last_schedule_time;
  std::optional<Time> last_success_time;
  std::optional<Time> last_failure_time;
  int consecutive_failures = 0;
  std::string last_run_now;
  std::optional<ActiveRun> active;
  std::optional<FinishedRun> last_run;
  std::optional<HelperJob> retention;
  bool retention_due = false;
  std::vector<std::string> spared;  // The folders that Imports needed when that Job was created.
  std::vector<std::string> debris;  // The failed runs whose folders may hold unfinished dumps.
  std::vector<Backup> backups;      // The newest comes first.
  int64_t unlisted_backups = 0;     // How many older ones there are.
  RestoreTests tests;
  std::optional<ProvenDump> last_proven;
};

ScheduleStatus ReadScheduleStatus(const Json& json);

// Derives the conditions from `status`. `previous` supplies their transition times.
Json WriteStatus(const ScheduleStatus& status, const Json& previous, Time now);

// A Schedule as it was read.
struct Schedule {
  explicit Schedule(Json json)
      : object(std::move(json)), status(ReadScheduleStatus(kube::At(object, {"status"}))) {}

  const Json& spec() const { return kube::At(object, {"spec"}); }
  bool suspended() const { return kube::At(spec(), {"suspend"}) == true; }
  bool tests_restores() const { return spec().contains("restoreTest"); }
  JobKind run_kind() const {
    return ParseEnum<JobKind>(kube::Text(spec(), {"template", "kind"})).value_or(JobKind::kDump);
  }

  Json object;
  ScheduleStatus status;
};

}  // namespace headroom::controller
