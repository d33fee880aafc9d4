"""A fault ends the job with its cause, frees its locks, and leaves nothing that looks complete."""

import os
import signal
from contextlib import ExitStack

import pytest

from support.data import samples
from support.environment import unavailable
from support.faults.gate import GATED, closed_gate, wait_at_gate
from support.faults.held import holding
from support.flavors import MARIADB
from support.headroom import Running, headroom
from support.processes import run, wait_until
from support.rows import assert_same
from support.servers import Server

TO_COPY = ["--rename", "shop=copy"]
ONCE = ["--max-attempts", "1"]


def assert_unlocked(server, database):
    server.execute("SET lock_wait_timeout = 10", f"ALTER TABLE {database}.orders COMMENT ''")


@pytest.fixture
def small_disk(tmp_path):
    if os.geteuid() != 0:
        unavailable("mounting a file system needs root")
    run(["mount", "-t", "tmpfs", "-o", "size=128k", "tmpfs", tmp_path])
    yield tmp_path
    run(["umount", tmp_path])


def test_a_full_disk(server, small_disk):
    samples.shop(server, 1000)
    options = ["-o", small_disk / "dump", "--compression", "none"]
    headroom("dump", server, *options).failed("StorageFailed", "No space left")
    assert_unlocked(server, "shop")
    assert not (small_disk / "dump/metadata").exists()
    headroom("import", server, "-i", small_disk / "dump", *TO_COPY).failed("DumpIncomplete")

    run(["mount", "-o", "remount,size=16m", small_disk])
    headroom("dump", server, *options).succeeded()
    headroom("import", server, "-i", small_disk / "dump", *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "checksum"),
        (lambda data: data[:-9], "bytes where the manifest says"),
        (None, "is missing"),
    ],
    ids=["flipped", "cut", "missing"],
)
def test_a_bad_file_loads_no_row_and_a_good_copy_finishes_the_import(
    server, shop_dump, damage, complaint
):
    [file] = shop_dump.glob("shop.log.0*")
    good = file.read_bytes()
    file.write_bytes(damage(good)) if damage else file.unlink()
    result = headroom("import", server, "-i", shop_dump, *TO_COPY)
    result.failed("DumpDamaged", file.name, complaint)
    if server.query("SHOW DATABASES LIKE 'copy'"):
        assert server.value("SELECT COUNT(*) FROM copy.log") == 0

    file.write_bytes(good)
    headroom("import", server, "-i", shop_dump, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")


def test_restoring_one_table_reads_only_its_files(server, shop_dump):
    for file in [*shop_dump.glob("shop.orders*"), *shop_dump.glob("shop.customers*")]:
        file.unlink()
    headroom("import", server, "-i", shop_dump, "-T", "shop.log", *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy", tables=["log"])


def test_sigterm_frees_the_lock_of_a_scan_that_sends_nothing(server, dump):
    samples.shop(server)
    endless = ["--table-where", "shop.orders:BENCHMARK(10000000000, MD5(id))"]
    scans = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE INFO LIKE 'SELECT t.%BENCH%'"
    with Running("dump", server, "-o", dump, *endless) as running:
        wait_until(lambda: server.value(scans), "the scan")
        running.process.send_signal(signal.SIGTERM)
        running.result().failed("Interrupted", status=75)
    assert_unlocked(server, "shop")
    assert not (dump / "manifest.json").exists()


def blocked_import(stack, server, dump):
    """It waits for a row that another transaction has inserted."""
    headroom("import", server, "-i", dump, *TO_COPY, "--content", "schema").succeeded()
    stack.enter_context(holding(server, "INSERT INTO copy.orders VALUES (50, NULL, '')"))
    options = ["-i", dump, *TO_COPY, "--content", "data", *ONCE]
    running = stack.enter_context(Running("import", server, *options))
    running.wait_for(lambda progress: progress["tablesDone"] == 2)
    return running


def test_sigterm_ends_an_import_that_then_goes_on(server, shop_dump):
    with ExitStack() as stack:
        running = blocked_import(stack, server, shop_dump)
        running.process.send_signal(signal.SIGTERM)
        running.result().failed("Interrupted", status=75)
    assert_unlocked(server, "copy")
    headroom("import", server, "-i", shop_dump, *TO_COPY, "--content", "data").succeeded()
    assert_same(server, "shop", server, "copy")


def test_a_silent_server_ends_its_jobs(dump):
    with Server(MARIADB) as server, ExitStack() as stack:
        samples.shop(server)
        headroom("dump", server, "-o", dump / "whole").succeeded()
        stack.enter_context(closed_gate(server))
        options = ["-B", "shop", "-o", dump / "cut", *GATED, *ONCE]
        dumping = stack.enter_context(Running("dump", server, *options))
        wait_at_gate(server)
        importing = blocked_import(stack, server, dump / "whole")
        with server.frozen():
            for job in (importing, dumping):
                job.result().failed("ServerLost", "has not answered for 30 s", status=75)
        assert_unlocked(server, "shop")
    assert not (dump / "cut/manifest.json").exists()
