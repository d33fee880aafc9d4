"""What Flux, Helm and Argo CD make of the resources, and what they cannot break."""

import json

import pytest
import yaml

from support.faults.held import holding
from support.kube.resources import EXAMPLES, Handle, Resource, Schedule, example, outcomes
from support.processes import CommandError, run

ARGO_SETTINGS = yaml.safe_load((EXAMPLES / "argocd/argocd-cm.yaml").read_text())["data"]


def lua(value):
    if isinstance(value, dict):
        fields = (f"[{lua(key)}] = {lua(item)}" for key, item in value.items())
        return f"{{{', '.join(fields)}}}"
    if isinstance(value, list):
        return f"{{{', '.join(map(lua, value))}}}"
    return json.dumps(value, ensure_ascii=False)


def argo_health(found):
    """Argo CD runs Lua 5.1, and by default without the standard libraries."""
    script = ARGO_SETTINGS[f"resource.customizations.health.headroom.dev_{found['kind']}"]
    scope = f"{{obj = {lua(found)}, ipairs = ipairs}}"
    program = f"io.write(setfenv(function()\n{script}\nend, {scope})().status)"
    return run(["lua5.1", "-"], input=program)


def health(resource):
    return argo_health(resource.namespace.get(resource.kind, resource.name))


def install_and_wait(namespace, folder, *resources):
    """Helm judges by kstatus, as Flux does."""
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: runs, version: 1.0.0}")
    (folder / "templates/runs.yaml").write_text(yaml.safe_dump_all(resources))
    namespace.helm("install", folder.name, folder, "--wait=watcher", "--timeout=120s")


def test_helm_and_argo_cd_judge_each_state(shop, tmp_path):
    namespace = shop.namespace
    weekly = yaml.safe_load((EXAMPLES / "weekly-analyze.yaml").read_text())
    install_and_wait(namespace, tmp_path / "good", example("dump", "awaited"), weekly)
    assert Handle(namespace, "dump", "awaited").status()["phase"] == "Succeeded"
    assert health(Handle(namespace, "dump", "awaited")) == "Healthy"

    with pytest.raises(CommandError, match="Analyze/.*hopeless.* Failed"):
        install_and_wait(namespace, tmp_path / "bad", example("analyze", "hopeless"))
    assert health(Handle(namespace, "analyze", "hopeless")) == "Degraded"

    spec = {"from": {"dumpRef": {"name": "absent"}}}
    create = "create", "--dry-run=server", "--output=json", "--filename=-"
    unseen = namespace.kubectl(*create, stdin=json.dumps(example("import", "new", **spec)))
    assert argo_health(json.loads(unseen)) == "Progressing"
    load = Resource(namespace, "import", "waiting", **spec)
    load.reaches("Pending")
    assert health(load) == "Progressing"
    load.edit(suspend=True)
    load.reaches("Suspended")
    assert health(load) == "Suspended"
    test = Resource(
        namespace, "restoretest", "awaited", **{"from": {"dumpRef": {"name": "awaited"}}}
    )
    test.reaches("Succeeded")
    assert health(test) == "Healthy"

    schedule = Schedule(namespace, "weekly-analyze.yaml")
    assert health(schedule) == "Healthy"
    schedule.edit(suspend=True)
    schedule.reaches("Suspended")
    assert health(schedule) == "Suspended"
    schedule.edit(cron="0 0 30 2 *")
    assert "never comes" in schedule.reaches("Invalid")["message"]
    assert health(schedule) == "Degraded"


def test_nothing_that_a_sync_does_loads_a_row_twice_or_switches_the_dump(shop, operator):
    namespace = shop.namespace

    def dump(folder, name):
        to = {"volume": {"claimName": "dumps", "path": f"{folder}/{name}"}}
        Resource(namespace, "dump", name, to=to).reaches("Succeeded")

    def sync(*options):
        namespace.kubectl("apply", "--filename=-", *options, stdin=json.dumps(wanted))

    def assert_no_drift():
        found = namespace.get("import", "synced")
        assert (found["spec"], found["metadata"]["generation"]) == (wanted["spec"], 1)
        namespace.kubectl("diff", "--server-side", "--filename=-", stdin=json.dumps(wanted))

    dump("synced", "older")
    dump("aside", "newer")
    aside, newer = (namespace.claim_directory() / part / "newer" for part in ("aside", "synced"))
    # Without keys, nothing but the checkpoint keeps a row from going in again.
    tables = (f"CREATE TABLE shop_copy.t{n} SELECT * FROM shop.t{n} LIMIT 0" for n in range(1, 4))
    shop.execute("CREATE DATABASE shop_copy", *tables, "CREATE TABLE shop_copy.t4 LIKE shop.t4")
    latest = {"volume": {"claimName": "dumps", "path": "synced"}, "latest": True}
    wanted = example("import", "synced", content="Data", **{"from": latest})
    load = Handle(namespace, "import", "synced")

    with holding(shop, "INSERT INTO shop_copy.t4 SELECT * FROM shop.t4 WHERE id = 4000"):
        sync("--server-side")
        load.wait(lambda status: status["progress"]["rows"])
        sync("--server-side")
        assert_no_drift()
        with operator.stopped():
            namespace.kubectl("delete", "job", load.status()["attempts"][0]["job"])
            aside.rename(newer)
        load.wait(lambda status: status["attempts"][0]["outcome"])
    done = load.reaches("Succeeded")
    assert outcomes(done) == ["Disrupted", "Succeeded"]
    assert done["source"]["volume"]["path"] == "synced/older"

    namespace.kubectl("delete", "jobs", "--selector=headroom.dev/kind=Import")
    sync()
    sync("--server-side", "--force-conflicts")
    assert load.reaches("Succeeded") == done
    namespace.kubectl("delete", "import", "synced")
    sync("--server-side")
    assert load.reaches("Succeeded", "AlreadyDone")["source"]["volume"]["path"] == "synced/newer"
    namespace.kubectl("delete", "import", "synced")
    newer.rename(aside)
    sync("--server-side")
    load.reaches("Succeeded", "AlreadyDone")
    assert_no_drift()
    for table in ("t1", "t2", "t3", "t4"):
        digest = "SELECT COUNT(*), SUM(CRC32(CONCAT_WS(',', id, k, c, pad))) FROM {}." + table
        assert shop.query(digest.format("shop_copy")) == shop.query(digest.format("shop"))
