"""SIGKILL at random moments, of the dumper, the importer or the server: each row arrives once."""

import itertools
import os
import secrets
import shutil
import subprocess
import time
from collections import Counter
from random import Random

import pytest

from support.data import samples
from support.headroom import Running, headroom
from support.rows import fingerprint, objects
from support.servers import Server

COMMON = ["--memory-limit", "48Mi", "--max-attempts", "1"]


def fill(server):
    """`log` and its copies have no key, and hold each row twice."""
    samples.shop(server, 4000)
    for n in range(3):
        server.execute(
            f"CREATE TABLE log{n} (n INT, line MEDIUMTEXT)",
            f"INSERT INTO log{n} SELECT n, REPEAT(line, IF(n = 7, 300, 1)) FROM log WHERE n < 100",
            database="shop",
        )
    server.execute("CREATE VIEW shop.names AS SELECT name FROM shop.customers")


class Crashes:
    """Counts only the kills that found the job at work."""

    def __init__(self, server, kills_server):
        self.server, self.kills_server = server, kills_server
        seed = os.environ.get("HEADROOM_CRASH_SEED") or secrets.token_hex(4)
        print(f"HEADROOM_CRASH_SEED={seed} repeats these choices")
        self.random, self.kills, self.seconds = Random(seed), Counter[str](), {}

    def run(self, verb, *options):
        """The first run of each verb is left alone, to learn how long one takes."""
        for _ in range(self.random.randint(1, 3) if verb in self.seconds else 0):
            with Running(verb, self.server, *self.options(options)) as running:
                share, of_server = self.random.random(), self.random.random() < 0.15
                print(f"{running.process.args!r}: a kill after {share:.0%} of its time")
                try:
                    running.process.wait(share * self.seconds[verb])
                except subprocess.TimeoutExpired:
                    self.kill(verb, running, of_server)
                else:
                    running.result().succeeded()
                    return
        start = time.monotonic()
        headroom(verb, self.server, *self.options(options)).succeeded()
        self.seconds.setdefault(verb, time.monotonic() - start)

    def options(self, options):
        return [*options, *COMMON, "--threads", str(self.random.randint(1, 4))]

    def kill(self, verb, running, of_server):
        if self.kills_server and of_server:
            print("It kills the server")
            self.server.kill()
            assert running.result().status in (0, 75)
            self.server.start()
            self.kills[f"server during {verb}"] += 1
        else:
            running.process.kill()
            self.kills[verb] += 1


def crash(server, dump, kills, kills_server):
    fill(server)
    source = fingerprint(server, "shop"), objects(server, "shop")
    crashes = Crashes(server, kills_server)
    pick, rounds = crashes.random.choice, itertools.count()
    while crashes.kills.total() < kills:
        # Two rounds can fall into one second, and their dumps are then one and the same.
        run = ["--run-id", str(next(rounds))]
        options = [*run, "--format", pick(["sql", "csv"]), "--consistency", pick(["auto", "none"])]
        crashes.run("dump", "-B", "shop", "-o", dump, *options)
        # With no count of its own, so that the judge alone speaks. The copy before is in the way.
        options = [*run, "--if-exists", pick(["replace", "truncate"]), "--verify", "none"]
        crashes.run("import", "-i", dump, "--rename", "shop=copy", *options)
        assert (fingerprint(server, "copy"), objects(server, "copy")) == source, crashes.kills
        shutil.rmtree(dump)
        # So that a table which the next round passes over cannot look right.
        server.execute(
            "SET foreign_key_checks = 0",
            *(f"DELETE FROM copy.{table} LIMIT 1" for table in source[0]),
        )
    print(dict(crashes.kills))


@pytest.mark.timeout(1800)
def test_random_kills(flavor, dump, full):
    with Server(flavor) as server:
        crash(server, dump, 250 if full else 12, kills_server=True)


@pytest.mark.timeout(1800)
def test_random_kills_on_tidb(tidb, dump, full):
    """The server is spared, because its embedded store loses committed writes when it is killed."""
    crash(tidb, dump, 50 if full else 8, kills_server=False)
