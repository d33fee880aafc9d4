"""Each mistake reaches a named reason, and one that is corrected lets the run go on."""

import pytest

from support.kube.cluster import Object
from support.kube.namespace import Namespace, manifest
from support.kube.resources import Resource, conditions, outcomes

NO_SECRET = {"passwordSecretRef": {"name": "absent"}}
NO_KEY = {"passwordSecretRef": {"name": "shop-db", "key": "absent"}}
NO_TLS = {"tls": {"secretRef": {"name": "absent"}}}

# Name: spec, phase, reason, part of the message.
MISTAKES: dict[str, tuple[Object, str, str, str]] = {
    "no-secret": ({"database": NO_SECRET}, "Pending", "SecretNotFound", "absent"),
    "no-key": ({"database": NO_KEY}, "Pending", "SecretKeyNotFound", "absent"),
    "no-tls-secret": ({"database": NO_TLS}, "Pending", "SecretNotFound", "absent"),
    "no-claim": ({"to": {"volume": {"claimName": "absent"}}}, "Pending", "ClaimNotFound", "absent"),
    "no-node": ({"pod": {"nodeSelector": {"a": "b"}}}, "Pending", "Unschedulable", "selector"),
    "no-image": ({"pod": {"image": "localhost/absent:1"}}, "Pending", "ImagePullFailed", "absent"),
    "no-account": ({"pod": {"serviceAccountName": "absent"}}, "Pending", "PodRejected", "absent"),
    "bad-label": ({"pod": {"labels": {"a": "b c"}}}, "Pending", "JobRejected", "b c"),
    "no-host": ({"retry": {"maxAttempts": 2}}, "Failed", "HostUnreachable", "after 2 attempts"),
    "small-job": (
        {"resources": {"limits": {"memory": "16Mi"}}},
        "Failed",
        "MemoryLimitTooSmall",
        "raise it to at least",
    ),
    "small-server": (
        {"database": {"memoryLimit": "64Mi"}},
        "Failed",
        "MemoryLimitTooSmall",
        "server's memory limit",
    ),
}


@pytest.fixture(scope="module")
def mistakes(cluster, operator):
    """All at once. Each names a host of its own, which does not exist, so that none queues."""
    namespace = Namespace(cluster)
    namespace.create_claim()
    namespace.apply(manifest("Secret", "shop-db", stringData={"password": "unused"}))
    yield {
        name: Resource(
            namespace,
            "dump",
            name,
            **spec | {"database": spec.get("database", {}) | {"host": name}},
        )
        for name, (spec, *_) in MISTAKES.items()
    }
    namespace.delete()


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named(mistakes, name):
    dump, (_, phase, reason, detail) = mistakes[name], MISTAKES[name]

    status = dump.reaches(phase, reason)

    assert detail in status["message"]
    assert conditions(status)["Stalled" if phase == "Failed" else "Reconciling"] == "True"
    assert reason in dump.namespace.kubectl("get", "dump", name)
    assert reason in dump.events()
    if reason == "MemoryLimitTooSmall":
        assert dump.owned("jobs") == []


def test_a_filter_that_matches_nothing_fails_without_a_retry(shop):
    dump = Resource(shop.namespace, "dump", "nothing", tables=["sohp.*"])
    assert outcomes(dump.reaches("Failed", "NoTablesMatched")) == ["Failed"]


def test_corrections_let_a_resource_go_on_without_using_up_attempts(shop):
    small, pod = {"limits": {"memory": "16Mi"}}, {"nodeSelector": {"a": "b"}}
    late = {"passwordSecretRef": {"name": "late"}}
    dump = Resource(shop.namespace, "dump", "corrected", resources=small, pod=pod, database=late)

    dump.reaches("Failed", "MemoryLimitTooSmall")
    dump.edit(resources={"limits": {"memory": "64Mi"}})
    dump.reaches("Pending", "Unschedulable")
    dump.edit(pod=None)
    dump.reaches("Pending", "SecretNotFound")
    shop.namespace.apply(manifest("Secret", "late", stringData={"password": shop.password}))

    assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]
