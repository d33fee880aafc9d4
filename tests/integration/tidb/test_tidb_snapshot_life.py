"""A dump's snapshot is held between attempts, and the dump says when nothing could hold it."""

import re

import pytest

from support.data import samples
from support.faults.proxy import Unanswered, relaying
from support.headroom import Running, account, manifest, through
from support.processes import wait_until
from support.tidb import set_safe_point


def holders(tidb):
    """Each session's timestamp, by its ID. Garbage collection stops at the oldest of them."""
    sessions = tidb.query(
        "SELECT ID, TxnStart FROM information_schema.PROCESSLIST"
        " WHERE TxnStart != '' AND ID != CONNECTION_ID() AND USER != ''"
    )
    return {session: start.partition("(")[2].rstrip(")") for session, start in sessions}


def lone_holder(tidb, other_than=None):
    def lone():
        found = holders(tidb)
        return found if len(found) == 1 and found != other_than else None

    return wait_until(lone, "one session to hold the snapshot", 6)


@pytest.mark.parametrize("has_safe_point", [True, False])
def test_one_session_holds_the_snapshot_between_attempts(tidb, dump, request, has_safe_point):
    samples.shop(tidb)
    if not has_safe_point:
        tidb.execute("DELETE FROM mysql.tidb WHERE variable_name = 'tikv_gc_safe_point'")
        request.addfinalizer(lambda: set_safe_point(tidb, 2020))
    failing = [True]

    def lose_reads(statement):
        return Unanswered() if failing and statement.startswith("SELECT t.") else None

    with (
        relaying(tidb, lose_reads) as port,
        Running("dump", through(port, tidb), "-B", "shop", "-o", dump) as running,
    ):
        assert running.process.stdout
        # The delay after the second attempt is four seconds.
        assert any("Attempt 2 ended" in line for line in running.process.stdout)
        failing.clear()
        held = lone_holder(tidb)
        running.result().succeeded()

    assert list(held.values()) == [manifest(dump)["snapshot"]["timestamp"]]
    wait_until(lambda: not holders(tidb), "the hold to end with the dump")


def test_the_hold_comes_back_after_a_lost_connection(tidb, dump):
    samples.shop(tidb)
    checks: list[str] = []

    def lose(statement):
        if statement.startswith("SELECT t."):
            return Unanswered()
        if statement.startswith("SELECT @@tidb_snapshot,") and checks:
            checks.pop()
            return Unanswered()
        return None

    with (
        relaying(tidb, lose) as port,
        Running("dump", through(port, tidb), "-B", "shop", "-o", dump) as running,
    ):
        assert running.process.stdout
        assert any("Attempt 3 ended" in line for line in running.process.stdout)
        before = lone_holder(tidb)
        checks.append("the next")
        after = lone_holder(tidb, other_than=before)
    assert list(after.values()) == list(before.values())


def test_a_note_comes_only_where_the_retry_delay_can_outlast_the_snapshot(tidb, tmp_path):
    samples.shop(tidb, 3000)
    tidb.execute("ANALYZE TABLE shop.orders")
    # The old build keeps its tables' sizes for three seconds.
    size = "SELECT DATA_LENGTH FROM information_schema.TABLES WHERE TABLE_NAME = 'orders'"
    wait_until(lambda: tidb.value(size), "the table has a size")
    with account(tidb, "SELECT ON shop.*") as reader:

        def says_before_starting(name, *options):
            with Running("dump", reader, "-B", "shop", "-o", tmp_path / name, *options) as running:
                running.wait_for(lambda progress: progress["stage"] == "Dumping")
                running.process.kill()
                return running.result().stdout

        assert "tidb_gc_life_time" not in says_before_starting("small")
        slow = ["--bytes-per-second", "1Ki"]
        note = says_before_starting("slow", *slow)
        assert "keeps it for 10m" in note
        assert "the retry delay can outlast it" in note
        advised = re.search(r"set tidb_gc_life_time to (\d+h)", note)
        assert advised
        with tidb.default("tidb_gc_life_time", advised[1]):
            assert "tidb_gc_life_time" not in says_before_starting("kept", *slow)
        with tidb.default("tidb_gc_enable", "OFF"):
            assert "tidb_gc_life_time" not in says_before_starting("uncollected", *slow)
