"""The operator, installed from the chart."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.cluster import Cluster, Object
from support.container import Container
from support.environment import ROOT
from support.namespace import Namespace
from support.processes import wait_until

CHART = ROOT / "charts/headroom"

_DEPLOYMENT = "deployment/headroom-operator"


class Operator:
    """Runs in a namespace of its own, under the `restricted` level."""

    def __init__(self, cluster: Cluster, image: str) -> None:
        self.namespace = Namespace(cluster, "headroom")
        self.image = image
        self.account = f"system:serviceaccount:{self.namespace.name}:headroom-operator"
        repository, tag = image.rsplit(":", 1)
        values = f"--set-string=image.repository={repository},image.tag={tag}"
        self.namespace.helm("install", "headroom", CHART, values, "--wait")

    def log(self) -> str:
        return self.namespace.kubectl("logs", _DEPLOYMENT)

    def peak_memory(self) -> int:
        """The most that was ever resident in one of its present processes, in bytes."""
        pods = (pod["metadata"]["name"] for pod in self.namespace.items("pods"))
        statuses = (Path(f"/proc/{Container(self.namespace, pod).pid}/status") for pod in pods)
        return max(int(path.read_text().split("VmHWM:")[1].split()[0]) for path in statuses) << 10

    def requests(self) -> list[Object]:
        """Its requests so far, from the API server's audit log."""
        lines = (self.namespace.node_directory() / "audit.log").read_text().split("\n")[:-1]
        return [
            entry for entry in map(json.loads, lines) if entry["user"]["username"] == self.account
        ]

    def writes_during(self, seconds: float) -> list[Object]:
        """All but the renewals of its Lease."""
        earlier = len(self.requests())
        time.sleep(seconds)
        return [
            entry
            for entry in self.requests()[earlier:]
            if entry["verb"] not in ("get", "list", "watch")
            and entry["objectRef"]["resource"] != "leases"
        ]

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """No operator runs inside the block, and a new one after it."""
        self.namespace.kubectl("scale", _DEPLOYMENT, "--replicas=0")
        try:
            wait_until(lambda: not self.namespace.items("pods"), "the operator to stop")
            yield
        finally:
            self.namespace.kubectl("scale", _DEPLOYMENT, "--replicas=1")
            self.namespace.kubectl("rollout", "status", _DEPLOYMENT, "--timeout=120s")

    def uninstall(self) -> None:
        self.namespace.helm("uninstall", "headroom")
        self.namespace.delete()
