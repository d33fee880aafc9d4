"""Follows a page of the manual as a reader would, by running its fenced blocks as they stand."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from support.docs import manual
from support.environment import HEADROOM
from support.local_server import LocalServer
from support.minio import without_aws
from support.processes import run
from support.sql import SqlEndpoint

GETTING_STARTED = "getting-started.md"


@dataclass(frozen=True)
class Block:
    """A fenced block. `section` is the nearest heading above it."""

    section: str
    language: str
    text: str

    @property
    def needs_cluster(self) -> bool:
        return self.language == "yaml" or self.text.startswith("kubectl ")

    @property
    def file(self) -> str | None:
        """The file that a manifest names in a comment on its first line."""
        named = re.match(r"# (\S+\.yaml)\n", self.text)
        return named[1] if named else None


def blocks(page: str) -> list[Block]:
    found, section = [], ""
    pattern = r"^#+ ([^\n]+)$|^```(\w*)\n(.*?)^```$"
    for heading, language, text in re.findall(pattern, manual.page(page), re.MULTILINE | re.DOTALL):
        if heading:
            section = heading
        else:
            found.append(Block(section, language, text))
    return found


class Guide:
    """Hands out a page's blocks, either those for a cluster or those for a terminal.

    Leaving the `with` block fails if one was never taken, so a new command needs a test.
    """

    def __init__(self, page: str, folder: Path, *, cluster: bool = False) -> None:
        self.folder = folder
        self._left = [block for block in blocks(page) if block.needs_cluster == cluster]

    def __enter__(self) -> "Guide":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        assert error or not self._left, f"no test ran these blocks: {self._left}"

    def take(self, section: str, language: str) -> Block:
        """The next block of that language under that heading."""
        found = [b for b in self._left if (b.section, b.language) == (section, language)]
        assert found, f"no {language} block is left under {section!r}"
        self._left.remove(found[0])
        return found[0]

    def shell(self, section: str, variables: Mapping[str, str] | None = None) -> str:
        """Runs the next shell block, and returns its output. Every command has to succeed."""
        __tracebackhide__ = True
        return self.run(self.take(section, "sh"), variables)

    def run(self, block: Block, variables: Mapping[str, str] | None = None) -> str:
        __tracebackhide__ = True
        env = without_aws() | {"PATH": f"{HEADROOM.parent}{os.pathsep}{os.environ['PATH']}"}
        return run(["bash", "-ec", block.text], cwd=self.folder, env=env | dict(variables or {}))

    def sql(self, section: str, server: SqlEndpoint) -> None:
        server.execute(*self.take(section, "sql").text.split(";\n")[:-1])

    def option_file(self, name: str, server: LocalServer, **login: str) -> None:
        """Writes the option file of Getting started, filled in for root or for `login`."""
        [model] = [block for block in blocks(GETTING_STARTED) if block.language == "ini"]
        values = {"host": server.host, "port": str(server.port), "user": "root"}
        values |= {"password": server.password} | login
        text = re.sub(r"(?m)^(\w+) = .*", lambda line: f"{line[1]} = {values[line[1]]}", model.text)
        (self.folder / name).write_text(text)
