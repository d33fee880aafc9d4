"""A namespace as it would be after years of use, filled without running a thousand jobs."""

import copy
import json
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import yaml

from support.kube.api import Api, collection
from support.kube.cluster import Object
from support.kube.namespace import Namespace, manifest, restricted_pod
from support.kube.resources import EXAMPLES, Resource, example, loading
from support.processes import wait_until

_NO_SCHEDULER = {"schedulerName": "nobody"}


def _in_parallel(count: int, work: Callable[[int], object]) -> None:
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(count)))


def real_runs(shop: Namespace) -> list[list[Object]]:
    """Runs a Dump and an Import. Gives each with its Job and its pod."""
    name, runs = f"model-{secrets.token_hex(2)}", []
    specs: dict[str, Object] = {"dump": {}, "import": loading(name, "shop_model")}
    for kind, spec in specs.items():
        resource = Resource(shop, kind, name, **spec)
        resource.reaches("Succeeded")
        [job] = resource.owned("jobs")
        job = shop.wait("job", job["metadata"]["name"], lambda it: it["status"]["completionTime"])
        runs.append([shop.get(kind, name), job, *resource.owned("pods")])
    return runs


class Crowd:
    def __init__(self, api: Api, namespace: Namespace) -> None:
        self._api, self._namespace = api, namespace

    def add_finished(self, count: int, runs: list[list[Object]]) -> None:
        """Copies of `runs`, with as many tables in each status as a job can report."""
        _in_parallel(count, lambda n: self._copy(f"old-{n}", *copy.deepcopy(runs[n % len(runs)])))

    def add_queued(self, count: int) -> None:
        """For a server that has no pod. Returns once the operator has seen to them all."""
        service = {"selector": {"app": "absent"}, "ports": [{"port": 3306}]}
        self._namespace.apply(manifest("Service", "absent", spec=service))
        names = [f"waiting-{n:04}" for n in range(count)]
        for name in names:
            self._create(example("analyze", name, database={"host": "absent"}))
        path = collection("Analyze", self._namespace.name)

        def all_seen() -> bool:
            while names and "phase" in self._api.call("GET", f"{path}/{names[-1]}")["status"]:
                names.pop()
            return not names

        wait_until(all_seen, "a status on each", timeout=600, interval=0.5)

    def add_schedules(self, count: int) -> None:
        """None of them is due for months."""
        model = yaml.safe_load((EXAMPLES / "nightly-dump.yaml").read_text())
        month = (time.gmtime().tm_mon + 5) % 12 + 1
        spec = {"cron": f"0 0 1 {month} *", "template": model["spec"]["template"]}
        _in_parallel(
            count, lambda n: self._create(model | {"metadata": {"name": f"s-{n}"}, "spec": spec})
        )

    def add_foreign(self, count: int) -> None:
        """That many pods and Jobs of someone else's, none of which starts."""
        pod = restricted_pod({"name": "app", "image": "localhost/none"}, **_NO_SCHEDULER)
        job = {"suspend": True, "template": {"spec": pod | {"restartPolicy": "Never"}}}

        def add(n: int) -> None:
            self._create(manifest("Pod", f"foreign-{n}", spec=pod))
            self._create(manifest("Job", f"foreign-{n}", "batch/v1", spec=job))

        _in_parallel(count, add)

    def _create(self, wanted: Object) -> Object:
        return self._api.call("POST", collection(wanted["kind"], self._namespace.name), wanted)

    def _copy(self, name: str, resource: Object, job: Object, pod: Object) -> None:
        # Nothing may act on the copies before they have their statuses.
        resource["spec"]["suspend"] = True
        job["spec"] |= {"managedBy": "example.com/nobody", "selector": None}
        job["spec"]["template"]["metadata"]["labels"] = {}
        pod["spec"] |= _NO_SCHEDULER | {"nodeName": None}

        status = resource["status"]
        status["tables"] = [
            {"table": f"shop.order_lines_{n:04}", "result": "Analyzed"} for n in range(60)
        ]
        status["attempts"][0]["job"] = f"{name}-1"
        ended = pod["status"]["containerStatuses"][0]["state"]["terminated"]
        ended["message"] = json.dumps(json.loads(ended["message"]) | {"tables": status["tables"]})

        owner = self._store(resource, name, None)
        for child in (job, pod):
            child["metadata"]["annotations"]["headroom.dev/name"] = name
            ours = {"headroom.dev/uid": owner["metadata"]["uid"], "headroom.dev/job": f"{name}-1"}
            child["metadata"]["labels"] |= ours
        self._store(pod, f"{name}-1-abcde", self._store(job, f"{name}-1", owner))

    def _store(self, model: Object, name: str, owner: Object | None) -> Object:
        metadata = {key: model["metadata"].get(key) for key in ("labels", "annotations")}
        if owner:
            reference = {"name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}
            metadata["ownerReferences"] = [model["metadata"]["ownerReferences"][0] | reference]
        created = self._create(model | {"metadata": metadata | {"name": name}})
        path = f"{collection(model['kind'], self._namespace.name)}/{name}/status"
        self._api.call("PATCH", path, {"status": model["status"]})
        return created
