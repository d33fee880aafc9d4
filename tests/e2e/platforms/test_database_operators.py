"""The real server is found behind each operator's Services. Idle pods have that operator's layout.

The labels, containers and ports are those in each operator's source as of August 2026.
"""

from dataclasses import dataclass, field

import pytest

from support.kube.cluster import Object
from support.kube.idle_pods import container, pod, service
from support.kube.namespace import Namespace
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


@pytest.fixture(scope="module")
def servers(cluster, operator, busybox_image):
    """Discovery reads only the pods' specs, so none of them is ever scheduled."""
    namespace, held = Namespace(cluster), {"schedulingGates": [{"name": "example.org/never"}]}
    objects = [
        pod("unknown", {"app": "ours"}, container("haproxy", busybox_image, "64Mi"), **held),
        service("unknown", {"app": "ours"}),
    ]
    for name, layout in LAYOUTS.items():
        server, *others = layout.containers
        containers = [container(other, busybox_image, "100Mi") for other in others]
        containers.append(container(server, busybox_image, "3Gi", layout.port))
        objects.append(pod(f"{name}-0", layout.labels, *containers, **held))
        for suffix, (selector, proxy, target) in layout.services.items():
            objects.append(service(f"{name}-{suffix}", selector, 3306, target))
            if selector is None:
                objects[-1]["metadata"]["ownerReferences"] = [
                    OWNER | {"uid": "1", "controller": True}
                ]
            elif proxy:
                front = container(proxy, busybox_image, "256M", target)
                objects.append(pod(f"{name}-{suffix}", selector, front, **held))
    namespace.apply(*objects)
    yield namespace
    namespace.delete()


def discover(namespace, host):
    analyze = Resource(namespace, "analyze", host, database={"host": host})
    return analyze.wait(lambda status: status["server"])


@pytest.mark.parametrize("host", HOSTS)
def test_the_servers_own_pods_and_limit_are_found(servers, host):
    server = discover(servers, host)["server"]
    assert server["pods"] == [f"{servers.name}/{host.partition('-')[0]}-0"]
    assert server["memoryLimit"] == "3Gi"


def test_an_unknown_proxys_limit_is_not_taken_for_the_servers(servers):
    status = discover(servers, "unknown")
    assert status["server"] == {"id": f"unknown.{servers.name}:3306"}
    assert status["conditions"][-1]["reason"] == "BehindProxy"
