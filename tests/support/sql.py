"""Queries through PyMySQL, a client that shares no code with the one under test."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import pymysql

Connection: TypeAlias = "pymysql.Connection[Any]"


def quote(*names: str) -> str:
    """An identifier, or a dotted path of them: quote("shop", "orders")."""
    return ".".join("`" + name.replace("`", "``") + "`" for name in names)


class SqlEndpoint(ABC):
    """A server that tests can query as root. Each call opens a connection of its own."""

    password: str

    @abstractmethod
    def connect(self, **options: Any) -> Connection:
        """A new connection in autocommit mode. Options go to pymysql.connect."""

    def execute(self, *statements: str, database: str | None = None) -> None:
        """Runs statements in one session."""
        with self.connect(database=database) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def query(self, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Returns all rows. Parameters take the place of %s."""
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(statement, parameters or None)
            return list(cursor.fetchall())

    def value(self, statement: str, *parameters: object) -> Any:
        """Returns the one value of a result with one row and one column."""
        [(value,)] = self.query(statement, *parameters)
        return value

    @contextmanager
    def tidying(self) -> Iterator[None]:
        """Drops the databases that the block creates."""
        before = set(self.query("SHOW DATABASES"))
        yield
        created = set(self.query("SHOW DATABASES")) - before
        drops = (f"DROP DATABASE {quote(name)}" for (name,) in created)
        self.execute("SET foreign_key_checks = 0, lock_wait_timeout = 30", *drops)

    @contextmanager
    def default(self, name: str, value: object) -> Iterator[None]:
        """Gives a global variable that value while the block runs."""
        before = self.value(f"SELECT @@GLOBAL.{name}")
        self.query(f"SET GLOBAL {name} = %s", value)
        try:
            yield
        finally:
            self.query(f"SET GLOBAL {name} = %s", before)

    def is_up(self) -> bool:
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True

    def _connection(self, options: dict[str, Any]) -> Connection:
        defaults: dict[str, Any] = {"user": "root", "password": self.password, "autocommit": True}
        connection: Connection = pymysql.connect(**(defaults | options))
        return connection
