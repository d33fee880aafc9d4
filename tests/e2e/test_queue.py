"""Resources on one server take turns."""

from itertools import pairwise

from support.faults.held import held_analyze
from support.kube.resources import Resource, outcomes


def ran_from_and_to(resource):
    [pod] = resource.owned("pods")
    ended = pod["status"]["containerStatuses"][0]["state"]["terminated"]
    return ended["startedAt"], ended["finishedAt"]


def test_they_run_one_at_a_time_in_order_across_a_restart(shop, operator):
    namespace, tables = shop.namespace, ["shop.*"]
    other_name = {"host": f"shop-db.{namespace.name}.svc.cluster.local"}
    with held_analyze(shop, "z-first") as first:
        second = Resource(namespace, "dump", "y-second")
        third = Resource(namespace, "analyze", "x-third", tables=tables, database=other_name)
        for waiting in (second, third):
            assert "z-first" in waiting.reaches("Queued", "ServerBusy")["message"]
        with operator.stopped():
            fourth = Resource(namespace, "dump", "w-fourth")
        fourth.reaches("Queued")
        assert second.owned("jobs") == third.owned("jobs") == []

    order = [first, second, third, fourth]
    for resource in order:
        assert outcomes(resource.reaches("Succeeded")) == ["Succeeded"]
    for (_, ended), (started, _) in pairwise(map(ran_from_and_to, order)):
        assert ended <= started


def test_one_whose_pod_cannot_start_lets_the_next_go_first(shop):
    stuck = Resource(shop.namespace, "dump", "stuck", pod={"nodeSelector": {"a": "b"}})
    stuck.reaches("Pending", "Unschedulable")

    Resource(shop.namespace, "dump", "next").reaches("Succeeded")

    assert stuck.reaches("Pending", "Unschedulable")["attemptCount"] == 1
