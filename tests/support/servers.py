"""A throwaway MySQL or MariaDB server on loopback."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

from support.certificates import Authority
from support.cgroups import Cgroup
from support.flavors import Flavor
from support.processes import Command, run, wait_until
from support.sql import Connection, SqlEndpoint

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


class Server(SqlEndpoint):
    """Runs from construction until `close`, which also deletes its data.

    It has a 128 MiB buffer pool, 256 MiB packets, LOAD DATA LOCAL, no binary log and no TLS.
    `options` override these. With `tls`, its certificate names 127.0.0.1 only, so that connecting
    to "localhost" fails an identity check. With `memory_limit`, in bytes, it is alone in `cgroup`.
    """

    def __init__(
        self, flavor: Flavor, *options: str, tls: bool = False, memory_limit: int | None = None
    ) -> None:
        blank_data = flavor.blank_data()
        self.flavor = flavor
        self.host = HOST
        self.port = free_port()
        self.password = secrets.token_urlsafe(16)
        self.directory = Path(tempfile.mkdtemp(prefix=f"headroom-{flavor}-"))
        self.socket = self.directory / "socket"
        self.log = self.directory / "log"
        self._process: subprocess.Popen[bytes] | None = None
        self._cgroup: Cgroup | None = None
        try:
            shutil.copytree(blank_data, self.directory / "data")
            self._options = [*(self._enable_tls() if tls else [flavor.without_tls]), *options]
            self.start(f"--init-file={self._write_accounts()}", memory_limit=memory_limit)
        except BaseException:
            self.close()
            raise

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
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def connect(self, **options: Any) -> Connection:
        return self._connection({"unix_socket": str(self.socket)} | options)

    def load(self, file: Path, database: str | None = None) -> None:
        """Runs a file of SQL through the server's own command-line client."""
        client = [str(self.flavor.client), "--no-defaults", "--max-allowed-packet=1G"]
        client += ["--default-character-set=utf8mb4", "--binary-mode"]
        client += ["--user=root", f"--socket={self.socket}"]
        if database:
            client.append(f"--database={database}")
        with file.open("rb") as statements:
            run(client, stdin=statements, env=self.env)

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
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        wait_until(lambda: not self.running or self.is_up(), f"{self.flavor} to start", 120)
        assert self.running, f"{self.flavor} did not start:\n{self.log.read_text()[-4000:]}"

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

    def restart(self, *options: str, memory_limit: int | None = None) -> None:
        """Stops and starts. Fill a server first and limit it here, so that it starts out idle."""
        self.stop()
        self.start(*options, memory_limit=memory_limit)

    def close(self) -> None:
        self.kill()
        self._release_cgroup()
        shutil.rmtree(self.directory, ignore_errors=True)

    def _command(self) -> Command:
        return [
            self.flavor.server,
            "--no-defaults",
            f"--user={getpass.getuser()}",
            f"--datadir={self.directory}/data",
            f"--tmpdir={self.directory}",
            f"--socket={self.socket}",
            f"--bind-address={self.host}",
            f"--port={self.port}",
            "--skip-name-resolve",
            "--local-infile=ON",
            "--max-allowed-packet=256M",
            *self.flavor.options,
        ]

    def _enable_tls(self) -> list[str]:
        self.authority = Authority(self.directory / "tls")
        pair = self.authority.issue(self.host, f"IP:{self.host}")
        return [
            f"--ssl-ca={self.authority.certificate}",
            f"--ssl-cert={pair.certificate}",
            f"--ssl-key={pair.key}",
        ]

    def _write_accounts(self) -> Path:
        file = self.directory / "accounts.sql"
        file.write_text(
            "DROP USER IF EXISTS root@'127.0.0.1', root@'::1';\n"
            f"ALTER USER root@localhost IDENTIFIED BY '{self.password}';\n"
            f"CREATE USER root@'%' IDENTIFIED BY '{self.password}';\n"
            "GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;\n"
        )
        return file

    def _release_cgroup(self) -> None:
        if self._cgroup:
            self._cgroup.close()
            self._cgroup = None
