"""One of two replicas leads, and the other takes over."""

import os
import signal

import pytest

from support.faults.held import held_import
from support.kube.container import Container
from support.kube.resources import Resource, outcomes
from support.processes import wait_until
from support.rows import assert_same


def writers(requests):
    """The pods that wrote, or tried to, anything but the Lease."""
    return {
        entry["user"]["extra"]["authentication.kubernetes.io/pod-name"][0]
        for entry in requests
        if entry["verb"] not in ("get", "list", "watch")
        and entry["objectRef"]["resource"] != "leases"
    }


@pytest.mark.repeat(3)
def test_the_leader_is_killed_in_mid_run(shop, operator):
    earlier = len(operator.requests())
    with held_import(shop, "orphaned") as load:
        waiting = Resource(shop.namespace, "analyze", "next", tables=["shop.*"])
        waiting.reaches("Queued")
        leader, holder, [job] = operator.leader(), operator.holder(), load.owned("jobs")
        assert len(operator.pods()) == 2
        assert writers(operator.requests()[earlier:]) == {leader}

        os.kill(Container(operator.namespace, leader).pid, signal.SIGKILL)
        wait_until(lambda: operator.holder() not in (holder, None), "another leader", interval=0.5)
        assert waiting.owned("jobs") == []

    assert outcomes(load.reaches("Succeeded")) == ["Succeeded"]
    assert [found["metadata"]["uid"] for found in load.owned("jobs")] == [job["metadata"]["uid"]]
    assert outcomes(waiting.reaches("Succeeded")) == ["Succeeded"]
    assert_same(shop, "shop", shop, "shop_copy")


@pytest.mark.full
def test_a_leader_that_was_frozen_past_its_lease_writes_nothing(shop, operator):
    frozen = operator.leader()
    restarts = operator.restarts()
    with Container(operator.namespace, frozen).paused():
        # On waking, it finds this resource in its watch as if nobody had seen to it.
        missed = Resource(shop.namespace, "analyze", "missed", tables=["shop.*"])
        missed.reaches("Succeeded")
        earlier = len(operator.requests())
    Resource(shop.namespace, "analyze", "later", tables=["shop.*"]).reaches("Succeeded")

    successor = operator.leader()
    assert successor != frozen
    assert writers(operator.requests()[earlier:]) == {successor}
    assert "headroom_leader 0" in operator.fetch(frozen, "metrics")
    assert operator.fetch(frozen, "readyz") == operator.fetch(frozen, "healthz") == "ok\n"
    assert operator.restarts() == restarts
