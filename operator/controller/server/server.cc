#include "operator/controller/server/server.h"

#include <algorithm>
#include <sstream>

#include "engine/sizing/quantity.h"
#include "jobs/protocol/spec.h"
#include "operator/controller/server/proxies.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

std::vector<std::string> DnsLabels(std::string_view host) {
  std::vector<std::string> labels;
  std::istringstream stream(ToLower(host));
  for (std::string label; std::getline(stream, label, '.');) labels.push_back(label);
  return labels;
}

bool IsDnsLabel(const std::string& label) {
  return !label.empty() &&
         label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

int PortOf(const Json& database) { return database.value("port", DatabaseSpec().port); }

std::string ServiceId(const ServiceName& name, int port) {
  return fmt::format("{}{}{}.{}:{}", name.hostname, name.hostname.empty() ? "" : ".", name.service,
                     name.ns, port);
}

std::string HostId(std::string_view host, const std::string& ns, int port) {
  const std::vector<ServiceName> names = ServiceNames(host, ns);
  if (names.size() == 1) return ServiceId(names.front(), port);
  return fmt::format("{}:{}", fmt::join(DnsLabels(host), "."), port);
}

// Returns the number or name of the container port that the connection reaches.
Json TargetPort(const Json& service, int port) {
  for (const Json& entry : At(service, {"spec", "ports"})) {
    if (At(entry, {"port"}) == port) return entry.value("targetPort", Json(port));
  }
  return port;
}

// Returns the database's container, or null if it cannot be identified.
const Json& DatabaseContainer(const Json& pod, const Json& database, const Json& service) {
  const Json& containers = At(pod, {"spec", "containers"});
  if (database.contains("container")) {
    return kube::Find(containers, "name", Text(database, {"container"}));
  }
  const Json target = TargetPort(service, PortOf(database));
  for (const Json& container : containers) {
    if (IsProxyContainer(container)) continue;
    if (containers.size() == 1) return container;
    for (const Json& port : At(container, {"ports"})) {
      if (At(port, {"containerPort"}) == target || At(port, {"name"}) == target) return container;
    }
  }
  for (const std::string_view name : {"tidb", "mariadb", "mysqld", "pxc"}) {
    if (const Json& named = kube::Find(containers, "name", name); !named.is_null()) return named;
  }
  return kube::Find(containers, "name", "mysql");
}

std::string PathOf(const Json& pod) { return kube::Namespace(pod) + "/" + kube::Name(pod); }

const Json& StateOf(const Json& pod, const Json& container) {
  return kube::Find(At(pod, {"status", "containerStatuses"}), "name", Text(container, {"name"}));
}

// During a resize the spec and the status differ; and the pod as a whole may have a limit.
std::optional<Bytes> ContainerLimit(const Json& pod, const Json& container, const Json& state) {
  std::optional<Bytes> smallest;
  for (const Json* holder : {&container, &state, &At(pod, {"spec"})}) {
    const auto limit = ParseBytes(Text(*holder, {"resources", "limits", "memory"}));
    if (limit && *limit > 0 && (!smallest || *limit < *smallest)) smallest = limit;
  }
  return smallest;
}

// A kill shows in `state` until the container restarts, and in `lastState` from some time before.
void CollectKills(const Json& pod, const Json& state, std::vector<ServerKill>& kills) {
  for (const std::string_view field : {"state", "lastState"}) {
    const Json& ended = At(state, {field, "terminated"});
    const std::string reason = Text(ended, {"reason"});
    const bool certain = reason == "OOMKilled" && At(ended, {"exitCode"}) != 0;
    const bool likely =
        reason == "Error" && At(ended, {"exitCode"}) == 137 && !kube::IsDeleting(pod);
    if (!certain && !likely) continue;
    kills.push_back(
        {Text(ended, {"containerID"}),
         fmt::format("container {} of the database pod {} was {}", Text(state, {"name"}),
                     PathOf(pod), certain ? "OOM-killed" : "killed, probably for memory"),
         PathOf(pod), ReadTime(ended, "finishedAt").value_or(Time())});
  }
}

// The kubelet can collect a dead container, and with it the cause of its end, within seconds.
void CollectUnexplainedRestart(const Json& pod, const Json& state, Server& server) {
  if (At(state, {"restartCount"}) < 1) return;
  const std::string id = "before " + Text(state, {"containerID"});
  server.past_restarts.push_back(id);
  if (!At(state, {"lastState", "terminated"}).is_null()) return;
  server.kills.push_back(
      {id,
       fmt::format("container {} of the database pod {} restarted with no cause on record, "
                   "probably for memory",
                   Text(state, {"name"}), PathOf(pod)),
       PathOf(pod), ReadTime(At(state, {"state", "running"}), "startedAt").value_or(Time())});
}

Cause WhyNoPods(const Json& database, const ServerObjects& objects) {
  if (!objects.selector.empty()) {
    return {"PodsNotFound", fmt::format("no pod matches {} ({})",
                                        database.contains("podSelector")
                                            ? "database.podSelector"
                                            : "the selector of Service " + objects.host,
                                        objects.selector)};
  }
  if (!objects.closed_namespace.empty()) {
    return {
        "NotDiscoverable",
        fmt::format("the operator may not look for {} in namespace {}; if it is a Service there, "
                    "add that to the chart's databaseNamespaces, or else set database.memoryLimit",
                    objects.host, objects.closed_namespace)};
  }
  return {"NotDiscoverable",
          fmt::format("{} is not a Service that selects pods; set database.memoryLimit, or "
                      "database.podSelector if the server runs in this cluster",
                      objects.host)};
}

// Lowers `status` to the limit of `pod`. Until some pod has a limit, its source says why not.
void ConsiderLimit(const Json& pod, const Json& container, const Json& state,
                   ServerStatus& status) {
  const std::string pod_name = PathOf(pod);
  const std::string where =
      fmt::format("container {} of pod {}", Text(container, {"name"}), pod_name);
  const std::optional<Bytes> limit = ContainerLimit(pod, container, state);
  if (!container.is_null() && limit) {
    if (status.memory_limit && *status.memory_limit <= *limit) return;
    status.memory_limit = limit;
    status.source = {"Discovered",
                     fmt::format("{} is limited to {}", where, FormatQuantity(*limit))};
  } else if (!status.memory_limit && container.is_null()) {
    status.source = {"ContainerNotFound",
                     fmt::format("set database.container to the name of the container of pod {} "
                                 "that runs the database",
                                 pod_name)};
  } else if (!status.memory_limit) {
    status.source = {"NoLimit", where + " has no memory limit; set one, or database.memoryLimit"};
  }
}

}  // namespace

std::vector<ServiceName> ServiceNames(std::string_view host, const std::string& ns) {
  std::vector<std::string> labels = DnsLabels(host);
  if (!std::ranges::all_of(labels, IsDnsLabel)) return {};
  bool qualified = false;
  for (const size_t index : {2, 3}) {
    if (index >= labels.size() || labels[index] != "svc") continue;
    labels.resize(index);
    qualified = true;
  }
  if (!qualified && host.ends_with('.')) return {};
  switch (labels.size()) {
    case 1:
      return {{ns, labels[0]}};
    case 2:
      if (qualified) return {{labels[1], labels[0]}};
      return {{ns, labels[1], labels[0]}, {labels[1], labels[0]}};
    case 3:
      return {{labels[2], labels[1], labels[0]}};
    default:
      return {};
  }
}

std::string GuessServerId(const Json& database, const std::string& ns) {
  return HostId(Text(database, {"host"}), ns, PortOf(database));
}

Server InspectServer(const Json& database, const std::string& ns, const ServerObjects& objects) {
  const Json& service = objects.service;
  Server server;
  ServerStatus& status = server.status;
  status.id = service.is_null()
                  ? HostId(objects.host, ns, PortOf(database))
                  : ServiceId({kube::Namespace(service), kube::Name(service), objects.hostname},
                              PortOf(database));
  status.source = WhyNoPods(database, objects);

  const auto collect_kills = [&](const Json& pod, const Json& state) {
    CollectUnexplainedRestart(pod, state, server);
    CollectKills(pod, state, server.kills);
  };
  for (const Json& pod : objects.former_pods)
    collect_kills(pod, StateOf(pod, DatabaseContainer(pod, database, service)));

  bool any_ready = false;
  for (const Json& pod : objects.pods) {
    if (!objects.hostname.empty() && Text(pod, {"spec", "hostname"}) != objects.hostname) continue;
    const Json& container = DatabaseContainer(pod, database, service);
    const Json& state = StateOf(pod, container);
    collect_kills(pod, state);

    const std::string phase = Text(pod, {"status", "phase"});
    if (kube::IsDeleting(pod) || phase == "Succeeded" || phase == "Failed") continue;
    any_ready = any_ready || !kube::ConditionIf(pod, "Ready", "True").is_null();
    if (container.is_null() &&
        std::ranges::any_of(At(pod, {"spec", "containers"}), IsProxyContainer)) {
      status.source = {"BehindProxy",
                       fmt::format("pod {} is a proxy; set database.podSelector to the labels of "
                                   "the servers behind it, or database.memoryLimit",
                                   PathOf(pod))};
      continue;
    }
    status.pods.push_back(PathOf(pod));
    ConsiderLimit(pod, container, state, status);
    if (container.is_null()) continue;
    server.pods_namespace = kube::Namespace(pod);
    server.containers.push_back({kube::Name(pod), Text(container, {"name"}),
                                 kube::ParseTime(Text(state, {"state", "running", "startedAt"}))});
  }
  server.selector = objects.selector;
  // A Service without pods leads nowhere; a podSelector without pods may only be misspelt.
  server.selects_pods = !objects.selector.empty();
  const bool selects_by_service = server.selects_pods && !database.contains("podSelector");
  server.ready = any_ready || (status.pods.empty() && !selects_by_service);
  if (any_ready && status.pods.empty()) server.selects_pods = false;  // They are proxies.

  const Json& stated = At(database, {"memoryLimit"});
  if (const auto limit =
          ParseBytes(stated.is_string() ? stated.get<std::string>() : stated.dump())) {
    status.memory_limit = limit;
    status.source = {"Stated", "database.memoryLimit is " + FormatQuantity(*limit)};
  }
  if (!status.memory_limit) status.source.message += ". Without a limit, the plan is cautious";
  return server;
}

}  // namespace headroom::controller
