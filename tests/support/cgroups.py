"""Real memory and CPU limits, on cgroup v1 and v2, in cgroups below the test's own."""

import os
import secrets
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from support.environment import unavailable
from support.processes import Command, wait_until

MOUNT = Path("/sys/fs/cgroup")
V2 = (MOUNT / "cgroup.controllers").exists()
LIMIT_FILE = "memory.max" if V2 else "memory.limit_in_bytes"
USAGE_FILE = "memory.current" if V2 else "memory.usage_in_bytes"

_LEAF = "headroom-leaf"  # Shared with scripts/lib/cluster/cgroups.sh.
_CPU_PERIOD = 100_000


def pids(cgroup: Path) -> list[int]:
    return [int(pid) for pid in (cgroup / "cgroup.procs").read_text().split()]


def joining(cgroup: Path, command: Command) -> Command:
    """A command that enters the cgroup and then becomes `command`, under the same process id."""
    return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cgroup / "cgroup.procs", *command]


def _parent(controller: str) -> Path:
    """Our own cgroup, made ready to have children that use the controller."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    paths = {name: path.lstrip("/") for _, names, path in lines for name in names.split(",")}
    if not V2:
        return MOUNT / controller / paths[controller]

    own = MOUNT / paths[""].removesuffix(_LEAF)
    # Only the machine's root cgroup, which has no type, may both hold processes and delegate.
    if (own / "cgroup.type").exists():
        (own / _LEAF).mkdir(exist_ok=True)
        for pid in pids(own):
            with suppress(ProcessLookupError):
                (own / _LEAF / "cgroup.procs").write_text(str(pid))
    (own / "cgroup.subtree_control").write_text(f"+{controller}")
    return own


@dataclass(frozen=True)
class Measured:
    """A finished command. A signal shows as a shell shows it: an OOM kill is status 137."""

    returncode: int
    stdout: str
    stderr: str
    peak_rss: int  # Exact, of the largest process, mapped files included.
    peak_anon: int  # Sampled, of the whole cgroup.
    oom_kills: int


class Cgroup:
    """A new cgroup without swap. Sizes are in bytes. Closing it kills whatever is left inside."""

    def __init__(self, memory: int | None = None, cpus: float | None = None) -> None:
        self._name = f"headroom-test-{secrets.token_hex(4)}"
        self._paths: set[Path] = set()
        try:
            self.path = self._create("memory")
            if memory is not None:
                self._limit_memory(memory)
            if cpus is not None:
                self._limit_cpu(cpus)
        except OSError as error:
            self.close()
            unavailable(f"cannot make a cgroup, which takes root: {error.strerror}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wrap(self, command: Command) -> Command:
        """The command line that runs `command` in this cgroup, for use with Popen."""
        for path in self._paths:
            command = joining(path, command)
        return command

    def run(self, command: Command, **options: Any) -> Measured:
        """Runs a command in this cgroup to its end. Options go to subprocess.run."""
        earlier_kills = self.oom_kills()
        # GNU time forks from a tiny process; a child of ours would count our RSS in its peak.
        with tempfile.NamedTemporaryFile("r") as peak, self.sampling() as samples:
            timed = ["time", "--quiet", "--format=%M", f"--output={peak.name}", *self.wrap(command)]
            result = subprocess.run(timed, capture_output=True, text=True, **options)
            peak_rss = int(peak.read()) * 1024
        return Measured(
            result.returncode,
            result.stdout,
            result.stderr,
            peak_rss,
            peak_anon=max(anon for _, anon in samples),
            oom_kills=self.oom_kills() - earlier_kills,
        )

    def anon(self) -> int:
        """Anonymous memory now: what the kernel cannot reclaim, unlike the page cache."""
        return self._counter("memory.stat", "anon" if V2 else "total_rss")

    def oom_kills(self) -> int:
        return self._counter("memory.events" if V2 else "memory.oom_control", "oom_kill")

    @contextmanager
    def sampling(self, interval: float = 0.01) -> Iterator[list[tuple[float, int]]]:
        """Fills a list with (seconds since the start, anonymous memory) while the block runs."""
        start, samples, done = time.monotonic(), [(0.0, self.anon())], threading.Event()

        def sample() -> None:
            while not done.wait(interval):
                samples.append((time.monotonic() - start, self.anon()))

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield samples
        finally:
            done.set()
            sampler.join()

    def close(self) -> None:
        wait_until(self._remove, f"cgroup {self._name} to empty")

    def _create(self, controller: str) -> Path:
        path = _parent(controller) / self._name
        path.mkdir(exist_ok=True)
        self._paths.add(path)
        return path

    def _limit_memory(self, limit: int) -> None:
        (self.path / LIMIT_FILE).write_text(str(limit))
        swap = self.path / ("memory.swap.max" if V2 else "memory.swappiness")
        if swap.exists():
            swap.write_text("0")

    def _limit_cpu(self, cpus: float) -> None:
        path, quota = self._create("cpu"), round(cpus * _CPU_PERIOD)
        if V2:
            (path / "cpu.max").write_text(f"{quota} {_CPU_PERIOD}")
        else:
            (path / "cpu.cfs_period_us").write_text(str(_CPU_PERIOD))
            (path / "cpu.cfs_quota_us").write_text(str(quota))

    def _counter(self, file: str, name: str) -> int:
        counters = dict(line.split() for line in (self.path / file).read_text().splitlines())
        return int(counters[name])

    def _remove(self) -> bool:
        for path in list(self._paths):
            for pid in pids(path):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            with suppress(OSError):  # Busy until its last process has gone.
                path.rmdir()
                self._paths.remove(path)
        return not self._paths
