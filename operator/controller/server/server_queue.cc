#include "operator/controller/server/server_queue.h"

#include <algorithm>

#include "operator/controller/server/server.h"

namespace headroom::controller {
namespace {

constexpr std::chrono::seconds kPatience{10};
// The patience towards resources whose pods could not start either, so that they do not take turns
// at full speed.
constexpr std::chrono::seconds kPatienceAmongBlocked{60};

std::optional<Plan> SurvivingPlan(const std::vector<AttemptRecord>& history) {
  std::optional<Plan> plan;
  for (const AttemptRecord& attempt : history) {
    if (attempt.outcome == Outcome::kServerOomKilled) plan = Shrink(attempt.plan);
    if (plan && attempt.outcome == Outcome::kSucceeded) plan = LowerOf(*plan, attempt.plan);
  }
  return plan;
}

}  // namespace

ServerStatus ServerOf(const Json& object) {
  const Json& known = kube::At(object, {"status", "server"});
  if (known.is_null()) {
    return {.id = GuessServerId(kube::At(object, {"spec", "database"}), kube::Namespace(object))};
  }
  return {.id = kube::Text(known, {"id"}), .pods = known.value("pods", std::vector<std::string>())};
}

bool WaitsForServer(const Resource& resource) {
  const Status& status = resource.status;
  return !status.IsFinished() && !resource.suspended() && (status.queue_time || status.IsNew());
}

Time QueueTime(const Resource& resource, Time now) {
  if (!resource.status.IsNew()) return now;
  // Creation times are whole seconds. Within one, the order in which we saw them decides.
  const Time created = resource.creation_time();
  return std::clamp(now, created, created + std::chrono::microseconds(999'999));
}

std::optional<std::string> WhoIsAhead(const Resource& resource, Time queue_time,
                                      const Neighbours& neighbours) {
  const std::pair own_place(queue_time, resource.key());
  std::pair first = own_place;
  for (const Resource& other : neighbours.resources) {
    if (other.status.HasOpenAttempt()) return other.key().ToString();
    if (!WaitsForServer(other)) continue;
    first = std::min(first, {other.status.queue_time.value_or(other.creation_time()), other.key()});
  }
  if (first != own_place) return first.second.ToString();
  if (neighbours.pods.empty()) return std::nullopt;
  const Json& pod = neighbours.pods.front();
  return kube::Key{"pod", kube::Namespace(pod), kube::Name(pod)}.ToString();
}

bool ShouldGiveWay(std::chrono::microseconds waited, const Neighbours& neighbours) {
  return std::ranges::any_of(neighbours.resources, [&](const Resource& other) {
    return other.status.phase == Phase::kQueued &&
           waited >= (other.status.gave_way ? kPatienceAmongBlocked : kPatience);
  });
}

std::optional<InheritedPlan> InheritedCeiling(const ServerStatus& server,
                                              const Neighbours& neighbours) {
  std::optional<InheritedPlan> inherited;
  for (const Resource& other : neighbours.resources) {
    const std::optional<Plan> plan = SurvivingPlan(other.status.History());
    if (!plan || !other.status.server) continue;
    const std::optional<Bytes> limit_then = other.status.server->memory_limit;
    if (limit_then && server.memory_limit > limit_then) continue;
    const Plan lower = inherited ? LowerOf(inherited->ceiling, *plan) : *plan;
    if (!inherited || lower != inherited->ceiling) inherited = {lower, other.key().ToString()};
  }
  return inherited;
}

Plan LowerOf(const Plan& a, const Plan& b) {
  const int sessions = std::min(a.Sessions(), b.Sessions());
  const int threads = std::min(a.threads, b.threads);
  const int pods = std::min(sessions / threads, std::max(a.pods, b.pods));
  return {.threads = threads,
          .buffer_bytes = std::min(a.buffer_bytes, b.buffer_bytes),
          .batch_bytes = std::min(a.batch_bytes, b.batch_bytes),
          .session_quota = std::min(a.session_quota, b.session_quota),
          .server_room = std::min(a.WholeRoom(), b.WholeRoom()) / pods,
          .limited_by = LimitedBy::kEarlierAttempt,
          .pods = pods};
}

}  // namespace headroom::controller
