"""What a benchmark knows of a tool, and of the data that it gets."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from support.data.keys import Key
from support.local_server import LocalServer
from support.processes import Command
from support.sql import quote


@dataclass(frozen=True)
class Step:
    command: Command
    stdin: Path | None = None


@dataclass(frozen=True)
class Workload:
    """It is in the database `name` on `source`. Dumps of it go into `folder`."""

    name: str
    source: LocalServer
    folder: Path

    @cached_property
    def key(self) -> Key:
        return Key(self.folder / "key.txt")

    def tables(self) -> list[str]:
        return [quote(table) for (table,) in self.source.query(f"SHOW TABLES FROM {self.name}")]

    def dump_by(self, tool: str) -> Path:
        return self.folder / re.sub(r"\W+", "-", tool)

    def write(self, name: str, lines: list[str]) -> Path:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))
        return self.folder / name


@dataclass(frozen=True)
class Dumper:
    name: str
    step: Callable[[Workload, Path], Step]
    once: bool = False  # It takes part in the first round only.


@dataclass(frozen=True)
class Importer:
    """It loads what `dumper` wrote into a new server. Its steps are timed together."""

    name: str
    dumper: str | None
    steps: Callable[[Workload, LocalServer], list[Step]]
    server_options: tuple[str, ...] = ()
    once: bool = False
