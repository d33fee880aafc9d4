"""What cannot fit the server is refused, with a limit that works; narrow tables pay nothing."""

import pytest

from support.data import samples
from support.environment import MIB
from support.flavors import MARIADB, MYSQL
from support.headroom import headroom
from support.limited import limit_asked_for
from support.neighbours import statements_logged
from support.rows import assert_same
from support.servers import Server

# In MiB. The first is less than the server holds. The second holds it, but no wide row besides.
TOO_SMALL = {MYSQL: 150, MARIADB: 65}
TIGHT = {MYSQL: 350, MARIADB: 110}


def told(mebibytes):
    return ["--server-memory-limit", f"{mebibytes}Mi", "--max-attempts", "1"]


def smallest_limit(server, verb, *options):
    refused = headroom(verb, server, *options, *told(TOO_SMALL[server.flavor]))
    return limit_asked_for(refused.failed("MemoryLimitTooSmall", "the server's memory limit"))


def succeeds_at(mebibytes, server, verb, *options, settings=()):
    """On a server that really has no more."""
    server.restart(*settings, memory_limit=mebibytes * MIB)
    with server.cgroup.sampling() as used:
        headroom(verb, server, *options, *told(mebibytes)).succeeded()
    print(f"{verb} at {mebibytes} MiB: server peak {max(anon for _, anon in used) // MIB} MiB")
    assert server.cgroup.oom_kills() == 0


def test_a_server_limit_too_small_is_refused_and_the_one_named_works(flavor, dump):
    with Server(flavor, "--innodb-log-buffer-size=64M") as server:
        samples.shop(server, 40_000)
        for verb, *options in [
            ("dump", "-o", dump),
            ("import", "-i", dump, "--rename", "shop=copy"),
        ]:
            limit = smallest_limit(server, verb, *options)
            assert not server.query("SHOW DATABASES LIKE 'copy'")
            succeeds_at(limit, server, verb, *options)
        assert_same(server, "shop", server, "copy")


@pytest.mark.parametrize(
    ("column", "local_infile"), [("LONGBLOB", "ON"), ("LONGTEXT CHARACTER SET latin1", "OFF")]
)
def test_a_row_too_large_is_named_with_a_limit_that_works(flavor, dump, column, local_infile):
    settings = [f"--local-infile={local_infile}"]
    with Server(flavor, *settings) as server:
        server.execute(
            "CREATE DATABASE big",
            f"CREATE TABLE big.t (id INT PRIMARY KEY, b {column})",
            f"INSERT INTO big.t VALUES (6, 'a'), (7, REPEAT('abc', {12 * MIB})), (8, 'c')",
        )
        for verb, *options, row in [
            ("dump", "-o", dump, "the row of big.t with the key (7) holds 36 MiB"),
            ("import", "-i", dump, "--rename", "big=copy", "the widest row of big.t."),
        ]:
            tight = told(TIGHT[flavor])
            refused = headroom(verb, server, *options, *tight).failed("RowTooLarge", row)
            succeeds_at(limit_asked_for(refused), server, verb, *options, settings=settings)
        assert_same(server, "big", server, "copy")


def test_only_tables_that_may_hold_a_wide_row_are_probed(server, dump):
    samples.shop(server)
    server.execute(
        "CREATE TABLE shop.notes (id INT PRIMARY KEY, body TEXT) SELECT 1 id, 'short' body",
        "CREATE TABLE shop.files (id INT PRIMARY KEY, body LONGBLOB) SELECT 1 id, 'short' body",
    )
    with statements_logged(server) as sessions:
        headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    probes = [
        text
        for statements in sessions.values()
        for text in statements
        if "LENGTH(" in text and "FROM `shop`." in text
    ]
    assert len(probes) == 1 and "`files`" in probes[0]
