"""Small databases that are hard to copy exactly. Each function creates its database."""

from support.flavors import MARIADB, MYSQL9
from support.servers import Server
from support.sql import SqlEndpoint, quote
from support.tidb import Tidb

_EVERY_BYTE = f"x'{bytes(range(256)).hex()}'"
_AWKWARD = r"""'it''s "a,b"\t\\N \r\n\0\Z ; -- /* ü 😀 \\'"""

# A column's type, and its values. Each column is NULL in the rows that it has no value for.
_COMMON = {
    "TINYINT": ["-128", "127", "0"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807"],
    "BIGINT UNSIGNED": ["18446744073709551615"],
    "INT(6) ZEROFILL": ["42"],
    "DECIMAL(65,30)": ["-" + "9" * 35 + "." + "9" * 30, "0.000000000000000000000000000001"],
    "FLOAT": ["1234567", "0.1", "3.402823466e38", "1.17549435e-38"],
    "FLOAT(7,2)": ["12345.67"],
    "DOUBLE": ["1.7976931348623157e308", "0.1", "2.2250738585072014e-308"],
    "BIT(1)": ["0", "1"],
    "BIT(8)": ["x'62'", "x'42'", "x'31'"],  # Old TiDB takes the string "b" for 0.
    "BIT(64)": ["x'ff0a095c00302722'", "48"],
    "DATE": ["'0000-00-00'", "'9999-12-31'", "'2024-02-00'"],
    "DATETIME(6)": ["'1000-01-01 00:00:00.000001'", "'0000-00-00 00:00:00'"],
    "TIMESTAMP(3) NULL": ["'2021-03-28 01:30:00.123'", "'1970-01-02 00:00:00'"],
    "TIME(2)": ["'-838:59:59'", "'00:00:00.01'"],
    "YEAR": ["0", "1901", "2155"],
    "CHAR(5)": ["''", "'NULL'", r"'\\N'"],
    "VARCHAR(60)": [_AWKWARD, "' padded '"],
    "VARCHAR(256) CHARACTER SET latin1": [f"_latin1 {_EVERY_BYTE}"],
    "VARCHAR(9) CHARACTER SET sjis": ["_sjis x'955c835c'"],  # Second bytes that are backslashes.
    "VARCHAR(9) CHARACTER SET utf16": ["'a\\n😀'"],
    "BINARY(4)": ["x'00'"],
    "VARBINARY(256)": [_EVERY_BYTE, "''"],
    "TEXT": [_AWKWARD, "''"],
    "LONGBLOB": [_EVERY_BYTE, "''"],
    "ENUM('2','1','é','') CHARACTER SET latin1": ["'1'", "'é'", "''"],
    "ENUM('a','b')": ["'b'", "'no member'"],  # Its error value.
    "SET('a','b c','d''e')": ["'a,d''e'", "''"],
    "JSON": [r"""'{"a": [1, 2.5, "ü\\n😀\\""], "b": null}'""", "'null'"],
    "GEOMETRY": ["ST_GeomFromText('POLYGON((0 0,10 0,9 92,0 0))')"],
    "POINT": ["POINT(1.5, -2)"],
}
_MARIADB_ONLY = {
    "UUID": ["'123e4567-e89b-12d3-a456-426655440000'"],
    "INET6": ["'2001:db8::ff00:1'"],  # Sixteen characters, like its packed form.
}
_MYSQL9_ONLY = {"VECTOR(3)": ["STRING_TO_VECTOR('[0.1,-2,3e38]')", "x'0a095c00'"]}

ODD_NAMES = ["a.b", "a-schema", "back`tick", "sp ace/sl\\ash", "üñí", "50%'\"", "é" * 50]


_NOT_ON_TIDB = ("sjis", "utf16", "GEOMETRY", "POINT")


def _types_of(server: Server | Tidb) -> dict[str, list[str]]:
    if isinstance(server, Server):
        return _COMMON | {MARIADB: _MARIADB_ONLY, MYSQL9: _MYSQL9_ONLY}.get(server.flavor, {})
    common = {kind: v for kind, v in _COMMON.items() if not kind.endswith(_NOT_ON_TIDB)}
    return common | ({} if server.build.old else {"VECTOR(3)": ["'[0.1,-2,3e38]'"]})


def types(server: Server | Tidb, name: str = "types") -> None:
    columns = _types_of(server)
    invisible = "INVISIBLE" if isinstance(server, Server) else ""
    definitions = ", ".join(f"c{i} {kind}" for i, kind in enumerate(columns))
    rows = [
        f"({row}, {', '.join(v[row] if row < len(v) else 'NULL' for v in columns.values())})"
        for row in range(5)
    ]
    server.execute(
        f"CREATE DATABASE {quote(name)}",
        f"USE {quote(name)}",
        "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO', time_zone = '+05:30'",
        f"CREATE TABLE every (id INT AUTO_INCREMENT PRIMARY KEY, {definitions}) AUTO_INCREMENT 99",
        f"INSERT INTO every VALUES {', '.join(rows)}",
        "CREATE TABLE derived (a INT, b INT AS (a + 1) STORED, c INT AS (a * 2) VIRTUAL,"
        f" d INT {invisible}, e DATETIME DEFAULT CURRENT_TIMESTAMP)",
        "INSERT INTO derived (a, d, e) VALUES (1, 7, '2020-01-01'), (1, 7, '2020-01-01')",
        "CREATE TABLE vacant (id INT PRIMARY KEY) COMMENT 'it''s ) REFERENCES `x`'",
        "CREATE TABLE parted (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 3",
        "INSERT INTO parted VALUES (1), (2), (3), (4)",
        *(f"CREATE TABLE {quote(odd)} ({quote(odd)} INT)" for odd in ODD_NAMES),
        *(f"INSERT INTO {quote(odd)} VALUES (1)" for odd in ODD_NAMES),
    )


def numbers(count: int) -> str:
    """A derived table whose `n` runs from 0 to `count` - 1, up to a million."""
    digit = "(" + " UNION ALL ".join(f"SELECT {i} d" for i in range(10)) + ")"
    places = range(len(str(count - 1)))
    value = " + ".join(f"p{i}.d * {10**i}" for i in places)
    tables = ", ".join(f"{digit} p{i}" for i in places)
    return f"(SELECT {value} n FROM {tables} WHERE {value} < {count} ORDER BY n) numbers"


def shop(server: SqlEndpoint, rows: int = 100, name: str = "shop") -> None:
    """`orders` and the keyless `log` each have `rows` rows of 1 KB; `log` holds each row twice."""
    text = "REPEAT(LEFT(SHA2({}, 256), 32), 31)"  # The newest MySQL has no MD5().
    server.execute(
        f"CREATE DATABASE {quote(name)}",
        f"USE {quote(name)}",
        "CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL)",
        "CREATE TABLE orders (id INT PRIMARY KEY, customer INT, note VARCHAR(1000),"
        " FOREIGN KEY (customer) REFERENCES customers (id))",
        "CREATE TABLE log (n INT, line VARCHAR(1000))",
        f"INSERT INTO customers SELECT n, CONCAT('customer ', n) FROM {numbers(10)}",
        f"INSERT INTO orders SELECT n, n % 10, {text.format('n')} FROM {numbers(rows)}",
        f"INSERT INTO log SELECT id DIV 2, {text.format('id DIV 2')} FROM orders",
    )
