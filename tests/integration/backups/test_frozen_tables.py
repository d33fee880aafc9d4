"""A table without transactions belongs to the snapshot, or is an omission. It is never torn."""

import re

import pytest

from support.data.samples import numbers
from support.faults.traffic import client
from support.flavors import MARIADB
from support.headroom import Running, account, headroom, manifest
from support.neighbours import statements_logged

ROWS = 20_000
SEEING = ["SELECT, TRIGGER ON bank.*"]
OPTIONS = ["-B", "bank", "--omit", "routines,events", "--memory-limit", "48Mi"]


def bank(server, engine="MyISAM", wide=False):
    server.execute(
        "CREATE DATABASE bank",
        "USE bank",
        f"CREATE TABLE accounts (id INT PRIMARY KEY, n INT, pad MEDIUMTEXT) ENGINE={engine}",
        "CREATE TABLE total (n INT)",
        "CREATE TABLE other (n INT)",
        f"INSERT INTO accounts SELECT n, 0, REPEAT(MD5(n), 30) FROM {numbers(ROWS)}",
        f"UPDATE accounts SET pad = REPEAT('x', 3000000) WHERE id = 0 AND {wide}",
        "INSERT INTO total VALUES (0)",
    )


def transfer(cursor):
    """The first and the last row always agree, and are at most one ahead of the total."""
    cursor.execute(f"UPDATE bank.accounts SET n = n + 1 WHERE id IN (0, {ROWS - 1})")
    cursor.execute("UPDATE bank.total SET n = n + 1")


def restored(server, dump):
    with server.tidying():
        headroom("import", server, "-i", dump, "--rename", "bank=copy").succeeded()
        assert server.value("SELECT COUNT(*) FROM copy.accounts") == ROWS
        ends = server.query(f"SELECT n FROM copy.accounts WHERE id IN (0, {ROWS - 1})")
        assert ends[0] == ends[1], "the table is torn"
        return ends[0][0] - server.value("SELECT n FROM copy.total")


@pytest.mark.parametrize(
    ("grants", "threads"),
    [
        (["LOCK TABLES ON bank.*", "RELOAD, PROCESS ON *.*"], "4"),
        (["LOCK TABLES ON bank.*", "RELOAD, PROCESS ON *.*"], "1"),
        (["RELOAD, PROCESS ON *.*"], "4"),
        (["LOCK TABLES ON bank.*"], "4"),
    ],
)
def test_a_small_table_is_part_of_the_snapshot(server, tmp_path, grants, threads, full):
    bank(server)
    with account(server, *SEEING, *grants) as login, client(server, transfer) as writer:
        dumps = [tmp_path / str(n) for n in range(10 if full else 2)]
        for dump in dumps:
            headroom("dump", login, *OPTIONS, "-o", dump, "--threads", threads).succeeded()
    assert writer.steps and not writer.faults
    for dump in dumps:
        assert all(table["consistent"] for table in manifest(dump)["tables"])
        assert restored(server, dump) in (0, 1)


def test_aria_and_wide_rows_too(mariadb, dump):
    bank(mariadb, "Aria", wide=True)
    with client(mariadb, transfer) as writer:
        headroom("dump", mariadb, *OPTIONS, "-o", dump).succeeded()
    assert not writer.faults
    assert restored(mariadb, dump) in (0, 1)


def test_its_own_lock_does_not_make_a_dump_look_for_ddl(server, dump):
    """Looking opens each table on a second session, for which this server has no room."""
    bank(server)
    slow = ["--server-memory-limit", "200Mi" if server.flavor == MARIADB else "512Mi"]
    slow += ["--bytes-per-second", "10Mi"]
    with (
        account(server, *SEEING, "LOCK TABLES ON bank.*") as login,
        statements_logged(server) as sessions,
    ):
        headroom("dump", login, *OPTIONS, "-o", dump, *slow).succeeded()
    sent = [text for texts in sessions.values() for text in texts]
    assert any(text.startswith("LOCK TABLES") for text in sent)
    assert not [text for text in sent if re.search("(EXECUTION_TIME|SET STATEMENT).*LIMIT 0", text)]


def test_other_tables_take_writes_meanwhile(server, dump):
    bank(server)
    slow = ["--bytes-per-second", "5Mi", "--max-block-time", "1m"]
    with Running("dump", server, *OPTIONS, "-o", dump, *slow) as running:
        running.wait_for(lambda progress: progress["stage"] == "Dumping")
        server.execute("SET lock_wait_timeout = 1", "INSERT INTO bank.other VALUES (1)")
        assert not (dump / "manifest.json").exists()
        running.result().succeeded()


@pytest.mark.parametrize("wide", [False, True])
def test_a_table_that_does_not_fit_is_whole_but_an_omission(server, dump, wide):
    bank(server, wide=wide)
    options = [*OPTIONS, "-o", dump, "--restart", "--max-block-time", "1s"]
    options += ["--bytes-per-second", "15Mi"]
    with client(server, transfer) as writer:
        result = headroom("dump", server, *options)
    result.partial("bank.accounts", "maxBlockTime", "Consistency")
    assert not writer.faults
    restored(server, dump)
    headroom("dump", server, *options, "--omit", "consistency").succeeded()
    assert not manifest(dump)["tables"][0]["consistent"]


def test_the_lock_ends_on_time_when_reading_is_slower_than_expected(server, dump):
    server.execute("CREATE DATABASE bank")
    for name, rows in (("a", 1), ("b", 100), ("c", 200)):
        create = f"CREATE TABLE bank.{name} ENGINE=MyISAM SELECT n FROM {numbers(rows + 1)}"
        server.execute(create)
    gated = ["--table-where", "bank.b:GET_LOCK('gate', 100) AND RELEASE_LOCK('gate') AND n >= 0"]
    options = [*OPTIONS, "-o", dump, "--threads", "1", "--max-block-time", "2s", *gated]
    with server.connect() as keeper:
        keeper.query("DO GET_LOCK('gate', 10)")
        with Running("dump", server, *options) as running:
            running.wait_for(lambda progress: progress["tablesDone"] == 1)
            server.execute("SET lock_wait_timeout = 20", "DELETE FROM bank.c")
            keeper.query("DO RELEASE_LOCK('gate')")
            result = running.result().partial()
    assert [each["name"] for each in result.outcome["omissions"]] == ["bank.b", "bank.c"]


def test_a_cascade_from_outside_waits_for_the_lock(server, dump):
    server.execute(
        "CREATE DATABASE bank",
        "USE bank",
        "CREATE TABLE top (id INT PRIMARY KEY)",
        "CREATE TABLE parent (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES top (id))",
        "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)",
    )
    options = ["-T", "bank.child", "--consistency", "lock", "--max-attempts", "1"]
    with server.connect() as writer:
        writer.query("BEGIN")
        writer.query("INSERT INTO bank.top VALUES (1)")
        with Running("dump", server, *options, "-o", dump) as running:
            running.wait_for(lambda progress: progress.get("waitingFor") == "Lock")
            writer.query("COMMIT")
            running.result().succeeded()
