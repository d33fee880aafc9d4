"""A replica survives what is done to its primary, can be seeded, and can be dumped and analyzed."""

import json
import re

import pytest

from support.dump_tools import mysqldump
from support.flavors import MARIADB
from support.headroom import headroom
from support.rows import assert_same, fingerprint, objects
from support.topologies import Member, databases, furnished_shop, spoil_shop


@pytest.fixture(scope="module")
def members(flavor):
    with Member(flavor) as first, Member(flavor) as second:
        yield first, second


@pytest.fixture
def pair(members):
    """Two blank servers, of which neither follows the other yet."""
    yield members
    for member in reversed(members):
        member.reset()


@pytest.fixture
def primary(pair):
    return pair[0]


@pytest.fixture
def replica(pair):
    return pair[1]


def assert_follows(replica, primary, name="shop"):
    """It has caught up, and also takes what is written from now on."""
    __tracebackhide__ = True
    replica.catch_up()
    spoil_shop(primary, name)
    replica.catch_up()
    assert_same(primary, name, replica, name)
    assert objects(replica, name) == objects(primary, name)


@pytest.mark.parametrize(
    ("kind", "binlog_format"), [("folder", "ROW"), ("folder", "STATEMENT"), ("file", "ROW")]
)
def test_a_filtered_replica_follows_every_kind_of_import(
    primary, replica, tmp_path, kind, binlog_format
):
    furnished_shop(primary, visits=50_000)
    rows = fingerprint(primary, "shop")
    source = tmp_path / "shop.sql"
    if kind == "file":
        without_gtids = [] if primary.flavor == MARIADB else ["--set-gtid-purged=OFF"]
        mysqldump(primary, source, *without_gtids, "--databases", "shop")
    else:
        source = tmp_path / "dump"
        headroom("dump", primary, "-B", "shop", "-o", source).succeeded()
    replica.follow(primary, only="flt")

    with primary.default("binlog_format", binlog_format):
        for policy in ("fail", "replace", "truncate", "swap"):
            options = ["--rename", "shop=flt", "--if-exists", policy, "--run-id", policy]
            headroom("import", primary, "-i", source, *options).succeeded()
            replica.catch_up()
            assert fingerprint(replica, "flt") == rows, policy
            assert objects(replica, "flt") == objects(primary, "shop"), policy
            spoil_shop(primary, "flt")
    assert_follows(replica, primary, "flt")
    assert databases(replica) == {"flt"}


def test_myisam_rows_load_beside_gtids(primary, replica, dump):
    furnished_shop(primary)
    primary.execute("ALTER TABLE shop.log ENGINE MyISAM", "ALTER TABLE shop.visits ENGINE MyISAM")
    headroom("dump", primary, "-B", "shop", "-o", dump).succeeded()
    replica.follow(primary)
    headroom("import", primary, "-i", dump, "--rename", "shop=copy").succeeded()
    replica.catch_up()
    assert_same(primary, "shop", primary, "copy")
    assert_same(primary, "shop", replica, "copy")


@pytest.mark.parametrize("checkpoints", ["on the replica", "on the primary"])
def test_checkpoints_that_only_one_side_has_stop_no_replica(primary, replica, dump, checkpoints):
    furnished_shop(primary)
    headroom("dump", primary, "-B", "shop", "-o", dump).succeeded()
    replacing = ["-i", dump, "--if-exists", "replace"]
    headroom("import", replica, "-i", dump).succeeded()
    if checkpoints == "on the primary":
        # Only MySQL logs a CREATE that finds its table, so only there may the replica lack them.
        if replica.flavor != MARIADB:
            replica.execute("DROP DATABASE _headroom")
        headroom("import", primary, *replacing).succeeded()
        replacing += ["--run-id", "second"]
    primary.forget_history()
    replica.forget_history()
    replica.follow(primary)

    spoil_shop(primary)
    headroom("import", primary, *replacing).succeeded()
    assert primary.value("SELECT COUNT(*) FROM shop.visits") == 100
    assert_follows(replica, primary)


def seed(replica, dump):
    result = headroom("import", replica, "-i", dump, "--seed-replica").succeeded()
    statement = "CHANGE REPLICATION SOURCE TO .*SOURCE_AUTO_POSITION = 1"
    if replica.flavor == MARIADB:
        statement = "CHANGE MASTER TO .*MASTER_USE_GTID = slave_pos"
    assert re.search(statement, f"{result.outcome['message']}\n{result.notes}", re.DOTALL)
    assert replica.logged() == []


def test_a_seeded_replica_takes_up_where_the_dump_was_made(primary, replica, dump):
    furnished_shop(primary)
    gtids = primary.gtids
    headroom("dump", primary, "-o", dump).succeeded()
    spoil_shop(primary)

    seed(replica, dump)
    assert replica.gtids == gtids
    replica.follow(primary)
    assert_follows(replica, primary)


def assert_not_seeded(replica, phrase, *options):
    __tracebackhide__ = True
    before = databases(replica), replica.gtids, replica.logged()
    headroom("import", replica, "--seed-replica", *options).failed("InvalidSpec", phrase, status=2)
    assert (databases(replica), replica.gtids, replica.logged()) == before


def test_a_server_with_a_history_is_not_seeded(primary, replica, dump):
    furnished_shop(primary)
    headroom("dump", primary, "-o", dump).succeeded()
    replica.execute("CREATE DATABASE earlier", "DROP DATABASE earlier")
    assert_not_seeded(replica, "GTID", "-i", dump)


def test_only_all_of_a_whole_dump_seeds(primary, replica, tmp_path):
    furnished_shop(primary)
    partial = {
        "some-rows": ["--where", "1 = 0"],
        "one-table": ["-T", "shop.visits"],
        "no-snapshot": ["--consistency", "none"],
    }
    for name, options in partial.items():
        headroom("dump", primary, "-o", tmp_path / name, *options).succeeded()
        assert_not_seeded(replica, "whole", "-i", tmp_path / name)

    headroom("dump", primary, "-o", tmp_path / "all").succeeded()
    for options in (["-T", "shop.visits"], ["--rename", "shop=copy"]):
        assert_not_seeded(replica, "whole", "-i", tmp_path / "all", *options)


def test_a_dump_of_a_replica_seeds_another_of_its_source(flavor, primary, replica, dump):
    furnished_shop(primary)
    gtids = primary.gtids
    # Neither logs what it applies: MariaDB does so only with log_slave_updates.
    with Member(flavor, binary_log=flavor == MARIADB) as first:
        first.follow(primary)
        first.catch_up()
        outcome = headroom("dump", first, "-o", dump).succeeded().outcome
    assert outcome["snapshot"].get("gtidSet") == gtids
    spoil_shop(primary)

    seed(replica, dump)
    replica.follow(primary)
    assert_follows(replica, primary)


@pytest.mark.parametrize("options", [[], ["--histograms"]], ids=["plain", "histograms"])
@pytest.mark.parametrize("guard", [None, "read_only", "super_read_only"])
def test_analyze_makes_no_errant_transaction(primary, replica, options, guard):
    furnished_shop(primary)
    replica.follow(primary)
    replica.catch_up()
    is_mysql = replica.flavor != MARIADB
    if guard:
        guard = guard if is_mysql else "read_only"  # MariaDB has no other.
        replica.execute(f"SET GLOBAL {guard} = ON")

    result = headroom("analyze", replica, "-B", "shop", *options)
    assert replica.gtids == primary.gtids
    assert not guard or replica.value(f"SELECT @@{guard}")
    # Even with LOCAL, MySQL refuses ANALYZE under super_read_only, and histograms under read_only.
    if is_mysql and (guard == "super_read_only" or (guard and options)):
        assert re.search("read[-_]only", json.dumps(result.outcome)), result.outcome
    else:
        tables = result.succeeded().outcome["tables"]
        assert [table["result"] for table in tables] == ["Analyzed"] * 4
