import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import samples
from support.headroom import headroom


@pytest.fixture
def dump(tmp_path) -> Iterator[Path]:
    """Where a dump may go. Some are large, so none is kept."""
    yield tmp_path / "dump"
    shutil.rmtree(tmp_path / "dump", ignore_errors=True)


@pytest.fixture
def shop_dump(server, dump) -> Path:
    """A dump of `shop`, which stays on the server."""
    samples.shop(server)
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    return dump
