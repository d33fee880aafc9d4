"""`ifExists: Swap` loads beside the live tables, and exchanges them all at once."""

import itertools
import random
import re
import time

import pytest

from support.data import samples, workloads
from support.faults.proxy import Refusal, Unanswered, relaying
from support.faults.traffic import client
from support.headroom import Running, headroom, through
from support.processes import wait_until
from support.rows import assert_same, fingerprint, objects

SWAP = ["--if-exists", "swap"]


def spoil(server):
    server.execute("DELETE FROM shop.log", "UPDATE shop.customers SET name = 'spoilt'")


def names(server):
    return {name for (name,) in server.query("SELECT name FROM shop.customers")}


@pytest.fixture
def backup(server, furnish, save):
    """A dump of `shop`, which has since been spoilt. `original` is as it was."""
    furnish(server, "original")
    furnish(server)
    path = save(server)
    spoil(server)
    return path


def assert_restored(server):
    assert_same(server, "original", server, "shop")
    assert objects(server, "shop") == objects(server, "original")


def test_everything_ends_as_in_the_dump(server, backup):
    server.execute("CREATE OR REPLACE VIEW shop.recent AS SELECT 1 id")
    result = headroom("import", server, "-i", backup, *SWAP).succeeded()
    assert "free disk" in result.notes
    assert_restored(server)
    server.execute(
        "INSERT INTO shop.items VALUES (500, 1, 5)", "DELETE FROM shop.orders WHERE id = 2"
    )
    assert server.query("SELECT amount FROM shop.items WHERE id IN (2, 500)") == [(11,)]

    spoil(server)
    assert headroom("import", server, "-i", backup, *SWAP).outcome["reason"] == "AlreadyDone"
    headroom("import", server, "-i", backup, *SWAP, "--run-id", "2").succeeded()
    assert_restored(server)


def test_it_also_fills_an_empty_server(server, backup):
    server.execute("DROP DATABASE shop")
    headroom("import", server, "-i", backup, *SWAP, "--enable-events").succeeded()
    assert_restored(server)


def test_a_dry_run_says_what_would_be_swapped(server, backup):
    before = fingerprint(server, "shop")
    result = headroom("import", server, "-i", backup, *SWAP, "--dry-run").succeeded()
    assert {"table": "shop.log", "result": "WouldSwap", "detail": "100 rows to load"} in (
        result.outcome["tables"]
    )
    assert "free disk" in result.notes
    assert fingerprint(server, "shop") == before


def test_the_outcome_says_how_to_go_back(server, backup):
    before = fingerprint(server, "shop")
    result = headroom("import", server, "-i", backup, *SWAP, "--keep-old").succeeded()
    assert "spoilt" not in names(server)
    server.execute(*re.findall("RENAME TABLE .*", result.outcome["message"]))
    assert before.items() <= fingerprint(server, "shop").items()
    server.execute(
        "INSERT INTO shop.items VALUES (500, 1, 5)", "DELETE FROM shop.orders WHERE id = 2"
    )
    assert server.query("SELECT amount FROM shop.items WHERE id IN (2, 500)") == [(11,)]


def test_kept_tables_stand_in_the_way_of_no_later_swap(server, backup):
    for run in "abc":
        headroom("import", server, "-i", backup, *SWAP, "--keep-old", "--run-id", run).succeeded()
    assert len(fingerprint(server, "shop")) == 16
    assert objects(server, "original").items() <= objects(server, "shop").items()


def test_children_outside_the_swap_are_refused_and_parents_are_kept(server, backup):
    before = fingerprint(server, "shop")
    only = ["-i", backup, *SWAP, "-T"]
    headroom("import", server, *only, "shop.orders").failed("UnsupportedSchema", "shop.items to")
    assert fingerprint(server, "shop") == before

    server.execute("DELETE FROM shop.orders WHERE id = 5")
    headroom("import", server, *only, "shop.items").failed(
        "RowsDiffer", "not exchanged", "1 row of"
    )
    assert server.value("SELECT COUNT(*) FROM shop.items") == 99
    server.execute("INSERT INTO shop.orders SELECT * FROM original.orders WHERE id = 5")
    headroom("import", server, *only, "shop.items").succeeded()
    server.execute("DELETE FROM shop.orders WHERE id < 10")
    assert server.value("SELECT COUNT(*) FROM shop.items") == 90


def test_a_trigger_that_only_the_target_has_stops_it(server, backup):
    server.execute("CREATE TRIGGER shop.newer AFTER DELETE ON shop.log FOR EACH ROW SET @a = 1")
    headroom("import", server, "-i", backup, *SWAP).failed("TableExists", "shop.newer")
    headroom("import", server, "-i", backup, *SWAP, "--drop-extras").succeeded()
    assert_restored(server)


def test_a_failure_leaves_the_old_tables_and_a_dump_passes_over_the_new(server, backup, dump):
    before = fingerprint(server, "shop")
    full = Refusal(1114, "The table is full")
    with relaying(server, lambda sql: full if sql.startswith("RENAME") else None) as port:
        headroom("import", through(port, server), "-i", backup, *SWAP).failed("SQLFailed", "full")
    assert before.items() < fingerprint(server, "shop").items()
    nightly = dump.with_name("nightly")
    result = headroom("dump", server, "-B", "shop", "-o", nightly).succeeded()
    assert result.outcome["progress"]["tablesDone"] == 4
    headroom("import", server, "-i", backup, *SWAP).succeeded()
    assert_restored(server)


@pytest.mark.usually("mysql")
def test_a_lost_session_at_each_statement_of_the_exchange_harms_no_write(server, backup):
    """Each attempt gets one DDL further, and loses the reply to it."""
    ddl = re.compile(
        r"(?s)RENAME|DROP TRIGGER|DROP TABLE .*_old_|ALTER .*CONSTRAINT|\W*\d* ?CREATE.* TRIGGER"
    )
    options = ["-i", backup, *SWAP, "--max-attempts", "1"]
    for cuts in itertools.count():
        assert cuts < 40
        with relaying(server, lambda sql: Unanswered() if ddl.match(sql) else None) as port:
            if headroom("import", through(port, server), *options).status == 0:
                break
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.execute("BEGIN")
            cursor.execute("INSERT INTO shop.items VALUES (500, 1, 5)")
            cursor.execute("DELETE FROM shop.orders WHERE id = 2")
            cursor.execute("SELECT amount FROM shop.items WHERE id IN (2, 500)")
            # Between a trigger and the other's stand-in, each runs once, but in either order.
            assert cursor.fetchall() in [((11,),), ((12,),)]
            connection.rollback()
    assert cuts > 8
    assert_restored(server)


def test_it_gives_way_to_a_long_transaction(server, backup):
    with server.connect() as report, report.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT * FROM shop.orders")
        with (
            client(server, lambda own: own.execute("SELECT * FROM shop.customers")) as reader,
            Running("import", server, "-i", backup, *SWAP) as running,
        ):
            running.wait_for(lambda progress: progress.get("waitingFor") == "Lock")
            steps = reader.steps
            wait_until(lambda: reader.steps > steps + 100, "the reader to be served")
            assert names(server) == {"spoilt"}
            report.rollback()
            running.result().succeeded()
    assert not reader.faults
    assert_restored(server)


def swap_under_traffic(server, dumps, rounds, read, write, reset):
    """Swaps the dumps in turn, and kills most of the attempts at a random moment."""
    seed = random.randrange(1 << 32)
    print(f"seed {seed}")
    chance, seconds = random.Random(seed), 0.0
    with client(server, read) as reader, client(server, write) as writer:
        for run in range(rounds):
            options = ["-i", dumps[run % 2], *SWAP, "--run-id", str(run)]
            for _ in range(chance.randrange(3) if seconds else 0):
                with Running("import", server, *options) as running:
                    if chance.random() < 0.5:
                        running.wait_for(lambda progress: progress["stage"] in ("Swapping", "Done"))
                        time.sleep(chance.uniform(0, seconds / 4))
                    else:
                        time.sleep(chance.uniform(0, seconds))
            began = time.monotonic()
            headroom("import", server, *options).succeeded()
            seconds = seconds or time.monotonic() - began
            reset(run)
    assert reader.steps > rounds and writer.steps > rounds
    assert not reader.faults and not writer.faults


def two_generations(server, folder, *marks):
    """Dumps Sakila twice. Two tables tell which dump they came from."""
    for name in ("one", "two"):
        server.execute(*(mark.format(name) for mark in marks), database="sakila")
        headroom("dump", server, "-B", "sakila", "-o", folder / name).succeeded()
    return [folder / "one", folder / "two"]


MARKS = [
    "UPDATE actor SET first_name = '{}' WHERE actor_id = 1",
    "UPDATE staff SET first_name = '{}' WHERE staff_id = 1",
]


def read_both(cursor):
    cursor.execute(
        "SELECT a.first_name, s.first_name FROM sakila.actor a, sakila.staff s"
        " WHERE actor_id = 1 AND staff_id = 1"
    )
    [(first, second)] = cursor.fetchall()
    assert first == second, "a mix of old and new"


@pytest.mark.timeout(3600)
def test_sakila_is_swapped_under_a_reader_and_a_writer(server, tmp_path, full):
    workloads.sakila(server)
    dumps = two_generations(server, tmp_path, *MARKS)
    before = objects(server, "sakila")

    def read(cursor):
        read_both(cursor)
        cursor.execute("SELECT sakila.inventory_in_stock(1), COUNT(*) FROM sakila.staff_list")

    def write(cursor):
        """A film's trigger gives it a text, and fails if it runs twice."""
        cursor.execute("INSERT INTO sakila.film (title, language_id) VALUES ('new', 1)")
        cursor.execute(
            "SELECT COUNT(*) FROM sakila.film LEFT JOIN sakila.film_text t USING (film_id)"
            " WHERE film_id > 1000 AND t.title IS NULL"
        )
        assert cursor.fetchall() == ((0,),), "a write escaped its trigger"

    def check(run):
        assert server.value("SELECT first_name FROM sakila.actor WHERE actor_id = 1") == (
            dumps[run % 2].name
        )
        assert objects(server, "sakila") == before
        assert len(server.query("SHOW TABLES FROM sakila")) == 23

    swap_under_traffic(server, dumps, 100 if full else 3, read, write, check)


def test_tables_are_swapped_on_tidb(tidb, dump, full):
    samples.shop(tidb, name="original")
    samples.shop(tidb)
    tidb.execute("CREATE VIEW shop.recent AS SELECT id FROM shop.orders WHERE id > 90")
    headroom("dump", tidb, "-B", "shop", "-o", dump).succeeded()
    spoil(tidb)
    result = headroom("import", tidb, "-i", dump, *SWAP)
    if tidb.build.old:
        result.failed("UnsupportedServer", "nothing was changed")
        assert names(tidb) == {"spoilt"}
        return
    result.succeeded()
    assert_same(tidb, "original", tidb, "shop")
    with pytest.raises(Exception, match="foreign key constraint fails"):
        tidb.execute("INSERT INTO shop.orders VALUES (500, 77, '')")
    headroom("import", tidb, "-i", dump, *SWAP, "--keep-old", "--run-id", "2").succeeded()
    tidb.execute(
        "INSERT INTO shop.customers VALUES (77, '')", "INSERT INTO shop.orders VALUES (500, 77, '')"
    )


@pytest.mark.timeout(3600)
def test_sakila_is_swapped_on_tidb(tidb, mariadb, tmp_path, full):
    if tidb.build.old:
        pytest.skip("it cannot exchange tables in one step")
    workloads.sakila(mariadb)
    headroom("dump", mariadb, "-B", "sakila", "-o", tmp_path / "mariadb").succeeded()
    headroom("import", tidb, "-i", tmp_path / "mariadb", "--skip-unsupported").succeeded()
    dumps = two_generations(tidb, tmp_path, *MARKS)

    def write(cursor):
        """TiDB hands out ids in batches of 30,000, and a film's id has room for two of those."""
        cursor.execute(
            "REPLACE INTO sakila.film (film_id, title, language_id) VALUES (1001, 'new', 1)"
        )

    def check(run):
        assert tidb.value("SELECT first_name FROM sakila.actor WHERE actor_id = 1") == (
            dumps[run % 2].name
        )
        assert "fk_film_language" in tidb.query("SHOW CREATE TABLE sakila.film")[0][1]

    swap_under_traffic(tidb, dumps, 100 if full else 2, read_both, write, check)


def cut_after_the_exchange(server, *options):
    with relaying(server, lambda sql: Unanswered() if sql.startswith("RENAME") else None) as port:
        result = headroom("import", through(port, server), *options, *SWAP, "--max-attempts", "1")
    result.failed("ServerLost", status=75)


@pytest.mark.parametrize("then", ["swap", "replace"])
def test_a_swap_that_was_cut_off_holds_up_no_other_run(server, backup, save, then):
    spoilt = save(server, "spoilt")
    headroom("import", server, "-i", backup, *SWAP).succeeded()
    cut_after_the_exchange(server, "-i", spoilt)
    wait_until(lambda: names(server) == {"spoilt"}, "the server to make the exchange")
    headroom("import", server, "-i", backup, "--if-exists", then).succeeded()
    assert_restored(server)
    headroom("import", server, "-i", spoilt, *SWAP).succeeded()
    assert names(server) == {"spoilt"}


def test_a_restart_swaps_again_whatever_became_of_earlier_attempts(server, backup):
    headroom("import", server, "-i", backup, *SWAP).succeeded()
    spoil(server)
    with relaying(
        server, lambda sql: Unanswered() if re.search("INTO (TABLE )?`shop`", sql) else None
    ) as port:
        headroom(
            "import", through(port, server), "-i", backup, *SWAP, "--restart", "--max-attempts=1"
        )
    headroom("import", server, "-i", backup, *SWAP).succeeded()
    assert_restored(server)

    cut_after_the_exchange(server, "-i", backup, "--restart")
    spoil(server)
    headroom("import", server, "-i", backup, *SWAP, "--restart").succeeded()
    assert_restored(server)


def test_old_tables_stay_if_any_attempt_asked_for_that(server, backup):
    cut_after_the_exchange(server, "-i", backup, "--keep-old")
    assert (
        "RENAME" in headroom("import", server, "-i", backup, *SWAP).succeeded().outcome["message"]
    )
    assert len(fingerprint(server, "shop")) == 8


def test_shadows_that_are_left_block_no_write(server, backup):
    full = Refusal(1114, "The table is full")
    with relaying(server, lambda sql: full if sql.startswith("RENAME") else None) as port:
        headroom("import", through(port, server), "-i", backup, *SWAP).failed("SQLFailed")
        headroom(
            "import", through(port, server), "-i", backup, *SWAP, "-T", "shop.items", "--run-id=2"
        )
    server.execute("DROP TABLE shop.items", "DROP TABLE shop.orders")
    headroom(
        "import", server, "-i", backup, *SWAP, "-T", "shop.customers", "--run-id=3"
    ).succeeded()
    server.execute("DELETE FROM shop.customers")
    assert not names(server)


def test_a_dump_without_rows_empties_nothing_unasked(server, dump):
    samples.shop(server)
    headroom("dump", server, "-B", "shop", "-o", dump, "--content", "schema").succeeded()
    headroom("import", server, "-i", dump, *SWAP).failed("InvalidSpec", "no rows", status=2)
    assert len(names(server)) == 10


def test_a_swap_is_spread_over_shards(server, dump):
    samples.shop(server, 20_000, "original")
    samples.shop(server, 20_000)
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    spoil(server)
    options = ["-i", dump, *SWAP]
    for step in ("--step=prepare --parallelism=2", "--shard=0/2", "--shard=1/2"):
        headroom("import", server, *options, *step.split()).succeeded()
        assert names(server) == {"spoilt"}
    headroom("import", server, *options, "--step=finish").succeeded()
    assert_same(server, "original", server, "shop")
