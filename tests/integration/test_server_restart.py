"""At a terminal the program retries by itself, and takes a server's restart for an OOM kill."""

import signal
import time
from contextlib import contextmanager, suppress

import pymysql
import pytest

from support.data import samples
from support.headroom import Running, headroom
from support.limited import size
from support.processes import wait_until
from support.rows import assert_same
from support.servers import Server

STAGE = {"dump": "Dumping", "import": "Loading"}


@pytest.fixture(scope="module")
def shared_server(flavor):
    with Server(flavor) as server:
        samples.shop(server, 30_000)
        yield server


@contextmanager
def copying(server, dump, verb):
    """Runs that half of a copy of `shop` in the background. The copy must end exact."""
    options = {"dump": ["-B", "shop", "-o", dump], "import": ["-i", dump, "--rename", "shop=copy"]}
    if verb == "import":
        headroom("dump", server, *options["dump"]).succeeded()
    with Running(verb, server, *options[verb]) as running:
        yield running
        running.result().succeeded()
    if verb == "dump":
        headroom("import", server, *options["import"]).succeeded()
    assert_same(server, "shop", server, "copy")


def strike(running, verb, server, fault):
    """Holds the job still in its next attempt, for the fault. Returns that attempt's plan."""
    running.wait_for(lambda progress: progress["stage"] == "Preparing")
    plan = running.wait_for(lambda progress: progress["stage"] == STAGE[verb])["plan"]
    time.sleep(0.03)
    running.process.send_signal(signal.SIGSTOP)
    fault(server)
    running.process.send_signal(signal.SIGCONT)
    return plan


def restart(server):
    # Uptime counts whole seconds, so two starts have to be further apart than that.
    wait_until(lambda: int(server.query("SHOW STATUS LIKE 'Uptime'")[0][1]) > 2, "uptime")
    server.kill()
    server.start()


def kill_connections(server):
    over_tcp = "SELECT ID FROM information_schema.PROCESSLIST WHERE INSTR(HOST, %s)"
    for (session,) in server.query(over_tcp, server.host):
        with suppress(pymysql.OperationalError):
            server.execute(f"KILL {session}")


@pytest.mark.parametrize("verb", STAGE)
@pytest.mark.usually("mariadb")
def test_after_a_restart_the_plan_is_smaller(server, dump, verb):
    with copying(server, dump, verb) as running:
        first = strike(running, verb, server, restart)
        second = running.wait_for(lambda progress: progress["stage"] == "Done")["plan"]
    assert (second["threads"], second["limitedBy"]) == (first["threads"] // 2, "EarlierAttempt")
    assert size(second["batchSize"]) < size(first["batchSize"])


@pytest.mark.parametrize("verb", STAGE)
@pytest.mark.usually("mariadb")
def test_after_a_killed_connection_the_plan_is_the_same(server, dump, verb):
    with copying(server, dump, verb) as running:
        first = strike(running, verb, server, kill_connections)
        running.wait_for(lambda progress: progress["stage"] == "Preparing")
        assert running.wait_for(lambda progress: progress["stage"] == "Done")["plan"] == first


def test_a_second_restart_stops_the_job(server, dump):
    with Running("dump", server, "-B", "shop", "-o", dump) as running:
        for _ in range(2):
            strike(running, "dump", server, restart)
        running.result().failed("ServerOOMKilled", "a second time", "raise the server's memory")


def test_a_restart_under_the_smallest_plan_stops_the_job(server, dump):
    options = ["-B", "shop", "-o", dump, "--memory-limit", "27Mi"]
    with Running("dump", server, *options) as running:
        assert strike(running, "dump", server, restart)["threads"] == 1
        running.result().failed("ServerOOMKilled", "under the smallest plan")
