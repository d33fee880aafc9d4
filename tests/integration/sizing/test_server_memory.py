"""Asked for 20 threads on wide rows, Headroom spares a server that 20 plain readers kill."""

import shutil
from contextlib import contextmanager

import pytest

from bench.speed.checks import sum_lines
from support.data import workloads
from support.environment import MIB
from support.flavors import MARIADB, MYSQL
from support.headroom import NO_PROGRAMS, account, manifest
from support.limited import within
from support.neighbours import read_ungoverned
from support.processes import wait_until
from support.rows import fingerprint
from support.servers import Server

pytestmark = pytest.mark.memory

# In MiB.
JOB_LIMIT = 128
DUMP_LIMIT = {MYSQL: 832, MARIADB: 384}
IMPORT_LIMIT = {MYSQL: 1152, MARIADB: 512}

# Enough for 20 threads, but not to set a quota on MySQL or to see its memory.
ORDINARY = ["SELECT, LOCK TABLES ON wide.*", "ALL ON copy.*", "ALL ON _headroom.*"]


class Wide:
    """A server with a database `wide`, and the dump of it that the import tests prove exact."""

    def __init__(self, server, folder):
        self.server, self.reference, self._limit = server, folder, None
        self.rows = fingerprint(server, "wide")
        self.dump(server, folder)

    @contextmanager
    def surviving(self, limits, *settings):
        server, limit = self.server, limits[self.server.flavor]
        server.restart(*settings, memory_limit=limit * MIB)
        self._limit = limit
        with server.cgroup.sampling(0.02) as samples:
            yield
        print(f"server within {limit} MiB: peak {max(anon for _, anon in samples) // MIB} MiB")
        assert server.running and server.cgroup.oom_kills() == 0

    def dump(self, login, folder, tell_limit=True):
        options = ["-B", "wide", "-o", folder, *NO_PROGRAMS]
        with self.surviving(DUMP_LIMIT):
            return self._run("dump", login, options, tell_limit)

    def import_exactly(self, login, folder, *settings, tell_limit=True):
        options = ["-i", folder, "--rename", "wide=copy"]
        with self.surviving(IMPORT_LIMIT, *settings):
            self.server.execute("DROP DATABASE IF EXISTS copy")
            plan = self._run("import", login, options, tell_limit)
        assert fingerprint(self.server, "copy") == self.rows
        return plan

    def _run(self, verb, login, options, tell_limit):
        told = ["--server-memory-limit", f"{self._limit}Mi"] if tell_limit else []
        result = within(JOB_LIMIT, verb, login, *options, *told, "--threads", "20").succeeded()
        assert result.outcome["reason"] == "Succeeded"
        assert result.outcome["plan"]["threads"] > 1
        return result.outcome["plan"]


@pytest.fixture(scope="module")
def wide(flavor, full, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    with Server(flavor) as server:
        workloads.wide(server, 1 if full else 0.2)
        yield Wide(server, folder)
    shutil.rmtree(folder)


@pytest.fixture
def login(wide, who):
    if who == "root":
        yield wide.server
        return
    with account(wide.server, *ORDINARY) as ordinary:
        yield ordinary


def tables_without_files(dump):
    return [table | {"files": None} for table in manifest(dump)["tables"]]


@pytest.mark.repeat(10)
@pytest.mark.parametrize("who", ["root", "ordinary"])
def test_the_server_survives_a_dump(wide, login, dump):
    wide.dump(login, dump)
    # Where a table is cut into files follows the server's statistics, which may change.
    assert tables_without_files(dump) == tables_without_files(wide.reference)
    rows, checksum = sum_lines(dump)
    assert (rows, checksum) == sum_lines(wide.reference)
    assert rows == sum(count for count, _ in wide.rows.values())


@pytest.mark.repeat(5)  # Ten for each account, and ten for each way to load.
@pytest.mark.parametrize("local_infile", ["ON", "OFF"])
@pytest.mark.parametrize("who", ["root", "ordinary"])
def test_the_server_survives_an_import(wide, login, local_infile):
    wide.import_exactly(login, wide.reference, f"--local-infile={local_infile}")


def test_the_server_survives_without_its_limit_being_known(wide, dump):
    assert wide.dump(wide.server, dump, tell_limit=False)["limitedBy"] == "ServerMemoryUnknown"
    wide.import_exactly(wide.server, dump, tell_limit=False)


def test_twenty_plain_readers_kill_the_same_server(wide):
    server = wide.server
    server.restart(memory_limit=DUMP_LIMIT[server.flavor] * MIB)
    read_ungoverned(server, "wide")
    assert server.cgroup.oom_kills() > 0
    wait_until(lambda: not server.running, "the server to die")


def test_sessions_do_not_each_leave_a_wide_row_in_the_servers_allocator(flavor, dump):
    """Rows under 32 MiB stay in the arena of the thread that freed them, one after the other."""
    with Server(flavor) as server:
        server.execute(
            "CREATE DATABASE wide",
            *(
                f"CREATE TABLE wide.w{i} (id INT PRIMARY KEY, b LONGBLOB)"
                f" SELECT 1 id, REPEAT(MD5({i}), {20 * MIB // 32}) b"
                for i in range(16)
            ),
        )
        source = Wide(server, dump)
        source.import_exactly(server, dump, "--local-infile=OFF")
