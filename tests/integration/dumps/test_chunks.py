"""A table is cut by its bytes, whatever its key, and no chunk rereads the ones before it."""

import pytest

from support.data import samples
from support.faults.proxy import relaying
from support.headroom import headroom, manifest, through
from support.rows import assert_same

ROWS = 7000  # Of 5.7 KB, which makes two and a half of the smallest chunks.
MEMBERS = ", ".join(f"'m{999 - n}'" for n in range(700))

# The key's columns and what follows them, and their values in row n.
KEYS = {
    "extreme": ("k BIGINT UNSIGNED PRIMARY KEY)", "IF(n % 2, 18446744073709551615 - n, n)"),
    "sparse": (
        "k BIGINT PRIMARY KEY)",
        "IF(n, (n - 3500) * 2600000000000000, -9223372036854775808)",
    ),
    "dense": ("k INT PRIMARY KEY)", "n - 3000"),
    "topmost": ("k BIGINT UNSIGNED PRIMARY KEY)", "18446744073709551615 - n"),
    "islands": ("k BIGINT PRIMARY KEY)", "n DIV 2000 * 1000000000 + n"),
    "skewed": ("a INT, k VARCHAR(20), PRIMARY KEY (a, k))", "n > 10, LEFT(MD5(n), 20)"),
    "cased": (
        "k VARCHAR(40) CHARACTER SET latin1 PRIMARY KEY)",
        "CONCAT(ELT(n % 3 + 1, 'é', 'E', 'z'), n)",
    ),
    "bytes": ("k VARBINARY(16) NOT NULL UNIQUE)", "UNHEX(MD5(n))"),
    "times": ("k DATETIME(6) PRIMARY KEY)", "'2020-01-01' + INTERVAL n MICROSECOND"),
    "nullable": (
        "a INT, k INT, UNIQUE (a, k))",
        "IF(n % 50 = 0, NULL, n DIV 9), IF(n % 70 = 1, NULL, n)",
    ),
    "listed": (f"a ENUM({MEMBERS}), k INT, PRIMARY KEY (a, k))", "n % 701, n"),
    "subpartitioned": (
        "k INT) PARTITION BY LIST (k % 2) SUBPARTITION BY KEY (k) SUBPARTITIONS 3"
        " (PARTITION even VALUES IN (0), PARTITION odd VALUES IN (1))",
        "n",
    ),
    "keyless": ("k INT)", "n % 2"),
}


def rows_read(server):
    return sum(int(value) for _, value in server.query("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.usually("mysql")
def test_any_key(server, dump, kind):
    key, values = KEYS[kind]
    server.execute(
        "CREATE DATABASE cut",
        "SET sql_mode = ''",  # For an ENUM's error value.
        f"CREATE TABLE cut.t (pad VARCHAR(6000) CHARACTER SET ascii NOT NULL, {key}",
        f"INSERT INTO cut.t SELECT REPEAT(MD5(n), 180), {values} FROM {samples.numbers(ROWS)}",
        "ANALYZE TABLE cut.t",
    )
    before, smallest_buffers = rows_read(server), ["--memory-limit", "48Mi", "--threads", "8"]
    headroom("dump", server, "-B", "cut", "-o", dump, *smallest_buffers).succeeded()
    # Once to find the boundaries, once for the rows, once for a key's NULLs; and the catalog.
    # Dense integers need no search for the boundaries.
    passes = {"nullable": 4.2, "dense": 2.4, "listed": 2.7}.get(kind, 3.3)
    assert rows_read(server) - before < passes * ROWS

    names = [file["name"] for file in manifest(dump)["tables"][0]["files"]]
    chunks = {name.split(".")[2][:9] for name in names}
    assert 2 <= len(names) <= 8
    assert len(chunks) == (1 if kind == "keyless" else len(names))
    headroom("import", server, "-i", dump, "--rename", "cut=copy").succeeded()
    assert assert_same(server, "cut", server, "copy") == ROWS


ESTIMATED_KEYS = {
    "hexadecimal": ("k CHAR(32) PRIMARY KEY)", "MD5(n)"),
    "prefixed": (
        "k CHAR(40) CHARACTER SET ascii COLLATE ascii_bin PRIMARY KEY)",
        "CONCAT('user-', UPPER(MD5(n)))",
    ),
    "binary": ("k BINARY(16) PRIMARY KEY)", "UNHEX(MD5(n))"),
    "composite": ("a BIGINT, k INT, PRIMARY KEY (a, k))", "(n DIV 9 - 8000) * 1000000000000000, n"),
}


@pytest.mark.parametrize("kind", [*ESTIMATED_KEYS, "cased", "skewed"])
@pytest.mark.usually("mysql")
def test_a_large_table_is_cut_by_estimates_where_its_key_allows(server, dump, kind):
    key, values = (KEYS | ESTIMATED_KEYS)[kind]
    # Statistics miss a row on each page, and must count over five chunks.
    rows, closed_ranges = 140_000, []
    server.execute(
        "CREATE DATABASE cut",
        f"CREATE TABLE cut.t (pad VARCHAR(6000) CHARACTER SET ascii NOT NULL, {key}",
        f"INSERT INTO cut.t SELECT REPEAT(MD5(n), 30), {values} FROM {samples.numbers(rows)}",
        "ANALYZE TABLE cut.t",
    )

    def note(statement):
        if statement.startswith("SELECT t.`pad`") and " LIMIT " not in statement:
            closed_ranges.append(statement)

    before, smallest_buffers = rows_read(server), ["--memory-limit", "48Mi", "--threads", "8"]
    with relaying(server, note) as port:
        options = ["-B", "cut", "-o", dump, *smallest_buffers]
        headroom("dump", through(port, server), *options).succeeded()
    assert rows_read(server) - before < 1.3 * rows
    assert len(closed_ranges) >= 3 or kind not in ESTIMATED_KEYS
    files = manifest(dump)["tables"][0]["files"]
    assert 4 <= len({file["name"].split(".")[2][:9] for file in files}) <= 24
    headroom("import", server, "-i", dump, "--rename", "cut=copy").succeeded()
    assert assert_same(server, "cut", server, "copy") == rows


def test_a_large_table_whose_statistics_count_no_row_is_cut(server, dump):
    server.execute(
        "CREATE DATABASE cut",
        "CREATE TABLE cut.t (k INT PRIMARY KEY, pad VARCHAR(6000) CHARACTER SET ascii)"
        " STATS_AUTO_RECALC = 0",
        f"INSERT INTO cut.t SELECT n, REPEAT(MD5(n), 180) FROM {samples.numbers(ROWS)}",
        "ANALYZE TABLE cut.t",
        "UPDATE mysql.innodb_table_stats SET n_rows = 0 WHERE database_name = 'cut'",
        "FLUSH TABLE cut.t",
    )
    before, smallest_buffers = rows_read(server), ["--memory-limit", "48Mi", "--threads", "8"]
    headroom("dump", server, "-B", "cut", "-o", dump, *smallest_buffers).succeeded()
    assert rows_read(server) - before < 3 * ROWS
    files = manifest(dump)["tables"][0]["files"]
    assert sum(file["rows"] for file in files) == ROWS
    assert max(file["rows"] for file in files) < ROWS / 2


def test_a_table_that_outgrew_its_statistics_is_read_whole(server, dump):
    server.execute("CREATE DATABASE cut", "CREATE TABLE cut.t (k INT PRIMARY KEY)")
    statements = []

    def fill_after_the_catalog_is_read(statement):
        if "REPEATABLE READ" in statement and statement not in statements:
            server.execute(f"INSERT INTO cut.t SELECT n FROM {samples.numbers(ROWS)}")
        statements.append(statement)

    with relaying(server, fill_after_the_catalog_is_read) as port:
        headroom("dump", through(port, server), "-B", "cut", "-o", dump).succeeded()
    reads = [each for each in statements if "FORCE INDEX" in each and "OFFSET" not in each]
    assert ["LIMIT" in read for read in reads] == [True, False]
    headroom("import", server, "-i", dump, "--rename", "cut=copy").succeeded()
    assert assert_same(server, "cut", server, "copy") == ROWS
