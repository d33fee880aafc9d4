"""The operator, installed from the chart."""

from collections.abc import Iterator
from contextlib import contextmanager

from support.cluster import Cluster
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
