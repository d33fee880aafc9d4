"""A long dump keeps its sessions and its tables' definitions, and does not stall production."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.data import samples
from support.faults.gate import GATED, closed_gate, wait_at_gate
from support.faults.proxy import relaying
from support.headroom import NO_PROGRAMS, Running, account, headroom, manifest, through
from support.rows import assert_same

ALTER = "ALTER TABLE shop.customers ADD late INT DEFAULT 7"


@pytest.mark.parametrize("grants", ["SELECT, LOCK TABLES, PROCESS", "SELECT"])
def test_a_dump_gives_way_to_ddl_and_starts_again(server, dump, grants):
    samples.shop(server)
    options = ["-B", "shop", "-o", dump, *GATED, "--max-block-time", "3s"]
    with account(server, f"{grants} ON *.*") as user, ThreadPoolExecutor() as pool:
        with closed_gate(server):
            running = Running("dump", user, *options, *NO_PROGRAMS)
            wait_at_gate(server)
            altering = pool.submit(server.execute, "SET lock_wait_timeout = 40", ALTER)
            time.sleep(1)
            assert not altering.done()
            altering.result()
        with running:
            result = running.result().succeeded()
    assert "Queries on shop.customers are stalled" in result.stdout
    assert "so the dump gave way" in result.stdout
    headroom("import", server, "-i", dump, "--rename", "shop=copy").succeeded()
    assert_same(server, "shop", server, "copy")


def test_a_swap_waits_for_a_patient_dump(server, dump):
    samples.shop(server)
    swap = "RENAME TABLE shop.customers TO shop.x, shop.log TO shop.customers, shop.x TO shop.log"
    server.execute("DELETE FROM shop.log WHERE n >= 10")
    with ThreadPoolExecutor() as pool:
        with closed_gate(server):
            running = Running("dump", server, "-o", dump, *GATED, "--max-block-time", "1m")
            wait_at_gate(server)
            swapping = pool.submit(server.execute, swap)
            time.sleep(4)
            assert not swapping.done()
        with running:
            assert "are stalled" in running.result().succeeded().notes
        swapping.result()
    rows = {t["name"]: sum(f["rows"] for f in t["files"]) for t in manifest(dump)["tables"]}
    assert rows == {"customers": 10, "log": 20, "orders": 100}


def test_a_table_that_is_created_as_the_dump_begins_is_in_it(server, dump):
    samples.shop(server)

    def create_before_the_lock(statement):
        if statement.startswith(("FLUSH", "LOCK")):
            server.execute("CREATE TABLE IF NOT EXISTS shop.late SELECT 1 n")

    with relaying(server, create_before_the_lock) as port:
        headroom("dump", through(port, server), "-o", dump).succeeded()
    assert "late" in [table["name"] for table in manifest(dump)["tables"]]


def test_accounts_can_change_while_they_are_in_a_dump(server, dump):
    samples.shop(server)
    with (
        server.default("lock_wait_timeout", 5),
        closed_gate(server),
        Running("dump", server, "-o", dump, *GATED, "--users"),
    ):
        wait_at_gate(server)
        with account(server, "SELECT ON shop.*"):
            assert list(dump.glob("mysql.root@*"))


def test_idle_sessions_outlast_the_servers_idle_timeout(server, dump):
    samples.shop(server)
    sessions = "SELECT ID FROM information_schema.PROCESSLIST WHERE USER = 'worker'"
    options = ["-B", "shop", "-o", dump, *GATED, "-t", "4", "--param", "wait_timeout=6"]
    with account(server, "SELECT, LOCK TABLES ON shop.*") as user:
        with closed_gate(server):
            running = Running("dump", user, *options, *NO_PROGRAMS)
            wait_at_gate(server)
            time.sleep(1)
            before = set(server.query(sessions))
            time.sleep(8)
            assert len(before) > 4 and before <= set(server.query(sessions))
        with running:
            running.result().succeeded()


def test_a_long_query_is_not_made_to_stall_others(server, dump):
    """Even a FLUSH that has timed out would stall this table until the query ends."""
    samples.shop(server)
    long_query = "SELECT GET_LOCK('gate', 100) FROM shop.orders LIMIT 1"
    with ThreadPoolExecutor() as pool, closed_gate(server):
        pool.submit(server.execute, long_query)
        wait_at_gate(server)
        time.sleep(3)
        headroom("dump", server, "-o", dump).succeeded()
        server.execute("SET lock_wait_timeout = 1", "UPDATE shop.orders SET note = ''")
    assert manifest(dump)["snapshot"]["consistency"] == "lock"
