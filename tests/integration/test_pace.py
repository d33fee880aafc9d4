"""Throttles, the deadline, the stall timeout and the window. Times are only ever lower bounds."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from support.data import samples
from support.docs import manual
from support.faults.gate import GATED, closed_gate
from support.faults.held import holding
from support.faults.proxy import relaying
from support.flavors import MYSQL
from support.headroom import Running, account, headroom, through
from support.processes import wait_until
from support.rows import assert_same
from support.servers import Server

TO_COPY = ["--rename", "shop=copy"]


def waits(result):
    return {e["progress"].get("waitingFor") for e in result.events if e["event"] == "progress"}


def test_the_rate_holds_a_dump_and_an_import_back(mariadb, dump):
    samples.shop(mariadb, rows=1500)
    script = dump.with_name("log.sql")
    rows = "".join(f"INSERT INTO t VALUES ('{'x' * 1000}');\n" for _ in range(3000))
    script.write_text(f"CREATE TABLE t (line TEXT);\n{rows}")
    for verb, *options in (
        ["dump", "-B", "shop", "-o", dump],
        ["import", "-i", dump, *TO_COPY],
        ["import", "-i", script, "-D", "script"],
    ):
        start = time.monotonic()
        result = headroom(verb, mariadb, *options, "--bytes-per-second", "1M").succeeded()
        moved = result.outcome["progress"]["bytes"]
        assert time.monotonic() - start >= moved / 1e6 > 2.9
        assert "Throttle" in waits(result)
    assert_same(mariadb, "shop", mariadb, "copy")


def test_a_slow_dump_does_not_run_ahead_of_its_rate(mariadb, dump):
    samples.shop(mariadb, rows=900)
    options = ["-B", "shop", "-o", dump, "--bytes-per-second", "50k", "--deadline", "2s"]
    start = time.monotonic()
    result = headroom("dump", mariadb, *options).failed("DeadlineExceeded")
    most = max(event["progress"]["bytes"] for event in result.events if "progress" in event)
    assert 0 < most <= 50_000 * (time.monotonic() - start + 2)


def test_the_deadline_ends_a_run_that_then_goes_on(mariadb, dump):
    samples.shop(mariadb, rows=2000)
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    limits = ["--bytes-per-second", "10k", "--stall-timeout", "2s", "--deadline", "4s"]
    late = headroom("import", mariadb, "-i", dump, *TO_COPY, *limits).failed("DeadlineExceeded")
    assert "NoProgress" not in late.stdout  # A throttle's wait is no stall.
    assert 0 < late.outcome["progress"]["rows"] < 4010
    headroom("import", mariadb, "-i", dump, *TO_COPY, "--deadline", "1h").succeeded()
    assert_same(mariadb, "shop", mariadb, "copy")


def test_a_stalled_dump_is_retried_until_the_deadline(server, dump):
    samples.shop(server)
    options = ["-B", "shop", "-o", dump, *GATED, "--stall-timeout", "1s"]
    with closed_gate(server):
        once = headroom("dump", server, *options, "--max-attempts", "1")
        once.failed("NoProgress", "nothing moved for 1s", "Dumping", status=75)
        assert once.outcome["table"] == "shop.customers"
        retried = headroom("dump", server, *options, "--deadline", "5s").failed("DeadlineExceeded")
        assert "Attempt 1 ended as Disrupted" in retried.stdout


def test_a_stalled_import_ends_exact_on_a_later_attempt(server, shop_dump):
    headroom("import", server, "-i", shop_dump, *TO_COPY, "--content", "schema").succeeded()
    options = ["-i", shop_dump, *TO_COPY, "--if-exists", "append", "--stall-timeout", "2s"]
    with ExitStack() as lock:
        lock.enter_context(holding(server, "INSERT INTO copy.customers VALUES (5, 'in the way')"))
        with Running("import", server, *options) as running:
            running.wait_for(lambda progress: progress["stage"] == "Loading")
            running.wait_for(lambda progress: progress["stage"] == "Preparing")
            lock.close()
            assert "nothing moved" in running.result().succeeded().stdout
    assert_same(server, "shop", server, "copy")


@pytest.mark.full
def test_a_job_that_cannot_stop_still_ends(mariadb):
    reader, writer = os.pipe()
    with open(reader) as silent, open(writer, "w"):
        result = headroom("import", mariadb, "-i", "-", "--deadline", "1s", stdin=silent)
    result.failed("DeadlineExceeded")


@contextmanager
def replicating(flavor) -> Iterator[tuple[Server, Server]]:
    with (
        Server(flavor, "--log-bin=binlog", "--server-id=1") as source,
        Server(flavor, "--server-id=2") as replica,
    ):
        if flavor is MYSQL:  # Both are copies of one data folder, with its server's UUID.
            (replica.directory / "data/auto.cnf").unlink()
            replica.restart()
        word = "SOURCE" if flavor is MYSQL else "MASTER"
        file, position, *_ = source.query(
            f"SHOW {'BINARY LOG' if flavor is MYSQL else word} STATUS"
        )[0]
        settings = {"HOST": source.host, "PORT": source.port, "USER": "root"}
        settings |= {"PASSWORD": source.password, "LOG_FILE": file, "LOG_POS": position}
        change = ", ".join(f"{word}_{name} = {value!r}" for name, value in settings.items())
        if flavor is MYSQL:
            replica.execute(f"CHANGE REPLICATION SOURCE TO {change}, GET_SOURCE_PUBLIC_KEY = 1")
        else:
            replica.execute(f"CHANGE MASTER TO {change}")
        replica.execute("START REPLICA")
        yield source, replica


def test_jobs_wait_for_a_replica(flavor, dump):
    def behind(phrase):
        return lambda progress: (
            progress.get("waitingFor") == "ReplicaLag" and phrase in progress["waitingDetail"]
        )

    with replicating(flavor) as (source, replica), ExitStack() as stack:
        samples.shop(source, rows=2000)
        grants = ["ALL ON shop.*", "ALL ON copy.*", "ALL ON _headroom.*"]
        grants += manual.grants("Replica", flavor.name, "What some options")
        login = stack.enter_context(account(source, *grants))
        source.execute("CREATE DATABASE caught_up")
        wait_until(lambda: replica.query("SHOW DATABASES LIKE 'caught_up'"), "the replica")
        watch = ["--replica", f"{replica.host}:{replica.port}", "--max-replica-lag", "1s"]
        watch += ["--stall-timeout", "2s", "--max-attempts", "1"]

        replica.execute("STOP REPLICA")
        with Running("dump", login, "-B", "shop", "-o", dump, *watch) as running:
            assert running.wait_for(behind("is stopped"))["progress"]["rows"] == 0
            replica.execute("START REPLICA")
            running.result().succeeded()

        # The replica cannot apply what the import writes, and falls behind in mid-load.
        slowly = ["--bytes-per-second", "500k", "--threads", "1"]
        with ExitStack() as lock:
            lock.enter_context(holding(replica, "FLUSH TABLES WITH READ LOCK"))
            running = stack.enter_context(
                Running("import", login, "-i", dump, *TO_COPY, *watch, *slowly)
            )
            rows = running.wait_for(behind("behind"))["progress"]["rows"]
            for _ in range(3):  # Each is a second, so this passes the stall timeout.
                assert running.wait_for(behind("behind"))["progress"]["rows"] == rows < 4010
        running.result().succeeded()
        assert_same(source, "shop", source, "copy")

        itself = ["--replica", source.host, "--max-replica-lag", "1s", "-B", "shop"]
        headroom("analyze", login, *itself).failed("InvalidSpec", "replicates from no", status=2)
        replica.kill()
        lost = headroom("analyze", login, "-B", "shop", *watch)
        lost.failed("TransientError", f"replica {replica.host}:{replica.port}", status=75)


def window(opens, closes, zone="UTC"):
    now = datetime.now(ZoneInfo(zone))
    hours = "-".join(f"{now + timedelta(minutes=offset):%H:%M}" for offset in (opens, closes))
    return ["-B", "shop", "--window", hours, "--time-zone", zone]


def test_analyze_works_only_inside_its_window(mariadb):
    def analyzed():
        return int(mariadb.query("SHOW GLOBAL STATUS LIKE 'Com_analyze'")[0][1])

    samples.shop(mariadb)
    before = analyzed()
    limits = ["--stall-timeout", "1s", "--deadline", "2s"]
    shut = headroom("analyze", mariadb, *window(60, 120, "Asia/Kolkata"), *limits)
    assert "Window" in waits(shut.failed("DeadlineExceeded")) and "NoProgress" not in shut.stdout
    assert analyzed() == before
    headroom("analyze", mariadb, *window(-5, -10, "Asia/Kolkata")).succeeded()
    assert analyzed() == before + 3


@pytest.mark.full
def test_analyze_starts_when_the_window_opens_and_no_table_after_it(mariadb):
    samples.shop(mariadb)
    wait_until(lambda: datetime.now(UTC).second < 50, "room in this minute")
    analyzing = threading.Event()

    def hold_the_first(statement):
        if statement.startswith("ANALYZE") and not analyzing.is_set():
            analyzing.set()
            time.sleep(61)

    with relaying(mariadb, hold_the_first) as port:
        result = headroom("analyze", through(port, mariadb), *window(1, 2), "--threads", "1")
    assert "Window" in waits(result.succeeded())
    assert [t["result"] for t in result.outcome["tables"]] == ["OutOfTime", "OutOfTime", "Analyzed"]
    assert "the window closed before 2 more" in result.outcome["message"]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--window", "22:00"], "two times of day"),
        (["--window", "22:00-24:00"], "two times of day"),
        (["--window", "02:00-02:00"], "starts and ends at 02:00"),
        (["--window", "01:00-02:00", "--time-zone", "Berlin"], "an IANA name"),
        (["--time-zone", "UTC"], "requires --window"),
        (["--deadline", "6"], "such as 90s, 6h or 30d"),
        (["--bytes-per-second", "20m"], "such as 20Mi"),
        (["--max-replica-lag", "5s"], "give both or neither"),
        (["--max-replica-lag", "5s", "--replica", "127.0.0.1:x"], "HOST or HOST:PORT"),
    ],
)
def test_a_wrong_limit_is_named(mariadb, options, phrase):
    result = headroom("analyze", mariadb, *options)
    assert result.status == 2
    assert phrase in result.stderr
