"""Two Galera nodes stay equal, and neither is stalled for the other's statistics."""

import pytest

from support.headroom import headroom
from support.rows import assert_same, objects
from support.topologies import databases, furnished_shop, galera, wsrep_status


@pytest.fixture(scope="module")
def cluster():
    with galera() as started:
        yield started


@pytest.fixture
def nodes(cluster):
    with cluster[0].tidying():
        yield cluster


def test_an_import_reaches_both_nodes(mariadb, nodes, dump):
    furnished_shop(mariadb)
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    headroom("import", nodes[0], "-i", dump).succeeded()
    for node in nodes:
        assert_same(mariadb, "shop", node, "shop")
        assert objects(node, "shop") == objects(mariadb, "shop")


@pytest.mark.parametrize("engine", ["MyISAM", "Aria"])
def test_a_table_whose_rows_would_reach_one_node_is_refused(mariadb, nodes, dump, engine):
    furnished_shop(mariadb)
    mariadb.execute(f"ALTER TABLE shop.visits ENGINE {engine}")
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    for options in (("--dry-run",), ()):
        headroom("import", nodes[0], "-i", dump, *options).failed("UnsupportedSchema", "visits")
        assert databases(nodes[0]) <= {"_headroom"}


def test_batches_shrink_to_the_largest_write_set(mariadb, nodes, dump):
    furnished_shop(mariadb, visits=20_000)
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    with nodes[0].default("wsrep_max_ws_rows", 3000):
        headroom("import", nodes[0], "-i", dump).succeeded()
    assert_same(mariadb, "shop", nodes[1], "shop")


@pytest.mark.parametrize("options", [[], ["--histograms"]], ids=["plain", "histograms"])
def test_analyze_stays_on_its_node(nodes, options):
    furnished_shop(nodes[0])
    before = wsrep_status(nodes[0], "last_committed")
    outcome = headroom("analyze", nodes[0], "-B", "shop", *options).succeeded().outcome
    assert [table["result"] for table in outcome["tables"]] == ["Analyzed"] * 4
    assert wsrep_status(nodes[0], "last_committed") == before
