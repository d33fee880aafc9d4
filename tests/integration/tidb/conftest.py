from collections.abc import Iterator

import pytest

from support.tidb import Tidb


@pytest.fixture(scope="session")
def shared_tidb(build) -> Iterator[Tidb]:
    with Tidb(build) as started:
        yield started


@pytest.fixture
def tidb(shared_tidb) -> Iterator[Tidb]:
    """A server that tests take in turn. The databases that a test creates are dropped after it."""
    with shared_tidb.tidying():
        yield shared_tidb
