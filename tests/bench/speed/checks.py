"""Whether a timed run moved the right rows. Quicker than support.rows: the server does the sums."""

import zlib
from collections import defaultdict
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

import zstandard

from support.sql import SqlEndpoint, quote


class Summary(NamedTuple):
    indexes: set[tuple[str, ...]]
    rows: int
    checksum: int | None


def summarize(server: SqlEndpoint, database: str) -> dict[str, Summary]:
    values: dict[str, list[str]] = defaultdict(list)
    for table, column in server.query(
        "SELECT TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = %s"
        " ORDER BY TABLE_NAME, ORDINAL_POSITION",
        database,
    ):
        values[table].append(f"IFNULL(CAST({quote(column)} AS BINARY), 'null')")
    indexes = defaultdict(set)
    for table, *index in server.query(
        "SELECT TABLE_NAME, INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS"
        " WHERE TABLE_SCHEMA = %s",
        database,
    ):
        indexes[table].add(tuple(index))
    summary: dict[str, Summary] = {}
    with server.connect(database=database) as connection, connection.cursor() as cursor:
        for table, columns in values.items():
            row = f"CRC32(CONCAT_WS('|', {', '.join(columns)}))"
            cursor.execute(f"SELECT COUNT(*), SUM({row}) FROM {quote(table)}")
            summary[table] = Summary(indexes[table], *cursor.fetchall()[0])
    return summary


def sum_lines(dump: Path) -> tuple[int, int]:
    """The number of rows in a dump of Headroom's, which has one to a line, and their checksum."""
    count = total = 0
    for path in dump.glob("*.sql*"):
        with zstandard.open(path) if path.suffix == ".zst" else path.open("rb") as file:
            for line in BufferedReader(file, 1 << 20):
                if line.startswith(b"("):
                    count, total = count + 1, total + zlib.crc32(line[:-2])
    return count, total
