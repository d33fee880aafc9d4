"""Measures the operator's memory, its idle writes and the time from an apply to its Job.

PYTHONPATH=tests /usr/bin/python3 -m bench.operator_scale [--finished N] [--queued N] [--foreign N]

It runs the chart on the throwaway cluster. Everything is in one namespace, the dearest case.
"""

import argparse
import json
import os
import secrets
import statistics
import time

from support.data import workloads
from support.environment import MIB, ROOT
from support.kube.api import Api, collection, direct_api
from support.kube.cluster import throwaway_cluster
from support.kube.crowd import Crowd, real_runs
from support.kube.mariadb_pod import MariaDbPod
from support.kube.namespace import Namespace
from support.kube.operator import Operator
from support.kube.resources import example
from support.processes import run, wait_until


def seconds_to_job(api: Api, namespace: Namespace) -> float:
    """From before a Dump is sent until a watch shows its Job. Then lets the Dump finish."""
    name, jobs = f"probe-{secrets.token_hex(3)}", collection("Job", namespace.name)
    version = api.call("GET", f"{jobs}?limit=1")["metadata"]["resourceVersion"]
    with api.open(
        "GET", f"{jobs}?watch=true&timeoutSeconds=120&resourceVersion={version}"
    ) as watch:
        started = time.monotonic()
        api.call("POST", collection("Dump", namespace.name), example("dump", name))
        next(line for line in watch if name in json.loads(line)["object"]["metadata"]["name"])
        seconds = time.monotonic() - started
    namespace.wait("dump", name, lambda found: found["status"]["phase"] == "Succeeded")
    return seconds


def report(state: str, api: Api, namespace: Namespace, operator: Operator, applies: int) -> None:
    times = [seconds_to_job(api, namespace) for _ in range(applies)]
    operator.fetch(operator.leader(), "metrics")
    print(
        f"{state:16} peak RSS {operator.peak_memory() / MIB:5.1f} MiB   apply to Job: "
        f"median {statistics.median(times):.2f} s, most {max(times):.2f} s   "
        f"load {os.getloadavg()[0]:.1f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--finished", type=int, default=1000, help="each with its Job and pod")
    parser.add_argument("--queued", type=int, default=0, help="all for one other server")
    parser.add_argument("--schedules", type=int, default=100, help="none of which is due")
    parser.add_argument("--foreign", type=int, default=500, help="pods, and as many Jobs")
    parser.add_argument("--applies", type=int, default=5, help="for each median")
    parser.add_argument("--idle", type=float, default=65, help="seconds of counting writes")
    options = parser.parse_args()

    run([ROOT / "scripts/image"])
    run([ROOT / "scripts/image", "mariadb"])
    with throwaway_cluster() as cluster, direct_api(cluster) as api:
        for name in ("headroom", "mariadb"):
            cluster.import_image(ROOT / f"build/{name}-image.tar")
        operator = Operator(cluster, "localhost/headroom:dev")
        namespace = Namespace(cluster)
        namespace.create_claim()
        workloads.bulk(MariaDbPod(namespace, "localhost/mariadb:dev"), 0.001, "shop")
        runs = real_runs(namespace)
        report("empty", api, namespace, operator, options.applies)

        crowd = Crowd(api, namespace)
        crowd.add_foreign(options.foreign)
        crowd.add_schedules(options.schedules)
        crowd.add_finished(options.finished, runs)
        crowd.add_queued(options.queued)
        report("filled", api, namespace, operator, options.applies)

        with operator.stopped():
            pass
        leader, elected = operator.leader(), time.monotonic()
        wait_until(lambda: "\nheadroom_leader 1" in operator.fetch(leader, "metrics"), "the caches")
        print(f"{'restart':16} caches filled after {time.monotonic() - elected:.1f} s more")
        report("after a restart", api, namespace, operator, options.applies)
        time.sleep(2)  # The last Event.
        writes = operator.writes_during(options.idle)
        print(
            f"{'idle':16} peak RSS {operator.peak_memory() / MIB:5.1f} MiB   "
            f"{len(writes)} writes but the Lease's in {options.idle:.0f} s"
        )


if __name__ == "__main__":
    main()
