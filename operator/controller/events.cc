#include "operator/controller/events.h"

#include <algorithm>

namespace headroom::controller {
namespace {

constexpr size_t kEventMessageBytes = 1024;
constexpr auto kOrdinaryReasons =
    Spellings("Starting", "Running", "ServerBusy", "Stopping", "CheckingServer", "Suspended",
              "Succeeded", "AlreadyDone");

bool IsTrouble(const Cause& cause) {
  return std::ranges::count(kOrdinaryReasons, cause.reason) == 0;
}

}  // namespace

std::vector<Json> EventsFor(const Resource& resource, const Status& next, Time now) {
  const Status& before = resource.status;
  const Json& object = resource.object;
  const std::string timestamp = kube::FormatTime(std::chrono::floor<std::chrono::seconds>(now));
  std::vector<Json> events;
  const auto add = [&](const Cause& cause) {
    const std::string name = fmt::format("{}.{:x}", kube::Uid(object),
                                         now.time_since_epoch().count() + std::ssize(events));
    events.push_back({{"metadata", {{"name", name}, {"namespace", kube::Namespace(object)}}},
                      {"involvedObject",
                       {{"apiVersion", kApiVersion},
                        {"kind", NameOf(resource.kind)},
                        {"namespace", kube::Namespace(object)},
                        {"name", kube::Name(object)},
                        {"uid", kube::Uid(object)}}},
                      {"type", IsTrouble(cause) ? "Warning" : "Normal"},
                      {"reason", cause.reason},
                      {"message", Abbreviate(cause.message, kEventMessageBytes)},
                      {"source", {{"component", "headroom-operator"}}},
                      {"firstTimestamp", timestamp},
                      {"lastTimestamp", timestamp},
                      {"count", 1}});
  };

  const bool was_blind = before.server && !before.server->memory_limit;
  if (next.server && !next.server->memory_limit && !was_blind) {
    add({"ServerMemoryUnknown", next.server->source.message});
  }
  const bool attempt_ended = next.History().size() > before.History().size();
  if (next.attempts.size() > before.attempts.size()) {
    add({"Starting", next.cause.message});
  } else if (attempt_ended || next.cause.reason != before.cause.reason) {
    add(next.cause);
  }
  return events;
}

}  // namespace headroom::controller
