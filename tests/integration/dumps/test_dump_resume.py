"""Without a snapshot to lose, a killed dump keeps its finished files."""

import pytest

from support.data import samples
from support.faults.interruptible import Interruptible
from support.faults.proxy import relaying
from support.headroom import headroom, through
from support.rows import assert_same


@pytest.mark.parametrize("note_type", ["VARCHAR(7000)", "MEDIUMTEXT"], ids=["walked", "measured"])
@pytest.mark.usually("mariadb")
def test_a_dump_with_no_consistency_goes_on(server, dump, note_type):
    server.execute(
        "CREATE DATABASE shop",
        "USE shop",
        f"CREATE TABLE orders (k VARCHAR(32) PRIMARY KEY, note {note_type})",
        f"INSERT INTO orders SELECT MD5(n), REPEAT(MD5(n), 200) FROM {samples.numbers(20_000)}",
        "ANALYZE TABLE orders",
    )
    job = Interruptible(server, dump, "--consistency", "none", "--server-memory-limit", "4Gi")
    with relaying(server, job.hold) as port:
        with job.held(port, threads="20"):
            pass
        finished = job.files()
        result = headroom("dump", through(port, server), *job.options("1")).succeeded()
    assert f"keeps its {len(finished)} finished data files" in result.notes
    assert finished.items() < job.files().items()
    headroom("import", server, "-i", dump, "--rename", "shop=copy").succeeded()
    assert assert_same(server, "shop", server, "copy") == 20_000
