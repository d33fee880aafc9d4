#include "operator/controller/policy/resume.h"

#include <algorithm>
#include <array>

#include "operator/controller/objects/resource.h"

namespace headroom::controller {

void Resume(Status& status) {
  status.phase = Phase::kPending;
  status.cause = {"Resumed", "going on after " + status.cause.reason};
  status.failure = {};
  status.resumed_after = status.attempts.size();
  status.completion_time.reset();
  if (status.resolver) {
    status.resolver->job.clear();
    status.resolver->earlier_failures = 0;
  }
}

RetryDecision DecideRetrySinceResume(const Status& status, int max_attempts) {
  const std::vector<AttemptRecord> recent = status.History(status.resumed_after);
  std::vector<AttemptRecord> history = status.History();
  history.resize(history.size() - recent.size());
  std::erase_if(history,
                [](const AttemptRecord& old) { return old.outcome != Outcome::kServerOomKilled; });
  if (recent.empty()) {
    if (history.empty()) return {.retry = true};
    return {.retry = true, .ceiling = Shrink(history.back().plan)};
  }
  const int earlier_kills = static_cast<int>(history.size());
  history.insert(history.end(), recent.begin(), recent.end());
  return DecideRetry(history, max_attempts + earlier_kills);
}

std::string HintToResume(const Cause& cause, const std::string& hint) {
  using enum Reason;
  constexpr std::array kAboutPlaces = {kHostUnreachable,    kUnsupportedServer, kStorageFailed,
                                       kStorageUnreachable, kFolderInUse,       kDumpNotFound,
                                       kDumpIncomplete,     kDumpDamaged,       kUnsupportedDump,
                                       kDefinitionsDiffer};
  std::string text = hint.empty() ? "Fix what the message names." : hint;
  if (Contains(cause.message, "Permission denied")) {
    text +=
        " For another user's files, set pod.securityContext.runAsUser, or fsGroup to have "
        "Kubernetes give them to that group.";
  }
  text += fmt::format(" To resume, give the annotation {} a new value.", kResumeAnnotation);
  if (std::ranges::count(kAboutPlaces, ParseEnum<Reason>(cause.reason)) > 0)
    text += " For another host, folder or dump, delete the resource and apply it again.";
  return text;
}

}  // namespace headroom::controller
