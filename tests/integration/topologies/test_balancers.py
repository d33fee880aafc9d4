"""One address that leads to several servers, as a Service of replicas does."""

import pytest

from support.data import samples
from support.faults.proxy import balancing
from support.flavors import MARIADB
from support.headroom import Running, headroom, through
from support.rows import fingerprint
from support.servers import Server
from support.spread import Spread


@pytest.fixture(scope="module")
def replicas():
    """Their rows differ, so a dump that read both would match neither."""
    with Server(MARIADB) as first, Server(MARIADB) as second:
        change = f"IDENTIFIED BY '{first.password}'"
        second.execute(f"ALTER USER root@localhost {change}, root@'%' {change}")
        second.password = first.password
        for number, each in enumerate((first, second)):
            samples.shop(each, 20_000)
            each.execute(f"UPDATE shop.customers SET name = 'of {number}'")
        yield first, second


@pytest.mark.parametrize("shards", [1, 3])
def test_a_dump_reads_just_one_of_them(replicas, mariadb, dump, shards):
    with balancing(*replicas) as port:
        login, options = through(port, replicas[0]), ["-B", "shop", "-o", dump]
        if shards == 1:
            headroom("dump", login, *options).succeeded()
        else:
            Spread("dump", login, *options, "--consistency=none").run(shards)
    headroom("import", mariadb, "-i", dump).succeeded()
    assert fingerprint(mariadb, "shop") in [fingerprint(each, "shop") for each in replicas]


def test_a_server_that_dies_while_another_takes_over_counts_as_killed(replicas, dump):
    slow = ["-B", "shop", "-o", dump, "--table-where", "shop.customers:SLEEP(@@server_id = 7) = 0"]
    for each in replicas:
        each.execute("SET GLOBAL server_id = 7")
    with balancing(*replicas) as port, Running("dump", through(port, replicas[0]), *slow) as job:
        first = job.wait_for(lambda progress: progress["stage"] == "Dumping")["plan"]
        other, used = sorted(replicas, key=lambda each: len(each.query("SHOW PROCESSLIST")))
        other.execute("SET GLOBAL server_id = 8")
        used.kill()
        result = job.result().succeeded()
    used.start()
    assert "another took its place" in result.stdout
    assert result.outcome["plan"]["threads"] < first["threads"]
