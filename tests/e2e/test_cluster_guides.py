"""The manifests and kubectl commands of Getting started and of the guides, in a reader's order."""

import shlex

import yaml

from support.data import samples
from support.docs.guide import GETTING_STARTED, Guide
from support.kube.mariadb_pod import MariaDbPod
from support.kube.operator import CHART
from support.kube.resources import EXAMPLES, Handle, Resource
from support.processes import run
from support.rows import assert_same


def follow(guide, section, namespace):
    """Saves the section's manifest under the name that it gives, and runs the commands after it."""
    manifest = guide.take(section, "yaml")
    file = guide.folder / manifest.file
    if file.parent.name == "examples":
        assert yaml.safe_load(manifest.text) == yaml.safe_load(file.read_text())
    else:
        file.write_text(manifest.text)
    commands(guide, section, namespace)


def commands(guide, section, namespace):
    kubectl = shlex.join(map(str, namespace.command("kubectl")))
    script = f'kubectl() {{ {kubectl} "$@"; }}\n{guide.take(section, "sh").text}'
    run(["bash", "-ec", script], cwd=guide.folder, timeout=180)


def succeeded(namespace, kind, name):
    status = Handle(namespace, kind, name).status()
    assert (status["phase"], status["reason"]) == ("Succeeded", "Succeeded"), status["message"]


def protect(guide, namespace):
    """The rest of the nightly guide, which changes the Schedule that the other guides read."""
    for year in (2026, 2027):
        run(["age-keygen", "-o", guide.folder / f"{year}.txt"])
    commands(guide, "When a dump is Partial", namespace)
    commands(guide, "Encrypt the dumps", namespace)
    follow(guide, "Prove that they restore", namespace)
    succeeded(namespace, "restoretest", "nightly-proven")
    commands(guide, "Rotate the key", namespace)
    succeeded(namespace, "restoretest", "nightly-rotated")
    backups = Handle(namespace, "schedule", "nightly").status()["backups"]
    assert [backup["encrypted"] for backup in backups] == [True, True, False]

    old = {"from": {"dumpRef": {"name": "nightly-proven"}}, "checks": None}
    both_keys = {"secretRef": {"name": "backup-keys"}}
    Resource(namespace, "restoretest", "old", decrypt=both_keys, **old).reaches("Succeeded")


def test_a_backup_is_taken_restored_and_loaded_into_staging(
    mariadb, operator, mariadb_image, tmp_path
):
    namespace = mariadb.namespace
    namespace.create_claim()
    samples.shop(mariadb)
    (tmp_path / "examples").symlink_to(EXAMPLES)

    with Guide(GETTING_STARTED, tmp_path, cluster=True) as guide:
        follow(guide, "In a cluster", namespace)
        commands(guide, "In a cluster", namespace)
    succeeded(namespace, "import", "shop-copy")
    assert assert_same(mariadb, "shop", mariadb, "shop_copy") == 210

    nightly = Guide("guides/nightly-backup.md", tmp_path, cluster=True)
    follow(nightly, "In a cluster", namespace)
    succeeded(namespace, "dump", "nightly-first")
    # test_schedules.py runs this Schedule with this block.
    to_s3 = yaml.safe_load(nightly.take("Write to S3 instead", "yaml").text)
    assert to_s3 == {"to": yaml.safe_load((EXAMPLES / "s3.yaml").read_text())["spec"]["to"]}
    (tmp_path / "values.yaml").write_text(nightly.take("Turn on the alerts", "yaml").text)
    rendered = namespace.helm("template", "headroom", CHART, "-f", tmp_path / "values.yaml")
    assert "kind: ServiceMonitor" in rendered and "HeadroomScheduleFailing" in rendered

    mariadb.execute("DROP TABLE shop.log", "DELETE FROM shop.orders")
    with Guide("guides/restore.md", tmp_path, cluster=True) as guide:
        follow(guide, "In a cluster", namespace)
        succeeded(namespace, "import", "restore-1")
        assert_same(mariadb, "shop_copy", mariadb, "shop")
        mariadb.execute("UPDATE shop.orders SET note = ''")
        follow(guide, "One table from a chosen dump", namespace)
        succeeded(namespace, "import", "restore-orders")
        assert_same(mariadb, "shop_copy", mariadb, "shop")
        mariadb.execute("DELETE FROM shop.orders WHERE id < 30")
        follow(guide, "Deleted rows", namespace)
        succeeded(namespace, "import", "undelete-1")
        assert_same(mariadb, "shop_copy", mariadb, "shop")

    with Guide("guides/refresh-staging.md", tmp_path, cluster=True) as guide:
        follow(guide, "In a cluster", namespace)
    succeeded(namespace, "import", "refresh-staging-first")
    assert_same(mariadb, "shop_copy", mariadb, "shop_staging")

    MariaDbPod(namespace, mariadb_image, name="test-db")
    with nightly:
        protect(nightly, namespace)
