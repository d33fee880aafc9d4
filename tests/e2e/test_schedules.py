"""The Schedules of examples/. Runs are asked for by annotation, or made overdue in the status."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import yaml

from support.data import workloads
from support.kube.minio_pod import MinioPod
from support.kube.namespace import Namespace
from support.kube.resources import (
    EXAMPLES,
    Handle,
    Resource,
    Schedule,
    conditions,
    loading,
    outcomes,
)
from support.processes import wait_until
from support.rows import assert_same

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture(scope="module", autouse=True)
def every_minute(cluster, operator):
    """Its minute passes during the other tests. Its runs fail at once, and need no pod."""
    namespace = Namespace(cluster)
    schedule = Schedule(namespace, "nightly-dump.yaml")
    small = {"resources": {"limits": {"memory": "16Mi"}}}
    schedule.edit(cron="* * * * *", retention=None, template={"spec": small})
    yield schedule
    namespace.delete()


def test_nightly_dumps_go_on_after_a_failure_and_only_their_own_are_pruned(shop, nightly, operator):
    namespace, folder = shop.namespace, shop.namespace.claim_directory() / "nightly"
    due = datetime.fromisoformat(nightly.status()["nextScheduleTime"]).astimezone(BERLIN)
    assert f"{due:%H:%M}" in ("02:30", "03:00")  # The second on the night that has no 02:30.
    by_hand = {"volume": {"claimName": "dumps", "path": "nightly/nightly-manual"}}
    Resource(namespace, "dump", "nightly-manual", to=by_hand).reaches("Succeeded")
    nightly.edit(retention={"keepLast": 1}, history={"succeeded": 0, "failed": 1})

    success = nightly.run("first")["lastSuccessTime"]
    nightly.edit_template(tables=["sohp.*"])
    failed = nightly.run("broken")
    assert (failed["lastRun"]["reason"], failed["consecutiveFailures"]) == ("NoTablesMatched", 1)
    nightly.pruned()
    assert (folder / "nightly-first/manifest.json").exists()
    assert nightly.runs() == ["nightly-broken"]
    with operator.stopped():
        nightly.edit_template(tables=["shop.*"])
    restarted = nightly.pruned()
    assert restarted["lastSuccessTime"] == success
    assert conditions(restarted) == {"Ready": "True", "LastRunSucceeded": "False", "Pruned": "True"}

    # An Import that has yet to run keeps the old dump, for as long as it exists.
    pinned = {"from": {"volume": {"claimName": "dumps", "path": "nightly/nightly-first"}}}
    Resource(namespace, "import", "later", suspend=True, **pinned).reaches("Suspended")
    assert nightly.run("second")["lastSuccessTime"] > success
    nightly.pruned()
    assert (folder / "nightly-first/manifest.json").exists()
    namespace.kubectl("delete", "import", "later")
    nightly.edit(retention={"maxAge": "1s", "dryRun": True})
    dry = nightly.pruned()
    assert "would remove 1 dump" in dry["retention"]["message"]
    assert "nightly-first" in [backup["name"] for backup in dry["backups"]]
    assert (folder / "nightly-first/manifest.json").exists()
    nightly.edit(retention={"dryRun": False})
    assert nightly.pruned()["consecutiveFailures"] == 0
    complete = {path.parent.name for path in folder.glob("*/manifest.json")}
    assert complete == {"nightly-manual", "nightly-second"}
    assert not (folder / "nightly-first").exists()
    assert {"RunStarted", "RunSucceeded", "RunFailed", "Pruned"} <= set(nightly.events())
    wait_until(lambda: len(nightly.owned("jobs")) == 1, "the earlier retention Jobs to go")


def test_a_dump_stays_while_a_pod_reads_it_under_another_name(shop, nightly):
    """The link hides the reader from the operator, so only its lock protects the dump."""
    old = shop.namespace.claim_directory() / "nightly/nightly-first"
    nightly.edit(retention=None)
    nightly.run("first")
    nightly.run("second")
    (old.parent / "current").symlink_to(old.name)
    slowly = loading("nightly/current", "shop_copy") | {"throttle": {"bytesPerSecond": "1Ki"}}
    reader = Resource(shop.namespace, "import", "reader", **slowly)
    reader.wait(lambda status: status["progress"]["waitingFor"] == "Throttle")

    nightly.edit(retention={"keepLast": 1})
    assert "kept 2 complete dumps" in nightly.pruned()["retention"]["message"]
    assert (old / "manifest.json").exists()

    shop.namespace.kubectl("delete", "import", reader.name, "--cascade=foreground")
    nightly.edit(retention={"maxAge": "1s"})
    assert "kept 1 complete dump" in nightly.pruned()["retention"]["message"]
    assert not old.exists()


def test_each_refresh_of_staging_loads_the_latest_dump_anew(shop, nightly):
    refresh = Schedule(shop.namespace, "nightly-import.yaml")
    assert refresh.run("early")["lastRun"]["reason"] == "DumpNotFound"
    nightly.edit(retention=None)
    nightly.run("monday")

    early = Handle(shop.namespace, "import", "nightly-import-early")
    early.annotate("resume", "1")
    refresh.wait(lambda status: status["lastSuccessTime"])
    assert early.status()["source"]["volume"]["path"] == "nightly/nightly-monday"
    shop.execute("DELETE FROM shop_staging.t1 WHERE id > 7")

    assert refresh.run("again")["lastRun"]["reason"] == "Succeeded"
    assert_same(shop, "shop", shop, "shop_staging")


@pytest.mark.full
def test_the_same_works_on_s3_and_a_recreated_schedule_repeats_nothing(
    shop, nightly, minio_image, tmp_path
):
    namespace = shop.namespace
    MinioPod(namespace, minio_image, tmp_path)
    bucket = yaml.safe_load((EXAMPLES / "s3.yaml").read_text())["spec"]["to"] | {"volume": None}
    nightly.edit(retention={"keepLast": 1}, template={"spec": {"to": bucket}})
    for name in ("first", "second"):
        nightly.run(name)
        message = nightly.pruned()["retention"]["message"]
    assert message.startswith("Removed 1 dump")
    gone = Resource(namespace, "import", "gone", **{"from": {"dumpRef": {"name": "nightly-first"}}})
    gone.reaches("Failed", "DumpNotFound")

    for expected in ("Succeeded", "AlreadyDone"):
        refresh = Schedule(namespace, "nightly-import.yaml")
        refresh.edit_template(**{"from": bucket})
        status = refresh.run("once")
        assert status["lastRun"]["reason"] == expected
        assert ("lastSuccessTime" in status) == (expected == "Succeeded")
        source = Handle(namespace, "import", "nightly-import-once").status()["source"]
        assert source["s3"]["prefix"] == "shop/nightly-second"
        namespace.kubectl("delete", "schedule", refresh.name, "--cascade=foreground")
    assert_same(shop, "shop", shop, "shop_staging")
    namespace.kubectl("delete", "pod/minio", "service/minio", "secret/s3", "secret/minio-tls")


def window(opens_in_hours):
    now = datetime.now(BERLIN)
    start, end = (now + timedelta(hours=opens_in_hours + hours) for hours in (0, 4))
    return {"start": f"{start:%H:%M}", "end": f"{end:%H:%M}"}


def test_a_weekly_analyze_keeps_to_its_window_and_catches_up_once_without_overlap(shop):
    namespace = shop.namespace
    workloads.bulk(shop, 0.001, "shop_staging")
    for table in (f"shop_staging.t{n}" for n in range(1, 5)):
        shop.execute(f"ALTER TABLE {table} STATS_AUTO_RECALC=0")
        shop.query(f"ANALYZE TABLE {table}")
    shop.execute("INSERT INTO shop_staging.t2 SELECT id + 1000, k, c, pad FROM shop_staging.t1")
    weekly = Schedule(namespace, "weekly-analyze.yaml")
    weekly.edit_template(window=window(opens_in_hours=3))
    first = weekly.start("first")
    first.reaches("Pending", "WaitingForWindow")
    assert first.owned("jobs") == []

    overdue = {"status": {"nextScheduleTime": f"{datetime.now(UTC) - timedelta(weeks=3):%FT%TZ}"}}
    patch = "--subresource=status", "--type=merge", f"--patch={json.dumps(overdue)}"
    namespace.kubectl("patch", "schedule", weekly.name, *patch)
    weekly.edit_template(window=window(opens_in_hours=-2))
    weekly.reaches("Running")
    assert weekly.runs() == [first.name]

    weekly.edit(suspend=True)
    first.edit(window=window(opens_in_hours=-2))
    results = {each["table"]: each["result"] for each in first.reaches("Succeeded")["tables"]}
    assert [table for table in results if results[table] != "Fresh"] == ["shop_staging.t2"]
    weekly.reaches("Suspended")
    assert weekly.runs() == [first.name]

    weekly.edit(suspend=False)
    done = weekly.wait(lambda now: now["phase"] == "Scheduled" and now["lastScheduleTime"])
    made_up = datetime.fromisoformat(done["lastScheduleTime"])
    assert f"{made_up.astimezone(BERLIN):%a %H:%M}" == "Sun 01:00"
    assert datetime.now(UTC) - made_up < timedelta(weeks=1, hours=1)
    second = Handle(namespace, "analyze", f"weekly-analyze-{made_up:%Y%m%d-%H%M}")
    assert weekly.runs() == [second.name, first.name]
    assert outcomes(second.status()) == ["Succeeded"]


def test_the_clock_starts_a_run(every_minute):
    status = every_minute.wait(lambda now: now["phase"] == "Scheduled" and now["lastRun"])
    due = datetime.fromisoformat(status["lastScheduleTime"])
    assert status["lastRun"]["name"] == f"nightly-{due:%Y%m%d-%H%M}"
    assert datetime.fromisoformat(status["nextScheduleTime"]) == due + timedelta(minutes=1)
    assert every_minute.columns()["LAST RUN"] == "MemoryLimitTooSmall"
    assert "lastSuccessTime" not in status
