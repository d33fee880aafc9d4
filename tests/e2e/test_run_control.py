"""Seeing from kubectl why a run is slow or has failed, and doing something about it."""

import re

import yaml

from support.faults.held import held_import, holding
from support.kube.mariadb_pod import MariaDbPod
from support.kube.resources import EXAMPLES, Handle, Resource, loading, outcomes
from support.processes import wait_until
from support.rows import assert_same


def test_a_throttled_dump_shows_its_pace_and_a_failed_import_its_place(shop):
    namespace = shop.namespace
    gentle = yaml.safe_load((EXAMPLES / "throttled-dump.yaml").read_text())
    gentle["spec"]["throttle"]["bytesPerSecond"] = "100Ki"
    namespace.apply(gentle)
    dump = Handle(namespace, "dump", "gentle")

    dump.wait(lambda now: now["progress"]["waitingFor"] == "Throttle" and now["progress"]["eta"])
    shown = dump.columns()
    assert (shown["STAGE"], shown["WAITING"]) == ("Dumping", "Throttle")
    assert re.fullmatch(r"[\d.]+ \w*B/s", shown["RATE"])
    assert re.fullmatch(r"(\d+[hms])+", shown["ETA"])
    dump.edit(suspend=True)
    dump.reaches("Suspended")
    assert dump.columns()["WAITING"] == ""
    namespace.apply(EXAMPLES / "throttled-dump.yaml")
    dump.edit(suspend=False)
    dump.reaches("Succeeded")

    shop.execute(
        "CREATE DATABASE shop_copy",
        "CREATE TABLE shop_copy.t3 LIKE shop.t3",
        "INSERT INTO shop_copy.t3 SELECT * FROM shop.t3 WHERE id = 4000",
    )
    spec = loading("gentle", "shop_copy")
    load = Resource(namespace, "import", "gentle", ifExists="Append", **spec)
    failure = load.reaches("Failed", "RowRejected")["failure"]
    shown = load.columns()
    assert shown["TABLE"] == "shop_copy.t3"
    assert (namespace.claim_directory() / "gentle" / shown["FILE"]).exists()
    assert failure["hint"] in namespace.kubectl("describe", "import", "gentle")
    assert "headroom.dev/resume" in failure["hint"]

    shop.execute("DELETE FROM shop_copy.t3 WHERE id = 4000")
    load.annotate("resume", "1")
    namespace.wait("import", "gentle", lambda found: found["status"]["lastResume"])
    resumed = load.reaches("Succeeded")
    assert (outcomes(resumed), resumed.get("failure")) == (["Failed", "Succeeded"], None)
    assert_same(shop, "shop", shop, "shop_copy")


def test_a_stalled_attempt_is_retried_and_the_deadline_ends_the_run(shop):
    with holding(shop, "LOCK TABLES shop.t4 WRITE"):
        analyze = Resource(shop.namespace, "analyze", "stuck", tables=["shop.*"], stallTimeout="3s")
        analyze.reaches("Retrying", "NoProgress")
        analyze.edit(stallTimeout=None)
        analyze.reaches("Running", "Running")
        named = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE INFO LIKE %s"
        label = f"/* headroom Analyze {shop.namespace.name}/stuck */%"
        wait_until(lambda: shop.value(named, label), "a session with the resource's name")
        analyze.edit(deadline="1s")
        failed = analyze.reaches("Failed", "DeadlineExceeded")
        assert failed["attempts"][-1]["stop"] == "DeadlineExceeded"
        assert not shop.namespace.items("pods", f"job-name={failed['attempts'][-1]['job']}")


def test_a_dump_waits_for_a_replica_that_is_behind(namespace, operator, mariadb_image):
    namespace.create_claim()
    primary = MariaDbPod(namespace, mariadb_image, "--log-bin=log", "--server-id=1")
    replica = MariaDbPod(namespace, mariadb_image, "--server-id=2", name="replica")
    replica.execute(
        f"CHANGE MASTER TO MASTER_HOST='shop-db', MASTER_USER='root',"
        f" MASTER_PASSWORD='{primary.password}', MASTER_DELAY=3600",
        "START SLAVE",
        f"SET PASSWORD = PASSWORD('{primary.password}')",
    )
    replica.password = primary.password
    primary.execute(
        "SET timestamp = UNIX_TIMESTAMP() - 600",
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT PRIMARY KEY) SELECT 1 AS id",
    )
    throttle = {"maxReplicaLag": "1m", "replicas": [{"host": "replica"}]}
    dump = Resource(namespace, "dump", "patient", throttle=throttle)

    dump.wait(lambda status: status["progress"]["waitingFor"] == "ReplicaLag")
    assert re.search(r"replica:3306 is 1\dm.* behind", dump.columns()["MESSAGE"])
    replica.execute("STOP SLAVE", "CHANGE MASTER TO MASTER_DELAY=0", "START SLAVE")
    assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]


def test_deleting_an_import_in_mid_run_leaves_a_warning(shop):
    with held_import(shop, "cut") as load:
        shop.namespace.kubectl("delete", "import", load.name)
    wait_until(
        lambda: "under the same name" in shop.namespace.kubectl("events", "--types=Warning"),
        "the Event",
    )
