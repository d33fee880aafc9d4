"""`headroom list` and `headroom inspect`, on a folder and on the same files in S3."""

import re
import shutil

import pytest

from support.data import samples
from support.environment import ROOT
from support.headroom import headroom, manifest

V1 = ROOT / "tests/data/dump-v1"
DATA = "v1.t.0000000000000.sql"


@pytest.fixture(params=["folder", "s3"])
def publish(request, tmp_path):
    """Call it once the files are under tmp_path. It returns a function from path to location."""
    if request.param == "folder":
        return lambda: lambda path: f"{tmp_path}/{path}"
    bucket = request.getfixturevalue("bucket")

    def upload():
        bucket.upload(tmp_path, "all")
        return lambda path: bucket.url(f"all/{path}")

    return upload


def copy_of_v1(folder, *without):
    shutil.copytree(V1, folder, ignore=shutil.ignore_patterns(*without))
    return folder


def test_list_tells_what_each_dump_is(publish, visitor, tmp_path):
    copy_of_v1(tmp_path / "2026/12/whole")
    copy_of_v1(tmp_path / "begun", "manifest.json", "metadata")
    copy_of_v1(tmp_path / "dumpling", "manifest.json", ".headroom-owner")
    copy_of_v1(tmp_path / "holed", DATA)
    (copy_of_v1(tmp_path / "torn") / "manifest.json").write_text('{"formatVersion": 1, "ta')
    (tmp_path / "night.sql.gz").write_bytes(bytes(2048))
    (tmp_path / "site").mkdir()
    (tmp_path / "site/manifest.json").write_text("{}")
    at = publish()

    events = headroom("list", visitor, at(""), "--log-format", "json").succeeded().events
    found = {event["location"].rsplit("/", 1)[1]: event for event in events}
    assert [(name, each.get("tool"), each["state"]) for name, each in found.items()] == [
        ("night.sql.gz", None, "Unknown"),
        ("whole", "Headroom", "Complete"),
        ("begun", "Headroom", "Incomplete"),
        ("dumpling", "Dumpling", "Complete"),
        ("holed", "Headroom", "Damaged"),
        ("torn", "Headroom", "Damaged"),
    ]
    size = sum(file.stat().st_size for file in V1.glob("[!.]*"))
    whole = {"finishedAt": manifest(V1)["finishedAt"], "tables": 1, "rows": 3, "storedBytes": size}
    assert whole.items() <= found["whole"].items()
    assert f"{DATA} is missing" in found["holed"]["problem"]
    assert re.fullmatch(r"20\d\d-.*Z", found["begun"]["startedAt"])
    assert found["night.sql.gz"]["storedBytes"] == 2048

    header, row = headroom("list", visitor, at("2026")).succeeded().stdout.splitlines()
    assert header.split() == ["STATE", "TOOL", "TIME", "TABLES", "ROWS", "SIZE", "LOCATION"]
    assert row.split()[:5] == ["Complete", "Headroom", manifest(V1)["startedAt"], "1", "3"]
    nothing = headroom("list", visitor, at("site")).succeeded()
    assert not nothing.stdout and "There is no dump in" in nothing.stderr


def test_inspect_shows_the_run_and_each_table(publish, mariadb, visitor, tmp_path):
    samples.shop(mariadb)
    options = ["-B", "shop", "--format", "csv", "--run-id", "monday"]
    headroom("dump", mariadb, *options, "-o", tmp_path / "shop").succeeded()
    (tmp_path / "one.csv").write_text("id\n1\n")
    at = publish()

    dump, *tables = headroom("inspect", visitor, at("shop"), "--log-format", "json").events
    assert (dump["runID"], dump["format"], dump["rows"]) == ("monday", "csv", 210)
    assert {each["table"]: each["rows"] for each in tables} == {
        "customers": 10,
        "log": 100,
        "orders": 100,
    }
    text = headroom("inspect", visitor, at("shop")).succeeded().stdout
    assert re.search(r"^state +Complete$.*^ +100 .* 1  shop\.orders$", text, re.M | re.S)
    [file] = headroom("inspect", visitor, at("one.csv"), "--log-format", "json").events
    assert (file["state"], file["storedBytes"]) == ("Unknown", 5)
    above = headroom("inspect", visitor, at(""), "--log-format", "json")
    above.failed("DumpNotFound", "headroom list")
