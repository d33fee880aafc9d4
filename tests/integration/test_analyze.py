"""Analyze: what it picks, what it reports, and how it stays within its time and memory."""

from contextlib import contextmanager

import pytest

from support.data import samples, workloads
from support.environment import MIB
from support.faults.proxy import relaying
from support.flavors import MARIADB, MYSQL
from support.headroom import Running, headroom, through
from support.limited import idle_use, size
from support.neighbours import memory_taken, sessions_in, statements_logged
from support.processes import wait_until
from support.servers import Server

HISTOGRAMS = {
    MYSQL: "SELECT COLUMN_NAME FROM information_schema.COLUMN_STATISTICS WHERE SCHEMA_NAME = %s",
    MARIADB: "SELECT column_name FROM mysql.column_stats WHERE histogram > '' AND db_name = %s",
}


def drifted(server, **added):
    """Tables in `stats` that were analyzed at 100 rows, and then got that many more."""
    server.execute("CREATE DATABASE stats")
    for table, rows in added.items():
        insert = f"INSERT INTO {table} (kind, body) SELECT n % 7, 'text' FROM "
        server.execute(
            f"CREATE TABLE {table} (id INT AUTO_INCREMENT PRIMARY KEY, kind INT, body LONGTEXT)"
            " STATS_AUTO_RECALC = 0",
            insert + samples.numbers(100),
            f"ANALYZE TABLE {table}",
            *([insert + samples.numbers(rows)] if rows else []),
            database="stats",
        )


def stored_rows(server):
    query = "SELECT table_name, n_rows FROM mysql.innodb_table_stats WHERE database_name = 'stats'"
    return dict(server.query(query))


def results(result):
    return {entry["table"]: entry["result"] for entry in result.outcome["tables"]}


def histograms(server, database):
    return {column for (column,) in server.query(HISTOGRAMS[server.flavor], database)}


@contextmanager
def locked(server, table):
    with server.connect() as connection:
        connection.cursor().execute(f"LOCK TABLES {table} WRITE")
        yield


def test_each_table_gets_statistics_and_a_result(server):
    drifted(server, a=0, b=50)
    result = headroom("analyze", server, "-B", "stats").succeeded()
    assert results(result) == {"stats.a": "Analyzed", "stats.b": "Analyzed"}
    assert stored_rows(server) == {"a": 100, "b": 150}
    assert not histograms(server, "stats")


def test_stale_only_takes_the_worst_first(server):
    drifted(server, a=20, b=0, c=200, d=80)
    options = ["-B", "stats", "--stale-only", "--threads", "1"]
    with statements_logged(server) as sessions:
        result = headroom("analyze", server, *options).succeeded()
    sent = [text for texts in sessions.values() for text in texts if text.startswith("ANALYZE")]
    assert sent == [f"ANALYZE TABLE `stats`.`{table}`" for table in "cda"]
    assert results(result)["stats.b"] == "Fresh"
    assert set(results(headroom("analyze", server, *options).succeeded()).values()) == {"Fresh"}


def test_histograms_cover_the_columns_that_gain_from_one(server):
    drifted(server, a=50)
    result = headroom("analyze", server, "-B", "stats", "--histograms").succeeded()
    assert histograms(server, "stats") == {"kind"}
    assert stored_rows(server) == {"a": 150}
    assert "histograms on 1 column" in result.outcome["tables"][0]["detail"]


def test_max_duration_kills_the_running_statement(server):
    def kills():
        return int(server.query("SHOW GLOBAL STATUS LIKE 'Com_kill'")[0][1])

    drifted(server, a=300, b=200, c=100)
    before = kills()
    with locked(server, "stats.b"):
        options = ["-B", "stats", "--threads", "1", "--max-duration", "3s"]
        result = headroom("analyze", server, *options).succeeded()
        assert not sessions_in(server, "Waiting for table%")
    assert kills() > before
    assert results(result) == {
        "stats.a": "Analyzed",
        "stats.b": "OutOfTime",
        "stats.c": "OutOfTime",
    }
    assert stored_rows(server) == {"a": 400, "b": 100, "c": 100}


def test_a_failure_in_a_result_row_is_noticed_and_spares_the_other_tables(server):
    drifted(server, b=50)
    server.execute("CREATE TABLE stats.a (n INT, KEY (n)) ENGINE = MyISAM", "FLUSH TABLES")
    (server.directory / "data/stats/a.MYI").write_bytes(b"damaged" * 100)
    assert server.query("ANALYZE TABLE stats.a")[-1][3] != "OK"  # And yet no SQL error.
    result = headroom("analyze", server, "-B", "stats").failed("AnalyzeFailed", "stats.a")
    assert results(result) == {"stats.a": "Failed", "stats.b": "Analyzed"}


@pytest.mark.parametrize("options", [[], ["--histograms"]], ids=["plain", "histograms"])
def test_a_table_that_is_dropped_meanwhile_spares_the_others(server, options):
    def drop(statement):
        if statement.startswith("ANALYZE"):
            server.execute("DROP TABLE IF EXISTS stats.b")

    drifted(server, a=300, b=200, c=100)
    with relaying(server, drop) as port:
        result = headroom("analyze", through(port, server), "-B", "stats", "-t", "1", *options)
    assert result.failed("AnalyzeFailed", "exist").outcome["table"] == "stats.b"
    assert results(result) == {"stats.a": "Analyzed", "stats.b": "Failed", "stats.c": "Analyzed"}


def test_an_engine_without_statistics_is_named_and_fails_nothing(server):
    server.execute("CREATE DATABASE stats", "CREATE TABLE stats.a (n INT) ENGINE = MEMORY")
    [table] = headroom("analyze", server, "-B", "stats").succeeded().outcome["tables"]
    assert "doesn't support analyze" in table["detail"]


def test_a_server_near_its_limit_has_the_statement_killed_and_retried_smaller(server):
    drifted(server, a=50)
    options = ["-B", "stats", "--histograms", "--server-memory-limit"]
    limit = idle_use(server) + 220
    with server.connect() as lock:
        lock.cursor().execute("LOCK TABLES stats.a WRITE")
        with Running("analyze", server, *options, f"{limit}Mi") as running:
            first = wait_until(lambda: sessions_in(server, "Waiting for table%"), "ANALYZE")
            with memory_taken(server, 220):
                wait_until(
                    lambda: sessions_in(server, "Waiting for table%") != first, "its end", 20
                )
            lock.cursor().execute("UNLOCK TABLES")
            [table] = running.result().succeeded().outcome["tables"]
    assert table["result"] == "Analyzed" and "retried within" in table["detail"]
    assert histograms(server, "stats") == {"kind"}


def test_a_table_over_its_quota_is_retried_smaller():
    # MySQL does not count a histogram's sample towards the quota.
    with Server(MARIADB) as server:
        workloads.broad(server, 0.1)
        options = ["--histograms", "--param", f"max_session_mem_used={10 * MIB}"]
        [table] = headroom("analyze", server, *options).succeeded().outcome["tables"]
        assert "retried within" in table["detail"]
        assert len(histograms(server, "broad")) == 100


@pytest.fixture
def broad(flavor, full):
    with Server(flavor) as server:
        workloads.broad(server, 1 if full else 0.25)
        yield server


def test_histograms_of_a_broad_table_stay_within_the_servers_room(broad):
    # Left to these defaults, the server would hold every value of the table.
    greedy = {MYSQL: "--histogram-generation-max-mem-size=4G", MARIADB: "--max-heap-table-size=1G"}
    options = ["--histograms", "--server-memory-limit"]
    limit = idle_use(broad) + 60
    broad.restart(greedy[broad.flavor], memory_limit=limit * MIB)
    broad.query("SELECT MAX(c0) FROM broad.t")  # Fills the buffer pool.
    with broad.cgroup.sampling() as used:
        result = headroom("analyze", broad, *options, f"{limit}Mi", "--max-attempts", "1")
    growth = max(anon for _, anon in used) - used[0][1]
    print(f"within {limit} MiB the server grew by {growth // MIB} MiB")
    assert growth < size(result.succeeded().outcome["plan"]["serverRoom"])
    assert "retried" not in result.outcome["tables"][0]["detail"]
    assert len(histograms(broad, "broad")) == 100
