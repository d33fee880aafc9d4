"""An import applies each row once, whatever is killed. `log` has no key to catch a repeat."""

import itertools
import random
import threading
import time
from contextlib import ExitStack

import pytest

from support.data import samples
from support.faults.proxy import Refusal, Unanswered, relaying
from support.headroom import Running, headroom, through
from support.processes import wait_until
from support.rows import assert_same

ROWS = 30_000


@pytest.fixture
def options(server, dump):
    samples.shop(server, ROWS)
    # Wide rows between narrow ones, so that resuming has to skip both.
    server.execute(
        "ALTER TABLE shop.log MODIFY line MEDIUMTEXT",
        "UPDATE shop.log SET line = REPEAT(line, 300) WHERE n % 3000 = 0",
    )
    headroom("dump", server, "-o", dump, "--threads", "1").succeeded()
    return ["-i", dump, "--rename", "shop=copy", "--memory-limit", "48Mi", "--max-attempts", "1"]


def loaded(server):
    if not server.query("SHOW DATABASES LIKE 'copy'") or not server.query(
        "SHOW TABLES FROM copy LIKE 'log'"
    ):
        return 0
    return server.value("SELECT COUNT(*) FROM copy.log")


def kill_while_loading(server, options, kill):
    """Returns once `kill` has ended an import that had added rows to `log`."""
    before = loaded(server)
    with Running("import", server, *options) as running:
        wait_until(lambda: loaded(server) not in (0, before), "rows to arrive", interval=0.001)
        time.sleep(random.uniform(0, 0.02))
        kill(running)
        assert running.result().status != 0


@pytest.mark.repeat(5)
@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
def test_sigkill_loses_and_repeats_nothing(server, dump, options, engine):
    if engine != "InnoDB":
        server.execute(f"ALTER TABLE shop.log ENGINE = {engine}")
        headroom("dump", server, "-o", dump, "--restart").succeeded()
    for threads in ("4", "1"):
        kill_while_loading(
            server, [*options, "-t", threads], lambda running: running.process.kill()
        )
    result = headroom("import", server, *options).succeeded()
    assert result.outcome["progress"]["rows"] == assert_same(server, "shop", server, "copy")


@pytest.mark.repeat(5)
def test_a_killed_server_loses_and_repeats_nothing(server, options):
    kill_while_loading(server, options, lambda _: server.kill())
    server.start()
    headroom("import", server, *options).succeeded()
    assert_same(server, "shop", server, "copy")


@pytest.mark.repeat(5)
def test_overlapping_attempts_repeat_nothing(server, options):
    with ExitStack() as stack:
        rivals = [stack.enter_context(Running("import", server, *options)) for _ in range(3)]
        for rival in rivals:
            rival.result().succeeded()
    assert_same(server, "shop", server, "copy")


def test_rows_that_a_rival_adds_meanwhile_are_not_someone_elses(server, dump):
    """The second attempt has read the checkpoint, and has yet to look into the new table."""
    server.execute("CREATE DATABASE shop", "CREATE TABLE shop.t AS SELECT 1 AS n")
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    options = ["-i", dump, "--rename", "shop=copy", "--max-attempts", "1"]
    created, looks, loaded = threading.Event(), threading.Event(), threading.Event()

    def first(statement):
        if "SET stage = 'loading'" in statement:
            created.set()
            looks.wait(60)

    def second(statement):
        if statement.startswith("SELECT 1 FROM `copy`.`t` LIMIT 1"):
            looks.set()
            loaded.wait(60)

    with (
        relaying(server, first) as one,
        relaying(server, second) as other,
        Running("import", through(one, server), *options) as earlier,
    ):
        assert created.wait(60)
        with Running("import", through(other, server), *options) as later:
            assert looks.wait(60)
            earlier.result().succeeded()
            loaded.set()
            later.result().succeeded()
    assert_same(server, "shop", server, "copy")


@pytest.mark.parametrize("table", ["import_files", "import_indexes"])
@pytest.mark.usually("mysql")
def test_a_first_read_of_the_checkpoint_that_deadlocks_costs_no_attempt(server, options, table):
    """MySQL does this now and then, while rivals create the checkpoint's schema and tables."""
    deadlock = Refusal(1213, "Deadlock found when trying to get lock")

    def import_with(refusals):
        def decide(statement):
            is_read = statement.startswith("SELECT") and f"`{table}`" in statement
            return next(refusals, None) if is_read else None

        with relaying(server, decide) as port:
            return headroom("import", through(port, server), *options)

    import_with(itertools.repeat(deadlock)).failed("LockTimeout", "Deadlock", status=75)
    import_with(itertools.repeat(deadlock, 2)).succeeded()
    assert_same(server, "shop", server, "copy")


@pytest.mark.parametrize("verb", ["TRUNCATE", "DROP"])
@pytest.mark.usually("mysql")
def test_a_table_that_was_emptied_or_dropped_meanwhile_is_loaded_from_its_start(
    server, options, verb
):
    kill_while_loading(server, options, lambda running: running.process.kill())
    server.execute(f"{verb} TABLE copy.log")
    headroom("import", server, *options).succeeded()
    assert_same(server, "shop", server, "copy")


def test_a_commit_whose_reply_is_lost_is_not_repeated(server, options):
    commits = itertools.count()

    def lose_a_reply(statement):
        return Unanswered() if statement == "COMMIT" and next(commits) == 4 else None

    options += ["-T", "shop.log", "--threads", "1"]
    with relaying(server, lose_a_reply) as port:
        result = headroom("import", through(port, server), *options).failed("ServerLost", status=75)
    assert loaded(server) > result.outcome["progress"]["rows"] > 0
    headroom("import", server, *options).succeeded()
    assert_same(server, "shop", server, "copy", tables=["log"])


def test_a_swapped_dump_is_not_mixed_with_the_first(server, dump, options):
    kill_while_loading(server, options, lambda running: running.process.kill())
    server.execute("UPDATE shop.log SET n = -n")
    headroom("dump", server, "-B", "shop", "-o", dump, "--restart").succeeded()
    headroom("import", server, *options).failed("TableExists")
    headroom("import", server, *options, "--if-exists", "truncate").succeeded()
    assert_same(server, "shop", server, "copy")


def test_appending_to_a_table_without_transactions_is_refused(server, shop_dump):
    server.execute("ALTER TABLE shop.log ENGINE = MyISAM")
    result = headroom("import", server, "-i", shop_dump, "-T", "shop.log", "--if-exists", "append")
    result.failed("TableExists", "no transactions", "shop.log")


def test_a_killed_attempts_ddl_is_waited_for(server, shop_dump):
    """The server goes on with it, while the catalog shows no table."""
    endless = " SELECT 1 n, NULL line FROM DUAL WHERE BENCHMARK(10000000000, MD5(RAND()))"
    ddl = "SELECT ID FROM information_schema.PROCESSLIST WHERE INFO LIKE 'CREATE TABLE%BENCHMARK%'"
    waiting = "SELECT ID FROM information_schema.PROCESSLIST WHERE STATE LIKE '% lock' AND TIME > 1"
    options = ["-i", shop_dump, "--rename", "shop=copy"]
    with (
        relaying(
            server,
            lambda sql: sql + endless if sql.startswith("CREATE TABLE `copy`.`log`") else None,
        ) as port,
        Running("import", through(port, server), *options),
    ):
        wait_until(lambda: bool(server.query(ddl)), "the DDL")
    session = server.value(ddl)
    with Running("import", server, *options) as second:
        try:
            wait_until(lambda: bool(server.query(waiting)), "the second attempt to wait")
            assert second.process.poll() is None
        finally:
            server.execute(f"KILL {session}")
        second.result().succeeded()
    assert_same(server, "shop", server, "copy")


def test_a_duplicate_never_leaves_the_checkpoint_ahead_of_the_rows(server, shop_dump):
    """Without unique checks, MariaDB would roll back the earlier rows of an empty table unasked."""
    server.execute("CREATE DATABASE copy", "CREATE TABLE copy.log (n INT UNIQUE, line TEXT)")
    options = ["-i", shop_dump, "-T", "shop.log", "--rename=shop=copy", "--if-exists=append"]
    with server.default("unique_checks", 0):
        headroom("import", server, *options).failed("RowRejected", "Duplicate")
        assert server.value("SELECT SUM(rows_done) FROM _headroom.import_files") == loaded(server)
        server.execute("ALTER TABLE copy.log DROP INDEX n")
        headroom("import", server, *options).succeeded()
    assert_same(server, "shop", server, "copy", tables=["log"], definitions=False)


@pytest.mark.parametrize("if_exists", ["replace", "truncate"])
def test_tables_that_foreign_keys_join_are_cleared_in_one_attempt(server, dump, if_exists):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t0 (id INT PRIMARY KEY)",
        *(
            f"CREATE TABLE shop.t{n} (id INT PRIMARY KEY,"
            f" FOREIGN KEY (id) REFERENCES shop.t{n - 1} (id))"
            for n in range(1, 30)
        ),
        *(f"INSERT INTO shop.t{n} VALUES (1)" for n in range(30)),
    )
    headroom("dump", server, "-o", dump).succeeded()
    options = ["-i", dump, "--rename=shop=copy", f"--if-exists={if_exists}", "--max-attempts=1"]
    for run in range(4):
        headroom("import", server, *options, f"--run-id={run}").succeeded()
    assert_same(server, "shop", server, "copy")
