"""Dumps of `shop` and an archive of its server's binary log, and restores from the two."""

import itertools
from pathlib import Path

from support.headroom import Event, Login, Result, Running, headroom


class Recovery:
    """Each restore is a run of its own. By default it goes into the database `copy`."""

    def __init__(self, server: Login, folder: Path) -> None:
        self.server = server
        self.dumps, self.logs = folder / "dumps", folder / "logs"
        self._numbers = itertools.count(1)

    def dump(self, *options: str | Path) -> Path:
        folder = self.dumps / f"{next(self._numbers):02}"
        headroom("dump", self.server, "-B", "shop", "-o", folder, *options).succeeded()
        return folder

    def archive(self, *options: str | Path) -> Result:
        return headroom("archive", self.server, "-o", self.logs, *options)

    def follow(self, *options: str | Path) -> Running:
        follows = ["--follow", "--flush-interval=1s"]
        return Running("archive", self.server, "-o", self.logs, *follows, *options)

    def changes(self, *options: str | Path) -> list[Event]:
        found = headroom("changes", None, self.logs, "--log-format=json", *options).succeeded()
        return [event for event in found.events if event["event"] == "change"]

    def arguments(self, *options: str | Path, into: str = "copy") -> list[str | Path]:
        rename = [] if into == "shop" else ["--rename", f"shop={into}"]
        run = ["--run-id", str(next(self._numbers))]
        return ["-i", self.dumps, "--logs", self.logs, *rename, *run, *options]

    def restore(self, *options: str | Path, into: str = "copy") -> Result:
        return headroom("import", self.server, *self.arguments(*options, into=into))
