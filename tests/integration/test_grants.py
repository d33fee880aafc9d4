"""Each job runs with exactly the grants that docs/reference/grants.md lists."""

import pytest

from support.data import samples
from support.docs import manual
from support.headroom import account, headroom, manifest
from support.rows import assert_same, objects
from support.tidb import Tidb

NEEDED = "What a job needs"
WHOLE = "A whole dump"
COMPLETE = "What makes a job faster and safer"
TO_COPY = ["--rename", "shop=copy", "--definers", "strip"]
WATCHING = ["--server-memory-limit", "8Gi", "--threads", "2"]


def jobs(dump):
    return {
        "Dump": ["dump", "-B", "shop", "-o", dump, "--restart"],
        "Import": ["import", "-i", dump, *TO_COPY],
        "Analyze": ["analyze", "-B", "shop", "--stale-only"],
        "Verify": ["verify", dump, "--log-format", "json"],
    }


def run(server, grants, verb, *arguments):
    with account(server, *grants) as login:
        return headroom(verb, login, *arguments, *WATCHING)


def least(job, server):
    return manual.grants(job, server.name, WHOLE if job == "Dump" else NEEDED)


def check_the_least(server, dump):
    samples.shop(server)
    for job, command in jobs(dump).items():
        run(server, least(job, server), *command).succeeded()
    assert_same(server, "shop", server, "copy")


def check_all(server, dump):
    samples.shop(server)
    definitions = ["CREATE VIEW recent AS SELECT id FROM orders WHERE id > 90"]
    if not isinstance(server, Tidb):
        definitions += [
            "CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN n * 2",
            "CREATE VIEW doubled AS SELECT twice(id) id FROM orders",
            "CREATE TRIGGER noted AFTER INSERT ON orders FOR EACH ROW SET @last = NEW.id",
            "CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO SET @ran = 1",
        ]
    server.execute(*definitions, database="shop")
    for job, command in jobs(dump).items():
        grants = least(job, server) + manual.grants(job, server.name, COMPLETE)
        if job == "Import":
            grants = manual.grants(job, server.name)
        result = run(server, grants, *command).succeeded()
        assert "account" not in result.notes, job
        assert result.outcome["plan"]["threads"] == 2 or job == "Analyze"
    assert objects(server, "copy").keys() == objects(server, "shop").keys()

    dumping = jobs(dump)["Dump"]
    run(server, manual.grants("Dump", server.name), *dumping, "--users").succeeded()
    assert "worker" in [entry["user"] for entry in manifest(dump)["accounts"]]
    for how in ("replace", "truncate"):
        again = [*jobs(dump)["Import"], "--if-exists", how, "--run-id", how]
        run(server, manual.grants("Import", server.name), *again).succeeded()
        assert_same(server, "shop", server, "copy")


@pytest.mark.parametrize("check", [check_the_least, check_all])
def test_the_listed_grants_are_enough(server, dump, check):
    check(server, dump)


@pytest.mark.parametrize("check", [check_the_least, check_all])
def test_the_listed_grants_are_enough_on_tidb(tidb, dump, check):
    check(tidb, dump)


def test_no_grant_that_is_called_needed_can_be_spared(server, shop_dump):
    for job, command in jobs(shop_dump).items():
        single = [
            f"{privilege} ON {grant.partition(' ON ')[2]}"
            for grant in manual.grants(job, server.name, NEEDED)
            for privilege in grant.partition(" ON ")[0].split(", ")
        ]
        for spared in single:
            with server.tidying():
                result = run(server, [grant for grant in single if grant != spared], *command)
            assert result.status == 1, (job, spared)
