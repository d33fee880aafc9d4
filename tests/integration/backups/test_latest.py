"""`import --latest` takes the newest complete dump, and stays with the one that it began."""

import json
import shutil

import pytest

from support.data import samples
from support.faults.http_proxy import refusal, relay, serving
from support.headroom import Running, headroom, unsealed
from support.rows import assert_same
from support.series import MANIFEST

LATEST = ["--latest", "--rename", "shop=copy", "--if-exists", "replace"]


def dump_as(series, name, days_ago):
    """The dump holds its own name."""
    series.server.query("UPDATE shop.customers SET name = %s", name)
    series.dump(name, days_ago)


def refresh(series, *options):
    return headroom("import", series.login, "-i", series.location(), *LATEST, *options)


def loaded(series, database="copy"):
    return series.server.value(f"SELECT DISTINCT name FROM {database}.customers")


def interrupt(series):
    slowly = ["--bytes-per-second", "1k", "--threads", "1"]
    with Running("import", series.login, "-i", series.location(), *LATEST, *slowly) as running:
        running.wait_for(lambda progress: progress["rows"] > 0)


def test_it_takes_the_newest_that_is_whole(series):
    refresh(series).failed("DumpNotFound", "no complete dump")
    for name, days in (("z", 5), ("2026/a", 4), ("damaged", 2), ("unfinished", 1)):
        dump_as(series, name, days)
    series.remove("damaged/shop.log-schema.sql.zst")
    series.remove(f"unfinished/{MANIFEST}")
    refresh(series).failed("DumpDamaged", "damaged", "name it")
    series.remove(f"damaged/{MANIFEST}")
    refresh(series).succeeded()
    assert loaded(series) == "2026/a"
    assert refresh(series).succeeded().outcome["reason"] == "AlreadyDone"

    dump_as(series, "next", 0)
    refresh(series).succeeded()
    assert_same(series.server, "shop", series.server, "copy")


@pytest.mark.parametrize(
    "flaw",
    [["--where", "FALSE"], ["--filter", "!shop.log"], ["--consistency", "none"]],
    ids=lambda flaw: flaw[0],
)
def test_it_passes_over_a_dump_that_is_not_whole(folder, flaw):
    dump_as(folder, "whole", 2)
    folder.server.execute("UPDATE shop.customers SET name = 'part'")
    folder.dump("part", 1, *flaw)
    assert "part is passed over" in refresh(folder).succeeded().notes
    assert loaded(folder) == "whole"
    if flaw[0] != "--filter":
        shutil.rmtree(folder.path / "whole")
        refresh(folder).failed("DumpNotFound", "is whole")


def test_a_table_that_was_dropped_is_not_missed(folder):
    dump_as(folder, "old", 2)
    folder.server.execute("DROP TABLE shop.log")
    dump_as(folder, "new", 1)
    refresh(folder).succeeded()
    assert loaded(folder) == "new"

    manifest = json.loads(folder.read(f"new/{MANIFEST}"))
    del manifest["filter"]  # As an earlier release wrote it.
    folder.write(f"new/{MANIFEST}", unsealed(json.dumps(manifest)))
    refresh(folder).failed("DumpNotFound", "may not be whole", "shop.log")
    refresh(folder, "--filter", "!shop.log").succeeded()


def test_it_passes_over_what_is_not_asked_for_or_dated_ahead(folder):
    samples.shop(folder.server, name="crm")
    dump_as(folder, "full", 3)
    dump_as(folder, "ahead", -1)
    folder.dump("schema", 2, "--content", "schema")
    folder.dump("crm", 1, database="crm")
    assert "ahead is passed over" in refresh(folder, "-B", "shop").succeeded().notes
    assert loaded(folder) == "full"
    refresh(folder, "-B", "absent").failed("DumpNotFound", "a selected table")


def test_a_folder_that_cannot_be_listed_is_noted(on_s3):
    dump_as(on_s3, "old", 2)
    dump_as(on_s3, "hidden", 1)

    def hide(request):
        if request.query.get("prefix") == "backups/hidden/":
            return refusal(403, "AccessDenied")
        return relay(request, on_s3.bucket.minio.port)

    with serving(hide) as on_s3.endpoint:
        assert "may hold a newer dump" in refresh(on_s3).succeeded().notes
    assert loaded(on_s3) == "old"


def test_a_newer_dump_that_cannot_be_read_is_not_passed_over(folder):
    dump_as(folder, "old", 2)
    dump_as(folder, "new", 1)
    folder.edit_manifest("new", formatVersion=3)
    refresh(folder).failed("UnsupportedDump", "new may be the latest")


def test_an_interrupted_import_goes_on_with_its_dump(series):
    dump_as(series, "first", 2)
    interrupt(series)
    dump_as(series, "second", 1)
    elsewhere = ["-i", series.location(), "--latest", "--rename", "shop=other"]
    headroom("import", series.login, *elsewhere).succeeded()
    assert loaded(series, "other") == "second"

    assert "goes on with first" in refresh(series).succeeded().notes
    assert loaded(series) == "first"
    assert series.server.value("SELECT COUNT(*) FROM copy.log") == 100
    refresh(series).succeeded()
    assert loaded(series) == "second"


def test_it_does_not_switch_when_its_dump_is_gone(folder):
    dump_as(folder, "first", 2)
    interrupt(folder)
    dump_as(folder, "second", 1)
    shutil.rmtree(folder.path / "first")
    refresh(folder).failed("DumpNotFound", "no longer there", "--restart")
    refresh(folder, "--restart").succeeded()
    assert_same(folder.server, "shop", folder.server, "copy")
    assert refresh(folder).succeeded().outcome["reason"] == "AlreadyDone"


def test_a_resource_file_takes_latest_and_says_what_needs_the_operator(folder):
    dump_as(folder, "first", 2)
    dump_as(folder, "second", 1)
    server, file = folder.server, folder.scratch / "resource.yaml"
    spec = {
        "database": {"host": server.host, "port": server.port, "user": "root"},
        "from": folder.storage() | {"latest": True},
        "rename": [{"from": "shop", "to": "copy"}],
        "deadline": "1d",
        "stallTimeout": "10m",
        "throttle": {"bytesPerSecond": "10Mi"},
    }

    def run(kind, spec):
        head = {"apiVersion": "headroom.dev/v1alpha1", "metadata": {"name": "refresh"}}
        file.write_text(json.dumps(head | {"kind": kind, "spec": spec}))
        assert "threads" in headroom("plan", None, "-f", file).succeeded().stdout
        return headroom("run", None, "-f", file, "--volume", folder.scratch, env=server.env)

    run("Import", spec).succeeded()
    assert loaded(folder) == "second"
    by_name = spec | {"from": {"dumpRef": {"name": "nightly"}}}
    run("Import", by_name).failed("InvalidSpec", "nightly, which only the operator", status=2)
    schedule = {"cron": "0 2 * * *", "template": {"kind": "Import", "spec": spec}}
    run("Schedule", schedule).failed("InvalidSpec", "save its template", status=2)
