"""What an import with logs restores, and what it refuses before any change."""

import time

import pytest

from support.data import samples
from support.data.history import History, next_gtid, now, state
from support.data.recovery import Recovery
from support.docs import manual
from support.environment import MIB
from support.faults.proxy import Refusal, relaying
from support.headroom import account, headroom, through
from support.limited import within
from support.rows import assert_same, fingerprint
from support.topologies import Member, databases, furnished_shop, spoil_shop


@pytest.fixture
def shop(member, recovery):
    """It has one dump, and has changed since."""
    furnished_shop(member)
    recovery.dump()
    spoil_shop(member)
    return member


def tick(server):
    """Returns a moment with whole seconds on both sides, as MariaDB's log needs."""
    time.sleep(1.05 - time.time() % 1)
    moment = now(server)
    time.sleep(1.05 - time.time() % 1)
    return moment


def test_the_bad_delete_is_found_and_left_out(shop, recovery):
    good, moment, gtid = state(shop, "shop"), tick(shop), next_gtid(shop)
    shop.execute("DELETE FROM shop.orders WHERE id < 30", "UPDATE shop.visits SET page = -1")
    recovery.dump()  # It is too late for that point.
    recovery.archive().succeeded()

    [bad] = recovery.changes("-T", "shop.orders", "--since", moment)
    assert (bad["gtid"], bad["inserted"], bad["updated"], bad["deleted"]) == (gtid, 0, 0, 30)
    assert recovery.changes()[-1]["updated"] == 90
    assert gtid in headroom("changes", None, recovery.logs).succeeded().stdout

    for name, point in {"a": ["--before", gtid], "b": ["--until", moment]}.items():
        assert (
            "3 transactions" in recovery.restore(*point, into=name).succeeded().outcome["message"]
        )
        assert state(shop, name) == good
    # Without logs, it is the newest dump up to then.
    only_dump = ["-i", recovery.dumps, "--latest", "--until", moment, "--rename", "shop=c"]
    headroom("import", shop, *only_dump).succeeded()
    assert shop.query("SELECT COUNT(*), MAX(customer) FROM c.orders") == [(100, 9)]
    assert shop.value("SELECT COUNT(*) FROM c.customers") == 10


@pytest.mark.parametrize("mode", ["swap", "replace"])
def test_the_live_tables_go_back(shop, recovery, mode):
    good, gtid = state(shop, "shop"), next_gtid(shop)
    shop.execute("DELETE FROM shop.orders", "DROP TABLE shop.visits")
    recovery.archive().succeeded()
    arguments = recovery.arguments("--before", gtid, "--if-exists", mode, into="shop")
    headroom("import", shop, *arguments).succeeded()
    assert state(shop, "shop") == good
    assert headroom("import", shop, *arguments).succeeded().outcome["reason"] == "AlreadyDone"


def test_one_table_is_restored_under_another_name(shop, recovery):
    shop.execute("ALTER TABLE shop.visits ADD n INT DEFAULT 7", "UPDATE shop.visits SET n = id")
    recovery.archive().succeeded()
    one = ["-T", "shop.visits", "--rename", "shop.visits=shop.earlier"]
    recovery.restore("--until=latest", *one, into="shop").succeeded()
    rows = fingerprint(shop, "shop")
    assert rows["earlier"] == rows["visits"]


def test_a_restore_reaches_replicas_and_is_itself_restored(member, recovery, flavor):
    furnished_shop(member)
    recovery.dump("--filter=*.*")
    spoil_shop(member)
    recovery.archive().succeeded()
    recovery.restore("--until=latest").succeeded()
    recovery.restore("--until=latest", "--if-exists=swap", into="shop").succeeded()
    spoil_shop(member)
    recovery.archive().succeeded()
    with Member(flavor) as other:
        recovery.server = other
        other.follow(member)
        other.catch_up()
        assert_same(member, "copy", other, "copy")
        other.reset()
        recovery.restore("--until=latest", into="shop").succeeded()
        for name in ("shop", "copy"):
            assert state(other, name) == state(member, name)


IMPASSABLE = {
    "statement format": ["SET binlog_format = STATEMENT", "DELETE FROM shop.log"],
    "XA": ["XA START 'x'", "DELETE FROM shop.log", "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'"],
}


@pytest.mark.parametrize("what", IMPASSABLE)
def test_what_cannot_be_applied_is_named_at_once(shop, recovery, what):
    good, gtid = state(shop, "shop"), next_gtid(shop)
    shop.execute(*IMPASSABLE[what])
    recovery.archive().partial(what, gtid)
    assert what in recovery.changes()[-1]["unsupported"]
    recovery.restore("--until=latest").failed("PointOutOfReach", what, "last reachable time", gtid)
    assert databases(shop) == {"shop"}

    recovery.restore("--before", gtid).succeeded()
    assert state(shop, "copy") == good
    recovery.dump()
    shop.execute("DELETE FROM shop.visits")
    recovery.archive().succeeded()
    recovery.restore("--until=latest", into="later").succeeded()
    assert_same(shop, "shop", shop, "later")


def test_it_stops_before_what_is_uncertain(shop, recovery):
    shop.execute(
        "CREATE DATABASE far", "CREATE TABLE far.t (id INT)", "INSERT INTO far.t VALUES (1)"
    )
    gtid = next_gtid(shop)
    shop.execute("RENAME TABLE far.t TO shop.t")
    recovery.archive().succeeded()
    recovery.restore("--until=latest").failed("PointOutOfReach", "RENAME TABLE far.t", gtid)
    recovery.restore("--until=2001-01-01T00:00:00Z").failed("PointOutOfReach", "reaches from")
    recovery.restore("--until=2026-01-31 08:00").failed("InvalidSpec", "zone", status=2)
    assert databases(shop) == {"shop", "far"}


def test_ids_that_follow_the_order_of_rows_are_not_made_up(shop, recovery):
    shop.execute("ALTER TABLE shop.visits MODIFY id BIGINT, ADD serial INT, AUTO_INCREMENT = 7")
    gtid = next_gtid(shop)
    shop.execute("ALTER TABLE shop.log ADD id INT AUTO_INCREMENT PRIMARY KEY")
    recovery.archive().succeeded()
    recovery.restore("--until=latest").failed("PointOutOfReach", "not in the log", gtid)


def test_orphans_count_as_of_the_point(shop, recovery):
    shop.execute(
        "INSERT INTO shop.orders VALUES (500, 10, '')", "CREATE DATABASE IF NOT EXISTS shop"
    )
    shop.execute("CREATE TABLE IF NOT EXISTS shop.orders (id INT)")
    good, gtid = state(shop, "shop"), next_gtid(shop)
    recovery.archive().succeeded()
    recovery.restore(
        "--until=latest", "-T", "shop.customers", "--if-exists=replace", into="shop"
    ).succeeded()
    assert state(shop, "shop") == good

    shop.execute(
        "DELETE FROM shop.orders WHERE id = 500", "DELETE FROM shop.customers WHERE id = 10"
    )
    recovery.archive().succeeded()
    swap = ["--before", gtid, "-T", "shop.orders", "--if-exists=swap"]
    recovery.restore(*swap, into="shop").failed("RowsDiffer", "orphans")
    assert not shop.query("SELECT 1 FROM shop.orders WHERE id = 500")


def test_the_same_command_restores_a_later_end_and_spares_its_earlier_copy(member, recovery):
    furnished_shop(member)
    recovery.dump("--filter=*.*")
    again = ["-i", recovery.dumps, "--logs", recovery.logs, "--until=latest", "--rename=shop=copy"]
    for _ in range(2):
        spoil_shop(member)
        recovery.archive().succeeded()
        for reason in ("Succeeded", "AlreadyDone"):
            assert (
                headroom("import", member, *again, "--if-exists=replace")
                .succeeded()
                .outcome["reason"]
                == reason
            )
        assert_same(member, "shop", member, "copy")

    member.execute("CREATE TABLE shop.old (id INT)", "DROP TABLE shop.old")
    recovery.archive().succeeded()
    clash = ["--until=latest", "--rename=shop.visits=shop.old", "-B", "shop", "--if-exists=replace"]
    recovery.restore(*clash, into="shop").failed("PointOutOfReach", "choose another")


@pytest.mark.usually("mariadb")
def test_a_session_cannot_move_the_archive_into_the_future(shop, recovery):
    shop.execute("SET timestamp = UNIX_TIMESTAMP() + 86400", "DELETE FROM shop.log WHERE n = 1")
    shop.execute("DELETE FROM shop.log WHERE n = 2")
    good, moment = state(shop, "shop"), tick(shop)
    shop.execute("DELETE FROM shop.log")
    assert recovery.archive().succeeded().outcome["progress"]["window"]["end"][:19] <= now(shop)
    recovery.restore("--until", moment).succeeded()
    assert state(shop, "copy") == good


def test_a_cascade_from_a_table_that_is_left_out_is_refused(member, recovery):
    History(member, 1)
    member.execute("INSERT IGNORE INTO shop.customers (id) VALUES (99)")
    recovery.dump()
    member.execute("DELETE FROM shop.customers")
    recovery.archive().succeeded()
    result = recovery.restore("--until=latest", "-T", "shop.items", "--outside-references=skip")
    result.failed("PointOutOfReach", "shop.customers", "cascade")


@pytest.mark.usually("mariadb")
def test_a_damaged_segment_is_found_before_any_change(shop, recovery):
    recovery.archive().succeeded()
    segment = max(recovery.logs.glob("*.zst"))
    data = bytearray(segment.read_bytes())
    data[-20] ^= 1
    segment.write_bytes(data)
    recovery.restore("--until=latest").failed("DumpDamaged", segment.name)
    assert databases(shop) == {"shop"}


def test_the_grants_of_the_manual_suffice(shop, recovery):
    with account(shop, *manual.grants("Archive", shop.name)) as recovery.server:
        recovery.archive().succeeded()
    with account(shop, "SELECT ON shop.*") as recovery.server:
        recovery.archive().failed("AccessDenied", "REPLICATION SLAVE")
    grants = [*manual.grants("Import", shop.name), "SELECT ON shop.*"]
    options = ["--until=latest", "-T", "shop.visits"]
    with account(shop, *grants) as recovery.server:
        recovery.restore(*options).failed("AccessDenied", "REPLICATION_APPLIER")
    with account(shop, *grants, *manual.grants("Replay", shop.name)) as recovery.server:
        recovery.restore(*options).succeeded()
    assert_same(shop, "shop", shop, "copy", tables=["visits"])


@pytest.mark.memory
@pytest.mark.usually("mariadb")
def test_a_huge_transaction_needs_no_memory(flavor, tmp_path, full):
    """The server has a limit at which it has survived the transaction itself."""
    rows = 1_000_000 if full else 66_000
    with Member(flavor, "--max-binlog-size=100M") as server:
        recovery = Recovery(server, tmp_path)
        server.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY, v TEXT)")
        limit = 768 if flavor.name == "mysql" else 384
        server.restart(memory_limit=limit * MIB)
        recovery.dump()
        server.execute(
            f"INSERT INTO shop.t SELECT n, REPEAT(MD5(n), 68) FROM {samples.numbers(rows)}"
        )
        within(128, "archive", server, "-o", recovery.logs).succeeded()
        arguments = recovery.arguments("--until=latest", f"--server-memory-limit={limit}Mi")
        within(128, "import", server, *arguments).succeeded()
        assert server.cgroup.oom_kills() == 0
        sums = "SELECT COUNT(*), SUM(CRC32(CONCAT(id, v))) FROM {}.t"
        assert server.query(sums.format("copy")) == server.query(sums.format("shop"))
        assert [change["inserted"] for change in recovery.changes()][-1] == rows


def test_a_change_of_a_view_that_an_attempt_did_not_reach_is_made_by_the_next(shop, recovery):
    replace = "CREATE OR REPLACE VIEW v AS SELECT id, {} n FROM orders"
    shop.execute(replace.format(1111), replace.format(2222), database="shop")
    recovery.archive().succeeded()
    arguments = recovery.arguments("--until=latest", "--max-attempts=1")

    def refuse(statement):
        return Refusal(1105, "not now") if "VIEW" in statement and "2222" in statement else None

    with relaying(shop, refuse) as port:
        headroom("import", through(port, shop), *arguments).failed("SQLFailed", "not now")
    headroom("import", shop, *arguments).succeeded()
    assert shop.query("SELECT DISTINCT n FROM copy.v") == [(2222,)]
