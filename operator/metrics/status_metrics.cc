#include "operator/metrics/status_metrics.h"

#include <algorithm>
#include <optional>

#include "engine/base/clock.h"
#include "jobs/protocol/messages.h"
#include "operator/controller/events.h"

namespace headroom::metrics {
namespace {

using controller::Phase;
using kube::At;
using kube::Text;
using Label = prometheus::ClientMetric::Label;

std::vector<Label> With(std::vector<Label> labels, std::string_view name, std::string_view value) {
  labels.push_back({std::string(name), std::string(value)});
  return labels;
}

// Returns zero for what has not happened, so that a rule can tell "never" from a Schedule that is
// gone.
double Seconds(std::optional<kube::Time> time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time.value_or(kube::Time()));
  return static_cast<double>(whole.time_since_epoch().count());
}

// A Job that is refused, cannot start or hangs has no outcome, and is replaced after the next run.
bool RetentionFails(const kube::Json& schedule, kube::Time now) {
  if (!kube::ConditionIf(schedule, "Pruned", "False").is_null()) return true;
  const kube::Json& open = kube::ConditionIf(schedule, "Pruned", "Unknown");
  if (open.is_null()) return false;
  const kube::Time since = kube::ParseTime(Text(open, {"lastTransitionTime"})).value_or(now);
  const std::string reason = Text(open, {"reason"});
  // A Job that runs may be reading the checksums of large dumps.
  const std::chrono::hours patience(reason == "Running" ? 24 : 1);
  return !controller::IsOrdinary({reason}) || now - since > patience ||
         At(schedule, {"status", "retention", "earlierFailures"}) > 0;
}

double NumberOrZero(const kube::Json& value) { return value.is_number() ? value.get<double>() : 0; }

double Real(int64_t number) { return static_cast<double>(number); }

}  // namespace

void StatusMetrics::AddRun(const controller::Resource& run) {
  const controller::Status& status = run.status;
  const kube::Key key = run.key();
  const Labels labels = {{"kind", key.kind}, {"namespace", key.ns}, {"name", key.name}};
  ++runs_[{run.kind, status.phase}];

  Labels info = With(With(labels, "phase", NameOf(status.phase)), "reason", status.cause.reason);
  Add("headroom_run_info", "1, with a run's phase, its reason and the Schedule that made it.",
      With(info, "schedule", Text(run.object, {"metadata", "labels", controller::kScheduleLabel})),
      1);
  if (status.phase == Phase::kQueued) {
    Add("headroom_run_queued_timestamp_seconds", "When a Queued run entered its server's queue.",
        labels, Seconds(status.queue_time));
  }
  if (status.IsFinished()) {
    Add("headroom_run_completion_timestamp_seconds", "When a run finished.", labels,
        Seconds(status.completion_time));
  }
  if (status.stored_bytes) {
    Add("headroom_run_stored_bytes", "The size of the files that a finished Dump wrote.", labels,
        Real(*status.stored_bytes));
  }
  if (run.kind == JobKind::kBinlogArchive && status.phase != Phase::kSucceeded && !run.suspended())
    AddWindow(status.window.value_or(RecoveryWindow()), {labels.begin() + 1, labels.end()});
  if (status.attempts.empty()) return;
  Add("headroom_run_start_timestamp_seconds", "When a run's first attempt began.", labels,
      Seconds(status.attempts.front().start_time));
  Add("headroom_run_threads", "Threads in the plan of a run's latest attempt, over all its pods.",
      labels, status.attempts.back().plan.Sessions());
  AddProgress(status, labels);
  AddKills(status, labels);
}

void StatusMetrics::AddProgress(const controller::Status& status, const Labels& labels) {
  if (!status.progress) return;
  const Progress& progress = *status.progress;
  Add("headroom_run_rows", "Rows that a run has moved.", labels, Real(progress.rows));
  Add("headroom_run_bytes", "Bytes that a run has moved, before compression.", labels,
      Real(progress.bytes));
  if (status.phase != Phase::kRunning) return;
  Add("headroom_run_progress_ratio", "How far a Running run has come, from 0 to 1.", labels,
      progress.percent / 100.0);
  Add("headroom_run_active_threads", "Threads of a Running run that are not parked.", labels,
      progress.active_threads);
  Add("headroom_run_bytes_per_second", "How fast a Running run moves bytes, before compression.",
      labels, Real(progress.bytes_per_second));
  Add("headroom_run_admitted_bytes",
      "The server memory that a Running run's statements are charged.", labels,
      Real(progress.admitted_bytes));
  if (status.plan) {
    Add("headroom_run_server_room_bytes", "The server memory that a Running run's plan may use.",
        labels, Real(status.plan->WholeRoom()));
  }
  if (!progress.history_list_growth) return;
  Add("headroom_run_history_list_growth",
      "Transactions by which InnoDB's history list has grown since a Running dump's snapshot "
      "began.",
      labels, Real(*progress.history_list_growth));
}

void StatusMetrics::AddWindow(const RecoveryWindow& window, const Labels& labels) {
  Add("headroom_archive_window_start_timestamp_seconds",
      "The earliest moment that can be restored, or 0.", labels,
      Seconds(ParseInstant(window.start)));
  Add("headroom_archive_window_end_timestamp_seconds",
      "Up to when the archive has every commit, or 0.", labels, Seconds(ParseInstant(window.end)));
  Add("headroom_archive_broken",
      "1 while no known dump leads to the archive's end, as after a gap.", labels,
      window.problem.empty() ? 0 : 1);
  Add("headroom_archive_dumps_without_position", "The dumps that no log can go on from, up to ten.",
      labels, Real(std::ssize(window.dumps_without_position)));
}

void StatusMetrics::AddKills(const controller::Status& status, const Labels& labels) {
  for (const auto& [side, outcome] :
       {std::pair("job", Outcome::kJobOomKilled), std::pair("server", Outcome::kServerOomKilled)}) {
    int kills = 0;
    std::optional<kube::Time> last;
    for (const controller::AttemptStatus& attempt : status.attempts) {
      if (attempt.outcome != outcome) continue;
      ++kills;
      last = attempt.end_time;
    }
    Add("headroom_run_oom_kills", "Attempts of a run that ended in an OOM kill of that side.",
        With(labels, "side", side), kills);
    if (kills == 0) continue;
    Add("headroom_run_last_oom_kill_timestamp_seconds", "When the last such attempt ended.",
        With(labels, "side", side), Seconds(last));
  }
}

void StatusMetrics::AddSchedule(const kube::Json& schedule, kube::Time now) {
  const Labels labels = {{"namespace", kube::Namespace(schedule)},
                         {"schedule", kube::Name(schedule)}};
  const kube::Json& status = At(schedule, {"status"});
  const auto time = [&](std::string_view field) {
    return Seconds(kube::ParseTime(Text(status, {field})));
  };

  Add("headroom_schedule_last_success_timestamp_seconds",
      "When a run of the Schedule last succeeded, or 0.", labels, time("lastSuccessTime"));
  Add("headroom_schedule_last_due_timestamp_seconds",
      "When the last run that cron started was due, or 0.", labels, time("lastScheduleTime"));
  Add("headroom_schedule_next_due_timestamp_seconds", "When the next run is due, or 0.", labels,
      time("nextScheduleTime"));
  Add("headroom_schedule_consecutive_failures", "Runs that have failed since the last success.",
      labels, NumberOrZero(At(status, {"consecutiveFailures"})));
  Add("headroom_schedule_suspended", "1 while the Schedule is suspended.", labels,
      At(schedule, {"spec", "suspend"}) == true ? 1 : 0);
  Add("headroom_schedule_stalled", "1 while the Schedule cannot start runs.", labels,
      kube::ConditionIf(schedule, "Stalled", "True").is_null() ? 0 : 1);
  Add("headroom_schedule_retention_failed", "1 if old dumps could not be removed.", labels,
      RetentionFails(schedule, now) ? 1 : 0);
  Add("headroom_schedule_last_run_partial", "1 if the last run's dump lacks something.", labels,
      controller::IsPartialDump(controller::ReadCause(At(status, {"lastRun"}))) ? 1 : 0);
  Add("headroom_schedule_backups", "The Schedule's finished dumps that exist.", labels,
      NumberOrZero(At(status, {"backupCount"})));
  const auto backups = controller::ReadList<Backup>(status, "backups");
  Add("headroom_schedule_damaged_backups", "Those of them that are known to be damaged.", labels,
      Real(std::ranges::count(backups, BackupState::kDamaged, &Backup::state)));
  if (At(schedule, {"spec"}).contains("restoreTest")) AddRestoreTests(status, labels);
}

void StatusMetrics::AddRestoreTests(const kube::Json& status, const Labels& labels) {
  const auto time = [&](kube::FieldPath path) {
    return Seconds(kube::ParseTime(Text(status, path)));
  };
  Add("headroom_schedule_last_proven_timestamp_seconds",
      "When a restore test last proved a dump, or 0.", labels, time({"lastProvenTime"}));
  Add("headroom_schedule_last_proven_dump_timestamp_seconds", "When that dump was taken, or 0.",
      labels, time({"lastProven", "dumpTime"}));
  Add("headroom_schedule_last_restore_duration_seconds", "How long that dump took to load, or 0.",
      labels, NumberOrZero(At(status, {"lastProven", "restoreSeconds"})));
  Add("headroom_schedule_unproven_since_timestamp_seconds",
      "When the first restore test since the last proof fell due, or 0.", labels,
      time({"restoreTest", "unprovenSince"}));
  Add("headroom_schedule_restore_test_failed", "1 if the last restore test failed.", labels,
      Text(status, {"restoreTest", "lastRun", "phase"}) == NameOf(Phase::kFailed) ? 1 : 0);
}

std::vector<prometheus::MetricFamily> StatusMetrics::Families() && {
  for (const JobKind kind : controller::kKinds) {
    for (size_t index = 0; index < EnumNames(Phase()).size(); ++index) {
      const auto phase = static_cast<Phase>(index);
      Add("headroom_runs", "Runs by kind and phase.",
          With(With({}, "kind", NameOf(kind)), "phase", NameOf(phase)), runs_[{kind, phase}]);
    }
  }
  std::vector<prometheus::MetricFamily> families;
  families.reserve(families_.size());
  for (auto& [name, family] : families_) families.push_back(std::move(family));
  return families;
}

void StatusMetrics::Add(std::string_view name, std::string_view help, Labels labels, double value) {
  prometheus::MetricFamily& family = families_[name];
  if (family.metric.empty()) {
    family = {std::string(name), std::string(help), prometheus::MetricType::Gauge};
  }
  family.metric.push_back({.label = std::move(labels), .gauge = {value}});
}

}  // namespace headroom::metrics
