"""The process of a throwaway database server on loopback, whatever its kind."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from support.cgroups import Cgroup
from support.ports import HOST, free_port
from support.processes import Command, wait_until
from support.sql import Connection, SqlEndpoint

__all__ = ["HOST", "LocalServer", "free_port"]


class LocalServer(SqlEndpoint):
    """Runs from `start` until `close`, which also deletes its data."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.host = HOST
        self.port = free_port()
        self.password = secrets.token_urlsafe(16)
        self.directory = Path(tempfile.mkdtemp(prefix=f"headroom-{name}-"))
        self.socket = self.directory / "socket"
        self.log = self.directory / "log"
        self._options: list[str] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._cgroup: Cgroup | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def arguments(self) -> list[str]:
        """Connection flags for headroom; `env` has the password."""
        return ["-h", self.host, "-P", str(self.port), "-u", "root"]

    @property
    def env(self) -> dict[str, str]:
        return {**os.environ, "MYSQL_PWD": self.password}

    @property
    def cgroup(self) -> Cgroup:
        assert self._cgroup, "the server has no memory limit"
        return self._cgroup

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def connect(self, **options: Any) -> Connection:
        return self._connection({"unix_socket": str(self.socket)} | options)

    def start(self, *options: str, memory_limit: int | None = None) -> None:
        """Starts on the same data and port, and returns once it answers.

        The options hold for this start. A limit replaces `cgroup`, and holds from now on.
        """
        assert not self.running
        if memory_limit is not None:
            self._release_cgroup()
            self._cgroup = Cgroup(memory=memory_limit)
        command: Command = [*self._command(), *self._options, *options]
        if self._cgroup:
            command = self._cgroup.wrap(command)
        # TiDB leaves heap profiles in its working folder.
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self.directory, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        wait_until(lambda: not self.running or self.is_up(), f"{self.name} to start", 120)
        assert self.running, f"{self.name} did not start:\n{self.log.read_text()[-4000:]}"

    def stop(self) -> None:
        """Shuts down cleanly."""
        if self._process:
            self._process.terminate()
            self._process.wait(120)

    def kill(self) -> None:
        """Ends it as an OOM kill does: at once, with SIGKILL."""
        if self._process:
            self._process.kill()
            self._process.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """It answers nothing, while the kernel keeps its connections open."""
        assert self._process
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def restart(self, *options: str, memory_limit: int | None = None) -> None:
        """Stops and starts. Fill a server first and limit it here, so that it starts out idle."""
        self.stop()
        self.start(*options, memory_limit=memory_limit)

    def close(self) -> None:
        self.kill()
        self._release_cgroup()
        shutil.rmtree(self.directory, ignore_errors=True)

    @abstractmethod
    def _command(self) -> Command: ...

    def _release_cgroup(self) -> None:
        if self._cgroup:
            self._cgroup.close()
            self._cgroup = None
