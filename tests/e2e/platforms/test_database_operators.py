"""The real server is found behind each operator's Services. Its pods have that operator's layout.

The labels, containers and ports are those in each operator's source as of 2026, and for Oracle's
as of September 2024. Every server is a MariaDB, and every proxy a plain relay.
"""

from dataclasses import dataclass, field

import pytest

from support.kube.cluster import Object
from support.kube.idle_pods import container, pod, relay_script, service
from support.kube.namespace import Namespace, manifest
from support.kube.resources import Resource


def app(**labels):
    return {f"app.kubernetes.io/{key.replace('_', '-')}": value for key, value in labels.items()}


@dataclass
class Layout:
    labels: Object
    containers: list[str]  # The first is the server's.
    # By a Service's name: its selector, its proxy's container if any, and its target port.
    services: dict[str, tuple[Object | None, str, int]] = field(default_factory=dict)
    port: int = 3306


PXC = app(name="percona-xtradb-cluster", instance="pxc", part_of="percona-xtradb-cluster")
PS = app(instance="ps", part_of="percona-server", managed_by="percona-server-mysql-operator")
ORACLE = {"tier": "mysql", "mysql.oracle.com/cluster": "oracle"}
MOCO = app(name="mysql", instance="moco", created_by="moco") | {"moco.cybozu.com/role": "replica"}
MARIADB = app(name="mariadb", instance="mariadb")
TIDB1 = app(name="tidb-cluster", instance="tidb1", managed_by="tidb-operator")


def tidb2(component):
    labels = {"managed-by": "tidb-operator", "cluster": "tidb2", "component": component}
    return {f"pingcap.com/{key}": value for key, value in (labels | {"group": component}).items()}


LAYOUTS = {
    "pxc": Layout(
        PXC | app(component="pxc"),
        ["pxc", "logs"],
        {
            "haproxy": (PXC | app(component="haproxy"), "haproxy", 3307),
            "proxysql": (PXC | app(component="proxysql"), "proxysql", 3306),
        },
    ),
    "ps": Layout(
        PS | app(name="mysql", component="database"),
        ["mysql", "xtrabackup"],
        {
            "haproxy": (PS | app(name="haproxy", component="proxy"), "haproxy", 3306),
            "router": (PS | app(name="router", component="proxy"), "router", 6446),
        },
    ),
    "oracle": Layout(
        ORACLE | {"component": "mysqld"},
        ["mysql", "sidecar"],
        {"router": (ORACLE | {"component": "mysqlrouter"}, "router", 6446)},
    ),
    "moco": Layout(MOCO, ["mysqld", "agent", "slow-log"], {"replica": (MOCO, "", 3306)}),
    "mariadb": Layout(
        MARIADB,
        ["mariadb", "agent"],
        {
            "secondary": (None, "", 3306),
            "maxscale": (app(name="maxscale", instance="mariadb-maxscale"), "maxscale", 3306),
        },
    ),
    "tidb1": Layout(
        TIDB1 | app(component="tidb"),
        ["tidb", "slowlog"],
        {
            "tidb": (TIDB1 | app(component="tidb"), "", 4000),
            "tiproxy": (TIDB1 | app(component="tiproxy"), "tiproxy", 6000),
        },
        port=4000,
    ),
    "tidb2": Layout(
        tidb2("tidb"),
        ["tidb", "slowlog"],
        {"tiproxy": (tidb2("tiproxy"), "tiproxy", 6000)},
        port=4000,
    ),
}
HOSTS = [f"{name}-{each}" for name, layout in LAYOUTS.items() for each in layout.services]
OWNER = {"apiVersion": "k8s.mariadb.com/v1alpha1", "kind": "MariaDB", "name": "mariadb"}


def server_pod(name, layout, image):
    server, *others = layout.containers
    main = container(server, image, "3Gi", layout.port) | {
        "command": ["mariadb-entrypoint", f"--port={layout.port}"],
        "env": [{"name": "MARIADB_ROOT_PASSWORD", "value": "secret"}],
        "readinessProbe": {"tcpSocket": {"port": layout.port}, "periodSeconds": 1},
        "volumeMounts": [{"name": "data", "mountPath": "/var/lib/mysql"}],
    }
    sidecars = (container(other, image, "100Mi") for other in others)
    made = pod(f"{name}-0", layout.labels, *sidecars, main)
    made["spec"]["volumes"] = [{"name": "data", "emptyDir": {}}]
    return made


def front(host, layout, address, image):
    """Returns the Service of that name, and what stands between it and the server's address."""
    selector, proxy, target = layout.services[host.partition("-")[2]]
    made = service(host, selector, 3306, target)
    if proxy:
        script = relay_script(address, layout.port, target)
        return [made, pod(host, selector or {}, container(proxy, image, "256M", target, script))]
    if selector:
        return [made]
    made["metadata"]["ownerReferences"] = [OWNER | {"uid": "1", "controller": True}]
    ends = {"endpoints": [{"addresses": [address]}], "ports": [{"name": "", "port": target}]}
    listed = manifest("EndpointSlice", host, "discovery.k8s.io/v1", addressType="IPv4", **ends)
    listed["metadata"]["labels"] = {"kubernetes.io/service-name": host}
    return [made, listed]


@pytest.fixture(scope="module")
def servers(cluster, operator, mariadb_image, busybox_image):
    namespace = Namespace(cluster)
    namespace.apply(
        manifest("Secret", "shop-db", stringData={"password": "secret"}),
        pod("unknown", {"app": "ours"}, container("haproxy", busybox_image, "64Mi")),
        service("unknown", {"app": "ours"}),
        *(server_pod(name, layout, mariadb_image) for name, layout in LAYOUTS.items()),
    )
    for name, layout in LAYOUTS.items():
        namespace.kubectl("wait", f"pod/{name}-0", "--for=condition=Ready", "--timeout=180s")
        client = ["exec", f"{name}-0", "-c", layout.containers[0], "--", "mariadb", "-psecret"]
        login = ["-uroot", "-h127.0.0.1", f"-P{layout.port}"]
        namespace.kubectl(
            *client, *login, "-e", "CREATE DATABASE shop; CREATE TABLE shop.t (n INT)"
        )
        address = namespace.get("pod", f"{name}-0")["status"]["podIP"]
        for suffix in layout.services:
            namespace.apply(*front(f"{name}-{suffix}", layout, address, busybox_image))
    yield namespace
    namespace.delete()


def analyze(namespace, host):
    return Resource(namespace, "analyze", host, tables=["shop.*"], database={"host": host})


@pytest.mark.parametrize("host", HOSTS)
def test_the_servers_own_pods_and_limit_are_found(servers, host):
    server = analyze(servers, host).reaches("Succeeded")["server"]
    assert server["pods"] == [f"{servers.name}/{host.partition('-')[0]}-0"]
    assert server["memoryLimit"] == "3Gi"


def test_an_unknown_proxys_limit_is_not_taken_for_the_servers(servers):
    status = analyze(servers, "unknown").wait(lambda status: status["server"])
    assert status["server"] == {"id": f"unknown.{servers.name}:3306"}
    assert status["conditions"][-1]["reason"] == "BehindProxy"
