"""Random tables arrive bit for bit, in both formats, whatever either side's defaults are."""

from contextlib import ExitStack, contextmanager
from random import Random

import pytest

from support.data import random_tables
from support.flavors import MYSQL9
from support.headroom import headroom
from support.rows import assert_same
from support.servers import Server

SEEDS_PER_BATCH = 25
BATCHES = [pytest.param(n, marks=[pytest.mark.full] * (n >= 2)) for n in range(40)]

DEFAULTS = {
    "time_zone": ["+00:00", "-08:00", "+13:00"],
    "sql_mode": ["", "ANSI", "TRADITIONAL", "NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH"],
}


@contextmanager
def random_defaults(server, random):
    choices = DEFAULTS | ({"local_infile": [0, 1]} if isinstance(server, Server) else {})
    with ExitStack() as stack:
        for name, values in choices.items():
            stack.enter_context(server.default(name, random.choice(values)))
        yield


def check_batch(server, dump, batch):
    """A table's name starts with its seed."""
    seeds = range(batch * SEEDS_PER_BATCH, (batch + 1) * SEEDS_PER_BATCH)
    server.execute(
        "CREATE DATABASE source",
        "USE source",
        "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO', time_zone = '+05:30'",
        *(statement for seed in seeds for statement in random_tables.statements(seed, server)),
    )
    random, smallest_buffers = Random(batch), ["--memory-limit", "48Mi", "--threads", "8"]
    for format_ in ("sql", "csv"):
        options = ["--format", format_, "--compression", random.choice(["zstd", "gzip", "none"])]
        with random_defaults(server, random):
            options += ["-B", "source", "-o", dump / format_, *smallest_buffers]
            headroom("dump", server, *options).succeeded()
        with random_defaults(server, random):
            options = ["-i", dump / format_, "--rename", f"source={format_}", *smallest_buffers]
            headroom("import", server, *options, "--verify=rows", "--analyze=skip").succeeded()
        assert assert_same(server, "source", server, format_) > 0


@pytest.mark.parametrize("batch", BATCHES)
def test_random_tables(server, dump, batch):
    check_batch(server, dump, batch)


@pytest.mark.parametrize("batch", BATCHES)
def test_random_tables_on_tidb(tidb, dump, batch):
    check_batch(tidb, dump, batch)


def test_random_tables_on_mysql_9(dump, full):
    with Server(MYSQL9) as server:
        for batch in range(4 if full else 1):
            with server.tidying():
                check_batch(server, dump / str(batch), batch)
