"""What is dumped and imported arrives bit for bit, as another client sees it."""

import itertools

import pytest

from support.data import samples, workloads
from support.data.samples import numbers
from support.dump_tools import mysqldump
from support.environment import MIB
from support.flavors import MARIADB, MYSQL, MYSQL9
from support.headroom import headroom, manifest
from support.rows import assert_same, objects
from support.servers import Server

SMALLEST_BUFFERS = ["--memory-limit", "48Mi", "--threads", "8"]


@pytest.fixture(params=[1, 0], ids=["load-data", "insert"])
def either_loader(server, request):
    with server.default("local_infile", request.param):
        yield


def round_trip(server, dump, name, *dump_options, options=()):
    headroom("dump", server, "-B", name, "-o", dump, *dump_options, *options).succeeded()
    result = headroom("import", server, "-i", dump, "--rename", f"{name}=copy", *options)
    assert result.succeeded().outcome["progress"]["rows"] == assert_same(
        server, name, server, "copy"
    )


@pytest.mark.usefixtures("either_loader")
@pytest.mark.parametrize("format_", ["sql", "csv"])
def test_every_type_and_odd_names(server, dump, format_):
    samples.types(server)
    round_trip(server, dump, "types", "--format", format_)


def test_every_type_of_mysql_9(dump):
    with Server(MYSQL9) as server:
        for format_, local_infile in itertools.product(["sql", "csv"], [0, 1]):
            with server.tidying(), server.default("local_infile", local_infile):
                samples.types(server)
                round_trip(server, dump, "types", "--format", format_, "--restart")


def test_unfriendly_server_defaults_change_nothing(server, dump):
    samples.types(server)
    with (
        server.default("sql_mode", "ANSI,NO_BACKSLASH_ESCAPES,TRADITIONAL"),
        server.default("time_zone", "-08:00"),
        server.default("sql_select_limit", 1),
        server.default("autocommit", 0),
    ):
        headroom("dump", server, "-B", "types", "-o", dump).succeeded()
        headroom("import", server, "-i", dump, "--rename", "types=copy").succeeded()
    assert_same(server, "types", server, "copy")


@pytest.mark.parametrize(
    ("format_", "compression"), [("sql", "zstd"), ("csv", "gzip"), ("csv", "none")]
)
def test_sakila(server, dump, format_, compression):
    workloads.sakila(server)
    options = ["--format", format_, "--compression", compression]
    headroom("dump", server, "-B", "sakila", "-o", dump, *options).succeeded()
    headroom("import", server, "-i", dump, "--rename", "sakila=copy").succeeded()
    assert assert_same(server, "sakila", server, "copy") == 47273
    assert len(objects(server, "sakila")) == 7 + 6 + 6
    assert objects(server, "copy") == objects(server, "sakila")


def test_the_servers_own_client_loads_a_dump(server, dump):
    samples.types(server)
    headroom("dump", server, "-B", "types", "-o", dump, "--compression", "none").succeeded()
    server.execute("CREATE DATABASE copy")
    for table in manifest(dump)["tables"]:
        for file in [table["schema"], *table["files"]]:
            server.load(dump / file["name"], "copy", binary_mode=False)
    assert_same(server, "types", server, "copy")


@pytest.mark.usefixtures("either_loader")
@pytest.mark.parametrize("format_", ["sql", "csv"])
def test_rows_wider_than_the_buffer(server, dump, format_):
    slice_ = MIB // 4
    sizes = [0, 10, slice_ - 1, slice_, slice_ + 1, 7, 2 * slice_, 5 * slice_ + 3]
    server.execute("CREATE DATABASE big")
    columns = "a LONGBLOB, f FLOAT, n TEXT, t LONGTEXT, b BIT(9), z VARCHAR(9)"
    for table, extra in [("keyed", "id INT PRIMARY KEY"), ("keyless", "id INT")]:
        server.execute(
            f"CREATE TABLE {table} ({extra}, {columns})",
            *(
                f"INSERT INTO {table} VALUES ({i}, LEFT(REPEAT(x'005c0a27220d09', {size}), {size}),"
                f" 0.1, NULL, REPEAT('é\\\\', {sizes[-i]} DIV 3), 257, 'end')"
                for i, size in enumerate(sizes)
            ),
            database="big",
        )
    server.execute(
        "CREATE TABLE documents (id INT PRIMARY KEY, j JSON, g GEOMETRY,"
        " l MEDIUMTEXT CHARSET latin1)",
        "INSERT INTO documents VALUES (1, JSON_ARRAY(REPEAT('ü\"', 300000)), POINT(1, 2), 'é'),"
        " (2, NULL, NULL, REPEAT('é', 300000)), (3, '{}', NULL, NULL)",
        database="big",
    )
    round_trip(server, dump, "big", "--format", format_, options=SMALLEST_BUFFERS)


@pytest.mark.usually("mysql")
def test_json_that_prints_much_longer_than_it_is_stored(server, dump):
    server.execute(
        "CREATE DATABASE big",
        "CREATE TABLE big.t (id INT PRIMARY KEY, j JSON, note TEXT)",
        "INSERT INTO big.t VALUES (1, NULL, NULL), (2, '[]', 'a'),"
        " (3, JSON_ARRAY(REPEAT(CHAR(1 USING utf8mb4), 250000)), NULL)",
    )
    round_trip(server, dump, "big", options=SMALLEST_BUFFERS)


def test_mariadb_gets_a_wide_row_as_parameters_where_they_fit(mariadb, dump):
    mariadb.execute(
        "CREATE DATABASE big",
        "CREATE TABLE big.t (id INT PRIMARY KEY, b LONGBLOB)",
        f"INSERT INTO big.t VALUES (1, REPEAT(x'00ff', {2 * MIB}))",
    )
    headroom("dump", mariadb, "-B", "big", "-o", dump).succeeded()

    def pieces():
        return int(mariadb.query("SHOW GLOBAL STATUS LIKE 'Com_stmt_send_long_data'")[0][1])

    for copy, packet, binds in [("roomy", 64 * MIB, True), ("tight", 8 * MIB, False)]:
        before = pieces()
        with mariadb.default("max_allowed_packet", packet):
            headroom("import", mariadb, "-i", dump, "--rename", f"big={copy}").succeeded()
        assert (pieces() > before) == binds
        assert_same(mariadb, "big", mariadb, copy)


def test_a_value_past_max_allowed_packet_arrives_whole_or_not_at_all(server, dump):
    """Some of the ways to build such a value on the server store NULL, with only a warning."""
    server.execute(
        "CREATE DATABASE big",
        "CREATE TABLE big.t (id INT PRIMARY KEY, b LONGBLOB)",
        f"INSERT INTO big.t VALUES (1, REPEAT(x'00ff', {2 * MIB}))",
    )
    with server.default("max_allowed_packet", MIB):
        headroom("dump", server, "-B", "big", "-o", dump).succeeded()
        with server.default("local_infile", 0):
            result = headroom("import", server, "-i", dump, "--rename", "big=copy")
        result.failed("RowTooLarge", "max_allowed_packet")
        assert server.value("SELECT COUNT(*) FROM copy.t") == 0
        headroom("import", server, "-i", dump, "--rename", "big=copy", "--verify=rows").succeeded()
    assert_same(server, "big", server, "copy")


def test_from_one_kind_of_server_to_the_other(dump):
    with Server(MARIADB) as source, Server(MYSQL) as target:
        samples.shop(source)
        headroom("dump", source, "-o", dump).succeeded()
        headroom("import", target, "-i", dump).succeeded()
        assert_same(source, "shop", target, "shop", definitions=False)

        # Nothing is dropped for a table that the target cannot create.
        source.execute("CREATE TABLE shop.tokens (id UUID)")
        headroom("dump", source, "-o", dump, "--restart").succeeded()
        replace = ["-i", dump, "--if-exists", "replace"]
        headroom("import", target, *replace).failed("UnsupportedSchema", "shop.tokens", "uuid")
        source.execute("DROP TABLE shop.tokens")
        assert_same(source, "shop", target, "shop", definitions=False)

        result = headroom("import", target, *replace, "--skip-unsupported").succeeded()
        assert "shop.tokens" in result.notes
        assert_same(source, "shop", target, "shop", definitions=False)


def test_a_generated_column_that_rounds_comes_back(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (net DECIMAL(8,2), gross DECIMAL(8,2) AS (net * 1.19) STORED)",
        f"INSERT INTO shop.t (net) SELECT n + 0.99 FROM {numbers(3000)}",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    headroom("import", server, "-i", dump, "--rename", "shop=copy").succeeded()
    assert assert_same(server, "shop", server, "copy") == 3000


def test_a_restored_trigger_is_not_tied_to_its_database(server, dump, tmp_path):
    server.execute(
        "CREATE DATABASE shop",
        "USE shop",
        "CREATE TABLE t (n INT)",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 1",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    file = mysqldump(server, tmp_path / "shop.sql", "-B", "shop")
    for copy, source in (("first", dump), ("second", file)):
        headroom("import", server, "-i", source, "--rename", f"shop={copy}").succeeded()
        assert copy not in server.query(f"SHOW CREATE TRIGGER {copy}.g")[0][2]
