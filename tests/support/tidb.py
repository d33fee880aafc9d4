"""TiDB on its embedded store. No package has it, so tests take every tidb-server on PATH."""

import json
import os
import re
import shutil
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import pytest

from support.local_server import HOST, LocalServer, free_port
from support.processes import Command, run
from support.sql import Connection, SqlEndpoint

# Old builds would report usage by default.
CONFIG = "enable-telemetry = false\n"


@dataclass(frozen=True)
class Build:
    server: Path
    release: str

    def __str__(self) -> str:
        return f"tidb-{self.release}"

    @property
    def old(self) -> bool:
        """From before the server could see or guard its own memory."""
        return self.release.startswith("v5.")

    @property
    def limit(self) -> int:
        """The MiB under which the incidents reproduce."""
        return 1536 if self.old else 2048

    def find(self, name: str) -> str | None:
        """The dumpling or tidb-lightning beside it, or else on PATH."""
        return shutil.which(name, path=f"{self.server.parent}{os.pathsep}{os.environ['PATH']}")

    def peer(self, name: str) -> Path:
        """The same, but skips where there is none."""
        found = self.find(name)
        if not found:
            pytest.skip(f"{name} is not on PATH")
        return Path(found)


def _find_builds() -> list[Build]:
    found = (shutil.which("tidb-server", path=folder) for folder in os.get_exec_path())
    builds = []
    for server in dict.fromkeys(Path(path).resolve() for path in found if path):
        release = re.search(r"Release Version: (v?[\w.]+)", run([server, "-V"]))
        builds.append(Build(server, release[1] if release else "unknown"))
    return builds


BUILDS = _find_builds()


def set_safe_point(server: SqlEndpoint, year: int) -> None:
    """A real cluster's GC keeps this row, and refuses snapshots from before it."""
    server.query(
        "REPLACE INTO mysql.tidb VALUES ('tikv_gc_safe_point', %s, '')",
        f"{year}0101-00:00:00 +0000",
    )


def timestamp(server: SqlEndpoint) -> int:
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT @@tidb_current_ts")
        return int(cursor.fetchall()[0][0])


class Tidb(LocalServer):
    """It has a GC safe point, as a cluster does. `config` is more of its TOML file.

    Go collects garbage once its heap has grown by `gc_percent`, or has reached the `soft_limit` of
    its last start. A kill can lose the writes of its last second, so stop it to keep them.
    """

    def __init__(self, build: Build, config: str = "", gc_percent: int = 100) -> None:
        super().__init__("tidb")
        self.build = build
        self._gc_percent = gc_percent
        self.soft_limit = "off"
        self.status_port = free_port()
        folders = ["tmp-storage-path"] if build.old else ["tmp-storage-path", "temp-dir"]
        lines = (f"{key} = {json.dumps(str(self.directory / key))}\n" for key in folders)
        (self.directory / "config.toml").write_text(CONFIG + "".join(lines) + config)
        password, self.password = self.password, ""
        try:
            self.start()
            self.query("ALTER USER root IDENTIFIED BY %s", password)
            self.password = password
            set_safe_point(self, 2020)
        except BaseException:
            self.close()
            raise

    def connect(self, **options: Any) -> Connection:
        return self._connection({"host": self.host, "port": self.port} | options)

    def collections(self) -> int:
        """How often Go has collected its garbage."""
        with closing(HTTPConnection(self.host, self.status_port)) as status:
            status.request("GET", "/metrics")
            metrics = status.getresponse().read().decode()
        return int(re.findall(r"(?m)^go_gc_duration_seconds_count (\d+)", metrics)[0])

    def limit_to(self, mebibytes: int) -> None:
        """Starts again in a cgroup, with the guard where it would stand in a container."""
        if not self.running:
            self.start()
        if not self.build.old:
            self.execute(f"SET GLOBAL tidb_server_memory_limit = '{mebibytes * 4 // 5}MB'")
        self.restart(memory_limit=mebibytes << 20)

    def _command(self) -> Command:
        return [
            "env",
            f"TMPDIR={self.directory}",
            f"GOGC={self._gc_percent}",
            f"GOMEMLIMIT={self.soft_limit}",
            self.build.server,
            f"-config={self.directory}/config.toml",
            "-store=unistore",
            f"-path={self.directory}/data",
            f"-host={HOST}",
            f"-advertise-address={HOST}",
            f"-P={self.port}",
            f"-status-host={HOST}",
            f"-status={self.status_port}",
            f"-socket={self.socket}",
            f"-log-slow-query={self.directory}/slow.log",
        ]
