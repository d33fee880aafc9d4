"""The terminal commands of Getting started and of the guides, run as they are written."""

import json

import pytest

from support.data import samples
from support.docs.guide import GETTING_STARTED, Guide
from support.headroom import headroom
from support.rows import assert_same, objects

BACKUP = {"user": "backup", "password": "change-me"}


@pytest.fixture
def shop(server):
    """The server with `shop`, and with `original`, which has the same rows and never changes."""
    samples.shop(server, name="original")
    samples.shop(server)
    server.execute(
        "CREATE VIEW recent AS SELECT id FROM orders WHERE id > 90",
        "CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN n * 2",
        "CREATE TRIGGER noted AFTER UPDATE ON orders FOR EACH ROW SET @last = NEW.id",
        database="shop",
    )
    yield server
    server.execute("DROP USER IF EXISTS backup")


def back_up(server, folder):
    headroom("dump", server, "-B", "shop", "-o", folder).succeeded()


def outcomes(output):
    events = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return [event for event in events if event["event"] == "outcome"]


def test_getting_started(shop, tmp_path):
    with Guide(GETTING_STARTED, tmp_path) as guide:
        guide.take("At a terminal", "ini")
        guide.option_file("db.cnf", shop)
        assert "serverRoom" in guide.shell("Look at the plan")
        guide.shell("Dump")
        guide.shell("Import")
        guide.shell("Analyze")
    assert assert_same(shop, "shop", shop, "shop_copy") == 210
    assert objects(shop, "shop_copy").keys() == objects(shop, "shop").keys()


def test_a_nightly_backup_is_whole_and_keeps_a_week(shop, minio, tmp_path):
    backups = tmp_path / "backups/shop"
    for day in range(1, 8):
        back_up(shop, backups / f"2020-01-0{day}")
    if "backups" not in [bucket["Name"] for bucket in minio.s3.list_buckets()["Buckets"]]:
        minio.s3.create_bucket(Bucket="backups")
    for entry in minio.s3.list_objects_v2(Bucket="backups").get("Contents", []):
        minio.s3.delete_object(Bucket="backups", Key=entry["Key"])
    store = minio.keys | {"AWS_ENDPOINT_URL": minio.endpoint}

    with Guide("guides/nightly-backup.md", tmp_path) as guide:
        guide.sql("Create an account", shop)
        for kind in ("MySQL", "MariaDB"):
            if kind.lower() == shop.name:
                guide.sql(f"Also on {kind}", shop)
            else:
                guide.take(f"Also on {kind}", "sql")
        guide.option_file("backup.cnf", shop, **BACKUP)
        script = guide.take("At a terminal", "sh")
        [dumped] = outcomes(guide.run(script))
        kept = sorted(backups.iterdir())
        guide.run(script)
        guide.shell("The same with S3", store)

    assert "account" not in " ".join(dumped["notes"])
    assert [folder.name for folder in kept[:-1]] == [f"2020-01-0{day}" for day in range(2, 8)]
    for name, place in [("from_folder", backups), ("from_s3", "s3://backups/shop")]:
        arguments = ["-i", place, "--latest", "--rename", f"shop={name}"]
        env = {"MYSQL_PWD": shop.password} | store
        headroom("import", shop, *arguments, env=env).succeeded()
        assert_same(shop, "shop", shop, name)
        assert objects(shop, name).keys() == objects(shop, "shop").keys()


def test_restoring_everything_and_one_table(shop, tmp_path):
    back_up(shop, tmp_path / "backups/shop/2026-01-31")
    before = objects(shop, "shop")
    with Guide("guides/restore.md", tmp_path) as guide:
        guide.option_file("db.cnf", shop)
        assert "Complete" in guide.shell("Choose a dump")

        damage = ["DROP TABLE log", "DROP VIEW recent", "DELETE FROM orders"]
        shop.execute(*damage, "CREATE TABLE newer (id INT)", database="shop")
        assert "WouldSwap" in guide.shell("See what would change")
        assert shop.value("SELECT COUNT(*) FROM shop.orders") == 0
        restore = guide.take("Run the restore", "sh")
        guide.run(restore)
        shop.execute("DROP TABLE shop.newer")  # The restore has left it alone.
        assert_same(shop, "original", shop, "shop")
        assert objects(shop, "shop") == before

        shop.execute("DELETE FROM shop.orders WHERE id < 30")
        assert outcomes(guide.run(restore))[0]["reason"] == "AlreadyDone"
        guide.shell("Beside the live table")
        assert_same(shop, "original", shop, "shop_restored", tables=["orders"])
        guide.sql("Beside the live table", shop)
        assert_same(shop, "original", shop, "shop")

        shop.execute("DELETE FROM shop.orders WHERE id < 30")
        assert "30 inserted" in guide.shell("After a bad DELETE")
        assert_same(shop, "original", shop, "shop")

        later = "INSERT INTO {}.customers VALUES (77, 'later')"
        shop.execute("UPDATE shop.orders SET note = ''", *map(later.format, ["shop", "original"]))
        guide.shell("Over the live table")
        assert_same(shop, "original", shop, "shop")
        assert objects(shop, "shop") == before


def test_refreshing_staging(shop, tmp_path):
    samples.shop(shop, rows=20, name="shop_staging")
    with Guide("guides/refresh-staging.md", tmp_path) as guide:
        guide.option_file("staging.cnf", shop)
        guide.option_file("backup.cnf", shop)
        guide.shell("Write the rules")
        rules = tmp_path / "rules.yaml"
        rules.write_text(rules.read_text().replace("[note], as: Refuse", "[note], as: Null"))
        guide.shell("At a terminal")
    [(name,)] = shop.query("SELECT name FROM shop_staging.customers")
    assert "customer" not in name
    assert shop.query("SELECT * FROM shop_staging.orders") == [
        (n, 0, None) for n in range(0, 100, 10)
    ]
