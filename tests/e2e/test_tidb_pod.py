"""The kernel kills a TiDB pod during a Dump, which goes on at the same timestamp."""

import json
import time

import pytest

from support.data import workloads
from support.kube.container import Container
from support.kube.oom import oom_kill
from support.kube.resources import Resource, loading, outcomes
from support.kube.tidb_pod import TidbPod
from support.processes import wait_until
from support.rows import fingerprint


@pytest.mark.timeout(1200)
def test_a_dump_outlives_a_kill_of_tidb_with_its_files_and_its_timestamp(
    build, tidb_image, namespace, operator
):
    namespace.create_claim()
    tidb = TidbPod(namespace, tidb_image, build.limit)
    workloads.bulk(tidb, 0.02, "shop")
    rows = fingerprint(tidb, "shop")
    database = {
        "host": tidb.name,
        "port": 4000,
        "passwordSecretRef": {"name": tidb.name, "key": "password"},
    }
    folder = namespace.claim_directory() / "shop"

    def data_files():
        return {file.name: file.stat().st_mtime_ns for file in folder.glob("shop.t?.0*")}

    # So little CPU that there is time to pause it between two files.
    dump = Resource(
        namespace,
        "dump",
        "shop",
        database=database,
        resources={"limits": {"memory": "128Mi", "cpu": "10m"}},
    )
    dump.wait(lambda status: status["attempts"][0]["ran"])
    job = Container(namespace, dump.pod())
    journal = folder / ".headroom-journal"
    wait_until(
        lambda: data_files() and '"dumped"' in journal.read_text(), "a data file", 300, 0.005
    )
    with job.paused():
        finished, timestamp = data_files(), json.loads(journal.read_text().split()[0])["timestamp"]
        tidb.execute(
            *(f"INSERT INTO shop.t{n} VALUES (999999, 0, 'late', '')" for n in range(1, 5))
        )
        dump.edit(resources={"limits": {"cpu": "2"}})
        time.sleep(2)  # The embedded store would lose its last writes.
        oom_kill(namespace, tidb.name, "tidb")

    status = dump.reaches("Succeeded")
    assert outcomes(status) == ["ServerOOMKilled", "Succeeded"]
    assert [attempt["threads"] for attempt in status["attempts"]] == [2, 1]
    assert status["plan"]["sessionSettings"]["tidb_distsql_scan_concurrency"] == "1"
    assert "container tidb" in status["attempts"][0]["message"]
    assert "may not read the server's memory" not in str(status["notes"])
    assert json.loads((folder / "manifest.json").read_text())["snapshot"]["timestamp"] == timestamp
    assert status["snapshot"] == {"consistency": "snapshot", "timestamp": timestamp}
    assert finished and finished.items() < data_files().items()

    load = Resource(namespace, "import", "shop", database=database, **loading("shop", "copy"))
    assert all("sample" in table["detail"] for table in load.reaches("Succeeded")["tables"])
    assert fingerprint(tidb, "copy") == rows != fingerprint(tidb, "shop")
