#include "operator/controller/events.h"

#include <algorithm>

namespace headroom::controller {
namespace {

constexpr size_t kEventMessageBytes = 1024;
constexpr auto kOrdinaryReasons =
    Spellings("Starting", "Running", "ServerBusy", "Stopping", "CheckingServer", "Suspended",
              "Succeeded", "AlreadyDone", "Resumed", "WaitingForDump", "WaitingForWindow",
              "Resolving", "SourcePinned", "RunStarted", "RunSucceeded", "Pruned", "CleaningUp",
              "CleanedUp", "RestoreTestStarted", "RestoreTestSucceeded");

}  // namespace

bool IsOrdinary(const Cause& cause) {
  return std::ranges::count(kOrdinaryReasons, cause.reason) > 0;
}

std::vector<Json> EventsAbout(std::string_view kind, const Json& object,
                              const std::vector<Cause>& causes, Time now) {
  std::vector<Json> events;
  for (const Cause& cause : causes) {
    const std::string name = fmt::format("{}.{:x}", kube::Uid(object),
                                         now.time_since_epoch().count() + std::ssize(events));
    events.push_back({{"metadata", {{"name", name}, {"namespace", kube::Namespace(object)}}},
                      {"involvedObject",
                       {{"apiVersion", kApiVersion},
                        {"kind", kind},
                        {"namespace", kube::Namespace(object)},
                        {"name", kube::Name(object)},
                        {"uid", kube::Uid(object)}}},
                      {"type", IsOrdinary(cause) ? "Normal" : "Warning"},
                      {"reason", cause.reason},
                      {"message", Abbreviate(cause.message, kEventMessageBytes)},
                      {"source", {{"component", "headroom-operator"}}},
                      {"firstTimestamp", Timestamp(now)},
                      {"lastTimestamp", Timestamp(now)},
                      {"count", 1}});
  }
  return events;
}

std::vector<Json> EventsFor(const Resource& resource, const Status& next, Time now) {
  const Status& before = resource.status;
  std::vector<Cause> causes;
  const bool was_blind = before.server && !before.server->memory_limit;
  if (next.server && !next.server->memory_limit && !was_blind) {
    causes.push_back({"ServerMemoryUnknown", next.server->source.message});
  }
  const bool attempt_ended = next.History().size() > before.History().size();
  if (next.attempts.size() > before.attempts.size()) {
    causes.push_back({"Starting", next.cause.message});
  } else if (attempt_ended || next.cause.reason != before.cause.reason) {
    causes.push_back(next.cause);
  }
  if (next.clean_up && next.scratch != before.scratch) {
    if (next.scratch == Scratch::kLeft) causes.push_back(next.clean_up->cause);
    if (next.scratch == Scratch::kDropped && before.IsCleaningUp())
      causes.push_back({"CleanedUp", next.clean_up->cause.message});
  }
  return EventsAbout(NameOf(resource.kind), resource.object, causes, now);
}

std::vector<Json> EventsForDeletion(const Resource& resource, Time now) {
  const Status& status = resource.status;
  const Progress progress = status.progress.value_or(Progress());
  const bool is_whole =
      status.phase == Phase::kSucceeded || (status.phase == Phase::kFailed && progress.rows == 0);
  if (resource.kind != JobKind::kImport || status.attempts.empty() || is_whole ||
      resource.spec().value("dryRun", false))
    return {};
  const bool swaps = resource.spec().value("ifExists", "") == NameOf(IfExists::kSwap);
  const Cause cause{
      "DeletedUnfinished",
      fmt::format(
          "The Import was deleted before it finished, so {}. It had last reported {} and {} "
          "of {} done. Apply it again under the same name to go on where it stopped.",
          swaps ? "the live tables serve on, and what it loaded still takes disk"
                : "its tables may be partly loaded, and lack their indexes and triggers",
          Count(progress.rows, "row"), progress.tables_done,
          Count(progress.tables_total, "table"))};
  return EventsAbout(NameOf(resource.kind), resource.object, {cause}, now);
}

}  // namespace headroom::controller
