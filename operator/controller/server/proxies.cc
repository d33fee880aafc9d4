#include "operator/controller/server/proxies.h"

#include <algorithm>
#include <array>

#include "engine/base/options.h"

namespace headroom::controller {
namespace {

// A selector with all the labels of `proxy` becomes its servers' by the merge patch `servers`.
struct ProxyRule {
  std::string_view proxy;
  std::string_view servers;
};

constexpr std::array kProxyRules = std::to_array<ProxyRule>({
    // Percona's operator for XtraDB Cluster has HAProxy or ProxySQL.
    {R"({"app.kubernetes.io/name": "percona-xtradb-cluster",
         "app.kubernetes.io/component": "haproxy"})",
     R"({"app.kubernetes.io/component": "pxc"})"},
    {R"({"app.kubernetes.io/name": "percona-xtradb-cluster",
         "app.kubernetes.io/component": "proxysql"})",
     R"({"app.kubernetes.io/component": "pxc"})"},
    // Percona's operator for MySQL has HAProxy or MySQL Router.
    {R"({"app.kubernetes.io/part-of": "percona-server", "app.kubernetes.io/component": "proxy"})",
     R"({"app.kubernetes.io/name": "mysql", "app.kubernetes.io/component": "database"})"},
    // Oracle's operator has MySQL Router.
    {R"({"tier": "mysql", "component": "mysqlrouter"})", R"({"component": "mysqld"})"},
    // Versions 1 and 2 of tidb-operator have TiProxy.
    {R"({"app.kubernetes.io/name": "tidb-cluster", "app.kubernetes.io/component": "tiproxy"})",
     R"({"app.kubernetes.io/component": "tidb"})"},
    {R"({"pingcap.com/component": "tiproxy"})",
     R"({"pingcap.com/component": "tidb", "pingcap.com/group": null})"},
});

constexpr auto kProxyContainers =
    Spellings("haproxy", "proxysql", "router", "mysql-router", "maxscale", "tiproxy");

kube::Json MariaDbLabels(std::string_view instance) {
  return {{"app.kubernetes.io/name", "mariadb"}, {"app.kubernetes.io/instance", instance}};
}

}  // namespace

kube::Json LabelsOfServersBehind(const kube::Json& service) {
  kube::Json selector = kube::At(service, {"spec", "selector"});
  // mariadb-operator lists the endpoints of its replicas' Service itself.
  if (const kube::Json& owner = kube::ControllerOf(service); selector.empty()) {
    const bool is_mariadb = kube::Text(owner, {"kind"}) == "MariaDB";
    return is_mariadb ? MariaDbLabels(kube::Text(owner, {"name"})) : kube::Json();
  }
  // It names a MaxScale after its MariaDB.
  constexpr std::string_view kSuffix = "-maxscale";
  const std::string instance = kube::Text(selector, {"app.kubernetes.io/instance"});
  if (kube::Text(selector, {"app.kubernetes.io/name"}) == "maxscale" && instance.ends_with(kSuffix))
    return MariaDbLabels(instance.substr(0, instance.size() - kSuffix.size()));

  for (const ProxyRule& rule : kProxyRules) {
    kube::Json with_proxy = selector;
    with_proxy.update(kube::Json::parse(rule.proxy));
    if (with_proxy != selector) continue;
    selector.merge_patch(kube::Json::parse(rule.servers));
    return selector;
  }
  return nullptr;
}

bool IsProxyContainer(const kube::Json& container) {
  return std::ranges::count(kProxyContainers, kube::Text(container, {"name"})) > 0;
}

}  // namespace headroom::controller
