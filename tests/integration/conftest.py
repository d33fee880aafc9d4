import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from support.data import samples
from support.data.keys import Key
from support.flavors import MARIADB
from support.headroom import headroom
from support.minio import Bucket, Minio
from support.servers import Server
from support.tidb import Tidb


@pytest.fixture
def dump(tmp_path) -> Iterator[Path]:
    """Where a dump may go. Some are large, so none is kept."""
    yield tmp_path / "dump"
    shutil.rmtree(tmp_path / "dump", ignore_errors=True)


@pytest.fixture
def key(tmp_path) -> Key:
    return Key(tmp_path / "key.txt")


@pytest.fixture
def shop_dump(server, dump) -> Path:
    """A dump of `shop`, which stays on the server."""
    samples.shop(server)
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    return dump


@pytest.fixture(scope="session")
def shared_mariadb() -> Iterator[Server]:
    with Server(MARIADB) as server:
        yield server


@pytest.fixture
def mariadb(shared_mariadb) -> Iterator[Server]:
    """For the tests to which the kind of server makes no difference."""
    with shared_mariadb.tidying():
        yield shared_mariadb


@pytest.fixture(scope="session")
def minio() -> Iterator[Minio]:
    with Minio() as started:
        yield started


@pytest.fixture
def bucket(minio) -> Bucket:
    return Bucket(minio)


@pytest.fixture(scope="session")
def shared_tidb(build) -> Iterator[Tidb]:
    with Tidb(build) as started:
        yield started


@pytest.fixture
def tidb(shared_tidb) -> Iterator[Tidb]:
    """A server that tests take in turn. The databases that a test creates are dropped after it."""
    with shared_tidb.tidying():
        yield shared_tidb
