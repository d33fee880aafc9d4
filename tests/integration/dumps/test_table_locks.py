"""A dump's table locks leave no trace, and hold one snapshot whichever session takes them first."""

import pytest

from support.data import samples
from support.faults.gate import GATED, closed_gate, wait_at_gate
from support.faults.proxy import relaying
from support.flavors import MARIADB
from support.headroom import NO_PROGRAMS, Account, Running, account, headroom, through
from support.rows import assert_same, fingerprint
from support.servers import Server

TO_COPY = ["--rename", "shop=copy"]


def test_finished_tables_are_released_and_nothing_is_logged_beside_a_binary_log(flavor, dump):
    with Server(flavor, "--log-bin=binlog", "--server-id=1") as server:
        samples.shop(server)
        logged = server.query("SHOW BINARY LOGS")
        with closed_gate(server):
            running = Running("dump", server, "-B", "shop", "-o", dump, *GATED, "--max-attempts=1")
            wait_at_gate(server)
            server.execute("SET lock_wait_timeout = 5", "LOCK TABLES shop.log WRITE")
        with running:
            running.result().succeeded()
        assert server.query("SHOW BINARY LOGS") == logged


def test_a_dump_that_cannot_release_a_table_gives_way_for_it(dump):
    with Server(MARIADB, "--log-bin=binlog", "--server-id=1") as server:
        samples.shop(server)
        options = ["-B", "shop", "-o", dump, *GATED, "--max-block-time=2s", "--max-attempts=1"]
        with (
            account(server, "SELECT, LOCK TABLES ON shop.*") as user,
            closed_gate(server),
            Running("dump", user, *options) as running,
        ):
            wait_at_gate(server)
            server.execute("SET lock_wait_timeout = 20", "TRUNCATE shop.log")
            result = running.result().failed("BlockedOthers", "shop.log", status=75)
    assert "BINLOG ADMIN" in result.notes


def test_a_table_that_a_condition_reads_is_held_until_that_is_done(server, dump):
    samples.shop(server)
    where = ["--table-where", "shop.customers:id NOT IN (SELECT -1 - n FROM shop.log)"]
    options = ["-B", "shop", "-o", dump, *GATED, *where, "--max-block-time=2s", "--max-attempts=1"]
    with closed_gate(server), Running("dump", server, *options) as running:
        wait_at_gate(server)
        server.execute("SET lock_wait_timeout = 20", "TRUNCATE shop.log")
        running.result().failed("BlockedOthers", "shop.log", status=75)


def test_tables_without_savepoints_are_released_too(mariadb, dump):
    samples.shop(mariadb)
    mariadb.execute(*(f"CREATE TABLE shop.aria{n} ENGINE = Aria SELECT {n} n" for n in range(3)))
    before = fingerprint(mariadb, "shop")
    with closed_gate(mariadb):
        running = Running("dump", mariadb, "-B", "shop", "-o", dump, *GATED, "--max-attempts=1")
        wait_at_gate(mariadb)
        mariadb.execute("SET lock_wait_timeout = 5", "TRUNCATE shop.aria1", "TRUNCATE shop.log")
    with running:
        running.result().succeeded()
    headroom("import", mariadb, "-i", dump, *TO_COPY).succeeded()
    assert fingerprint(mariadb, "copy") == before


@pytest.mark.parametrize("interloper", ["swap", "write"])
def test_the_moment_in_which_no_session_holds_the_tables(server, dump, interloper):
    """With more tables than its cache, a server of known limit has one session hold them."""
    server.execute(
        "CREATE DATABASE shop",
        *(f"CREATE TABLE shop.t{n} (n INT PRIMARY KEY) SELECT {n} n" for n in range(130)),
    )
    before = fingerprint(server, "shop")
    statements = {
        "swap": ["RENAME TABLE shop.t1 TO shop.x, shop.t2 TO shop.t1, shop.x TO shop.t2"],
        "write": ["UPDATE shop.t1 SET n = -1"],
    }[interloper]

    def cut_in(statement):
        if statement == "SAVEPOINT held_0" and statements:
            server.execute("SET lock_wait_timeout = 5", statements.pop())

    options = ["-B", "shop", "-o", dump, "--server-memory-limit=4Gi", "--max-attempts=1"]
    with (
        server.default("table_open_cache", 128),
        account(server, "SELECT ON shop.*") as user,
        relaying(server, cut_in) as port,
    ):
        proxied = Account([*through(port, server).arguments[:-1], "worker"], user.env)
        headroom("dump", proxied, *options, *NO_PROGRAMS).succeeded()
    assert not statements
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    if interloper == "swap":  # It began again, after the swap.
        assert_same(server, "shop", server, "copy")
    else:
        assert fingerprint(server, "copy") == before
