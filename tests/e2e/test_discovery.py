"""From `database.host` to a memory limit. Idle pods stand for the servers, and no job starts."""

import pytest

from support.kube.namespace import Namespace, manifest, restricted_pod
from support.kube.resources import Resource


def server_pod(name, role, limit, image):
    def container(container_name, memory, **fields):
        resources = {"limits": {"memory": memory}, "requests": {"memory": "8Mi"}} if memory else {}
        plain = {"name": container_name, "image": image, "command": ["sleep", "3600"]}
        return restricted_pod(plain | {"resources": resources} | fields)["containers"][0]

    ports = [{"name": "sql", "containerPort": 4000}]
    containers = [container("exporter", "512Mi"), container("main", limit, ports=ports)]
    spec = restricted_pod({}, containers=containers, hostname=name, subdomain="members")
    pod = manifest("Pod", name, spec=spec)
    pod["metadata"]["labels"] = {"role": role}
    return pod


@pytest.fixture(scope="module")
def servers(cluster, operator, busybox_image):
    namespace = Namespace(cluster, "servers")
    ports = [{"port": 3306, "targetPort": "sql"}]
    alias = {"type": "ExternalName", "externalName": f"db.{namespace.name}.svc.cluster.local"}
    services = {
        "db": {"selector": {"role": "db"}, "ports": ports},
        "members": {"selector": {"role": "db"}, "ports": ports, "clusterIP": "None"},
        "proxy": {"selector": {"role": "proxy"}, "ports": ports},
        "empty": {"selector": {"role": "absent"}, "ports": ports},
        "alias": alias,
    }
    namespace.apply(
        server_pod("db-0", "db", "3Gi", busybox_image),
        server_pod("db-1", "db", "2Gi", busybox_image),
        server_pod("proxy", "proxy", None, busybox_image),
        *(manifest("Service", name, spec=spec) for name, spec in services.items()),
    )
    yield namespace
    namespace.delete()


BY_ROLE = {"matchExpressions": [{"key": "role", "operator": "In", "values": ["db"]}]}
CASES = {
    "smallest-of-several": ({"host": "db"}, "2Gi", "Discovered"),
    "one-member": ({"host": "db-0.members"}, "3Gi", "Discovered"),
    "external-name": ({"host": "alias"}, "2Gi", "Discovered"),
    "named-container": ({"host": "db", "container": "exporter"}, "512Mi", "Discovered"),
    "behind-a-proxy": ({"host": "proxy", "podSelector": BY_ROLE}, "2Gi", "Discovered"),
    "stated": ({"host": "outside.invalid", "memoryLimit": "16Gi"}, "16Gi", "Stated"),
    "outside": ({"host": "outside.invalid"}, None, "NotDiscoverable"),
    "no-limit": ({"host": "proxy"}, None, "NoLimit"),
    "bad-selector": (
        {"host": "db", "podSelector": {"matchLabels": {"role": "a b"}}},
        None,
        "PodsNotFound",
    ),
}


def discover(namespace, name, database):
    # Without its Secret the pod never starts.
    analyze = Resource(namespace, "analyze", name, database=database, threads=20)
    return analyze.wait(lambda status: status["server"])


@pytest.mark.parametrize("name", CASES)
def test_the_servers_limit_is_found_or_its_absence_explained(servers, name):
    database, limit, reason = CASES[name]

    status = discover(servers, name, database)

    [known] = (item for item in status["conditions"] if item["type"] == "ServerMemoryKnown")
    assert (status["server"].get("memoryLimit"), known["reason"]) == (limit, reason)
    assert known["status"] == str(limit is not None)
    assert (status["plan"]["limitedBy"] == "ServerMemoryUnknown") == (limit is None)


@pytest.mark.parametrize("suffix", ["", ".svc.cluster.local"])
def test_a_service_in_another_namespace_is_followed(servers, namespace, suffix):
    status = discover(namespace, "remote", {"host": f"db.{servers.name}{suffix}"})
    assert status["server"] == {
        "id": f"db.{servers.name}:3306",
        "memoryLimit": "2Gi",
        "pods": [f"{servers.name}/db-0", f"{servers.name}/db-1"],
    }


def test_no_attempt_is_spent_on_a_service_without_pods(servers):
    status = discover(servers, "early", {"host": "empty"})
    assert (status["reason"], status["attemptCount"]) == ("ServerNotReady", 0)
