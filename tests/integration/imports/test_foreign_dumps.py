"""The folders of mydumper, as each one on PATH writes them, and of MySQL Shell."""

import json
import re
from pathlib import Path

import pytest

from support.data import samples, workloads
from support.data.shell_layout import shell_dump
from support.dump_tools import MYDUMPERS, mydumper, mydumper_version
from support.flavors import MYSQL
from support.headroom import headroom
from support.rows import assert_same, objects


@pytest.fixture(params=MYDUMPERS or [Path("/usr/bin/mydumper")], ids=str)
def program(request):
    mydumper_version(request.param)
    return request.param


FORMATS = {
    "insert": [],
    "chunks": ["--rows=2000", "--compress", "--complete-insert"],
    "hex": ["--hex-blob", "--replace", "--set-names=utf8mb4", "--default-character-set=utf8mb4"],
    "load-data": ["--format=LOAD_DATA", "--compress"],
    "csv": ["--format=CSV", "--hex-blob", "--include-header"],
}


@pytest.fixture(params=FORMATS)
def options(request, program):
    if request.param not in ("insert", "chunks") and mydumper_version(program) < (0, 17):
        pytest.skip("this mydumper is too old for that format")
    return FORMATS[request.param]


def test_sakila_from_mydumper(server, dump, program, options):
    if server.flavor == MYSQL and mydumper_version(program) < (0, 17):
        pytest.skip("this mydumper cannot list the routines of MySQL 8.4")
    workloads.sakila(server)
    mydumper(program, server, dump, "sakila", *options)
    headroom("import", server, "-i", dump, "--rename", "sakila=copy").succeeded()
    assert assert_same(server, "sakila", server, "copy") == 47273
    # mydumper does not record a routine's sql_mode.
    found, expected = objects(server, "copy"), objects(server, "sakila")
    assert found.keys() == expected.keys()
    assert all(
        found[name].split("'root@")[0] == expected[name].split("'root@")[0] for name in found
    )
    headroom("verify", server, dump, "--rename", "sakila=copy").succeeded()


def test_every_type_from_mydumper(server, dump, program, options):
    samples.types(server)
    floats = server.query("SHOW COLUMNS FROM types.every WHERE Type = 'float'")
    server.execute(
        *(f"ALTER TABLE every DROP {name}" for name, *_ in floats),  # It keeps six digits.
        "ALTER TABLE derived DROP d, DROP e",  # Old versions take them for generated.
        "CREATE TABLE western (e ENUM('é', 'ü') DEFAULT 'ü' COMMENT '€') CHARSET latin1",
        "INSERT INTO western VALUES ('é')",
        *(
            f"DROP TABLE `{name.replace('`', '``')}`"
            for name in samples.ODD_NAMES
            if not re.fullmatch(r"[\w.]{1,9}", name)
        ),
        database="types",
    )
    mydumper(program, server, dump, "types", *options)
    headroom("import", server, "-i", dump, "--rename", "types=copy").succeeded()
    assert_same(server, "types", server, "copy")


def test_invisible_columns_and_json_numbers_from_mydumper(server, dump, program):
    server.execute(
        "CREATE DATABASE d",
        "CREATE TABLE d.t (id INT PRIMARY KEY, hidden INT DEFAULT 4 INVISIBLE, j JSON)",
        "INSERT INTO d.t VALUES (1, JSON_ARRAY(1.50, 12345678901234567.891, 0.9999999999999999e0))",
    )
    mydumper(program, server, dump, "d")
    headroom("import", server, "-i", dump, "--rename", "d=copy").succeeded()
    rows = "SELECT id, hidden, j FROM {}.t"
    assert server.query(rows.format("copy")) == server.query(rows.format("d"))


def test_definitions_in_gbk_and_a_sequence_from_mydumper(mariadb, dump, program):
    if mydumper_version(program) < (1, 0):
        pytest.skip("this mydumper knows no sequences")
    mariadb.execute(
        "CREATE DATABASE d",
        "CREATE TABLE d.t (id INT, s VARCHAR(9) DEFAULT '山水') CHARSET=gbk",
        "CREATE TABLE d.u (s CHAR(9) DEFAULT '中文' COMMENT '表') CHARSET=gbk",
        "CREATE TABLE d.v (e ENUM('да', 'нет') DEFAULT 'нет') CHARSET=cp1251",
        "CREATE SEQUENCE d.s START WITH 7 NOCACHE",
        "DO NEXTVAL(d.s)",
    )
    mydumper(program, mariadb, dump, "d")
    headroom("import", mariadb, "-i", dump, "--rename", "d=copy").succeeded()
    assert mariadb.value("SELECT NEXTVAL(copy.s)") == 8
    for table in "tuv":
        found, expected = (mariadb.query(f"SHOW CREATE TABLE {db}.{table}") for db in ("copy", "d"))
        assert found == expected


def test_an_unfinished_or_cut_mydumper_dump_changes_nothing(server, dump, program):
    samples.shop(server)
    mydumper(program, server, dump, "shop")
    to_copy = ["-i", dump, "--rename", "shop=copy"]
    (dump / "metadata").rename(dump / "metadata.partial")
    headroom("import", server, *to_copy).failed("DumpIncomplete", "mydumper")
    (dump / "metadata.partial").rename(dump / "metadata")

    [rows] = dump.glob("shop.log.*sql")
    rows.write_bytes(rows.read_bytes()[:-500])
    headroom("import", server, *to_copy).failed("DumpDamaged", rows.name, "line")
    if mydumper_version(program) >= (0, 11):
        rows.unlink()
        headroom("import", server, *to_copy).failed("DumpDamaged", "shop.log", "missing")
    assert not server.query("SHOW DATABASES LIKE 'copy'")


def test_sakila_in_mysql_shells_layout(server, dump):
    workloads.sakila(server)
    shell_dump(server, "sakila", dump)
    headroom("import", server, "-i", dump, "--rename", "sakila=copy").succeeded()
    assert assert_same(server, "sakila", server, "copy") == 47273
    assert objects(server, "copy") == objects(server, "sakila")


def test_every_type_in_mysql_shells_layout(server, dump):
    samples.types(server)
    shell_dump(server, "types", dump)
    headroom("import", server, "-i", dump, "--rename", "types=copy", "--verify", "rows").succeeded()
    assert_same(server, "types", server, "copy")


def test_a_shell_dump_has_one_empty_file_with_no_number_for_an_empty_table(server, dump):
    server.execute("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    shell_dump(server, "d", dump)
    for file in dump.glob("d@t@*"):
        file.unlink()
    about = json.loads((dump / "d@t.json").read_text())
    (dump / "d@t.json").write_text(json.dumps(about | {"chunking": True, "extension": "tsv"}))
    (dump / "d@t.tsv").touch()
    (dump / "@.done.json").write_text('{"dataBytes": 0}')
    headroom("import", server, "-i", dump, "--rename", "d=copy").succeeded()
    assert assert_same(server, "d", server, "copy") == 0


def test_a_shell_dump_with_a_gap_changes_nothing(server, dump):
    samples.shop(server, 4000)
    shell_dump(server, "shop", dump)

    def refused(*expected):
        headroom("import", server, "-i", dump, "--rename", "shop=copy").failed(*expected)
        assert not server.query("SHOW DATABASES LIKE 'copy'")

    (dump / "shop@log@0.tsv.zst").write_bytes(b"")
    refused("DumpDamaged", "shop.log", "1000 rows")
    (dump / "shop@log@0.tsv.zst").unlink()
    refused("DumpDamaged", "shop@log@0.tsv.zst is missing")
    first = json.loads((dump / "@.json").read_text())
    (dump / "@.json").write_text(json.dumps(first | {"basenames": {"shop": "../shop"}}))
    refused("DumpDamaged", "../shop.json is missing")
    (dump / "@.json").write_text(json.dumps(first | {"capabilities": [{"id": "levitation"}]}))
    refused("UnsupportedDump", "levitation")
    (dump / "@.json").write_text("[" * 100_000)
    refused("DumpDamaged", "@.json")
    (dump / "@.done.json").unlink()
    refused("DumpIncomplete", "MySQL Shell")
