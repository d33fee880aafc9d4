#pragma once

// These functions go from `spec.database` to the server's pods, memory limit, readiness and OOM
// kills. Nothing here does I/O.

#include <string>
#include <vector>

#include "operator/controller/objects/status.h"

namespace headroom::controller {

// What a host name means to the cluster's DNS, if that Service exists.
struct ServiceName {
  std::string ns;
  std::string service;
  std::string hostname;  // It names one pod of a headless Service, or is empty.

  bool operator==(const ServiceName&) const = default;
};

// Returns the Services that `host` may mean for a pod in `ns`, in the order that its resolver tries
// them.
std::vector<ServiceName> ServiceNames(std::string_view host, const std::string& ns);

// Returns the server's id as far as the spec alone tells.
std::string GuessServerId(const Json& database, const std::string& ns);

// What the API server holds about a database.
struct ServerObjects {
  std::string host;  // The host from the spec, or the name that an ExternalName Service stands for.
  Json service;      // It is null if the host is not a Service.
  std::string hostname;
  std::string selector;  // It is empty if nothing selects pods.
  std::vector<Json> pods;
  std::string closed_namespace;  // Where the Service might be, if the operator may not look there.
  // The pods that were the server's when the attempt began, and are no longer selected.
  std::vector<Json> former_pods;
};

struct ServerKill {
  std::string container_id;
  std::string description;
  std::string pod;  // It is NAMESPACE/NAME.
  Time time;
};

// The database's container in one of the server's pods.
struct ServerContainer {
  std::string pod;
  std::string name;
  std::optional<Time> start_time;  // It is empty unless the container runs.
};

struct Server {
  ServerStatus status;
  bool selects_pods = false;
  bool ready = true;  // It is false only when its pods show that it takes no connections.
  std::vector<ServerKill> kills;
  // The ids under which restarts that are already over could yet come to count as kills.
  std::vector<std::string> past_restarts;
  // Where its pods are, what selects them, and their containers as far as those can be told.
  std::string pods_namespace;
  std::string selector;
  std::vector<ServerContainer> containers;
};

Server InspectServer(const Json& database, const std::string& ns, const ServerObjects& objects);

}  // namespace headroom::controller
