#include "operator/controller/schedule/runs.h"

#include <algorithm>

#include "operator/controller/events.h"

namespace headroom::controller {
namespace {

constexpr int kDefaultHistory = 3;
constexpr std::chrono::minutes kLongestBlock{30};

bool SawServerKilled(const Resource& run) {
  return std::ranges::count(run.status.History(), Outcome::kServerOomKilled,
                            &AttemptRecord::outcome) > 0;
}

// The oldest comes first.
std::vector<const Resource*> FinishedAmong(const std::vector<Resource>& runs) {
  std::vector<const Resource*> finished;
  for (const Resource& run : runs) {
    if (run.IsSettled()) finished.push_back(&run);
  }
  std::ranges::sort(finished, {}, [](const Resource* run) {
    return std::pair(run->status.completion_time, kube::Name(run->object));
  });
  return finished;
}

}  // namespace

const Resource* FindRun(const std::vector<Resource>& runs, const std::string& name) {
  const auto found =
      std::ranges::find(runs, name, [](const Resource& run) { return kube::Name(run.object); });
  return found == runs.end() ? nullptr : &*found;
}

std::vector<const Resource*> NewlyFinished(const std::vector<Resource>& runs,
                                           const std::optional<ActiveRun>& active,
                                           const std::optional<FinishedRun>& last, Time now) {
  std::vector<const Resource*> finished = FinishedAmong(runs);
  std::erase_if(finished, [&](const Resource* run) {
    const bool is_active = active && active->name == kube::Name(run->object);
    return !is_active && last && run->status.completion_time.value_or(now) <= last->completion_time;
  });
  return finished;
}

FinishedRun ResultOfRun(const Resource& run, Time now) {
  const Status& ended = run.status;
  return {kube::Name(run.object), ended.phase == Phase::kSucceeded, ended.cause,
          ended.completion_time.value_or(now)};
}

std::optional<ActiveRun> FindResumed(const std::vector<Resource>& runs) {
  const auto resumed = std::ranges::find_if_not(runs, &Resource::IsSettled);
  if (resumed == runs.end()) return std::nullopt;
  return ActiveRun{kube::Name(resumed->object), kube::Uid(resumed->object)};
}

bool CannotStart(const Resource& run, Time now) {
  const Status& status = run.status;
  const bool blocked = !IsOrdinary(status.cause) || status.cause.reason == "WaitingForDump";
  if (!blocked || status.IsNew() || status.IsFinished()) return false;
  if (std::ranges::none_of(status.attempts, &AttemptStatus::ran))
    return status.phase == Phase::kPending || status.phase == Phase::kQueued;
  const AttemptStatus& last = status.attempts.back();
  const Time active =
      std::max(last.end_time.value_or(last.start_time), status.progress_time.value_or(Time()));
  // Later runs take their cap from one that saw the server killed.
  return now - active > kLongestBlock && !SawServerKilled(run);
}

void TrimHistory(const Schedule& schedule, const std::vector<Resource>& runs,
                 ScheduleDecision& decision) {
  const Json& history = kube::At(schedule.spec(), {"history"});
  int succeeded = ReadOptional<int>(history, "succeeded").value_or(kDefaultHistory);
  int failed = ReadOptional<int>(history, "failed").value_or(kDefaultHistory);
  bool kill_is_on_record = false;
  const std::vector<const Resource*> finished = FinishedAmong(runs);
  for (size_t i = finished.size(); i-- > 0;) {
    const Resource& run = *finished[i];
    int& room = run.status.phase == Phase::kSucceeded ? succeeded : failed;
    // Later runs take their cap from the last one that saw the server OOM-killed.
    const bool holds_cap = !kill_is_on_record && SawServerKilled(run);
    kill_is_on_record = kill_is_on_record || holds_cap;
    if (room-- <= 0 && !holds_cap) decision.Delete(run);
  }
}

}  // namespace headroom::controller
