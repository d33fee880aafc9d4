"""Holds a dump of `shop` in mid-run, by a condition that waits for a lock."""

from collections.abc import Iterator
from contextlib import contextmanager

from support.processes import wait_until
from support.sql import SqlEndpoint

GATED = ["--table-where", "shop.customers:GET_LOCK('gate', 100) AND RELEASE_LOCK('gate')"]


@contextmanager
def closed_gate(server: SqlEndpoint) -> Iterator[None]:
    """A dump with the options GATED cannot finish inside the block."""
    with server.connect() as keeper:
        keeper.query("DO GET_LOCK('gate', 10)")
        yield


def wait_at_gate(server: SqlEndpoint) -> None:
    waiting = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE = 'User lock'"
    wait_until(lambda: bool(server.value(waiting)), "the dump to reach the gate")
