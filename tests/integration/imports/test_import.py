"""What an import does with tables that exist, with renames, and with bad dumps."""

import json

import pytest

from support.data import samples
from support.headroom import account, headroom
from support.rows import assert_same

TO_COPY = ["--rename", "shop=copy"]


def count(server, table):
    return server.value(f"SELECT COUNT(*) FROM {table}")


def databases(server):
    return {name for (name,) in server.query("SHOW DATABASES")}


def test_a_finished_import_is_not_repeated(server, shop_dump):
    headroom("import", server, "-i", shop_dump, *TO_COPY).succeeded()
    server.execute("DELETE FROM copy.log")
    again = headroom("import", server, "-i", shop_dump, *TO_COPY, "--if-exists", "append")
    assert again.succeeded().outcome["reason"] == "AlreadyDone"
    assert "already done" in again.outcome["message"]
    assert "copy.log" in again.notes
    assert count(server, "copy.log") == 0


@pytest.mark.parametrize("anew", [["--restart"], ["--run-id", "second"]])
def test_a_new_run_loads_again(server, shop_dump, anew):
    options = ["-i", shop_dump, *TO_COPY, "-T", "shop.log"]
    headroom("import", server, *options).succeeded()
    headroom("import", server, *options, *anew).failed("TableExists", "copy.log", "--if-exists")
    headroom("import", server, *options, *anew, "--if-exists", "append").succeeded()
    assert count(server, "copy.log") == 200


def test_a_dropped_table_is_loaded_again(server, shop_dump):
    headroom("import", server, "-i", shop_dump, *TO_COPY).succeeded()
    server.execute("DROP TABLE copy.log")
    headroom("import", server, "-i", shop_dump, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")


def test_going_back_to_an_earlier_dump_is_not_taken_for_done(server, shop_dump, tmp_path):
    server.execute("DELETE FROM shop.log")
    headroom("dump", server, "-o", tmp_path / "later").succeeded()
    for source, rows in [(shop_dump, 100), (tmp_path / "later", 0), (shop_dump, 100)]:
        headroom("import", server, "-i", source, *TO_COPY, "--if-exists", "replace").succeeded()
        assert count(server, "copy.log") == rows


def test_one_existing_table_stops_everything(server, shop_dump):
    server.execute("CREATE DATABASE copy", "CREATE TABLE copy.log (mine INT)")
    headroom("import", server, "-i", shop_dump, *TO_COPY).failed("TableExists", "copy.log")
    assert server.query("SHOW TABLES FROM copy") == [("log",)]
    assert "_headroom" not in databases(server)


@pytest.mark.parametrize("policy", ["replace", "truncate"])
def test_existing_rows_give_way_when_asked(server, shop_dump, policy):
    samples.shop(server, rows=300, name="copy")
    headroom("import", server, "-i", shop_dump, *TO_COPY, "--if-exists", policy).succeeded()
    assert_same(server, "shop", server, "copy")


def test_columns_are_matched_by_name_and_text_is_converted(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (a VARCHAR(9) CHARSET latin1, b VARCHAR(9) CHARSET utf8mb4)",
        "INSERT INTO shop.t VALUES ('é', 'ü')",
        "CREATE DATABASE copy",
        "CREATE TABLE copy.t (B VARCHAR(9) CHARSET latin1, n INT DEFAULT 7,"
        " a TEXT CHARSET utf8mb4)",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    headroom("import", server, "-i", dump, *TO_COPY, "--if-exists", "append").succeeded()
    assert server.query("SELECT * FROM copy.t") == [("ü", 7, "é")]


@pytest.mark.parametrize("local_infile", ["ON", "OFF"])
def test_a_value_that_would_change_fails_with_its_place(server, dump, local_infile):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT PRIMARY KEY, price DECIMAL(6,2))",
        "INSERT INTO shop.t VALUES (1, 1), (2, 2), (3, 3.25), (4, 4)",
        "CREATE DATABASE copy",
        "CREATE TABLE copy.t (id INT PRIMARY KEY, price DECIMAL(6,1))",
    )
    headroom("dump", server, "-B", "shop", "-o", dump, "--format", "csv").succeeded()
    options = ["-i", dump, *TO_COPY, "--if-exists", "append"]
    with server.default("local_infile", local_infile):
        result = headroom("import", server, *options)
    result.failed("RowRejected", "shop.t.0000000000000.csv.zst, line 4", "price")
    assert count(server, "copy.t") == 0

    server.execute("ALTER TABLE copy.t MODIFY price DECIMAL(6,2)")
    headroom("import", server, *options).succeeded()
    assert_same(server, "shop", server, "copy")


def test_no_table_is_emptied_if_one_would_change_values_silently(server, shop_dump):
    samples.shop(server, rows=7, name="copy")
    server.execute("ALTER TABLE copy.log MODIFY n FLOAT, DROP line")
    result = headroom("import", server, "-i", shop_dump, *TO_COPY, "--if-exists", "truncate")
    result.failed("RowRejected", "copy.log", "n is float", "line is missing")
    assert count(server, "copy.log") == count(server, "copy.orders") == 7


def test_a_duplicate_key_is_not_skipped(server, shop_dump):
    options = ["-i", shop_dump, "-T", "shop.customers", "--if-exists", "append"]
    server.execute("SET foreign_key_checks = 0", "DELETE FROM shop.customers WHERE id > 0")
    headroom("import", server, *options).failed("RowRejected", "Duplicate entry")
    assert count(server, "shop.customers") == 1


def test_renaming_a_table_repoints_foreign_keys(server, shop_dump):
    rename = ["--rename", "shop.customers=people.`a.b`"]
    headroom("import", server, "-i", shop_dump, *TO_COPY, *rename).succeeded()
    assert count(server, "people.`a.b`") == 10
    assert "REFERENCES `people`.`a.b`" in server.query("SHOW CREATE TABLE copy.orders")[0][1]


@pytest.mark.parametrize(
    ("rename", "phrase"),
    [
        ("shpo=copy", "no such database"),
        ("shop.log=copy", "both as database"),
        ("shop.log=shop.orders", "both become shop.orders"),
        ("shop=_headroom", "checkpoints"),
    ],
)
def test_a_wrong_rename_changes_nothing(server, shop_dump, rename, phrase):
    before = databases(server)
    options = ["-i", shop_dump, "--rename", rename, "--if-exists", "replace"]
    headroom("import", server, *options).failed("InvalidSpec", phrase, status=2)
    assert databases(server) == before


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        (flip_a_bit, "checksum"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "bytes where the manifest says"),
        (lambda file: file.unlink(), "missing"),
    ],
    ids=["changed", "cut", "missing"],
)
def test_nothing_is_replaced_from_a_damaged_dump(server, shop_dump, damage, phrase):
    headroom("verify", None, shop_dump).succeeded()
    [file] = shop_dump.glob("shop.log.0*")
    damage(file)
    result = headroom("import", server, "-i", shop_dump, "--if-exists", "replace")
    result.failed("DumpDamaged", file.name, phrase)
    assert count(server, "shop.log") == count(server, "shop.orders") == 100
    headroom("verify", None, shop_dump, "--log-format", "json").failed("DumpDamaged", file.name)


def test_a_manifest_cannot_lead_out_of_its_dump(server, shop_dump):
    file = shop_dump / "manifest.json"
    manifest = json.loads(file.read_text())
    manifest["tables"][0]["schema"]["name"] = "../secret"
    file.write_text(json.dumps(manifest))
    headroom("import", server, "-i", shop_dump, *TO_COPY).failed("DumpDamaged", "../secret")


def test_a_folder_without_a_dump(server, tmp_path):
    headroom("import", server, "-i", tmp_path / "absent").failed("DumpNotFound", "absent")


def test_checkpoints_are_never_dumped(server, shop_dump, tmp_path):
    headroom("import", server, "-i", shop_dump, *TO_COPY).succeeded()
    headroom("dump", server, "-B", "_headroom", "-o", tmp_path / "x").failed("NoTablesMatched")


def test_the_documented_grants_are_enough(server, shop_dump):
    target = "CREATE, REFERENCES, SELECT, INSERT ON copy.*"
    with account(server, target) as user:
        headroom("import", user, "-i", shop_dump, *TO_COPY).failed("AccessDenied", "`_headroom`.*")
    with account(server, target, "CREATE, SELECT, INSERT, UPDATE, DELETE ON _headroom.*") as user:
        headroom("import", user, "-i", shop_dump, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")


def test_an_import_ends_with_statistics(server, shop_dump):
    server.execute(
        "CREATE DATABASE copy", "CREATE TABLE copy.log (n INT, line TEXT) STATS_AUTO_RECALC = 0"
    )
    statistics = (
        "SELECT n_rows FROM mysql.innodb_table_stats"
        " WHERE database_name = 'copy' AND table_name = 'log'"
    )
    options = ["-i", shop_dump, *TO_COPY, "-T", "shop.log", "--if-exists", "truncate"]
    headroom("import", server, *options, "--analyze", "skip").succeeded()
    assert server.query(statistics) in ([], [(0,)])
    headroom("import", server, *options, "--restart").succeeded()
    assert server.value(statistics) == 100


def test_a_failed_analyze_says_that_the_data_is_loaded(server, shop_dump):
    checkpoints = "ALL ON _headroom.*"
    options = ["-i", shop_dump, *TO_COPY, "-T", "shop.log"]
    with account(server, "CREATE, INSERT ON copy.*", checkpoints) as user:
        headroom("import", user, *options).failed("AnalyzeFailed", "data is loaded", "copy.log")
        assert count(server, "copy.log") == 100
        result = headroom("import", user, *options, "--analyze", "best-effort").succeeded()
        assert "copy.log" in result.notes
    assert count(server, "copy.log") == 100
