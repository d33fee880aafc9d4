"""One SQL file loads on several sessions, with its indexes afterwards, and is the same for it."""

import random
import re
import threading
import time
from contextlib import suppress
from functools import partial

import pymysql
import pytest

from support.data import workloads
from support.dump_tools import mysqldump
from support.faults.proxy import Unanswered, relaying
from support.flavors import MYSQL
from support.headroom import Running, headroom, through
from support.processes import wait_until
from support.rows import assert_same, fingerprint

TO_COPY = ["--rename", "app=copy"]


@pytest.fixture(scope="module")
def app(shared_server, tmp_path_factory):
    """A dump of `app`, whose orders are just enough to defer its keys, and of some small tables."""
    with shared_server.tidying():
        workloads.app(shared_server, 50_000 / workloads.APP_ORDERS)
        for number in range(12):
            shared_server.execute(
                f"CREATE TABLE app.small{number} (n INT, KEY (n)) SELECT 1 n FROM app.users"
                f" LIMIT {number * 40}"
            )
        file = tmp_path_factory.mktemp("lanes") / "app.sql"
        yield mysqldump(shared_server, file, "-B", "app")
        file.unlink()


def test_rows_go_side_by_side_into_a_table_without_its_indexes(server, app):
    indexes: list[str] = []
    open_pieces, overlap = [0], threading.Event()

    def look(statement):
        if statement.startswith("INSERT INTO `copy`.`orders`") and not indexes:
            indexes.extend({row[2] for row in server.query("SHOW INDEX FROM copy.orders")})
        open_pieces[0] += statement == "START TRANSACTION"
        if open_pieces[0] > 1:
            overlap.set()
        if statement == "COMMIT" and open_pieces[0] > 0:
            overlap.wait(2 if indexes else 0)  # A slow build needs time to read the next piece.
            open_pieces[0] -= 1

    with relaying(server, look) as port:
        options = ["-i", app, *TO_COPY, "--verify", "rows"]
        result = headroom("import", through(port, server), *options).succeeded()
    assert overlap.is_set()
    assert set(indexes) == {"PRIMARY"} | (set() if server.flavor == MYSQL else {"number", "token"})
    assert result.outcome["progress"]["rows"] == assert_same(server, "app", server, "copy")
    assert not server.query("SELECT * FROM _headroom.import_indexes")


def position(server):
    with suppress(pymysql.MySQLError):
        return server.value("SELECT MAX(rows_done) FROM _headroom.import_files WHERE file = 0") or 0
    return 0


def has_moved(server, running, before):
    return running.process.poll() is not None or position(server) != before


# With ten repetitions on each server, that makes 200 kills and more.
@pytest.mark.repeat(10)
@pytest.mark.usually("mariadb")
def test_kills_at_any_moment_leave_it_exact(server, app, full):
    seed = random.randrange(1 << 32)
    print(f"seed {seed}")
    chance, kills = random.Random(seed), 0
    expected = fingerprint(server, "app")
    while kills < (10 if full else 3):
        server.execute(
            "SET foreign_key_checks = 0",
            "DROP DATABASE IF EXISTS copy",
            "DROP DATABASE IF EXISTS _headroom",
        )
        for _ in range(10 if full else 3):
            options = [
                "-i",
                app,
                *TO_COPY,
                f"--threads={chance.randint(2, 4)}",
                "--memory-limit=80Mi",
            ]
            before = position(server)
            with Running("import", server, *options) as running:
                wait_until(partial(has_moved, server, running, before), "a commit", interval=0.002)
                time.sleep(chance.expovariate(15))
                if running.process.poll() is not None:
                    break
                kills += 1
        headroom(
            "import", server, "-i", app, *TO_COPY, f"--threads={chance.randint(1, 4)}"
        ).succeeded()
        assert fingerprint(server, "copy") == expected
    assert_same(server, "app", server, "copy")


@pytest.mark.parametrize("marker", ["DROP FOREIGN KEY", "ADD KEY", "ADD CONSTRAINT"])
@pytest.mark.full
def test_a_lost_reply_to_a_change_of_keys_loses_no_key(server, app, marker):
    options = ["-i", app, *TO_COPY, "--max-attempts", "1"]
    with relaying(server, lambda sql: Unanswered() if marker in sql else None) as port:
        headroom("import", through(port, server), *options).failed("ServerLost", status=75)
    headroom("import", server, *options).succeeded()
    assert_same(server, "app", server, "copy")


@pytest.fixture
def load(server, tmp_path):
    def run(text, *options):
        (tmp_path / "script.sql").write_text(text)
        return headroom("import", server, "-i", tmp_path / "script.sql", "-D", "copy", *options)

    return run


def inserts(values):
    return "".join(f"INSERT INTO t VALUES ({value});\n" for value in values)


def test_of_two_rows_with_one_key_the_later_fails(server, load):
    """The first is near the end of one batch, and the second near the start of the next."""
    ids = [*range(1, 60_001)]
    ids[23_000] = ids[22_000]
    result = load(f"CREATE TABLE t (id INT PRIMARY KEY);\n{inserts(ids)}")
    result.failed("RowRejected", "Duplicate")
    lines = re.search(r"lines (\d+) to (\d+)", result.outcome["message"])
    assert lines and 22_002 < int(lines[1]) <= 23_002 <= int(lines[2])
    assert server.query("SELECT COUNT(*), MAX(id) FROM copy.t") == [(int(lines[1]) - 2,) * 2]


def test_a_unique_key_that_comes_afterwards_still_checks(server, load):
    rows = (f"{n}, {n % 59_999}" for n in range(60_000))
    result = load(f"CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE);\n{inserts(rows)}")
    result.failed("RowRejected", "Duplicate")


def test_ids_that_the_server_gives_follow_the_file(server, load):
    rows = (f"{n + 1 if n % 60_000 < 40_000 else 'NULL'}, {n + 1}" for n in range(120_000))
    load(f"CREATE TABLE t (id SERIAL, n INT);\n{inserts(rows)}").succeeded()
    assert server.value("SELECT SUM(id = n) FROM copy.t") == 120_000


def test_verify_rows_finds_a_value_that_is_not_the_files(server, load):
    table = "CREATE TABLE t (d DECIMAL(5,2), s CHAR(2) CHARSET latin1, at TIMESTAMP NULL);"
    row = "SET time_zone = '+02:00'; INSERT INTO t VALUES ({}, 'é', '2024-01-01 00:00:00');"
    rows = ["--verify", "rows", "--if-exists", "replace"]
    assert "every value" in load(table + row.format(1.5), *rows).succeeded().outcome["message"]
    load(table + row.format(1.005), *rows).failed("RowsDiffer", "other values than the dump in d")
    load(table + row.format("1 + 1"), *rows).failed("RowsDiffer", "line 1", "Counts")
    load(table + row.format("1 + 1"), "--if-exists", "replace").succeeded()
    load(f"{table} REPLACE INTO t VALUES ();", *rows).failed("InvalidSpec", "replaced", status=2)


def test_duplicates_in_a_table_of_the_files_own_are_skipped_and_counted(server, load):
    rows = (f"{n}, {n % 59_990}" for n in range(60_000))
    text = f"CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE);\n{inserts(rows)}"
    result = load(text, "--if-exists", "append", "--if-duplicate", "skip").succeeded()
    assert "10 skipped" in result.outcome["message"]
    assert server.query("SELECT COUNT(*), MAX(id) FROM copy.t") == [(59_990, 59_989)]


def test_a_foreign_key_follows_a_later_change_to_its_parent(server, load):
    load(
        "CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (1);\n"
        "CREATE TABLE t (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id));\n"
        f"{inserts(f'{n}, 1' for n in range(60_000))} ALTER TABLE p RENAME COLUMN id TO pid;"
    ).succeeded()
    assert "REFERENCES `p` (`pid`)" in server.query("SHOW CREATE TABLE copy.t")[0][1]
