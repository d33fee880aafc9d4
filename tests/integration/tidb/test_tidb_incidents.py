"""The three outages, at the limits under which TiDB's own tools cause them.

One round runs them small, to show that they work. Only --full has the sizes that kill.
"""

import itertools
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pymysql
import pytest

from support.data import workloads
from support.environment import MIB
from support.faults.http_proxy import relay, serving
from support.headroom import Running, headroom, manifest
from support.limited import within
from support.minio import Bucket, Minio, having
from support.peers import dumpling
from support.processes import wait_until
from support.rows import fingerprint
from support.statistics import analyzed_columns, assert_estimate_is_close, stored_sample
from support.tidb import Tidb

pytestmark = [pytest.mark.memory, pytest.mark.timeout(2400)]

JOB_LIMIT = 128  # MiB
A_TENTH = "c7 BETWEEN 'value 7 3' AND 'value 7 39'"


def told(tidb):
    return ["--server-memory-limit", f"{tidb.build.limit}Mi"]


@contextmanager
def limited(tidb, label):
    """Starts the server afresh under its limit. Yields a list that then holds its peak in MiB."""
    tidb.limit_to(tidb.build.limit)
    peak: list[int] = []
    with tidb.cgroup.sampling(0.02) as samples:
        yield peak
    peak.append(max(anon for _, anon in samples) // MIB)
    print(f"{tidb.build}, {label}: peak {peak[0]} MiB, {tidb.cgroup.oom_kills()} OOM kills")


def assert_alive(tidb):
    assert tidb.cgroup.oom_kills() == 0 and tidb.is_up()


def auto_analyze(tidb, on):
    if tidb.build.old:  # It has no switch, only hours.
        hour = (time.gmtime().tm_hour + 12) % 24
        start, end = ("00:00", "23:59") if on else (f"{hour:02}:00", f"{hour:02}:01")
        tidb.execute(
            f"SET GLOBAL tidb_auto_analyze_start_time = '{start} +0000', GLOBAL"
            f" tidb_auto_analyze_end_time = '{end} +0000'"
        )
    else:
        tidb.execute(f"SET GLOBAL tidb_enable_auto_analyze = {on}")


def rows_in(folder):
    """Each table's row count and the sum of its lines' hashes, from plain CSV files."""
    tables: dict[str, tuple[int, int]] = {}
    for file in folder.glob("*.csv"):
        lines = file.read_bytes().splitlines()[1:]
        name = file.name.rsplit(".", 2)[0]
        count, total = tables.get(name, (0, 0))
        tables[name] = (count + len(lines), total + sum(map(hash, lines)))
    return tables


@pytest.fixture(scope="module")
def ledger(build, full, tmp_path_factory):
    """A server with `ledger`, and its rows as Dumpling reads them."""
    with Tidb(build) as tidb:
        auto_analyze(tidb, on=False)  # Its work would count towards whichever dump met it.
        workloads.ledger(tidb, 1 if full else 0.02)
        folder = tmp_path_factory.mktemp("reference")
        dumpling(
            tidb, folder, "--database=ledger", "--filetype=csv", "--threads=2"
        ).check_returncode()
        rows = rows_in(folder)
        shutil.rmtree(folder)
        assert sum(count for count, _ in rows.values()) == (1_800_000 if full else 36_000)
        yield tidb, rows


CSV = ["--format", "csv", "--compression", "none", "--threads", "20"]


@pytest.mark.repeat(10)
def test_twenty_threads_spare_the_server(ledger, dump):
    tidb, rows = ledger
    with limited(tidb, "ledger, Headroom asked for 20 threads"):
        within(JOB_LIMIT, "dump", tidb, "-B", "ledger", "-o", dump, *CSV, *told(tidb)).succeeded()
    assert_alive(tidb)
    assert rows_in(dump) == rows


def test_twenty_threads_to_s3_end_exact_through_a_restart_of_minio(ledger, dump):
    tidb, rows = ledger
    files = itertools.count()
    with Minio() as minio:
        bucket, login = Bucket(minio), having(tidb, minio.keys)

        def respond(request):
            if request.name.endswith(".csv") and next(files) == 10:
                minio.kill()
                minio.start()
            return relay(request, minio.port)

        with serving(respond) as proxy, limited(tidb, "ledger to S3, asked for 20 threads"):
            url = bucket.url("dump", proxy)
            within(
                JOB_LIMIT, "dump", login, "-B", "ledger", "-o", url, *CSV, *told(tidb)
            ).succeeded()
        assert_alive(tidb)
        assert next(files) > 10
        assert rows_in(bucket.download(dump)) == rows

        with Tidb(tidb.build) as target:
            login = having(target, minio.keys)
            # The old build now and then drops a connection in a load of this size.
            for _ in range(3):
                loaded = within(JOB_LIMIT, "import", login, "-i", bucket.url(), "--threads", "20")
                if loaded.status != 75:
                    break
            loaded.succeeded()
            tidb.limit_to(16 * 1024)  # The judge reads whole tables.
            assert fingerprint(target, "ledger") == fingerprint(tidb, "ledger")


@pytest.mark.full
def test_dumplings_twenty_threads_kill_the_old_server(ledger, dump):
    """Whether one run does depends on when Go collects its garbage."""
    tidb, _ = ledger
    for _ in range(40 if tidb.build.old else 1):
        shutil.rmtree(dump, ignore_errors=True)
        with limited(tidb, "ledger, Dumpling with 20 threads"):
            done = dumpling(tidb, dump, "--database=ledger", "--filetype=csv", "--threads=20")
        if done.returncode != 0:
            break
    assert (tidb.cgroup.oom_kills() > 0, done.returncode != 0) == (tidb.build.old,) * 2


def test_thousands_of_tables_take_less_than_with_dumpling(ledger, full, dump):
    tidb, _ = ledger
    tidb.limit_to(16 * 1024)
    workloads.many(tidb, 1 if full else 0.02)
    with limited(tidb, "ledger and many, Dumpling with 4 threads") as theirs:
        dumpling(
            tidb, dump, "--database=ledger,many", "--filetype=csv", "--threads=4"
        ).check_returncode()
    rows = rows_in(dump)
    shutil.rmtree(dump)
    with limited(tidb, "ledger and many, Headroom asked for 20 threads") as ours:
        within(
            JOB_LIMIT, "dump", tidb, "-B", "ledger,many", "-o", dump, *CSV, *told(tidb)
        ).succeeded()
    assert_alive(tidb)
    assert len(manifest(dump)["tables"]) == 20 + (2544 if full else 50)
    assert rows_in(dump) == rows
    assert ours < theirs or not full


@pytest.fixture(scope="module")
def broad(build, full, tmp_path_factory):
    """A server into which another client has loaded `broad`, a dump of that, and its rows."""
    folder = tmp_path_factory.mktemp("broad")
    with Tidb(build) as tidb:
        auto_analyze(tidb, on=False)
        workloads.broad(tidb, 1 if full else 0.15)
        headroom("dump", tidb, "-B", "broad", "-o", folder).succeeded()
        yield tidb, folder, fingerprint(tidb, "broad")
    shutil.rmtree(folder)


@pytest.mark.full
def test_a_plain_analyze_kills_the_old_server_and_is_cancelled_by_the_new(broad):
    tidb, *_ = broad
    with limited(tidb, "broad, a plain ANALYZE"), pytest.raises(pymysql.Error) as failure:
        tidb.execute("ANALYZE TABLE broad.t")
    if tidb.build.old:
        wait_until(lambda: not tidb.running, "the server to die")
    assert (tidb.cgroup.oom_kills() > 0) == tidb.build.old
    assert tidb.build.old or "memory" in str(failure.value)


@pytest.mark.parametrize("piped", [False, True], ids=["file", "pipe"])
def test_an_sql_file_gets_its_sample_bounded(build, tmp_path, piped):
    columns = ", ".join(f"c{i} VARCHAR(20)" for i in range(100))
    rows = ",".join(f"({','.join([repr(f'value {n}')] * 100)})" for n in range(500))
    file = tmp_path / "broad.sql"
    file.write_text(f"CREATE TABLE t ({columns});\n" + f"INSERT INTO t VALUES {rows};\n" * 40)
    with Tidb(build) as tidb, file.open() as stdin:
        options = ["-i", "-" if piped else file, "-D", "broad", "--analyze=skip", *told(tidb)]
        headroom("import", tidb, *options, stdin=stdin).succeeded()
        assert 0 < stored_sample(tidb, "broad", "t") < 20_000
        assert tidb.value("SELECT COUNT(*) FROM broad.t") == 20_000


def test_broad_gets_statistics_and_auto_analyze_kills_nothing(broad, full):
    """Mostly waiting, so all three at once, each on a server of its own."""
    loaded, dump, rows = broad
    minute = 60 if full else 1

    def analyze(tidb):
        within(JOB_LIMIT, "analyze", tidb, "-B", "broad", *told(tidb)).succeeded()
        auto_analyze(tidb, on=True)

    def load(tidb):
        within(JOB_LIMIT, "import", tidb, "-i", dump, *told(tidb)).succeeded()

    def load_with_a_break(tidb):
        """As the operator suspends a job: it is stopped, and a new one goes on."""
        with Running("import", tidb, "-i", dump, "--memory-limit", "128Mi", *told(tidb)) as job:
            with suppress(AssertionError):  # A small import may end between two progress lines.
                job.wait_for(lambda progress: progress["rows"] >= rows["t"][0] * 0.45)
            job.process.send_signal(signal.SIGTERM)
            assert job.result().status == 75 or not full
        time.sleep(3 * minute)
        if full:
            assert tidb.value("SELECT COUNT(*) FROM broad.t") < rows["t"][0]
            jobs = tidb.query("SHOW ANALYZE STATUS")
            assert [
                job
                for job in jobs
                if job[1] == "t" and "auto analyze" in job[3] and "finished" in job
            ]
        load(tidb)

    def survive(scenario, tidb):
        with limited(tidb, f"broad, Headroom's {scenario.__name__}"):
            scenario(tidb)
            time.sleep(5 * minute)
        assert_alive(tidb)
        print(f"{tidb.build}, {scenario.__name__}: {stored_sample(tidb, 'broad', 't')} samples")
        assert analyzed_columns(tidb, "broad", "t") == 101
        assert_estimate_is_close(tidb, "broad.t", A_TENTH)
        assert fingerprint(tidb, "broad") == rows

    with Tidb(loaded.build) as first, Tidb(loaded.build) as second, ThreadPoolExecutor() as pool:
        list(pool.map(survive, [analyze, load, load_with_a_break], [loaded, first, second]))
