"""Resources on the database `shop`, held in mid-run from outside.

Inside each block the job has begun on the tables t1 to t4, and cannot finish.
"""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import pymysql

from support.kube.container import Container
from support.kube.mariadb_pod import MariaDbPod
from support.kube.resources import Resource, loading
from support.processes import wait_until
from support.sql import SqlEndpoint


@contextmanager
def holding(server: SqlEndpoint, *statements: str) -> Iterator[None]:
    """Keeps the locks that the statements take until the block ends, or the server does."""
    with server.connect(autocommit=False) as connection:
        for statement in statements:
            connection.query(statement)
        yield
        with suppress(pymysql.OperationalError):
            connection.rollback()


def _in_mid_run(resource: Resource) -> Resource:
    resource.wait(lambda status: status["phase"] == "Running" and status["progress"]["percent"])
    return resource


def _unique(name: str) -> str:
    """A dump's folder outlives its test, and would make a second run of that name a no-op."""
    return f"{name}-{secrets.token_hex(2)}"


@contextmanager
def held_dump(server: MariaDbPod, name: str) -> Iterator[Resource]:
    """No lock stops a dump that has its snapshot. So it is slowed down, and paused as it writes."""
    namespace = server.namespace
    with ExitStack() as pause:
        with ExitStack() as slowness:
            with holding(server, "LOCK TABLES shop.t4 WRITE"):
                # With fewer threads than tables, some rows have yet to be asked for.
                dump = Resource(namespace, "dump", _unique(name), threads=2)
                dump.wait(lambda status: status["progress"]["waitingFor"] == "Lock")
                container = Container(namespace, dump.pod())
                slowness.enter_context(container.slowed())
            folder = namespace.claim_directory() / dump.name
            wait_until(lambda: list(folder.glob("*shop.t?.0*")), "a data file", interval=0.005)
            pause.enter_context(container.paused())
        yield dump


@contextmanager
def held_import(server: MariaDbPod, name: str, **spec: Any) -> Iterator[Resource]:
    """Appends a new dump to the empty tables of `shop_copy`."""
    name = _unique(name)
    Resource(server.namespace, "dump", name).reaches("Succeeded")
    tables = (f"CREATE TABLE shop_copy.t{n} LIKE shop.t{n}" for n in range(1, 5))
    server.execute("CREATE DATABASE shop_copy", *tables)
    spec |= loading(name, "shop_copy") | {"ifExists": "Append"}
    with holding(server, "INSERT INTO shop_copy.t4 SELECT * FROM shop.t4 WHERE id = 4000"):
        yield _in_mid_run(Resource(server.namespace, "import", name, **spec))


@contextmanager
def held_analyze(server: MariaDbPod, name: str) -> Iterator[Resource]:
    with holding(server, "LOCK TABLES shop.t4 WRITE"):
        yield _in_mid_run(Resource(server.namespace, "analyze", name, tables=["shop.*"]))
