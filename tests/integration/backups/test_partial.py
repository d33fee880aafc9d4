"""A dump that lacks anything keeps the rest, says so everywhere, and is not green."""

import json

import pytest

from support.data import samples
from support.docs import manual
from support.flavors import MARIADB, MYSQL
from support.headroom import NO_PROGRAMS, account, headroom, manifest
from support.rows import assert_same, objects
from support.servers import Server
from support.tidb import Tidb

TO_COPY = ["--rename", "shop=copy", "--definers", "strip"]


def lacks(omissions):
    return {(omission["kind"], omission["name"]) for omission in omissions}


def tables(dump):
    return {table["name"] for table in manifest(dump)["tables"]}


def furnished(server):
    samples.shop(server, rows=10)
    definitions = ["CREATE VIEW recent AS SELECT id FROM orders WHERE id > 5"]
    if not isinstance(server, Tidb):
        definitions += [
            "CREATE TABLE legacy (n INT) ENGINE=MyISAM",
            "CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN n * 2",
            "CREATE PROCEDURE nothing() DO 1",
            "CREATE VIEW doubled AS SELECT twice(id) id FROM orders",
            "CREATE VIEW over_doubled AS SELECT id FROM doubled",
            "CREATE TRIGGER noted AFTER INSERT ON orders FOR EACH ROW SET @last = NEW.id",
            "CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO SET @ran = 1",
        ]
    server.execute(*definitions, database="shop")


def contents(dump):
    found = manifest(dump)
    return {("table", table["name"], table["consistent"]) for table in found["tables"]} | {
        (entry["kind"], entry["name"], True) for entry in found.get("objects", [])
    }


def check_each_privilege(server, tmp_path):
    furnished(server)
    headroom("dump", server, "-B", "shop", "-o", tmp_path / "root").succeeded()
    whole = contents(tmp_path / "root")
    single = [
        f"{privilege} ON {grant.partition(' ON ')[2]}"
        for grant in manual.grants("Dump", server.name, "A whole dump")
        for privilege in grant.partition(" ON ")[0].split(", ")
    ]
    for number, spared in enumerate([None, *single]):
        dump = tmp_path / str(number)
        with account(server, *(grant for grant in single if grant != spared)) as login:
            result = headroom("dump", login, "-B", "shop", "-o", dump)
        if spared is None:
            result.succeeded()
            assert contents(dump) == whole
            continue
        privilege = spared.partition(" ON ")[0]
        result.partial(privilege, "omit (--omit)")
        assert contents(dump) < whole or privilege == "LOCK TABLES"
        if tables(dump):
            with server.tidying():
                headroom("import", server, "-i", dump, *TO_COPY).succeeded()


def test_without_any_one_privilege_a_dump_is_partial_and_restores(server, tmp_path):
    check_each_privilege(server, tmp_path)


def test_without_any_one_privilege_a_dump_of_tidb_is_partial(tidb, tmp_path):
    check_each_privilege(tidb, tmp_path)


def test_every_reader_says_what_a_dump_lacks(server, dump):
    samples.shop(server)
    server.execute("CREATE VIEW shop.names AS SELECT name FROM shop.customers")
    options = ["-B", "shop", "-o", dump, "--run-id", "one"]
    with account(server, "SELECT ON shop.*") as reader:
        first = headroom("dump", reader, *options).partial("shop.names", "SHOW VIEW", "Views")
        again = headroom("dump", reader, *options).partial("already done", "shop.names")
    assert "Attempt" not in first.stdout and first.outcome["storedBytes"] > 0
    shown = headroom("inspect", None, dump, "--log-format", "json").succeeded().events
    imported = headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    expected = {("view", "shop.names")} | {(k, "shop") for k in ("triggers", "routines", "events")}
    for found in (
        manifest(dump)["omissions"],
        first.outcome["omissions"],
        again.outcome["omissions"],
        imported.outcome["omissions"],
        [event for event in shown if event["event"] == "omission"],
    ):
        assert lacks(found) == expected
    assert_same(server, "shop", server, "copy")
    assert "shop.names" in imported.outcome["message"]
    listed = headroom("list", None, dump.parent).succeeded().stdout
    assert "Partial" in listed and "shop.names" in listed
    for login in (None, server):
        headroom("verify", login, dump, "--log-format", "json").partial("shop.names")
    latest = headroom("import", server, "-i", dump.parent, "--latest", "--rename", "shop=other")
    assert "it is partial" in latest.failed("DumpNotFound").notes


def test_omit_leaves_things_out_on_purpose(server, dump):
    furnished(server)
    options = ["-B", "shop", "-o", dump, "--restart"]
    headroom("dump", server, *options, *NO_PROGRAMS).partial("shop.doubled", "shop.over_doubled")
    with account(server, "SELECT ON shop.*") as reader:
        accepted = "views,triggers,routines,events,consistency"
        result = headroom("dump", reader, *options, "--omit", accepted).succeeded()
    assert "shop.legacy" in result.notes and "omissions" not in result.outcome
    assert "objects" not in manifest(dump)
    assert "Triggers" in headroom("inspect", None, dump).succeeded().stdout
    wrong = headroom("dump", server, *options, "--omit", "vews")
    assert wrong.status == 2 and "HiddenTables" in wrong.stderr


def check_hidden_tables(server, dump):
    samples.shop(server)
    server.execute("CREATE VIEW shop.lines_ AS SELECT line FROM shop.log")
    some = ["SELECT ON shop.customers", "SELECT, SHOW VIEW ON shop.lines_", "INSERT ON shop.orders"]
    options = ["-o", dump, "--restart", *NO_PROGRAMS]
    with account(server, *some) as login:
        result = headroom("dump", login, "-B", "shop", *options)
        result.partial("SELECT on the whole database", "HiddenTables")
        expected = {("tables", "shop"), ("table", "shop.orders"), ("view", "shop.lines_")}
        assert lacks(result.outcome["omissions"]) == expected
        assert tables(dump) == {"customers"}
        headroom("import", server, "-i", dump, *TO_COPY).succeeded()

        headroom("dump", login, "-T", "shop.customers", *options).succeeded()
        accepted = ["--omit", "hidden-tables,views"]
        headroom("dump", login, "-B", "shop", *options, *accepted).succeeded()


def test_tables_that_the_account_cannot_see_or_read(server, dump):
    check_hidden_tables(server, dump)


def test_tables_of_tidb_that_the_account_cannot_see_or_read(tidb, dump):
    check_hidden_tables(tidb, dump)


def test_a_grant_on_some_columns_is_no_grant_on_the_table(server, dump):
    samples.shop(server)
    with account(server, "SELECT (id) ON shop.customers", "SELECT ON shop.log") as login:
        result = headroom("dump", login, "-T", "shop.customers,shop.log", "-o", dump, *NO_PROGRAMS)
    assert lacks(result.partial().outcome["omissions"]) == {("table", "shop.customers")}
    assert tables(dump) == {"log"}


@pytest.mark.parametrize(
    ("grants", "sees_triggers"),
    [
        (["SELECT, TRIGGER ON `sh%`.*"], True),
        (["SELECT ON shop.*", "TRIGGER ON `sh%`.*"], False),
        (["SELECT ON `sho%`.*", "TRIGGER ON `s%`.*"], False),
        (["SELECT ON shop.*", "TRIGGER ON SHOP.*"], False),
        (["SELECT ON shop.*", "TRIGGER ON shop.orders"], True),
    ],
)
def test_grants_are_read_as_the_server_applies_them(server, dump, grants, sees_triggers):
    furnished(server)
    with account(server, *grants) as login:
        result = headroom("dump", login, "-T", "shop.orders", "-o", dump)
    assert (("trigger", "noted", True) in contents(dump)) == sees_triggers
    assert result.status == (0 if sees_triggers else 3)


def check_role(server, dump, make_default):
    samples.shop(server)
    privileges = "SELECT" if isinstance(server, Tidb) else "SELECT, TRIGGER"
    server.execute("CREATE ROLE reading", f"GRANT {privileges} ON shop.* TO reading")
    try:
        with account(server) as login:
            server.execute("GRANT reading TO worker", make_default)
            headroom("dump", login, "-B", "shop", "-o", dump, "--omit=routines,events").succeeded()
    finally:
        server.execute("DROP ROLE reading")
    assert tables(dump) == {"customers", "orders", "log"}


def test_a_default_role_counts(server, dump):
    word = "FOR" if server.flavor == MARIADB else "TO"
    check_role(server, dump, f"SET DEFAULT ROLE reading {word} worker")


def test_a_default_role_counts_on_tidb(tidb, dump):
    check_role(tidb, dump, "SET DEFAULT ROLE reading TO worker")


def test_a_partial_revoke_hides_a_database(dump):
    with Server(MYSQL, "--partial-revokes") as server, account(server, "SELECT ON *.*") as login:
        samples.shop(server)
        samples.shop(server, name="secret")
        server.execute("REVOKE SELECT ON secret.* FROM worker")
        result = headroom("dump", login, "-o", dump, *NO_PROGRAMS).partial("secret")
    assert ("tables", "secret") in lacks(result.outcome["omissions"])


def check_invalid_objects(server, dump, expected):
    server.execute(
        "CREATE TABLE gone (n INT)",
        "CREATE VIEW on_table AS SELECT n FROM gone",
        "CREATE VIEW on_view AS SELECT n FROM on_table",
        "CREATE VIEW on_column AS SELECT line FROM log",
        "CREATE VIEW sound AS SELECT n FROM log",
        "DROP TABLE gone",
        "ALTER TABLE log DROP line",
        database="shop",
    )
    options = ["-B", "shop", "-o", dump, "--restart", "--compression", "none"]
    result = headroom("dump", server, *options).partial("could not be restored", "InvalidObjects")
    views = {("view", f"shop.{name}") for name in ("on_table", "on_view", "on_column")}
    assert lacks(result.outcome["omissions"]) == views | expected
    assert "`gone`" in (dump / "shop.on_table.view-schema-post.txt").read_text()
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    assert server.value("SELECT COUNT(*) FROM copy.sound") == 100
    headroom("dump", server, *options, "--omit", "InvalidObjects").succeeded()


def test_what_could_not_be_restored_is_set_aside(server, dump):
    samples.shop(server)
    server.execute(
        "ALTER TABLE log ADD twice INT AS (n * 2)",
        "CREATE TRIGGER stale AFTER INSERT ON log FOR EACH ROW SET @a = NEW.line",
        "CREATE TRIGGER fine AFTER DELETE ON log FOR EACH ROW SET @a = old.N + OLD.twice",
        database="shop",
    )
    check_invalid_objects(server, dump, {("trigger", "shop.stale")})
    assert any("fine" in name for name in objects(server, "copy"))


def test_what_tidb_could_not_restore_is_set_aside(tidb, dump):
    samples.shop(tidb)
    check_invalid_objects(tidb, dump, set())


def test_a_view_on_an_excluded_table_must_be_excluded_too(server, tmp_path):
    samples.shop(server)
    server.execute("CREATE VIEW shop.lines_ AS SELECT line FROM shop.log")
    options = ["-f", "shop.*", "-f", "!shop.log", "-o"]
    headroom("dump", server, *options, tmp_path / "a").partial("shop.lines_", "exclude it")
    headroom("import", server, "-i", tmp_path / "a", *TO_COPY).succeeded()
    headroom("dump", server, *options, tmp_path / "b", "-f", "!shop.lines_").succeeded()
    headroom("dump", server, "-T", "shop.lines_", "-o", tmp_path / "c").succeeded()


def test_a_view_whose_definer_is_gone_is_dumped(server, dump):
    samples.shop(server)
    server.execute("CREATE DEFINER = nobody VIEW shop.names AS SELECT name FROM shop.customers")
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    assert server.value("SELECT COUNT(*) FROM copy.names") == 10


def test_what_no_dump_holds_must_be_accepted_by_name(mariadb, dump):
    mariadb.execute(
        "CREATE DATABASE shop",
        "USE shop",
        "CREATE TABLE plain (n INT) ENGINE=MyISAM",
        "CREATE TABLE merged (n INT) ENGINE=MERGE UNION=(plain)",
        "SET sql_mode = ORACLE",
        "CREATE PACKAGE tools AS FUNCTION one RETURN INT; END",
    )
    options = ["-B", "shop", "-o", dump, "--restart"]
    result = headroom("dump", mariadb, *options).partial("ProxyTables", "Packages")
    expected = {("table", "shop.merged"), ("package", "shop.tools")}
    assert lacks(result.outcome["omissions"]) == expected
    headroom("dump", mariadb, *options, "--omit", "proxy-tables,packages").succeeded()


@pytest.mark.usually("mariadb")
def test_a_definition_of_megabytes_restores(server, dump):
    count = 10 if server.flavor == MARIADB else 110  # It takes no table of over 1 MiB.

    def values(part):
        return ",".join(str(10**15 + part * 1000 + i) for i in range(count))

    parts = ",".join(f"PARTITION p{part} VALUES IN ({values(part)})" for part in range(600))
    server.execute(
        "CREATE DATABASE shop",
        f"CREATE TABLE shop.t (n BIGINT) PARTITION BY LIST (n) ({parts})",
        f"INSERT INTO shop.t VALUES ({10**15})",
        f"CREATE PROCEDURE shop.p() SELECT '{'x' * 3_000_000}'",
    )
    small = ["--memory-limit", "128Mi", "--threads", "8"]
    headroom("dump", server, "-B", "shop", "-o", dump, *small).succeeded()
    tiny = headroom("import", server, "-i", dump, *TO_COPY, "--memory-limit", "40Mi")
    tiny.failed("MemoryLimitTooSmall", "holds a definition", "raise it")
    headroom("import", server, "-i", dump, *TO_COPY, *small).succeeded()
    assert server.value("SELECT COUNT(*) FROM copy.t") == 1
    assert server.value("CALL copy.p()") == "x" * 3_000_000


def test_an_exclusion_that_matches_nothing_fails(mariadb, dump):
    samples.shop(mariadb)
    for rule in ("!shop.custmer", "!shp.*"):
        result = headroom("dump", mariadb, "-f", "shop.*", "-f", rule, "-o", dump)
        result.failed("NoTablesMatched", rule, "in brackets")
    assert not dump.exists()
    rules = ["shop.*", "!shop.custme[r]", "!shop.LOG", "!mysql.*", "!_headroom.*"]
    headroom("dump", mariadb, *(f"--filter={rule}" for rule in rules), "-o", dump).succeeded()
    assert tables(dump) == {"customers", "orders"}
    headroom("import", mariadb, "-i", dump, *TO_COPY, "-f", "!shop.ordrs").failed("NoTablesMatched")
    headroom("import", mariadb, "-i", dump, *TO_COPY, "-f", "!shop.log").succeeded()


def test_a_changed_manifest_is_damaged(mariadb, dump):
    samples.shop(mariadb)
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    whole, file = manifest(dump), dump / "manifest.json"
    for change in ({"tables": whole["tables"][1:]}, {"startedAt": "2020-01-01T00:00:00Z"}):
        file.write_text(json.dumps(whole | change))
        headroom("verify", None, dump, "--log-format=json").failed("DumpDamaged", "its checksum")
        headroom("import", mariadb, "-i", dump, *TO_COPY).failed("DumpDamaged")
    file.write_text(json.dumps(whole, indent=2, sort_keys=True))
    headroom("verify", None, dump).succeeded()


def test_inspect_shows_conditions_and_an_import_how_it_verified(mariadb, dump):
    samples.shop(mariadb)
    headroom("dump", mariadb, "-B", "shop", "-o", dump, "--table-where=shop.log:n < 5").succeeded()
    assert "shop.log where" in headroom("inspect", None, dump).succeeded().stdout
    for how, phrase in [("none", "without"), ("counts", "row counts"), ("rows", "every value")]:
        result = headroom("import", mariadb, "-i", dump, f"--rename=shop={how}", "--verify", how)
        assert phrase in result.succeeded().outcome["message"]
