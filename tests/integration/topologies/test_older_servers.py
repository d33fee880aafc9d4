"""MySQL 5.7 and 8.0, and the settings and leftovers of servers that have been around."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.flavors import MARIADB, MYSQL, MYSQL57, MYSQL80
from support.headroom import Running, headroom
from support.processes import wait_until
from support.rows import assert_same, objects
from support.servers import Server
from support.topologies import databases, furnished_shop, spoil_shop


@pytest.fixture(scope="module")
def shared_mysql57():
    with Server(MYSQL57) as started:
        yield started


@pytest.fixture
def mysql57(shared_mysql57):
    with shared_mysql57.tidying():
        yield shared_mysql57


@pytest.fixture(scope="module")
def shared_mysql80():
    with Server(MYSQL80) as started:
        yield started


@pytest.fixture
def mysql80(shared_mysql80):
    with shared_mysql80.tidying():
        yield shared_mysql80


@pytest.fixture(params=["mysql57", "mysql80"])
def older(request):
    return request.getfixturevalue(request.param)


def copy_shop(server, dump, *options):
    arguments = ["-i", dump, "--rename", "shop=copy", "--verify", "rows", *options]
    headroom("import", server, *arguments).succeeded()
    assert_same(server, "shop", server, "copy")
    assert objects(server, "copy") == objects(server, "shop")


def test_a_round_trip(older, dump):
    furnished_shop(older)
    headroom("dump", older, "-B", "shop", "-o", dump).succeeded()
    copy_shop(older, dump)


def test_a_swap(older, dump):
    furnished_shop(older)
    headroom("dump", older, "-B", "shop", "-o", dump).succeeded()
    copy_shop(older, dump)
    spoil_shop(older, "copy")
    copy_shop(older, dump, "--if-exists", "swap", "--run-id", "second")


@pytest.mark.parametrize("flavor", [MYSQL], ids=str, indirect=True)
def test_the_collation_that_57_leaves_unsaid_is_kept(server, dump):
    with Server(MYSQL57) as source:
        source.execute(
            "CREATE DATABASE old CHARACTER SET utf8mb4",
            "CREATE TABLE old.whole (v VARCHAR(9))",
            "CREATE TABLE old.mixed (v VARCHAR(9) CHARACTER SET utf8mb4) CHARACTER SET latin1",
            "INSERT INTO old.whole VALUES ('a ')",
        )
        headroom("dump", source, "-B", "old", "-o", dump).succeeded()
    headroom("import", server, "-i", dump).succeeded()

    collations = server.query(
        "SELECT 'database', DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA"
        " WHERE SCHEMA_NAME = 'old' UNION ALL"
        " SELECT TABLE_NAME, TABLE_COLLATION FROM information_schema.TABLES"
        " WHERE TABLE_SCHEMA = 'old' UNION ALL"
        " SELECT CONCAT(TABLE_NAME, '.v'), COLLATION_NAME FROM information_schema.COLUMNS"
        " WHERE TABLE_SCHEMA = 'old'"
    )
    kept = dict.fromkeys(["database", "whole", "whole.v", "mixed.v"], "utf8mb4_general_ci")
    assert dict(collations) == kept | {"mixed": "latin1_swedish_ci"}
    assert server.value("SELECT COUNT(*) FROM old.whole WHERE v = 'a'") == 1


def test_57_has_no_histograms(mysql57):
    furnished_shop(mysql57)
    headroom("analyze", mysql57, "-B", "shop", "--histograms").failed("UnsupportedServer")


def test_57_is_not_told_to_grant_a_right_that_it_lacks(mysql57, dump):
    furnished_shop(mysql57)
    for verb, *options in (
        ["dump", "-B", "shop", "-o", dump],
        ["import", "-i", dump, "--rename", "shop=copy"],
        ["analyze", "-B", "shop"],
    ):
        assert "SESSION_VARIABLES_ADMIN" not in headroom(verb, mysql57, *options).succeeded().notes


def test_analyze_on_57_queues_no_reader_behind_a_long_one(mysql57):
    furnished_shop(mysql57)
    sleeping = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE = 'User sleep'"
    with ThreadPoolExecutor() as pool:
        long = pool.submit(mysql57.query, "SELECT SLEEP(3) FROM shop.visits LIMIT 1")
        wait_until(lambda: mysql57.value(sleeping), "the long SELECT")

        def read_until_it_ends():
            # The timeout also bounds "Waiting for table flush", which then fails with 1205.
            mysql57.execute("SET lock_wait_timeout = 1", "SELECT * FROM shop.visits LIMIT 1")
            return long.done()

        with Running("analyze", mysql57, "-T", "shop.visits") as running:
            wait_until(read_until_it_ends, "the long SELECT to end")
            running.result().succeeded()
        assert long.result() == [(0,)]


@pytest.mark.parametrize("name", ["mysql57", "mariadb"])
def test_the_lost_and_found_of_a_volume_is_no_database(request, name, dump):
    server = request.getfixturevalue(name)
    furnished_shop(server)
    folder = server.directory / "data/lost+found"
    folder.mkdir()
    try:
        assert "#mysql50#lost+found" in databases(server)
        headroom("dump", server, "-o", dump).succeeded()
    finally:
        folder.rmdir()
    assert "mysql50" not in (dump / "manifest.json").read_text()
    copy_shop(server, dump)


@pytest.mark.parametrize(
    "again", [[], ["--if-exists", "replace", "--run-id", "second"]], ids=["rerun", "replace"]
)
def test_capitals_where_the_server_folds_names(mariadb, dump, again):
    mariadb.execute(
        "CREATE DATABASE Shop",
        "USE Shop",
        "CREATE TABLE t (id INT PRIMARY KEY)",
        "INSERT INTO t VALUES (1), (2)",
        "CREATE FUNCTION f(n INT) RETURNS INT DETERMINISTIC RETURN n * 10",
        "CREATE VIEW v AS SELECT f(id) n FROM t",
    )
    headroom("dump", mariadb, "-B", "Shop", "-o", dump).succeeded()
    with Server(MARIADB, "--lower-case-table-names=1") as folding:
        headroom("import", folding, "-i", dump).succeeded()
        if again:
            folding.execute(
                "CREATE OR REPLACE FUNCTION shop.f(n INT) RETURNS INT DETERMINISTIC RETURN 0",
                "CREATE OR REPLACE VIEW shop.v AS SELECT 0 n",
            )
        headroom("import", folding, "-i", dump, *again).succeeded()
        assert folding.query("SELECT n FROM shop.v ORDER BY n") == [(10,), (20,)]
