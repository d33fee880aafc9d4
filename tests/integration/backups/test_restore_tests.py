"""A restore test proves a dump, and leaves the server as it found it."""

import shutil

from support.data import random_tables, samples
from support.docs import manual
from support.flavors import MYSQL
from support.headroom import Running, account, headroom, manifest
from support.rows import fingerprint, objects
from support.series import verdicts
from support.servers import Server
from support.tidb import Tidb

SLOW = ["--bytes-per-second", "1k"]


def databases(server):
    return {name for (name,) in server.query("SHOW DATABASES")}


def checks(*queries):
    return [f"--check={query}" for query in queries]


def furnished(server):
    samples.shop(server)
    samples.types(server)
    server.execute(
        "CREATE DATABASE live",
        "CREATE TABLE live.audit (n INT PRIMARY KEY)",
        "CREATE VIEW shop.names AS SELECT c.name, p.id FROM shop.customers c, types.parted p",
    )
    if isinstance(server, Tidb):
        return
    server.execute(
        "CREATE TABLE linked (n INT, s VARCHAR(9) COLLATE utf8mb4_bin DEFAULT 'a''b',"
        " FOREIGN KEY (n) REFERENCES live.audit (n), CHECK (s <> 'x' AND (n > 0 OR n < -1.5)))",
        "CREATE FUNCTION twice(s TEXT) RETURNS TEXT DETERMINISTIC RETURN CONCAT(s, 'é', s)",
        "CREATE FUNCTION spoil() RETURNS INT"
        " BEGIN INSERT INTO live.audit VALUES (2); RETURN 1; END",
        "CREATE TRIGGER noted AFTER INSERT ON orders FOR EACH ROW"
        " INSERT INTO live.audit VALUES (1)",
        "CREATE EVENT soon ON SCHEDULE EVERY 1 SECOND DISABLE DO INSERT INTO live.audit VALUES (3)",
        database="shop",
    )


def check_proof(server, dump, key):
    furnished(server)
    headroom("dump", server, "-B", "shop,types", "-o", dump, *key.to).succeeded()
    server.execute("DELETE FROM shop.log")
    before = databases(server), fingerprint(server, "shop"), objects(server, "shop")
    queries = checks(
        "SELECT COUNT(*) = 100 AND MAX(TRIM('-' FROM l.line)) IS NOT NULL FROM shop.log l;",
        "select count(*) = 40 from names -- the first database is the default",
        "SELECT MAX(shop.orders.id) > COUNT(DISTINCT p.id) FROM shop.orders, `types`.parted p",
    )
    with account(server, *manual.grants("RestoreTest", server.name)) as login:
        result = headroom("restore-test", login, "-i", dump.parent, *key.opens, *queries)
    assert "passes 3 checks" in result.succeeded().outcome["message"]
    assert result.outcome["proof"]["dumpTime"] == manifest(dump)["startedAt"]
    assert result.outcome["proof"]["restoreSeconds"] > 0
    assert (databases(server), fingerprint(server, "shop"), objects(server, "shop")) == before
    assert not server.query("SELECT * FROM live.audit")
    assert "provenAt" in headroom("inspect", None, dump).succeeded().stdout


def test_a_good_dump_is_proven_and_nothing_else_is_touched(server, dump, key):
    check_proof(server, dump, key)


def test_a_good_dump_is_proven_on_tidb(tidb, dump, key):
    check_proof(tidb, dump, key)


def check_random_tables(server, dump, seeds):
    server.execute(
        "CREATE DATABASE source",
        "USE source",
        "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'",
        *(statement for seed in seeds for statement in random_tables.statements(seed, server)),
    )
    headroom("dump", server, "-B", "source", "-o", dump).succeeded()
    headroom("restore-test", server, "-i", dump).succeeded()


def test_random_tables_raise_no_false_alarm(server, dump, full):
    check_random_tables(server, dump, range(500 if full else 50))


def test_random_tables_raise_no_false_alarm_on_tidb(tidb, dump, full):
    check_random_tables(tidb, dump, range(200 if full else 25))


def test_a_dump_is_tested_on_another_kind_of_server(mariadb, dump):
    samples.shop(mariadb)
    mariadb.execute("CREATE VIEW shop.names AS SELECT name FROM shop.customers")
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    with Server(MYSQL) as other:
        headroom("restore-test", other, "-i", dump).succeeded()


def test_a_check_that_does_not_hold_fails_the_test(server, dump):
    furnished(server)
    headroom("dump", server, "-B", "shop,types", "-o", dump).succeeded()
    before = databases(server)
    headroom("restore-test", server, "-i", dump).succeeded()
    bad = [
        "SELECT COUNT(*) > 100 FROM orders",
        "SELECT id FROM orders WHERE id < 0",
        "SELECT name FROM customers",
        "SELECT nothing FROM orders",
        "SELECT spoil()",
    ]
    result = headroom("restore-test", server, "-i", dump, *checks("SELECT 1", *bad))
    result.failed("CheckFailed", "5 of 6", *bad)
    assert databases(server) == before and not server.query("SELECT * FROM live.audit")
    assert "provenAt" in headroom("inspect", None, dump).succeeded().stdout
    for query in ("DELETE FROM orders", "SELECT 1; DO 1", "SELECT 1 FROM live.audit", "SELECT 1)"):
        result = headroom("restore-test", server, "-i", dump, *checks(query))
        result.failed("InvalidSpec", query, status=2)


def test_a_damaged_file_fails_the_test(series):
    series.dump("old", 2)
    series.dump("new", 1)
    series.zero("new")
    before = databases(series.server)
    above = headroom("restore-test", series.login, "-i", series.location(), "--latest=false")
    assert above.status == 1 and "DumpDamaged" not in above.stderr
    result = headroom("restore-test", series.login, "-i", series.location())
    result.failed("DumpDamaged", "shop.orders.0")
    assert databases(series.server) == before
    assert "does not count" in verdicts(series.prune("--keep-last", "5").succeeded())["new"]


def test_a_copy_that_is_defined_otherwise_fails_the_test(server, dump):
    samples.shop(server, rows=2000, name="crm")
    headroom("dump", server, "-B", "crm", "-o", dump).succeeded()
    with Running("restore-test", server, "-i", dump, "--bytes-per-second", "2Mi") as running:
        running.wait_for(lambda progress: progress["stage"] == "Loading" and progress["rows"] > 10)
        [copy] = [name for name in databases(server) if name.endswith("_crm")]
        server.execute(f"ALTER TABLE {copy}.customers ALTER name SET DEFAULT 'nobody'")
        running.result().failed("DefinitionsDiffer", "crm.customers", "the column name")


def test_only_all_of_a_whole_dump_is_a_proof(mariadb, dump):
    samples.shop(mariadb)
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    result = headroom("restore-test", mariadb, "-i", dump, "-T", "shop.log").succeeded()
    assert "proof" not in result.outcome
    shutil.rmtree(dump)
    with account(mariadb, "SELECT ON shop.*") as login:
        headroom("dump", login, "-B", "shop", "-o", dump).partial()
    assert "proof" not in headroom("restore-test", mariadb, "-i", dump).partial("triggers").outcome
    assert "provenAt" not in headroom("inspect", None, dump).succeeded().stdout


def test_retention_keeps_the_last_proven_dump(series):
    for name, days in (("first", 4), ("proven", 3), ("mid", 2), ("new", 1)):
        series.dump(name, days)
    for name in ("first", "proven"):
        headroom("restore-test", series.login, "-i", series.location(name)).succeeded()
    assert "restore test" in verdicts(series.prune("--keep-last", "1").succeeded())["proven"]
    assert series.folders() == {"proven", "new"}
    headroom("restore-test", series.login, "-i", series.location()).succeeded()
    series.prune("--keep-last", "1").succeeded()
    assert series.folders() == {"new"}


def test_scratch_databases_go_after_a_signal_and_after_a_kill(server, tmp_path):
    samples.shop(server)
    for name in ("a", "b", "c"):
        headroom("dump", server, "-B", "shop", "-o", tmp_path / name).succeeded()
    before = databases(server)

    def loading(name):
        running = Running("restore-test", server, "-i", tmp_path / name, *SLOW)
        running.wait_for(lambda progress: progress.get("waitingFor") == "Throttle")
        return running

    with loading("a") as stopped:
        stopped.process.terminate()
        assert stopped.result().status == 75
    assert databases(server) == before
    with loading("a"):
        live = databases(server)
        with loading("b"):
            pass
        assert databases(server) > live > before
        headroom("dump", server, "-o", tmp_path / "all").succeeded()
        assert {entry["name"] for entry in manifest(tmp_path / "all")["databases"]} <= before
        headroom("restore-test", server, "-i", tmp_path / "c").succeeded()
        assert databases(server) == live
    headroom("restore-test", server, "-i", tmp_path / "a").succeeded()
    assert databases(server) == before


def test_another_tools_merge_table_writes_to_no_live_table(mariadb, dump):
    mariadb.execute("CREATE DATABASE live", "CREATE TABLE live.t (n INT) ENGINE=MyISAM")
    dump.mkdir()
    for name, text in {
        "metadata": "Started dump at: 2020-01-01 00:00:00\nFinished dump at: 2020-01-01 00:00:01\n",
        "shop-schema-create.sql": "CREATE DATABASE `shop`;\n",
        "shop.m-schema.sql": "CREATE TABLE `m` (`n` int) ENGINE=MRG_MyISAM INSERT_METHOD=LAST"
        " UNION=(`live`.`t`);\n",
        "shop.m.000000000.sql": "INSERT INTO `m` VALUES\n(1);\n",
    }.items():
        (dump / name).write_text(text)
    headroom("restore-test", mariadb, "-i", dump).failed("UnsupportedSchema", "outside the copy")
    assert not mariadb.query("SELECT * FROM live.t")


def test_a_file_that_no_test_restores_must_be_intact_too(mariadb, dump):
    samples.shop(mariadb)
    with account(mariadb, "SELECT ON shop.*"):
        headroom("dump", mariadb, "-B", "shop", "-o", dump, "--users").succeeded()
    file = dump / manifest(dump)["accounts"][0]["schema"]["name"]
    file.write_bytes(bytes(file.stat().st_size))
    headroom("restore-test", mariadb, "-i", dump).failed("DumpDamaged", file.name)
