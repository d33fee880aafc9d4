"""An encrypted dump is stock age, shows no row anywhere, and is managed without its key."""

import gzip
import re

import pytest
import zstandard

from support.data import samples
from support.data.keys import Key
from support.data.samples import numbers
from support.dump_tools import mysqldump
from support.headroom import Running, headroom, manifest
from support.rows import assert_same
from support.spread import ROOMY, Spread

TO_COPY = ["--rename", "shop=copy"]
UNPACK = {
    "zstd": lambda packed: zstandard.ZstdDecompressor().decompressobj().decompress(packed),
    "gzip": gzip.decompress,
    "none": bytes,
}


@pytest.mark.parametrize("compression", UNPACK)
def test_stock_age_opens_every_file(mariadb, tmp_path, key, compression):
    samples.shop(mariadb, rows=1000)
    mariadb.execute("CREATE VIEW shop.names AS SELECT name FROM shop.customers")
    second = Key(tmp_path / "second.txt")
    options = ["-B", "shop", "--users", "--compression", compression, "--threads", "1"]
    plain, sealed = tmp_path / "plain", tmp_path / "sealed"
    headroom("dump", mariadb, *options, "-o", plain).succeeded()
    headroom("dump", mariadb, *options, "-o", sealed, *key.to, *second.to).succeeded()
    names = {file.name for file in plain.glob("[!.]*")} - {"manifest.json", "metadata"}
    assert {file.name for file in sealed.glob("[!.]*")} == {f"{name}.age" for name in names} | {
        "manifest.json",
        "metadata",
    }
    for name in names:
        expected = UNPACK[compression]((plain / name).read_bytes())
        for each in (key, second):
            assert UNPACK[compression](each.decrypt(sealed / f"{name}.age")) == expected
    assert (manifest(plain)["formatVersion"], manifest(sealed)["formatVersion"]) == (1, 2)


def check_round_trip(server, dump, key):
    samples.types(server, "shop")
    headroom("dump", server, "-B", "shop", "-o", dump, *key.to).succeeded()
    result = headroom("import", server, "-i", dump, *TO_COPY, "--verify=rows", *key.opens)
    assert key.secret not in result.succeeded().stdout + result.stderr
    assert_same(server, "shop", server, "copy")


def test_a_round_trip(server, dump, key):
    check_round_trip(server, dump, key)


def test_a_round_trip_on_tidb(tidb, dump, key):
    check_round_trip(tidb, dump, key)


def test_files_of_stock_age_are_imported(mariadb, tmp_path, key):
    samples.shop(mariadb, rows=1000)
    text = mysqldump(mariadb, tmp_path / "shop.sql", "--databases", "shop").read_bytes()
    script, table = tmp_path / "shop.sql.gz.age", tmp_path / "more.csv.age"
    script.write_bytes(key.encrypt(gzip.compress(text)))
    table.write_bytes(key.encrypt(b"id,name\n77,Mara\n"))
    headroom("import", mariadb, "-i", script, *TO_COPY).failed("WrongKey")
    headroom("import", mariadb, "-i", script, *TO_COPY, *key.opens).succeeded()
    assert_same(mariadb, "shop", mariadb, "copy")
    into = ["--table", "copy.customers", "--if-exists", "append"]
    headroom("import", mariadb, "-i", table, *into, *key.opens).succeeded()
    assert mariadb.value("SELECT name FROM copy.customers WHERE id = 77") == "Mara"


def test_a_wrong_key_fails_before_any_change(mariadb, dump, tmp_path, key):
    samples.shop(mariadb)
    headroom("dump", mariadb, "-B", "shop", "-o", dump, *key.to).succeeded()
    other, before = Key(tmp_path / "other.txt"), mariadb.query("SHOW DATABASES")
    replace = ["-i", dump, "--if-exists", "replace"]
    for options in (replace, [*replace, *other.opens]):
        headroom("import", mariadb, *options).failed("WrongKey", key.recipient)
    headroom("verify", None, dump, *other.opens, "--log-format=json").failed("WrongKey")
    assert mariadb.query("SHOW DATABASES") == before
    assert mariadb.value("SELECT COUNT(*) FROM shop.orders") == 100

    assert "the key opens" in headroom("verify", None, dump, *key.opens).succeeded().stdout
    headroom("verify", mariadb, dump, *key.opens).succeeded()
    both = other.file.read_text() + key.file.read_text()
    headroom("import", mariadb, *replace, "--identity", "-", input=both).succeeded()


def test_mistaken_keys_are_named_and_never_shown(mariadb, dump, tmp_path, key):
    samples.shop(mariadb)
    for recipient in (key.secret, key.recipient[:-1], "ssh-ed25519 AAAA"):
        result = headroom("dump", mariadb, "-B", "shop", "-o", dump, "--recipient", recipient)
        assert key.secret not in result.failed("InvalidSpec", status=2).stdout + result.stderr
    assert not dump.exists()
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    (tmp_path / "public.txt").write_text(key.recipient)
    for identity in (key.secret, tmp_path / "public.txt", key.file):
        result = headroom("import", mariadb, "-i", dump, *TO_COPY, "--identity", identity)
        assert key.secret not in result.failed("InvalidSpec", status=2).stdout + result.stderr


def test_a_series_is_managed_without_the_key(series, key):
    series.dump("plain", 3)
    series.dump("old", 2, *key.to)
    series.dump("new", 1, *key.to)
    shown = headroom("inspect", series.visitor, series.location("new"), "--log-format=json")
    assert shown.succeeded().events[0]["recipients"] == [key.recipient]
    headroom("verify", series.visitor, series.location("new")).succeeded()
    series.prune("--keep-last", "1").succeeded()
    assert series.folders() == {"new"}
    latest = ["-i", series.location(), "--latest", *TO_COPY, *key.opens]
    headroom("import", series.login, *latest).succeeded()
    assert_same(series.server, "shop", series.server, "copy")


def planted(server):
    """Each key has "secret" or 77700 in it."""
    server.execute(
        "CREATE DATABASE shop",
        "USE shop",
        "CREATE TABLE a (k VARCHAR(40) PRIMARY KEY, pad VARCHAR(1000))",
        "CREATE TABLE b (k BIGINT PRIMARY KEY, pad VARCHAR(1000))"
        " PARTITION BY HASH (k) PARTITIONS 2",
        "CREATE TABLE c (k VARCHAR(40) PRIMARY KEY)",
        f"INSERT INTO a SELECT CONCAT('secret', n), REPEAT(MD5(n), 31) FROM {numbers(40_000)}",
        f"INSERT INTO b SELECT 77700000000 + n, REPEAT(MD5(n), 31) FROM {numbers(40_000)}",
        "INSERT INTO c VALUES ('secret')",
        "ANALYZE TABLE a, b, c",
    )


def assert_shows_no_key(dump):
    plain = [file for file in dump.iterdir() if not file.name.endswith(".age")]
    assert any("journal" in file.name for file in plain)
    for file in plain:
        assert not re.search(rb"secret|736563726574|777000\d{5}", file.read_bytes()), file


def check_resume(server, dump, key):
    planted(server)
    options = ["-B", "shop", "-o", dump, *key.to, "--memory-limit", "48Mi", "--threads", "2"]
    options += ["--consistency", "none"]
    with Running("dump", server, *options, "--bytes-per-second", "15Mi") as running:
        running.wait_for(lambda progress: progress["rows"] > 62_000)
    assert_shows_no_key(dump)
    assert "goes on from an earlier attempt" in headroom("dump", server, *options).succeeded().notes
    headroom("import", server, "-i", dump, *TO_COPY, *key.opens, "--analyze=skip").succeeded()
    assert_same(server, "shop", server, "copy")


def check_spread(server, dump, key, *options):
    planted(server)
    spread = Spread("dump", server, "-B", "shop", "-o", dump, *key.to, *ROOMY, *options)
    spread.prepare(2)
    assert all(shard.outcome["progress"]["rows"] for shard in spread.shards(2))
    assert_shows_no_key(dump)
    spread.finish()
    Spread("import", server, "-i", dump, *TO_COPY, *key.opens, "--analyze=skip", *ROOMY).run(2)
    assert_same(server, "shop", server, "copy")


def test_a_killed_dump_resumes_and_its_journal_has_no_key(mariadb, dump, key):
    check_resume(mariadb, dump, key)


def test_several_pods_share_no_key(mariadb, dump, key):
    check_spread(mariadb, dump, key, "--consistency", "none")


def test_several_pods_share_no_key_on_tidb(tidb, dump, key):
    check_spread(tidb, dump, key)
