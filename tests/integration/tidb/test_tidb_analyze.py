"""TiDB's ANALYZE gets a sample that fits, whatever its row counts say."""

import re
import threading

import pytest

from support.data import samples, workloads
from support.faults.proxy import Refusal, relaying
from support.headroom import Running, account, headroom, through
from support.limited import idle_use, limit_asked_for
from support.statistics import analyzed_columns, assert_estimate_is_close, stored_sample
from support.tidb import Tidb

# With no limit known the room is 256 MiB, which holds about 4,600 rows of broad.
ROWS = 9000


@pytest.fixture
def broad(tidb):
    workloads.broad(tidb, ROWS / 120_000)


def sample_in(result, table):
    [detail] = [entry["detail"] for entry in result.outcome["tables"] if entry["table"] == table]
    return int(re.findall(r"a sample of (\d+) of", detail)[0])


@pytest.mark.usefixtures("broad")
def test_a_fresh_table_is_sampled_and_a_small_one_keeps_no_option(tidb):
    samples.shop(tidb)
    with account(tidb, "SELECT, INSERT ON broad.*", "SELECT, INSERT ON shop.*") as login:
        result = headroom("analyze", login, "-B", "broad,shop").succeeded()
    sample = sample_in(result, "broad.t")
    assert 2000 <= sample == stored_sample(tidb, "broad", "t") < ROWS
    assert f"broad.t keeps the ANALYZE option WITH {sample} SAMPLES" in result.notes
    assert analyzed_columns(tidb, "broad", "t") == 101
    assert_estimate_is_close(tidb, "broad.t", "c7 BETWEEN 'value 7 3' AND 'value 7 39'")
    assert (analyzed_columns(tidb, "shop", "log"), stored_sample(tidb, "shop", "log")) == (2, 0)


@pytest.mark.usefixtures("broad")
def test_a_partitioned_table_is_sampled_too(tidb):
    columns = ", ".join(f"c{i} VARCHAR(18)" for i in range(100))
    tidb.execute(
        f"CREATE TABLE broad.p (id INT, {columns}) PARTITION BY HASH (id) PARTITIONS 2",
        "INSERT INTO broad.p SELECT * FROM broad.t",
    )
    result = headroom("analyze", tidb, "-T", "broad.p").succeeded()
    assert sample_in(result, "broad.p") == stored_sample(tidb, "broad", "p") < ROWS
    assert_estimate_is_close(
        tidb, "broad.p PARTITION (p1)", "c7 BETWEEN 'value 7 3' AND 'value 7 39'"
    )


@pytest.mark.usefixtures("broad")
def test_a_cancelled_analyze_is_retried_smaller_down_to_a_useful_sample(tidb):
    tried = []

    def cancel(times):
        def decide(statement):
            if statement.startswith("ANALYZE"):
                tried.append(int(statement.split()[-2]))
                if len(tried) <= times:
                    return Refusal(1105, "analyze panic due to memory quota exceeds")
            return None

        return relaying(tidb, decide)

    with cancel(1) as port:
        result = headroom("analyze", through(port, tidb), "-B", "broad").succeeded()
    assert tried[0] / 2.2 < tried[1] == sample_in(result, "broad.t") <= tried[0] / 2
    with cancel(99) as port:
        result = headroom("analyze", through(port, tidb), "-B", "broad")
    result.failed("AnalyzeFailed", "a useful sample needs", "memory limit")
    assert tried[-1] == min(tried) == 2000


def test_a_sample_beyond_the_room_is_taken_if_the_server_has_it_free(build):
    """It is charged 96 MiB, and the room is three eighths of what is free."""
    with Tidb(build) as tidb:
        tidb.execute(
            "CREATE DATABASE shop",
            "CREATE TABLE shop.t (id INT PRIMARY KEY, body LONGBLOB)",
            *(f"INSERT INTO shop.t VALUES ({n}, REPEAT('{n}', 1 << 20))" for n in range(8)),
        )
        tidb.restart()
        limit = f"--server-memory-limit={idle_use(tidb) + 230}Mi"
        headroom("analyze", tidb, "-B", "shop", limit).succeeded()
        assert analyzed_columns(tidb, "shop", "t")


@pytest.mark.parametrize("type_", ["LONGBLOB", "TEXT"])
def test_large_columns_are_left_out_where_no_useful_sample_of_them_fits(tidb, type_):
    """With them it is charged 275 MiB. A current build passes over a LONGBLOB by itself."""
    tidb.execute(
        "CREATE DATABASE shop",
        f"CREATE TABLE shop.t (id INT PRIMARY KEY, n INT, body {type_})",
        "INSERT INTO shop.t VALUES "
        + ", ".join(f"({n}, {n % 7}, REPEAT('{n % 9}', 12000))" for n in range(2100)),
    )
    for _ in range(2):  # The second finds the list of the first.
        result = headroom("analyze", tidb, "-B", "shop").succeeded()
    assert analyzed_columns(tidb, "shop", "t") == 2
    assert_estimate_is_close(tidb, "shop.t", "n = 3")
    keeps_list = "shop.t keeps the ANALYZE option COLUMNS" in result.notes
    assert keeps_list == (tidb.build.old or type_ == "TEXT")


def test_a_large_column_in_an_index_is_not_taken_for_left_out(tidb):
    tidb.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT PRIMARY KEY, body LONGBLOB, KEY (body(9)))",
        *(f"INSERT INTO shop.t VALUES ({n}, REPEAT('{n % 9}', 1 << 20))" for n in range(30)),
    )
    headroom("analyze", tidb, "-B", "shop").failed("AnalyzeFailed", "a useful sample needs")


def test_an_import_analyzes_a_small_table_at_once_unless_creations_are_merged(tidb, dump):
    workloads.many(tidb, 0.002, most_rows=20)
    headroom("dump", tidb, "-B", "many", "-o", dump).succeeded()
    sent: list[str] = []
    with relaying(tidb, sent.append) as port:
        options = ["-i", dump, "--rename", "many=copy", "--threads", "1"]
        result = headroom("import", through(port, tidb), *options).succeeded()
    verbs = [s.split()[0] for s in sent if re.match(r"(CREATE|ANALYZE) TABLE `copy`", s)]
    assert verbs == (
        ["CREATE", "ANALYZE"] * 5 if tidb.build.old else ["CREATE"] * 5 + ["ANALYZE"] * 5
    )
    assert [entry["result"] for entry in result.outcome["tables"]] == ["Analyzed"] * 5
    assert max(analyzed_columns(tidb, "copy", f"t000{n}") for n in range(5)) == 20


def test_too_little_room_names_the_limit_that_would_do(build, dump):
    with Tidb(build) as tidb:
        workloads.broad(tidb, 0.03)
        headroom("dump", tidb, "-B", "broad", "-o", dump).succeeded()
        tidb.restart()

        def load(mebibytes):
            options = [
                "-i",
                dump,
                "--rename",
                "broad=copy",
                "--server-memory-limit",
                f"{mebibytes}Mi",
            ]
            return headroom("import", tidb, *options)

        load(60).failed("MemoryLimitTooSmall")
        refused = load(idle_use(tidb) + 220).failed(
            "AnalyzeFailed", "no rows were loaded", "copy.t"
        )
        assert tidb.value("SELECT COUNT(*) FROM copy.t") == 0
        # What the server holds moves between two runs, and its embedded store grows with a load.
        tidb.limit_to(enough := limit_asked_for(refused) + 300)
        load(enough).succeeded()


@pytest.mark.usefixtures("broad")
def test_an_import_stores_the_sample_before_its_first_row(tidb, dump):
    headroom("dump", tidb, "-B", "broad", "-o", dump).succeeded()
    at_each_batch = []

    def look(statement):
        if statement.startswith("UPDATE `_headroom`.`import_files`"):
            at_each_batch.append(stored_sample(tidb, "copy", "t"))

    with relaying(tidb, look) as port:
        options = ["-i", dump, "--rename", "broad=copy", "--analyze", "skip"]
        result = headroom("import", through(port, tidb), *options).succeeded()
    assert 2000 <= at_each_batch[0] < ROWS
    assert f"WITH {at_each_batch[0]} SAMPLES" in result.notes


def test_stale_only_passes_over_analyzed_tables(tidb):
    samples.shop(tidb)
    tidb.execute("ANALYZE TABLE shop.orders")
    tables = headroom("analyze", tidb, "-B", "shop", "--stale-only").succeeded().outcome["tables"]
    assert {entry["table"] for entry in tables if entry["result"] == "Analyzed"} >= {
        "shop.customers",
        "shop.log",
    }
    tidb.execute("ANALYZE TABLE shop.orders")
    tables = headroom("analyze", tidb, "-B", "shop", "--stale-only").succeeded().outcome["tables"]
    assert "Fresh" in {entry["result"] for entry in tables}


def test_a_runaway_statement_is_killed_on_the_server(tidb):
    samples.shop(tidb)
    started = threading.Event()

    def run_away(statement):
        if not statement.startswith("ANALYZE"):
            return None
        started.set()
        return "SELECT 'runaway', 1, 1, SLEEP(600)"

    with (
        relaying(tidb, run_away) as port,
        Running("analyze", through(port, tidb), "-T", "shop.log", "--max-duration", "3s") as job,
    ):
        assert started.wait(60)
        assert job.result().succeeded().outcome["tables"][0]["result"] == "OutOfTime"
    assert not [row for row in tidb.query("SHOW PROCESSLIST") if "runaway" in str(row)]
