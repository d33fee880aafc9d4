"""A server that takes no writes for a moment, and the refusals of clusters and their proxies.

Those that cannot run here are played by the fault proxy, with the errors that they document.
"""

import itertools
import re
import threading
from contextlib import contextmanager

import pytest

from support.data import samples
from support.dump_tools import mysqldump
from support.faults.proxy import Refusal, relaying
from support.flavors import MARIADB, MYSQL
from support.headroom import Account, account, headroom, through
from support.rows import assert_same

TO_COPY = ["--rename", "shop=copy"]
LOADS_ROWS = re.compile(r"(LOAD DATA|INSERT)\b[^(]*`(customers|orders|log)`")


def by_proxy(login, port):
    arguments = list(login.arguments)
    arguments[arguments.index("-P") + 1] = str(port)
    return Account(arguments, login.env)


@pytest.fixture
def source(mariadb, tmp_path, request):
    """`shop`, as a folder unless the test asks for a file."""
    samples.shop(mariadb)
    if getattr(request, "param", "folder") == "file":
        return mysqldump(mariadb, tmp_path / "shop.sql", "--databases", "shop")
    headroom("dump", mariadb, "-B", "shop", "-o", tmp_path / "dump").succeeded()
    return tmp_path / "dump"


either_source = pytest.mark.parametrize("source", ["folder", "file"], indirect=True)


@contextmanager
def demoted_in_mid_load(server, seconds):
    """Yields a login. The server turns read-only just before the second batch of rows."""
    variable = "read_only" if server.flavor == MARIADB else "super_read_only"
    promotion = threading.Timer(seconds, server.execute, ["SET GLOBAL read_only = OFF"])
    batches = itertools.count(1)

    def decide(statement):
        if LOADS_ROWS.match(statement) and next(batches) == 2:
            server.execute(f"SET GLOBAL {variable} = ON")
            promotion.start()

    # MariaDB's root may write even then.
    grants = ["ALL ON copy.*", "ALL ON _headroom.*"]
    with account(server, *grants) as worker, relaying(server, decide) as port:
        try:
            yield by_proxy(worker, port)
        finally:
            promotion.cancel()
            server.execute("SET GLOBAL read_only = OFF")
    assert next(batches) > 2, "the server never turned read-only"


def test_an_import_outlasts_a_moment_of_read_only(server, shop_dump):
    with demoted_in_mid_load(server, seconds=2) as login:
        headroom("import", login, "-i", shop_dump, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")


# It waits for a minute, whatever the server.
@pytest.mark.parametrize(
    "flavor", [MYSQL, pytest.param(MARIADB, marks=pytest.mark.full)], ids=str, indirect=True
)
def test_a_server_that_stays_read_only_is_worth_retrying(server, shop_dump):
    with demoted_in_mid_load(server, seconds=600) as login:
        result = headroom("import", login, "-i", shop_dump, *TO_COPY, "--max-attempts", "1")
    assert result.status == 75, result.outcome
    headroom("import", server, "-i", shop_dump, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")


@pytest.mark.parametrize(
    "refusal",
    [
        Refusal(1047, "WSREP has not yet prepared node for application use"),
        Refusal(1836, "Running in read-only mode"),
        Refusal(3101, "Plugin instructed the server to rollback the current transaction."),
    ],
    ids=lambda refusal: str(refusal.code),
)
def test_an_import_outlasts_a_change_of_members(mariadb, source, refusal):
    batches = itertools.count(1)

    def decide(statement):
        return refusal if LOADS_ROWS.match(statement) and next(batches) in (2, 3) else None

    with relaying(mariadb, decide) as port:
        headroom("import", through(port, mariadb), "-i", source, *TO_COPY).succeeded()
    assert next(batches) > 4
    assert_same(mariadb, "shop", mariadb, "copy")


def as_xtradb_cluster(statement):
    forbidden = {
        "GET_LOCK": r"\bGET_LOCK\b",
        "RELEASE_LOCK": r"\bRELEASE_LOCK\b",
        "LOCK TABLE/FLUSH TABLE <table> WITH READ LOCK/FOR EXPORT": (
            r"^LOCK TABLE|^FLUSH .*TABLES? `.* (WITH READ LOCK|FOR EXPORT)"
        ),
    }
    for what, pattern in forbidden.items():
        if re.search(pattern, statement):
            text = f"prohibits use of {what} with pxc_strict_mode = ENFORCING"
            return Refusal(1105, f"Percona-XtraDB-Cluster {text}")
    return None


@either_source
def test_an_import_into_xtradb_cluster(mariadb, source):
    with relaying(mariadb, as_xtradb_cluster) as port:
        headroom("import", through(port, mariadb), "-i", source, *TO_COPY).succeeded()
    assert_same(mariadb, "shop", mariadb, "copy")


@pytest.mark.parametrize("grant", ["ALL ON *.*", "ALL ON shop.*"], ids=["may flush", "may lock"])
def test_a_dump_of_xtradb_cluster(mariadb, dump, grant):
    samples.shop(mariadb)
    with account(mariadb, grant) as worker, relaying(mariadb, as_xtradb_cluster) as port:
        headroom("dump", by_proxy(worker, port), "-B", "shop", "-o", dump).succeeded()
    headroom("import", mariadb, "-i", dump, *TO_COPY).succeeded()
    assert_same(mariadb, "shop", mariadb, "copy")


@either_source
def test_an_import_through_proxysql(mariadb, source):
    refusal = Refusal(1047, "Unsupported 'LOAD DATA LOCAL INFILE' command")

    def decide(statement):
        return refusal if statement.startswith("LOAD DATA LOCAL") else None

    with relaying(mariadb, decide) as port:
        headroom("import", through(port, mariadb), "-i", source, *TO_COPY).succeeded()
    assert_same(mariadb, "shop", mariadb, "copy")
