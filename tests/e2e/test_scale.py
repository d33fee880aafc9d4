"""The operator among many resources. tests/bench/operator_scale.py has the figures on speed."""

from urllib.parse import parse_qs, urlsplit

import pytest

from support.environment import MIB
from support.kube.api import direct_api
from support.kube.crowd import Crowd, real_runs
from support.kube.resources import Resource


@pytest.mark.timeout(1200)
def test_it_stays_small_and_quiet_and_watches_only_its_own(shop, namespace, operator, full):
    namespace.node_directory()
    count = 1000 if full else 40
    with direct_api(namespace) as api:
        crowd = Crowd(api, namespace)
        crowd.add_foreign(count // 2)
        crowd.add_schedules(count // 10)
        crowd.add_finished(count * 8 // 10, real_runs(shop.namespace))
        crowd.add_queued(count // 10)
    assert operator.peak_memory() < 64 * MIB

    # What a queued resource waits for may be out of date until its next look, within a minute.
    operator.writes_during(70 if full else 2)
    with operator.stopped():
        earlier = len(operator.requests())
    Resource(shop.namespace, "analyze", "after", tables=["shop.*"]).reaches("Succeeded")
    operator.writes_during(2)  # The last Event.
    # Queued resources are looked at once a minute.
    idle_writes = operator.writes_during(70 if full else 5)
    assert (
        operator.fetch(operator.leader(), "metrics").count("\nheadroom_run_info") >= count * 9 // 10
    )
    assert operator.peak_memory() < 64 * MIB

    ours = (namespace.name, shop.namespace.name)
    assert [entry for entry in idle_writes if entry["objectRef"]["namespace"] in ours] == []
    requests = operator.requests()[earlier:]
    in_crowd = {e["verb"] for e in requests if e["objectRef"].get("namespace") == namespace.name}
    assert in_crowd <= {"get", "list"}, "a restart rewrote what had not changed"

    watches = {
        (entry["objectRef"]["resource"], *query.get("labelSelector", ()))
        for entry in requests
        if entry["verb"] == "watch" and entry["objectRef"].get("apiGroup") != "headroom.dev"
        for query in [parse_qs(urlsplit(entry["requestURI"]).query)]
    }
    assert watches == {("jobs", "headroom.dev/uid"), ("pods", "headroom.dev/uid")}
    lists = [entry for entry in requests if entry["verb"] == "list"]
    unnarrowed = [entry["requestURI"] for entry in lists if "Selector=" not in entry["requestURI"]]
    first_pages = [
        uri for uri in unnarrowed if "continue=" not in uri and "limit=1&" not in uri + "&"
    ]
    assert all("/headroom.dev/" in uri for uri in first_pages)
    assert len(first_pages) == len(set(first_pages)), "starting a job listed every resource"
