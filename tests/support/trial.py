"""Puts one shape through a dump, an import and an analyze, by the control and by Headroom.

Every run gets a server that has just started, so none inherits what another left in its memory.
"""

import math
import os
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from support.control import AMPLE, Clients, Toll, set_limit, watching
from support.environment import MIB
from support.flavors import MYSQL, Flavor
from support.headroom import Account, Login, Result, headroom
from support.local_server import LocalServer
from support.processes import CommandError
from support.rows import assert_same, objects
from support.servers import Server
from support.shape_script import write_script
from support.shapes import Kind, Shape
from support.sql import SqlEndpoint, quote
from support.tidb import Build, Tidb

Job = Literal["dump", "import", "analyze"]
Neighbour = Callable[[LocalServer], AbstractContextManager[object]]

# The import fills the source. Dumps come before an analyze changes the statistics that they see.
JOBS: tuple[Job, ...] = ("import", "dump", "analyze")

DATABASE = "shaped"

_DEADLINE = "150s"  # Ends a job that waits for room which will never come.
_GRANTS = {
    "owner": [f"ALL ON {DATABASE}.*", "ALL ON _headroom.*"],
    # ANALYZE takes INSERT.
    "reader": [f"SELECT, INSERT, LOCK TABLES, SHOW VIEW ON {DATABASE}.*"],
}
_OPTIONS = (
    "--innodb-buffer-pool-load-at-startup=OFF",  # It would bring back the last run's pages.
    "--log-bin-trust-function-creators=ON",
)


@dataclass(frozen=True)
class Run:
    """One attempt of Headroom's."""

    result: Result
    toll: Toll

    @property
    def fault(self) -> str | None:
        if self.toll.killed:
            return "the server was OOM-killed"
        if self.result.status == 0:
            return None
        if not self.result.stdout:
            return f"status {self.result.status}: {self.result.stderr}"
        return f"{self.result.outcome['reason']}: {self.result.outcome['message']}"

    def succeeded(self) -> Result:
        __tracebackhide__ = True
        assert not self.fault, self.fault
        return self.result


def a_tenth_more(toll: Toll) -> int:
    return math.ceil(toll.peak * 1.1)


def _summary(server: SqlEndpoint) -> dict[str, Any]:
    """Each table's definition, row count and sum of row hashes, which the server works out."""
    summary = {}
    with server.connect(database=DATABASE) as connection, connection.cursor() as cursor:
        cursor.execute("SHOW FULL TABLES")
        for table in [name for name, kind in cursor.fetchall() if kind != "VIEW"]:
            cursor.execute(f"SHOW CREATE TABLE {quote(table)}")
            [(_, definition)] = cursor.fetchall()
            cursor.execute(f"SELECT * FROM {quote(table)} LIMIT 0")
            names = (quote(name) for name, *_ in cursor.description)
            values = (f"IFNULL(HEX(CAST({name} AS BINARY)), 'NULL')" for name in names)
            row = f"MD5(CONCAT_WS(',', {', '.join(values)}))"
            cursor.execute(
                f"SELECT COUNT(*), SUM(CAST(CONV(LEFT({row}, 15), 16, 10) AS UNSIGNED))"
                f" FROM {quote(table)}"
            )
            [(count, total)] = cursor.fetchall()
            assert total or not count, f"the rows of {table} are too large to hash"
            summary[table] = (definition, count, total)
    return summary


class Trial:
    """The control's import has to come first, since it fills the source. Limits are in MiB."""

    def __init__(self, flavor: Flavor, shape: Shape, folder: Path) -> None:
        self.shape = shape
        self.access = shape.access
        self.folder = folder / "trial"
        self.folder.mkdir()
        self._flavor = flavor
        self.script = write_script(shape, self._kind(), self.folder / "script.sql")
        self._dump = self.folder / "dump"
        self._dumped = False
        self._cleanup = ExitStack()
        self._cleanup.callback(shutil.rmtree, self.folder)
        self._source: LocalServer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def source(self) -> LocalServer:
        assert self._source, "the control's import has not run"
        return self._source

    def control(self, job: Job, limit: int = AMPLE) -> Toll:
        """Runs the server's own clients, and fails unless they and the server come through."""
        __tracebackhide__ = True
        if job == "import":
            self._source = self._cleanup.enter_context(self._blank(limit))
        else:
            self._restart(limit)
        clients = Clients(self._flavor, self._login(self.source, job), DATABASE)
        tidb = isinstance(self.source, Tidb)
        work: dict[Job, Callable[[], None]] = {
            "import": lambda: clients.load(self.script),
            "dump": lambda: clients.dump(
                self.folder / "control.sql", snapshot=not tidb, triggers=self.access != "reader"
            ),
            "analyze": lambda: clients.analyze(self.shape.tables),
        }
        try:
            with watching(self.source) as toll:
                work[job]()
        except CommandError:
            if not toll.killed:
                raise
        assert not toll.killed, f"the control's {job} killed the server at {limit} MiB"
        print(f"{job}: the control took the server from {toll.idle:.0f} to {toll.peak:.0f} MiB")
        set_limit(self.source, AMPLE)
        return toll

    def headroom(
        self, job: Job, limit: int, *, script: bool = False, beside: Neighbour = nullcontext
    ) -> Run:
        """Runs one attempt with default options. An import that succeeds has to be exact.

        An import takes the last dump, or with `script` the file that the control loaded. Its
        server is new, and `beside` does something else to that server for as long.
        """
        __tracebackhide__ = True
        if job == "import":
            return self._import(limit, script, beside)
        self._restart(limit)
        if job == "analyze":
            return self._attempt(self.source, job, limit, "-B", DATABASE)
        shutil.rmtree(self._dump, ignore_errors=True)
        run = self._attempt(self.source, job, limit, "-B", DATABASE, "-o", self._dump)
        self._dumped = not run.fault
        return run

    def faults_at_a_tenth_more(self) -> list[str]:
        """Gives Headroom a tenth more than each control took, and lists what went wrong."""
        limits: dict[Job, int] = {}
        runs: dict[Job, Run] = {}
        for job in JOBS:
            limits[job] = a_tenth_more(self.control(job))
            if job != "import":
                runs[job] = self.headroom(job, limits[job])
        runs["import"] = self.headroom("import", limits["import"])
        return [
            f"{job} at {limits[job]} MiB: {run.fault}" for job, run in runs.items() if run.fault
        ]

    def _assert_copied(self, copy: LocalServer, *, with_objects: bool) -> None:
        __tracebackhide__ = True
        self._revive_source()
        # Reading every row in Python takes longer than the rest of a trial. It names a difference.
        if _summary(self.source) != _summary(copy):
            assert_same(self.source, DATABASE, copy, DATABASE)
        if with_objects:
            assert objects(self.source, DATABASE) == objects(copy, DATABASE)

    def _import(self, limit: int, script: bool, beside: Neighbour) -> Run:
        __tracebackhide__ = True
        if not (script or self._dumped):
            self._revive_source()
            options: list[str | Path] = ["-B", DATABASE, "-o", self._dump, "--restart"]
            told = ["--server-memory-limit", f"{AMPLE}Mi", "--threads", "1"]
            headroom("dump", self._login(self.source, "dump"), *options, *told).succeeded()
            self._dumped = True
        with self._blank(limit) as target:
            options = ["-i", self.script, "-D", DATABASE] if script else ["-i", self._dump]
            with beside(target):
                run = self._attempt(target, "import", limit, *options)
            if not run.fault:
                self._assert_copied(target, with_objects=script or self.access != "reader")
        return run

    def _attempt(self, server: LocalServer, job: Job, limit: int, *options: str | Path) -> Run:
        told = ["--server-memory-limit", f"{limit}Mi", "--max-attempts", "1"]
        told += ["--deadline", _DEADLINE]
        with watching(server) as toll:
            result = headroom(job, self._login(server, job), *options, *told)
        set_limit(server, AMPLE)
        if toll.killed:
            server.kill()  # Waits until it has gone.
        run = Run(result, toll)
        plan = result.outcome.get("plan", {}) if result.stdout else {}
        print(
            f"{job}: Headroom took it from {toll.idle:.0f} to {toll.peak:.0f} of {limit} MiB,"
            f" threads {plan.get('threads', 0)}: {run.fault or 'done'}"
        )
        return run

    def _login(self, server: LocalServer, job: Job) -> Login:
        if self.access == "root":
            return server
        user = "owner" if job == "import" else self.access
        return Account([*server.arguments[:-1], user], {**os.environ, "MYSQL_PWD": server.password})

    def _blank(self, limit: int) -> LocalServer:
        """A new server with an empty database, and the accounts."""
        with ExitStack() as on_failure:
            server = on_failure.enter_context(self._start(limit))
            statements = [f"CREATE DATABASE {DATABASE}"]
            for user, grants in _GRANTS.items():
                statements.append(f"CREATE USER {user} IDENTIFIED BY '{server.password}'")
                statements += [f"GRANT {grant} TO {user}" for grant in grants]
            server.execute(*statements)
            on_failure.pop_all()
        return server

    def _revive_source(self) -> None:
        if not self.source.running:
            self.source.start(memory_limit=AMPLE * MIB)

    def _restart(self, limit: int) -> None:
        self._revive_source()  # Recovery takes memory that a clean start does not.
        self.source.restart(memory_limit=limit * MIB)

    def _start(self, limit: int) -> LocalServer:
        return Server(self._flavor, *_OPTIONS, *self.shape.settings, memory_limit=limit * MIB)

    def _kind(self) -> Kind:
        return "mysql" if self._flavor == MYSQL else "mariadb"


class TidbTrial(Trial):
    """The same on a TiDB, with MySQL's clients as the control."""

    # A TiDB goes on loading statistics for some seconds after it first answers.
    _SETTLING_SECONDS = 4

    def __init__(self, build: Build, shape: Shape, folder: Path) -> None:
        super().__init__(MYSQL, shape, folder)
        self._build = build

    def control(self, job: Job, limit: int = AMPLE) -> Toll:
        if job != "analyze":
            return super().control(job, limit)
        self._drop_statistics()
        toll = super().control(job, limit)
        self._drop_statistics()
        return toll

    def _drop_statistics(self) -> None:
        """A start loads them. Without any, the server begins alike for both analyzes."""
        self._revive_source()
        drops = (f"DROP STATS {table}" for table in self.shape.tables)
        self.source.execute(*drops, database=DATABASE)

    def _start(self, limit: int) -> LocalServer:
        # Auto-analyze would count towards whichever run met it.
        old = self._build.old
        server = Tidb(self._build, "[performance]\nrun-auto-analyze = false\n" if old else "")
        try:
            if not old:
                server.execute("SET GLOBAL tidb_enable_auto_analyze = OFF")
            server.restart(memory_limit=limit * MIB)  # Without what its bootstrap left in memory.
        except BaseException:
            server.close()
            raise
        time.sleep(self._SETTLING_SECONDS)
        return server

    def _restart(self, limit: int) -> None:
        super()._restart(limit)
        time.sleep(self._SETTLING_SECONDS)

    def _kind(self) -> Kind:
        return "tidb"
