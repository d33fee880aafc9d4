"""A dump in steps. MySQL and MariaDB allow that only with no consistency."""

import signal

import pytest

from support.data import samples, workloads
from support.faults.proxy import relaying
from support.headroom import headroom, manifest, through
from support.minio import having
from support.processes import wait_until
from support.rows import assert_same, objects
from support.spread import ROOMY, Spread, assert_even, data_files, rows_of

SLOW = ["--bytes-per-second", "2Mi"]
KEYS = {
    "dense": ("k INT PRIMARY KEY", "n - 5000", ""),
    "sparse": ("k BIGINT UNSIGNED PRIMARY KEY", "CAST(n AS UNSIGNED) * n * n * n * 100", ""),
    "text": ("k VARCHAR(32) PRIMARY KEY", "MD5(n)", ""),
    "composite": ("j INT, k DATETIME, PRIMARY KEY (j, k)", "n % 3, FROM_UNIXTIME(n + 1)", ""),
    "nullable": ("k INT UNIQUE", "IF(n < 9, NULL, n)", ""),
    "keyless": ("k INT", "n DIV 2", "PARTITION BY HASH (k) PARTITIONS 8"),
}


def one_table(server, key="dense", rows=20_000):
    columns, values, options = KEYS[key]
    server.execute(
        "CREATE DATABASE shop",
        f"CREATE TABLE shop.t ({columns}, note VARCHAR(1000)) {options}",
        f"INSERT INTO shop.t SELECT {values}, REPEAT(MD5(n), 31) FROM {samples.numbers(rows)}",
        "ANALYZE TABLE shop.t",
    )


def dumping(server, dump, *more, database="shop"):
    options = ["-B", database, "-o", dump, "--consistency", "none", *ROOMY]
    return Spread("dump", server, *options, *more)


def assert_exact(server, dump, database="shop"):
    """Also for a loader that takes every file in the folder."""
    written = manifest(dump)
    listed = {file["name"] for table in written["tables"] for file in table["files"]}
    assert set(data_files(dump)) == listed
    assert {file.name for file in dump.glob(".*")} == {".headroom-owner", ".headroom-lock"}
    headroom("import", server, "-i", dump, "--rename", f"{database}=copy").succeeded()
    return assert_same(server, database, server, "copy")


@pytest.mark.parametrize("key", KEYS)
def test_one_table_spreads_over_all_shards(server, dump, key):
    one_table(server, key)
    assert_even(dumping(server, dump).run(4), 20_000)
    assert assert_exact(server, dump) == 20_000


def test_a_walk_is_even_where_statistics_are_far_too_low(mariadb, dump):
    one_table(mariadb, "text")
    listings = []

    def understate(statement):
        sizes = "TABLE_ROWS, DATA_LENGTH"
        if sizes not in statement:
            return None
        listings.append(statement)
        return statement.replace(sizes, "400, 400000")

    with relaying(mariadb, understate) as port:
        assert_even(dumping(through(port, mariadb), dump).run(4), 20_000)
    assert listings
    assert len(data_files(dump)) <= 72
    assert assert_exact(mariadb, dump) == 20_000


def test_the_manifest_is_that_of_one_process(server, dump, tmp_path):
    samples.types(server)
    server.execute("CREATE VIEW types.seen AS SELECT id FROM types.every")
    dumping(server, dump, database="types").run(3)
    dumping(server, tmp_path / "alone", database="types").attempt().succeeded()

    def contents(folder):
        found = manifest(folder)
        found.update(startedAt="", finishedAt="", checksum="")
        for table in found["tables"]:
            table["files"] = sorted(file["xxh128"] for file in table["files"])
        return found

    assert contents(dump) == contents(tmp_path / "alone")
    assert_exact(server, dump, "types")
    assert objects(server, "types").keys() == objects(server, "copy").keys() != set()


def test_conditions_reach_the_shards_that_have_their_tables(mariadb, dump):
    samples.shop(mariadb, 2000)
    rows = dumping(mariadb, dump, "--table-where", "shop.log:n < 10").run(4)
    assert sum(rows) == 10 + 2000 + 20


@pytest.mark.parametrize("consistency", ["auto", "flush", "snapshot"])
def test_a_consistent_dump_is_refused_before_anything_is_written(server, dump, consistency):
    samples.shop(server)
    job = Spread("dump", server, "-B", "shop", "-o", dump, "--consistency", consistency)
    for step in (["--step", "prepare", "--parallelism", "2"], ["--shard", "0/2"]):
        job.attempt(*step).failed(
            "InvalidSpec", "cannot span pods", "only in the sessions", status=2
        )
    assert not dump.exists()


@pytest.mark.repeat(5)
@pytest.mark.parametrize("later", [1, 3])
@pytest.mark.parametrize("key", ["dense", "text"])
def test_the_next_attempt_has_other_shards_and_does_only_the_rest(mariadb, dump, key, later):
    one_table(mariadb, key)
    job = dumping(mariadb, dump)
    job.prepare(2)
    job.shards(2, only=[0])
    done = data_files(dump)
    with job.start("--shard", "1/2", "-t", "1", *SLOW):
        wait_until(lambda: len(data_files(dump)) >= len(done) + 3, "three more files")

    if later == 1:
        job.attempt().succeeded()
    else:
        assert "goes on from an earlier attempt" in job.prepare(later).notes
        assert_even(rows_of(job.shards(later)), 20_000)
        job.finish()
    assert done.items() < data_files(dump).items()
    assert assert_exact(mariadb, dump) == 20_000


def test_an_index_that_runs_twice_waits_and_then_goes_on(mariadb, dump):
    one_table(mariadb)
    job = dumping(mariadb, dump)
    job.prepare(2)
    with job.start("--shard", "0/2", "-t", "1", *SLOW) as first:
        wait_until(lambda: len(data_files(dump)) >= 2, "two files")
        first.process.send_signal(signal.SIGSTOP)
        kept = dict([min(data_files(dump).items())])
        with job.start("--shard", "0/2") as second:
            second.wait_for(lambda progress: progress.get("waitingFor") == "Lock")
            first.process.kill()
            second.result().succeeded()
    assert kept.items() < data_files(dump).items()
    assert_even(rows_of(job.shards(2)), 20_000)
    job.finish()
    assert assert_exact(mariadb, dump) == 20_000


def test_no_other_step_starts_under_a_running_shard_and_a_late_one_adds_nothing(mariadb, dump):
    one_table(mariadb)
    job = dumping(mariadb, dump, "--run-id", "1", "--max-attempts", "1")
    job.prepare(2)
    with job.start("--shard", "1/2", *SLOW) as running:
        running.wait_for(lambda progress: progress["stage"] == "Dumping")
        running.process.send_signal(signal.SIGSTOP)
        job.attempt("--step", "finish").failed("LockTimeout", "shard 1 is still", status=75)
        job.shards(2, only=[0])

    job.prepare(3)
    job.attempt("--shard", "1/2").failed("InvalidSpec", "no work for shard 1/2", status=2)
    job.shards(3, only=[0, 2])
    job.finish()  # It does what shard 1 never did.
    assert job.attempt("--shard", "1/3").outcome["reason"] == "AlreadyDone"
    assert assert_exact(mariadb, dump) == 20_000


@pytest.mark.parametrize("change", ["ADD extra INT DEFAULT 7", "DROP note"])
def test_a_table_that_is_altered_between_the_steps_is_dumped_anew(mariadb, dump, change):
    one_table(mariadb, rows=3000)
    job = dumping(mariadb, dump)
    job.prepare(2)
    job.shards(2, only=[0])
    mariadb.execute(f"ALTER TABLE shop.t {change}")
    job.shards(2, only=[1])
    job.finish()
    assert assert_exact(mariadb, dump) == 3000


def test_a_shard_that_reaches_another_server_is_refused(mariadb, dump):
    samples.shop(mariadb)
    job = dumping(mariadb, dump, "--max-attempts", "1")
    job.prepare(2)
    with mariadb.default("server_id", 99):
        job.attempt("--shard", "0/2").failed("SourceChanged", "server_id 99", status=75)


def test_steps_out_of_order_or_with_other_options_are_refused(mariadb, dump):
    samples.shop(mariadb)
    job = dumping(mariadb, dump)
    job.attempt("--shard", "0/2").failed("InvalidSpec", "run the prepare step first", status=2)
    job.attempt("--step", "finish").failed("InvalidSpec", "run the prepare step first", status=2)
    assert not dump.exists()
    job.prepare(2)
    job.attempt("--shard", "0/2", "--format", "csv").failed(
        "FolderInUse", "same address and options"
    )
    share = dump / ".headroom-spread-0-of-2.share"
    share.write_text(share.read_text().replace('"rows"', '"rows" '))
    job.attempt("--shard", "0/2").failed("DumpDamaged", "checksum", "prepare step again")
    assert data_files(dump) == {}


@pytest.mark.parametrize(
    "limit", [["--server-memory-limit", "700Mi"], []], ids=["small", "unknown"]
)
def test_rows_too_wide_for_a_share_are_left_to_the_finish_step(mariadb, dump, limit):
    workloads.wide(mariadb, 0.07, "shop")
    mariadb.execute(*(f"DROP TABLE shop.w{n}" for n in range(2, 18)))
    options = ["-B", "shop", "--consistency", "none", "-o", dump, *limit]
    for job in (
        Spread("dump", mariadb, *options),
        Spread("import", mariadb, "-i", dump, "--rename", "shop=copy", *limit),
    ):
        job.prepare(4)
        shards = job.shards(4)
        assert sum(rows_of(shards)) < 6
        assert any("left to the finish step" in shard.notes for shard in shards)
        assert job.finish().outcome["progress"]["rows"] == 6
    assert assert_same(mariadb, "shop", mariadb, "copy") == 6


def test_on_s3_a_killed_shard_leaves_no_upload_and_no_file_behind(mariadb, bucket, minio, dump):
    one_table(mariadb)
    login = having(mariadb, minio.keys)
    job = dumping(login, bucket.url(), "--compression", "none")
    job.prepare(2)
    job.shards(2, only=[0])
    done = {
        name: entry["LastModified"] for name, entry in bucket.objects().items() if ".t.0" in name
    }
    with job.start("--shard", "1/2", "-t", "1", *SLOW) as killed:
        killed.wait_for(lambda progress: progress["rows"] > 1500)
    assert_even(job.run(3), 20_000)

    left = bucket.objects()
    assert done.items() < {name: entry["LastModified"] for name, entry in left.items()}.items()
    assert [name for name in left if name.startswith(".")] == [".headroom-owner"]
    assert bucket.uploads() == []
    load = Spread("import", login, "-i", bucket.url(), "--rename", "shop=copy", *ROOMY)
    assert_even(load.run(2), 20_000)
    assert assert_same(mariadb, "shop", mariadb, "copy") == 20_000
    assert len(data_files(bucket.download(dump))) == len(manifest(dump)["tables"][0]["files"])
