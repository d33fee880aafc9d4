"""One CSV or TSV file gives the rows that its author meant, or is refused before any is loaded."""

import csv
import gzip
import io
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
import yaml
import zstandard

from support.headroom import headroom

TABLE = """CREATE TABLE shop.staff (
    id INT PRIMARY KEY, name VARCHAR(20) NOT NULL, born DATE, pay DECIMAL(12, 2), active BOOL,
    seen DATETIME, note TEXT) CHARACTER SET utf8mb4"""
ROWS = [
    (1, "Zoë", date(1990, 2, 1), Decimal("1234.50"), 1, datetime(2024, 3, 25, 14, 30), 'a,;\t"b"'),
    (2, "O'Neil", date(1985, 12, 13), Decimal("-0.99"), 0, None, "C:\\new\nline"),
    (3, "", None, None, None, None, None),
]
CLEAN = """id,name,born,pay,active,seen,note
1,Zoë,1990-02-01,1234.50,1,2024-03-25 14:30:00,"a,;\t""b\"""
2,O'Neil,1985-12-13,-0.99,0,,"C:\\new
line"
3,,,,,,
"""
GERMAN_EXCEL = (
    "sep=;\r\nPersonal 2024;;;;;;;\r\n;;;;;;;\r\nID;Name ;Born;Pay;Active;Seen;Note;\r\n"
    '1;Zoë;01.02.1990;1.234,50;TRUE;25.03.2024 14:30;"a,;\t""b""";\r\n;;;;;;;\r\n'
    '2;O\'Neil;13.12.1985;-0,99;FALSE;;"C:\\new\nline";\r\n3;;;;;;;\r\n;;;;;;;\r\n'
)
AMERICAN_MAC = (
    "note\tseen\tactive\tpay\tborn\tname\tid\r"
    '"a,;\t""b"""\t3/25/2024 2:30 PM\tyes\t1,234.50\t2/1/1990\tZoë\t1\r'
    '"C:\\new\nline"\t\tno\t(0.99)\t13-Dec-1985\tO\'Neil\t2\r\t\t\t\t\t\t3'
)
SAVED = {
    "clean": (CLEAN.encode(), []),
    "german-excel": (GERMAN_EXCEL.encode("utf-8-sig"), []),
    "windows-1252": (GERMAN_EXCEL.encode("cp1252"), ["--encoding", "WINDOWS-1252"]),
    "american-mac": (AMERICAN_MAC.encode(), []),
    "unicode-text": (AMERICAN_MAC.encode("utf-16"), ["--encoding", "UTF-16"]),
    "gzip": (gzip.compress(CLEAN.encode()), []),
    "zstd": (zstandard.compress(CLEAN.encode()), []),
}


@pytest.fixture
def load(server, tmp_path):
    """Imports those bytes, as staff.csv, into shop.staff or another table."""
    server.execute("CREATE DATABASE shop", TABLE)

    def run(content, *options, table="shop.staff"):
        file = tmp_path / "staff.csv"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return headroom("import", server, "-i", file, "--table", table, *options)

    return run


def staff(server):
    return server.query("SELECT * FROM shop.staff ORDER BY id")


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_rows(server, load, form):
    content, options = SAVED[form]
    load(content, *options, "--verify", "rows").succeeded()
    assert staff(server) == ROWS


@pytest.mark.parametrize("local_infile", ["ON", "OFF"])
def test_each_type_takes_its_spellings(server, load, local_infile):
    columns = {
        "BIT(10)": ("513", b"\x02\x01"),
        "BIGINT UNSIGNED": ("18,446,744,073,709,551,615", 2**64 - 1),
        "FLOAT": ("1.5E+10", 1.5e10),
        "DOUBLE": ("0.1", 0.1),
        "YEAR": ("2024", 2024),
        "TIME(2)": ("-100:00:00.25", -timedelta(hours=100, seconds=0.25)),
        "DATETIME(6)": ("2024-01-31T08:00:00.000001Z", datetime(2024, 1, 31, 8, 0, 0, 1)),
        "ENUM('2', 'it''s', 'a\\\\b')": ("IT'S", "it's"),
        "ENUM('a\\\\b', '😀')": ("a\\b", "a\\b"),
        "SET('a', 'b', 'c')": ("c, a", "a,c"),
        "JSON": ('{"a": null}', '{"a": null}'),
        "VARCHAR(3) CHARACTER SET latin1": ("ëë€", "ëë€"),
        "VARBINARY(4)": ("ë\0", b"\xc3\xab\0"),
        "INT AUTO_INCREMENT PRIMARY KEY": ("", 1),
    }
    definitions = ", ".join(f"c{i} {type_}" for i, type_ in enumerate(columns))
    server.execute(
        f"CREATE TABLE shop.`a.b` ({definitions}, twice INT AS (2 * c4), other INT DEFAULT 7)"
        " CHARACTER SET utf8mb4"
    )
    header = ",".join(f"c{i}" for i in range(len(columns)))
    cells = ",".join('"' + cell.replace('"', '""') + '"' for cell, _ in columns.values())
    with server.default("local_infile", local_infile):
        result = load(f"{header},twice\n{cells},0\n", table="shop.`a.b`").succeeded()
    expected = (*(value for _, value in columns.values()), 4048, 7)
    assert server.query("SELECT * FROM shop.`a.b`") == [expected]
    assert "generates them: twice" in result.notes
    assert "new rows get their defaults: other" in result.notes


@pytest.mark.parametrize("local_infile", ["ON", "OFF"])
@pytest.mark.parametrize("gross", ["AS (net * 1.19) STORED", "DEFAULT (net * 1.19)"])
def test_the_tables_own_expressions_may_round(server, load, local_infile, gross):
    server.execute(f"CREATE TABLE shop.t (net DECIMAL(8, 2), gross DECIMAL(8, 2) {gross})")
    with server.default("local_infile", local_infile):
        for options in (["--dry-run"], []):
            load("net\n" + "9.99\n" * 2000, *options, table="shop.t").succeeded()
    assert server.query("SELECT gross, COUNT(*) FROM shop.t GROUP BY 1") == [
        (Decimal("11.89"), 2000)
    ]


def test_the_greatest_float_loads(server, load):
    server.execute("CREATE TABLE shop.t (f FLOAT)")
    load("f\n-3.4028235e38\n", table="shop.t").succeeded()
    assert server.value("SELECT f * 1e0 FROM shop.t") == -3.4028234663852886e38


def test_any_text_that_python_writes_arrives_unchanged(server, load):
    chance = random.Random(7)
    texts = [
        "".join(chance.choices("aë😀 ,;\t\"'\\\r\n", k=chance.randint(1, 9))) for _ in range(999)
    ]
    written = io.StringIO()
    csv.writer(written).writerows([("id", "name"), *enumerate(texts)])
    load(written.getvalue()).succeeded()
    assert [row[1] for row in staff(server)] == texts


def test_a_file_that_the_server_wrote(server, load):
    dumped = '1\tNULL\t\\N\n2\t\ta\\\tb\\\nc\\\\"\n3\t"x" y\t\n'
    options = ["--columns", "id,name,note", "--backslash-escapes", "--no-quotes"]
    load(dumped, *options).succeeded()
    assert server.query("SELECT name, note FROM shop.staff ORDER BY id") == [
        ("NULL", None),
        ("", 'a\tb\nc\\"'),
        ('"x" y', ""),
    ]


@pytest.mark.parametrize(
    ("column", "cell", "options", "value"),
    [
        ("born", "01/02/2024", ["--date-order", "mdy"], date(2024, 1, 2)),
        ("born", "31/01/24", ["--date-order", "dmy"], date(2024, 1, 31)),
        ("pay", "1.500", ["--decimal-mark", "comma"], 1500),
        ("pay", "NA", ["--null-text", "NA"], None),
        ("note", "NULL", ["--null-text", "NULL"], None),
        ("note", "NULL", ["--null-text", ""], "NULL"),
        ("note", "\xeb", ["--encoding", "latin1"], "ë"),
        ("note", '"a', ["--no-quotes"], '"a'),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(server, load, column, cell, options, value):
    server.execute("INSERT INTO shop.staff (id, name) VALUES (9, 'old')")
    content = f"id;name;{column}\n1;a;\n2;b;{cell}\n".encode("latin1")
    refused = load(content, "--if-exists", "truncate")
    assert refused.status == 1
    assert "staff.csv, line 3: " in refused.outcome["message"]
    assert f"({options[0]})" in refused.outcome["message"]
    assert [row[0] for row in staff(server)] == [9]

    load(content, "--if-exists", "truncate", *options).succeeded()
    assert server.value(f"SELECT {column} FROM shop.staff WHERE id = 2") == value


@pytest.mark.parametrize(("cell", "utc"), [("12:00", "09:00"), ("12:00-01:30", "13:30")])
def test_a_timestamp_is_in_its_own_zone_or_else_the_servers(server, load, cell, utc):
    server.execute("CREATE TABLE shop.t (at TIMESTAMP NULL)")
    with server.default("time_zone", "+03:00"):
        load(f"at\n2024-01-31 {cell}\n", "--verify", "rows", table="shop.t").succeeded()
    expected = datetime.fromisoformat(f"2024-01-31 {utc}+00:00").timestamp()
    assert server.value("SELECT UNIX_TIMESTAMP(at) FROM shop.t") == expected


def test_a_table_with_rows_takes_more_only_when_asked(server, load):
    load(CLEAN).succeeded()
    assert "already done" in load(CLEAN, "--if-exists", "append").succeeded().outcome["message"]
    more = "id,name\n4, Ann \n"
    load(more).failed("TableExists", "shop.staff")
    assert "--trim-spaces" in load(more, "--if-exists", "append").succeeded().notes
    assert [row[1] for row in staff(server)] == ["Zoë", "O'Neil", "", " Ann "]
    # Read another way, it is another import.
    load(more, "--if-exists", "truncate", "--trim-spaces").succeeded()
    assert [row[1] for row in staff(server)] == ["Ann"]


def test_what_only_the_server_can_refuse_names_its_lines(server, load):
    load("id,name\n1,a\n\n1,b\n").failed("RowRejected", "staff.csv, line 4", "Duplicate")
    assert staff(server) == []


def test_a_dry_run_reads_the_file_and_changes_nothing(server, load):
    load(CLEAN + "4,a,never,,,,\n", "--dry-run").failed("RowRejected", "line 6", "born")
    load(CLEAN, "--dry-run").succeeded()
    assert staff(server) == []


def test_verify_compares_the_file_with_the_table(server, load, tmp_path):
    load(GERMAN_EXCEL).succeeded()
    options = [tmp_path / "staff.csv", "--table", "shop.staff", "--log-format", "json"]
    headroom("verify", server, *options).succeeded()
    server.execute("UPDATE shop.staff SET pay = 1.23 WHERE id = 1")
    headroom("verify", server, *options).failed("RowsDiffer", "pay")


def test_misuse_names_the_fix(server, load, tmp_path):
    load(CLEAN, table="shop.absent").failed("TableMissing", "create it first")
    load(CLEAN, table="staff").failed("InvalidSpec", "database.table", status=2)
    load(CLEAN, "--if-exists", "replace").failed("InvalidSpec", "Truncate or Append", status=2)
    load(CLEAN, "--rename", "shop=b").failed("InvalidSpec", "no names to rename", status=2)
    load(CLEAN, "--encoding", "ansi").failed("InvalidSpec", "iconv -l", status=2)
    load(b"PK\x03\x04...").failed("UnsupportedDump", "spreadsheet")
    into = ["--table", "shop.staff"]
    headroom("import", server, "-i", tmp_path, *into).failed("DumpNotFound", "not a file")
    piped = headroom("import", server, "-i", "-", *into, input=CLEAN)
    piped.failed("InvalidSpec", "save it to a file", status=2)


def test_a_resource_has_the_same_options(server, load, tmp_path):
    (tmp_path / "staff.txt").write_bytes(b'Staff\nNr:Wer:Wann:Lohn\n1: "Zo\xeb :1/2/90:-\n')
    options = {
        "table": "shop.staff",
        "separator": ":",
        "encoding": "ISO-8859-1",
        "headerLine": 2,
        "columns": ["id", "name", "born", "pay"],
        "noQuotes": True,
        "trimSpaces": True,
        "dateOrder": "DMY",
        "nullText": "-",
    }
    resource = {
        "apiVersion": "headroom.dev/v1alpha1",
        "kind": "Import",
        "metadata": {"name": "staff"},
        "spec": {
            "database": {"host": server.host, "port": server.port, "user": "root"},
            "from": {"volume": {"claimName": "files", "path": "staff.txt"}},
            "csv": options,
        },
    }
    arguments = ["-f", "-", "--volume", tmp_path]
    headroom("run", None, *arguments, input=yaml.safe_dump(resource), env=server.env).succeeded()
    assert staff(server) == [(1, '"Zoë', date(1990, 2, 1), None, None, None, None)]
