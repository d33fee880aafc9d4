"""An import in steps."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.data import samples, workloads
from support.headroom import headroom
from support.rows import assert_same, objects
from support.spread import ROOMY, Spread, assert_even, rows_of


def dump_in_pieces(server, dump):
    Spread("dump", server, "-B", "shop", "-o", dump, "--consistency", "none", *ROOMY).run(4)


def importing(server, dump, *more):
    return Spread("import", server, "-i", dump, "--rename", "shop=copy", *ROOMY, *more)


def keyless(server):
    """Only the checkpoints can keep a row of it from going in twice."""
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.log (n INT, line VARCHAR(1000)) PARTITION BY HASH (n) PARTITIONS 12",
        f"INSERT INTO shop.log SELECT n DIV 2, REPEAT(MD5(n DIV 2), 31)"
        f" FROM {samples.numbers(12_000)}",
        "ANALYZE TABLE shop.log",
    )


def test_one_table_spreads_and_ends_with_its_indexes_triggers_and_statistics(server, dump):
    workloads.bulk(server, 0.2, "shop")
    server.execute(
        "DROP TABLE shop.t2, shop.t3, shop.t4",
        "USE shop",
        "CREATE TRIGGER stamp BEFORE INSERT ON t1 FOR EACH ROW SET NEW.k = -1",
        "ANALYZE TABLE t1",
    )
    dump_in_pieces(server, dump)
    job = importing(server, dump)
    job.prepare(4)
    assert "KEY `k`" not in server.query("SHOW CREATE TABLE copy.t1")[0][1]
    shards = job.shards(4)
    assert_even(rows_of(shards), 100_000)
    assert sum(shard.outcome["progress"]["tablesTotal"] for shard in shards) == 1
    assert job.finish().outcome["progress"]["rows"] == 100_000

    assert assert_same(server, "shop", server, "copy") == 100_000
    assert objects(server, "shop").keys() == objects(server, "copy").keys() != set()
    analyzed = (
        "SELECT n_rows FROM mysql.innodb_table_stats"
        " WHERE database_name = 'copy' AND table_name = 't1'"
    )
    assert server.value(analyzed) > 50_000
    again = job.attempt("--step", "prepare", "--parallelism", "4").succeeded()
    assert again.outcome["reason"] == "AlreadyDone"


@pytest.mark.repeat(10)
def test_twin_shards_and_overlapping_attempts_repeat_no_row(server, dump):
    keyless(server)
    dump_in_pieces(server, dump)
    job = importing(server, dump, "-t", "2")
    job.prepare(2)
    with ThreadPoolExecutor() as pool:
        twins = pool.submit(job.shards, 2, "--bytes-per-second", "16Mi", only=[0, 0, 1, 1])
        job.run(3)
        twins.result()
    assert assert_same(server, "shop", server, "copy") == 12_000


@pytest.mark.repeat(5)
def test_after_a_kill_other_shards_go_on_from_the_checkpoints(mariadb, dump):
    keyless(mariadb)
    dump_in_pieces(mariadb, dump)
    job = importing(mariadb, dump)
    job.prepare(2)
    with job.start("--shard", "0/2", "--bytes-per-second", "2Mi") as killed:
        killed.wait_for(lambda progress: progress["rows"])
    earlier = mariadb.value("SELECT COUNT(*) FROM copy.log")
    assert 0 < earlier <= job.prepare(3).outcome["progress"]["rows"] < 6000
    assert_even(rows_of(job.shards(3)), 12_000)
    job.finish()
    assert assert_same(mariadb, "shop", mariadb, "copy") == 12_000


def test_a_table_with_no_transactions_goes_whole_to_one_shard(server, dump):
    samples.shop(server, 3000)
    server.execute("ALTER TABLE shop.log ADD id SERIAL, ENGINE MyISAM")
    dump_in_pieces(server, dump)
    assert len(list(dump.glob("shop.log.0*"))) > 4
    job = importing(server, dump)
    job.prepare(4)
    assert sum(rows_of(job.shards(4))) == 6010
    assert server.value("SELECT COUNT(*) FROM copy.log") == 3000
    job.finish()
    assert_same(server, "shop", server, "copy")


def test_only_the_prepare_step_restarts(mariadb, dump):
    samples.shop(mariadb, 3000)
    dump_in_pieces(mariadb, dump)
    importing(mariadb, dump).run(2)
    mariadb.execute("DELETE FROM copy.log WHERE n < 100")
    job = importing(mariadb, dump, "--restart", "--if-exists", "replace", "--verify", "rows")
    job.prepare(2)
    job.shards(2)
    mariadb.execute("UPDATE copy.orders SET note = 'changed' WHERE id = 5")
    job.attempt("--step", "finish").failed("RowsDiffer", "orders")
    assert mariadb.value("SELECT COUNT(*) FROM copy.log") == 3000


def test_what_cannot_be_spread_is_refused_and_changes_nothing(mariadb, dump, tmp_path):
    samples.shop(mariadb)
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    prepare = ["--step", "prepare", "--parallelism", "2"]
    job = importing(mariadb, dump)
    job.attempt("--shard", "0/2").failed("InvalidSpec", "run the prepare step first", status=2)
    job.attempt("--shard", "0/2", "--latest").failed("InvalidSpec", "another latest", status=2)
    assert "dry run" in job.attempt(*prepare, "--dry-run").succeeded().outcome["message"]
    (tmp_path / "one.sql").write_text("CREATE DATABASE copy;")
    Spread("import", mariadb, "-i", tmp_path / "one.sql").attempt(*prepare).failed(
        "InvalidSpec", "is one file", "parallelism to 1", status=2
    )
    assert mariadb.query("SHOW DATABASES LIKE 'copy'") == []
