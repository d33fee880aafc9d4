import pytest

from support.data import samples
from support.headroom import Account
from support.minio import having
from support.servers import Server


@pytest.fixture
def large_shop(mariadb) -> Server:
    """Uncompressed, `orders` and `log` are each a file of two parts."""
    samples.shop(mariadb, rows=7000)
    return mariadb


@pytest.fixture
def login(mariadb, minio) -> Account:
    return having(mariadb, minio.keys)


@pytest.fixture
def visitor(minio) -> Account:
    """For commands that need no server."""
    return having(None, minio.keys)
