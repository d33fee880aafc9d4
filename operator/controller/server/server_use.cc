#include "operator/controller/server/server_use.h"

#include <algorithm>

#include "engine/sizing/quantity.h"

namespace headroom::controller {
namespace {

// No memory limit is this large, and sums of smaller figures cannot overflow.
constexpr Bytes kImpossibleUse = kGiB * kMiB;

std::optional<Bytes> UseOf(const ServerContainer& container, const Json& metrics) {
  for (const Json& pod : kube::At(metrics, {"items"})) {
    if (kube::Name(pod) != container.pod) continue;
    // After an OOM kill, the last sample is that of the container that died.
    const auto measured = kube::ParseTime(kube::Text(pod, {"timestamp"}));
    if (measured && measured < container.start_time) return std::nullopt;
    const Json& own = kube::Find(kube::At(pod, {"containers"}), "name", container.name);
    const auto use = ParseBytes(kube::Text(own, {"usage", "memory"}));
    return use > 0 && use < kImpossibleUse ? use : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Bytes> FullestUse(const Server& server, const Json& metrics) {
  std::optional<Bytes> fullest;
  for (const ServerContainer& container : server.containers)
    fullest = std::max(fullest, UseOf(container, metrics));
  return fullest;
}

}  // namespace headroom::controller
