"""Random related tables whose personal columns hold planted values, with the rules that mask them.

Each schema is a function of its seed and of the kind of server.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from support.sql import SqlEndpoint

# Every planted text has one of these. Masks write no Q beside an X, and no 13 digits alike.
PLANTED = re.compile(rb"(?i)qxqx|q\0+x\0+q\0+x|7177717|71787178|424242424242")


@dataclass(frozen=True)
class Kind:
    """`value` makes the SQL for a number's own value."""

    sql: str
    mask: str
    value: Callable[[int], str]
    unique: bool = False
    constant: str | None = None


def _kinds(random: Random, *, is_tidb: bool) -> list[Kind]:
    charsets = ["utf8mb4", "latin1"] + ([] if is_tidb else ["utf16", "utf16le", "utf32", "sjis"])
    text = f"CHARACTER SET {random.choice(charsets)}"
    integer = random.choice(["SMALLINT", "MEDIUMINT", "INT", "BIGINT"])
    return [
        Kind(
            f"VARCHAR({random.randint(32, 60)}) {text}",
            "Email",
            lambda n: f"'qxqx{n}@real.org'",
            True,
        ),
        Kind(f"VARCHAR({random.randint(20, 40)}) {text}", "Hash", lambda n: f"'Qxqx {n}'", True),
        Kind("VARBINARY(16)", "Hash", lambda n: f"'qxqx{n}'", True),
        Kind(f"VARCHAR(24) {text}", "Digits", lambda n: f"'+4242424242424 {n}'", True),
        Kind(integer, "Hash", lambda n: str((n * 37) * (-1) ** n), True),
        Kind("DECIMAL(20, 3)", "Digits", lambda n: f"{n}.{n % 7}", True),
        Kind("DATE", "DateShift", lambda n: f"DATE '1999-01-01' + INTERVAL {n} DAY", True),
        Kind("TIMESTAMP(3) NULL", "DateShift", lambda n: f"FROM_UNIXTIME({2**31 - 1 - n * 40000})"),
        Kind(f"VARCHAR({random.randint(10, 30)}) {text}", "Name", lambda n: f"'Qxqx Al{n % 9}'"),
        Kind("VARCHAR(8)", "Hash", lambda n: f"'qxqxé{n % 99}'"),
        Kind("MEDIUMTEXT", "Hash", lambda n: f"REPEAT('qxqx{n}', {60_000 if n == 7 else 2})"),
        Kind("MEDIUMBLOB", "Null", lambda n: f"REPEAT('qxqx', {90_000 if n == 9 else 1})"),
        Kind("JSON", "Constant", lambda n: f"'[\"qxqx{n}\"]'", constant='{"a": 1}'),
        Kind(f"CHAR(9) {text}", "Constant", lambda n: "'qxqx'", constant="n/a"),
        Kind("DOUBLE", "Constant", lambda n: "4242424242424", constant="1.5"),
    ]


@dataclass
class Table:
    name: str
    key: list[Kind]
    rows: int
    # Each foreign key has the parent, and for each row the number of its parent's or None.
    parents: list[tuple["Table", list[int | None]]] = field(default_factory=list)
    own: list[Kind] = field(default_factory=list)

    def columns(self) -> dict[str, Kind]:
        found = {f"k{i}": kind for i, kind in enumerate(self.key)}
        for at, (parent, _) in enumerate(self.parents):
            found |= {f"f{at}_{i}": kind for i, kind in enumerate(parent.key)}
        return found | {f"c{i}": kind for i, kind in enumerate(self.own)}

    def key_of(self, row: int | None) -> list[str]:
        return ["NULL" if row is None else kind.value(row + 1) for kind in self.key]

    def join(self, at: int) -> str:
        parent = self.parents[at][0]
        return " AND ".join(f"c.f{at}_{i} = p.k{i}" for i in range(len(parent.key)))


class Schema:
    """Each table also has `n`, its rows' numbers, which is kept. Parents come before children."""

    def __init__(self, seed: int, *, is_tidb: bool = False) -> None:
        random = Random(seed)
        self.tables: list[Table] = []
        for number in range(random.randint(3, 7)):
            kinds = _kinds(random, is_tidb=is_tidb)
            keys = [kind for kind in kinds if kind.unique]
            table = Table(
                f"t{number}", random.sample(keys, random.choice([1, 1, 2])), random.randint(20, 200)
            )
            table.own = random.sample(kinds, random.randint(1, 5))
            parents = random.sample(self.tables, min(number, random.randint(1, 2)))
            for parent in parents + [table] * random.choice([0, 0, 1, 2]):
                nulls = 0.6 if parent is table else 0.2
                rows = [
                    None if random.random() < nulls else random.randrange(parent.rows)
                    for _ in range(table.rows)
                ]
                table.parents.append((parent, rows))
            self.tables.append(table)
        self.sampled = {table.name for table in [self.tables[0], random.choice(self.tables)]}

    def create(self, server: SqlEndpoint, name: str) -> None:
        statements = [
            f"CREATE DATABASE {name}",
            f"USE {name}",
            "SET foreign_key_checks = 0, time_zone = '+00:00'",
        ]
        for table in self.tables:
            key = ", ".join(f"k{i}" for i in range(len(table.key)))
            lines = [
                "n INT NOT NULL",
                *(f"{column} {kind.sql}" for column, kind in table.columns().items()),
            ]
            lines += [
                f"PRIMARY KEY ({key})",
                *(f"UNIQUE (c{i})" for i, kind in enumerate(table.own) if kind.unique),
            ]
            for at, (parent, _) in enumerate(table.parents):
                ours, theirs = (
                    ", ".join(f"{start}{i}" for i in range(len(parent.key)))
                    for start in (f"f{at}_", "k")
                )
                lines.append(f"FOREIGN KEY ({ours}) REFERENCES {parent.name} ({theirs})")
            rows = [
                [str(n), *table.key_of(n)]
                + [
                    value
                    for parent, numbers in table.parents
                    for value in parent.key_of(numbers[n])
                ]
                + [kind.value(n + 1) if n % 11 else "NULL" for kind in table.own]
                for n in range(table.rows)
            ]
            values = ", ".join(f"({', '.join(row)})" for row in rows)
            statements += [
                f"CREATE TABLE {table.name} ({', '.join(lines)})",
                f"INSERT INTO {table.name} VALUES {values}",
            ]
        server.execute(*statements)

    def rules(self, name: str) -> list[dict[str, object]]:
        found: list[dict[str, object]] = [{"tables": f"{name}.*", "columns": ["n"], "as": "Keep"}]
        for table in self.tables:
            for column, kind in table.columns().items():
                rule = {"tables": f"{name}.{table.name}", "columns": [column], "as": kind.mask}
                found.append(rule | ({"value": kind.constant} if kind.constant else {}))
        return found

    def conditions(self, name: str) -> list[str]:
        return [f"--table-where={name}.{table}:t.n % 8 > 0" for table in sorted(self.sampled)]

    def survivors(self) -> dict[str, set[int]]:
        """The most rows that meet the conditions and have all their parents."""
        kept: dict[str, set[int]] = {}
        for table in self.tables:
            rows = {n for n in range(table.rows) if n % 8 or table.name not in self.sampled}
            while rows != kept.get(table.name):
                kept[table.name] = rows
                rows = {
                    n
                    for n in rows
                    if all(
                        numbers[n] is None or numbers[n] in kept[parent.name]
                        for parent, numbers in table.parents
                    )
                }
        return kept
