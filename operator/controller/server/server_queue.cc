#include "operator/controller/server/server_queue.h"

#include <algorithm>

#include "operator/controller/server/server.h"

namespace headroom::controller {
namespace {

constexpr std::chrono::seconds kPatience{10};
// The patience towards strangers, and towards resources whose pods could not start either. A new
// node or a volume's move takes minutes, and would never come about if they took turns sooner.
constexpr std::chrono::minutes kLongPatience{10};

bool IsStranger(const Json& other, const Resource& resource, const ServerStatus& server) {
  const std::string ns = kube::Namespace(other);
  return ns != kube::Namespace(resource.object) &&
         std::ranges::none_of(server.pods,
                              [&](const std::string& pod) { return pod.starts_with(ns + "/"); });
}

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

// Once its Job has gone, nothing tells a pod from a forged one, but by then it is being deleted.
bool HoldsServer(const Json& pod, const Json& job, const Resource& resource,
                 const ServerStatus& server) {
  if (kube::ControllerOf(pod).is_null()) return false;
  return kube::IsDeleting(pod) || (!job.is_null() && !IsStranger(pod, resource, server));
}

Turn FindTurn(const Resource& resource, const ServerStatus& server, Time queue_time,
              const Neighbours& neighbours, Time now) {
  // Each one that is on the server adds to the wait, so that a long queue does not start at once.
  const int64_t holders = std::ranges::count_if(
      neighbours.resources, [](const Resource& other) { return other.status.HasOpenAttempt(); });
  const auto& attempts = resource.status.attempts;
  const Time since =
      attempts.empty() ? queue_time : std::max(queue_time, attempts.back().end_time.value_or(now));
  const bool minds_strangers =
      now - since < std::max<int64_t>(holders, 1) * neighbours.patience_with_strangers;
  const std::pair own_place(queue_time, resource.key());
  std::pair first = own_place;
  std::string shared_with;
  for (const Resource& other : neighbours.resources) {
    const bool holds = other.status.HasOpenAttempt();
    if (!minds_strangers && IsStranger(other.object, resource, server)) {
      if (holds) shared_with = other.key().ToString();
    } else if (holds) {
      return {.ahead = other.key().ToString()};
    } else if (WaitsForServer(other)) {
      first =
          std::min(first, {other.status.queue_time.value_or(other.creation_time()), other.key()});
    }
  }
  if (first != own_place) return {.ahead = first.second.ToString()};
  for (const Json& pod : neighbours.pods) {
    if (minds_strangers || !IsStranger(pod, resource, server))
      return {.ahead = kube::Key{"pod", kube::Namespace(pod), kube::Name(pod)}.ToString()};
  }
  return {.shared_with = shared_with};
}

bool ShouldGiveWay(const Resource& resource, std::chrono::microseconds waited,
                   const Neighbours& neighbours) {
  const ServerStatus server = ServerOf(resource.object);
  return std::ranges::any_of(neighbours.resources, [&](const Resource& other) {
    const bool may_wait = other.status.gave_way || IsStranger(other.object, resource, server);
    return other.status.phase == Phase::kQueued && waited >= (may_wait ? kLongPatience : kPatience);
  });
}

std::optional<InheritedPlan> InheritedCeiling(const Resource& resource, const ServerStatus& server,
                                              const Neighbours& neighbours) {
  std::optional<InheritedPlan> inherited;
  for (const Resource& other : neighbours.resources) {
    if (IsStranger(other.object, resource, server) &&
        std::ranges::none_of(other.status.attempts, &AttemptStatus::saw_kill))
      continue;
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
