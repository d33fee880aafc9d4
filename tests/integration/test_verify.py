"""Comparing a dump with a database, after an import or on its own."""

import pytest

from support.data import samples
from support.flavors import MARIADB, MYSQL
from support.headroom import headroom
from support.servers import Server

TO_COPY = ["--rename", "shop=copy"]
SMALL = ["--memory-limit", "48Mi"]


def verify(server, dump, *options):
    return headroom("verify", server, dump, *options, "--log-format", "json")


CHANGES = {
    "DELETE FROM copy.log LIMIT 1": "copy.log holds 99 rows where the dump has 100",
    "UPDATE copy.orders SET note = NULL WHERE id = 7": "other values than the dump in note",
    "UPDATE copy.log SET n = 1 WHERE n = 0 LIMIT 1": "other values than the dump in n",
    "UPDATE copy.orders SET customer = 3 - customer WHERE id IN (1, 2)": "but in other rows",
    "UPDATE copy.log SET line = INSERT(line, 300000, 1, '!') WHERE n = 9 LIMIT 1": "in line",
    "ALTER TABLE copy.log MODIFY n FLOAT": "n is float where the dump has int",
    "DROP TABLE copy.log": "copy.log does not exist",
}


def check_changes(server, dump):
    samples.shop(server)
    server.execute(
        "ALTER TABLE shop.log MODIFY line MEDIUMTEXT",
        "UPDATE shop.log SET line = REPEAT(line, 400) WHERE n = 9",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    assert verify(server, dump).succeeded().outcome["progress"]["rows"] == 210
    for change, complaint in CHANGES.items():
        anew = ["--restart", "--if-exists", "replace", "--verify", "rows"]
        headroom("import", server, "-i", dump, *TO_COPY, *anew, *SMALL).succeeded()
        server.execute(change)
        result = verify(server, dump, *TO_COPY, *SMALL).failed("RowsDiffer", "1 of 3", complaint)
        assert [table["result"] for table in result.outcome["tables"]] == ["Differs"]
    verify(server, dump, *TO_COPY, "-T", "shop.orders").succeeded()


def test_each_kind_of_change_is_found_and_named(server, dump):
    check_changes(server, dump)


def test_each_kind_of_change_is_found_on_tidb(tidb, dump):
    check_changes(tidb, dump)


@pytest.mark.parametrize(
    ("when", "effect", "level", "complaint"),
    [
        ("AFTER", "INSERT INTO copy.log VALUES (0, '')", "counts", "copy.log holds 110 rows"),
        ("BEFORE", "SET NEW.name = UPPER(NEW.name)", "rows", "copy.customers has other values"),
    ],
)
def test_an_import_notices_what_a_trigger_did(server, shop_dump, when, effect, level, complaint):
    options = ["-i", shop_dump, *TO_COPY]
    headroom("import", server, *options, "--no-data").succeeded()
    server.execute(f"CREATE TRIGGER copy.t {when} INSERT ON copy.customers FOR EACH ROW {effect}")
    options.append("--no-schemas")
    if when == "BEFORE":
        headroom("import", server, *options).failed("RowRejected", "trigger of copy.customers")
        assert server.value("SELECT COUNT(*) FROM copy.orders") == 0
    for _ in range(2):
        headroom("import", server, *options, "--verify", level).failed("RowsDiffer", complaint)
    headroom("import", server, *options, "--verify", "none").succeeded()


def test_wider_types_and_another_character_set_still_match(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE DATABASE copy",
        "CREATE TABLE shop.t (k VARCHAR(9) PRIMARY KEY, i INT(5) ZEROFILL, f FLOAT, d DATETIME,"
        " l MEDIUMTEXT, j TEXT CHARSET utf8mb4) CHARSET latin1",
        "CREATE TABLE copy.t (j JSON, l MEDIUMTEXT, d DATETIME(3), f DOUBLE, i DECIMAL(9,2),"
        " k VARCHAR(9) PRIMARY KEY) CHARSET utf8mb4",
        "INSERT INTO shop.t VALUES ('é', 40, 0.1, '2020-01-01', 'ü',"
        """ '{"b":1.0,  "a":"\\\\u00e9"}'),"""
        " ('z', 0, 0, '2020-01-01 10:00:00', REPEAT('€', 300000), '[]')",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    headroom(
        "import", server, "-i", dump, *TO_COPY, "--no-schemas", "--verify=rows", *SMALL
    ).succeeded()
    server.execute("UPDATE copy.t SET l = 'u' WHERE k = 'é'")
    verify(server, dump, *TO_COPY).failed("RowsDiffer", "in l")


def mixed(server):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT PRIMARY KEY, f FLOAT, d DOUBLE, y YEAR, b BIT(9), j JSON,"
        " l VARCHAR(9) CHARSET latin1, t TIMESTAMP(2) NULL) COLLATE utf8mb4_bin",
        "INSERT INTO shop.t VALUES (1, 1234567, 1e25, 0, 257,"
        """ '{"bb": 1e2, "c": [0.5, "é"], "a": null}', 'é€', '2020-03-29 01:30:00.5')""",
    )


def check_across(source, target, dump):
    headroom("dump", source, "-B", "shop", "-o", dump).succeeded()
    options = ["--verify", "rows", "--skip-unsupported"]
    headroom("import", target, "-i", dump, *TO_COPY, *options).succeeded()
    verify(target, dump, *TO_COPY).succeeded()
    target.execute("UPDATE copy.t SET j = JSON_SET(j, '$.c[0]', 0.25)")
    verify(target, dump, *TO_COPY).failed("RowsDiffer", "in j")


def test_from_mysql_to_mariadb(dump):
    with Server(MYSQL) as source, Server(MARIADB) as target:
        source.execute("SET GLOBAL collation_server = utf8mb4_bin")
        mixed(source)
        check_across(source, target, dump)


def test_from_mysql_to_tidb(tidb, dump):
    with Server(MYSQL) as source:
        mixed(source)
        check_across(source, tidb, dump)


def test_what_cannot_be_compared_is_refused(server, shop_dump):
    result = headroom("import", server, "-i", shop_dump, "--verify=rows", "--if-exists=append")
    result.failed("InvalidSpec", "appended", status=2)
    verify(None, shop_dump, *TO_COPY).failed("InvalidSpec", "needs a server", status=2)
