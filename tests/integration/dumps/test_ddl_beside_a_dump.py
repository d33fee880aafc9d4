"""A dump holds only the tables that it has yet to finish, and a frozen job soon holds nothing.

Tables are named so that mysqldump, which goes by name, takes them in our order, which is by size.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pymysql
import pytest

from support.data import samples
from support.data.samples import numbers
from support.faults.held import holding
from support.headroom import Running, account, headroom
from support.neighbours import sessions_in
from support.processes import wait_until
from support.production import PATIENCE, HeadroomDump, PlainDump, frozen, repeating
from support.rows import assert_same, fingerprint

ROW = 1000  # About as many bytes of a dump.
RATE = 300 * ROW
BRIEF = 3  # Seconds: the dump's one or two, and the rest for a busy machine.
MINUTE = 65  # Likewise.

BOTH = pytest.mark.parametrize("tool", [HeadroomDump, PlainDump])


def create(server, name="site", key="PRIMARY KEY", **rows):
    """Creates a table for each count of rows, and returns their fingerprint. No two share a row."""
    statements = [f"CREATE DATABASE {name}", f"USE {name}"]
    for table, count in rows.items():
        statements += [
            f"CREATE TABLE {table} (id INT {key}, v VARCHAR(1000))",
            f"INSERT INTO {table} SELECT n, REPEAT(MD5(CONCAT('{table}', n)), 31)"
            f" FROM {numbers(count)}",
            f"ANALYZE TABLE {table}",
        ]
    server.execute(*statements)
    return fingerprint(server, name)


def restored(server, dump):
    dump.finish()
    dump.restore("copy")
    return fingerprint(server, "copy")


def change(server, statement, within):
    """Fails if the statement waits longer for its locks."""
    start = time.monotonic()
    server.execute(f"SET lock_wait_timeout = {within}", statement, database="site")
    assert time.monotonic() - start < within  # The server's timeout starts anew for each table.


def reading(server, table):
    return repeating(server, f"SELECT id FROM site.{table} LIMIT 1")


def migrate(server, table, timeout, tries):
    """Retries an ALTER as a migration tool does. Returns whether it went through."""
    for _ in range(tries):
        try:
            server.execute(
                f"SET lock_wait_timeout = {timeout}", f"ALTER TABLE site.{table} ADD late INT"
            )
        except pymysql.OperationalError as error:
            assert error.args[0] == pymysql.constants.ER.LOCK_WAIT_TIMEOUT
            time.sleep(0.3)
        else:
            return True
    return False


@pytest.mark.parametrize(
    ("tool", "options"),
    [(HeadroomDump, []), (HeadroomDump, ["--consistency", "none"]), (PlainDump, [])],
    ids=["auto", "none", "control"],
)
@pytest.mark.usually("mysql")
def test_a_small_table_is_truncated_again_and_again(server, tool, options):
    before = create(server, cart=5, history=2100)
    with reading(server, "cart") as readers, tool(server, "site", *options, rate=RATE) as dump:
        dump.wait_past(20 * ROW)
        with repeating(server, "TRUNCATE site.cart", pause=0.5) as truncations:
            dump.finish()
        dump.restore("copy")
    truncations.assert_unharmed(BRIEF)
    readers.assert_unharmed(BRIEF)
    assert truncations.commits > 1
    assert fingerprint(server, "copy") == before


@BOTH
def test_a_migration_of_a_finished_table_goes_through(server, tool):
    before = create(server, cart=5, history=1800)
    with reading(server, "cart") as readers, tool(server, "site", rate=RATE) as dump:
        dump.wait_past(20 * ROW)
        assert migrate(server, "cart", timeout=1, tries=2)
        assert dump.running
        assert restored(server, dump) == before
    readers.assert_unharmed(BRIEF)


# The two largest tables come last, ten seconds on, unless the dump takes them out of turn.
QUEUE = {f"early{i:02}": 130 for i in range(20)} | {"late": 220, "later": 230}
DDL = {
    "alter": "ALTER TABLE late ADD added INT DEFAULT 7, FORCE",
    "swap": "RENAME TABLE late TO x, later TO late, x TO later",
    "truncate": "TRUNCATE later",
}
SETUPS = {  # The grants, if it is not root, the options, and the DDL of the default round.
    "root": (None, [], "swap"),
    "one thread": (None, ["-t", "1"], "truncate"),
    "select": ("SELECT", [], "alter"),
    "select and lock": ("SELECT, LOCK TABLES", [], None),
}


@pytest.mark.parametrize(
    ("grants", "options", "ddl"),
    [
        pytest.param(
            grants,
            options,
            DDL[ddl],
            id=f"{setup}-{ddl}",
            marks=[] if ddl == usual else [pytest.mark.full],
        )
        for setup, (grants, options, usual) in SETUPS.items()
        for ddl in DDL
    ],
)
@pytest.mark.usually("mysql")
def test_a_table_that_ddl_waits_for_is_finished_first(server, grants, options, ddl):
    before = create(server, **QUEUE)
    with ExitStack() as stack:
        login = stack.enter_context(account(server, f"{grants} ON *.*")) if grants else server
        dump = stack.enter_context(HeadroomDump(server, "site", *options, login=login, rate=RATE))
        dump.wait_past(0)
        change(server, ddl, within=6)
        assert dump.running
        assert restored(server, dump) == before


@pytest.mark.parametrize("ddl", ["truncate", "swap"])
def test_the_control_lets_ddl_spoil_a_table_that_it_has_yet_to_read(server, ddl):
    """That is the price of its never making such DDL wait, and we do not pay it."""
    before = create(server, early=600, late=10, later=20)
    with PlainDump(server, "site", rate=RATE) as dump:
        dump.wait_past(20 * ROW)
        change(server, DDL[ddl], within=BRIEF)
        if errors := dump.errors():
            assert "Table definition has changed" in errors
        else:
            dump.restore("copy")
            assert fingerprint(server, "copy") != before


@pytest.mark.parametrize(
    ("grants", "timeout"),
    [
        ("ALL", 1),
        ("SELECT", 2),
        pytest.param("ALL", 2, marks=pytest.mark.full),
        pytest.param("SELECT", 1, marks=pytest.mark.full),
    ],
)
def test_short_waits_for_a_table_that_takes_too_long_count_together(server, grants, timeout):
    create(server, history=3000)
    with (
        account(server, f"{grants} ON *.*") as user,
        HeadroomDump(server, "site", "--max-block-time", "4s", login=user, rate=50 * ROW) as dump,
    ):
        dump.wait_past(0)
        assert migrate(server, "history", timeout, tries=12 // timeout)
        dump.job.result().failed("BlockedOthers", "site.history", status=75)
        assert not (dump.output / "manifest.json").exists()


def test_the_control_never_gives_way_for_the_table_that_it_reads(server):
    create(server, history=3000)
    with PlainDump(server, "site", rate=50 * ROW) as dump:
        dump.wait_past(20 * ROW)
        assert not migrate(server, "history", timeout=1, tries=2)


@BOTH
def test_a_dump_that_waits_for_one_table_leaves_the_others_free(server, tool):
    before = create(server, a=5, z=100)
    # A definition that changes while the dump waits may cost it an attempt.
    options = {"attempts": 2} if tool is HeadroomDump else {}
    with ExitStack() as lock:
        lock.enter_context(holding(server, "LOCK TABLES site.z WRITE"))
        with tool(server, "site", **options) as dump:
            wait_until(lambda: sessions_in(server, "Waiting for table%"), "the dump to wait")
            with reading(server, "a") as readers:
                change(server, "ALTER TABLE a ADD late INT DEFAULT 7", within=BRIEF)
                # This needs what DDL needs, and changes nothing.
                exclusive = ["LOCK TABLES site.a WRITE", "UNLOCK TABLES"]
                with repeating(server, *exclusive, pause=0.3) as lockers:
                    time.sleep(BRIEF + 0.5)
            readers.assert_unharmed(BRIEF)
            lockers.assert_unharmed(BRIEF)
            assert dump.running
            lock.close()
            assert restored(server, dump) in (before, fingerprint(server, "site"))


@BOTH
def test_a_frozen_dump_does_not_hold_a_finished_table(server, tool):
    before = create(server, cart=5, history=1500)
    with tool(server, "site", rate=RATE) as dump:
        dump.wait_past(20 * ROW)
        time.sleep(2)  # A table is released a moment after it is finished.
        with frozen(dump.process):
            assert dump.running
            change(server, "ALTER TABLE cart ADD late INT", within=2)
        assert restored(server, dump) == before


@pytest.mark.usually("mariadb")
def test_a_frozen_dump_holds_no_table_for_over_a_minute(server):
    """One dump stops between statements, and one in a result that no socket's buffer can take.

    They share the minute. There is no control: mysqldump's locks last as long as the server lets
    it, and MySQL's asks for a day.
    """
    create(server, history=3000, later=4000)
    create(server, "feed", key="", events=30_000)
    with (
        HeadroomDump(server, "site", "-t", "1", rate=50 * ROW) as idle,
        HeadroomDump(server, "feed", rate=RATE) as receiving,
        ThreadPoolExecutor() as pool,
    ):
        idle.wait_past(0)
        receiving.wait_past(0)
        with frozen(idle.process), frozen(receiving.process):
            sending = (
                "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE INFO LIKE '%`events`%'"
                " AND STATE IN ('Sending to client', 'Writing to net')"
            )
            wait_until(lambda: server.value(sending), "the result to back up", PATIENCE)
            tables = ["site.history", "site.later", "feed.events"]
            list(pool.map(lambda table: change(server, f"TRUNCATE {table}", MINUTE), tables))
        for dump in (idle, receiving):  # Their tables are gone, so neither may pass for whole.
            result = dump.job.result()
            assert result.status == 75, result.outcome
            assert not (dump.output / "manifest.json").exists()


@pytest.mark.full
def test_a_frozen_import_holds_no_row_for_over_a_minute(server, dump):
    """There is no control, since the mysql client commits each statement."""
    samples.shop(server)
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    options = ["-i", dump, "--rename", "shop=copy"]
    headroom("import", server, *options, "--content", "schema").succeeded()
    uncommitted = "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"
    with ExitStack() as lock, server.connect(init_command=uncommitted) as watcher:

        def has_sent(row):
            return watcher.query(f"SELECT id FROM copy.customers WHERE id = {row}")

        lock.enter_context(holding(server, "INSERT INTO copy.customers VALUES (5, 'in the way')"))
        with Running("import", server, *options, "--if-exists", "append") as running:
            wait_until(lambda: has_sent(4), "the import to reach the locked row")
            with frozen(running.process):
                lock.close()
                wait_until(lambda: has_sent(9), "its statement to end")
                rows = "SELECT * FROM copy.customers FOR UPDATE"
                with pytest.raises(pymysql.OperationalError):
                    server.execute(f"{rows} NOWAIT")
                server.execute(f"SET innodb_lock_wait_timeout = {MINUTE}", rows)
            running.result().succeeded()
    assert_same(server, "shop", server, "copy")
