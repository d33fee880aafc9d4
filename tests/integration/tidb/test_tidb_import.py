"""An import into TiDB applies each row once, and says first what TiDB cannot hold."""

import itertools
import threading
from contextlib import ExitStack

import pytest

from support.data import samples, workloads
from support.dump_tools import mysqldump
from support.faults.proxy import Refusal, relaying
from support.flavors import FLAVORS, MARIADB
from support.headroom import Running, account, headroom, through
from support.peers import dumpling, lightning
from support.processes import run, wait_until
from support.rows import assert_same, fingerprint
from support.servers import Server
from support.tidb import Tidb

TO_COPY = ["--rename", "shop=copy"]
SMALLEST = ["--memory-limit", "48Mi", "--threads", "3", "--max-attempts", "1"]


@pytest.fixture
def options(tidb, dump):
    samples.shop(tidb, 8000)
    headroom("dump", tidb, "-B", "shop", "-o", dump).succeeded()
    return ["-i", dump, *TO_COPY, *SMALLEST]


def test_load_data_is_used_only_where_it_rolls_back(tidb, options):
    sent: list[str] = []
    with relaying(tidb, lambda text: sent.append(text[:80])) as port:
        headroom("import", through(port, tidb), *options).succeeded()
    loads = any(text.startswith("LOAD DATA") and "`copy`" in text for text in sent)
    inserts = any(text.startswith("INSERT INTO `copy`") for text in sent)
    assert (inserts, loads) == (tidb.build.old, not tidb.build.old)
    assert_same(tidb, "shop", tidb, "copy")


def test_an_ordinary_account_can_import(tidb, options):
    with account(tidb, "ALL ON copy.*", "ALL ON _headroom.*") as login:
        headroom("import", login, *options).succeeded()
    assert_same(tidb, "shop", tidb, "copy")


@pytest.mark.parametrize("at", ["UPDATE `_headroom`.`import_files`", "COMMIT"])
def test_a_kill_in_a_batch_loses_and_repeats_nothing(tidb, options, at):
    reached, release, batches = threading.Event(), threading.Event(), itertools.count()

    def hold(statement):
        if statement.startswith("UPDATE `_headroom`.`import_files`") and next(batches) >= 3:
            release.clear()
        if statement.startswith(at) and not release.is_set():
            reached.set()
            release.wait()

    release.set()
    with relaying(tidb, hold) as port:
        with Running("import", through(port, tidb), *options):
            assert reached.wait(120)
        release.set()  # A COMMIT that was held goes through, with nobody to hear the reply.
    headroom("import", tidb, *options).succeeded()
    assert_same(tidb, "shop", tidb, "copy")


@pytest.mark.repeat(3)
def test_rivals_repeat_nothing_even_where_transactions_are_optimistic(tidb, options):
    with tidb.default("tidb_txn_mode", "optimistic"), ExitStack() as stack:
        stack.enter_context(tidb.default("tidb_disable_txn_auto_retry", 0))
        rivals = [stack.enter_context(Running("import", tidb, *options)) for _ in range(3)]
        for rival in rivals:
            rival.result().succeeded()
    assert_same(tidb, "shop", tidb, "copy")


def test_transient_errors_are_retried(tidb, options):
    errors = [Refusal(code, "try again") for code in (9007, 8028, 9005, 9003, 8022)]

    def refuse(statement):
        return errors.pop() if statement == "COMMIT" and errors else None

    with relaying(tidb, refuse) as port:
        headroom("import", through(port, tidb), *options).succeeded()
    assert not errors
    assert_same(tidb, "shop", tidb, "copy")


def test_batches_shrink_to_the_transaction_limit_and_a_row_past_the_entry_limit_is_refused(
    tidb, dump, options
):
    limits = "[performance]\ntxn-total-size-limit = 1000000\ntxn-entry-size-limit = 500000\n"
    with Tidb(tidb.build, limits) as strict:
        assert "smaller batches" in headroom("import", strict, *options).succeeded().notes
        assert_same(tidb, "shop", strict, "copy")

        tidb.execute(
            "CREATE TABLE shop.big (b LONGBLOB)",
            "INSERT INTO shop.big VALUES (REPEAT('x', 900000))",
        )
        headroom("dump", tidb, "-B", "shop", "-o", dump, "--restart").succeeded()
        headroom("import", strict, "-i", dump).failed("RowTooLarge", "shop.big", "entry")
        assert not strict.query("SHOW DATABASES LIKE 'shop'")


def test_id_allocators_are_rebased(tidb, dump):
    tidb.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.i (id INT AUTO_INCREMENT PRIMARY KEY)",
        "CREATE TABLE shop.r (id BIGINT AUTO_RANDOM PRIMARY KEY)",
        "INSERT INTO shop.i VALUES (1), (90000)",
        "INSERT INTO shop.r VALUES (), (), ()",
    )
    headroom("dump", tidb, "-B", "shop", "-o", dump).succeeded()
    headroom("import", tidb, "-i", dump, *TO_COPY).succeeded()
    assert_same(tidb, "shop", tidb, "copy")
    # It is the DDL that clears the caches of other instances.
    jobs = tidb.query("SELECT TABLE_NAME, JOB_TYPE FROM information_schema.DDL_JOBS LIMIT 4")
    assert {("i", "rebase auto_increment ID"), ("r", "rebase auto_random ID")} <= set(jobs)
    tidb.execute("INSERT INTO copy.i VALUES ()", "INSERT INTO copy.r VALUES (), (), ()")
    assert tidb.value("SELECT MAX(id) FROM copy.i") > 90000


def test_a_killed_attempts_ddl_is_waited_for(tidb, options):
    """The killed attempt leaves the stage at `creating`. A slow ALTER stands in for its DDL."""
    if not tidb.build.old:
        pytest.skip("its named locks outlast DDL, as MySQL's do")
    with relaying(
        tidb, lambda text: Refusal(1105, "no") if "SET stage = 'loading'" in text else None
    ) as port:
        headroom("import", through(port, tidb), *options, "-T", "shop.log").failed("SQLFailed")
    altering = threading.Thread(target=tidb.execute, args=["ALTER TABLE copy.log ADD INDEX (n)"])
    altering.start()
    wait_until(lambda: tidb.query("ADMIN SHOW DDL")[0][3], "the ALTER to start", interval=0.01)
    unfinished = []

    def look(statement):
        if statement.startswith("DELETE FROM `_headroom`"):
            unfinished.append(tidb.query("ADMIN SHOW DDL")[0][3])

    with relaying(tidb, look) as port:
        headroom("import", through(port, tidb), *options, "-T", "shop.log").succeeded()
    altering.join()
    assert unfinished[-1] == ""
    assert_same(tidb, "shop", tidb, "copy", tables=["log"], definitions=False)


@pytest.mark.parametrize("source_flavor", FLAVORS, ids=str)
def test_what_tidb_cannot_hold_is_listed_before_anything_is_written(tidb, dump, source_flavor):
    with Server(source_flavor) as source:
        samples.types(source)
        source.execute(
            "CREATE TABLE places (id INT PRIMARY KEY, at POINT NOT NULL, name TEXT, SPATIAL"
            " KEY (at), FULLTEXT KEY (name))",
            "INSERT INTO places VALUES (1, POINT(1, 2), 'here')",
            "CREATE TRIGGER noted BEFORE INSERT ON places FOR EACH ROW SET NEW.name = 'new'",
            "CREATE TABLE japanese (t TEXT) CHARSET sjis",
            "CREATE VIEW names AS SELECT name FROM places",
            database="types",
        )
        headroom("dump", source, "-B", "types", "-o", dump).succeeded()
        before = tidb.query("SHOW DATABASES")
        lacking = [
            "the trigger types.noted",
            "the spatial column at of types.places",
            "SPATIAL KEY",
            "FULLTEXT KEY",
            "the sjis column",
            "the table types.japanese",
        ]
        headroom("import", tidb, "-i", dump).failed(
            "UnsupportedSchema", "--skip-unsupported", *lacking
        )
        assert tidb.query("SHOW DATABASES") == before

        assert (
            "Left out"
            in headroom("import", tidb, "-i", dump, "--skip-unsupported").succeeded().notes
        )
        assert tidb.query("SELECT * FROM types.names") == [("here",)]
        kept = [name for name, *_ in tidb.query("SHOW COLUMNS FROM types.every")]
        lost = [
            name for name, *_ in source.query("SHOW COLUMNS FROM types.every") if name not in kept
        ]
        assert len(lost) == 4
        assert tidb.query("SELECT a, b, c, d FROM types.derived") == [(1, 2, 2, 7)] * 2
        for name, kind, *_ in source.query("SHOW COLUMNS FROM types.every"):
            value = f"{name} * 1e0" if kind.startswith("float") else name
            value = (
                f"JSON_EXTRACT({name}, '$.a[2]') IS NULL" if kind in ("json", "longtext") else value
            )
            rows = f"SELECT {value} FROM types.every ORDER BY id"
            assert name in lost or tidb.query(rows) == source.query(rows), kind


def assert_holds_sakila(tidb, source):
    """All of it but the spatial column, which the source loses too."""
    if source.query("SHOW COLUMNS FROM sakila.address LIKE 'location'"):
        source.execute("ALTER TABLE sakila.address DROP location")
    assert assert_same(source, "sakila", tidb, "sakila", definitions=False) == 47273
    assert tidb.value("SELECT COUNT(*) FROM sakila.customer_list") == 599


@pytest.mark.parametrize("source_flavor", FLAVORS, ids=str)
def test_sakila_imports(tidb, dump, source_flavor):
    with Server(source_flavor) as source:
        workloads.sakila(source)
        headroom("dump", source, "-B", "sakila", "-o", dump).succeeded()
        notes = headroom("import", tidb, "-i", dump, "--skip-unsupported").succeeded().notes
        assert "sakila.customer_list" not in notes, notes[notes.find("Could not") :]
        assert_holds_sakila(tidb, source)


def test_a_dump_of_tidb_imports_into_mariadb(tidb, options):
    with Server(MARIADB) as target:
        headroom("import", target, *options).succeeded()
        assert_same(tidb, "shop", target, "copy", definitions=False)


@pytest.fixture
def mixed(tidb):
    """The types that the peers carry exactly, and an object that is no table."""
    samples.shop(tidb, 3000)
    tidb.execute(
        "CREATE TABLE `odd.one` (id BIGINT UNSIGNED PRIMARY KEY, t TEXT, b BLOB, j JSON, d"
        " DECIMAL(30,9),"
        " at DATETIME(6), bits BIT(9), e ENUM('x','y'), g INT AS (d > 0))",
        "INSERT INTO `odd.one` (id) VALUES (0)",
        r"""INSERT INTO `odd.one` (id, t, b, j, d, at, bits, e) VALUES (18446744073709551615,
            'it''s "a,b"\t\\N \r\n\0 ü 😀', x'00ff275c0a22', '{"a": ["ü\\n"]}', -0.5,
            '2020-01-01 00:00:00.000001', 257, 'y')""",
        "CREATE VIEW names AS SELECT name FROM customers",
        database="shop",
    )
    return fingerprint(tidb, "shop")


@pytest.mark.parametrize("format_", ["sql", "csv"])
def test_lightning_loads_our_dumps(tidb, dump, mixed, format_):
    compression = "none" if tidb.build.old else "zstd"  # Its Lightning reads no other.
    headroom(
        "dump", tidb, "-B", "shop", "-o", dump, "--format", format_, "-c", compression
    ).succeeded()
    tidb.execute("DROP DATABASE shop")
    lightning(tidb, dump)
    assert fingerprint(tidb, "shop") == mixed


@pytest.mark.parametrize(
    "options", [["--filetype=sql"], ["--filetype=csv", "--compress=gzip", "--rows=500"]]
)
def test_we_load_dumplings_dumps(tidb, dump, mixed, options):
    dumpling(tidb, dump, "--database=shop", "--no-views=false", *options).check_returncode()
    headroom("import", tidb, "-i", dump, *TO_COPY).succeeded()
    assert fingerprint(tidb, "copy") == mixed
    tidb.execute("DROP DATABASE shop")
    assert tidb.value("SELECT COUNT(*) FROM copy.names") == 10
    assert headroom("import", tidb, "-i", dump, *TO_COPY).outcome["reason"] == "AlreadyDone"

    metadata = dump / "metadata"
    metadata.write_text(metadata.read_text().split("Finished")[0])
    headroom("import", tidb, "-i", dump).failed("DumpIncomplete", "Dumpling")


@pytest.mark.parametrize("source_flavor", FLAVORS, ids=str)
def test_sakila_imports_from_an_sql_file(tidb, tmp_path, source_flavor):
    with Server(source_flavor) as source:
        workloads.sakila(source)
        file = mysqldump(source, tmp_path / "sakila.sql", "-B", "sakila")
        headroom("import", tidb, "-i", file).failed("UnsupportedSchema", "the trigger sakila.")
        assert not tidb.query("SHOW DATABASES LIKE 'sakila'")
        headroom("import", tidb, "-i", file, "--skip-unsupported").succeeded()
        assert_holds_sakila(tidb, source)


def test_an_sql_file_resumes_after_sigkill(tidb, tmp_path):
    with Server(MARIADB) as source:
        samples.shop(source, 10_000)
        source.execute(
            "ALTER TABLE shop.log MODIFY line MEDIUMTEXT",
            "UPDATE shop.log SET line = REPEAT(line, 1200) WHERE n = 3000",
        )
        file = mysqldump(source, tmp_path / "shop.sql", "-B", "shop")
        with Running("import", tidb, "-i", file):
            loading = "SELECT 1 FROM _headroom.import_files WHERE file = 0 AND rows_done > 4000"
            wait_until(
                lambda: tidb.query("SHOW DATABASES LIKE 'shop'") and tidb.query(loading), "rows"
            )
        result = headroom("import", tidb, "-i", file).succeeded()
        assert result.outcome["reason"] != "AlreadyDone"
        assert_same(source, "shop", tidb, "shop", definitions=False)


def test_sakila_from_dumpling(build, dump):
    with Server(MARIADB) as server:
        workloads.sakila(server)
        tool = [build.peer("dumpling"), *server.arguments, f"--password={server.password}"]
        run([*tool, "--status-addr=", f"--output={dump}", "-B", "sakila", "--no-views=false"])
        headroom(
            "import", server, "-i", dump, "--rename=sakila=copy", "--skip-unsupported"
        ).succeeded()
        assert assert_same(server, "sakila", server, "copy") == 47273
        assert server.value("SELECT COUNT(*) FROM copy.customer_list") == 599


def test_a_restored_ttl_is_off(tidb, dump):
    if tidb.build.old:
        pytest.skip("it has no TTL")
    tidb.execute(
        "CREATE DATABASE shop", "CREATE TABLE shop.t (at DATETIME) TTL = at + INTERVAL 1 DAY"
    )
    headroom("dump", tidb, "-B", "shop", "-o", dump).succeeded()
    assert "TTL" in headroom("import", tidb, "-i", dump, "--rename", "shop=copy").succeeded().notes
    assert "TTL_ENABLE='OFF'" in tidb.query("SHOW CREATE TABLE copy.t")[0][1]


def test_a_cached_table_and_locked_statistics_are_not_passed_over(tidb, dump):
    if tidb.build.old:
        pytest.skip("it has neither")
    samples.shop(tidb)
    headroom("dump", tidb, "-B", "shop", "-o", dump).succeeded()
    tidb.execute("ALTER TABLE shop.log CACHE", "LOCK STATS shop.customers")
    try:
        result = headroom("import", tidb, "-i", dump, "--if-exists", "replace")
        result.failed("UnsupportedSchema", "NOCACHE")
        assert tidb.value("SELECT COUNT(*) FROM shop.orders") == 100
        headroom("analyze", tidb, "-T", "shop.customers").failed("AnalyzeFailed", "locked")
    finally:
        tidb.execute("ALTER TABLE shop.log NOCACHE")


def test_ids_are_not_appended_by_an_account_that_cannot_rebase_them(tidb, tmp_path):
    tidb.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT AUTO_INCREMENT PRIMARY KEY)")
    (tmp_path / "t.csv").write_text("id\n7\n")
    with account(tidb, "SELECT, INSERT ON shop.*", "ALL ON _headroom.*") as login:
        result = headroom("import", login, "-i", tmp_path / "t.csv", "--table", "shop.t")
    result.failed("AccessDenied", "ALTER")


def test_latin1_reaches_another_server_as_its_clients_read_it(tidb, mariadb, dump):
    tidb.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT PRIMARY KEY, name VARCHAR(9) CHARACTER SET latin1)",
        "INSERT INTO shop.t VALUES (1, 'José'), (2, x'4a6f73e9')",
    )
    headroom("dump", tidb, "-B", "shop", "-o", dump).succeeded()
    headroom("import", mariadb, "-i", dump, "--verify", "rows").succeeded()
    assert mariadb.query("SELECT name FROM shop.t") == [("José",), ("José",)]


def test_small_tables_are_created_in_shared_jobs_and_then_analyzed(tidb, dump):
    if tidb.build.old:
        pytest.skip("it merges no CREATE TABLE statements")
    workloads.many(tidb, 40 / 2544, most_rows=20)
    headroom("dump", tidb, "-B", "many", "-o", dump).succeeded()
    # The server keeps the jobs of earlier tests, so the name is this one's alone.
    headroom("import", tidb, "-i", dump, "--rename", "many=merged").succeeded()
    assert_same(tidb, "many", tidb, "merged")
    jobs = "SELECT 1 FROM information_schema.DDL_JOBS WHERE DB_NAME = 'merged' AND JOB_TYPE = %s"
    assert tidb.query(jobs, "create tables")
    analyzed = "SELECT COUNT(DISTINCT TABLE_NAME) FROM mysql.analyze_jobs WHERE TABLE_SCHEMA = %s"
    assert tidb.value(analyzed, "merged") == 40


@pytest.mark.parametrize("charset", ["utf8mb4", "utf8", "latin1"])
def test_an_sql_files_members_need_not_be_ascii(tidb, tmp_path, charset):
    (tmp_path / "t.sql").write_text(
        f"CREATE TABLE t (e ENUM('a', 'é?', 'ü')) CHARSET {charset}; INSERT INTO t VALUES ('ü');"
    )
    headroom("import", tidb, "-i", tmp_path / "t.sql", "-D", "shop").succeeded()
    assert tidb.query("SELECT e + 0 FROM shop.t") == [(3,)]
