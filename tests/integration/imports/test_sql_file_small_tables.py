"""An SQL file's small tables share commits, and end as the client leaves them."""

import itertools

import pytest

from support.faults.proxy import Unanswered, relaying
from support.headroom import headroom, through
from support.rows import assert_same

TABLES = 96
# Each has a definition, and rows for it.
KINDS = [
    ("(n INT PRIMARY KEY, s TEXT)", "(1, 'a'), (2, NULL)"),
    ("(s TEXT, n INT AUTO_INCREMENT, PRIMARY KEY (n))", "('a', NULL), ('b', 0)"),
    ("(n INT PRIMARY KEY, d JSON)", "(1, '[1]')"),
    ("(n INT)", "(1), (1)"),
    ("(n INT PRIMARY KEY)", None),
    ("(n INT PRIMARY KEY, g INT AS (n + 1), e ENUM('x'))", "(1, DEFAULT, 'x')"),
    ("(n SERIAL, m INT PRIMARY KEY)", "(NULL, 4), (NULL, 2)"),
]


def script():
    """The time zone changes now and then, and some tables get a row at the very end."""
    lines = []
    for number in range(TABLES):
        definition, rows = KINDS[number % len(KINDS)]
        if number % 10 == 9:
            lines.append(f"SET time_zone = '+0{number // 10}:00';")
        if number % 10 in (8, 9):
            definition, rows = "(at TIMESTAMP PRIMARY KEY DEFAULT '2020-01-01')", "('2024-05-06')"
        lines.append(f"CREATE TABLE t{number} {definition};")
        if rows:
            lines.append(f"INSERT INTO t{number} VALUES {rows};")
    return "\n".join([*lines, "INSERT INTO t3 VALUES (7);", "INSERT INTO t4 VALUES (7);\n"])


@pytest.fixture
def options(server, tmp_path):
    file = tmp_path / "small.sql"
    file.write_text(script())
    server.execute("CREATE DATABASE reference")
    server.load(file, "reference")
    return ["-i", file, "-D", "copy"]


def test_they_share_commits_and_only_unusual_ones_are_described(server, options):
    sent: list[str] = []
    with relaying(server, sent.append) as port:
        result = headroom("import", through(port, server), *options).succeeded()
    assert result.outcome["progress"]["rows"] == assert_same(server, "reference", server, "copy")
    assert sent.count("COMMIT") < sum(text.startswith("INSERT INTO `copy`") for text in sent) * 0.75
    described = {text.split("`")[3] for text in sent if text.startswith("SHOW FULL COLUMNS")}
    assert described >= {"t5", "t6"} and not described & {"t0", "t1", "t2"}


@pytest.mark.parametrize(
    "start", ["CREATE TABLE `copy`", "INSERT INTO `copy`", "COMMIT", "ANALYZE"]
)
@pytest.mark.usually("mariadb")
def test_a_reply_that_is_lost_within_a_group_loses_and_repeats_nothing(server, options, start):
    # The ids that the server has given to a killed statement would leave a gap.
    file = options[1]
    file.write_text(
        script().replace("(NULL, 4), (NULL, 2)", "(1, 4)").replace("NULL), ('b', 0", "1")
    )
    server.execute("DROP DATABASE reference", "CREATE DATABASE reference")
    server.load(file, "reference")
    for lose_at in (8, 3, 4):
        seen = itertools.count()

        def decide(statement, lose_at=lose_at, seen=seen):
            return Unanswered() if statement.startswith(start) and next(seen) == lose_at else None

        with relaying(server, decide) as port:
            assert headroom("import", through(port, server), *options, "--max-attempts=1").status
    headroom("import", server, *options).succeeded()
    assert_same(server, "reference", server, "copy")


@pytest.mark.usually("mariadb")
def test_a_bad_row_within_a_group_is_named_and_costs_no_other_table_an_id(server, options):
    file = options[1]
    lines = file.read_text().splitlines()
    at = lines.index("INSERT INTO t44 VALUES (1, '[1]');")
    lines[at] = "INSERT INTO t44 VALUES (1, '[1]'), (1, NULL);"
    file.write_text("\n".join(lines))
    headroom("import", server, *options).failed("RowRejected", f"line {at + 1}")
    assert server.query("SELECT n FROM copy.t43") == [(1,), (2,)]
