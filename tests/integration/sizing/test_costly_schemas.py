"""Ordinary schemas that cost a server much. It survives Headroom where it survives its own clients.

One round has few tables and small buffers, and limits to match. Only --full has the large sizes.
"""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pytest

from support.control import AMPLE, Clients, unreclaimable
from support.data import samples
from support.data.shapes import Shape, Tables, generate
from support.environment import MIB
from support.flavors import MARIADB, MYSQL, Flavor
from support.headroom import headroom
from support.rows import assert_same
from support.servers import Server
from support.trial import JOBS, Trial, a_tenth_more

pytestmark = pytest.mark.memory

SMALL_BUFFERS = ("--innodb-buffer-pool-size=24M", "--innodb-log-buffer-size=4M")

AUDITED = Tables("audited", columns=60, triggers=1)
COLUMNS = Tables("columns", columns=998)
INDEXED = Tables("indexed", columns=12, indexes=12)
DOCUMENTS = Tables("documents", json="objects", json_bytes=4 * MIB)
TEXTS = Tables("texts", rows=1500, fulltext=1)


@dataclass(frozen=True)
class Case:
    flavor: Flavor
    shape: Shape
    limit: int  # MiB


def small(flavor, limit, tables, **changes):
    shape = Shape((replace(tables, **changes),), SMALL_BUFFERS)
    return pytest.param(Case(flavor, shape, limit), id=f"{flavor}-{tables.name}-small")


def large(flavor, limit, tables, **changes):
    case = Case(flavor, Shape((replace(tables, **changes),)), limit)
    marks = [pytest.mark.full, pytest.mark.timeout(1800)]
    return pytest.param(case, id=f"{flavor}-{tables.name}-large", marks=marks)


def assert_survives(trial, limit):
    """The import runs even where the dump failed, so that one run shows both."""
    __tracebackhide__ = True
    trial.control("dump", limit)
    faults = {job: trial.headroom(job, limit).fault for job in ("dump", "import")}
    assert faults == {"dump": None, "import": None}


@pytest.fixture(
    scope="module",
    params=[
        small(MYSQL, 490, AUDITED, count=50),
        small(MYSQL, 548, COLUMNS, count=60),
        large(MYSQL, 1024, AUDITED, count=200),
        large(MYSQL, 1024, COLUMNS, count=150),
    ],
)
def costly_to_open(request, tmp_path_factory):
    """A trial whose source the control has filled, and its limit."""
    case = request.param
    with Trial(case.flavor, case.shape, tmp_path_factory.mktemp("shape")) as trial:
        trial.control("import", case.limit)
        yield trial, case.limit


@pytest.mark.parametrize("access", ["root", "reader"])
def test_tables_that_are_costly_to_open(costly_to_open, access):
    """A reader sees neither the triggers nor the server's memory."""
    trial, limit = costly_to_open
    trial.access = access
    assert_survives(trial, limit)


@pytest.mark.parametrize(
    "case",
    [
        small(MARIADB, 200, INDEXED, count=3, rows=50_000),
        small(MYSQL, 640, DOCUMENTS, count=4, rows=1),
        small(MARIADB, 192, TEXTS, count=8),
        large(MARIADB, 512, INDEXED, count=6, rows=100_000),
        large(MYSQL, 1024, DOCUMENTS, count=8, rows=2),
        large(MARIADB, 448, TEXTS, count=40),
    ],
)
def test_tables_that_are_costly_to_read_or_fill(case, tmp_path):
    with Trial(case.flavor, case.shape, tmp_path) as trial:
        trial.control("import", case.limit)
        assert_survives(trial, case.limit)


@pytest.mark.usually("mariadb")
@pytest.mark.parametrize("script", [False, pytest.param(True, marks=pytest.mark.full)])
def test_words_come_no_faster_than_a_tight_server_stores_them(flavor, script, tmp_path):
    """The server's own client leaves a backlog that is often larger than this limit allows."""
    with Trial(flavor, Shape((replace(TEXTS, rows=8000),), SMALL_BUFFERS), tmp_path) as trial:
        limit = round(trial.control("import").idle) + 110
        trial.headroom("import", limit, script=script).succeeded()


def test_hundreds_of_tables_without_transactions(tmp_path):
    """A lock on just those tables would keep each open a second time."""
    tables = Tables("plain", count=600, columns=12, indexes=3, options="ENGINE=Aria")
    shape = Shape((tables,), (*SMALL_BUFFERS, "--table-open-cache=64"))
    with Trial(MARIADB, shape, tmp_path) as trial:
        trial.control("import")
        trial.headroom("dump", round(trial.control("dump").peak) + 20).succeeded()


def test_audited_tables_whose_generated_values_a_dump_looks_at(tmp_path):
    """That opens each on another session, and so does reading its triggers."""
    tables = replace(AUDITED, count=12, columns=120, triggers=3, generated=2, timestamp=True)
    with Trial(
        MYSQL, Shape((tables,), (*SMALL_BUFFERS, "--performance-schema=OFF")), tmp_path
    ) as trial:
        trial.control("import")
        limit = a_tenth_more(trial.control("dump"))
        trial.headroom("dump", limit).succeeded()
        trial.prepare_step(limit).succeeded()


def test_a_table_of_thousands_of_partitions(tmp_path):
    tables = Tables("partitioned", rows=4000, columns=80, mixed_types=True, partitions=2000)
    with Trial(MARIADB, Shape((tables,), SMALL_BUFFERS), tmp_path) as trial:
        assert trial.faults_at_a_tenth_more() == []


@pytest.mark.full
@pytest.mark.parametrize(
    ("flavor", "count", "cache", "access"),
    [
        # The server's own tables push some out, and a second session would open them all anew.
        (MARIADB, 61, 64, "root"),
        # The triggers are hidden, and it is the catalog's queries that open the tables.
        (MARIADB, 80, 64, "reader"),
        # The control's queries of the catalog push each table out of the cache.
        (MYSQL, 40, 400, "root"),
    ],
    ids=str,
)
def test_costly_tables_that_fill_the_table_cache(flavor, count, cache, access, tmp_path):
    tables = replace(AUDITED, count=count, triggers=3)
    with Trial(
        flavor, Shape((tables,), (f"--table-open-cache={cache}",), access), tmp_path
    ) as trial:
        trial.control("import")
        trial.headroom("dump", a_tenth_more(trial.control("dump"))).succeeded()


@pytest.mark.full
@pytest.mark.parametrize("seed", [7079, 7097])
def test_documents_beside_many_tables_and_small_instruments(seed, tmp_path):
    """The first has room for its documents only before its tables. The second is not refused."""
    with Trial(MYSQL, generate(seed, "mysql"), tmp_path) as trial:
        trial.headroom("import", a_tenth_more(trial.control("import"))).succeeded()


def test_a_file_that_adds_its_indexes_after_the_rows(tmp_path):
    tables = replace(INDEXED, rows=100_000, indexes_last=True)
    with Trial(MARIADB, Shape((tables,)), tmp_path) as trial:
        limit = a_tenth_more(trial.control("import"))
        trial.headroom("import", limit, script=True).succeeded()


@contextmanager
def crowded(server, size):
    """Another client brings the server to that size. It leaves in time, for a job that waits."""
    missing = size - unreclaimable(server.cgroup)
    # The allocator gives blocks of over 32 MiB back to the kernel when they are freed.
    blocks = missing // (33 * MIB)
    connection = server.connect()
    for i in range(blocks):
        connection.cursor().execute(f"SET @held{i} = REPEAT(MD5({i}), {missing // blocks // 32})")
    leaving = threading.Timer(15, connection.close)
    leaving.start()
    try:
        yield
    finally:
        leaving.cancel()
        leaving.join()
        if connection.open:
            connection.close()


def test_wide_rows_spare_a_nearly_full_server_with_a_binary_log(tmp_path):
    """No control comes through this, so the import may give up. The server may not."""
    limit = 800
    settings = (*SMALL_BUFFERS, "--log-bin=binlog", "--performance-schema=ON")
    shape = Shape((Tables("wide", 2, 2, blob_bytes=24 * MIB),), settings)
    with Trial(MARIADB, shape, tmp_path) as trial:
        trial.control("import")
        run = trial.headroom("import", limit, beside=lambda s: crowded(s, limit * MIB * 85 // 100))
    assert not run.toll.killed
    if run.fault:
        run.result.failed("RowTooLarge")


def test_a_server_that_is_mostly_buffer_pool_gets_one_session_and_is_told_why(tmp_path):
    tables = Tables("orders", 4, 5000, columns=12, mixed_types=True, indexes=2)
    with Trial(MYSQL, Shape((tables,), ("--innodb-buffer-pool-size=1536M",)), tmp_path) as trial:
        for job in JOBS:
            trial.control(job, 2048)
        for job in reversed(JOBS):
            plan = trial.headroom(job, 2048).succeeded().outcome["plan"]
            assert plan["threads"] == 1
            assert "buffer pool" in plan["explanation"]


class CrampedServer(Server):
    """Its tmpdir holds 16 MiB. Only the server sees that mount, which ends with it."""

    def _command(self):
        folder = self.directory / "tmp"
        folder.mkdir(exist_ok=True)
        mount = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"'
        private = ["unshare", "--mount", "sh", "-c", mount, folder]
        return [*private, *super()._command(), f"--tmpdir={folder}"]


def test_a_table_larger_than_the_servers_tmpdir_gets_every_index(flavor, dump, tmp_path):
    rows, file = 80_000, tmp_path / "control.sql"
    # A cgroup takes root, as the mount does, so the test is skipped without it.
    with CrampedServer(flavor, memory_limit=AMPLE * MIB) as server:
        server.execute(
            "CREATE DATABASE shop",
            "CREATE DATABASE control",
            "CREATE TABLE shop.t (id INT PRIMARY KEY, a VARCHAR(140), b VARCHAR(140),"
            " KEY (a), KEY (b))",
            "INSERT INTO shop.t SELECT n, RPAD(LPAD(n, 6, 0), 140, MD5(n)),"
            f" RPAD(LPAD(n, 7, 0), 140, SHA1(n)) FROM {samples.numbers(rows)}",
        )
        Clients(flavor, server, "shop").dump(file)
        Clients(flavor, server, "control").load(file)
        file.unlink()

        headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
        options = ["-i", dump, "--rename", "shop=copy", "--max-attempts", "1"]
        headroom("import", server, *options).succeeded()
        assert assert_same(server, "shop", server, "copy") == rows
