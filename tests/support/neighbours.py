"""Other clients of a server: ones that take its memory, and ones that watch it."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pymysql

from support.environment import MIB
from support.servers import Server
from support.sql import quote


def read_ungoverned(server: Server, database: str) -> None:
    """Reads every table at once, each on a connection of its own. The server may die of it."""

    def read(table: str) -> None:
        with suppress(pymysql.OperationalError), server.connect() as connection:
            connection.cursor().execute(f"SELECT * FROM {quote(database, table)}")

    tables = [name for (name,) in server.query(f"SHOW TABLES FROM {quote(database)}")]
    with ThreadPoolExecutor(len(tables)) as readers:
        list(readers.map(read, tables))


@contextmanager
def memory_taken(server: Server, mebibytes: int) -> Iterator[None]:
    """Holds that much of the server's memory, in user variables, while the block runs."""
    with server.connect() as connection, connection.cursor() as cursor:
        for i in range(mebibytes // 4):
            cursor.execute(f"SET @taken{i} = REPEAT('{'x' * 1024}', {4 * MIB // 1024})")
        yield


@contextmanager
def statements_logged(server: Server) -> Iterator[dict[int, list[str]]]:
    """Once the block ends, holds the start of every statement sent over TCP, by connection."""
    sessions: dict[int, list[str]] = defaultdict(list)
    server.execute("TRUNCATE mysql.general_log", "SET GLOBAL log_output = 'TABLE', general_log = 1")
    try:
        yield sessions
    finally:
        server.execute("SET GLOBAL general_log = 0")
    for session, text in server.query(
        "SELECT thread_id, CONVERT(LEFT(argument, 500) USING utf8mb4) FROM mysql.general_log"
        " WHERE command_type = 'Query' AND INSTR(user_host, %s)",
        server.host,
    ):
        sessions[session].append(text)


def sessions_in(server: Server, state: str) -> list[int]:
    """The connections whose state matches a LIKE pattern."""
    found = server.query("SELECT ID FROM information_schema.PROCESSLIST WHERE STATE LIKE %s", state)
    return [session for (session,) in found]
