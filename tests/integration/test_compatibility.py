"""What a release stored opens in every later one. The files in tests/data never change."""

import shutil

import pytest

from support.environment import ROOT
from support.headroom import headroom, unsealed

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


def test_version_1_is_verified_tested_and_pruned(mariadb, tmp_path):
    for year in ("2024", "2025"):
        file = shutil.copytree(DATA / "dump-v1", tmp_path / year) / "manifest.json"
        time = f"{year}-01-01T00:00:00Z"
        file.write_bytes(unsealed(file.read_bytes(), startedAt=time, finishedAt=time))
    headroom("verify", None, DATA / "dump-v1").succeeded()
    headroom("restore-test", mariadb, "-i", tmp_path).succeeded()
    headroom("prune", None, tmp_path, "--keep-last", "1").succeeded()
    assert [folder.name for folder in tmp_path.iterdir()] == ["2025"]


def test_version_1_of_an_sql_files_checkpoint(server):
    server.load(DATA / "checkpoint-v1.sql")
    server.execute("DROP TABLE copy.t")
    server.load(DATA / "script-checkpoint-v1.sql")
    headroom("import", server, "-i", DATA / "script-v1.sql", "--rename", "v1=copy").succeeded()
    assert server.query("SELECT name FROM copy.t") == [("é",), ("é",), ("last",)]
    assert server.value("SELECT COUNT(*) FROM copy.names") == 2
