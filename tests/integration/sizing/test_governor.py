"""Workers yield to other clients that take the server's memory, and come back after them."""

import re
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from support.data import workloads
from support.environment import MIB
from support.faults.proxy import relaying
from support.flavors import MARIADB, MYSQL
from support.headroom import NO_PROGRAMS, Running, account, headroom, through
from support.limited import size
from support.neighbours import memory_taken, sessions_in
from support.processes import wait_until
from support.rows import assert_same
from support.servers import Server

LIMIT = {MYSQL: 900, MARIADB: 520}  # In MiB; about 300 more than each needs when idle.


@pytest.fixture
def server(flavor):
    with Server(flavor, memory_limit=LIMIT[flavor] * MIB) as limited:
        yield limited
        assert limited.cgroup.oom_kills() == 0


def told(server):
    return ["--server-memory-limit", f"{LIMIT[server.flavor]}Mi", "--max-attempts", "1"]


def spare_mebibytes(server):
    """What the server has free when idle, of which a plan's room is three quarters."""
    plan = headroom("plan", server, *told(server), "--log-format", "json").events[-1]["plan"]
    return size(plan["serverRoom"]) // MIB * 4 // 3


@contextmanager
def slow_import(server, dump, tables, row_bytes, *options):
    """An import whose every row sleeps on the server while the block runs. It must end exact."""
    server.execute("CREATE DATABASE source", "CREATE DATABASE copy")
    for table in (f"t{i}" for i in range(tables)):
        server.execute(
            f"CREATE TABLE source.{table} (b LONGBLOB) SELECT REPEAT('x', {row_bytes}) b",
            f"CREATE TABLE copy.{table} (b LONGBLOB)",
            f"CREATE TRIGGER copy.{table} BEFORE INSERT ON copy.{table}"
            " FOR EACH ROW SET @slept = SLEEP(IS_USED_LOCK('slow') IS NOT NULL)",
        )
    headroom("dump", server, "-B", "source", "-o", dump).succeeded()
    options = ("-i", dump, "--rename", "source=copy", "--if-exists", "append", *options)
    with server.connect() as brake:
        brake.cursor().execute("DO GET_LOCK('slow', 0)")
        with Running("import", server, *options) as running:
            yield running
            brake.cursor().execute("DO RELEASE_LOCK('slow')")
            running.result().succeeded()
    assert_same(server, "source", server, "copy")


def test_workers_fall_and_rise_with_the_servers_free_memory(server, dump):
    def expect(threads, waiting_for):
        """As the job reports it, and as the server sees it."""
        running.wait_for(
            lambda p: (p["activeThreads"], p.get("waitingFor")) == (threads, waiting_for)
        )
        for _ in range(5):
            wait_until(lambda: len(sessions_in(server, "User sleep")) == threads, "the workers", 10)

    with slow_import(server, dump, 80, 10, "--threads", "4", *told(server)) as running:
        expect(4, None)
        with memory_taken(server, spare_mebibytes(server) - 40):
            expect(1, "ServerMemory")
        expect(4, None)


def test_a_wide_row_waits_until_the_server_has_the_memory(server, dump):
    server.execute(
        "CREATE DATABASE big",
        f"CREATE TABLE big.t (b LONGBLOB) SELECT REPEAT('x', {32 * MIB}) b",
    )
    headroom("dump", server, "-o", dump).succeeded()
    options = ["-i", dump, "--rename", "big=copy", *told(server)]
    with ExitStack() as neighbour:
        neighbour.enter_context(memory_taken(server, spare_mebibytes(server) - 60))
        with Running("import", server, *options) as running:
            for _ in range(2):
                running.wait_for(lambda progress: progress.get("waitingFor") == "ServerMemory")
            assert server.value("SELECT COUNT(*) FROM copy.t") == 0
            neighbour.close()
            running.result().succeeded()
    assert_same(server, "big", server, "copy")


def test_with_no_known_limit_wide_rows_go_one_at_a_time(server, dump):
    with slow_import(server, dump, 8, 2 * MIB) as running:
        for _ in range(2):
            running.wait_for(lambda progress: progress.get("waitingFor") == "WideRowLane")
            assert len(sessions_in(server, "User sleep")) <= 1


def test_an_account_that_cannot_see_the_servers_memory_is_told(server, dump):
    server.execute("CREATE DATABASE small", "CREATE TABLE small.t (n INT)")
    with account(server, "SELECT ON small.*") as login:
        result = headroom("dump", login, "-o", dump, *told(server), *NO_PROGRAMS).succeeded()
    assert ("cannot yield to other load" in result.notes) == (server.flavor == MYSQL)


def test_loading_starts_on_one_session_and_then_widens(server, dump):
    """The first batch is held, so only the ramp's patience of a second can let another begin."""
    workloads.bulk(server, 0.01)
    headroom("dump", server, "-B", "bulk", "-o", dump).succeeded()
    created, batches, widened = [], [], threading.Event()

    def hold_the_first(statement):
        if statement.startswith("CREATE TABLE `copy`"):
            created.append(time.monotonic())
        if re.match(r"(LOAD DATA .* INTO TABLE|INSERT INTO) `copy`", statement):
            batches.append(time.monotonic())
            if len(batches) > 1:
                widened.set()
            widened.wait(30)

    with relaying(server, hold_the_first) as port:
        options = ["-i", dump, "--rename", "bulk=copy", "--threads", "4"]
        headroom("import", through(port, server), *options).succeeded()
    assert created[-1] + 1 <= batches[1] < batches[0] + 30
