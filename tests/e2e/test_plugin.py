"""`kubectl headroom`, as kubectl finds and runs it."""

import json
import re
import subprocess

import pytest
import yaml

from support.environment import ROOT
from support.kube.resources import Handle, Resource, loading, outcomes
from support.rows import assert_same


@pytest.fixture
def plugin(cluster, shop):
    def run(*arguments, status=0):
        on_path = f'PATH={ROOT}/build/bin:$PATH exec kubectl headroom "$@"'
        command = cluster.command("sh", "-c", on_path, "sh", *arguments, "-n", shop.namespace.name)
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == status, done
        return done.stdout + done.stderr

    return run


def test_a_schedule_is_run_and_its_backups_are_listed(plugin, nightly):
    namespace = nightly.namespace
    assert "No backups" in plugin("backups")
    text = plugin("run", "nightly", "--name", "first", "--wait")
    assert re.search(r"^Phase: +Succeeded$", text, re.MULTILINE)
    assert "choose another --name" in plugin("run", "nightly", "--name", "first", status=1)
    Resource(namespace, "dump", "single").reaches("Succeeded")
    nightly.pruned()

    header, *rows = (line.split() for line in plugin("backups").splitlines())
    assert header[:3] == ["NAMESPACE", "NAME", "SCHEDULE"]
    assert [row[1:3] for row in rows] == [["single", "-"], ["nightly-first", "nightly"]]
    assert rows[1][-1] == "dumps/nightly/nightly-first"
    assert "single" not in plugin("backups", "nightly")
    assert "nightly-first, Succeeded" in plugin("status", "schedule/nightly")
    assert '"event":"outcome"' in plugin("logs", "hsched/nightly")
    assert "dump.headroom.dev/single" in plugin("status", "-A")

    nightly.edit_template(tables=["absent.*"])
    assert "NoTablesMatched" in plugin("run", "--from-schedule=nightly", "--wait", status=1)


def test_a_failed_import_is_explained_corrected_and_resumed(plugin, shop):
    namespace = shop.namespace
    Resource(namespace, "dump", "source").reaches("Succeeded")
    shop.execute("CREATE DATABASE shop_copy", "CREATE TABLE shop_copy.t3 LIKE shop.t3")
    load = Resource(namespace, "import", "load", **loading("source", "shop_copy"))
    load.reaches("Failed", "TableExists")

    screen = plugin("status", "import", "load", status=1)
    assert len(screen.splitlines()) <= 24
    for line in (
        "Failed at: +shop_copy.t3",
        "Hint: +Set ifExists",
        "Plan: +. thread",
        "Attempt 1: +Failed",
    ):
        assert re.search(f"^{line}", screen, re.MULTILINE), screen
    assert "TableExists" in plugin("resume", "import/load", "--wait", status=1)
    load.edit(ifExists="Replace")
    plugin("resume", "import/load")
    log = plugin("logs", "-f", "import/load")

    assert (
        re.findall(r'"outcome":"(\w+)"', log)
        == outcomes(load.status())
        == ["Failed", "Failed", "Succeeded"]
    )
    assert len(set(re.findall(r"^\[pod/\S+", log, re.MULTILINE))) == 3
    assert_same(shop, "shop", shop, "shop_copy")
    assert "neither failed nor suspended" in plugin("resume", "import/load", status=1)


def test_a_suspended_run_is_resumed_through_a_credential_plugin(plugin, shop, tmp_path):
    namespace = shop.namespace
    Resource(namespace, "analyze", "held", tables=["shop.t1"], suspend=True).reaches("Suspended")
    config = yaml.safe_load(namespace.kubeconfig.read_text())
    version = "client.authentication.k8s.io/v1"
    token = {"token": config["users"][0]["user"]["token"]}
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": token})
    helper = {
        "apiVersion": version,
        "command": "echo",
        "args": [answer],
        "interactiveMode": "Never",
    }
    config["users"][0]["user"] = {"exec": helper}
    (tmp_path / "config").write_text(json.dumps(config))

    plugin("resume", "analyze/held", "--wait", f"--kubeconfig={tmp_path}/config")
    assert Handle(namespace, "analyze", "held").status()["phase"] == "Succeeded"


def test_mistakes_are_named(plugin):
    assert "Usage: kubectl headroom" in plugin("--help")
    assert "KIND/NAME" in plugin("status", "shop", status=2)
    assert "lower-case" in plugin("run", "nightly", "--name=Before_Upgrade", status=2)
    assert "not found" in plugin("logs", "dump/absent", status=1)
    assert "nobody" in plugin("backups", "--as=nobody", status=1)
