"""Views, routines, triggers, events and sequences arrive, under the new names."""

import pytest

from support.data import samples
from support.flavors import MARIADB
from support.headroom import account, headroom, manifest
from support.rows import assert_same, objects

TO_COPY = ["--rename", "shop=copy"]


@pytest.fixture
def shop(server, dump):
    samples.shop(server)
    server.execute(
        "CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC COMMENT 'ü; DELIMITER' RETURN"
        " n * 2",
        "CREATE VIEW z_orders AS SELECT id, twice(customer) c FROM orders WHERE id > 4 WITH"
        " CHECK OPTION",
        "CREATE SQL SECURITY INVOKER VIEW a_totals AS SELECT c, COUNT(*) n FROM z_orders shop"
        " GROUP BY shop.c",
        "CREATE TRIGGER second AFTER INSERT ON orders FOR EACH ROW"
        " BEGIN INSERT INTO shop.log VALUES (NEW.id, 'shop.log;;'); -- it's noted\nEND",
        "CREATE TRIGGER zeroth AFTER INSERT ON orders FOR EACH ROW PRECEDES second"
        " UPDATE customers SET name = 'buyer' WHERE customers.id = NEW.customer",
        "CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM shop.log",
        "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', NAMES utf8mb4 COLLATE utf8mb4_bin",
        """CREATE PROCEDURE purge_log() BEGIN SET @a = '\\'; DELETE FROM "shop"."log"; END""",
        database="shop",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    assert len(objects(server, "shop")) == 7


def event_status(server):
    return server.value("SELECT STATUS FROM information_schema.EVENTS WHERE EVENT_SCHEMA = 'copy'")


@pytest.mark.usefixtures("shop")
def test_every_object_arrives_and_points_at_the_copy(server, dump):
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")  # So no trigger fired for the imported rows.
    found, expected = objects(server, "copy"), objects(server, "shop")
    assert found.keys() == expected.keys()
    for name in found.keys() - {"routine PROCEDURE purge_log", "view a_totals", "trigger second"}:
        assert found[name] == expected[name]
    assert event_status(server) == "DISABLED"

    server.execute(
        "DROP DATABASE shop", "CALL copy.purge_log()", "INSERT INTO copy.orders VALUES (500, 1, '')"
    )
    assert server.query("SELECT * FROM copy.log") == [(500, "shop.log;;")]
    assert server.value("SELECT SUM(n) FROM copy.a_totals") == 96
    assert headroom("import", server, "-i", dump, *TO_COPY).outcome["reason"] == "AlreadyDone"


@pytest.mark.usefixtures("shop")
def test_renamed_tables_are_followed(server, dump):
    renames = ["--rename", "shop.orders=copy.sales", "--rename", "shop.customers=other.people"]
    headroom("import", server, "-i", dump, *TO_COPY, *renames, "--enable-events").succeeded()
    server.execute("DROP DATABASE shop", "INSERT INTO copy.sales VALUES (500, 1, '')")
    assert server.value("SELECT name FROM other.people WHERE id = 1") == "buyer"
    assert server.value("SELECT COUNT(*) FROM copy.z_orders") == 96
    assert event_status(server) == "ENABLED"


@pytest.mark.usefixtures("shop")
def test_an_object_in_the_way_is_refused_kept_or_replaced(server, dump):
    server.execute(
        "CREATE DATABASE copy",
        "CREATE FUNCTION copy.twice(n INT) RETURNS INT DETERMINISTIC RETURN 0",
    )
    options = ["-i", dump, *TO_COPY]
    headroom("import", server, *options).failed("TableExists", "the function copy.twice")
    assert not server.query("SHOW TABLES FROM copy")
    headroom("import", server, *options, "--if-exists", "append").succeeded()
    assert server.value("SELECT copy.twice(2)") == 0
    headroom("import", server, *options, "--if-exists", "replace", "--run-id", "2").succeeded()
    assert server.value("SELECT copy.twice(2)") == 4
    assert_same(server, "shop", server, "copy")


@pytest.mark.usefixtures("shop")
def test_an_ordinary_account_needs_definers_stripped(server, dump):
    with account(server, "ALL ON copy.*", "ALL ON _headroom.*") as login:
        options = ["-i", dump, *TO_COPY]
        headroom("import", login, *options).failed("AccessDenied", "--definers strip")
        assert not server.query("SHOW DATABASES LIKE 'copy'")
        headroom("import", login, *options, "--definers", "strip").succeeded()
        found = objects(server, "copy")
    assert len(found) == 7 and all("worker@%" in text for text in found.values())
    assert_same(server, "shop", server, "copy")


@pytest.mark.usefixtures("shop")
def test_one_table_brings_only_its_triggers(server, dump):
    headroom("import", server, "-i", dump, *TO_COPY, "-T", "shop.orders").succeeded()
    assert objects(server, "copy").keys() == {"trigger zeroth", "trigger second"}


@pytest.mark.usefixtures("shop")
def test_restoring_a_table_beside_the_live_one_leaves_its_triggers(server, dump):
    before = objects(server, "shop")
    options = [
        "-i",
        dump,
        "-T",
        "shop.orders",
        "--rename",
        "shop.orders=shop.restored",
        "--if-exists",
        "replace",
    ]
    headroom("import", server, *options).failed("UnsupportedSchema", "the trigger shop.second")
    headroom("import", server, *options, "--outside-references", "skip").succeeded()
    assert objects(server, "shop") == before
    assert server.value("SELECT COUNT(*) FROM shop.restored") == 100


@pytest.mark.usefixtures("shop")
def test_a_view_that_cannot_be_created_fails_the_import_after_the_rows(server, dump):
    options = ["-i", dump, *TO_COPY, "-T", "shop.log,shop.z_orders"]
    headroom("import", server, *options).failed(
        "UnsupportedSchema", "data is loaded", "copy.z_orders"
    )
    assert (
        "copy.z_orders"
        in headroom("import", server, *options, "--skip-unsupported").succeeded().notes
    )
    assert_same(server, "shop", server, "copy", tables=["log"])


@pytest.mark.usefixtures("shop")
def test_what_the_account_cannot_read_is_reported(server, dump):
    with account(server, "SELECT ON shop.*", "ALL ON scratch.*") as login:
        result = headroom("dump", login, "-B", "shop", "-o", dump.with_name("partial"))
    result.partial("the view shop.a_totals", "the triggers of shop")


@pytest.mark.usefixtures("shop")
def test_the_servers_own_client_loads_the_objects(server, dump):
    headroom("dump", server, "-B", "shop", "-o", dump, "--restart", "-c", "none").succeeded()
    expected = objects(server, "shop")
    server.execute(
        "DROP TRIGGER shop.second", "DROP PROCEDURE shop.purge_log", "DROP EVENT shop.nightly"
    )
    for entry in manifest(dump)["objects"]:
        if entry["name"] in ("second", "purge_log", "nightly"):
            server.load(dump / entry["schema"]["name"], "shop")
    assert objects(server, "shop") == expected


@pytest.mark.parametrize("flavor", [MARIADB], ids=str, indirect=True)
def test_a_sequence_goes_on_where_it_stood(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE SEQUENCE shop.ids START 10 INCREMENT 5 NOCACHE",
        "CREATE TABLE shop.t (id INT DEFAULT NEXT VALUE FOR shop.ids)",
        "INSERT INTO shop.t VALUES (), ()",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    server.execute("DROP DATABASE shop", "INSERT INTO copy.t VALUES ()")
    assert server.query("SELECT id FROM copy.t ORDER BY id") == [(10,), (15,), (20,)]
