"""Writes a shape as the file that mysqldump would make of it.

Loading that file both fills a source and is the control of an import, which saves filling twice.
"""

import base64
import hashlib
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from support.data.shapes import Kind, Shape, Tables

AUDIT = "audit"

_STATEMENT_BYTES = 1_046_528  # mysqldump's net_buffer_length.
_PREAMBLE = [
    "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO'",
    "SET unique_checks = 0, foreign_key_checks = 0",
]

# A type, and the literal that it makes of a number.
_TYPES: list[tuple[str, Callable[[int], str]]] = [
    ("INT", str),
    ("VARCHAR(16)", lambda n: f"'é\\'{n:x}\\n'"),
    ("BIGINT", lambda n: str(n * 1_000_000_007) if n % 11 else "NULL"),
    ("DATETIME", lambda n: f"'20{n % 90 + 10}-03-{n % 19 + 10} 12:{n % 49 + 10}:00'"),
    ("DECIMAL(12,2)", lambda n: f"{n}.25"),
    ("DOUBLE", lambda n: f"{n}.1"),
]


@dataclass(frozen=True)
class _Column:
    name: str
    definition: str
    literal: Callable[[int], str]


def _document(structure: str, size: int, n: int) -> str:
    if structure == "objects":
        item = f'{{"a": {n % 900 + 100}, "b": true}}'
    elif structure == "numbers":
        item = str(n % 90 + 10)
    elif structure == "deep":
        item = '{"k": [' * 14 + str(n) + "]}" * 14  # MariaDB allows 32 levels.
    else:
        item = f'"{_noise(n, size // 4)}"'
    return "'[" + ", ".join([item] * max(1, round(size / (len(item) + 2)))) + "]'"


def _noise(n: int, size: int) -> str:
    return base64.b64encode(Random(n).randbytes(size * 3 // 4)).decode()


def _words(n: int) -> str:
    """Most of them are new, which is what fills a full-text index's cache."""
    return repr(hashlib.shake_128(str(n).encode()).digest(160).hex(" ", 4))


def _columns(tables: Tables, kind: Kind) -> list[_Column]:
    """The stored columns that follow the id and the table's number."""
    comment = f" COMMENT '{'x' * tables.comment_bytes}'" if tables.comment_bytes else ""
    types = _TYPES if tables.mixed_types else _TYPES[:1]
    columns = []
    for i in range(tables.columns):
        name, literal = types[i % len(types)]
        columns.append(_Column(f"c{i}", name + comment, literal))
    columns += [
        _Column(f"f{i}", "INT", lambda n: str(n % tables.rows)) for i in range(tables.foreign_keys)
    ]
    columns += [_Column(f"text{i}", "TEXT", _words) for i in range(tables.fulltext)]
    if tables.timestamp:
        columns.append(_Column("at", "TIMESTAMP NULL", lambda n: f"FROM_UNIXTIME({n + 1})"))
    if tables.json:
        columns.append(
            _Column("doc", "JSON", lambda n: _document(tables.json, tables.json_bytes, n))
        )
    if tables.blob_bytes:
        columns.append(_Column("body", "LONGBLOB", lambda n: f"'{_noise(n, tables.blob_bytes)}'"))
    if tables.members:
        members = [f"'member {i}'" for i in range(tables.members)]
        for name, listed in ("ENUM", members), ("SET", members[:64]):
            definition = f"{name}({','.join(listed)})"
            columns.append(_Column(f"of_{name.lower()}", definition, lambda n: members[n % 64]))
    if tables.spatial:
        definition = "POINT NOT NULL" + (" SRID 0" if kind == "mysql" else "")
        columns.append(_Column("place", definition, lambda n: f"POINT({n % 997},{n % 991})"))
    return columns


def _index(tables: Tables, i: int) -> str:
    first, second, third = (f"c{(i + step) % tables.columns}" for step in range(3))
    if not tables.mixed_indexes or i % 4 == 0:
        return f"KEY k{i} ({first})"
    if tables.mixed_types and i % tables.columns % len(_TYPES) == 1:
        return f"KEY k{i} ({first}(5))"
    if i % 4 == 2:
        return f"UNIQUE KEY k{i} ({first}, id)"
    return f"KEY k{i} ({first}, {second}, {third})"


def _partitioning(tables: Tables) -> str:
    if not tables.partitions:
        return ""
    if not tables.by_range:
        return f"PARTITION BY HASH (id) PARTITIONS {tables.partitions}"
    step = tables.rows // tables.partitions + 1
    ranges = (
        f"PARTITION p{i} VALUES LESS THAN ({(i + 1) * step})" for i in range(tables.partitions)
    )
    return f"PARTITION BY RANGE (id) ({', '.join(ranges)})"


def _create(tables: Tables, number: int, columns: list[_Column]) -> str:
    names = tables.names
    parts = [f"id {'CHAR(36)' if tables.key == 'uuid' else 'INT'} NOT NULL", "number INT NOT NULL"]
    parts += [f"{column.name} {column.definition}" for column in columns]
    parts += [
        f"g{i} BIGINT AS (IF(c0 > {i}, c0 % {i + 2}, number + {i}) * 3 + LENGTH(CONCAT(c0, 'x')))"
        + (" VIRTUAL" if i % 3 else " STORED")
        for i in range(tables.generated)
    ]
    if tables.key != "none":
        parts.append(f"PRIMARY KEY ({'number, id' if tables.key == 'composite' else 'id'})")
    if not tables.indexes_last:
        parts += [_index(tables, i) for i in range(tables.indexes)]
    parts += [f"FULLTEXT KEY words{i} (text{i})" for i in range(tables.fulltext)]
    parts += ["SPATIAL KEY near (place)"] * tables.spatial
    for i in range(min(tables.foreign_keys, number)):
        parts.append(f"KEY link{i} (f{i})")
        parts.append(
            f"CONSTRAINT {names[number]}_link{i:02} FOREIGN KEY (f{i})"
            f" REFERENCES {names[number - i - 1]} (id)"
        )
    parts += [
        f"CONSTRAINT {names[number]}_check{i:03} CHECK"
        f" (c0 BETWEEN 0 AND {2_000_000 + i} AND number NOT IN (-1, -2, -{i + 3}) OR c0 IS NULL)"
        for i in range(tables.checks)
    ]
    body = ",\n  ".join(parts)
    return f"CREATE TABLE {names[number]} (\n  {body}\n) {tables.options} {_partitioning(tables)}"


def _values(tables: Tables, columns: list[_Column]) -> list[str]:
    """Each row's literals for the columns. The tables share them, and differ in their numbers."""
    cells = [
        map(
            column.literal,
            [(row + 1) * (611_953 + 7919 * i) % 1_000_003 for row in range(tables.rows)],
        )
        for i, column in enumerate(columns)
    ]
    return [",".join(row) for row in zip(*cells, strict=True)]


def _id(tables: Tables, row: int) -> str:
    if tables.key != "uuid":
        return str(row)
    return f"'{uuid.UUID(int=(row << 100) + row * 0x9E3779B97F4A7C15F39CC0605)}'"


def _inserts(table: str, rows: Iterable[str]) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for row in rows:
        if batch and size + len(row) > _STATEMENT_BYTES:
            yield f"INSERT INTO {table} VALUES {','.join(batch)}"
            batch, size = [], 0
        batch.append(row)
        size += len(row) + 1
    if batch:
        yield f"INSERT INTO {table} VALUES {','.join(batch)}"


def _triggers(tables: Tables, table: str) -> Iterator[str]:
    """The one on INSERT would leave rows in the audit table if a load fired it."""
    for event in ["UPDATE", "INSERT", "DELETE"][: tables.triggers]:
        steps = []
        for name in (f"c{i}" for i in range(tables.columns)):
            old = "NULL" if event == "INSERT" else f"OLD.{name}"
            new = "NULL" if event == "DELETE" else f"NEW.{name}"
            steps.append(
                f"IF NOT ({old} <=> {new}) THEN"
                f" INSERT INTO {AUDIT} VALUES ('{table}', '{name}', {old}, {new}); END IF;"
            )
        yield (
            f"CREATE TRIGGER {table}_{event.lower()} AFTER {event} ON {table} FOR EACH ROW"
            f" BEGIN {' '.join(steps)} END"
        )


def _statements(shape: Shape, kind: Kind) -> Iterator[str]:
    yield from _PREAMBLE
    if any(tables.triggers for tables in shape.groups):
        yield f"CREATE TABLE {AUDIT} (tab VARCHAR(64), col VARCHAR(64), was TEXT, now TEXT)"
    for tables in shape.groups:
        columns = _columns(tables, kind)
        values = _values(tables, columns)
        for number, table in enumerate(tables.names):
            yield _create(tables, number, columns)
            yield f"LOCK TABLES {table} WRITE"
            yield f"ALTER TABLE {table} DISABLE KEYS"
            listed = f" (id, number, {', '.join(c.name for c in columns)})" * bool(tables.generated)
            rows = (f"({_id(tables, row)},{number},{rest})" for row, rest in enumerate(values))
            yield from _inserts(table + listed, rows)
            yield f"ALTER TABLE {table} ENABLE KEYS"
            yield "UNLOCK TABLES"
            if tables.indexes_last:
                added = (f"ADD {_index(tables, i)}" for i in range(tables.indexes))
                yield f"ALTER TABLE {table} {', '.join(added)}"
            yield from _triggers(tables, table)
    for tables in shape.groups:
        for table in tables.names:
            for i in range(tables.views):
                yield f"CREATE VIEW {table}_view{i} AS SELECT * FROM {table} WHERE c0 > {i}"


def write_script(shape: Shape, kind: Kind, file: Path) -> Path:
    """It names no database, and no definer."""
    with file.open("w", encoding="utf-8") as script:
        for statement in _statements(shape, kind):
            if statement.startswith("CREATE TRIGGER"):
                script.write(f"DELIMITER ;;\n{statement};;\nDELIMITER ;\n")
            else:
                script.write(f"{statement};\n")
    return file
