"""The operator rides out an API server that restarts, throttles and refuses."""

import json
import os
import signal
import threading
import time
from collections import Counter

import pytest

from support.faults.held import held_dump
from support.faults.http_proxy import Reply
from support.kube.faulty_api import operator_behind, refused, status
from support.kube.resources import Resource, loading, outcomes
from support.processes import wait_until
from support.rows import assert_same


def test_410_409_and_429_cost_no_attempt(shop, operator, tmp_path):
    namespace, seen, injected = shop.namespace, Counter[str](), Counter[int]()
    expired = json.dumps({"type": "ERROR", "object": status(410, "Expired")}).encode() + b"\n"

    def fault(request):
        watch = "watch" in request.query
        what = f"watch {request.name}" if watch else request.method
        if "/leases" in request.target:
            what = "lease"
        seen[what] += 1
        if watch and seen[what] <= 2:  # As an event, and then as the answer's status.
            injected[410] += 1
            return Reply(200, expired) if seen[what] == 1 else refused(410, "Expired")
        if what == "PUT" and seen[what] % 3 == 1:
            # Someone else's write makes the API server itself refuse this one.
            path = request.target.split("/")
            touch = ["annotate", path[-3], path[-2], f"touched={seen[what]}", "--overwrite"]
            namespace.kubectl(*touch)
        elif not watch and seen[what] % 4 == 0:
            injected[429] += 1
            return refused(429, "TooManyRequests", **{"Retry-After": "0"} if seen[what] % 8 else {})
        return None

    with operator.stopped(), operator_behind(fault, namespace, operator, tmp_path) as fetch:
        dump = Resource(namespace, "dump", "refused")
        assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]
        load = Resource(namespace, "import", "refused", **loading("refused", "shop_copy"))
        assert outcomes(load.reaches("Succeeded")) == ["Succeeded"]
        assert len(dump.owned("jobs")) == len(load.owned("jobs")) == 1
        metrics = fetch("metrics")

    assert injected[410] >= 10
    assert 'headroom_api_requests_total{code="409",method="PUT"}' in metrics
    assert 'headroom_api_requests_total{code="429",method="GET"}' in metrics
    assert_same(shop, "shop", shop, "shop_copy")


def test_a_replica_that_cannot_list_is_alive_but_neither_ready_nor_elected(
    namespace, operator, tmp_path
):
    missing = {"schedules"}

    def fault(request):
        return refused(404, "NotFound") if request.name in missing else None

    with operator_behind(fault, namespace, operator, tmp_path) as fetch:
        wait_until(lambda: "apply the CRDs" in (tmp_path / "log").read_text(), "a complaint")
        assert (fetch("healthz"), fetch("readyz")) == ("ok\n", 503)
        assert namespace.items("leases") == []
        missing.clear()
        wait_until(lambda: "\nheadroom_leader 1" in fetch("metrics"), "it to lead")
        assert fetch("readyz") == "ok\n"


@pytest.mark.full
def test_the_api_server_hangs_past_the_lease_and_restarts_in_mid_run(shop, operator):
    namespace, restarts = shop.namespace, operator.restarts()
    with held_dump(shop, "outage") as dump:
        server = namespace.pid_of("kube-apiserver")
        os.kill(server, signal.SIGSTOP)
        time.sleep(16)
        os.kill(server, signal.SIGKILL)
    namespace.wait_for_api_server()

    assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]
    Resource(namespace, "import", "outage", **loading(dump.name, "shop_copy")).reaches("Succeeded")
    assert_same(shop, "shop", shop, "shop_copy")
    assert "no longer leading" in operator.log()
    assert operator.restarts() == restarts


@pytest.mark.full
def test_a_watch_that_falls_silent_is_opened_again(shop, operator, tmp_path):
    silenced, over = threading.Event(), threading.Event()

    def fault(request):
        if "watch" in request.query and request.name == "analyzes" and not silenced.is_set():
            silenced.set()
            over.wait()

    with operator.stopped(), operator_behind(fault, shop.namespace, operator, tmp_path):
        try:
            assert silenced.wait(60)
            Resource(shop.namespace, "analyze", "unseen", tables=["shop.t1"]).reaches("Succeeded")
        finally:
            over.set()
