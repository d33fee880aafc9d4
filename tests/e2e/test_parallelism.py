"""One job over several pods, through kills of a pod and of the server."""

import pytest
import yaml

from support.data import workloads
from support.faults.held import holding
from support.kube.mariadb_pod import MariaDbPod
from support.kube.minio_pod import MinioPod
from support.kube.oom import oom_kill
from support.kube.resources import EXAMPLES, Resource, loading, outcomes
from support.kube.tidb_pod import TidbPod
from support.rows import assert_same, fingerprint

EXAMPLE = yaml.safe_load((EXAMPLES / "parallel-dump.yaml").read_text())["spec"]
SLOW = {"throttle": {"bytesPerSecond": "1Mi"}}


def shards_in_mid_run(resource, attempt, pods):
    """The names of its pods by index, once all run and the attempt has moved rows."""

    def running(status):
        own = status["attempts"][attempt]
        return own["step"] == "Shard" and "is running" in status["message"] and status["progress"]

    before = resource.wait(running)["progress"]["rows"]
    status = resource.wait(lambda now: running(now)["rows"] > before)
    assert (status["plan"]["pods"], status["progress"]["tablesTotal"]) == (pods, 20)
    found = resource.namespace.items("pods", f"job-name={status['attempts'][attempt]['job']}")
    names = {
        int(pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"]): pod[
            "metadata"
        ]["name"]
        for pod in found
    }
    assert sorted(names) == list(range(pods))
    return names


def run_through_a_kill_and_an_eviction(resource):
    """The last attempt has three pods, and no throttle."""
    namespace = resource.namespace
    oom_kill(namespace, shards_in_mid_run(resource, 0, 4)[2])
    pods = shards_in_mid_run(resource, 1, 4)
    resource.edit(parallelism=3, throttle=None)
    namespace.evict(pods[1])

    status = resource.reaches("Succeeded")
    assert outcomes(status) == ["JobOOMKilled", "Disrupted", "Succeeded"]
    killed, evicted, last = status["attempts"]
    assert killed["message"].startswith("shard 2: ") and evicted["reason"] == "Evicted"
    assert [attempt["plan"]["pods"] for attempt in status["attempts"]] == [4, 4, 3]
    assert evicted["threads"] < killed["threads"] and last["step"] == "Finish"
    assert status["progress"]["percent"] == 100 and status["progress"]["tablesDone"] == 20
    return status


def move_ledger(source, target, minio_image, scratch, **dump_spec):
    namespace = source.namespace
    MinioPod(namespace, minio_image, scratch)
    workloads.ledger(source, 0.06, "ledger")
    expected = fingerprint(source, "ledger")

    dump = Resource(namespace, "dump", "ledger", **(EXAMPLE | SLOW | dump_spec))
    dumped = run_through_a_kill_and_an_eviction(dump)
    assert "goes on from an earlier attempt" in str(dumped["notes"])

    spec = {key: EXAMPLE[key] for key in ("parallelism", "resources")} | SLOW
    spec |= {"from": {"dumpRef": {"name": "ledger"}}, "rename": [{"from": "ledger", "to": "copy"}]}
    loaded = run_through_a_kill_and_an_eviction(Resource(namespace, "import", "ledger", **spec))
    assert dumped["progress"]["rows"] == loaded["progress"]["rows"] == 108_000
    assert fingerprint(target, "copy") == expected
    return dumped


@pytest.mark.timeout(1200)
def test_four_pods_move_ledger_from_tidb_through_minio_into_mariadb(
    build, tidb_image, namespace, operator, mariadb, minio_image, tmp_path
):
    tidb = TidbPod(namespace, tidb_image, 2 * build.limit)
    dumped = move_ledger(tidb, mariadb, minio_image, tmp_path)
    assert dumped["snapshot"]["consistency"] == "snapshot"


@pytest.mark.timeout(1200)
def test_four_pods_move_ledger_from_mariadb_with_no_consistency(
    namespace, operator, mariadb, minio_image, tmp_path
):
    database = {"host": mariadb.name}
    move_ledger(mariadb, mariadb, minio_image, tmp_path, database=database, consistency="none")


def test_a_kill_of_the_server_shrinks_the_whole_plan(namespace, operator, mariadb_image):
    namespace.create_claim(mode="ReadWriteMany")
    server = MariaDbPod(namespace, mariadb_image)
    workloads.ledger(server, 0.02, "shop")
    spec = {"parallelism": 4, "threads": 1}
    dump = Resource(namespace, "dump", "shop", consistency="none", **spec, **SLOW)
    shards_in_mid_run(dump, 0, 4)
    dump.edit(throttle=None)
    oom_kill(namespace, server.name)

    status = dump.reaches("Succeeded")
    assert outcomes(status) == ["ServerOOMKilled", "Succeeded"]
    assert (status["plan"]["pods"], status["plan"]["podsLimitedBy"]) == (2, "EarlierAttempt")
    assert "2 pods of the 4 asked for" in status["plan"]["explanation"]
    assert dump.columns()["PODS"] == "2"
    load = Resource(namespace, "import", "shop", **spec, **loading("shop", "copy"))
    assert load.reaches("Succeeded")["plan"]["pods"] == 2
    assert assert_same(server, "shop", server, "copy") == 36_000


def test_an_analyze_adds_up_its_pods_and_can_be_suspended(shop):
    with holding(shop, "LOCK TABLES shop.t4 WRITE"):
        analyze = Resource(shop.namespace, "analyze", "spread", tables=["shop.*"], parallelism=3)
        analyze.wait(lambda status: status["progress"]["tablesDone"] == 3)
        analyze.edit(suspend=True)
        analyze.reaches("Suspended")
    assert [job["metadata"]["labels"]["headroom.dev/step"] for job in analyze.owned("jobs")] == [
        "Prepare"
    ]
    analyze.edit(suspend=False)
    status = analyze.reaches("Succeeded")
    assert sorted(table["table"] for table in status["tables"]) == [
        f"shop.t{n}" for n in range(1, 5)
    ]
    assert status["message"] == "3 pods left 4 of 4 tables with current statistics"


def test_what_cannot_span_pods_fails_with_its_reason(shop):
    namespace = shop.namespace
    dump = Resource(namespace, "dump", "unshared", parallelism=2)
    status = dump.reaches("Failed", "StorageNotShared")
    assert "dumps is ReadWriteOnce" in status["message"] and dump.owned("jobs") == []
    dump.edit(parallelism=1)
    assert "pods" not in dump.reaches("Succeeded")["plan"]

    to = {"volume": {"claimName": "shared"}}
    consistent = Resource(namespace, "dump", "consistent", parallelism=2, to=to)
    consistent.reaches("Pending", "ClaimNotFound")
    namespace.create_claim("shared", "ReadWriteMany")
    assert "cannot span pods" in consistent.reaches("Failed", "InvalidSpec")["message"]
