"""The Kubernetes cluster under test. The user's own kubeconfig is never read."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
import yaml

from support.environment import ROOT, TOOLS, unavailable
from support.processes import Command, CommandError, run, wait_until

Object = dict[str, Any]

_SCRIPT = ROOT / "scripts/cluster"


class Cluster:
    """Runs kubectl and helm, and raises CommandError with their output when they fail."""

    def __init__(self, kubeconfig: Path, directory: Path | None = None) -> None:
        self.kubeconfig = kubeconfig
        self.directory = directory  # Of a throwaway cluster; None for any other.

    def command(self, *command: str | Path) -> Command:
        """The command line that runs a program where it reaches the API server, with KUBECONFIG."""
        if self.directory:
            return [_SCRIPT, "run", self.directory, *command]
        unset = [f"--unset={name}" for name in os.environ if name.startswith("HELM_")]
        path = f"PATH={os.environ['PATH']}:{TOOLS}/kubernetes/bin"
        return ["env", *unset, path, f"KUBECONFIG={self.kubeconfig}", "KUBERC=off", *command]

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return run(self.command("kubectl", *arguments), input=stdin)

    def helm(self, *arguments: str | Path) -> str:
        return run(self.command("helm", *arguments))

    def apply(self, *manifests: Object | Path) -> None:
        """Applies objects, and files of them."""
        texts = (m.read_text() if isinstance(m, Path) else json.dumps(m) for m in manifests)
        self.kubectl("apply", "--filename=-", stdin="".join(f"---\n{text}\n" for text in texts))

    def find(self, kind: str, name: str) -> Object | None:
        found = self.kubectl("get", kind, name, "--output=json", "--ignore-not-found")
        return json.loads(found) if found else None

    def get(self, kind: str, name: str) -> Object:
        found = self.find(kind, name)
        assert found, f"there is no {kind} named {name}"
        return found

    def items(self, kind: str, selector: str = "") -> list[Object]:
        listed = self.kubectl("get", kind, "--output=json", f"--selector={selector}")
        return list(json.loads(listed)["items"])

    def wait(
        self, kind: str, name: str, until: Callable[[Object], object], timeout: float = 120
    ) -> Object:
        """Returns the object once it exists and `until` holds. A missing field means "not yet"."""
        __tracebackhide__ = True
        last = None

        def probe() -> Object | None:
            nonlocal last
            last = self.find(kind, name)
            try:
                return last if last and until(last) else None
            except LookupError:
                return None

        try:
            return wait_until(probe, f"{kind}/{name}", timeout, interval=0.25)
        except TimeoutError as error:
            seen = yaml.safe_dump({"status": last.get("status")}) if last else "it does not exist"
            raise TimeoutError(f"{error}; last seen:\n{seen}") from None

    def node_directory(self) -> Path:
        """The throwaway cluster's folder. Elsewhere the node is out of reach: skips the test."""
        if not self.directory:
            pytest.skip("needs the node of the throwaway cluster")
        return self.directory

    def pid_of(self, program: str) -> int:
        """Of the throwaway cluster, which starts kube-apiserver again if it is killed."""
        node = run([_SCRIPT, "pid", self.node_directory()]).strip()
        return int(run(["pgrep", "--ns", node, "--nslist", "pid", "--exact", program]))

    def wait_for_api_server(self) -> None:
        ready = self.command("kubectl", "get", "--raw=/readyz")
        wait_until(
            lambda: subprocess.run(ready, capture_output=True).returncode == 0,
            "the API server",
            timeout=120,
            interval=0.5,
        )

    def load_image(self, name: str, rootfs: Path) -> None:
        run([_SCRIPT, "load", self.node_directory(), name, rootfs])

    def import_image(self, archive: Path) -> None:
        run([_SCRIPT, "import", self.node_directory(), archive])


@contextmanager
def throwaway_cluster() -> Iterator[Cluster]:
    try:
        run([_SCRIPT, "check"])
    except CommandError as error:
        unavailable(str(error).splitlines()[-1])
    directory = Path(tempfile.mkdtemp(prefix="headroom-cluster-"))
    run([_SCRIPT, "up", directory])  # A failure leaves the logs, and says where.
    try:
        yield Cluster(directory / "kubeconfig", directory)
    finally:
        run([_SCRIPT, "down", directory])
        shutil.rmtree(directory)
