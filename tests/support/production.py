"""Production beside a dump: clients that record what they suffer, and a cache that can be lost.

`HeadroomDump` and its control, `PlainDump`, take the same calls, so that one test can stage both.
"""

import os
import random
import signal
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pymysql
from pymysql.constants import ER

from support.data.samples import numbers
from support.environment import MIB
from support.flavors import MARIADB
from support.headroom import NO_PROGRAMS, Login, Running, headroom
from support.processes import wait_until
from support.servers import Server
from support.sql import SqlEndpoint

PATIENCE = 8  # The seconds for which a client waits for a lock, so that a stalled test still ends.
ACCOUNTS = 2000  # In each table of the bank.
MONEY = 2 * ACCOUNTS * 1000


@dataclass
class Record:
    """What became of some clients' transactions. A lock timeout counts as a rollback."""

    commits: int = 0
    rollbacks: int = 0
    worst_wait: float = 0  # The seconds of the longest transaction, however it ended.
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def add(self, seconds: float, committed: bool) -> None:
        with self._lock:
            self.commits += committed
            self.rollbacks += not committed
            self.worst_wait = max(self.worst_wait, seconds)

    def assert_unharmed(self, longest: float) -> None:
        __tracebackhide__ = True
        assert self.commits and not self.rollbacks and self.worst_wait < longest, self


@contextmanager
def _clients(
    server: SqlEndpoint, clients: Sequence[Callable[[], Sequence[str]]], pause: float
) -> Iterator[Record]:
    """Each client is asked for one transaction after another. All have run one when this yields.

    The block's end waits for the transactions under way, so a stall that outlasts it is recorded.
    """
    record, stop = Record(), threading.Event()
    started = [threading.Event() for _ in clients]

    def serve(transaction: Callable[[], Sequence[str]], has_run: threading.Event) -> None:
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.execute(f"SET lock_wait_timeout={PATIENCE}, innodb_lock_wait_timeout={PATIENCE}")
            while not stop.is_set():
                start, committed = time.monotonic(), True
                try:
                    for statement in transaction():
                        cursor.execute(statement)
                except pymysql.OperationalError as error:
                    if error.args[0] not in (ER.LOCK_DEADLOCK, ER.LOCK_WAIT_TIMEOUT):
                        raise
                    connection.rollback()
                    committed = False
                record.add(time.monotonic() - start, committed)
                has_run.set()
                stop.wait(pause)

    with ThreadPoolExecutor(len(clients)) as pool:
        running = [pool.submit(serve, *each) for each in zip(clients, started, strict=True)]
        try:
            wait_until(
                lambda: all(e.is_set() for e in started) or any(r.done() for r in running),
                "the clients to begin",
            )
            yield record
        finally:
            stop.set()
    for client in running:
        client.result()


@contextmanager
def repeating(server: SqlEndpoint, *statements: str, pause: float = 0.05) -> Iterator[Record]:
    """One client runs the statements again and again while the block runs."""
    with _clients(server, [lambda: statements], pause) as record:
        yield record


def bank(server: SqlEndpoint) -> None:
    """Creates the database `bank`, whose `checking` and `savings` together hold MONEY."""
    server.execute("CREATE DATABASE bank")
    for table in ("bank.checking", "bank.savings"):
        server.execute(
            f"CREATE TABLE {table} (id INT PRIMARY KEY, balance BIGINT NOT NULL, owner CHAR(96))",
            f"INSERT INTO {table} SELECT n, 1000, REPEAT(MD5(n), 3) FROM {numbers(ACCOUNTS)}",
            f"ANALYZE TABLE {table}",
        )


def assert_balanced(server: SqlEndpoint, name: str) -> None:
    """Fails unless a copy of the bank is of one moment, at which money had been moved."""
    __tracebackhide__ = True
    [found] = server.query(
        "SELECT COUNT(*), SUM(balance), MIN(balance) < 1000 FROM"
        f" (SELECT balance FROM {name}.checking UNION ALL SELECT balance FROM {name}.savings) a"
    )
    assert found == (2 * ACCOUNTS, MONEY, True), f"accounts, money and whether any moved: {found}"


@contextmanager
def transferring(server: SqlEndpoint, clients: int = 4, pause: float = 0.005) -> Iterator[Record]:
    """Clients move money between the bank's two tables, which they lock in either order.

    No two share an account, so only an outsider can make one wait or deadlock. The accounts below
    100 are left to the test.
    """

    def client(number: int) -> Callable[[], list[str]]:
        rng, accounts = random.Random(number), range(100 + number, ACCOUNTS, clients)

        def transfer() -> list[str]:
            payer, payee = rng.sample(["bank.checking", "bank.savings"], 2)
            amount = rng.randint(1, 999)
            add = "UPDATE {} SET balance = balance + {} WHERE id = {}".format
            return [
                "BEGIN",
                add(payer, -amount, rng.choice(accounts)),
                "DO SLEEP(0.01)",  # An application thinks between its statements.
                add(payee, amount, rng.choice(accounts)),
                "COMMIT",
            ]

        return transfer

    with _clients(server, [client(number) for number in range(clients)], pause) as record:
        yield record


def documents(
    server: SqlEndpoint, table: str, mebibytes: int, key: str = "id INT PRIMARY KEY"
) -> None:
    """A table of MEDIUMTEXT values that are stored off their rows' pages, and fill their own.

    `key` defines the column `id`. A string gets values in random order.
    """
    value = "MD5(n)" if "CHAR" in key else "n"
    rows = mebibytes * MIB // (2 * 16384)
    server.execute(
        f"CREATE TABLE {table} ({key}, body MEDIUMTEXT)",
        f"INSERT INTO {table} SELECT {value}, REPEAT(MD5(n), 950) FROM {numbers(rows)}",
        f"ANALYZE TABLE {table}",
    )


def small_pool(mebibytes: int) -> list[str]:
    """A server's options. By default InnoDB keeps so many pages free that few would stay hot."""
    return [f"--innodb-buffer-pool-size={mebibytes}M", "--innodb-lru-scan-depth=100"]


@dataclass
class Churn:
    pages_read: int = 0
    hot_share_lost: float = 0


class HotSet:
    """The database `cache`, whose table `hot` fills two fifths of the server's buffer pool."""

    def __init__(self, server: Server) -> None:
        self._server = server
        pool = server.value("SELECT @@innodb_buffer_pool_size")
        server.execute("CREATE DATABASE cache")
        for table, share in (("cache.hot", 0.4), ("cache.ballast", 1.1)):
            rows = int(pool * share) // 16384 * 4
            server.execute(
                f"CREATE TABLE {table} (id INT PRIMARY KEY, v VARCHAR(3600)) CHARSET latin1",
                f"INSERT INTO {table} SELECT n, REPEAT(MD5(n), 112)"
                f" FROM {numbers(rows)} ORDER BY n",
            )

    @contextmanager
    def watching(self) -> Iterator[Churn]:
        """Gives the pool the same contents each time, with the hot pages as its youngest.

        The result is filled in when the block ends. Nobody reads the hot table meanwhile.
        """
        with self._server.default("innodb_old_blocks_time", 0):
            for table in ("ballast", "hot", "hot"):
                self._server.query(f"SELECT SUM(LENGTH(v)) FROM cache.{table}")
        churn, hot, read = Churn(), self._hot_pages(), self._pages_read()
        yield churn
        churn.pages_read = self._pages_read() - read
        churn.hot_share_lost = 1 - self._hot_pages() / hot

    def _hot_pages(self) -> int:
        pages = "SELECT COUNT(*) FROM information_schema.INNODB_BUFFER_PAGE WHERE TABLE_NAME = %s"
        return int(self._server.value(pages, "`cache`.`hot`"))

    def _pages_read(self) -> int:
        [(_, pages)] = self._server.query("SHOW GLOBAL STATUS LIKE 'Innodb_pages_read'")
        return int(pages)


class Dump(ABC):
    """A dump of one database, in the background. It is killed and deleted when its block ends."""

    process: "subprocess.Popen[Any]"

    def __init__(self, server: Server, database: str) -> None:
        self._server = server
        self._database = database
        self._folder = tempfile.TemporaryDirectory(prefix="headroom-dump-")
        self.output = Path(self._folder.name) / "dump"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()
        self._folder.cleanup()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    @abstractmethod
    def wait_past(self, size: int) -> None:
        """Returns once it has dumped more than that many bytes."""

    @abstractmethod
    def finish(self) -> None:
        """Waits for its end, which has to be a success."""

    @abstractmethod
    def restore(self, name: str) -> None:
        """Loads the finished dump into a new database."""

    @abstractmethod
    def _kill(self) -> None: ...


class HeadroomDump(Dump):
    """It has one attempt by default. `rate` is in bytes a second."""

    def __init__(
        self,
        server: Server,
        database: str,
        *options: str,
        login: Login | None = None,
        rate: int | None = None,
        attempts: int = 1,
    ) -> None:
        super().__init__(server, database)
        options += ("--max-attempts", str(attempts))
        options += tuple(NO_PROGRAMS) if login not in (None, server) else ()
        options += ("--bytes-per-second", str(rate)) if rate else ()
        self.job = Running("dump", login or server, "-B", database, "-o", self.output, *options)
        self.process = self.job.process

    def wait_past(self, size: int) -> None:
        self.job.wait_for(lambda progress: progress["bytes"] > size)

    def finish(self) -> None:
        self.result = self.job.result().succeeded()

    def restore(self, name: str, *options: str) -> None:
        options += ("--rename", f"{self._database}={name}", "--analyze", "skip")
        headroom("import", self._server, "-i", self.output, *options).succeeded()

    def _kill(self) -> None:
        self.job.__exit__(None, None, None)


class PlainDump(Dump):
    """`mysqldump --single-transaction`, which takes tables by name. A slow pipe gives it `rate`."""

    def __init__(
        self, server: Server, database: str, *, login: Login | None = None, rate: int | None = None
    ) -> None:
        super().__init__(server, database)
        login = login or server
        name = "mariadb-dump" if server.flavor == MARIADB else "mysqldump"
        command = [str(server.flavor.client.with_name(name)), "--no-defaults"]
        command += ["-u", login.arguments[-1], "-S", str(server.socket)]
        command += ["--single-transaction", "--no-tablespaces", "--net-buffer-length=65536"]
        self.process = subprocess.Popen(
            [*command, database], env=login.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self._size = 0
        self._pipe = threading.Thread(target=self._drain, args=(rate,))
        self._pipe.start()

    def wait_past(self, size: int) -> None:
        wait_until(lambda: self._size > size or not self._pipe.is_alive(), "mysqldump's rows")
        assert self._size > size, f"it ended first: {self.errors()}"

    def errors(self) -> str:
        """Waits for its end. The text is empty if it succeeded."""
        assert self.process.stderr
        text: bytes = self.process.stderr.read()
        self._pipe.join()
        return f"status {self.process.returncode}: {text.decode()}" if self.process.wait() else ""

    def finish(self) -> None:
        errors = self.errors()
        assert not errors, errors

    def restore(self, name: str) -> None:
        self._server.execute(f"CREATE DATABASE {name}")
        self._server.load(self.output, name)

    def _drain(self, rate: int | None) -> None:
        assert self.process.stdout
        with self.output.open("wb") as file:
            while piece := self.process.stdout.read(rate // 20 if rate else 1 << 16):
                self._size += file.write(piece)
                if rate:
                    time.sleep(len(piece) / rate)

    def _kill(self) -> None:
        self.process.kill()
        self._pipe.join()
        self.process.__exit__(None, None, None)


@contextmanager
def frozen(process: "subprocess.Popen[Any]") -> Iterator[None]:
    """To the server it is as on a lost node: silent, with its connections open."""
    assert process.poll() is None, "it has ended"
    process.send_signal(signal.SIGSTOP)
    try:
        # Its threads run on until one of them has taken the signal.
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        yield
    finally:
        process.send_signal(signal.SIGCONT)
