"""An application that keeps reading and writing while a restore runs."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from support.sql import SqlEndpoint


@dataclass
class Client:
    """What one client met. An exception of its step is a fault, and it goes on afterwards."""

    steps: int = 0
    longest: float = 0
    faults: list[str] = field(default_factory=list)


@contextmanager
def client(server: SqlEndpoint, step: Callable[[Any], object]) -> Iterator[Client]:
    """Calls `step` with a cursor over and over, on one connection, while the block runs."""
    seen, stop = Client(), threading.Event()

    def work() -> None:
        with server.connect() as connection, connection.cursor() as cursor:
            while not stop.wait(0.002):
                began = time.monotonic()
                try:
                    step(cursor)
                except Exception as error:
                    seen.faults.append(repr(error))
                    connection.rollback()
                seen.steps += 1
                seen.longest = max(seen.longest, time.monotonic() - began)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield seen
    finally:
        stop.set()
        thread.join()
