"""Running the headroom program as a user does, and reading its JSON lines."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from support.environment import HEADROOM
from support.local_server import LocalServer
from support.processes import Command

Event = dict[str, Any]


class Login(Protocol):
    """A way into a server: a Server is root's, an Account is anyone's."""

    @property
    def arguments(self) -> list[str]: ...

    @property
    def env(self) -> Mapping[str, str]: ...


@dataclass(frozen=True)
class Account:
    arguments: list[str]
    env: Mapping[str, str]


@contextmanager
def account(
    server: LocalServer, *grants: str, password: str = "s3cr3t pa$$w0rd"
) -> Iterator[Account]:
    """A user named `worker`, with grants such as "SELECT ON shop.*"."""
    server.query("CREATE USER worker IDENTIFIED BY %s", password)
    try:
        server.execute(*(f"GRANT {grant} TO worker" for grant in grants))
        yield Account([*server.arguments[:-1], "worker"], {**os.environ, "MYSQL_PWD": password})
    finally:
        server.execute("DROP USER worker")


# A dump needs these options where its account has no right to the stored programs.
NO_PROGRAMS = ["--omit", "triggers,routines,events"]


def through(port: int, server: LocalServer) -> Account:
    """Root's way in by a proxy."""
    return Account(["-h", server.host, "-P", str(port), "-u", "root"], server.env)


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def events(self) -> list[Event]:
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def outcome(self) -> Event:
        last = self.events[-1]
        assert last["event"] == "outcome", self
        return last

    @property
    def notes(self) -> str:
        return "\n".join(self.outcome["notes"])

    def succeeded(self) -> "Result":
        __tracebackhide__ = True
        assert self.status == 0, f"status {self.status}: {self.stderr}{self.stdout[-2000:]}"
        return self

    def partial(self, *phrases: str) -> "Result":
        __tracebackhide__ = True
        return self.failed("Partial", *phrases, status=3)

    def failed(self, reason: str, *phrases: str, status: int = 1) -> "Result":
        __tracebackhide__ = True
        assert (self.status, self.outcome["reason"]) == (status, reason), self.outcome
        for phrase in phrases:
            assert phrase in self.outcome["message"], self.outcome["message"]
        return self


def command(verb: str, login: Login | None, *arguments: str | Path) -> Command:
    return [HEADROOM, *verb.split(), *(login.arguments if login else []), *arguments]


def headroom(verb: str, login: Login | None, *arguments: str | Path, **options: Any) -> Result:
    """Runs one command to its end. Options go to subprocess.run."""
    options.setdefault("env", login.env if login else None)
    done = subprocess.run(
        command(verb, login, *arguments), capture_output=True, text=True, **options
    )
    return Result(done.returncode, done.stdout, done.stderr)


class Running:
    """A command in the background. It is killed when the block ends, if it still runs."""

    def __init__(self, verb: str, login: Login, *arguments: str | Path) -> None:
        self._lines: list[str] = []
        self.process = subprocess.Popen(
            command(verb, login, *arguments),
            env=login.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *error: Any) -> None:
        self.process.kill()
        self.process.__exit__(*error)

    def wait_for(self, wanted: Callable[[Event], object]) -> Event:
        """The next progress line whose `progress` is wanted."""
        __tracebackhide__ = True
        assert self.process.stdout
        for line in self.process.stdout:
            self._lines.append(line)
            event: Event = json.loads(line)
            if event["event"] == "progress" and wanted(event["progress"]):
                return event
        raise AssertionError(f"it ended first:\n{''.join(self._lines[-5:])}")

    def result(self) -> Result:
        assert self.process.stdout and self.process.stderr
        stdout = "".join(self._lines) + self.process.stdout.read()
        return Result(self.process.wait(), stdout, self.process.stderr.read())


def manifest(dump: Path) -> Event:
    parsed: Event = json.loads((dump / "manifest.json").read_text())
    return parsed


def unsealed(text: str | bytes, **changes: Any) -> bytes:
    """A manifest with other fields, and with no checksum, as the first release wrote it."""
    fields = json.loads(text) | changes
    fields.pop("checksum", None)
    return json.dumps(fields).encode()
