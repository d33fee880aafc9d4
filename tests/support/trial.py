"""Puts one shape through a dump, an import and an analyze, by the control and by Headroom.

Every run gets a server that has just started, so none inherits what another left in its memory.
"""

import math
import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from support.control import AMPLE, Clients, Toll, set_limit, unreclaimable, watching
from support.data.shape_script import write_script
from support.data.shapes import Kind, Shape
from support.environment import MIB
from support.flavors import MYSQL, Flavor
from support.headroom import NO_PROGRAMS, Account, Login, Result, headroom
from support.local_server import LocalServer
from support.processes import CommandError
from support.rows import assert_same, objects
from support.servers import Server
from support.sql import SqlEndpoint, quote
from support.tidb import Build, Tidb

Job = Literal["dump", "import", "analyze"]
Neighbour = Callable[[LocalServer], AbstractContextManager[object]]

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
            server = self._cleanup.enter_context(self._blank(limit))
            self._source = self._source or server
        else:
            self._restart(limit)
            server = self.source
        clients = Clients(self._flavor, self._login(server, job), DATABASE)
        tidb = isinstance(server, Tidb)
        work: dict[Job, Callable[[], None]] = {
            "import": lambda: self._load(clients),
            "dump": lambda: clients.dump(
                self.folder / "control.sql", snapshot=not tidb, triggers=self.access != "reader"
            ),
            "analyze": lambda: clients.analyze(self.shape.tables),
        }
        try:
            with watching(server) as toll:
                work[job]()
        except CommandError:
            if not toll.killed:
                raise
        assert not toll.killed, f"the control's {job} killed the server at {limit} MiB"
        print(f"{job}: the control took the server from {toll.idle:.0f} to {toll.peak:.0f} MiB")
        set_limit(server, AMPLE)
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
        run = self._attempt(self.source, job, limit, *self._dump_options())
        self._dumped = not run.fault
        return run

    def prepare_step(self, limit: int) -> Run:
        """Runs the first step of a dump on several pods, which holds no table."""
        self._restart(limit)
        spread = ["--step=prepare", "--parallelism=2", "--consistency=none"]
        output = self.folder / "prepared"
        return self._attempt(self.source, "dump", limit, "-B", DATABASE, "-o", output, *spread)

    def faults_at_a_tenth_more(self) -> list[str]:
        """Gives Headroom a tenth more than each control took, and lists what went wrong.

        The import fills the source. Dumps come before an analyze changes their statistics.
        """
        import_limit = a_tenth_more(self.control("import"))
        faults = [self._fault(job, a_tenth_more(self.control(job))) for job in JOBS[1:]]
        return [fault for fault in [*faults, self._fault("import", import_limit)] if fault]

    def fault_of_the_script(self) -> str | None:
        """Does the same for the one SQL file that the control loads."""
        return self._fault("import", a_tenth_more(self.control("import")), script=True)

    def _fault(self, job: Job, limit: int, script: bool = False) -> str | None:
        """The control's peak is its highest of three runs, since those can differ by a tenth.

        The other two can only raise the limit, so they are left out where the first is enough.
        """
        run = self.headroom(job, limit, script=script)
        if run.toll.killed:
            highest = max(a_tenth_more(self.control(job)) for _ in range(2))
            if highest > limit:
                limit, run = highest, self.headroom(job, highest, script=script)
        return run.fault and f"{job} at {limit} MiB: {run.fault}"

    def _load(self, clients: Clients) -> None:
        clients.load(self.script)

    def _assert_copied(self, copy: LocalServer, *, with_objects: bool) -> None:
        __tracebackhide__ = True
        self._revive_source()
        # Reading every row in Python takes longer than the rest of a trial. It names a difference.
        if _summary(self.source) != _summary(copy):
            assert_same(self.source, DATABASE, copy, DATABASE)
        if with_objects:
            assert objects(self.source, DATABASE) == objects(copy, DATABASE)

    def _dump_options(self) -> list[str | Path]:
        """An owner of one database cannot see the routines of others' definers."""
        omitted: dict[str, list[str]] = {
            "root": [],
            "owner": ["--omit", "routines"],
            "reader": NO_PROGRAMS,
        }
        return ["-B", DATABASE, "-o", self._dump, *omitted[self.access]]

    def _import(self, limit: int, script: bool, beside: Neighbour) -> Run:
        __tracebackhide__ = True
        if not (script or self._dumped):
            self._revive_source()
            options: list[str | Path] = [*self._dump_options(), "--restart"]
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
            self._make_ready(server, limit)
            on_failure.pop_all()
        return server

    def _revive_source(self) -> None:
        if not self.source.running:
            self.source.start(memory_limit=AMPLE * MIB)

    def _restart(self, limit: int) -> None:
        self._revive_source()  # Recovery takes memory that a clean start does not.
        self.source.restart(memory_limit=AMPLE * MIB)  # So may a start itself, for a moment.
        self._make_ready(self.source, limit)

    def _make_ready(self, server: LocalServer, limit: int) -> None:
        set_limit(server, limit)

    def _start(self, limit: int) -> LocalServer:
        return Server(self._flavor, *_OPTIONS, *self.shape.settings, memory_limit=limit * MIB)

    def _kind(self) -> Kind:
        return "mysql" if self._flavor == MYSQL else "mariadb"


class TidbTrial(Trial):
    """The same on a TiDB, with MySQL's clients as the control."""

    # The embedded store reserves 230 MiB that it never touches, and Go counts them as live. At the
    # default of 100, the same work then peaks anywhere from 250 to 800 MiB, nearly all garbage.
    _RESERVE = 230
    _GC_PERCENT = 20
    _LARGEST_START = 75 * MIB  # Now and then a start touches 64 MiB of that reserve.
    _GARBAGE = "DO LENGTH(REPEAT(RAND(), 2000))"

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

    def _revive_source(self) -> None:
        """A kill can leave the embedded store's indexes inconsistent, so a new one is filled."""
        if not self.source.running:
            self._source, self._dumped = None, False
            self.control("import")

    def _drop_statistics(self) -> None:
        """A start loads them. Without any, the server begins alike for both analyzes."""
        self._revive_source()
        drops = (f"DROP STATS {table}" for table in self.shape.tables)
        self.source.execute(*drops, database=DATABASE)

    def _start(self, limit: int) -> LocalServer:
        # Auto-analyze would count towards whichever run met it.
        old = self._build.old
        config = f"[performance]\nrun-auto-analyze = false\ngogc = {self._GC_PERCENT}\n"
        server = Tidb(self._build, config if old else "", self._GC_PERCENT)
        try:
            if not old:
                server.execute("SET GLOBAL tidb_enable_auto_analyze = OFF")
                # It would let garbage pile up to suit the machine, whose limit it alone can see.
                server.execute("SET GLOBAL tidb_enable_gogc_tuner = OFF")
                server.execute("SET GLOBAL tidb_server_memory_limit = 0")
            self._set_soft_limit(server, limit)
            # The store is inside the measured process, and so must treat all commits alike.
            server.execute(
                "SET GLOBAL tidb_enable_1pc = OFF, GLOBAL tidb_enable_async_commit = OFF"
            )
            server.restart(memory_limit=AMPLE * MIB)  # Without what its bootstrap left in memory.
        except BaseException:
            server.close()
            raise
        return server

    def _restart(self, limit: int) -> None:
        assert isinstance(self.source, Tidb)
        self._set_soft_limit(self.source, limit)
        super()._restart(limit)

    def _set_soft_limit(self, server: Tidb, limit: int) -> None:
        """In a container, current builds have Go collect at 88% of the limit at the latest.

        They cannot work that out here, since they take no limit for less than 640 MiB.
        """
        if not self._build.old:
            server.soft_limit = f"{round(0.88 * limit) + self._RESERVE}MiB"

    def _load(self, clients: Clients) -> None:
        """TiDB analyzes what was loaded by itself. Here that is off, so the control does it."""
        clients.load(self.script)
        clients.analyze(self.shape.tables)

    def _make_ready(self, server: LocalServer, limit: int) -> None:
        """Each run starts on a server that has collected garbage often, as one in service has.

        Until then its memory only counts all that was ever allocated, whether it is needed or not.
        That level varies, so a server that is above the control's peak already starts again.
        """
        assert isinstance(server, Tidb)
        for _ in range(8):
            if unreclaimable(server.cgroup) <= self._LARGEST_START:
                enough = server.collections() + 5
                while server.collections() < enough:
                    server.execute(*[self._GARBAGE] * 200)
                if unreclaimable(server.cgroup) * 1.1 <= limit * MIB:
                    break
            server.restart(memory_limit=AMPLE * MIB)
        set_limit(server, limit)

    def _kind(self) -> Kind:
        return "tidb"
