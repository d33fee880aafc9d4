"""The job stays inside its own cgroup, whatever the number of tables, rows and bytes."""

import json
import shutil
import subprocess
import time

import pytest

from support.cgroups import USAGE_FILE, Cgroup
from support.data import samples, workloads
from support.environment import MIB
from support.faults.disks import loop_disk
from support.flavors import MARIADB
from support.headroom import command
from support.limited import limit_asked_for, within
from support.rows import assert_same
from support.servers import Server

pytestmark = pytest.mark.memory


def round_trip(mebibytes, server, name, dump, *options):
    """Copies a database to `copy`, and returns the results of the dump and the import."""
    dumped = within(mebibytes, "dump", server, "-B", name, "-o", dump, *options).succeeded()
    loaded = within(mebibytes, "import", server, "-i", dump, "--rename", f"{name}=copy", *options)
    return dumped, loaded.succeeded()


def checksums(server, name):
    tables = [f"{name}.{table}" for (table,) in server.query(f"SHOW TABLES FROM {name}")]
    batches = (", ".join(tables[i : i + 200]) for i in range(0, len(tables), 200))
    return [value for batch in batches for _, value in server.query(f"CHECKSUM TABLE {batch}")]


@pytest.mark.timeout(1800)
def test_2544_tables_fit_in_64_mib(flavor, full, dump):
    with Server(flavor) as server:
        workloads.many(server, 1 if full else 0.05)
        round_trip(64, server, "many", dump, "--threads", "20", "--server-memory-limit", "4Gi")
        assert_same(server, "many", server, "copy")


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_ten_times_the_tables_fit_in_128_mib(dump):
    # The job's memory follows the catalog, so few rows and one tablespace lose nothing but time.
    with Server(MARIADB, "--innodb-file-per-table=0", "--debug-no-sync") as server:
        workloads.many(server, 10, most_rows=4)
        options = ["--threads", "20", "--server-memory-limit", "4Gi"]
        _, loaded = round_trip(128, server, "many", dump, *options)
        assert loaded.outcome["progress"]["tablesDone"] == 25_440
        assert checksums(server, "copy") == checksums(server, "many")


@pytest.mark.timeout(3600)
def test_ten_times_the_rows_take_no_more_memory(full, dump):
    peaks = []
    for scale in (1, 10) if full else (0.025, 0.25):
        with Server(MARIADB, "--innodb-buffer-pool-size=1G", "--innodb-log-file-size=1G") as server:
            workloads.bulk(server, scale)
            # A short job would end before it had widened to all of its threads.
            results = round_trip(30, server, "bulk", dump, "--threads", "1")
            assert results[1].outcome["progress"]["rows"] == scale * 2_000_000
        peaks.append([result.peak_rss for result in results])
        shutil.rmtree(dump)
    for small, large in zip(*peaks, strict=True):
        assert large < 1.1 * small


def test_a_row_larger_than_the_limit(flavor, full, dump):
    row, limit = (256, 128) if full else (64, 48)
    # Every slice rereads the row, which is slow unless the buffer pool holds it.
    with Server(flavor, "--max-allowed-packet=1G", "--innodb-buffer-pool-size=768M") as server:
        # The pattern's length is odd, so that slices in the wrong order would show.
        pattern = f"x'{bytes(range(256)).hex()}27'"
        server.execute(
            "CREATE DATABASE big",
            "CREATE TABLE big.t (id INT PRIMARY KEY, b LONGBLOB)",
            f"INSERT INTO big.t VALUES (1, 'a'), (2, REPEAT({pattern}, {row * MIB // 257 + 1}))",
        )
        round_trip(limit, server, "big", dump)
        assert assert_same(server, "big", server, "copy") == 2


@pytest.mark.parametrize("local_infile", ["ON", "OFF"])
def test_48_mib_is_enough_for_ordinary_rows(server, dump, local_infile):
    samples.shop(server, 20_000)
    with server.default("local_infile", local_infile):
        round_trip(48, server, "shop", dump, "--threads", "20", "--server-memory-limit", "4Gi")
    assert_same(server, "shop", server, "copy")


@pytest.fixture(params=["own-disk", "eager-disk"])
def dump_on_either_disk(dump, tmp_path, request):
    if request.param == "own-disk":
        yield dump
    else:
        with loop_disk(tmp_path, mebibytes=512, read_ahead_kib=8192) as disk:
            yield disk / "dump"


def test_files_do_not_pile_up_in_the_page_cache(dump_on_either_disk):
    dump = dump_on_either_disk

    def peak_usage(verb, *options):
        """In a cgroup so roomy that the kernel has no reason to drop anything."""
        line = command(verb, server, *options, "--memory-limit", "48Mi")
        with Cgroup(memory=1024 * MIB) as cgroup:
            job = subprocess.Popen(cgroup.wrap(line), env=server.env, stdout=subprocess.DEVNULL)
            peak = 0
            while job.poll() is None:
                peak = max(peak, int((cgroup.path / USAGE_FILE).read_text()))
                time.sleep(0.005)
        assert job.returncode == 0
        return peak

    with Server(MARIADB) as server:
        samples.shop(server, 60_000)
        assert peak_usage("dump", "-o", dump, "--compression", "none") < 48 * MIB
        assert sum(file.stat().st_size for file in dump.iterdir()) > 2 * 48 * MIB
        assert peak_usage("import", "-i", dump, "--rename", "shop=copy") < 48 * MIB


def test_limits_are_read_from_the_cgroup(server):
    def plan(**limits):
        options = ["--threads", "20", "--server-memory-limit", "4Gi", "--log-format", "json"]
        with Cgroup(**limits) as cgroup:
            printed = cgroup.run(command("plan", server, *options), env=server.env).stdout
        return json.loads(printed.splitlines()[-1])["plan"]

    samples.shop(server)
    small, large = plan(memory=48 * MIB), plan(memory=96 * MIB)
    assert small["limitedBy"] == large["limitedBy"] == "JobMemory"
    assert "the job's 48 MiB" in small["explanation"]
    assert small["threads"] < large["threads"]
    assert plan(memory=512 * MIB, cpus=0.5)["limitedBy"] == "JobCPU"


def test_a_limit_too_small_is_refused_and_the_one_named_works(server, dump):
    samples.shop(server, 10_000)
    for verb, *options in [
        ("dump", "-B", "shop", "-o", dump),
        ("import", "-i", dump, "--rename", "shop=copy"),
        ("analyze", "-B", "shop"),
    ]:
        refused = within(20, verb, server, *options).failed("MemoryLimitTooSmall", "the job's")
        assert len(refused.events) == 1  # It never started.
        within(limit_asked_for(refused), verb, server, *options).succeeded()
    assert_same(server, "shop", server, "copy")
