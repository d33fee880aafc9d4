"""A job fits its plan to the connections that the server and its account have left."""

from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from support.data.samples import numbers
from support.headroom import account, headroom
from support.processes import wait_until
from support.production import PlainDump
from support.rows import assert_same

# Not SUPER, for which the server keeps one more connection.
GRANTS = (
    "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES, LOCK TABLES, RELOAD,"
    " PROCESS, SHOW VIEW, TRIGGER, EVENT ON *.*"
)
# Nothing but the connections keeps this from 12 threads.
WIDE = ["-t", "12", "--cpu-limit", "16", "--memory-limit", "1Gi", "--server-memory-limit", "16Gi"]
ONCE = ["--max-attempts", "1"]
TABLES = [f"t{i}" for i in range(12)]
TO_COPY = ["--rename", "site=copy"]


def wait_for_quiet(server):
    """The server counts a connection for a moment after its client has closed it."""
    connected = "SHOW GLOBAL STATUS LIKE 'Threads_connected'"
    wait_until(lambda: server.query(connected)[0][1] == "1", "earlier connections to end")


@contextmanager
def free_on_the_server(count, server):
    with account(server, GRANTS) as user, server.default("max_connections", 20):
        wait_for_quiet(server)
        with ExitStack() as others:
            for _ in range(20 - count):
                others.enter_context(server.connect())
            yield user


@contextmanager
def allowed_to_the_account(count, server):
    with account(server, GRANTS) as user:
        server.execute(f"ALTER USER worker WITH MAX_USER_CONNECTIONS {count}")
        yield user


@pytest.fixture(
    params=[
        partial(free_on_the_server, 8),
        partial(allowed_to_the_account, 2),
        partial(allowed_to_the_account, 3),
    ],
    ids=["8 free", "2 allowed", "3 allowed"],
)
def scarcity(request):
    return request.param


@pytest.fixture(autouse=True)
def site(server):
    server.execute("CREATE DATABASE site")
    for table in TABLES:
        server.execute(
            # The statistics stay as they are until an ANALYZE.
            f"CREATE TABLE site.{table} (id INT PRIMARY KEY, v CHAR(32)) STATS_AUTO_RECALC = 0",
            f"INSERT INTO site.{table} SELECT n, MD5(CONCAT('{table}', n)) FROM {numbers(100)}",
        )


def assert_fits(server, scarcity, verb, *options):
    with scarcity(server) as user:
        result = headroom(verb, user, *options, *WIDE, *ONCE).succeeded()
    assert result.outcome["plan"]["limitedBy"] == "ServerConnections"


def test_a_dump_fits(server, scarcity, dump):
    assert_fits(server, scarcity, "dump", "-B", "site", "-o", dump)
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    assert_same(server, "site", server, "copy")


def test_an_import_fits(server, scarcity, dump):
    headroom("dump", server, "-B", "site", "-o", dump).succeeded()
    assert_fits(server, scarcity, "import", "-i", dump, *TO_COPY)
    assert_same(server, "site", server, "copy")


def test_an_analyze_fits(server, scarcity):
    counted = "SELECT SUM(n_rows) FROM mysql.innodb_table_stats WHERE database_name = 'site'"
    assert server.value(counted) == 0
    assert_fits(server, scarcity, "analyze", "-B", "site")
    assert server.value(counted) == 100 * len(TABLES)


def test_the_control_fits(server, scarcity):
    with ExitStack() as stack:
        with scarcity(server) as user:
            dump = stack.enter_context(PlainDump(server, "site", login=user))
            dump.finish()
        dump.restore("copy")
    assert_same(server, "site", server, "copy")


@pytest.mark.parametrize("verb", ["dump", "import", "analyze"])
def test_with_one_connection_a_job_says_that_it_needs_two(server, dump, verb):
    options = {
        "dump": ["-B", "site", "-o", dump],
        "import": ["-i", dump, *TO_COPY],
        "analyze": ["-B", "site"],
    }
    if verb == "import":
        headroom("dump", server, *options["dump"]).succeeded()
    with allowed_to_the_account(1, server) as user:
        result = headroom(verb, user, *options[verb], *ONCE)
    assert result.status != 0
    assert "2 connections" in result.outcome["message"]
