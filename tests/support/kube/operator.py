"""The operator, installed from the chart."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.environment import ROOT
from support.kube.cluster import Cluster, Object
from support.kube.container import Container
from support.kube.namespace import Namespace
from support.processes import wait_until

CHART = ROOT / "charts/headroom"

_DEPLOYMENT = "deployment/headroom-operator"
_REPLICAS = 2


class Operator:
    """Runs in a namespace of its own, under the `restricted` level."""

    def __init__(self, cluster: Cluster, image: str) -> None:
        self.namespace = Namespace(cluster, "headroom")
        self.image = image
        self.account = f"system:serviceaccount:{self.namespace.name}:headroom-operator"
        self._folder = tempfile.TemporaryDirectory(prefix="headroom-chart-")
        cluster.helm("package", CHART, f"--destination={self._folder.name}")
        [self.package] = Path(self._folder.name).glob("*.tgz")
        self.upgrade({})

    def upgrade(self, values: Object) -> None:
        """Installs or upgrades the packaged chart. Returns once one of the new pods leads."""
        repository, tag = self.image.rsplit(":", 1)
        file = Path(self._folder.name) / "values.json"
        file.write_text(json.dumps(values | {"image": {"repository": repository, "tag": tag}}))
        release = ["headroom", str(self.package), f"--values={file}"]
        self.namespace.helm("upgrade", "--install", *release, "--wait")
        wait_until(lambda: len(self.pods()) == _REPLICAS, "the old pods to go", interval=0.25)
        self.leader()

    def pods(self) -> list[str]:
        return [pod["metadata"]["name"] for pod in self.namespace.items("pods")]

    def restarts(self) -> list[int]:
        pods = self.namespace.items("pods")
        return [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods]

    def holder(self) -> str | None:
        """The identity in the Lease."""
        lease = self.namespace.find("lease", "headroom-operator")
        return lease["spec"].get("holderIdentity") if lease else None

    def leader(self) -> str:
        """Waits for one of its pods to hold the Lease."""

        def holding() -> str | None:
            pod = (self.holder() or "").partition("_")[0]
            return pod if pod in self.pods() else None

        return wait_until(holding, "a leader", interval=0.25)

    def fetch(self, pod: str, path: str) -> str:
        """What that pod answers on its port."""
        pods = f"/api/v1/namespaces/{self.namespace.name}/pods"
        return self.namespace.kubectl("get", f"--raw={pods}/{pod}:8081/proxy/{path}")

    def log(self) -> str:
        return "".join(self.namespace.kubectl("logs", pod) for pod in self.pods())

    def peak_memory(self) -> int:
        """The most that was ever resident in one of its present processes, in bytes."""
        pods = self.pods()
        statuses = (Path(f"/proc/{Container(self.namespace, pod).pid}/status") for pod in pods)
        return max(int(path.read_text().split("VmHWM:")[1].split()[0]) for path in statuses) << 10

    def requests(self) -> list[Object]:
        """Its requests for objects so far, from the API server's audit log."""
        lines = (self.namespace.node_directory() / "audit.log").read_text().split("\n")[:-1]
        return [
            entry
            for entry in map(json.loads, lines)
            if entry["user"]["username"] == self.account and "objectRef" in entry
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
            self.namespace.kubectl("scale", _DEPLOYMENT, f"--replicas={_REPLICAS}")
            self.namespace.kubectl("rollout", "status", _DEPLOYMENT, "--timeout=120s")
            self.leader()

    def uninstall(self) -> None:
        self.namespace.helm("uninstall", "headroom")
        self.namespace.delete()
        self._folder.cleanup()
