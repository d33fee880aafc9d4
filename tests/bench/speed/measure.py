"""What one command costs its own machine and the server."""

import contextlib
import os
import re
import shlex
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from support.local_server import LocalServer
from support.processes import Command, CommandError

PERIOD = 0.03


@dataclass(frozen=True)
class Cost:
    """Seconds and MiB."""

    wall: float
    client_cpu: float
    server_cpu: float
    client_rss: float
    server_rss: float
    server_rise: float

    @staticmethod
    def of_all(steps: "list[Cost]") -> "Cost":
        """Of steps that ran one after another on one server."""
        server_rss = max(step.server_rss for step in steps)
        return Cost(
            wall=sum(step.wall for step in steps),
            client_cpu=sum(step.client_cpu for step in steps),
            server_cpu=sum(step.server_cpu for step in steps),
            client_rss=max(step.client_rss for step in steps),
            server_rss=server_rss,
            server_rise=server_rss - steps[0].server_rss + steps[0].server_rise,
        )

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:.2f}" for name, value in vars(self).items())


def _mebibytes(pid: int, field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0  # A process that has ended has none.


def _cpu(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _children_rss(pid: int) -> float:
    """Their own pages only: until it runs its program, a child shares its parent's."""
    total = 0.0
    program = os.readlink(f"/proc/{pid}/exe")
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, listing.read_text().split()):
                if os.readlink(f"/proc/{child}/exe") != program:
                    total += _mebibytes(child, "RssAnon")
    return total


class _PeakRss(threading.Thread):
    """Of a process together with its children. wait4 would report this interpreter's."""

    def __init__(self, pid: int) -> None:
        super().__init__()
        self.peak = 0.0
        self.ended = threading.Event()
        self._pid = pid

    def run(self) -> None:
        while not self.ended.wait(PERIOD):
            with contextlib.suppress(OSError):
                together = _mebibytes(self._pid, "VmRSS") + _children_rss(self._pid)
                self.peak = max(self.peak, together, _mebibytes(self._pid, "VmHWM"))


def measure(command: Command, server: LocalServer, stdin: Path | None, folder: Path) -> Cost:
    """Runs it in `folder`, once the disk has caught up with what came before."""
    # MySQL's clients need TLS for an account's first login over TCP.
    server.connect(unix_socket=None, host=server.host, port=server.port).close()
    os.sync()
    Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Resets the peak.
    idle_rss, idle_cpu = _mebibytes(server.pid, "VmRSS"), _cpu(server.pid)
    with tempfile.TemporaryFile() as log, open(stdin or os.devnull, "rb") as source:
        start = time.monotonic()
        process = subprocess.Popen(
            command, stdin=source, stdout=log, stderr=log, env=server.env, cwd=folder
        )
        client = _PeakRss(process.pid)
        client.start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        client.ended.set()
        client.join()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            output = log.read()[-4000:].decode(errors="replace")
            raise CommandError(f"{shlex.join(map(str, command))} failed:\n{output}")
    peak = _mebibytes(server.pid, "VmHWM")
    return Cost(
        wall=wall,
        client_cpu=usage.ru_utime + usage.ru_stime,
        server_cpu=_cpu(server.pid) - idle_cpu,
        client_rss=client.peak,
        server_rss=peak,
        server_rise=peak - idle_rss,
    )
