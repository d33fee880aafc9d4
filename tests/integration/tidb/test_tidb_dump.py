"""A dump of TiDB is one timestamp, read in small closed ranges, whatever interrupts it."""

import re
import threading
import time

import pytest

from support.data import samples
from support.environment import MIB
from support.faults.interruptible import Interruptible, reads_rows
from support.faults.proxy import Refusal, relaying
from support.headroom import account, headroom, manifest, through
from support.rows import assert_same, fingerprint
from support.tidb import set_safe_point, timestamp

SMALLEST = ["--memory-limit", "48Mi", "--threads", "8"]


def restored(tidb, dump, name, *options):
    headroom("import", tidb, "-i", dump, "--rename", f"{name}=copy", *options).succeeded()
    return fingerprint(tidb, "copy")


@pytest.fixture(params=["safe-point", "no-safe-point"])
def either_past(tidb, request):
    """A new cluster has no GC safe point, and refuses tidb_snapshot."""
    if request.param == "no-safe-point":
        tidb.execute("DELETE FROM mysql.tidb WHERE variable_name = 'tikv_gc_safe_point'")
    yield request.param
    set_safe_point(tidb, 2020)


@pytest.mark.parametrize("format_", ["sql", "csv"])
def test_every_type_and_odd_names(tidb, dump, format_):
    samples.types(tidb)
    with account(tidb, "SELECT ON types.*") as reader:
        headroom("dump", reader, "-B", "types", "-o", dump, "--format", format_).succeeded()
    restored(tidb, dump, "types")
    assert_same(tidb, "types", tidb, "copy")


KEYS = {
    "rowid": ("k INT)", "n % 7"),
    "sharded": ("k INT) SHARD_ROW_ID_BITS = 4", "n"),
    "random": ("k BIGINT AUTO_RANDOM PRIMARY KEY)", "NULL"),
    "extreme": ("k BIGINT UNSIGNED PRIMARY KEY)", "18446744073709551615 - n * 3"),
    "signed": (
        "k BIGINT PRIMARY KEY)",
        "IF(n % 2, 9223372036854775807 - n, -9223372036854775808 + n)",
    ),
    "composite": (
        "a INT, k VARCHAR(20), PRIMARY KEY (a, k) CLUSTERED)",
        "n % 3 - 1, LEFT(MD5(n), 20)",
    ),
    "cased": (
        "k VARCHAR(40) COLLATE utf8mb4_general_ci PRIMARY KEY CLUSTERED)",
        "CONCAT(ELT(n % 3 + 1, 'é', 'E', 'z'), n)",
    ),
    "listed": ("a ENUM('z', 'a'), k INT, PRIMARY KEY (a, k) CLUSTERED)", "n % 2 + 1, n"),
    "chinese": (
        "k VARCHAR(40) CHARSET gbk PRIMARY KEY CLUSTERED)",
        "CONCAT(ELT(n % 3 + 1, '中', '啊', 'z'), n)",
    ),
    "unclustered": ("k VARCHAR(40) PRIMARY KEY NONCLUSTERED)", "MD5(n)"),
    "parted": ("k INT) PARTITION BY HASH (k) PARTITIONS 3", "n"),
    "texts": (
        "k INT PRIMARY KEY, t TEXT, u MEDIUMTEXT)",
        "n, REPEAT('x', IF(n > 2800, 60000, 1)), 'u'",
    ),
}


def test_ranges_are_closed_and_small_for_any_key(tidb, dump):
    tidb.execute("CREATE DATABASE cut")
    for table, (key, values) in KEYS.items():
        tidb.execute(
            f"CREATE TABLE {table} (pad VARBINARY(2000), {key}",
            *(
                f"INSERT INTO {table} SELECT REPEAT(MD5(n), 60), {values}"
                f" FROM {samples.numbers(3000)} WHERE n % 5 = {part}"
                for part in range(5)
            ),
            database="cut",
        )
    sent: list[str] = []
    with relaying(tidb, sent.append) as port:
        headroom("dump", through(port, tidb), "-B", "cut", "-o", dump, *SMALLEST).succeeded()
    assert restored(tidb, dump, "cut") == fingerprint(tidb, "cut")

    for table in KEYS:
        reads = [text for text in sent if reads_rows(text) and f"`cut`.`{table}` " in text]
        assert 2 <= len(reads) <= 40, table
        assert sum(f"`cut`.`{table}` " in text for text in sent) <= 3 * len(reads) + 6, table
        for text in reads:
            assert re.search(r" WHERE \(t\.\S+ >.*\) AND \(t\.\S+ <", text), text
            fetched = sum(len(str(value)) for row in tidb.query(text) for value in row)
            assert fetched < 8 * MIB, text
            assert ("PARTITION (" in text) == (table == "parted")


@pytest.mark.parametrize("format_", ["sql", "csv"])
@pytest.mark.parametrize("sliced", [True, False])
def test_rows_wider_than_the_buffer(tidb, dump, format_, sliced):
    sizes = [0, 10, MIB // 4 - 1, MIB // 4, MIB // 4 + 1, 7, MIB // 2, 2 * MIB + 3]
    tidb.execute("CREATE DATABASE big")
    for table, key in [("keyed", "id INT PRIMARY KEY"), ("keyless", "id INT")]:
        tidb.execute(
            f"CREATE TABLE {table} ({key}, a LONGBLOB, f FLOAT, t LONGTEXT, j JSON, z VARCHAR(9))",
            *(
                f"INSERT INTO {table} VALUES ({i}, LEFT(REPEAT(x'005c0a27220d09', {size}),"
                f" {size}), 0.1,"
                f" REPEAT('é\\\\', {sizes[-i]} DIV 3), IF({i} % 2, JSON_ARRAY(REPEAT('ü',"
                " 150000)), NULL), NULL)"
                for i, size in enumerate(sizes)
            ),
            database="big",
        )
    columns = [f"v{i}" for i in range(16)]
    tidb.execute(
        f"CREATE TABLE big.varchars ({' VARBINARY(65000), '.join(columns)} VARBINARY(65000))",
        "INSERT INTO big.varchars SELECT "
        + ", ".join(f"REPEAT({i}, 65000 DIV LENGTH({i}))" for i in range(16)),
    )
    options = ["-B", "big", "-o", dump, "--format", format_]
    options += SMALLEST if sliced else ["--threads", "1", "--memory-limit", "96Mi"]
    statements: list[str] = []
    with relaying(tidb, statements.append) as port:
        headroom("dump", through(port, tidb), *options).succeeded()
    assert any("SUBSTRING" in statement and "@" in statement for statement in statements) == sliced
    assert restored(tidb, dump, "big", *SMALLEST) == fingerprint(tidb, "big")


def test_wide_rows_that_no_range_can_bound_are_refused(tidb, dump):
    tidb.execute(
        "CREATE DATABASE big",
        "CREATE TABLE big.t (k SET('a', 'b'), b LONGBLOB, PRIMARY KEY (k) CLUSTERED)",
        f"INSERT INTO big.t VALUES ('a', REPEAT('x', {2 * MIB}))",
    )
    options = ["-B", "big", "-o", dump, "--threads", "1", "--memory-limit", "96Mi"]
    headroom("dump", tidb, *options).failed("RowTooLarge", "big.t", "no key")


def test_a_wide_value_is_read_once_and_as_of_the_snapshot(tidb, dump, either_past):
    tidb.execute(
        "CREATE DATABASE big",
        "CREATE TABLE big.t (id INT PRIMARY KEY, wide LONGBLOB, short LONGBLOB)",
        f"INSERT INTO big.t VALUES (1, REPEAT(x'ff00', {2 * MIB}), x'fe')",
    )
    rows, reads = fingerprint(tidb, "big"), []

    def overwrite(statement):
        if "CAST(t.`wide` AS BINARY)" in statement:
            reads.append(statement)
            tidb.execute("UPDATE big.t SET wide = REVERSE(wide), short = x'01'")

    with relaying(tidb, overwrite) as port:
        headroom("dump", through(port, tidb), "-B", "big", "-o", dump, *SMALLEST).succeeded()
    assert len(reads) == 1
    assert restored(tidb, dump, "big") == rows != fingerprint(tidb, "big")


def test_sequences_policies_and_comments_survive(tidb, dump):
    tidb.execute(
        "CREATE PLACEMENT POLICY near FOLLOWERS = 2",
        "CREATE DATABASE own",
        "USE own",
        "CREATE SEQUENCE fresh START 7",
        "CREATE SEQUENCE down INCREMENT -2 MINVALUE 0 MAXVALUE 100 START 100 CACHE 5",
        "CREATE TABLE t (id BIGINT AUTO_RANDOM(3) PRIMARY KEY, n INT DEFAULT NEXT VALUE FOR down)"
        " PLACEMENT POLICY = near",
        "CREATE TABLE s (a INT) SHARD_ROW_ID_BITS = 2 AUTO_ID_CACHE = 100",
        "CREATE VIEW v AS SELECT t.n FROM t",
        "CREATE GLOBAL TEMPORARY TABLE scratch (a INT) ON COMMIT DELETE ROWS",
        "INSERT INTO t () VALUES (), (), ()",
    )
    headroom("dump", tidb, "-B", "own", "-o", dump).succeeded()
    definitions = [tidb.query(f"SHOW CREATE TABLE own.{table}")[0][1] for table in "ts"]
    tidb.execute("DROP DATABASE own", "DROP PLACEMENT POLICY near")

    headroom("import", tidb, "-i", dump, "--rename", "own=copy").succeeded()
    for table, before in zip("ts", definitions, strict=True):
        after = tidb.query(f"SHOW CREATE TABLE copy.{table}")[0][1]
        comments = r"/\*T!(?!\[auto_rand_base).*?\*/"
        assert re.findall(comments, after) == re.findall(comments, before) != []
    assert "FOLLOWERS=2" in tidb.query("SHOW CREATE PLACEMENT POLICY near")[0][1]
    assert "TEMPORARY" in tidb.query("SHOW CREATE TABLE copy.scratch")[0][1]
    assert tidb.value("SELECT NEXTVAL(copy.fresh)") == 7
    tidb.execute("INSERT INTO copy.t () VALUES ()")
    assert sorted(tidb.query("SELECT * FROM copy.v")) == [(90,), (96,), (98,), (100,)]
    tidb.execute("DROP DATABASE copy", "DROP PLACEMENT POLICY near")


def test_a_given_snapshot_has_the_rows_and_tables_of_then(tidb, dump):
    samples.shop(tidb)
    then, rows = timestamp(tidb), fingerprint(tidb, "shop")
    tidb.execute(
        "DELETE FROM shop.orders",
        "DROP TABLE shop.log",
        "ALTER TABLE shop.customers DROP name",
        "CREATE TABLE shop.later (a INT)",
    )
    headroom("dump", tidb, "-B", "shop", "-o", dump, "--snapshot", str(then)).succeeded()
    assert manifest(dump)["snapshot"] == {"consistency": "snapshot", "timestamp": str(then)}
    assert f"Pos: {then}" in (dump / "metadata").read_text()
    assert restored(tidb, dump, "shop") == rows


def test_a_snapshot_may_be_a_time(tidb, dump, either_past):
    samples.shop(tidb)
    time.sleep(0.1)
    then, rows = time.time(), fingerprint(tidb, "shop")
    tidb.execute("DELETE FROM shop.orders")
    text = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(then)) + f".{int(then % 1 * 1000):03}Z"
    headroom("dump", tidb, "-B", "shop", "-o", dump, "--snapshot", text).succeeded()
    assert restored(tidb, dump, "shop") == rows


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--snapshot", "2019-01-01 00:00:00"], "garbage-collected"),
        (["--snapshot", "2037-01-01 00:00:00"], "not in the server's past"),
        (["--snapshot", "2024-13-01 00:00:00"], "not in the server's past"),
        (["--snapshot", "yesterday"], "must be a TSO"),
        (["--consistency", "flush"], "needs none"),
        (["--param", "TIDB_server_memory_limit=1GB"], "the whole server"),
        (["--param", "tidb_general_log=1"], "the whole server"),
        (["--param", "tidb_snapshot=1"], "exact rows"),
    ],
)
def test_what_cannot_be_done_is_refused(tidb, dump, options, phrase):
    samples.shop(tidb)
    headroom("dump", tidb, "-o", dump, *options).failed("InvalidSpec", phrase, status=2)
    assert not dump.exists()


def test_every_session_gets_the_plans_settings(tidb, dump):
    samples.shop(tidb)
    sent: list[str] = []
    options = ["-B", "shop", "-o", dump, "-t", "3", "--param", "tidb_max_chunk_size=64"]
    with relaying(tidb, sent.append) as port:
        plan = headroom("dump", through(port, tidb), *options).succeeded().outcome["plan"]
    settings = plan["sessionSettings"]
    assert settings["tidb_mem_quota_query"] == str(int(plan["sessionQuota"][:-2]) * MIB)
    assert (settings["tidb_distsql_scan_concurrency"], settings["tidb_max_chunk_size"]) == (
        "1",
        "64",
    )
    assert settings.get("tidb_enable_chunk_rpc") == ("0" if tidb.build.old else None)
    assert sum("sql_mode" in text and "scan_concurrency` = 1" in text for text in sent) == 3


@pytest.mark.parametrize(
    ("error", "note"),
    [
        (Refusal(9005, "Region is unavailable"), ""),
        (Refusal(1105, "Out Of Memory Quota![conn_id=5]"), "smaller pieces"),
        (Refusal(8176, "exceeding the allowed memory limit for the tidb-server"), "smaller pieces"),
    ],
    ids=["transient", "old-quota", "instance-guard"],
)
def test_a_failed_range_is_read_again(tidb, dump, either_past, error, note):
    samples.shop(tidb, 6000)
    rows, reads = fingerprint(tidb, "shop"), []

    def fail_the_third(statement):
        if reads_rows(statement) and "`log`" in statement:
            reads.append(statement)
            if len(reads) == 3:
                tidb.execute("DELETE FROM shop.log")
                return error
        return None

    with relaying(tidb, fail_the_third) as port:
        result = headroom("dump", through(port, tidb), "-B", "shop", "-o", dump, *SMALLEST)
    assert note in result.succeeded().notes
    assert restored(tidb, dump, "shop") == rows


def test_a_real_quota_shrinks_the_ranges(tidb, dump):
    samples.shop(tidb, 6000)
    workers = threading.Event()

    def lower(statement):
        if "sql_mode" in statement and "scan_concurrency" in statement:
            workers.set()
        quota = "SET SESSION tidb_mem_quota_query = "
        return quota + "700000" if workers.is_set() and statement.startswith(quota) else None

    with relaying(tidb, lower) as port:
        result = headroom("dump", through(port, tidb), "-B", "shop", "-o", dump).succeeded()
    assert "smaller pieces" in result.notes
    assert restored(tidb, dump, "shop") == fingerprint(tidb, "shop")


@pytest.fixture
def interruptible(tidb, dump):
    samples.shop(tidb, 45_000)
    return Interruptible(tidb, dump)


def test_a_killed_dump_keeps_its_files_and_its_timestamp(tidb, dump, interruptible, either_past):
    rows = fingerprint(tidb, "shop")
    with relaying(tidb, interruptible.hold) as port:
        with interruptible.held(port):
            holders = tidb.query("SELECT TxnStart FROM information_schema.PROCESSLIST")
        finished = interruptible.files()
        tidb.execute("DELETE FROM shop.log LIMIT 9000", "DELETE FROM shop.orders WHERE id > 44000")
        result = headroom("dump", through(port, tidb), *interruptible.options("1")).succeeded()

    assert f"keeps its {len(finished)} finished data files" in result.notes
    assert finished.items() < interruptible.files().items()
    assert result.outcome["progress"]["rows"] == 90_010
    assert restored(tidb, dump, "shop") == rows
    # Garbage collection stops at the oldest timestamp that a session shows here.
    snapshot = manifest(dump)["snapshot"]["timestamp"]
    assert sum(f"({snapshot})" in start for (start,) in holders) >= 2
    assert not (dump / ".headroom-journal").exists()


def test_a_dump_whose_snapshot_is_gone_starts_over(tidb, dump, interruptible):
    with relaying(tidb, interruptible.hold) as port:
        with interruptible.held(port):
            tidb.execute("DELETE FROM shop.log LIMIT 9000")
        finished = interruptible.files()
        safe_point = time.strftime("%Y%m%d-%H:%M:%S +0000", time.gmtime())
        tidb.query(
            "UPDATE mysql.tidb SET variable_value = %s WHERE variable_name = 'tikv_gc_safe_point'",
            safe_point,
        )
        result = headroom("dump", through(port, tidb), *interruptible.options("2")).succeeded()
    set_safe_point(tidb, 2020)

    assert "starts over, because the snapshot of the unfinished one is gone" in result.notes
    assert not finished.items() & interruptible.files().items()
    assert restored(tidb, dump, "shop") == fingerprint(tidb, "shop")
