#pragma once

#include <string>
#include <string_view>
#include <tuple>

namespace headroom::kube {

// A type of namespaced object, as the API's paths name it.
struct Api {
  std::string_view prefix;
  std::string_view plural;
};

inline constexpr Api kClaims{"/api/v1", "persistentvolumeclaims"};
inline constexpr Api kEvents{"/api/v1", "events"};
inline constexpr Api kJobs{"/apis/batch/v1", "jobs"};
inline constexpr Api kLeases{"/apis/coordination.k8s.io/v1", "leases"};
inline constexpr Api kPodMetrics{"/apis/metrics.k8s.io/v1beta1", "pods"};
inline constexpr Api kPods{"/api/v1", "pods"};
inline constexpr Api kServices{"/api/v1", "services"};

// The name of one object.
struct Key {
  std::string kind;
  std::string ns;
  std::string name;

  bool operator==(const Key&) const = default;
  bool operator<(const Key& other) const {
    return std::tie(kind, ns, name) < std::tie(other.kind, other.ns, other.name);
  }
  std::string ToString() const { return kind + " " + ns + "/" + name; }
};

}  // namespace headroom::kube
