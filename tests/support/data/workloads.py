"""Test databases of known shapes, generated inside the server. Each creates its database."""

import random
from collections.abc import Iterable, Iterator

import pytest

from support.environment import MIB, ROOT
from support.servers import Server
from support.sql import SqlEndpoint, quote

SAKILA = ROOT.parent / "shared/data/sakila"

_NUMBERS = MIB // 64  # As many SHA-512 hashes as make one MiB.


def _create(server: SqlEndpoint, name: str, statements: Iterable[str]) -> None:
    """The statements can select from `numbers`, whose `n` runs from 1 to _NUMBERS."""
    server.execute(
        f"CREATE DATABASE {quote(name)}",
        f"USE {quote(name)}",
        "CREATE TEMPORARY TABLE numbers (n INT PRIMARY KEY)",
        "INSERT INTO numbers VALUES " + ",".join(f"({n + 1})" for n in range(_NUMBERS)),
        *statements,
    )


def bulk(server: SqlEndpoint, scale: float = 1, name: str = "bulk", tables: int = 4) -> None:
    """t1 to t4, each of `scale` x 500,000 sysbench-like rows with an index: 380 MB at scale 1."""
    rng, count = random.Random(42), int(500_000 * scale)

    def below(limit: int) -> str:
        return f"FLOOR(RAND({rng.getrandbits(30)}) * {limit})"

    def digits(groups: int) -> str:
        group = (f"LPAD(CAST({below(10**11)} AS UNSIGNED), 11, '0')" for _ in range(groups))
        return f"CONCAT_WS('-', {', '.join(group)})"

    def statements() -> Iterator[str]:
        for table in (f"t{number + 1}" for number in range(tables)):
            yield (
                f"CREATE TABLE {table} (id INT AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL,"
                " c CHAR(120) NOT NULL, pad CHAR(60) NOT NULL)"
            )
            for done in range(0, count, _NUMBERS):
                yield (
                    f"INSERT INTO {table} SELECT {done} + n, {below(count)}, {digits(10)},"
                    f" {digits(5)} FROM numbers WHERE n <= {count - done}"
                )
            yield f"ALTER TABLE {table} ADD KEY (k)"

    _create(server, name, statements())


def csv(server: SqlEndpoint, scale: float = 1) -> None:
    """All of bulk's rows in one table."""
    bulk(server, 4 * scale, "csv", tables=1)


APP_ORDERS = 600_000


def app(server: SqlEndpoint, scale: float = 1, name: str = "app") -> None:
    """An application's schema: UUID keys, unique keys on random text, a foreign key and JSON.

    `orders` has six of every seven rows. At scale 1, data and indexes take about 300 MiB.
    """
    orders = round(APP_ORDERS * scale)
    users = orders // 6

    def uuid(seed: str) -> str:
        text = f"MD5({seed})"
        for place in (9, 14, 19, 24):
            text = f"INSERT({text}, {place}, 0, '-')"
        return text

    def fill(table: str, count: int, values: str) -> Iterator[str]:
        for done in range(0, count, _NUMBERS):
            yield (
                f"INSERT INTO {table} SELECT {values} FROM"
                f" (SELECT {done} + n i FROM numbers WHERE n <= {count - done}) s"
            )

    when = "'2024-01-01' + INTERVAL CRC32(i) % 31536000 SECOND"
    statements = [
        "CREATE TABLE users (id CHAR(36) PRIMARY KEY, email VARCHAR(100) NOT NULL,"
        " name VARCHAR(60) NOT NULL, created DATETIME NOT NULL, settings JSON) CHARSET utf8mb4",
        *fill(
            "users",
            users,
            f"{uuid('i')}, CONCAT(LEFT(SHA1(i), 14), '@example.com'), LEFT(MD5(-i), 18), {when},"
            " JSON_OBJECT('theme', ELT(1 + i % 2, 'dark', 'light'), 'visits', i % 500)",
        ),
        "ALTER TABLE users ADD UNIQUE KEY email (email)",
        "CREATE TABLE orders (id CHAR(36) PRIMARY KEY, user_id CHAR(36) NOT NULL,"
        " number VARCHAR(24) NOT NULL, token VARCHAR(40) NOT NULL, status VARCHAR(12) NOT NULL,"
        " total DECIMAL(10,2) NOT NULL, created DATETIME NOT NULL, details JSON) CHARSET utf8mb4",
        *fill(
            "orders",
            orders,
            f"{uuid('-i')}, {uuid(f'1 + CRC32(i) % {users}')}, UPPER(LEFT(SHA1(-i), 16)),"
            " LEFT(SHA2(i, 256), 24), ELT(1 + i % 3, 'paid', 'shipped', 'refunded'),"
            f" CRC32(-i) % 100000 / 100, {when},"
            " JSON_OBJECT('items', JSON_ARRAY(i % 97, i % 89), 'note', LEFT(SHA1(i), i % 30))",
        ),
        "ALTER TABLE orders ADD UNIQUE KEY number (number), ADD UNIQUE KEY token (token),"
        " ADD KEY by_user (user_id), ADD KEY by_time (created)",
        "SET foreign_key_checks = 0",
        "ALTER TABLE orders ADD CONSTRAINT buyer FOREIGN KEY (user_id) REFERENCES users (id)"
        " ON DELETE CASCADE",
    ]
    _create(server, name, statements)


def many(server: SqlEndpoint, scale: float = 1, name: str = "many", most_rows: int = 200) -> None:
    """`scale` x 2,544 tables from t0000 on, each of 20 columns, an index and 0 to 200 rows."""
    rng = random.Random(42)
    word = "LEFT(MD5(RAND({})), 4 + CRC32(n) % 21)"
    amount = "FLOOR(RAND({}) * 16777216) / 100"
    columns = {
        **{f"i{i} INT": "FLOOR(RAND({}) * 1048576)" for i in range(6)},
        **{f"s{i} VARCHAR(64)": word for i in range(7)},
        "d0 DECIMAL(12,2)": amount,
        "d1 DECIMAL(12,2)": amount,
        "f DOUBLE": amount,
        "at DATETIME": "'2024-03-01 12:00:00' + INTERVAL n * 97 MINUTE",
        "day DATE": "'2023-07-01' + INTERVAL n DAY",
        "note TEXT": "SHA2(RAND({}), 256)",
    }

    def statements() -> Iterator[str]:
        for i in range(int(2544 * scale)):
            values = ", ".join(value.format(rng.getrandbits(30)) for value in columns.values())
            rows = rng.randint(0, most_rows)
            yield f"CREATE TABLE t{i:04} (id BIGINT PRIMARY KEY, {', '.join(columns)}, KEY (i0))"
            yield f"INSERT INTO t{i:04} SELECT n, {values} FROM numbers WHERE n <= {rows}"

    _create(server, name, statements())


def wide(server: SqlEndpoint, scale: float = 1, name: str = "wide") -> None:
    """w0 to w19, each of `scale` x 15 rows of 1 MiB; the first six also hold one of 32 MiB.

    That is 492 MiB at scale 1, none of it compressible.
    """
    rng = random.Random(42)

    def noise(mebibytes: int) -> str:
        pieces = (f"AES_ENCRYPT(@noise, '{rng.getrandbits(48)}')" for _ in range(mebibytes))
        return f"CONCAT({', '.join(pieces)})"

    def statements() -> Iterator[str]:
        yield f"SET group_concat_max_len = {2 * MIB}"
        # Encryption pads the last byte back on.
        yield (
            f"SELECT LEFT(GROUP_CONCAT(UNHEX(SHA2(n, 512)) SEPARATOR ''), {MIB - 1})"
            " INTO @noise FROM numbers"
        )
        for table in range(20):
            yield f"CREATE TABLE w{table} (id INT PRIMARY KEY, b LONGBLOB)"
            sizes = [1] * int(15 * scale)
            if table < 6:
                sizes.insert(len(sizes) // 2, 32)
            for row, size in enumerate(sizes, 1):
                yield f"INSERT INTO w{table} VALUES ({row}, {noise(size)})"

    _create(server, name, statements())


def broad(server: SqlEndpoint, scale: float = 1, name: str = "broad") -> None:
    """One table, t, of `scale` x 120,000 rows: a key and the short strings c0 to c99."""
    count = int(120_000 * scale)

    def statements() -> Iterator[str]:
        columns = ", ".join(f"c{i} VARCHAR(18)" for i in range(100))
        yield f"CREATE TABLE t (id INT PRIMARY KEY, {columns})"
        values = ", ".join(f"CONCAT('value {i} ', k * 7919 % 1000003)" for i in range(100))
        for done in range(0, count, _NUMBERS):
            keys = f"SELECT {done} + n k FROM numbers WHERE n <= {count - done}"
            yield f"INSERT INTO t SELECT k, {values} FROM ({keys}) numbered"

    _create(server, name, statements())


def ledger(server: SqlEndpoint, scale: float = 1, name: str = "ledger") -> None:
    """l0 to l19, each of `scale` x 90,000 keyless rows of about 570 bytes: 1 GB at scale 1."""
    count = int(90_000 * scale)
    columns = ", ".join(f"s{i} VARCHAR(80)" for i in range(8))
    texts = ", ".join(f"SHA2(k * 8 + {i}, 256)" for i in range(8))

    def statements() -> Iterator[str]:
        for table in range(20):
            yield (
                f"CREATE TABLE l{table} (account BIGINT, amount DECIMAL(17,2), at DATETIME,"
                f" {columns})"
            )
            for done in range(0, count, _NUMBERS):
                keys = f"SELECT {table * count + done} + n k FROM numbers WHERE n <= {count - done}"
                yield (
                    f"INSERT INTO l{table} SELECT CRC32(k) * 255, CRC32(-k) % 16777216 / 100,"
                    f" '2021-12-01 05:46:14' + INTERVAL k % 28 DAY, {texts} FROM ({keys}) numbered"
                )

    _create(server, name, statements())


def sakila(server: Server) -> None:
    """Oracle's sample database, as `sakila`. It is not in the repository; skips where absent."""
    if not SAKILA.is_dir():
        pytest.skip(f"the Sakila sample database is not in {SAKILA}")
    server.load(SAKILA / "sakila-mv-schema.sql")
    server.load(SAKILA / "sakila-mv-data.sql")
