"""An INSERT is short for a nearby server and long for a distant one, and the rows are the same."""

import time

import pytest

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
    values = ",".join(f"({'NULL' if n % 3 else 10 * n + 1},{n})" for n in range(4000))
    statements = [create, f"INSERT INTO t VALUES {values}", "INSERT INTO t VALUES (NULL,-1)"]
    server.execute("CREATE DATABASE shop", "USE shop", *statements)
    file = tmp_path / "ids.sql"
    file.write_text(";\n".join(statements) + ";\n")
    headroom("import", server, "-i", file, "-D", "copy").succeeded()
    assert server.query("SELECT * FROM copy.t") == server.query("SELECT * FROM shop.t")
