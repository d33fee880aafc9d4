"""A server finishes the DDL of a killed attempt, at any point of the next attempt's survey."""

import itertools
import re
import threading
from collections import Counter

import pytest

from support.faults.proxy import relaying
from support.headroom import Running, headroom, through
from support.processes import wait_until
from support.rows import fingerprint, objects

TARGET = re.compile(r"[`']copy[`']")
DDL = re.compile(r"(DROP|TRUNCATE|CREATE|ALTER|RENAME|/\*!\d+ CREATE) ")
LOCK = re.compile(r"SELECT GET_LOCK\('([^']*)'")

SCHEMA = """
CREATE TABLE t (id INT PRIMARY KEY, n INT);
INSERT INTO t VALUES (1, 1), (2, 2);
CREATE VIEW v AS SELECT n FROM t;
CREATE TRIGGER doubles BEFORE UPDATE ON t FOR EACH ROW SET NEW.n = 2 * NEW.n;
"""


def changes_target(statement):
    return bool(DDL.match(statement) and "`copy`" in statement)


class LateDdl:
    """Holds the first attempt's DDL number `held` until the second sends its read `read`."""

    def __init__(self, server, held, read):
        self.server, self.held, self.read = server, held, read
        self.ddl, self.reads = itertools.count(), itertools.count()
        self.statement, self.met_read = "", False
        self.released, self.locks = threading.Event(), Counter[str]()

    def first(self, statement):
        if changes_target(statement) and next(self.ddl) == self.held:
            self.statement = statement
            self.released.wait(60)

    def second(self, statement):
        if self.released.is_set():
            return
        # From these on, the second attempt would wait for the first one's locks.
        if not changes_target(statement) and not self.asks_again(statement):
            self.met_read = bool(TARGET.search(statement)) and next(self.reads) == self.read
            if not self.met_read:
                return
        print(f"{self.statement[:60]!r} ends before {statement[:200]!r}")
        self.release()

    def asks_again(self, statement):
        names = LOCK.findall(statement)
        self.locks.update(names)
        return any(self.locks[name] > 1 for name in names)

    def release(self):
        self.released.set()
        wait_until(lambda: not self.late & self.sessions(), "the late statement", interval=0.002)

    def sessions(self):
        listed = "SELECT id FROM information_schema.PROCESSLIST"
        return set(self.server.query(f"{listed} WHERE user = 'root' AND id <> CONNECTION_ID()"))

    def run(self, options):
        """Returns false if the first attempt has no DDL of that number."""
        others = self.sessions()
        with relaying(self.server, self.first) as one, relaying(self.server, self.second) as other:
            with Running("import", through(one, self.server), *options) as killed:
                wait_until(lambda: self.statement or killed.process.poll() is not None, "the DDL")
                if not self.statement:
                    killed.result().succeeded()
                    return False
            wait_until(lambda: len(self.sessions() - others) == 1, "the other sessions to end")
            self.late = self.sessions() - others
            result = headroom("import", through(other, self.server), *options)
            self.release()
            result.succeeded()
        return True


@pytest.mark.parametrize("if_exists", ["replace", "truncate", "swap"])
@pytest.mark.parametrize("kind", ["folder", "file"])
@pytest.mark.usually("mariadb")
@pytest.mark.timeout(600)
def test_the_next_attempt_ends_exact(server, dump, kind, if_exists):
    server.execute("CREATE DATABASE shop")
    server.execute(*SCHEMA.strip().splitlines(), database="shop")
    if kind == "folder":
        headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    else:
        dump = dump.with_name("shop.sql")
        dump.write_text("CREATE DATABASE shop;\nUSE shop;" + SCHEMA)
    common = ["-i", dump, "--rename", "shop=copy", "--max-attempts", "1", "--threads", "1"]
    headroom("import", server, *common).succeeded()
    source = fingerprint(server, "shop"), objects(server, "copy")
    for held in itertools.count():
        for read in itertools.count():
            server.execute("DELETE FROM copy.t LIMIT 1")
            late = LateDdl(server, held, read)
            if not late.run([*common, "--if-exists", if_exists, "--run-id", f"{held}-{read}"]):
                assert held > 0
                return
            assert (fingerprint(server, "copy"), objects(server, "copy")) == source
            if not late.met_read:
                break
