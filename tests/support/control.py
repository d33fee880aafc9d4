"""The controls that Headroom is held against, and a measure of what a server pays for either."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.cgroups import LIMIT_FILE, V2, Cgroup
from support.environment import MIB
from support.flavors import MARIADB, Flavor
from support.headroom import Login
from support.local_server import LocalServer
from support.processes import run

AMPLE = 16 * 1024  # MiB. A server needs some limit to have a cgroup of its own.

_SAMPLE_INTERVAL = 0.01


@dataclass(frozen=True)
class Clients:
    """The programs that come with a server. Each raises CommandError where it fails."""

    flavor: Flavor
    login: Login
    database: str

    def dump(self, file: Path, *, snapshot: bool = True, triggers: bool = True) -> None:
        """A snapshot takes savepoints that TiDB does not keep. It reads the same without one."""
        name = "mariadb-dump" if self.flavor == MARIADB else "mysqldump"
        options = ["--no-tablespaces", f"--result-file={file}", f"--triggers={triggers:d}"]
        options.append("--single-transaction" if snapshot else "--skip-lock-tables")
        run([*self._command(name), *options, self.database], env=self.login.env)

    def load(self, file: Path) -> None:
        with file.open("rb") as statements:
            run([*self._command(), self.database], stdin=statements, env=self.login.env)

    def analyze(self, tables: list[str]) -> None:
        statements = "".join(f"ANALYZE TABLE {table};\n" for table in tables)
        run([*self._command(), self.database], input=statements, env=self.login.env)

    def _command(self, name: str | None = None) -> list[str | Path]:
        program = self.flavor.client.with_name(name or self.flavor.client.name)
        options = ["--max-allowed-packet=1G", "--default-character-set=utf8mb4"]
        if self.flavor != MARIADB:
            options.append("--get-server-public-key")
        return [program, "--no-defaults", *self.login.arguments, *options]


def unreclaimable(cgroup: Cgroup) -> int:
    """Anonymous and kernel memory now, in bytes. Version 1 cannot leave out reclaimable slabs."""
    if V2:
        stat = dict(line.split() for line in (cgroup.path / "memory.stat").read_text().splitlines())
        kinds = ("anon", "kernel_stack", "pagetables", "slab_unreclaimable", "sock")
        return sum(int(stat.get(kind, 0)) for kind in kinds)
    kernel = cgroup.path / "memory.kmem.usage_in_bytes"
    return cgroup.anon() + (int(kernel.read_text()) if kernel.exists() else 0)


@dataclass
class Toll:
    """What some work cost a server. Sizes are in MiB."""

    idle: float
    peak: float
    killed: bool = False


@contextmanager
def watching(server: LocalServer) -> Iterator[Toll]:
    """The toll is complete once the block has ended."""
    cgroup, done = server.cgroup, threading.Event()
    idle = unreclaimable(cgroup) / MIB
    toll = Toll(idle, peak=idle)

    def sample() -> None:
        while not done.wait(_SAMPLE_INTERVAL):
            toll.peak = max(toll.peak, unreclaimable(cgroup) / MIB)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield toll
    finally:
        done.set()
        sampler.join()
        toll.peak = max(toll.peak, unreclaimable(cgroup) / MIB)
        toll.killed = cgroup.oom_kills() > 0


def set_limit(server: LocalServer, mebibytes: int) -> None:
    """Changes the limit of a server that is running."""
    (server.cgroup.path / LIMIT_FILE).write_text(str(mebibytes * MIB))
