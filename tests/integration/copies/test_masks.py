"""What masks give, what they refuse before any write, and that their dump is no backup."""

import datetime
import re

import pytest
import yaml

from support.data import samples
from support.data.masks import KEY, contents, masking, rule
from support.data.recovery import Recovery
from support.headroom import headroom, manifest
from support.limited import within
from support.rows import fingerprint

KEEP = rule("*", "Keep")


def dump_with(server, folder, rules, *options, name="dump", **key):
    return headroom(
        "dump", server, "-B", "shop", "-o", folder / name, *masking(folder, rules, **key), *options
    )


def load(server, dump, name="copy", *options):
    return headroom("import", server, "-i", dump, "--rename", f"shop={name}", *options)


def create(server, *statements):
    server.execute("CREATE DATABASE shop", "USE shop", *statements)


def test_results_look_real_and_depend_only_on_the_key_and_the_value(server, tmp_path):
    create(
        server,
        "CREATE TABLE t (id INT PRIMARY KEY, mail VARCHAR(80),"
        " old VARCHAR(80) CHARACTER SET latin1,"
        " name VARCHAR(40), first TEXT, phone CHAR(20), born DATETIME, spot POINT NOT NULL,"
        " tier ENUM('a', 'b'), city VARCHAR(9) CHARACTER SET cp1251)",
        "INSERT INTO t VALUES (1, 'zoë@real.org', 'zoë@real.org', 'Zoë Park', 'zoë',"
        " '+44 (20) AB-7946',"
        " '1985-03-04 05:06:07', POINT(3, 4), 'a', 'x'), (2, '', NULL, '', NULL, '', NULL,"
        " POINT(1, 2), NULL, NULL)",
    )
    rules = [
        *[KEEP, rule("mail OLD", "Email"), rule("name first", "Name"), rule("phone", "Digits")],
        *[rule("born", "DateShift"), rule("spot", "Constant", value="POINT(0 0)")],
        *[rule("tier", "Constant", value="b"), rule("city", "Constant", value="Київ")],
    ]
    for name, key in {"a": KEY, "b": KEY, "c": "another key of enough bytes"}.items():
        dump_with(server, tmp_path, rules, name=name, key=key).succeeded()
        load(server, tmp_path / name, name).succeeded()
    assert fingerprint(server, "a") == fingerprint(server, "b") != fingerprint(server, "c")

    columns = "mail, old, name, first, phone, born, ST_AsText(spot), tier, city"
    (mail, old, name, first, phone, born, *rest), empty = server.query(
        f"SELECT {columns} FROM a.t ORDER BY id"
    )
    assert re.fullmatch(r"[a-z]+\.[a-z2-7]{20}@example\.com", mail) and old == mail
    assert re.fullmatch(r"[A-Z][a-z]+ [A-Z][a-z]+", name) and name.split()[0] == first
    assert re.fullmatch(r"\+\d\d \(\d\d\) [A-Z]{2}-\d{4}", phone) and phone != "+44 (20) AB-7946"
    assert (born.year, born.time()) == (1985, datetime.time(5, 6, 7)) and (
        born.month,
        born.day,
    ) != (3, 4)
    assert rest == ["POINT(0 0)", "b", "Київ"]
    assert empty == ("", None, "", None, "", None, "POINT(0 0)", None, None)


REFUSALS = [
    ([rule("id", "Keep")], "no mask rule for shop.child.code"),
    ([KEEP, rule("mail", "Refuse")], "shop.t.mail is Refuse"),
    ([KEEP, rule("mail emial", "Email")], "shop.*.emial"),
    ([KEEP, rule("mail", "Email", "shop.u")], "shop.u.mail"),
    ([KEEP, rule("id", "Null", "shop.t")], "NOT NULL"),
    ([KEEP, rule("age", "Email")], "does not take the type tinyint"),
    ([KEEP, rule("age", "Constant", value="128")], "none of this tinyint"),
    ([KEEP, rule("note", "Constant", value="too long")], "its length"),
    ([KEEP, rule("note", "Constant", value="Ж")], "character set"),
    ([KEEP, rule("doc", "Hash")], "does not take the type json"),
    ([KEEP, rule("mail", "Name")], "unique key"),
    ([KEEP, rule("mail", "Email")], "needs a length of 32 and has 30"),
    ([KEEP, rule("mail", "Digits")], "beyond ASCII"),
    ([KEEP, rule("long", "Hash")], "needs a length of 20 and has 10"),
    ([KEEP, rule("code", "Hash", "shop.t")], "give both one rule"),
    ([KEEP, rule("code", "Hash")], "letter case"),
    ([KEEP, rule("age", "Hash")], "a CHECK may refuse"),
    ([KEEP, rule("day", "DateShift")], "the partitioning"),
    ([rule("mail", "Hash"), KEEP], "put the wildcard first"),
    ([KEEP, rule("whole", "Email")], "the generated column cut"),
    ([KEEP, rule("source", "Hash")], "generated from a masked column"),
    ([KEEP, rule("doc", "Constant")], "needs a value"),
]


def test_what_may_leak_or_not_fit_is_refused_before_it_writes(server, tmp_path):
    create(
        server,
        "CREATE TABLE t (id INT PRIMARY KEY, mail VARCHAR(30) UNIQUE, age TINYINT CHECK (age > 0),"
        " note VARCHAR(5) CHARACTER SET latin1, doc JSON, `long` TEXT, code VARCHAR(30) UNIQUE,"
        " UNIQUE (`long`(10)))",
        "CREATE TABLE child (code VARCHAR(30), FOREIGN KEY (code) REFERENCES t (code))",
        "CREATE TABLE days (day DATE) PARTITION BY RANGE (YEAR(day)) (PARTITION p"
        " VALUES LESS THAN (2000))",
        "INSERT INTO t (id, mail, age, code) VALUES (1, 'zoë', 30, 'abc')",
        "CREATE TABLE made (whole VARCHAR(80), cut VARCHAR(30) AS (LOWER(whole)),"
        " source VARCHAR(30), low VARCHAR(30) AS (LOWER(source)) STORED UNIQUE)",
        "CREATE TABLE user (low VARCHAR(30), FOREIGN KEY (low) REFERENCES made (low))",
        "INSERT INTO child VALUES ('ABC')",
    )
    for rules, phrase in REFUSALS:
        dump_with(server, tmp_path, rules).failed("InvalidSpec", phrase, status=2)
    dump_with(server, tmp_path, [rule("*", "Hash")], key="short").failed(
        "InvalidSpec", "16 bytes", status=2
    )
    dump_with(server, tmp_path, [KEEP], "--users").failed("InvalidSpec", "accounts", status=2)
    for text, phrase in {
        "": "rules:",
        "rules: []": "at least one rule",
        "rule: [{tables: '*.*', columns: [a], as: Keep}]": 'no field "rule"',
        "rules: [{tables: '*.*', columns: [a], as: Keep, vaule: 1}]": 'no field "vaule"',
        "rules: [{tables: '*.*', columns: [a]}]": "as is required",
    }.items():
        result = dump_with(server, tmp_path, text)
        assert result.status == 2 and phrase in result.stderr, result
    assert not list(tmp_path.glob("dump/*"))

    vouched = [
        KEEP,
        rule("age", "Hash", meetsChecks=True),
        rule("day", "DateShift", meetsChecks=True),
    ]
    text = yaml.safe_dump({"rules": vouched}) + "- {tables: shop.child, columns: [code], as: Null}"
    dump_with(server, tmp_path, text).succeeded()
    load(server, tmp_path / "dump").succeeded()
    assert server.query("SELECT * FROM copy.child") == [(None,)]


@pytest.mark.usually("mysql")
def test_no_error_or_definition_or_work_file_shows_a_value(server, tmp_path):
    create(
        server,
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, mail VARCHAR(50))",
        "INSERT INTO t VALUES (48213377, 'vip@real.org')",
    )
    rules = [rule("id", "Hash"), rule("mail", "Email")]
    failed = dump_with(
        server, tmp_path, rules, "--where=~0 + id > 0 AND mail <> 'vip@real.org' IS NOT NULL"
    )
    failed.failed("SQLFailed", "1690")
    assert "~(0)" not in failed.stdout + failed.stderr

    spread = [
        "--consistency=none",
        "--step=prepare",
        "--parallelism=2",
        "--server-memory-limit=8Gi",
    ]
    dump_with(server, tmp_path, rules, "--where=mail <> 'vip@real.org'", *spread).succeeded()
    dump_with(server, tmp_path, rules, name="dump/whole").succeeded()
    assert not [
        text for text in contents(tmp_path / "dump") if b"vip@" in text or b"4821337" in text
    ]


def test_mask_rules_spells_out_each_column_and_then_only_the_new_ones(server, tmp_path):
    create(
        server,
        "CREATE TABLE people (email VARCHAR(80) PRIMARY KEY, firstName VARCHAR(40), phone CHAR(20),"
        " birth_date DATE, address_id INT, bio TEXT, prefs JSON, photo BLOB, `no` INT,"
        " `a*[b]` INT)",
        "CREATE TABLE `log: in` (who VARCHAR(80), FOREIGN KEY (who) REFERENCES people (email))",
    )
    text = headroom("mask-rules", server, "-B", "shop").succeeded().stdout
    masks = {
        column: each["as"] for each in yaml.safe_load(text)["rules"] for column in each["columns"]
    }
    assert masks == {
        "email": "Email",
        "who": "Email",
        "firstName": "Name",
        "phone": "Digits",
        "birth_date": "DateShift",
        **dict.fromkeys(["address_id", "no", r"a\*\[b]"], "Keep"),
        **dict.fromkeys(["bio", "prefs", "photo"], "Refuse"),
    }
    dump_with(server, tmp_path, text).failed("InvalidSpec", "shop.people.bio", status=2)
    text = text.replace("as: Refuse", "as: Null")
    dump_with(server, tmp_path, text, name="first").succeeded()

    server.execute("ALTER TABLE shop.people ADD iban CHAR(34)")
    dump_with(server, tmp_path, text).failed("InvalidSpec", "shop.people.iban", status=2)
    more = (
        headroom("mask-rules", server, "-B", "shop", "--mask", tmp_path / "rules.yaml")
        .succeeded()
        .stdout
    )
    assert more == "- {tables: shop.people, columns: [iban], as: Digits}\n"
    dump_with(server, tmp_path, text + more).succeeded()


def test_a_copy_is_never_taken_for_a_backup(mariadb, tmp_path):
    samples.shop(mariadb)
    series, rules = tmp_path / "series", [KEEP, rule("name", "Name")]
    headroom("dump", mariadb, "-B", "shop", "-o", series / "a").succeeded()
    for name in "bc":
        dump_with(
            mariadb,
            tmp_path,
            rules,
            "--table-where=shop.log:line <> 'a secret'",
            name=f"series/{name}",
        ).succeeded()
    headroom(
        "dump", mariadb, "-B", "shop", "-o", series / "d", "--table-where=shop.log:n < 5"
    ).succeeded()
    assert not [
        text for text in contents(series / "b") if b"a secret" in text or b"customer 1" in text
    ]
    assert [manifest(series / name)["formatVersion"] for name in "abd"] == [1, 2, 2]

    def states():
        return [
            event["state"] for event in headroom("list", None, series, "--log-format=json").events
        ]

    assert states() == ["Complete", "Masked", "Masked", "Subset"]
    load(mariadb, series, "whole", "--latest").succeeded()
    assert fingerprint(mariadb, "whole") == fingerprint(mariadb, "shop")
    load(mariadb, series, "staging", "--latest", "--masked").succeeded()
    assert not mariadb.query("SELECT 1 FROM staging.customers WHERE name LIKE 'customer%'")
    load(mariadb, series / "a", "other", "--masked").failed("InvalidSpec", "not masked", status=2)
    dump_with(mariadb, tmp_path, rules, "--restart", name="series/a").failed(
        "FolderInUse", "holds a backup"
    )

    headroom("prune", None, series, "--keep-last=1").succeeded()
    assert states() == ["Complete", "Masked", "Subset"]

    recovery = Recovery(mariadb, tmp_path)
    recovery.logs.mkdir()
    (recovery.logs / ".headroom-archive").touch()
    for name, flaw in {"c": "it is masked", "d": "only some rows"}.items():
        recovery.dumps = series / name
        recovery.restore("--until=latest").failed("PointOutOfReach", flaw)


@pytest.mark.memory
def test_many_addresses_stay_unique_in_flat_memory(mariadb, tmp_path, full):
    rows = 10_000_000 if full else 100_000
    create(
        mariadb,
        "CREATE TABLE t (id INT PRIMARY KEY, mail VARCHAR(32), UNIQUE (mail))",
        f"INSERT INTO t SELECT seq, CONCAT(LPAD(seq, 9, '0'), '@real.org') FROM seq_1_to_{rows}",
    )
    options = masking(tmp_path, [KEEP, rule("mail", "Email")])
    within(64, "dump", mariadb, "-B", "shop", "-o", tmp_path / "dump", *options).succeeded()
    load(mariadb, tmp_path / "dump", "copy", "--analyze=skip").succeeded()
    assert "UNIQUE KEY" in mariadb.query("SHOW CREATE TABLE copy.t")[0][1]
    assert mariadb.value("SELECT COUNT(*) FROM copy.t WHERE mail LIKE '%@example.com'") == rows
