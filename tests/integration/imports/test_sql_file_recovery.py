"""An SQL file's statements and rows each take effect once, inside the job's memory."""

import itertools
import os
import random
import time
from contextlib import ExitStack

import pytest
import zstandard

from support.cgroups import Cgroup
from support.data import samples
from support.dump_tools import mysqldump
from support.environment import MIB
from support.faults.proxy import Refusal, Unanswered, relaying
from support.flavors import MARIADB
from support.headroom import Running, command, headroom, through
from support.limited import within
from support.processes import wait_until
from support.rows import assert_same
from support.servers import Server

TO_COPY = ["--rename", "shop=copy", "--memory-limit", "48Mi"]
ONCE = ["--max-attempts", "1"]


@pytest.fixture
def file(tmp_path):
    yield tmp_path / "dump.sql"
    (tmp_path / "dump.sql").unlink(missing_ok=True)


def dump_shop(server, file, engine="InnoDB", rows=20_000):
    """`log` has no key to catch a repeat, and has wide rows between its narrow ones."""
    samples.shop(server, rows)
    server.execute(
        f"ALTER TABLE shop.log MODIFY line MEDIUMTEXT, ENGINE = {engine}",
        "UPDATE shop.log SET line = REPEAT(line, 600) WHERE n % 3000 = 0",
    )
    return mysqldump(server, file, "-B", "shop")


def loaded(server, table="log"):
    listed = (
        "SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'copy' AND TABLE_NAME = %s"
    )
    return server.value(f"SELECT COUNT(*) FROM copy.{table}") if server.query(listed, table) else 0


def kill_while_loading(server, file, kill):
    before = loaded(server)
    with Running("import", server, "-i", file, *TO_COPY, *ONCE) as running:
        wait_until(lambda: loaded(server) > before, "rows to arrive", interval=0.001)
        time.sleep(random.uniform(0, 0.02))
        kill(running)
        assert running.result().status != 0


@pytest.mark.repeat(10)
@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
def test_sigkill_loses_and_repeats_nothing(server, file, engine):
    dump_shop(server, file, engine)
    for _ in range(2):
        kill_while_loading(server, file, lambda running: running.process.kill())
    result = headroom("import", server, "-i", file, *TO_COPY).succeeded()
    assert result.outcome["progress"]["rows"] == assert_same(server, "shop", server, "copy")


@pytest.mark.repeat(3)
def test_a_killed_server_loses_and_repeats_nothing(server, file):
    kill_while_loading(server, dump_shop(server, file), lambda _: server.kill())
    server.start()
    headroom("import", server, "-i", file, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")


@pytest.mark.repeat(5)
@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
@pytest.mark.usually("mariadb")
def test_overlapping_attempts_repeat_nothing(server, file, engine):
    dump_shop(server, file, engine)
    with ExitStack() as stack:
        rivals = [
            stack.enter_context(Running("import", server, "-i", file, *TO_COPY)) for _ in range(3)
        ]
        for rival in rivals:
            rival.result().succeeded()
    assert_same(server, "shop", server, "copy")


STEPS = """
    CREATE TABLE t (n INT);
    INSERT INTO t VALUES (1), (1);
    ALTER TABLE t ADD KEY (n);
    CREATE TABLE m (n INT) ENGINE = MyISAM;
    INSERT INTO m VALUES (1), (1);
    DROP TABLE t;
    CREATE TABLE t (n INT);
    CREATE TRIGGER more BEFORE INSERT ON t FOR EACH ROW SET NEW.n = NEW.n + 1;
    INSERT INTO t VALUES (5);
    ALTER TABLE t ADD KEY (n);
"""


@pytest.mark.usually("mariadb")
def test_each_reply_may_be_lost(server, file):
    """Every attempt loses the reply to the first change that no attempt has lost yet."""
    file.write_text(STEPS)
    server.execute("CREATE DATABASE reference")
    server.load(file, "reference")
    cuts = 0
    for lose_at in itertools.count():
        changes = itertools.count()

        def decide(statement, lose_at=lose_at, changes=changes):
            changing = statement.startswith(
                ("COMMIT", "INSERT INTO `copy`", "ALTER", "DROP", "CREATE T")
            )
            return Unanswered() if changing and next(changes) == lose_at else None

        options = ["-i", file, "-D", "copy", f"--run-id={lose_at}", *ONCE]
        with relaying(server, decide) as port:
            first = headroom("import", through(port, server), *options)
        headroom("import", server, *options).succeeded()
        assert_same(server, "reference", server, "copy")
        server.execute("DROP DATABASE copy")
        if first.status == 0:
            break
        cuts += 1
    assert cuts > 25


def test_a_quota_error_goes_on_with_smaller_statements(server, file):
    dump_shop(server, file, rows=2000)

    def decide(statement):
        too_long = statement.startswith("INSERT INTO `copy`") and len(statement) > 100_000
        return Refusal(1290, "running with the --max-session-mem-used option") if too_long else None

    with relaying(server, decide) as port:
        result = headroom("import", through(port, server), "-i", file, *TO_COPY).succeeded()
    assert "smaller batches" in result.notes
    assert result.outcome["progress"]["rows"] == assert_same(server, "shop", server, "copy")


def test_dropped_tables_void_the_checkpoint(server, file):
    dump_shop(server, file, rows=10)
    headroom("import", server, "-i", file, *TO_COPY).succeeded()
    server.execute("DROP TABLE copy.log")
    headroom("import", server, "-i", file, *TO_COPY).failed("TableMissing", "copy.log", "filter")
    server.execute("DROP DATABASE copy")
    headroom("import", server, "-i", file, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")


def test_a_pipe_is_not_read_twice(server, file):
    dump_shop(server, file, rows=10)

    def decide(statement):
        return Unanswered() if statement.startswith("INSERT INTO `copy`.`log`") else None

    with relaying(server, decide) as port, file.open("rb") as stdin:
        result = headroom("import", through(port, server), "-i", "-", *TO_COPY, stdin=stdin)
    result.failed("StorageFailed", "cannot be read again")


@pytest.mark.memory
@pytest.mark.timeout(3600)
def test_four_gigabytes_fit_in_64_mib_and_resume(full, file):
    rows = 400_000 if full else 10_000
    with Server(MARIADB, "--innodb-buffer-pool-size=1G", "--innodb-log-file-size=1G") as server:
        server.execute(
            "CREATE DATABASE shop",
            "CREATE TABLE shop.log (n INT, line TEXT)",
            "INSERT INTO shop.log SELECT seq DIV 2, REPEAT(MD5(seq DIV 2), 340)"
            f" FROM shop.seq_1_to_{rows}",
        )
        mysqldump(server, file, "-B", "shop")
        assert not full or file.stat().st_size > 4096 * MIB
        options = ["-i", file, "--rename", "shop=copy"]
        with Running("import", server, *options, "--memory-limit", "64Mi") as running:
            # The position also counts the statements before the rows.
            wait_until(lambda: done_rows(server) > rows // 4 + 50, "a quarter of the rows", 1800)
            running.process.kill()
        assert rows // 4 < loaded(server) < rows
        within(64, "import", server, *options).succeeded()
        [(_, source), (_, copy)] = server.query("CHECKSUM TABLE shop.log, copy.log")
        assert (loaded(server), copy) == (rows, source)


def done_rows(server):
    if not server.query("SHOW DATABASES LIKE 'copy'"):
        return 0
    return server.value("SELECT MAX(rows_done) DIV 2 FROM _headroom.import_files WHERE file = 0")


@pytest.mark.memory
def test_a_row_larger_than_the_job_is_streamed(server, file):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.files (id INT, content LONGBLOB)",
        f"INSERT INTO shop.files VALUES (1, REPEAT(x'{os.urandom(1024).hex()}', 80 * 1024))",
    )
    mysqldump(server, file, "-B", "shop")
    within(48, "import", server, "-i", file, "--rename", "shop=copy").succeeded()
    assert_same(server, "shop", server, "copy")


START = b"USE copy; CREATE TABLE t (s TEXT);\n"
ENDLESS = {
    "spaces": (b"", b" ", "16 MiB"),
    "comment": (b"-- ", b"x", "16 MiB"),
    "zeros": (b"", b"\0", "1 MiB"),
    "statement": (b"CREATE TABLE u (", b"(", "1 MiB"),
    "value": (b"INSERT INTO t VALUES ('", b"x", "quote at line 2"),
    "values": (b"INSERT INTO t VALUES (", b",", "4096 values"),
}


@pytest.mark.memory
@pytest.mark.parametrize("case", ENDLESS)
def test_a_bomb_meets_a_limit_and_is_not_retried(file, case):
    start, byte, limit = ENDLESS[case]
    frame = zstandard.compress(byte * 64 * MIB)
    file.write_bytes(zstandard.compress(START + start) + frame * 2000)  # 128 GB
    with Server(MARIADB) as server, Cgroup(memory=48 * MIB) as cgroup:
        done = cgroup.run(command("import", server, "-i", file), env=server.env)
        assert (done.returncode, done.oom_kills) == (1, 0)
        assert "dump.sql, line 2" in done.stdout and limit in done.stdout
        assert not server.query("SHOW DATABASES LIKE 'copy'")


@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_file_that_is_overwritten_after_its_check_is_noticed(server, file, keeps_time):
    file.write_text("CREATE TABLE t (n INT); INSERT INTO t VALUES (1);")
    os.utime(file, (1, 1))

    def decide(statement):
        if "GET_LOCK" in statement and "(1)" in file.read_text():
            file.write_text("CREATE TABLE t (n INT); INSERT INTO t VALUES (2);")
            os.utime(file, (1, 1 if keeps_time else 2))

    with relaying(server, decide) as port:
        result = headroom("import", through(port, server), "-i", file, "-D", "copy")
    result.failed("StorageFailed", "was written to")
    assert loaded(server, "t") == keeps_time

    file.write_text("CREATE TABLE t (n INT); INSERT INTO t VALUES (1);")
    if keeps_time:
        headroom("import", server, "-i", file, "-D", "copy").failed("TableExists")
    headroom("import", server, "-i", file, "-D", "copy", "--if-exists=replace").succeeded()
    assert server.query("SELECT n FROM copy.t") == [(1,)]
