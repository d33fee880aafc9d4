import pytest

from support.rows import assert_same

TABLE = """CREATE TABLE t (
  f FLOAT, d DOUBLE, s VARCHAR(9), l VARCHAR(9) CHARACTER SET latin1, e ENUM('', 'a'), bits BIT(9),
  at TIMESTAMP(6) NULL, j JSON, g GEOMETRY, b LONGBLOB, hidden INT INVISIBLE)"""
ROWS = [
    """(1234567, 0.1, 'a', x'81', '', 1, '2024-01-01 00:00:00.000001', '[1]', POINT(1, 2),
        REPEAT('x', 200000))""",
    "(1, 1, NULL, '', 'a', 0, NULL, NULL, NULL, 'small')",
    "(1, 1, NULL, '', 'a', 0, NULL, NULL, NULL, 'small')",
]


@pytest.fixture
def twins(server):
    """Databases a and b, with the same rows in opposite orders."""
    for name, rows in [("a", ROWS), ("b", ROWS[::-1])]:
        server.execute(f"CREATE DATABASE {name}")
        server.execute(TABLE, f"INSERT INTO t VALUES {', '.join(rows)}", database=name)
    return server


def test_order_does_not_matter(twins):
    assert assert_same(twins, "a", twins, "b") == 3


@pytest.mark.parametrize(
    "change",
    [
        "f = 1234568",
        "d = 0.10000000000000002",
        "s = 'A'",
        "s = 'a '",
        "l = x'8d'",
        "e = 'not a member'",
        "bits = 257",
        "at = at + INTERVAL 1 MICROSECOND",
        "j = '[1.0]'",
        "g = POINT(1, 2.0000000000000004)",
        "b = CONCAT(REPEAT('x', 199999), 'y')",
        "b = NULL",
        "hidden = 0",
    ],
)
def test_the_smallest_change_to_a_value_is_found(twins, change):
    twins.execute("SET sql_mode = ''", f"UPDATE b.t SET {change} WHERE s = 'a'")
    with pytest.raises(AssertionError, match="(?s)rows of t differ.*missing 1 x.*extra 1 x"):
        assert_same(twins, "a", twins, "b")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE t SET s = '' WHERE s IS NULL", "missing 2 x"),
        ("DELETE FROM t WHERE s IS NULL LIMIT 1", "3 in the source, 2 in the copy"),
        (f"INSERT INTO t VALUES {ROWS[1]}, {ROWS[1]}", "extra 2 x"),
        ("ALTER TABLE t ADD KEY (f)", "definitions differ"),
        ("ALTER TABLE t MODIFY s VARCHAR(9) COLLATE utf8mb4_bin", "definitions differ"),
        ("DROP TABLE t", r"missing \['t'\]"),
        ("CREATE TABLE u (id INT)", r"extra \['u'\]"),
    ],
)
def test_a_change_to_a_table_is_found(twins, change, message):
    twins.execute(change, database="b")
    with pytest.raises(AssertionError, match=message):
        assert_same(twins, "a", twins, "b")


def test_two_empty_databases_prove_nothing(server):
    server.execute("CREATE DATABASE a", "CREATE DATABASE b")
    with pytest.raises(AssertionError, match="no table"):
        assert_same(server, "a", server, "b")
