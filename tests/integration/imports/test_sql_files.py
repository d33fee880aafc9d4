"""One SQL file means what the mysql client would do with it."""

import gzip
import shutil
from collections.abc import Callable

import pytest
import zstandard

from support.data import samples, workloads
from support.dump_tools import mysqldump
from support.flavors import MARIADB, MYSQL
from support.headroom import account, headroom
from support.rows import assert_same, objects
from support.servers import Server

TO_COPY = ["--rename", "shop=copy"]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "dump.sql"


@pytest.fixture
def shop_file(server, file):
    samples.shop(server)
    server.execute(
        "CREATE VIEW totals AS SELECT customer, COUNT(*) n FROM orders GROUP BY customer",
        "CREATE TRIGGER noted AFTER INSERT ON orders FOR EACH ROW"
        " BEGIN INSERT INTO log VALUES (NEW.id, 'a;\nb'); -- it's noted\nEND",
        "CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM log",
        "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', NAMES utf8mb4 COLLATE utf8mb4_bin",
        """CREATE PROCEDURE purge_log() BEGIN SET @a = '\\'; DELETE FROM "log"; END""",
        database="shop",
    )
    return mysqldump(server, file, "--add-drop-database", "--add-drop-trigger", "-B", "shop")


def tables(server, name="copy"):
    listed = "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s"
    return {table for (table,) in server.query(listed, name)}


def types_for(server, options):
    """A dump in binary spoils UUIDs, JSON and some ENUMs, for the client too."""
    samples.types(server)
    for name, kind, *_ in server.query("SHOW COLUMNS FROM types.every"):
        if "--default-character-set=binary" in options and kind.startswith(
            ("uuid", "inet", "json", "enum('2'")
        ):
            server.execute(f"ALTER TABLE types.every DROP {name}")


def test_sakila_from_the_servers_own_dump_tool(server, file):
    workloads.sakila(server)
    mysqldump(server, file, "sakila")
    result = headroom("import", server, "-i", file, "-D", "copy").succeeded()
    assert assert_same(server, "sakila", server, "copy") == 47273
    assert objects(server, "copy") == objects(server, "sakila")
    assert result.outcome["progress"]["rows"] == 47273
    assert result.outcome["progress"]["tablesDone"] == 16


def test_sakilas_published_files(server):
    """The second has no CREATE TABLE, and creates triggers that would change the rows before it."""
    workloads.sakila(server)
    for part in ("schema", "data"):
        file = workloads.SAKILA / f"sakila-mv-{part}.sql"
        headroom("import", server, "-i", file, "--rename", "sakila=copy").succeeded()
    assert assert_same(server, "sakila", server, "copy") == 47273
    # The client logged in by the socket, and in its binary mode has kept the files' CR LF.
    expected = {
        name: text.replace(r"\r", "").replace("@localhost", "@%")
        for name, text in objects(server, "sakila").items()
    }
    assert objects(server, "copy") == expected


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--hex-blob", "--complete-insert", "--skip-extended-insert", "--no-autocommit"],
        ["--default-character-set=binary", "--insert-ignore"],
        ["--compatible=ansi", "--default-character-set=utf8mb4", "--replace", "--skip-tz-utc"],
    ],
    ids=["default", "hex", "binary", "ansi"],
)
def test_every_type_arrives_as_through_the_client(server, file, options):
    types_for(server, options)
    mysqldump(server, file, *options, "types")
    server.execute("CREATE DATABASE reference")
    server.load(file, "reference")
    headroom("import", server, "-i", file, "-D", "copy").succeeded()
    assert_same(server, "reference", server, "copy")


def test_a_dump_of_mariadb_goes_into_mysql(file):
    with Server(MARIADB) as source, Server(MYSQL) as target:
        samples.shop(source)
        source.execute(
            "CREATE TABLE derived (a INT, b INT AS (a + 1) STORED, c TEXT, d INT AS (a * 2))",
            "INSERT INTO derived (a, c) VALUES (1, ',(,'), (2, NULL)",
            "CREATE SEQUENCE ids",
            database="shop",
        )
        mysqldump(source, file, "-B", "shop")
        assert file.read_text().startswith("/*M!999999\\- enable the sandbox mode */")
        headroom("import", target, "-i", file).failed("UnsupportedSchema", "sequence shop.ids")
        assert not tables(target, "shop")
        headroom("import", target, "-i", file, "--skip-unsupported").succeeded()
        assert_same(source, "shop", target, "shop", definitions=False)


def test_a_sequence_goes_on_where_it_stood(server, file):
    if server.flavor != MARIADB:
        pytest.skip("MySQL has no sequences")
    samples.shop(server)
    server.execute(
        "CREATE SEQUENCE ids INCREMENT BY 10 NOCACHE",
        "DO NEXTVAL(ids), NEXTVAL(ids)",
        database="shop",
    )
    headroom("import", server, "-i", mysqldump(server, file, "-B", "shop"), *TO_COPY).succeeded()
    assert server.value("SELECT NEXTVAL(copy.ids)") == 21


def test_gtid_and_replication_lines_change_nothing_global(file):
    options = ["--log-bin", "--gtid-mode=ON", "--enforce-gtid-consistency=ON"]
    with Server(MYSQL, *options) as server:
        samples.shop(server)
        mysqldump(server, file, "--source-data=1", "--flush-privileges", "--all-databases")
        assert "GTID_PURGED" in file.read_text(errors="replace")
        result = headroom("import", server, "-i", file, *TO_COPY).succeeded()
        assert "gtid_purged" in result.notes and "replication settings" in result.notes
        assert server.query("SHOW REPLICA STATUS") == []
        assert_same(server, "shop", server, "copy")


def test_use_and_drop_obey_the_rename(server, shop_file):
    before = objects(server, "shop")
    server.execute("INSERT INTO shop.customers VALUES (77, 'since the dump')")
    headroom("import", server, "-i", shop_file, *TO_COPY, "--if-exists", "replace").succeeded()
    assert server.value("SELECT COUNT(*) FROM shop.customers") == 11
    server.execute("DELETE FROM shop.customers WHERE id = 77")
    assert_same(server, "shop", server, "copy")  # So the trigger did not fire.
    assert objects(server, "copy") == before == objects(server, "shop")
    status = "SELECT STATUS FROM information_schema.EVENTS WHERE EVENT_SCHEMA = 'copy'"
    assert server.value(status) == "DISABLED"
    again = headroom("import", server, "-i", shop_file, *TO_COPY, "--if-exists", "replace")
    assert "already done" in again.succeeded().outcome["message"]


def test_drop_obeys_if_exists_and_the_filter(server, shop_file):
    headroom("import", server, "-i", shop_file, *TO_COPY).succeeded()
    server.execute(
        "CREATE TABLE copy.extra (n INT)",
        "CREATE TABLE copy.spared (n INT)",
        "INSERT INTO copy.log VALUES (-1, 'mine')",
    )
    runs = iter(range(10))

    def again(*options):
        return headroom(
            "import", server, "-i", shop_file, *TO_COPY, f"--run-id={next(runs)}", *options
        )

    again().failed("TableExists", "copy.log", "ifExists")
    again("--if-exists=append", "-f", "shop.log").succeeded()
    assert server.value("SELECT COUNT(*) FROM copy.log") == 201
    again("--if-exists=truncate", "-f", "shop.log").succeeded()
    assert server.value("SELECT COUNT(*) FROM copy.log") == 100

    replace = ["--if-exists=replace", "-f", "shop.*", "-f", "!shop.spare[d]"]
    again(*replace).failed("TableExists", "copy.extra", "--drop-extras")
    replace.append("--drop-extras")
    foreseen = again(*replace, "--dry-run").succeeded().outcome["tables"]
    results = {each["table"]: each["result"] for each in foreseen}
    assert (results["copy.extra"], results["copy.log"]) == ("WouldDrop", "WouldReplace")
    assert "copy.spared" not in results and "extra" in tables(server)
    again(*replace).succeeded()
    assert tables(server) == tables(server, "shop") | {"spared"}


def test_one_table_is_restored_beside_the_live_one(server, shop_file):
    mysqldump(server, shop_file, "--add-drop-database", "-B", "shop")
    server.execute("CREATE TRIGGER shop.newer BEFORE DELETE ON shop.orders FOR EACH ROW DO 1")
    options = ["-f", "shop.orders", "--rename", "shop.orders=shop.old", "--if-exists", "replace"]
    headroom("import", server, "-i", shop_file, *options).failed("UnsupportedSchema", "noted")
    headroom("import", server, "-i", shop_file, *options, "--outside-references=skip").succeeded()
    assert server.value("SELECT COUNT(*) FROM shop.old NATURAL JOIN shop.orders") == 100
    assert all("orders" in objects(server, "shop")[f"trigger {t}"] for t in ("noted", "newer"))


def test_a_table_is_done_under_any_filter(server, shop_file):
    append = ["-i", shop_file, *TO_COPY, "--if-exists", "append"]
    headroom("import", server, *append, "-f", "shop.log", "-f", "shop.orders").succeeded()
    headroom("import", server, *append).succeeded()
    assert_same(server, "shop", server, "copy")


def test_rows_that_a_kept_trigger_adds_are_noticed(server, shop_file):
    headroom("import", server, "-i", shop_file, *TO_COPY).succeeded()
    again = ["--run-id=2", "--if-exists=truncate"]
    headroom("import", server, "-i", shop_file, *TO_COPY, *again).failed("RowsDiffer", "copy.log")


def test_an_alter_that_failed_runs_once_the_table_is_mended(server, file):
    file.write_text(
        "SET sql_mode = ''; CREATE TABLE t (s VARCHAR(9));"
        "INSERT INTO t VALUES ('a'), ('A'), ('long');"
        "ALTER TABLE t ADD UNIQUE (s); ALTER TABLE t MODIFY s VARCHAR(1);"
    )
    headroom("import", server, "-i", file, "-D", "copy").failed("SQLFailed", "Duplicate")
    server.execute("ALTER TABLE copy.t MODIFY s VARBINARY(9)")
    headroom("import", server, "-i", file, "-D", "copy").failed("SQLFailed", "line 1")
    assert server.query("SHOW INDEX FROM copy.t")
    assert server.value("SELECT MAX(LENGTH(s)) FROM copy.t") == 4


def test_a_rejected_row_without_transactions_repeats_no_other_table(server, file):
    file.write_text(
        "CREATE TABLE a (n INT); INSERT INTO a VALUES (1);"
        "CREATE TABLE m (s CHAR(1)) ENGINE = MyISAM; INSERT INTO m VALUES ('x'), ('long');"
        "CREATE TABLE z (n INT); INSERT INTO z VALUES (1);"
    )
    options = ["-i", file, "-D", "copy"]
    headroom("import", server, *options).failed("RowRejected", "copy.m")
    headroom("import", server, *options).failed("RowRejected", "alone")
    server.execute("ALTER TABLE copy.m MODIFY s TEXT")
    headroom("import", server, *options, "-f", "copy.m", "--if-exists=truncate").succeeded()
    headroom("import", server, *options).succeeded()
    assert server.query("SELECT s FROM copy.m, copy.a, copy.z") == [("x",), ("long",)]


@pytest.mark.parametrize(("option", "kept"), [("--replace", 2 << 20), ("--insert-ignore", 4)])
def test_replace_and_ignore_hold_for_wide_rows_too(server, file, option, kept):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT PRIMARY KEY, b LONGBLOB)",
        "INSERT INTO shop.t VALUES (1, REPEAT('x', 2 << 20))",
    )
    mysqldump(server, file, option, "-B", "shop")
    server.execute("UPDATE shop.t SET b = 'mine'")
    headroom("import", server, "-i", file, "--if-exists=append").succeeded()
    assert server.value("SELECT LENGTH(b) FROM shop.t") == kept


def test_an_ordinary_account_can_strip_definers(server, shop_file):
    with account(server, "ALL ON copy.*", "ALL ON _headroom.*") as login:
        headroom("import", login, "-i", shop_file, *TO_COPY).failed("AccessDenied", "definers")
        assert not tables(server)
        headroom("import", login, "-i", shop_file, *TO_COPY, "--definers", "strip").succeeded()
    assert_same(server, "shop", server, "copy")


SAVED: dict[str, Callable[[bytes], bytes]] = {
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
    "gzip": gzip.compress,
    "zstd": lambda text: zstandard.ZstdCompressor(level=19).compress(text),
    "twice": lambda text: text + text,
    "no last line end": lambda text: text.rstrip(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it(server, shop_file, form):
    shop_file.write_bytes(SAVED[form](shop_file.read_bytes()))
    headroom("import", server, "-i", shop_file, *TO_COPY).succeeded()
    assert_same(server, "shop", server, "copy")
    assert objects(server, "copy") == objects(server, "shop")


def test_a_file_as_phpmyadmin_and_people_write_it(server, file):
    file.write_text("""
        SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO"; start transaction; set time_zone = "+02:00";
        # Keys come after the rows.
        create table if not exists notes (id int not null, at timestamp null, note text);
        insert into notes (`id`, at, note) value
          (0, '2020-01-01 02:00', 'it''s; -- no comment'), -- one
          (1 + 1, null, concat("a", /* ) */ '\\%'))  ;;
        alter table notes add primary key (id);
        alter table notes modify id int not null auto_increment, auto_increment = 9;
        create index by_time on notes (at);
        select 'loaded' as info; commit
    """)
    server.execute("CREATE DATABASE reference")
    server.load(file, "reference")
    headroom("import", server, "-i", file, "-D", "copy").succeeded()
    assert assert_same(server, "reference", server, "copy") == 2


def piped(server, file, *options):
    with file.open("rb") as stdin:
        return headroom("import", server, "-i", "-", *options, stdin=stdin)


def test_standard_input(server, shop_file):
    shop_file.write_bytes(gzip.compress(shop_file.read_bytes()))
    result = piped(server, shop_file, *TO_COPY).succeeded()
    assert result.outcome["progress"]["rows"] == assert_same(server, "shop", server, "copy")
    assert objects(server, "copy") == objects(server, "shop")

    piped(server, shop_file, *TO_COPY).failed("TableExists", "copy.customers")
    for choice in ("replace", "truncate"):
        refused = piped(server, shop_file, *TO_COPY, "--if-exists", choice)
        refused.failed("InvalidSpec", "read only once", status=2)
    piped(server, shop_file, "--rename=shpo=copy", "--if-exists=append").failed(
        "InvalidSpec", "shpo", status=2
    )
    assert_same(server, "shop", server, "copy")
    piped(server, shop_file, *TO_COPY, "--if-exists", "append", "-f", "shop.log").succeeded()
    assert server.value("SELECT COUNT(*) FROM copy.log") == 200


@pytest.mark.parametrize("local_infile", ["ON", "OFF"])
@pytest.mark.parametrize("options", [[], ["--hex-blob"], ["--default-character-set=binary"]])
def test_wide_rows_with_every_type(server, file, options, local_infile):
    types_for(server, options)
    server.execute(
        "ALTER TABLE every ADD (wide LONGBLOB, words LONGTEXT CHARACTER SET latin1)",
        "UPDATE every SET wide = REPEAT(x'005c270a0dff22', 200000), words = REPEAT('é,)', 400000)"
        " WHERE id <> 2",
        "CREATE DATABASE reference",
        database="types",
    )
    server.load(mysqldump(server, file, *options, "types"), "reference")
    with server.default("local_infile", local_infile):
        if local_infile == "ON":
            headroom("import", server, "-i", file, "-D", "copy").succeeded()
        else:
            piped(server, file, "-D", "copy").succeeded()
    assert_same(server, "reference", server, "copy")


def test_schema_and_data_apart(server, shop_file):
    headroom(
        "import", server, "-i", shop_file, *TO_COPY, "--content", "schema", "-f", "shop.log"
    ).succeeded()
    assert server.value("SELECT COUNT(*) FROM copy.log") == 0
    headroom("import", server, "-i", shop_file, *TO_COPY, "--content", "data").failed(
        "TableMissing", "copy.orders"
    )
    headroom(
        "import", server, "-i", shop_file, *TO_COPY, "--content", "data", "-f", "shop.log"
    ).succeeded()
    assert_same(server, "shop", server, "copy", tables=["log"])


START = b"CREATE TABLE t (n INT, s VARCHAR(3));\nINSERT INTO t VALUES (1, 'a');\n"
BAD = {
    "cut": (b"-- MySQL dump 10.13\n" + START, "DumpIncomplete", "Dump completed"),
    "quote": (START + b"INSERT INTO t VALUES (2, 'b);\n", "DumpDamaged", "opens at line 3"),
    "comment": (START + b"/* never\nends", "DumpDamaged", "opens at line 3"),
    "source": (START + b"source more.sql\n", "UnsupportedDump", "line 3"),
    "command": (START + b"\\! touch x\n", "UnsupportedDump", "line 3"),
    "warning": (b"mysqldump: [Warning] Using a password\n" + START, "UnsupportedDump", "line 1"),
    "csv": (b"n,s\n1,a\n", "UnsupportedDump", "--table"),
    "utf-16": (START.decode().encode("utf-16"), "DumpDamaged", "UTF-16"),
    "cr": (b"-- Shop\r" + START.replace(b"\n", b"\r"), "DumpDamaged", "CR alone"),
    "empty": (b"", "DumpNotFound", "no table"),
    "cut gzip": (gzip.compress(START)[:-9], "DumpDamaged", "cut short"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_changes_nothing(server, file, case):
    text, reason, phrase = BAD[case]
    file.write_bytes(text)
    headroom("import", server, "-i", file, "-D", "copy").failed(reason, phrase, "dump.sql")
    assert not tables(server)


def test_a_file_with_no_use_needs_a_database(server, file):
    file.write_bytes(START)
    headroom("import", server, "-i", file).failed("InvalidSpec", "--default-database", status=2)


def test_a_changed_value_fails_with_its_line(server, file):
    file.write_bytes(b"-- Strict.\n" + START + b"INSERT INTO t VALUES\n(2, 'too long');")
    headroom("import", server, "-i", file, "-D", "copy").failed("RowRejected", "dump.sql, line 5")
    assert server.value("SELECT COUNT(*) FROM copy.t") == 0
    server.execute("ALTER TABLE copy.t MODIFY s TEXT")
    moved = shutil.move(file, file.with_name("moved.sql"))
    headroom("import", server, "-i", moved, "-D", "copy").succeeded()
    assert server.query("SELECT * FROM copy.t") == [(1, "a"), (2, "too long")]


def test_no_password_of_the_file_is_repeated(server, file):
    file.write_bytes(START + b"CREATE USER eve IDENTIFIED BY 'hunter2'; CALL x('hunter2');")
    refused = headroom("import", server, "-i", file, "-D", "copy").failed("SQLFailed")
    file.write_bytes(file.read_bytes().split(b"CALL")[0])
    done = headroom("import", server, "-i", file, "-D", "copy").succeeded()
    assert "accounts" in done.notes
    assert "hunter2" not in refused.stdout + refused.stderr + done.stdout + done.stderr
    assert not server.query("SELECT 1 FROM mysql.user WHERE user = 'eve'")
