"""The judge: do two databases hold the same tables, definitions and rows, bit for bit?

Rows are streamed and folded into sums of hashes, so their order does not matter, duplicates count,
and memory stays flat. `objects` gives the rest of a database, for the test to compare.
"""

import hashlib
import re
import reprlib
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from pymysql.cursors import SSCursor

from support.sql import Connection, SqlEndpoint, quote

Row = tuple[bytes | None, ...]

_BUCKETS = 4096  # To name differing rows, only one bucket has to be held in memory.
_LARGEST_FETCHED_VALUE = 1 << 16
_MAY_BE_LARGE = re.compile(r"(medium|long)(blob|text)|json|geom|(multi)?(point|linestring|polygon)")
_BRIEF = reprlib.Repr()
_BRIEF.maxtuple, _BRIEF.maxother = 40, 80


def _exact(column: str, column_type: str) -> str:
    """Select expressions that tell any two values of a column apart."""
    name = quote(column)
    if column_type.startswith(("float", "double")):
        return f"CAST({name} AS DOUBLE)"  # A FLOAT prints with six digits only.
    if column_type.startswith(("enum", "set")):
        return f"{name}, {name} + 0"  # The invalid value prints as the member '' does.
    if _MAY_BE_LARGE.match(column_type):
        large = f"LENGTH({name}) > {_LARGEST_FETCHED_VALUE}"
        return f"IF({large}, NULL, CAST({name} AS BINARY)), IF({large}, SHA2({name}, 256), NULL)"
    return name


def _hash(row: Row) -> int:
    return int.from_bytes(hashlib.blake2b(repr(row).encode(), digest_size=16).digest())


class _Database:
    """One side of the comparison, read as stored: no conversion of types or character sets."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._name = name
        with connection.cursor() as cursor:
            cursor.execute("SET character_set_results = NULL, time_zone = '+00:00', sql_mode = ''")

    def tables(self) -> set[str]:
        listed = self._stream(f"SHOW FULL TABLES FROM {quote(self._name)}")
        return {name.decode() for name, kind in listed if kind not in (b"VIEW", b"SEQUENCE")}

    def definition(self, table: str) -> str:
        [(_, definition)] = self._stream(f"SHOW CREATE TABLE {quote(self._name, table)}")
        # MySQL adds a column's character set, which the collation implies, to a recreated table.
        text: str = definition.decode(errors="backslashreplace")
        text = re.sub(r" CHARACTER SET \w+(?= COLLATE )", "", text)
        # TiDB prints the end of the ids that its instances have cached.
        if "TiDB" in str(self._connection.get_server_info()):
            return re.sub(r" AUTO_INCREMENT=\d+| /\*T!\[auto_rand_base\].*?\*/", "", text)
        return text

    def rows(self, table: str) -> Iterator[Row]:
        path = quote(self._name, table)
        columns = self._stream(f"SHOW COLUMNS FROM {path}")
        values = [_exact(name.decode(), kind.decode(errors="ignore")) for name, kind, *_ in columns]
        return self._stream(f"SELECT {', '.join(values)} FROM {path}")

    def digest(self, table: str) -> tuple[int, Counter[int]]:
        """The number of rows, and the sum of their hashes in each bucket."""
        count, sums = 0, Counter[int]()
        for value in map(_hash, self.rows(table)):
            count += 1
            sums[value % _BUCKETS] += value
        return count, sums

    def bucket(self, table: str, number: int) -> Counter[Row]:
        return Counter(row for row in self.rows(table) if _hash(row) % _BUCKETS == number)

    def _stream(self, statement: str) -> Iterator[Any]:
        with self._connection.cursor(SSCursor) as cursor:
            cursor.execute(statement)
            yield from iter(cursor.fetchone, None)


def _compare_rows(source: _Database, copy: _Database, table: str) -> int:
    __tracebackhide__ = True
    (count, sums), (copy_count, copy_sums) = source.digest(table), copy.digest(table)
    if (count, sums) == (copy_count, copy_sums):
        return count

    lines = [f"rows of {table} differ: {count} in the source, {copy_count} in the copy; such as"]
    for label, side, other, excess in [
        ("missing", source, copy, sums - copy_sums),
        ("extra", copy, source, copy_sums - sums),
    ]:
        if excess:
            number = min(excess)
            rows = side.bucket(table, number) - other.bucket(table, number)
            lines += [f"  {label} {n} x {_BRIEF.repr(row)}" for row, n in rows.most_common(3)]
    raise AssertionError("\n".join(lines))


def assert_same(
    source_server: SqlEndpoint,
    source_name: str,
    copy_server: SqlEndpoint,
    copy_name: str,
    *,
    tables: Collection[str] | None = None,
    definitions: bool = True,
) -> int:
    """Fails at the first difference between two databases, and returns the rows compared.

    The copy has to hold exactly `tables`, by default all of the source's, and at least one.
    Pass `definitions=False` between different kinds of server, which print them differently.
    """
    __tracebackhide__ = True
    raw: dict[str, Any] = {"conv": {}, "use_unicode": False}
    with source_server.connect(**raw) as first, copy_server.connect(**raw) as second:
        source, copy = _Database(first, source_name), _Database(second, copy_name)
        expected, found = source.tables() if tables is None else set(tables), copy.tables()
        assert expected, f"{source_name} has no table to compare"
        assert expected == found, (
            f"tables differ: missing {sorted(expected - found)}, extra {sorted(found - expected)}"
        )
        for table in sorted(expected) if definitions else ():
            original, copied = source.definition(table), copy.definition(table)
            assert original == copied, f"definitions differ:\n{original}\n{copied}"
        return sum(_compare_rows(source, copy, table) for table in sorted(expected))


def fingerprint(server: SqlEndpoint, name: str) -> dict[str, tuple[int, int]]:
    """Each table's row count and sum of row hashes, to judge many copies of one source."""
    with server.connect(conv={}, use_unicode=False) as connection:
        database = _Database(connection, name)
        digests = {table: database.digest(table) for table in database.tables()}
    assert digests, f"{name} has no table"
    return {table: (count, sums.total()) for table, (count, sums) in digests.items()}


def objects(server: SqlEndpoint, name: str) -> dict[str, str]:
    """Views, routines, triggers and events, as the catalog has them, less the database's name."""
    sources = {
        "view": "TABLE_NAME, VIEW_DEFINITION, CHECK_OPTION, DEFINER, SECURITY_TYPE"
        " FROM information_schema.VIEWS WHERE TABLE_SCHEMA",
        "routine": "CONCAT(ROUTINE_TYPE, ' ', ROUTINE_NAME), ROUTINE_DEFINITION,"
        " DTD_IDENTIFIER, DEFINER,"
        " SQL_MODE, COLLATION_CONNECTION, ROUTINE_COMMENT, IS_DETERMINISTIC"
        " FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA",
        "trigger": "TRIGGER_NAME, EVENT_OBJECT_TABLE, ACTION_TIMING, EVENT_MANIPULATION,"
        " ACTION_ORDER,"
        " ACTION_STATEMENT, DEFINER, SQL_MODE FROM information_schema.TRIGGERS WHERE"
        " TRIGGER_SCHEMA",
        "event": "EVENT_NAME, EVENT_DEFINITION, INTERVAL_VALUE, STARTS, TIME_ZONE, DEFINER,"
        " SQL_MODE"
        " FROM information_schema.EVENTS WHERE EVENT_SCHEMA",
    }
    return {
        f"{kind} {row[0]}": re.sub(rf"`?\b{name}`?\.(?:`(\w+)`)?", r"\1", repr(row[1:]))
        for kind, source in sources.items()
        for row in server.query(f"SELECT {source} = %s", name)
    }


def objects_as_over_tcp(server: SqlEndpoint, name: str) -> dict[str, str]:
    """The same, with the definer that root is by TCP in place of the one by the socket."""
    found = objects(server, name)
    return {key: value.replace("root@localhost", "root@%") for key, value in found.items()}
