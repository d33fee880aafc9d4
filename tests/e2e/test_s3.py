"""The S3 example and an Import from it, with MinIO in the cluster."""

import json
from contextlib import ExitStack

import yaml

from support.data import workloads
from support.faults.gate import closed_gate, wait_at_gate
from support.faults.held import holding
from support.kube.mariadb_pod import MariaDbPod
from support.kube.minio_pod import MinioPod
from support.kube.namespace import manifest
from support.kube.resources import EXAMPLES, Resource, outcomes
from support.processes import wait_until
from support.rows import assert_same

EXAMPLE = yaml.safe_load((EXAMPLES / "s3.yaml").read_text())["spec"]
GATED = [
    {"tables": "shop.t4", "condition": "id > 1 OR GET_LOCK('gate', 300) AND RELEASE_LOCK('gate')"}
]


def crash_under(resource, minio, hold):
    """Lets the held job go on against a frozen MinIO, and kills that once the job is stuck."""
    with minio.crashing():
        hold.close()
        log = ["logs", resource.pod()]
        seen = len(resource.namespace.kubectl(*log).splitlines())
        wait_until(
            lambda: len(resource.namespace.kubectl(*log).splitlines()) > seen + 3,
            "three more progress lines",
            interval=0.5,
        )
    status = resource.reaches("Succeeded")
    assert outcomes(status) == ["Succeeded"]
    assert "Trying again" in resource.namespace.kubectl(*log)
    return status


def test_twenty_threads_in_128_mib_end_exact_through_restarts_of_minio(
    namespace, operator, mariadb_image, minio_image, tmp_path
):
    minio = MinioPod(namespace, minio_image, tmp_path)
    server = MariaDbPod(namespace, mariadb_image, memory_limit="2Gi")
    workloads.bulk(server, 0.1, "shop")

    with ExitStack() as hold:
        hold.enter_context(closed_gate(server))
        dump = Resource(namespace, "dump", "shop", **EXAMPLE, compression="none", where=GATED)
        dump.reaches("Running")
        wait_at_gate(server)
        dumped = crash_under(dump, minio, hold)
    assert (dumped["plan"]["threads"], dumped["plan"]["limitedBy"]) == (8, "JobMemory")

    tables = (f"CREATE TABLE shop_copy.t{n} LIKE shop.t{n}" for n in range(1, 5))
    server.execute("CREATE DATABASE shop_copy", *tables)
    spec = {"from": EXAMPLE["to"], "ifExists": "Append", "threads": 20}
    with ExitStack() as hold:
        row = "INSERT INTO shop_copy.t4 SELECT * FROM shop.t4 WHERE id = 100"
        hold.enter_context(holding(server, row))
        load = Resource(namespace, "import", "shop", resources=EXAMPLE["resources"], **spec)
        load.wait(lambda status: status["progress"]["rows"])
        crash_under(load, minio, hold)

    assert minio.restarts() == 2
    assert assert_same(server, "shop", server, "shop_copy") == 200_000
    texts = [
        operator.log(),
        json.dumps(namespace.items("headroom,jobs,events")),
        *(json.dumps(resource.owned("pods")) for resource in (dump, load)),
        *(namespace.kubectl("logs", resource.pod()) for resource in (dump, load)),
    ]
    assert not [key for key in minio.keys.values() for text in texts if key in text]


def test_a_missing_or_wrong_secret_is_named(shop):
    namespace = shop.namespace
    s3 = {"bucket": "b", "endpoint": "https://127.0.0.1:1", "secretRef": {"name": "misnamed"}}
    dump = Resource(namespace, "dump", "keyless", to={"s3": s3})
    dump.reaches("Pending", "SecretNotFound")
    namespace.apply(manifest("Secret", "misnamed", stringData={"user": "a", "password": "b"}))
    assert "AWS_ACCESS_KEY_ID" in dump.reaches("Failed", "StorageFailed")["message"]
