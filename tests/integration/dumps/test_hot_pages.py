"""A dump reads each page once, so the server's hot pages survive it as they survive mysqldump."""

from contextlib import ExitStack

import pytest

from support.environment import MIB
from support.production import HeadroomDump, HotSet, PlainDump, documents, small_pool
from support.rows import fingerprint
from support.servers import Server

POOL = 32  # MiB


@pytest.fixture(scope="module")
def small(flavor):
    """A server with a small buffer pool, and its hot set."""
    with Server(flavor, *small_pool(POOL)) as server:
        yield server, HotSet(server)


@pytest.mark.parametrize(
    ("key", "rate"),
    [
        ("id INT PRIMARY KEY", None),
        ("id INT", None),
        ("id CHAR(32) PRIMARY KEY", None),
        # InnoDB takes a page for hot if it is read again after a second.
        ("id INT PRIMARY KEY", 12 * MIB),
    ],
    ids=["integer key", "no key", "random string key", "throttled"],
)
@pytest.mark.usually("mysql")
def test_a_table_of_twice_the_pool_evicts_no_more_than_under_the_control(small, key, rate):
    server, hot = small
    with server.tidying():
        server.execute("CREATE DATABASE archive")
        documents(server, "archive.documents", 2 * POOL, key)
        with hot.watching() as control, PlainDump(server, "archive", rate=rate) as plain:
            plain.finish()
        with ExitStack() as stack:
            with hot.watching() as ours:
                dump = stack.enter_context(HeadroomDump(server, "archive", rate=rate))
                dump.finish()
            dump.restore("copy")
        assert fingerprint(server, "copy") == fingerprint(server, "archive")
    assert control.pages_read > POOL * MIB / 16384, "the table was to come from the disk"
    assert control.hot_share_lost < 0.5, "the hot pages were to be young"
    assert ours.pages_read <= 1.15 * control.pages_read
    assert ours.hot_share_lost <= control.hot_share_lost + 0.15
