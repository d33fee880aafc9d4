"""A dump's layout, its folder, and its snapshot."""

import gzip
import random
import resource
import signal
import threading
from contextlib import contextmanager

import pymysql
import pytest
import zstandard
from pymysql.constants.ER import LOCK_DEADLOCK

from support.data import samples
from support.flavors import MARIADB
from support.headroom import NO_PROGRAMS, Running, account, headroom, manifest
from support.rows import assert_same
from support.servers import Server


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def table_names(dump):
    return [f"{table['database']}.{table['name']}" for table in manifest(dump)["tables"]]


@pytest.mark.parametrize(
    ("compression", "suffix", "unpack"),
    [
        (
            "zstd",
            ".zst",
            lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
        ),
        ("gzip", ".gz", gzip.decompress),
        ("none", "", bytes),
    ],
    ids=["zstd", "gzip", "none"],
)
def test_layout_is_dumplings(server, dump, compression, suffix, unpack):
    server.execute(
        "CREATE DATABASE d",
        "CREATE TABLE d.t (id INT PRIMARY KEY, s TEXT)",
        "INSERT INTO d.t VALUES (1, 'a\"b'), (2, NULL)",
    )
    options = ["--filetype", "csv", "--compress", compression]
    headroom("dump", server, "-B", "d", "-o", dump, *options).succeeded()

    files = contents(dump)
    packed = [
        name + suffix for name in ["d-schema-create.sql", "d.t-schema.sql", "d.t.0000000000000.csv"]
    ]
    assert {name for name in files if name[0] != "."} == {"manifest.json", "metadata", *packed}
    assert unpack(files[packed[2]]) == b'"id","s"\n1,"a\\"b"\n2,\\N\n'
    assert files["metadata"].startswith(b"Started dump at: ")
    [data] = manifest(dump)["tables"][0]["files"]
    assert (data["rows"], data["widestRow"], data["size"]) == (2, 4, len(files[packed[2]]))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["other.log", "shop.customers", "shop.log", "shop.orders"]),
        (["--filter", "!*.log"], ["shop.customers", "shop.orders"]),
        (["-f", "SHOP.*", "-f", "!shop./o.*s/", "-f", "shop.orders"], ["shop.log", "shop.orders"]),
        (["-T", "shop.log,other.log"], ["other.log", "shop.log"]),
    ],
)
def test_filters(server, dump, options, expected):
    samples.shop(server)
    server.execute("CREATE DATABASE other", "CREATE TABLE other.log (n INT)")
    headroom("dump", server, "-o", dump, *options).succeeded()
    assert table_names(dump) == expected


def test_a_filter_that_matches_nothing_fails_and_writes_nothing(server, dump):
    samples.shop(server)
    headroom("dump", server, "-B", "shpo", "-o", dump).failed("NoTablesMatched", "shpo", "shop")
    headroom("dump", server, "-B", "shop,shpo", "-o", dump).failed("NoTablesMatched", "`shpo`.*")
    headroom("dump", server, "-T", "shop.log,shop.lgo", "-o", dump).failed("NoTablesMatched", "lgo")
    assert not dump.exists()


def test_a_complete_folder_is_refused_unless_the_run_matches(server, shop_dump, tmp_path):
    before = contents(shop_dump)
    headroom("dump", server, "-o", shop_dump).failed("FolderInUse", "--restart")
    headroom("dump", server, "-o", shop_dump, "--run-id", "x").failed("FolderInUse", "another run")
    assert contents(shop_dump) == before

    named = ["-o", tmp_path / "named", "--run-id", "monday"]
    headroom("dump", server, *named).succeeded()
    before = contents(tmp_path / "named")
    again = headroom("dump", server, *named).succeeded()
    assert (again.outcome["reason"], again.outcome["progress"]["rows"]) == ("AlreadyDone", 210)
    headroom("dump", server, *named, "-T", "shop.log").failed("FolderInUse", "filter")
    assert contents(tmp_path / "named") == before


def test_restart_replaces_the_dump_and_keeps_other_files(server, shop_dump):
    (shop_dump / "notes.txt").write_text("mine")
    headroom("dump", server, "-T", "shop.log", "-o", shop_dump, "--restart").succeeded()
    assert not list(shop_dump.glob("shop.orders*"))
    assert (shop_dump / "notes.txt").read_text() == "mine"


def test_a_folder_with_other_files_is_left_alone(server, dump):
    samples.shop(server)
    dump.mkdir()
    (dump / "thesis.tex").write_text("mine")
    headroom("dump", server, "-o", dump, "--restart").failed("FolderInUse", "thesis.tex")
    assert contents(dump) == {"thesis.tex": b"mine"}


def test_a_failed_write_leaves_a_dump_that_is_incomplete_until_run_again(server, dump):
    samples.shop(server)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    options = ["-o", dump, "-c", "none"]
    headroom("dump", server, *options, preexec_fn=small_files).failed("StorageFailed", "too large")
    importing = ["-i", dump, "--rename", "shop=copy"]
    headroom("import", server, *importing).failed("DumpIncomplete")

    assert "starts over" in headroom("dump", server, *options).succeeded().notes
    headroom("import", server, *importing).succeeded()
    assert_same(server, "shop", server, "copy")


def test_sigterm_ends_a_waiting_dump_at_once(server, dump):
    samples.shop(server)
    with server.connect() as holder:
        holder.query("LOCK TABLES shop.log WRITE")
        with Running("dump", server, "-o", dump) as running:
            running.wait_for(lambda progress: progress.get("waitingFor") == "Lock")
            running.process.send_signal(signal.SIGTERM)
            running.result().failed("Interrupted", status=75)
    assert not (dump / "manifest.json").exists()


@contextmanager
def transfers(server, tables):
    """Moves money between the tables' accounts, in transactions, for as long as the block runs."""
    done, started = threading.Event(), threading.Event()

    def transfer_once(connection):
        connection.begin()
        for table, change in zip(random.sample(tables, 2), (-1, 1), strict=True):
            where = f"id = {random.randrange(5000)}"
            connection.query(f"UPDATE {table} SET money = money + {change} WHERE {where}")
        connection.commit()
        started.set()

    def transfer():
        with server.connect(database="bank") as connection:
            while not done.is_set():
                try:
                    transfer_once(connection)
                except pymysql.OperationalError as error:
                    assert error.args[0] == LOCK_DEADLOCK  # With consistency lock.

    thread = threading.Thread(target=transfer)
    thread.start()
    try:
        assert started.wait(30)
        yield
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()


@pytest.mark.repeat(3)
@pytest.mark.parametrize(
    ("grants", "asked", "method"),
    [
        ("SELECT, RELOAD, PROCESS", "auto", "flush"),
        ("SELECT, LOCK TABLES", "lock", "lock"),
        ("SELECT", "auto", "snapshot"),
    ],
)
def test_a_dump_under_transfers_has_the_right_total(server, dump, grants, asked, method):
    tables = [f"a{i}" for i in range(12)]
    server.execute(
        "CREATE DATABASE bank",
        *(
            f"CREATE TABLE bank.{table} (PRIMARY KEY (id))"
            f" SELECT n id, 100 money FROM {samples.numbers(5000)}"
            for table in tables
        ),
    )
    with account(server, f"{grants} ON *.*") as user, transfers(server, tables):
        result = headroom(
            "dump", user, "-B", "bank", "-o", dump, "--consistency", asked, *NO_PROGRAMS
        )
    result.succeeded()
    assert manifest(dump)["snapshot"]["consistency"] == method
    assert (result.outcome["plan"]["threads"] == 1) == (method == "snapshot")

    headroom("import", server, "-i", dump, "--rename", "bank=copy").succeeded()
    everything = " UNION ALL ".join(f"SELECT money FROM copy.{table}" for table in tables)
    [(total, moved)] = server.query(f"SELECT SUM(money), SUM(money <> 100) FROM ({everything}) a")
    assert total == 12 * 5000 * 100
    assert moved > 0


def test_an_explicit_method_never_falls_back_or_costs_the_earlier_dump(server, shop_dump):
    before = contents(shop_dump)
    with account(server, "SELECT ON shop.*") as user:
        result = headroom("dump", user, "-o", shop_dump, "--restart", "--consistency", "flush")
    result.failed("AccessDenied", "RELOAD")
    assert contents(shop_dump) == before


def test_a_dump_gives_way_to_a_long_transaction(server, dump):
    samples.shop(server)
    with server.connect() as writer:
        writer.begin()
        writer.query("DELETE FROM shop.orders")
        result = headroom("dump", server, "-o", dump, "--consistency=lock", "--max-attempts=1")
        result.failed("LockTimeout", "gave way", status=75)
        server.execute("SET lock_wait_timeout = 1", "DELETE FROM shop.log")


def test_a_table_that_stands_for_others_is_left_out(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.part (n INT) ENGINE = MyISAM",
        "CREATE TABLE shop.whole (n INT) ENGINE = MERGE UNION = (shop.part)",
    )
    headroom("dump", server, "-o", dump).partial("shop.whole")
    assert table_names(dump) == ["shop.part"]


def test_tables_outside_the_snapshot_are_named(server, dump):
    samples.shop(server)
    server.execute("ALTER TABLE shop.log ENGINE = MyISAM")
    result = headroom("dump", server, "-o", dump, "--omit", "consistency").succeeded()
    assert "shop.log" in result.notes
    assert [table["consistent"] for table in manifest(dump)["tables"]] == [True, False, True]


def test_the_binary_logs_position_is_recorded(flavor, dump):
    gtids = [] if flavor == MARIADB else ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]
    with Server(flavor, "--log-bin=binlog", "--server-id=1", *gtids) as server:
        samples.shop(server)
        file, size, *_ = server.query("SHOW BINARY LOGS")[-1]
        gtid_set = server.value(
            f"SELECT @@GLOBAL.{'gtid_executed' if gtids else 'gtid_binlog_pos'}"
        )
        position = {"binlogFile": file, "binlogPosition": str(size), "gtidSet": gtid_set}
        origin = {"serverUUID": server.value("SELECT @@server_uuid")} if gtids else {}
        for method in ("snapshot", "lock", "flush"):
            result = headroom("dump", server, "-o", dump, "--restart", "--consistency", method)
            # Only MariaDB can tell without a lock.
            known = position if method != "snapshot" or flavor == MARIADB else {}
            assert result.succeeded().outcome["snapshot"] == {"consistency": method} | known
            stored = result.outcome["snapshot"] | (origin if known else {})
            assert manifest(dump)["snapshot"] == stored
        assert (
            f"\tLog: {file}\n\tPos: {size}\n\tGTID:{gtid_set}\n" in (dump / "metadata").read_text()
        )

        # An unchanged position does not make it the same dump.
        server.execute("SET sql_log_bin = 0", "DELETE FROM shop.log WHERE n = 1")
        headroom("dump", server, "-o", dump / "later").succeeded()
        assert manifest(dump / "later")["snapshot"] == manifest(dump)["snapshot"]
        for each in (dump, dump / "later"):
            options = ["-i", each, "--rename", "shop=copy", "--if-exists", "truncate"]
            headroom("import", server, *options).succeeded()
        assert_same(server, "shop", server, "copy")
