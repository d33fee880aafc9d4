"""A Schedule's backups: whole or not, listed, encrypted and proven."""

from support.data import workloads
from support.kube.mariadb_pod import MariaDbPod
from support.kube.minio_pod import MinioPod
from support.kube.prometheus import prometheus
from support.kube.resources import Handle, Resource, Schedule, conditions, outcomes
from support.processes import run, wait_until
from support.rows import assert_same


def listed(status, field):
    return [(backup["name"], backup.get(field)) for backup in status["backups"]]


def from_dump(name):
    return {"from": {"dumpRef": {"name": name}}}


def test_the_catalogue_follows_the_volume_and_a_pruned_dump_says_so(shop, nightly):
    namespace, folder = shop.namespace, shop.namespace.claim_directory() / "nightly"
    nightly.edit(retention=None)
    nightly.run("first")
    nightly.run("second")
    status = nightly.pruned()
    assert listed(status, "state") == [("nightly-second", "Whole"), ("nightly-first", "Whole")]
    first = Handle(namespace, "dump", "nightly-first")
    stored = first.status()["storedBytes"]
    on_disk = sum(file.stat().st_size for file in (folder / first.name).iterdir())
    assert 0.95 * on_disk < stored == status["backups"][1]["storedBytes"] <= on_disk
    assert first.columns()["SIZE"] == status["backups"][1]["storedSize"]
    assert (nightly.columns()["BACKUPS"], first.columns()["PRUNED"]) == ("2", "")

    nightly.edit(retention={"keepLast": 1})
    assert listed(nightly.pruned(), "encrypted") == [("nightly-second", False)]
    assert first.columns()["PRUNED"] and first.status()["phase"] == "Succeeded"
    late = Resource(namespace, "import", "late", **from_dump(first.name))
    assert "has been pruned" in late.reaches("Failed", "DumpNotFound")["message"]
    assert late.owned("jobs") == []

    # A failed Import could be resumed, so its dump stays.
    clash = Resource(namespace, "import", "clash", rename=None, **from_dump("nightly-second"))
    clash.reaches("Failed", "TableExists")
    nightly.run("third")
    assert nightly.pruned()["backupCount"] == 2


def test_a_catalogue_too_long_for_a_termination_message_arrives(shop, nightly):
    folder = shop.namespace.claim_directory() / "nightly"
    nightly.edit(retention=None, template={"spec": {"content": "Schema"}})
    nightly.run("first")
    nightly.pruned()
    for number in range(149):
        run(["cp", "--archive", folder / "nightly-first", folder / f"nightly-copy-{number}"])
    nightly.edit(cron="0 3 * * *")
    status = nightly.pruned()
    assert (status["backupCount"], len(status["backups"])) == (150, 100)


def test_what_a_failed_run_left_goes_before_the_next_starts(shop, nightly):
    debris = shop.namespace.claim_directory() / "nightly/nightly-slow"
    nightly.edit_template(throttle={"bytesPerSecond": "1Ki"})
    slow = nightly.start("slow")
    slow.wait(lambda status: status["progress"]["waitingFor"] == "Throttle")
    slow.edit(deadline="1s")
    nightly.wait(lambda status: status["lastRun"]["reason"] == "DeadlineExceeded")
    assert nightly.pruned()["debris"] == [slow.name]
    assert list(debris.iterdir())

    nightly.edit_template(throttle=None)
    shop.namespace.wait("dump", nightly.start("next").name, bool)
    assert not debris.exists()
    assert "debris" not in nightly.wait(lambda status: status["lastSuccessTime"])


def test_a_partial_dump_is_red_but_restores_and_replaces_no_whole_one(shop, nightly, operator):
    namespace = shop.namespace
    workloads.bulk(shop, 0.001, "shop_small")
    shop.execute(
        "CREATE VIEW shop_small.recent AS SELECT id FROM shop_small.t1",
        "CREATE OR REPLACE USER reader",
        "GRANT SELECT, LOCK TABLES ON shop_small.* TO reader",
    )
    nightly.edit(retention={"keepLast": 1}, template={"spec": {"tables": ["shop_small.*"]}})
    success = nightly.run("whole")["lastSuccessTime"]
    nightly.edit_template(database={"user": "reader", "passwordSecretRef": None})
    assert nightly.run("short")["lastRun"]["reason"] == "Partial"

    short = Handle(namespace, "dump", "nightly-short").reaches("Failed", "Partial")
    assert outcomes(short) == ["Failed"] and short["storedBytes"] > 0
    assert any("recent" in omission["name"] for omission in short["omissions"])
    status = nightly.pruned()
    assert listed(status, "state") == [("nightly-short", "Partial"), ("nightly-whole", "Whole")]
    assert status["lastSuccessTime"] == success
    labels = f'namespace="{namespace.name}",schedule="nightly"'
    metrics = operator.fetch(operator.leader(), "metrics")
    assert f"headroom_schedule_last_run_partial{{{labels}}} 1" in metrics

    rename = [{"from": "shop_small", "to": "shop_copy"}]
    load = Resource(namespace, "import", "short", rename=rename, **from_dump("nightly-short"))
    load.reaches("Succeeded")
    shop.execute("DROP VIEW shop_small.recent", "DROP USER reader")
    assert_same(shop, "shop_small", shop, "shop_copy")


def test_one_damaged_file_of_an_encrypted_dump_fails_its_test_and_fires_the_alert(
    cluster, namespace, mariadb, operator, mariadb_image, minio_image, tmp_path
):
    minio = MinioPod(namespace, minio_image, tmp_path)
    target = MariaDbPod(namespace, mariadb_image, name="test-db")
    workloads.bulk(mariadb, 0.01, "shop")
    databases = target.query("SHOW DATABASES")
    key = tmp_path / "2026.txt"
    run(["age-keygen", "-o", key])
    namespace.kubectl("create", "secret", "generic", "backup-keys", f"--from-file={key}")
    recipient = run(["age-keygen", "-y", key]).strip()
    schedule = Schedule(namespace, "proven-backup.yaml", YOUR_PUBLIC_KEY=recipient)
    schedule.edit(retention={"keepLast": 1}, history={"succeeded": 1})

    schedule.run("first")
    proven = schedule.tested("first")
    assert conditions(proven)["LastRestoreTestSucceeded"] == "True", proven["restoreTest"]
    [backup] = schedule.pruned()["backups"]
    assert backup["encrypted"] and backup["provenTime"]
    assert proven["lastProven"]["dumpTime"] == backup["time"]
    for pod in namespace.items("pods", "headroom.dev/uid"):
        has_key = "identities" in (volume["name"] for volume in pod["spec"]["volumes"])
        assert has_key == (pod["metadata"]["labels"]["headroom.dev/kind"] == "RestoreTest")

    # A suspension holds the test back, but not a run that is asked for.
    schedule.edit(suspend=True)
    schedule.run("second")
    assert minio.damage("proven/proven-second/").endswith(".age")
    here = f'namespace="{namespace.name}",schedule="proven"'
    with prometheus(cluster, operator, tmp_path) as query:
        since = f"headroom_schedule_last_proven_timestamp_seconds{{{here}}} > 0"
        wait_until(lambda: query(since), since, interval=0.25)
        assert query(f"ALERTS{{{here}}}") == []
        schedule.edit(suspend=False)
        failed = schedule.tested("second")
        alert = f'ALERTS{{alertname="HeadroomRestoreTestFailing",alertstate="firing",{here}}}'
        wait_until(lambda: query(alert), alert, interval=0.25)
    assert failed["restoreTest"]["lastRun"]["reason"] == "DumpDamaged"
    assert failed["lastProvenTime"] == proven["lastProvenTime"]
    assert ("proven-first", backup["provenTime"]) in listed(schedule.pruned(), "provenTime")

    schedule.run("third")
    assert schedule.tested("third")["lastProven"]["name"] == "proven-third"
    assert listed(schedule.pruned(), "state") == [("proven-third", "Whole")]
    tests = [test["metadata"]["name"] for test in namespace.items("restoretests")]
    assert tests == ["proven-second", "proven-third"]
    assert set(target.query("SHOW DATABASES")) - {("_headroom",)} == set(databases)

    keyless = Resource(namespace, "import", "keyless", **from_dump("proven-third"))
    keyless.reaches("Failed", "WrongKey")
    keyless.edit(decrypt={"secretRef": {"name": "backup-keys"}})
    keyless.annotate("resume", "1")
    namespace.wait("import", keyless.name, lambda found: found["status"]["phase"] == "Succeeded")
    assert_same(mariadb, "shop", mariadb, "shop_copy")
