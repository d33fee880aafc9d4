"""A pod's container as the node sees it: a process and its cgroups."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from support import cgroups
from support.kube.cluster import Object
from support.kube.namespace import Namespace


def _is_first_process(pid: int) -> bool:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False
    return bool(re.search(r"^NSpid:.*\t1$", status, re.MULTILINE))


class Container:
    """The pod's container of that name, or its first. The constructor waits for it to run."""

    def __init__(self, namespace: Namespace, pod: str, name: str | None = None) -> None:
        def status(found: Object) -> Object:
            statuses = found["status"]["containerStatuses"]
            return dict([each for each in statuses if name in (None, each["name"])][0])

        self._node_directory = namespace.node_directory()
        running = namespace.wait("pod", pod, lambda found: status(found)["state"]["running"])
        self.id = str(status(running)["containerID"])
        [self.pid] = filter(_is_first_process, cgroups.pids(self.cgroup(cgroups.LIMIT_FILE)))

    def cgroup(self, control_file: str) -> Path:
        """Its cgroup in the hierarchy that has such a file."""
        node_cgroups = map(Path, (self._node_directory / "cgroups").read_text().splitlines())
        node = next(path for path in node_cgroups if (path / control_file).exists())
        # Unlike a glob, a walk passes over the cgroup of another pod that ends meanwhile.
        name = self.id.removeprefix("containerd://")
        found = [Path(top, name) for top, below, _ in os.walk(node / "kubepods") if name in below]
        assert found, "the container has already ended"
        return found[0]

    def is_running(self) -> bool:
        return _is_first_process(self.pid)

    @contextmanager
    def slowed(self) -> Iterator[None]:
        """Leaves it one hundredth of a core."""
        name = "cpu.max" if cgroups.V2 else "cpu.cfs_quota_us"
        quota = self.cgroup(name) / name
        before = quota.read_text()
        quota.write_text("1000")
        try:
            yield
        finally:
            quota.write_text(before)

    @contextmanager
    def paused(self) -> Iterator[None]:
        os.kill(self.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGCONT)
