"""A server is really OOM-killed where its Service does not show it."""

import json

import pytest

from support.data import workloads
from support.faults.held import holding
from support.kube.idle_pods import container, pod, relay_script, service
from support.kube.mariadb_pod import MariaDbPod
from support.kube.oom import oom_kill
from support.kube.resources import Resource, loading, outcomes
from support.rows import assert_same


@pytest.fixture
def first(namespace, operator, mariadb):
    workloads.bulk(mariadb, 0.002, "shop")
    return mariadb


@pytest.fixture
def second(first, mariadb_image):
    server = MariaDbPod(first.namespace, mariadb_image, name="second", password=first.password)
    workloads.bulk(server, 0.002, "shop")
    return server


def run_through(namespace, host, **database):
    analyze = Resource(
        namespace, "analyze", "held", tables=["shop.*"], database={"host": host} | database
    )
    analyze.wait(lambda status: status["phase"] == "Running" and status["progress"]["percent"])
    return analyze


def assert_killed_once(analyze):
    status = analyze.reaches("Succeeded")
    assert outcomes(status) == ["ServerOOMKilled", "Succeeded"]
    assert status["attempts"][1]["threads"] < status["attempts"][0]["threads"]
    return status


def test_behind_a_relay_the_job_notices_the_kill_itself(first, busybox_image):
    namespace = first.namespace
    relay = container("relay", busybox_image, script=relay_script(first.name))
    namespace.apply(pod("relay", {"app": "relay"}, relay), service("relay", {"app": "relay"}))
    with holding(first, "LOCK TABLES shop.t4 WRITE"):
        analyze = run_through(namespace, "relay", memoryLimit="8Gi")
        oom_kill(namespace, first.name)
    assert "restarted" in assert_killed_once(analyze)["attempts"][0]["message"]


def test_a_failover_does_not_hide_the_kill(first, second):
    namespace = first.namespace
    namespace.apply(service("primary", {"app": first.name}))
    with holding(first, "LOCK TABLES shop.t4 WRITE"):
        analyze = run_through(namespace, "primary")
        switch = json.dumps({"spec": {"selector": {"app": second.name}}})
        namespace.kubectl("patch", "service", "primary", f"--patch={switch}")
        oom_kill(namespace, first.name)
    status = assert_killed_once(analyze)
    assert f"{first.name} was OOM-killed" in status["attempts"][0]["message"]
    assert status["server"]["pods"] == [f"{namespace.name}/{second.name}"]


@pytest.mark.full
def test_a_service_of_replicas_can_be_dumped(first, second):
    namespace = first.namespace
    namespace.create_claim()
    namespace.kubectl("label", "pod", first.name, second.name, "role=replica")
    namespace.apply(service("replicas", {"role": "replica"}))
    dump = Resource(namespace, "dump", "either", database={"host": "replicas"})
    assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]
    Resource(namespace, "import", "either", **loading("either", "copy")).reaches("Succeeded")
    assert_same(first, "shop", first, "copy")
