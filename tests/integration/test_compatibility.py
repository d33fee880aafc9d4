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


def test_version_1_of_an_sql_files_checkpoint(server):
    server.load(DATA / "checkpoint-v1.sql")
    server.execute("DROP TABLE copy.t")
    server.load(DATA / "script-checkpoint-v1.sql")
    headroom("import", server, "-i", DATA / "script-v1.sql", "--rename", "v1=copy").succeeded()
    assert server.query("SELECT name FROM copy.t") == [("é",), ("é",), ("last",)]
    assert server.value("SELECT COUNT(*) FROM copy.names") == 2
