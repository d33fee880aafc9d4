"""The archive goes on through kills and failovers, and says what it cannot restore."""

import shutil
import signal
import time

import pytest

from support.data import samples
from support.data.history import now
from support.data.recovery import Recovery
from support.faults.http_proxy import Reply, refusal, relay, serving
from support.flavors import MYSQL, MYSQL9, MYSQL57, MYSQL80
from support.headroom import headroom
from support.limited import within
from support.minio import having
from support.processes import run, wait_until
from support.rows import assert_same
from support.servers import Server
from support.topologies import Member, furnished_shop, spoil_shop


def window_of(result):
    return result.outcome["progress"]["window"]


def purge(server):
    """MariaDB keeps a file until its transactions are on disk, and MySQL while it is read."""

    def is_alone():
        server.execute(f"PURGE BINARY LOGS TO '{server.query('SHOW BINARY LOGS')[-1][0]}'")
        return len(server.query("SHOW BINARY LOGS")) == 1

    server.execute("FLUSH BINARY LOGS", "FLUSH ENGINE LOGS")
    wait_until(is_alone, "the purge")


def test_a_commit_is_stored_while_it_follows(member, recovery):
    furnished_shop(member)
    recovery.dump()
    with recovery.follow("--dumps", recovery.dumps) as archiver:
        archiver.wait_for(lambda progress: progress.get("window", {}).get("start"))
        spoil_shop(member)
        moment = now(member)
        archiver.wait_for(lambda progress: progress["window"]["end"][:19] > moment[:19])
        recovery.restore("--until", moment).succeeded()
        assert_same(member, "shop", member, "copy")
        archiver.process.send_signal(signal.SIGTERM)
        archiver.result().failed("Interrupted", status=75)


def test_a_purged_log_is_a_named_gap(member, recovery):
    furnished_shop(member)
    recovery.dump()
    spoil_shop(member)
    end = window_of(recovery.archive().succeeded())["end"]
    member.execute("CREATE DATABASE original", "CREATE TABLE original.visits LIKE shop.visits")
    member.execute(
        "INSERT INTO original.visits SELECT * FROM shop.visits", "DELETE FROM shop.visits"
    )
    purge(member)

    broken = recovery.archive("--dumps", recovery.dumps).partial("a gap after", "purged")
    assert "start" not in window_of(broken) and "gap" in window_of(broken)["problem"]
    recovery.restore("--until=latest").failed("PointOutOfReach", "gap")
    recovery.restore("--until", end, "-T", "shop.visits").succeeded()
    assert_same(member, "original", member, "copy")

    recovery.dump()
    spoil_shop(member)
    assert window_of(recovery.archive("--dumps", recovery.dumps).succeeded())["start"]
    recovery.restore("--until=latest", into="later").succeeded()
    assert_same(member, "shop", member, "later")


def test_it_goes_on_after_a_failover(flavor, tmp_path):
    with Member(flavor) as primary, Member(flavor, "--log-slave-updates") as replica:
        replica.follow(primary)
        furnished_shop(primary)
        recovery = Recovery(primary, tmp_path)
        recovery.dump()
        spoil_shop(primary)
        recovery.archive().succeeded()
        primary.execute("DELETE FROM shop.log WHERE n < 5")  # Only the replica's log will have it.
        replica.catch_up()
        primary.kill()
        replica.execute("STOP REPLICA", "RESET REPLICA ALL")
        spoil_shop(replica)

        recovery.server = replica
        assert "3 transactions" in recovery.archive().succeeded().outcome["message"]
        recovery.restore("--until=latest").succeeded()
        assert_same(replica, "shop", replica, "copy")


def test_a_log_that_was_reset_is_not_taken_for_the_old_one(member, recovery):
    furnished_shop(member)
    recovery.dump()
    recovery.archive().succeeded()
    time.sleep(1.1)
    member.forget_history()
    for _ in range(10):
        spoil_shop(member)
    recovery.archive().partial("reset")
    recovery.restore("--until=latest").failed("PointOutOfReach")


@pytest.mark.usually("mariadb")
def test_retention_keeps_what_the_oldest_dump_needs(member, recovery):
    furnished_shop(member)
    dumps = []
    for _ in range(3):
        spoil_shop(member)
        dumps.append(recovery.dump())
        recovery.archive().succeeded()
    blind = recovery.dump("--consistency=none")
    headroom("prune", None, recovery.dumps, "--keep-last=2").succeeded()
    spoil_shop(member)

    unfinished = recovery.dump()
    (unfinished / "manifest.json").unlink()
    recovery.archive("--dumps", recovery.dumps, "--prune").succeeded()
    assert len(list(recovery.logs.glob("*.json"))) == 4
    shutil.rmtree(unfinished)

    window = window_of(recovery.archive("--dumps", recovery.dumps, "--prune").succeeded())
    assert [file.stem[-1] for file in sorted(recovery.logs.glob("*.json"))] == ["2", "3", "4"]
    assert window["dumpsWithoutPosition"] == [f"{blind}: it records no position in the binary log"]
    recovery.dumps = dumps[1]
    recovery.restore("--until=latest").succeeded()
    assert_same(member, "shop", member, "copy")


@pytest.mark.usually("mariadb")
def test_a_store_that_loses_an_upload_or_refuses_for_a_while_loses_no_commit(
    member, recovery, bucket
):
    furnished_shop(member)
    member.execute("CREATE TABLE shop.noise (id INT PRIMARY KEY, bytes VARBINARY(1024))")
    recovery.dump()
    faults: dict[str, Reply] = {}

    def failing(request):
        fault = None if request.name.startswith(".") else faults.pop(request.operation, None)
        return fault or relay(request, bucket.minio.port)

    with serving(failing) as proxy:
        recovery.server = having(member, bucket.minio.keys)
        recovery.logs = bucket.url("logs", proxy)
        with recovery.follow() as archiver:
            archiver.wait_for(lambda progress: progress.get("window"))
            faults |= {
                "complete": refusal(404, "NoSuchUpload"),
                "put": refusal(403, "AccessDenied"),
            }
            member.execute(
                f"INSERT INTO shop.noise SELECT n, RANDOM_BYTES(1024) FROM {samples.numbers(9000)}"
            )
            moment = now(member)
            archiver.wait_for(lambda progress: progress["window"]["end"][:19] > moment[:19])
        assert not faults
        recovery.restore("--until=latest").succeeded()
    assert_same(member, "shop", member, "copy")


@pytest.mark.full
@pytest.mark.memory
def test_an_archive_of_any_number_of_files_needs_no_memory(member, recovery):
    furnished_shop(member)
    recovery.dump()
    recovery.archive().succeeded()
    for number in range(500_000):
        (recovery.logs / f"{1:012}-{number:08x}.binlog.zst").touch()
    spoil_shop(member)
    within(64, "archive", member, "-o", recovery.logs).succeeded()
    shutil.rmtree(recovery.logs)


@pytest.mark.usually("mariadb")
def test_encrypted_segments_on_s3(member, recovery, bucket, key, tmp_path):
    furnished_shop(member)
    recovery.dump()
    member.execute("UPDATE shop.customers SET name = 'a planted name' WHERE id = 1")
    recovery.server, recovery.logs = having(member, bucket.minio.keys), bucket.url("logs")
    recovery.archive(*key.to).succeeded()
    recovery.restore("--until=latest").failed("WrongKey")
    recovery.restore("--until=latest", *key.opens).succeeded()
    assert_same(member, "shop", member, "copy")

    # The stock tools read a segment.
    [segment] = bucket.download(tmp_path / "plain", "logs").glob("*.age")
    (tmp_path / "log.zst").write_bytes(key.decrypt(segment))
    run(["zstd", "-d", tmp_path / "log.zst"])
    reader = (
        "mariadb-binlog"
        if member.name == "mariadb"
        else member.flavor.client.with_name("mysqlbinlog")
    )
    assert "a planted name" in run([reader, "--no-defaults", "-v", tmp_path / "log"])


@pytest.mark.parametrize(
    "flavor",
    [MYSQL57, *(pytest.param(each, marks=pytest.mark.full) for each in (MYSQL80, MYSQL, MYSQL9))],
    ids=str,
)
def test_a_mysql_without_gtids_goes_by_its_files(flavor, tmp_path):
    with Server(flavor, "--log-bin=binlog", "--server-id=1") as server:
        samples.shop(server, name="original")
        samples.shop(server)
        recovery = Recovery(server, tmp_path)
        recovery.dump()
        recovery.archive().succeeded()
        for name in ("original", "shop"):
            server.execute(
                "FLUSH LOGS", f"ALTER TABLE {name}.log ADD x INT", f"UPDATE {name}.log SET x = n"
            )
        server.execute("DELETE FROM shop.orders")
        recovery.archive().succeeded()
        recovery.restore("--before", recovery.changes()[-1]["gtid"]).succeeded()
        assert_same(server, "original", server, "copy")


@pytest.mark.parametrize("flavor", [MYSQL], ids=str, scope="session")
def test_gtids_with_tags(member, recovery):
    tagged = "SET gtid_next = 'AUTOMATIC:admin'"
    furnished_shop(member)
    member.execute(tagged, "DELETE FROM shop.log WHERE n = 1", "FLUSH BINARY LOGS")
    recovery.dump()
    member.execute(tagged, "DELETE FROM shop.log WHERE n = 2", "DELETE FROM shop.log")
    recovery.archive().succeeded()
    gtid = recovery.changes()[-1]["gtid"]
    assert gtid == f"{member.value('SELECT @@server_uuid')}:admin:3"
    recovery.restore("--before", gtid).succeeded()
    assert member.value("SELECT COUNT(*) FROM copy.log") == 96


def test_it_needs_a_log_and_a_folder_of_its_own(server, member, recovery):
    headroom("archive", server, "-o", recovery.logs).failed("UnsupportedServer", "log_bin")
    furnished_shop(member)
    headroom("archive", member, "-o", recovery.dump()).failed("FolderInUse")


def test_tidb_is_told_to_use_a_snapshot(tidb, tmp_path):
    headroom("archive", tidb, "-o", tmp_path).failed("UnsupportedServer", "--snapshot")
