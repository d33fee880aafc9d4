"""Running commands and waiting, with failures that explain themselves."""

import shlex
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

Command = Sequence[str | Path]
T = TypeVar("T")


class CommandError(AssertionError):
    """A command exited with a status other than 0. The message holds its output."""


def run(command: Command, **options: Any) -> str:
    """Returns the standard output of a command that has to succeed. Options go to subprocess."""
    __tracebackhide__ = True
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    if result.returncode != 0:
        line = shlex.join(map(str, command))
        raise CommandError(f"{line} exited {result.returncode}:\n{result.stdout}{result.stderr}")
    return str(result.stdout)


@contextmanager
def background(command: Command, output: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Kills it at the end of the block."""
    with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(
    probe: Callable[[], T | None], what: str, timeout: float = 60, interval: float = 0.05
) -> T:
    """Returns the first true value of `probe`. `what` completes "waiting for ..."."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {timeout} s of waiting for {what}")
        time.sleep(interval)
    return value
