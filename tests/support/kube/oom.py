"""Has the kernel OOM-kill a pod's container, from outside and whatever the container is doing."""

import os
import subprocess
from pathlib import Path

from support import cgroups
from support.environment import MIB
from support.kube.container import Container
from support.kube.namespace import Namespace
from support.processes import wait_until


def oom_kill(namespace: Namespace, pod: str, name: str | None = None) -> str:
    """Waits for the pod's container to run, kills it, and returns its containerID.

    The pod's status shows `OOMKilled` about a second later.
    """
    container = Container(namespace, pod, name)
    cgroup, victim = container.cgroup(cgroups.LIMIT_FILE), container.pid

    # A lower limit alone kills only a process that still grows. So the victim is made the
    # kernel's first choice, and an allocator that cannot fit fills the cgroup beside it.
    Path(f"/proc/{victim}/oom_score_adj").write_text("1000")
    limit_file = cgroup / cgroups.LIMIT_FILE
    limit = int((cgroup / cgroups.USAGE_FILE).read_text()) + 16 * MIB
    if (present := limit_file.read_text().strip()) != "max":
        limit = min(limit, int(present))
    limit_file.write_text(str(limit))
    # A memory file is charged to the cgroup, yet does not count against its writer in that choice.
    with open(os.memfd_create("ballast"), "wb") as ballast:
        allocator = cgroups.joining(cgroup, ["head", f"--bytes={limit}", "/dev/zero"])
        subprocess.run(allocator, stdout=ballast, stderr=subprocess.DEVNULL, timeout=60)
    wait_until(lambda: not container.is_running(), f"the OOM kill of {pod}", timeout=30)
    return container.id
