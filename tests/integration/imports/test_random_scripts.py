"""A generated script gives what the mysql client gives, directly and through a dump."""

import shutil

import pytest

from support.data.random_scripts import script
from support.headroom import headroom
from support.processes import CommandError
from support.rows import assert_same, objects, objects_as_over_tcp

SEEDS_PER_TEST = 10


def compare(server, file, dump):
    """Returns whether the client takes the script. Definitions include the next ids."""
    server.execute("CREATE DATABASE client")
    ours = headroom("import", server, "-i", file, "-D", "direct")
    try:
        server.load(file, "client", binary_mode=False)
    except CommandError:
        assert ours.status == 1 and " line" in ours.outcome["message"], ours.outcome
        return False
    ours.succeeded()
    headroom("dump", server, "-B", "direct", "-o", dump).succeeded()
    headroom("import", server, "-i", dump, "--rename", "direct=restored").succeeded()
    for copy in ("direct", "restored"):
        assert_same(server, "client", server, copy)
        assert objects(server, copy) == objects_as_over_tcp(server, "client")
    return True


@pytest.mark.parametrize(
    "first",
    [
        # Seed 80 has a lone backtick in a string.
        pytest.param(first, marks=[] if first == 80 else pytest.mark.full)
        for first in range(0, 1000, SEEDS_PER_TEST)
    ],
)
def test_a_script_gives_what_the_client_gives(server, tmp_path, dump, first):
    taken = 0
    for seed in range(first, first + SEEDS_PER_TEST):
        file = tmp_path / f"seed-{seed}.sql"
        file.write_bytes(script(seed).encode())
        print(file)
        with server.tidying():
            taken += compare(server, file, dump)
        shutil.rmtree(dump, ignore_errors=True)
    assert taken > SEEDS_PER_TEST // 2
