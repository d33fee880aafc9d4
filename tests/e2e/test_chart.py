"""Installing, upgrading and uninstalling. The session's release comes from `helm package`."""

import json

import pytest
import yaml

from support.faults.held import held_import
from support.kube.namespace import Namespace, manifest
from support.kube.operator import CHART
from support.kube.resources import Resource, example, outcomes
from support.processes import CommandError, wait_until
from support.rows import assert_same

BAD_VALUES = {
    "replica=3": "'replica' not allowed",
    "replicas=two": "/replicas",
    "logLevel=loud": "/logLevel",
    "watchNamespaces={Prod}": "/watchNamespaces/0",
    "jobDefaults.resources.limits.memory=1GB": "/jobDefaults/resources/limits/memory",
    "jobDefaults.resources.limits.memroy=1Gi": "memroy",
    "jobDefaults.pod.nodeSelectr.a=b": "'nodeSelectr' not allowed",
}


@pytest.mark.parametrize(("value", "complaint"), BAD_VALUES.items(), ids=BAD_VALUES)
def test_a_wrong_value_is_refused_by_name(cluster, value, complaint):
    with pytest.raises(CommandError, match=complaint):
        cluster.helm("template", CHART, f"--set={value}")


def test_every_value_is_in_the_manual():
    def names(values, prefix=""):
        for name, value in values.items():
            nested = isinstance(value, dict) and value and name != "resources"
            yield from names(value, f"{prefix}{name}.") if nested else [prefix + name]

    manual = (CHART.parents[1] / "docs/reference/installing.md").read_text()
    values = list(names(yaml.safe_load((CHART / "values.yaml").read_text())))
    assert "metrics.serviceMonitor.enabled" in values
    assert [name for name in values if f"`{name}`" not in manual] == []


def test_an_upgrade_waits_for_its_crds(cluster, operator):
    field = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/notes"
    older = json.dumps([{"op": "remove", "path": field}])
    cluster.kubectl("patch", "crd", "dumps.headroom.dev", "--type=json", f"--patch={older}")
    upgrade = ["upgrade", "headroom", operator.package, "--reset-then-reuse-values"]
    try:
        with pytest.raises(CommandError, match=r"CRDs dumps\.headroom\.dev\. Run `helm show crds"):
            operator.namespace.helm(*upgrade)
    finally:
        crds = cluster.helm("show", "crds", operator.package)
        cluster.kubectl("apply", "--server-side", "--force-conflicts", "--filename=-", stdin=crds)
    operator.namespace.helm(*upgrade, "--dry-run=server")


def test_the_policy_admits_the_operator_of_another_release_but_not_a_namesake(namespace, operator):
    account = f"{namespace.name}:headroom-operator"

    def grant(role):
        binding = ["rolebinding", role, f"--clusterrole={role}", f"--serviceaccount={account}"]
        namespace.kubectl("create", *binding)

    def answer():
        user = f"--as=system:serviceaccount:{account}"
        create = ["create", "--dry-run=server", "--filename=-", user]
        try:
            return namespace.kubectl(*create, stdin=json.dumps(example("dump", "run")))
        except CommandError as error:
            return str(error)

    grant("headroom-edit")
    wait_until(lambda: "may not create pods" in answer(), "the namesake to be refused")
    grant("headroom-operator")
    wait_until(lambda: "created (server dry run)" in answer(), "the operator to be admitted")


def selected(namespace, policy):
    labels = policy["spec"]["podSelector"]["matchLabels"]
    pods = namespace.items("pods", ",".join(f"{key}={value}" for key, value in labels.items()))
    return {pod["metadata"]["name"] for pod in pods}


def test_an_upgrade_narrows_the_operator_and_spares_a_running_job(cluster, shop, operator):
    watched, databases, other = shop.namespace, Namespace(cluster), Namespace(cluster)
    defaults = {"resources": {"limits": {"memory": "192Mi"}}, "pod": {"labels": {"team": "dba"}}}
    values = {
        "watchNamespaces": [watched.name, operator.namespace.name],
        "databaseNamespaces": [databases.name],
        "jobDefaults": defaults,
        "networkPolicy": {"enabled": True},
    }
    for namespace in (databases, other):
        service = {"selector": {"app": "none"}, "ports": [{"port": 3306}]}
        namespace.apply(manifest("Service", "db", spec=service))
    try:
        with held_import(shop, "upgraded") as load:
            pods, [pod] = operator.pods(), load.owned("pods")
            operator.upgrade(values)
            assert set(operator.pods()).isdisjoint(pods)
            other.apply(example("analyze", "unwatched"))
        assert outcomes(load.reaches("Succeeded")) == ["Succeeded"]
        assert [found["metadata"]["uid"] for found in load.owned("pods")] == [
            pod["metadata"]["uid"]
        ]
        assert_same(shop, "shop", shop, "shop_copy")

        plain = Resource(watched, "analyze", "plain", tables=["shop.*"])
        own = Resource(watched, "dump", "own", pod={"labels": {"team": "own"}})
        for resource, expected in ((plain, ("192Mi", "dba")), (own, ("256Mi", "own"))):
            resource.reaches("Succeeded")
            [pod] = resource.owned("pods")
            memory = pod["spec"]["containers"][0]["resources"]["limits"]["memory"]
            assert (memory, pod["metadata"]["labels"]["team"]) == expected

        found = Resource(watched, "analyze", "found", database={"host": f"db.{databases.name}"})
        found.reaches("Pending", "ServerNotReady")
        hidden = Resource(watched, "analyze", "hidden", database={"host": f"db.{other.name}"})
        [*_, known] = hidden.wait(lambda status: status["attempts"])["conditions"]
        assert "databaseNamespaces" in known["message"]

        assert other.get("analyze", "unwatched")["status"] == {"observedGeneration": -1}
        assert cluster.find("clusterrole", "headroom-operator") is None
        for namespace, right in ((other, "list pods"), (databases, "create jobs")):
            with pytest.raises(CommandError, match=r"\nno\n"):
                namespace.kubectl("auth", "can-i", *right.split(), f"--as={operator.account}")

        # This cluster's network enforces no policy, so only what they select can be seen.
        [policy] = operator.namespace.items("networkpolicies")
        assert selected(operator.namespace, policy) == set(operator.pods())
        sample = CHART / "files/job-network-policy.yaml"
        watched.kubectl("apply", "--dry-run=server", f"--filename={sample}")
        job_pods = selected(watched, yaml.safe_load(sample.read_text()))
        assert {plain.pod(), own.pod()} <= job_pods
        assert shop.name not in job_pods
    finally:
        databases.delete()
        other.delete()
        operator.upgrade({})


def test_an_uninstall_removes_no_resource_and_no_data(cluster, shop, operator):
    namespace = shop.namespace

    def everything():
        objects = namespace.items("headroom,jobs,persistentvolumeclaims")
        files = sorted((namespace.claim_directory() / load.name).iterdir())
        return sorted(found["metadata"]["uid"] for found in objects), files

    with held_import(shop, "uninstalled") as load:
        before = everything()
        operator.namespace.helm("uninstall", "headroom", "--wait")
    try:
        [job] = (found["metadata"]["name"] for found in load.owned("jobs"))
        namespace.kubectl("wait", f"job/{job}", "--for=condition=Complete", "--timeout=120s")
        assert operator.namespace.items("deployments") == []
        assert everything() == before
        assert_same(shop, "shop", shop, "shop_copy")
    finally:
        operator.upgrade({})
    assert outcomes(load.reaches("Succeeded")) == ["Succeeded"]
