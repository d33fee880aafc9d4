from pathlib import Path

import pytest

from support import samples
from support.headroom import headroom


@pytest.fixture
def dump(tmp_path) -> Path:
    """Where a dump may go."""
    return tmp_path / "dump"


@pytest.fixture
def shop_dump(server, dump) -> Path:
    """A dump of `shop`, which stays on the server."""
    samples.shop(server)
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    return dump
