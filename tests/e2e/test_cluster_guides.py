"""The manifests and kubectl commands of Getting started and of the guides, in a reader's order."""

import base64
import json
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor

import yaml

from support.data import samples
from support.docs.guide import GETTING_STARTED, Guide
from support.kube.mariadb_pod import MariaDbPod
from support.kube.minio_pod import MinioPod
from support.kube.operator import CHART
from support.kube.resources import EXAMPLES, Handle, Resource, conditions
from support.processes import run
from support.rows import assert_same


def follow(guide, section, namespace):
    """Saves the section's manifest under the name that it gives, and runs the commands after it."""
    manifest = guide.take(section, "yaml")
    file = guide.folder / manifest.file
    if file.parent.name == "examples":
        assert list(yaml.safe_load_all(manifest.text)) == list(yaml.safe_load_all(file.read_text()))
    else:
        file.write_text(manifest.text)
    commands(guide, section, namespace)


def commands(guide, section, namespace):
    kubectl = shlex.join(map(str, namespace.command("kubectl")))
    script = f'kubectl() {{ {kubectl} "$@"; }}\n{guide.take(section, "sh").text}'
    return run(["bash", "-ec", script], cwd=guide.folder, timeout=180)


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


def refresh_staging(server, folder):
    """A reader of staging sees the old rows or the new ones, and never an error."""
    namespace, seen, done = server.namespace, set(), threading.Event()
    samples.shop(server, rows=20, name="shop_staging")

    def read():
        with server.connect() as connection, connection.cursor() as cursor:
            while not done.wait(0.02):
                cursor.execute(
                    "SELECT COUNT(*) FROM shop_staging.orders o"
                    " JOIN shop_staging.customers c ON c.id = customer"
                )
                seen.add(cursor.fetchone()[0])

    with (
        ThreadPoolExecutor() as pool,
        Guide("guides/refresh-staging.md", folder, cluster=True) as guide,
    ):
        reader = pool.submit(read)
        try:
            follow(guide, "In a cluster", namespace)
        finally:
            done.set()
        reader.result()
    succeeded(namespace, "import", "refresh-staging-first")
    assert seen == {20, 10}
    [(name,)] = server.query("SELECT name FROM shop_staging.customers")
    assert "customer" not in name
    assert server.query("SELECT DISTINCT note FROM shop_staging.orders") == [("removed",)]
    assert (
        Handle(namespace, "schedule", "masked-sample").status()["backups"][0]["state"] == "Masked"
    )
    key = namespace.get("secret", "mask-key")["data"]["key"]
    assert base64.b64decode(key).decode().strip() not in json.dumps(
        namespace.items("headroom,pods,events")
    )


def test_a_bad_delete_is_undone_from_an_archive_on_minio(
    namespace, operator, mariadb_image, minio_image, tmp_path
):
    MinioPod(namespace, minio_image, tmp_path)
    server = MariaDbPod(namespace, mariadb_image, "--log-bin", "--binlog-format=ROW")
    for name in ("original", "shop"):
        samples.shop(server, name=name)
    (tmp_path / "examples").symlink_to(EXAMPLES)
    archive = Handle(namespace, "binlogarchive", "shop")

    with Guide("guides/point-in-time.md", tmp_path, cluster=True) as guide:
        follow(guide, "In a cluster", namespace)
        assert conditions(archive.status()) == {"Ready": "True"}
        server.execute(
            *(f"UPDATE {name}.orders SET note = 'later'" for name in ("original", "shop"))
        )
        server.execute("DELETE FROM shop.orders")
        deleted = server.value("SELECT UTC_TIMESTAMP()").isoformat()
        archive.edit(flushInterval="1s")
        status = archive.wait(
            lambda now: now["window"]["end"][:19] > deleted and len(now["attempts"]) == 2
        )
        assert status["attempts"][0]["stop"] == "SpecChanged"

        *_, bad = commands(guide, "Find the transaction", namespace).splitlines()
        assert bad.split()[1:4] == ["0", "0", "100"]
        section = "Restore beside the live database"
        restore = guide.take(section, "yaml")
        (tmp_path / restore.file).write_text(restore.text.replace("0-1-4711", bad.split()[4]))
        commands(guide, section, namespace)
    succeeded(namespace, "import", "before-the-delete")
    assert_same(server, "original", server, "shop_before")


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

    refresh_staging(mariadb, tmp_path)

    MariaDbPod(namespace, mariadb_image, name="test-db")
    with nightly:
        protect(nightly, namespace)
