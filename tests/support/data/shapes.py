"""Schemas that cost a server memory in different ways, described as data and drawn from a seed.

A shape's size is a compromise: its memory has to show above the idle server's, and a few hundred
shapes have to run in minutes.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from random import Random
from typing import Literal

import pytest

from support.environment import MIB

Kind = Literal["mysql", "mariadb", "tidb"]
Access = Literal["root", "owner", "reader"]


@dataclass(frozen=True)
class Tables:
    """`count` tables of one definition. Each has an id and its own number before its `columns`."""

    name: str
    count: int = 1
    rows: int = 3
    columns: int = 4
    mixed_types: bool = False  # Otherwise the columns are INTs.
    key: Literal["int", "uuid", "composite", "none"] = "int"
    indexes: int = 0
    mixed_indexes: bool = False  # Unique, prefix and composite ones among the plain.
    indexes_last: bool = False  # An ALTER TABLE adds them after the rows.
    partitions: int = 0
    by_range: bool = False
    triggers: int = 0  # Up to three, each of which looks at every column.
    checks: int = 0
    generated: int = 0
    timestamp: bool = False
    fulltext: int = 0
    json: Literal["", "objects", "numbers", "deep", "strings"] = ""
    json_bytes: int = 0
    blob_bytes: int = 0
    members: int = 0  # Of an ENUM, which comes with a SET of 64.
    spatial: bool = False
    comment_bytes: int = 0  # On each column.
    foreign_keys: int = 0  # To the tables before it.
    views: int = 0  # On each table.
    options: str = ""

    def __str__(self) -> str:
        values = ((field, getattr(self, field.name)) for field in fields(self)[1:])
        unusual = (
            field.name if value is True else f"{field.name}={value}"
            for field, value in values
            if value != field.default
        )
        return f"{self.name}({' '.join(unusual)})"

    @property
    def names(self) -> list[str]:
        return [f"{self.name}{number:04}" for number in range(self.count)]


@dataclass(frozen=True)
class Shape:
    """A database, the options of its server, and who works on it.

    An owner has every right on the database and none beyond it. A reader cannot even see triggers,
    and leaves the import to the owner.
    """

    groups: tuple[Tables, ...]
    settings: tuple[str, ...] = ()
    access: Access = "root"

    def __str__(self) -> str:
        return " ".join([*map(str, self.groups), f"as {self.access}", *self.settings])

    @property
    def tables(self) -> list[str]:
        return [name for group in self.groups for name in group.names]


class _Dice(Random):
    def __init__(self, seed: int, kind: Kind) -> None:
        super().__init__(f"{kind} {seed}")
        self.kind = kind
        self.share = 1.0  # Of the time that a dimension may take when it is alone.

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def budget(self, mysql: int, mariadb: int, tidb: int = 0) -> int:
        """About that much of something, or less where dimensions share a seed."""
        most = {"mysql": mysql, "mariadb": mariadb, "tidb": tidb}[self.kind]
        return max(1, round(most * self.share * self.uniform(0.7, 1)))

    def count(self, *choices: int) -> int:
        """How many tables share many rows. TiDB is slow to store each one's histograms."""
        return 1 if self.kind == "tidb" else self.choice(choices)

    def tables_of(self, columns: int) -> int:
        """How many tables of that width there is time to create."""
        return max(2, self.budget(8000, 20000, 2000) // (columns + 60))


def _many_tables(dice: _Dice) -> Tables:
    columns = dice.choice([4, 12, 30])
    return Tables("many", dice.tables_of(columns), dice.randint(0, 60), columns)


def _columns(dice: _Dice) -> Tables:
    columns = dice.choice([250, 500, 998, 998])
    rows = dice.randint(1, 3 if dice.kind == "tidb" else 20)
    return Tables("columns", dice.tables_of(columns), rows, columns)


def _rows(dice: _Dice) -> Tables:
    count = dice.count(1, 3, 8)
    rows = dice.budget(100_000, 120_000, 25_000) // count
    return Tables("rows", count, rows, columns=10, mixed_types=True)


def _indexes(dice: _Dice) -> Tables:
    count, indexes = dice.count(1, 1, 2, 4), dice.choice([12, 12, 16, 24, 48])
    rows = dice.budget(700_000, 900_000, 100_000) // (count * indexes)
    mixed = dice.chance(0.5)
    return Tables("indexes", count, rows, indexes, mixed, indexes=indexes, mixed_indexes=mixed)


def _partitions(dice: _Dice) -> Tables:
    count = dice.choice([1, 1, 2, 4])
    partitions = dice.budget(450, 900, 32) // count
    return Tables("parts", count, partitions * 4, partitions=partitions, by_range=dice.chance(0.5))


def _triggers(dice: _Dice) -> Tables:
    columns, triggers = dice.choice([30, 60, 120]), dice.randint(1, 3)
    count = dice.tables_of(columns + triggers * (20 + columns // 3))
    return Tables("audited", count, columns=columns, triggers=triggers)


def _checks(dice: _Dice) -> Tables:
    checks = dice.choice([30, 80, 200])
    return Tables("checked", dice.tables_of(20 + 2 * checks), 20, 20, checks=checks)


def _generated(dice: _Dice) -> Tables:
    generated = dice.choice([30, 80, 200])
    return Tables("derived", dice.tables_of(20 + 2 * generated), 20, 20, generated=generated)


def _fulltext(dice: _Dice) -> Tables:
    count, indexes = dice.choice([1, 4, 10]), dice.choice([1, 1, 2])
    rows = dice.budget(8000, 10_000) // (count * indexes)
    return Tables("texts", count, rows, fulltext=indexes)


def _json(dice: _Dice) -> Tables:
    tables = Tables("json", json=dice.choice(["objects", "objects", "numbers", "deep", "strings"]))
    size = dice.choice([MIB // 16, MIB // 4, MIB, 2 * MIB] + [4 * MIB] * (dice.kind != "tidb"))
    if dice.kind == "tidb" and tables.json != "strings":
        size //= 2  # Its binary form has to fit an entry of 6 MiB.
    total = dice.budget(16, 32, 6) * MIB * (2 if tables.json == "strings" else 1)
    return replace(_spread(dice, tables, total // size), json_bytes=size)


def _blobs(dice: _Dice) -> Tables:
    size = dice.choice([MIB // 8, MIB, 4 * MIB] + [10 * MIB, 20 * MIB] * (dice.kind != "tidb"))
    total = dice.budget(64, 64, 40) * MIB
    return _spread(dice, Tables("blobs", blob_bytes=size), total // size)


def _spread(dice: _Dice, tables: Tables, rows: int) -> Tables:
    count = max(2, min(rows, dice.choice([2, 4, 8])))
    return replace(tables, count=count, rows=max(1, rows // count))


def _members(dice: _Dice) -> Tables:
    members = dice.choice([300, 1000, 2500])
    return Tables("enums", dice.tables_of(members // 2), 50, members=members)


def _spatial(dice: _Dice) -> Tables:
    count = dice.choice([1, 4, 12])
    return Tables("places", count, dice.budget(25_000, 30_000) // count, spatial=True)


def _comments(dice: _Dice) -> Tables:
    return Tables("noted", dice.tables_of(100), columns=50, comment_bytes=1000)


def _foreign_keys(dice: _Dice) -> Tables:
    keys = dice.choice([2, 6, 16])
    return Tables("linked", dice.tables_of(20 + 12 * keys), 30, 16, foreign_keys=keys)


def _views(dice: _Dice) -> Tables:
    views = dice.choice([2, 6])
    return Tables("viewed", dice.tables_of(40 + 70 * views), columns=40, views=views)


def _compressed(dice: _Dice) -> Tables:
    tables = _rows(dice)
    return replace(tables, name="packed", rows=tables.rows // 2, options="ROW_FORMAT=COMPRESSED")


def _other_engine(dice: _Dice) -> Tables:
    engine = dice.choice(["MyISAM", "Aria"]) if dice.kind == "mariadb" else "MyISAM"
    tables = dice.choice([_rows, _indexes, _many_tables])(dice)
    return replace(tables, name="plain", options=f"ENGINE={engine}")


_Dimension = Callable[[_Dice], Tables]

# Those that are known to cost most are listed twice.
_EVERYWHERE: list[_Dimension] = [
    *[_columns, _indexes, _partitions, _json, _blobs] * 2,
    *[_many_tables, _rows, _generated, _members, _comments, _foreign_keys, _views],
]
_NOT_ON_TIDB: list[_Dimension] = [
    *[_triggers, _fulltext] * 2,
    *[_checks, _spatial, _compressed, _other_engine],
]


def _seasoned(dice: _Dice, tables: Tables) -> Tables:
    """Adds a little of other dimensions, where the server allows them together."""
    if tables.columns <= 120 and dice.chance(0.5):
        tables = replace(tables, mixed_types=True)
    if not tables.indexes and dice.chance(0.4):
        tables = replace(tables, indexes=dice.randint(1, 3), mixed_indexes=True)
    if not (tables.partitions or tables.foreign_keys) and dice.chance(0.4):
        tables = replace(tables, key=dice.choice(["uuid", "composite", "none"]))
    if not tables.generated and dice.chance(0.15):
        tables = replace(tables, generated=2)
    if dice.kind != "tidb" and tables.count <= 12:
        if not tables.triggers and tables.columns <= 120 and dice.chance(0.2):
            tables = replace(tables, triggers=1)
        if not tables.checks and dice.chance(0.2):
            tables = replace(tables, checks=2)
    return tables


def _settings(dice: _Dice) -> tuple[str, ...]:
    if dice.kind == "tidb":
        return ()
    sort_buffer = "ddl" if dice.kind == "mysql" else "sort"
    choices = [
        (0.4, ["--log-bin=binlog"]),
        (0.4, ["--local-infile=OFF"]),
        (0.5, [f"--innodb-buffer-pool-size={size}M" for size in (24, 32, 64, 256)]),
        (0.3, [f"--table-open-cache={size}" for size in (32, 64, 400, 8000)]),
        (0.2, [f"--table-definition-cache={size}" for size in (400, 4000)]),
        (0.3, [f"--innodb-{sort_buffer}-buffer-size={size}" for size in ("256K", "8M", "64M")]),
        (0.1, [f"--sort-buffer-size={size}" for size in ("64K", "16M")]),
        (0.1, ["--innodb-log-buffer-size=4M"]),
        (0.2, ["--performance-schema=" + ("OFF" if dice.kind == "mysql" else "ON")]),
    ]
    return tuple(dice.choice(options) for chance, options in choices if dice.chance(chance))


def generate(seed: int, kind: Kind) -> Shape:
    """Stresses one to three of the dimensions that this kind of server has."""
    dice = _Dice(seed, kind)
    available = _EVERYWHERE + (_NOT_ON_TIDB if kind != "tidb" else [])
    dimensions = dict.fromkeys(dice.sample(available, dice.randint(1, 3)))
    dice.share = len(dimensions) ** -0.75
    groups = tuple(_seasoned(dice, dimension(dice)) for dimension in dimensions)
    return Shape(groups, _settings(dice), dice.choice(["root", "root", "owner", "reader"]))


def seeds(in_full: int, by_default: Sequence[int] = ()) -> list[object]:
    """Parameters for a test. Those of --full start at HEADROOM_FIRST_SEED, or at 0."""
    first = int(os.environ.get("HEADROOM_FIRST_SEED", "0"))
    return [
        pytest.param(seed, id=f"seed{seed:04}", marks=[pytest.mark.full] * (seed not in by_default))
        for seed in sorted({*range(first, first + in_full), *by_default})
    ]
