"""Jobs in steps on TiDB, where all shards of a dump read at one timestamp."""

from contextlib import contextmanager

import pytest

from support.data import samples, workloads
from support.faults.proxy import balancing, relaying
from support.headroom import headroom, manifest, through
from support.limited import size
from support.rows import assert_same, fingerprint
from support.spread import ROOMY, Spread, assert_even, data_files, rows_of
from support.tidb import Tidb, set_safe_point


def dumping(login, dump, *more):
    return Spread("dump", login, "-B", "shop", "-o", dump, *ROOMY, *more)


def restore(tidb, dump):
    headroom("import", tidb, "-i", dump, "--rename", "shop=copy", "--analyze", "skip").succeeded()
    return fingerprint(tidb, "copy")


@contextmanager
def collected(tidb):
    set_safe_point(tidb, 2100)
    try:
        yield
    finally:
        set_safe_point(tidb, 2020)


def test_all_steps_and_attempts_read_one_snapshot(tidb, dump):
    samples.shop(tidb, 4000)  # It has no statistics yet.
    before = fingerprint(tidb, "shop")
    job = dumping(tidb, dump)
    job.prepare(2)
    tidb.execute("DELETE FROM shop.log WHERE n % 2", "ALTER TABLE shop.orders ADD late INT")
    job.shards(2, only=[1])
    kept = data_files(dump)
    tidb.execute("UPDATE shop.orders SET note = 'late'", "CREATE TABLE shop.late (n INT)")
    assert_even(job.run(4), 8010)
    assert kept and kept.items() < data_files(dump).items()
    assert {file.name for file in dump.glob(".*")} == {".headroom-owner", ".headroom-lock"}
    assert restore(tidb, dump) == before


def test_the_finish_step_outlives_garbage_collection_unless_work_is_left(tidb, dump, tmp_path):
    samples.types(tidb, "shop")
    tidb.execute("CREATE VIEW shop.seen AS SELECT id FROM shop.every")
    whole, partial = (dumping(tidb, to, "--max-attempts", "1") for to in (dump, tmp_path / "half"))
    for job, only in (whole, None), (partial, [0]):
        job.prepare(2)
        job.shards(2, only=only)
    with collected(tidb):
        outcome = whole.finish().outcome
        assert partial.attempt("--step", "finish").status != 0
    assert not (tmp_path / "half/manifest.json").exists()
    assert outcome["snapshot"]["timestamp"] == manifest(dump)["snapshot"]["timestamp"]
    assert [entry["name"] for entry in manifest(dump)["objects"]] == ["seen"]
    assert restore(tidb, dump) == fingerprint(tidb, "shop")


def test_a_file_that_is_lost_before_the_finish_step_is_dumped_again(tidb, dump):
    samples.shop(tidb, 2000)
    job = dumping(tidb, dump)
    job.prepare(2)
    job.shards(2)
    (dump / max(data_files(dump))).unlink()
    job.finish()
    assert restore(tidb, dump) == fingerprint(tidb, "shop")


@pytest.mark.parametrize("regions", [1, 16])
def test_a_table_with_a_text_key_is_cut_at_its_regions_or_else_walked(tidb, dump, regions):
    tidb.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (k VARCHAR(32), note VARCHAR(1000), PRIMARY KEY (k) CLUSTERED)",
        f"INSERT INTO shop.t SELECT MD5(n), REPEAT(MD5(n), 31) FROM {samples.numbers(8000)}",
        *(f"SPLIT TABLE shop.t BY ('{digit:x}')" for digit in range(1, regions)),
        "ANALYZE TABLE shop.t",
    )
    statements: list[str] = []
    with relaying(tidb, statements.append) as port:
        job = dumping(through(port, tidb), dump)
        job.prepare(4)
        assert any(" OFFSET " in statement for statement in statements) == (regions == 1)
        statements.clear()
        assert_even(rows_of(job.shards(4)), 8000)
        assert not [text for text in statements if "information_schema.COLUMNS" in text]
        job.finish()
    assert restore(tidb, dump) == fingerprint(tidb, "shop")


def test_shards_import_and_analyze(tidb, dump):
    workloads.ledger(tidb, 0.005, "shop")
    dumping(tidb, dump).run(2)
    assert_even(Spread("import", tidb, "-i", dump, "--rename", "shop=copy", *ROOMY).run(3), 9000)
    assert assert_same(tidb, "shop", tidb, "copy", definitions=False) == 9000
    job = Spread("analyze", tidb, "-B", "shop", *ROOMY)
    job.prepare(2)
    assert sum(shard.outcome["progress"]["tablesDone"] for shard in job.shards(2)) == 20


def test_the_room_grows_with_the_instances_that_the_address_reaches(build):
    """The two have stores of their own, which is enough for a plan."""

    def plan(login):
        options = ["--kind", "analyze", "-B", "shop", "--parallelism", "4", "--log-format", "json"]
        return headroom("plan", login, *options, *ROOMY).succeeded().events[-1]["plan"]

    with Tidb(build) as first, Tidb(build) as second:
        second.query("ALTER USER root IDENTIFIED BY %s", first.password)
        second.password = first.password
        for server in first, second:
            samples.shop(server)
        with balancing(first, second) as port:
            one, two = plan(first), plan(through(port, first))
    assert ("serverInstances" in one, two["serverInstances"]) == (False, 2)
    assert size(two["serverRoom"]) == pytest.approx(1.5 * size(one["serverRoom"]), rel=0.1)
