"""A seeded workload on `shop` that records what the database holds after each of its steps."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import pymysql

from support.rows import fingerprint, objects_as_over_tcp
from support.topologies import Member

_SCHEMA = [
    "CREATE DATABASE other",
    "CREATE TABLE other.noise (id INT AUTO_INCREMENT PRIMARY KEY, n INT)",
    "CREATE DATABASE shop",
    "USE shop",
    "CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40) UNIQUE, boss INT, doc JSON,"
    " FOREIGN KEY (boss) REFERENCES customers (id) ON DELETE SET NULL)",
    "CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, customer INT, total DECIMAL(20, 4),"
    " placed TIMESTAMP(3) DEFAULT CURRENT_TIMESTAMP(3), note TEXT, twice INT AS (customer IS NULL),"
    " FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE)",
    "CREATE TABLE items (id INT AUTO_INCREMENT PRIMARY KEY, `order` INT, flags SET('a', 'b'),"
    " FOREIGN KEY (`order`) REFERENCES orders (id) ON DELETE CASCADE)",
    "CREATE TABLE keyless (n INT, x DOUBLE, b BLOB, c CHAR(70), e ENUM('x', 'y'), d BIT(9))",
    "CREATE TABLE audit (id INT AUTO_INCREMENT PRIMARY KEY, what VARCHAR(40), r DOUBLE)",
    "CREATE TRIGGER audited AFTER INSERT ON orders FOR EACH ROW"
    " INSERT INTO audit (what, r) VALUES (CONCAT('order ', NEW.id), RAND())",
]


def state(server: Member, name: str) -> dict[str, object]:
    """The rows, the definitions and the objects of a database, without its name."""
    rows = fingerprint(server, name)
    found: dict[str, object] = dict(objects_as_over_tcp(server, name))
    for table, digest in rows.items():
        [(_, definition)] = server.query(f"SHOW CREATE TABLE `{name}`.`{table}`")
        # Ids that a rollback took are in no log.
        ignored = r" AUTO_INCREMENT=\d+| CHARACTER SET \w+(?= COLLATE )| COLLATE \w+"
        found[table] = (digest, re.sub(ignored, "", definition))
    return found


def now(server: Member) -> str:
    return f"{server.value('SELECT UTC_TIMESTAMP(6)').isoformat(timespec='microseconds')}Z"


def next_gtid(server: Member) -> str:
    """That of the server's next transaction, if all so far were its own."""
    if server.name == "mariadb":
        last = int(server.gtids.rpartition("-")[2] or 0)
        return f"0-{server.value('SELECT @@server_id')}-{last + 1}"
    source, _, numbers = server.gtids.partition(":")
    return f"{source}:{int(numbers.split('-')[-1]) + 1}"


@dataclass(frozen=True)
class Moment:
    before: str
    time: str
    state: dict[str, object]


class History:
    def __init__(self, server: Member, seed: int) -> None:
        self.server, self._random = server, Random(seed)
        self.moments: list[Moment] = []
        self._tables: list[str] = []
        self._serial = 0
        server.execute(*_SCHEMA)
        for _ in range(10):
            self.step()

    def step(self) -> None:
        """Runs one transaction, or some DDL."""
        self._serial += 1
        statements = self._ddl() if self._random.random() < 0.2 else self._transaction()
        with self.server.connect(database="shop") as connection, connection.cursor() as cursor:
            for statement in statements:
                try:
                    cursor.execute(statement)
                except pymysql.IntegrityError:
                    continue

    def record(self, steps: int) -> None:
        """Each moment is followed by at least one transaction."""
        for _ in range(steps):
            server = self.server
            self.moments.append(Moment(next_gtid(server), now(server), state(server, "shop")))
            server.execute("INSERT INTO other.noise (n) VALUES (1)")
            self.step()

    def _transaction(self) -> list[str]:
        changes = [self._change() for _ in range(self._random.choice([1, 1, 3, 8]))]
        if self._random.random() < 0.2:
            changes += ["SAVEPOINT s", self._change(), "ROLLBACK TO s"]
        return ["BEGIN", *changes, "ROLLBACK" if self._random.random() < 0.05 else "COMMIT"]

    def _change(self) -> str:
        a, b = self._random.randrange(12), self._random.randrange(12)
        document = json.dumps({"n": b, "s": "text"})
        customer = f"INSERT INTO customers VALUES ({a}, 'é{a}-{self._serial}', NULL, '{document}')"
        order = "INSERT INTO orders (customer, total, note)"
        order += f" SELECT id, RAND() * 1e9, REPEAT(UUID(), {a * b * 9}) FROM customers"
        choices = [
            *[customer] * 4,
            *[order] * 2,
            f"INSERT INTO items (`order`, flags) SELECT id, {a % 4} FROM orders"
            f" WHERE id % 3 = {b % 3} LIMIT 20",
            f"UPDATE customers SET boss = {b}, doc = JSON_SET(doc, '$.n', {self._serial})"
            f" WHERE id = {a}",
            f"UPDATE customers SET id = {b} WHERE id = {a}",
            f"DELETE FROM customers WHERE id = {a}",
            f"UPDATE orders SET total = total + {a} WHERE id % 5 = {b % 5}",
            f"INSERT INTO keyless (n, x, b, c, e, d) VALUES ({a % 3}, 0.1, x'00ff', 'ü', 'y',"
            f" 300), ({a % 3}, 0.1, x'00ff', 'ü', 'y', 300)",
            f"UPDATE keyless SET x = RAND(), c = NULL WHERE n = {a % 3} LIMIT 1",
            f"DELETE FROM keyless WHERE n = {a % 3} LIMIT 1",
            f"INSERT INTO other.noise (n) VALUES ({a})",
            *(f"REPLACE INTO {table} (id, v) VALUES ({a}, {b})" for table in self._tables),
        ]
        return self._random.choice(choices)

    def _ddl(self) -> list[str]:
        n = self._serial

        def create() -> list[str]:
            self._tables.append(f"t{n}")
            return [f"CREATE TABLE shop.t{n} (id INT PRIMARY KEY, v INT)"]

        def copy() -> list[str]:
            self._tables.append(f"t{n}")
            return [f"CREATE TABLE t{n} (PRIMARY KEY (id)) AS SELECT id, id * 2 v FROM customers"]

        def exchange() -> list[str]:
            old = self._tables[0]
            return [
                f"CREATE TABLE new LIKE {old}",
                f"INSERT INTO new SELECT * FROM {old} WHERE id % 2",
                f"RENAME TABLE {old} TO gone, new TO {old}",
                "DROP TABLE gone",
            ]

        choices: list[Callable[[], list[str]]] = [
            create,
            copy,
            lambda: [f"ALTER TABLE keyless ADD c{n} DATETIME(2) DEFAULT CURRENT_TIMESTAMP(2)"],
            lambda: [
                f"CREATE INDEX i{n} ON audit (r, id, what({n % 30 + 1}))",
                f"DROP INDEX i{n} ON audit",
            ],
            lambda: [f"CREATE OR REPLACE VIEW v{n % 2} AS SELECT id, {n} n FROM shop.orders"],
            lambda: [
                "DROP TRIGGER IF EXISTS counted",
                "CREATE TRIGGER counted BEFORE UPDATE ON keyless FOR EACH ROW"
                f" INSERT INTO audit (what) VALUES ('{n}')",
            ],
            lambda: [
                f"CREATE TABLE other.t{n} (id INT)",
                "ANALYZE TABLE orders",
                "FLUSH BINARY LOGS",
            ],
        ]
        if self._tables:
            choices += [
                exchange,
                lambda: [f"TRUNCATE {self._tables[0]}"],
                lambda: [f"ALTER TABLE {self._tables[-1]} MODIFY v BIGINT FIRST"],
                lambda: [f"DROP TABLE {self._tables.pop()}"],
            ]
        return self._random.choice(choices)()
