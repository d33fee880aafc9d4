"""An INSERT is short for a nearby server and long for a distant one, and the rows are the same."""

import time

import pytest

from support.data import samples
from support.dump_tools import mysqldump
from support.faults.proxy import Refusal, relaying
from support.headroom import headroom, through
from support.rows import assert_same

ROWS = 20_000


def rows_per_insert(server, source, copy, delay):
    counts = []

    def look(statement):
        time.sleep(delay)
        if statement.startswith(f"INSERT INTO `{copy}`"):
            counts.append(statement.count("),(") + 1)
        return Refusal(1148, "not allowed") if statement.startswith("LOAD DATA") else None

    with relaying(server, look) as port:
        headroom("import", through(port, server), "-i", source, f"--rename=shop={copy}").succeeded()
    assert_same(server, "shop", server, copy)
    return counts


@pytest.mark.parametrize("kind", ["folder", "file"])
def test_a_longer_round_trip_gets_longer_statements(server, tmp_path, kind):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT AUTO_INCREMENT PRIMARY KEY, a INT, b INT)",
        "INSERT INTO shop.t VALUES " + ",".join(f"({n},1,2)" for n in range(1, ROWS + 1)),
    )
    source = tmp_path / kind
    if kind == "folder":
        headroom("dump", server, "-B", "shop", "-o", source).succeeded()
    else:
        mysqldump(server, source, "-B", "shop")
    near = rows_per_insert(server, source, "near", 0)
    far = rows_per_insert(server, source, "far", 0.005)
    assert sum(near) == sum(far) == ROWS
    assert 750 <= max(near) < max(far) == 4096


def test_a_statement_that_gives_some_ids_and_leaves_others_stays_whole(server, tmp_path):
    create = "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT)"
    values = ",".join(f"({'NULL' if n % 3 else -n - 1},{n})" for n in range(4000))
    statements = [create, f"INSERT INTO t VALUES {values}", "INSERT INTO t VALUES (NULL,-1)"]
    server.execute("CREATE DATABASE shop", "USE shop", *statements)
    file = tmp_path / "ids.sql"
    file.write_text(";\n".join(statements) + ";\n")
    headroom("import", server, "-i", file, "-D", "copy").succeeded()
    assert server.query("SELECT * FROM copy.t") == server.query("SELECT * FROM shop.t")


def test_a_lax_files_last_row_is_not_sent_alone(server, tmp_path):
    file = tmp_path / "lax.sql"
    file.write_text(
        "SET sql_mode = ''; CREATE TABLE t (a INT, b INT NOT NULL);\n"
        f"INSERT INTO t VALUES {'(1,1),' * 1000}(2,NULL);"
    )
    headroom("import", server, "-i", file, "-D", "copy").succeeded()
    assert server.query("SELECT COUNT(*), SUM(b) FROM copy.t") == [(1001, 1000)]


def test_the_first_batch_is_short_if_other_sessions_wait_for_it(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        f"CREATE TABLE shop.t SELECT n, REPEAT('x', 200) text FROM {samples.numbers(ROWS)}",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()

    def batches(threads):
        seen: list[str] = []
        with relaying(server, seen.append) as port:
            options = ["-i", dump, f"--rename=shop=copy{threads}", f"--threads={threads}"]
            headroom("import", through(port, server), *options).succeeded()
        return sum(each.startswith("LOAD DATA") and "`copy" in each for each in seen)

    assert (batches(1), batches(2)) == (1, 2)


def test_a_csv_file_of_one_batch_gets_ids_without_a_gap(server, tmp_path):
    server.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (id SERIAL, text TEXT)")
    (tmp_path / "t.csv").write_text("text\n" + ("x" * 150 + "\n") * ROWS)
    headroom("import", server, "-i", tmp_path / "t.csv", "--table", "shop.t").succeeded()
    assert server.query("SELECT COUNT(*), MAX(id) FROM shop.t") == [(ROWS, ROWS)]
