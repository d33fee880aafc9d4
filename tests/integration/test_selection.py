"""Schema alone, data alone, and some of the rows."""

import pytest

from support.data import samples
from support.headroom import headroom, manifest
from support.rows import assert_same, fingerprint, objects

TO_COPY = ["--rename", "shop=copy"]


def check_schema_then_data(server, dump, chosen_by):
    samples.shop(server)
    server.execute("CREATE VIEW shop.names AS SELECT name FROM shop.customers")

    def load(content):
        only = ["--content", content]
        folder, dumped, loaded = (
            (dump / content, only, []) if chosen_by == "dump" else (dump, [], only)
        )
        headroom("dump", server, "-B", "shop", "-o", folder, "--run-id=a", *dumped).succeeded()
        return headroom("import", server, "-i", folder, *TO_COPY, *loaded)

    load("data").failed("TableMissing", "copy.orders", "schema first")
    assert not server.query("SHOW DATABASES LIKE 'copy'")
    load("schema").succeeded()
    assert [count for count, _ in fingerprint(server, "copy").values()] == [0, 0, 0]
    assert objects(server, "copy") == objects(server, "shop")
    load("data").succeeded()
    assert_same(server, "shop", server, "copy")
    assert [load(content).outcome["reason"] for content in ("schema", "data")] == [
        "AlreadyDone"
    ] * 2


@pytest.mark.parametrize("chosen_by", ["dump", "import"])
def test_schema_then_data(server, dump, chosen_by):
    check_schema_then_data(server, dump, chosen_by)


def test_schema_then_data_on_tidb(tidb, dump):
    check_schema_then_data(tidb, dump, "dump")


def test_data_alone_has_no_statement_that_creates_and_destroys_nothing_unasked(server, dump):
    samples.shop(server)
    headroom("dump", server, "-o", dump, "--no-schemas", "-c", "none").succeeded()
    assert [file for file in dump.glob("*.sql") if "CREATE" in file.read_text()] == []
    before = fingerprint(server, "shop")
    headroom("import", server, "-i", dump).failed("TableExists")
    result = headroom("import", server, "-i", dump, "--if-exists", "replace")
    result.failed("InvalidSpec", "Truncate", status=2)
    headroom("import", server, "-i", dump, "--no-data").failed("InvalidSpec", "no schema", status=2)
    headroom("import", server, "-i", dump, "--if-exists", "truncate").succeeded()
    assert fingerprint(server, "shop") == before

    headroom("dump", server, "-o", dump, "--no-data", "--restart").succeeded()
    assert not list(dump.glob("*.txt")) and not list(dump.glob("shop.*.0*"))
    result = headroom("import", server, "-i", dump, "--if-exists", "truncate")
    result.failed("InvalidSpec", "no rows", status=2)


def check_where(server, dump):
    samples.shop(server)
    server.execute(
        "ALTER TABLE shop.log MODIFY line MEDIUMTEXT",
        "UPDATE shop.log SET line = REPEAT(line, 300) WHERE n IN (3, 4, 30)",
    )
    rules = ["shop.orders:id < 5 OR id > 89", "shop.o*:note <> ';)'", "shop.log: n BETWEEN 4 AND 9"]
    options = [part for rule in rules for part in ("--table-where", rule)]
    options += ["--where", "1 = 1", "--memory-limit", "48Mi"]
    headroom("dump", server, "-B", "shop", "-o", dump, *options).succeeded()
    assert manifest(dump)["tables"][1]["where"] == "(1 = 1) AND (n BETWEEN 4 AND 9)"
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    server.execute(
        "DELETE FROM shop.orders WHERE id BETWEEN 5 AND 89",
        "DELETE FROM shop.log WHERE n NOT BETWEEN 4 AND 9",
    )
    assert assert_same(server, "shop", server, "copy") == 10 + 15 + 12


def test_where(server, dump):
    check_where(server, dump)


def test_where_on_tidb(tidb, dump):
    check_where(tidb, dump)


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("shop.ordres:id > 1", "matches none"),
        ("shop.orders:idd > 1", "Unknown column"),
        ("shop.orders:1) OR (1", "do not pair up"),
    ],
)
def test_a_wrong_condition_costs_nothing(server, shop_dump, rule, complaint):
    before = manifest(shop_dump)
    result = headroom("dump", server, "-o", shop_dump, "--restart", "--table-where", rule)
    result.failed("InvalidSpec", complaint, status=2)
    assert manifest(shop_dump) == before
