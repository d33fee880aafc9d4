"""Random tables, each a function of its seed and of the kind of server."""

import json
import struct
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from support.flavors import MARIADB, MYSQL9
from support.servers import Server
from support.sql import quote
from support.tidb import Tidb

_NAME_CHARACTERS = "abXY_09 .,-`'\"\\/%$#;:()?*éЖ漢"
_CHARACTERS = "aAbB zZ0é'\"\\,;\t\n\r\0\x1a%_Nß漢表😀"
_COLLATIONS = ["utf8mb4_bin", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "ascii_bin", "latin1_bin"]
_NOT_ON_TIDB = [
    *("latin1_swedish_ci", "latin1_german2_ci", "cp1251_general_ci", "sjis_japanese_ci"),
    *("gbk_chinese_ci", "big5_chinese_ci", "ucs2_general_ci", "utf16_bin", "utf32_unicode_ci"),
]
_INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}


@dataclass(frozen=True)
class _Type:
    sql: str
    literal: Callable[[], str]
    indexable: bool = True


class _Generator:
    def __init__(self, seed: int, server: Server | Tidb) -> None:
        self.random = Random(seed)
        self.flavor = server.flavor if isinstance(server, Server) else None
        self.tidb = server.build if isinstance(server, Tidb) else None

    def name(self, prefix: str) -> str:
        """A name may not end in a space."""
        letters = self.random.choices(_NAME_CHARACTERS, k=self.random.randrange(6))
        return quote(prefix + "".join(letters).rstrip())

    def type(self) -> _Type:
        kinds = [self.integer] * 3 + [self.text] * 3 + [self.decimal, self.real, self.bits]
        kinds += [self.temporal, self.temporal, self.binary, self.listed, self.listed, self.json]
        kinds += [self.spatial] if self.flavor else []
        kinds += [self.address] if self.flavor == MARIADB else []
        kinds += [self.vector] if self.flavor == MYSQL9 or (self.tidb and not self.tidb.old) else []
        return self.random.choice(kinds)()

    def between(self, low: int, high: int) -> int:
        """Often an extreme, and often one of a few, so that a key's first column repeats."""
        near = min(high, max(low, self.random.randint(-2, 2)))
        return self.random.choice([low, high, near, *[self.random.randint(low, high)] * 3])

    def integer(self) -> _Type:
        name, bits = self.random.choice(list(_INTEGER_BITS.items()))
        sign = self.random.choice(["", "", " UNSIGNED", " UNSIGNED ZEROFILL"])
        low = 0 if sign else -(1 << bits - 1)
        return _Type(name + sign, lambda: str(self.between(low, low + (1 << bits) - 1)))

    def decimal(self) -> _Type:
        digits = self.random.randint(1, 65)
        scale = self.random.randint(0, min(digits, 30))

        def literal() -> str:
            value = self.between(1 - 10**digits, 10**digits - 1)
            whole, fraction = divmod(abs(value), 10**scale)
            return f"{'-' * (value < 0)}{whole}.{fraction:0{scale}}"

        return _Type(f"DECIMAL({digits},{scale})", literal)

    def finite(self, code: str) -> float:
        [value] = struct.unpack(code, self.random.randbytes(struct.calcsize(code)))
        return float(value) if value - value == 0 else 0.5

    def real(self) -> _Type:
        name, code = self.random.choice([("FLOAT", "f"), ("DOUBLE", "d")])
        return _Type(name, lambda: f"{self.random.choice([self.finite(code), 0.1, 1234567]):.17e}")

    def bits(self) -> _Type:
        width = self.random.randint(1, 64)
        return _Type(f"BIT({width})", lambda: f"b'{self.between(0, (1 << width) - 1):b}'")

    def temporal(self) -> _Type:
        pick, places = self.between, self.random.choice([0, 0, 3, 6])

        def day(first: int, last: int, least: int) -> str:
            return f"{pick(first, last):04}-{pick(least, 12):02}-{pick(least, 28):02}"

        def clock(hours: int) -> str:
            fraction = f".{pick(0, 10**places - 1):0{places}}" if places else ""
            return f"{pick(0, hours):02}:{pick(0, 59):02}:{pick(0, 59):02}{fraction}"

        def or_zero(text: str) -> str:
            return "'0000-00-00'" if self.random.random() < 0.1 else f"'{text}'"

        return self.random.choice(
            [
                _Type("DATE", lambda: or_zero(day(1000, 9999, 0))),
                _Type(f"DATETIME({places})", lambda: or_zero(f"{day(1000, 9999, 0)} {clock(23)}")),
                _Type(f"TIMESTAMP({places})", lambda: or_zero(f"{day(1971, 2037, 1)} {clock(23)}")),
                _Type(f"TIME({places})", lambda: f"'{'-' * pick(0, 1)}{clock(837)}'"),
                _Type("YEAR", lambda: str(self.random.choice([0, pick(1901, 2155)]))),
            ]
        )

    def string(self, longest: int) -> str:
        special = self.random.choice(["NULL", "\\N", "", " ", *[None] * 12])
        letters = self.random.choices(_CHARACTERS, k=self.random.randint(0, longest))
        return "".join(letters) if special is None else special[:longest]

    def text(self) -> _Type:
        collation = self.random.choice(_COLLATIONS + (_NOT_ON_TIDB if self.flavor else []))
        name = self.random.choice(["CHAR(12)", "VARCHAR(12)", "VARCHAR(12)", "TEXT", "LONGTEXT"])
        charset = collation.partition("_")[0]

        def literal() -> str:
            text = self.string(12)
            if self.tidb and charset != "utf8mb4":  # It converts nothing.
                text = text.encode("ascii", "ignore").decode()
            return f"_utf8mb4 x'{text.encode().hex()}'"

        return _Type(f"{name} CHARACTER SET {charset} COLLATE {collation}", literal, "CHAR" in name)

    def binary(self) -> _Type:
        name = self.random.choice(["BINARY(8)", "VARBINARY(8)", "TINYBLOB", "MEDIUMBLOB"])
        size = self.random.randint
        return _Type(
            name, lambda: f"x'{self.random.randbytes(size(0, 8)).hex()}'", "BINARY" in name
        )

    def listed(self) -> _Type:
        choices = ["'z'", "'a'", "'1'", "'0'", "'é'", "'it''s'", r"'b\\s'", "'NULL'", "'x y'"]
        members = self.random.sample(choices, self.random.randint(1, 6))
        name, least, most = self.random.choice(
            [
                ("ENUM", 1, len(members)),
                ("ENUM", 0 if self.flavor else 1, len(members)),
                ("SET", 0, 2 ** len(members) - 1),
            ]
        )
        # On TiDB, wide rows under a clustered key with a SET are refused, as the docs say.
        indexable = name == "ENUM" or not self.tidb
        return _Type(
            f"{name}({','.join(members)})", lambda: str(self.between(least, most)), indexable
        )

    def document(self, depth: int) -> Any:
        pick = self.random.choice
        if depth == 0 or self.random.random() < 0.4:
            number = self.between(-(2**63), 2**64 - 1)
            return pick([None, True, False, number, self.between(-999, 999) / 8, self.string(6)])
        members = [self.document(depth - 1) for _ in range(self.random.randrange(4))]
        return pick([members, {self.string(3): member for member in members}])

    def json(self) -> _Type:
        def literal() -> str:
            text = json.dumps(self.document(3), ensure_ascii=self.random.random() < 0.5)
            return f"_utf8mb4 x'{text.encode().hex()}'"

        return _Type("JSON", literal, indexable=False)

    def spatial(self) -> _Type:
        def point() -> str:
            return f"POINT({self.finite('d'):.17e}, {self.finite('f'):.17e})"

        return self.random.choice(
            [
                _Type("POINT", point, indexable=False),
                _Type("GEOMETRY", lambda: f"LINESTRING({point()}, {point()})", indexable=False),
            ]
        )

    def address(self) -> _Type:
        name, size = self.random.choice([("UUID", 16), ("INET6", 16), ("INET4", 4)])
        # MariaDB refuses some versions and variants of UUID.
        return _Type(
            name, lambda: f"x'{bytes(b & 0x7F | 1 for b in self.random.randbytes(size)).hex()}'"
        )

    def vector(self) -> _Type:
        def literal() -> str:
            text = f"'[{','.join(str(self.between(-9999, 9999) / 7) for _ in range(3))}]'"
            return text if self.tidb else f"STRING_TO_VECTOR({text})"

        return _Type("VECTOR(3)", literal, indexable=False)


def statements(seed: int, server: Server | Tidb) -> list[str]:
    """Creates and fills one table. Run them with NO_AUTO_VALUE_ON_ZERO and no strict mode.

    Half of the tables have a few rows wider than the smallest buffer. A dump cuts its ranges around
    those, so even a small table has boundaries at random keys.
    """
    make = _Generator(seed, server)
    random = make.random
    table = make.name(f"t{seed}_")
    columns = {make.name(f"c{i}_"): make.type() for i in range(random.randint(1, 8))}
    indexable = [name for name, kind in columns.items() if kind.indexable]
    key = random.sample(indexable, min(len(indexable), random.randint(1, 3)))
    index = random.choice(["PRIMARY KEY", "PRIMARY KEY", "UNIQUE", "KEY", None]) if key else None
    nullable = {name for name in columns if random.random() < 0.6}
    nullable -= set(key) if index == "PRIMARY KEY" else set()
    lines = [
        f"{name} {kind.sql} {'NULL' if name in nullable else 'NOT NULL'}"
        for name, kind in columns.items()
    ]

    partitioned = index in ("KEY", None) and random.random() < 0.5
    partitioned &= not any(kind.sql in ("POINT", "GEOMETRY") for kind in columns.values())
    if partitioned:
        columns["part"] = _Type("INT", lambda: str(make.between(-50, 50)))
        lines.append("part INT NOT NULL")
    elif index is None and random.random() < 0.6:
        columns["id"] = _Type("BIGINT", lambda: str(make.between(0, 2**62)))
        lines.append("id BIGINT AUTO_INCREMENT PRIMARY KEY")
    if random.random() < 0.5:
        sizes = [0] * 9 + [300_000]
        columns["wide"] = _Type(
            "", lambda: f"REPEAT('{random.choice('ab')}', {random.choice(sizes)})"
        )
        invisible = " INVISIBLE" * (make.flavor is not None and random.random() < 0.3)
        lines.append(f"wide {random.choice(['MEDIUMBLOB', 'LONGTEXT'])}{invisible}")
    if random.random() < 0.3:
        storage = random.choice(["STORED", "VIRTUAL"])
        first, kind = next(iter(columns.items()))
        if kind.sql.startswith("CHAR"):  # MariaDB stores nothing that its padding could change.
            storage = "VIRTUAL"
        lines.insert(1, f"derived INT AS ({first} IS NULL) {storage}")
    if index:
        clustered = " CLUSTERED" * (bool(make.tidb) and index == "PRIMARY KEY" and seed % 2 == 0)
        lines.append(f"{index} ({', '.join(key)}){clustered}")

    create = f"CREATE TABLE {table} ({', '.join(lines)})"
    if partitioned:
        below = " SUBPARTITION BY HASH (part) SUBPARTITIONS 2" * (make.flavor is not None)
        ranges = "(PARTITION low VALUES LESS THAN (0), PARTITION high VALUES LESS THAN MAXVALUE)"
        create += " PARTITION BY " + random.choice(
            ["HASH (part) PARTITIONS 3", f"RANGE (part){below} {ranges}"]
        )

    def value(name: str) -> str:
        return "NULL" if name in nullable and random.random() < 0.2 else columns[name].literal()

    rows = [f"({', '.join(map(value, columns))})" for _ in range(random.choice([0, 1, 9, 30, 30]))]
    rows += rows[:2]  # Where no key forbids it, a row may be there twice.
    insert = f"INSERT IGNORE INTO {table} ({', '.join(columns)}) VALUES {', '.join(rows)}"
    return [create, insert] if rows else [create]
