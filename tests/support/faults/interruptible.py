"""A dump of `shop` that is killed once it has some files, and can then be run again."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.headroom import Running, through
from support.local_server import LocalServer
from support.processes import wait_until


def reads_rows(statement: str) -> bool:
    """Whether it is one of a dump's statements that return the rows themselves."""
    return statement.startswith("SELECT t.") and " LIMIT " not in statement


class Interruptible:
    """Both runs go through one proxy, whose `decide` is `hold`."""

    def __init__(self, server: LocalServer, dump: Path, *options: str) -> None:
        self._server, self._dump, self._options = server, dump, options
        self._go_on = threading.Event()
        self._reads = itertools.count()

    def files(self) -> dict[str, int]:
        """The data files, and when each was written."""
        return {file.name: file.stat().st_mtime_ns for file in self._dump.glob("shop.*.0*")}

    def hold(self, statement: str) -> None:
        if not reads_rows(statement):
            return
        if next(self._reads) >= 8:  # Files appear only after a sync, which the reads could outrun.
            self._go_on.wait(0.5)
        if len(self.files()) >= 3:
            self._go_on.wait()

    @contextmanager
    def held(self, port: int, threads: str = "8") -> Iterator[None]:
        """The dump is killed when the block ends."""
        try:
            with Running("dump", through(port, self._server), *self.options(threads)):
                wait_until(lambda: len(self.files()) >= 3, "three data files")
                time.sleep(1)  # For the reads that were past the proxy.
                yield
        finally:
            self._go_on.set()

    def options(self, threads: str) -> list[str | Path]:
        return [
            "-B",
            "shop",
            "-o",
            self._dump,
            "--memory-limit",
            "40Mi",
            "-t",
            threads,
            *self._options,
        ]
