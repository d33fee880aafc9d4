"""What a release stored opens in every later one. The files in tests/data never change."""

import pytest

from support.environment import ROOT
from support.headroom import headroom

DATA = ROOT / "tests/data"


@pytest.mark.parametrize("checkpoint", [None, "checkpoint-v1.sql"])
def test_version_1(server, checkpoint):
    if checkpoint:
        server.load(DATA / checkpoint)
    headroom("import", server, "-i", DATA / "dump-v1", "--rename", "v1=copy").succeeded()
    assert server.query("SELECT id, name, data, UNIX_TIMESTAMP(at) FROM copy.t ORDER BY id") == [
        (1, "é", b"\x00\n", 1769846400),
        (2, "it's", None, None),
        (3, None, b"", None),
    ]
