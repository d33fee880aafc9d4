"""Each attempt gets the database container's measured use, and does without when there is none."""

import json
import threading

from support.faults.http_proxy import Reply, Request
from support.kube.faulty_api import operator_behind, refused
from support.kube.resources import Resource, outcomes

METRICS = "/apis/metrics.k8s.io/v1beta1/"


def measured(pod, memory):
    containers = [
        {"name": "exporter", "usage": {"memory": "5Gi"}},
        {"name": "mariadb", "usage": {"memory": memory}},
    ]
    items = [{"metadata": {"name": pod}, "containers": containers}]
    return Reply(200, json.dumps({"kind": "PodMetricsList", "items": items}).encode())


def handed_over(dump):
    """The use in the status, which must be that in the Job's assignment."""
    status = dump.reaches("Succeeded")
    assert outcomes(status) == ["Succeeded"]
    [job] = dump.owned("jobs")
    assignment = job["spec"]["template"]["metadata"]["annotations"]["headroom.dev/assignment"]
    use = status["attempts"][0].get("serverMemoryUse")
    assert json.loads(assignment).get("serverMemoryUse") == use
    return use


def room_of(dump):
    quantity = dump.status()["plan"]["serverRoom"]
    shift = {"Ki": 10, "Mi": 20, "Gi": 30}.get(quantity[-2:])
    return int(quantity[:-2]) << shift if shift else int(quantity)


def serving(answers, asked):
    """Stands for the metrics API, whose answer is the last of `answers`."""

    def fault(request):
        if not request.target.startswith(METRICS):
            return None
        asked.append(request)
        return answers[-1]()

    return fault


def test_a_full_server_narrows_the_plan_and_is_not_refused(shop, operator, tmp_path):
    namespace, asked = shop.namespace, list[Request]()
    answers = [lambda: measured(shop.name, "102400Ki")]
    with (
        operator.stopped(),
        operator_behind(serving(answers, asked), namespace, operator, tmp_path),
    ):
        roomy = Resource(namespace, "dump", "roomy")
        assert handed_over(roomy) == "100Mi"
        answers.append(lambda: measured(shop.name, "1Gi"))
        full = Resource(namespace, "dump", "full")
        assert handed_over(full) == "1Gi"

    assert {request.target.partition("?")[0] for request in asked} == {
        f"{METRICS}namespaces/{namespace.name}/pods"
    }
    assert asked[0].query["labelSelector"] == f"app={shop.name}"
    assert len(asked) <= 4  # A running job is not measured again.
    assert room_of(full) < room_of(roomy)


def test_bad_metrics_hold_up_no_job(shop, operator, tmp_path):
    namespace, over = shop.namespace, threading.Event()

    def hang():
        over.wait()
        return measured(shop.name, "1Gi")

    cases = {
        "absent": lambda: None,
        "forbidden": lambda: refused(403, "Forbidden"),
        "unavailable": lambda: refused(503, "ServiceUnavailable", **{"Retry-After": "60"}),
        "garbled": lambda: Reply(200, b"<html>"),
        "senseless": lambda: measured(shop.name, "-3 apples"),
        "slow": hang,
    }
    answers, asked = [cases["absent"]], list[Request]()
    with (
        operator.stopped(),
        operator_behind(serving(answers, asked), namespace, operator, tmp_path),
    ):
        try:
            for name, answer in cases.items():
                answers.append(answer)
                asked.clear()
                assert handed_over(Resource(namespace, "dump", name, content="Schema")) is None
                assert asked
        finally:
            over.set()
