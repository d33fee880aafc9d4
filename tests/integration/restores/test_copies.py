"""A renamed copy stays apart from its original."""

import pytest

from support.data import samples
from support.headroom import headroom
from support.rows import objects


@pytest.mark.parametrize(
    ("reach", "phrase"),
    [
        (
            "CREATE TRIGGER t AFTER INSERT ON log FOR EACH ROW INSERT INTO audit.log VALUES (1)",
            "audit.log",
        ),
        ("CREATE PROCEDURE p() DELETE FROM `audit`.`log`", "audit.log"),
        ("CREATE PROCEDURE p() CALL audit.wipe()", "a routine of audit"),
        (
            "CREATE EVENT e ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO TRUNCATE audit.log",
            "audit.log",
        ),
        (
            "CREATE TABLE child (id INT, CONSTRAINT up FOREIGN KEY (id) REFERENCES audit.log (id))",
            "up to audit.log",
        ),
    ],
    ids=["trigger", "procedure", "call", "event", "foreign key"],
)
def test_what_reaches_outside_is_refused_kept_or_skipped(server, save, reach, phrase):
    samples.shop(server)
    server.execute(
        "CREATE DATABASE audit", "CREATE TABLE audit.log (id INT PRIMARY KEY)", "USE shop", reach
    )
    path = save(server)

    def copy(name, *options):
        return headroom("import", server, "-i", path, "--rename", f"shop={name}", *options)

    def reaches(name):
        keys = (
            "SELECT 1 FROM information_schema.REFERENTIAL_CONSTRAINTS"
            " WHERE CONSTRAINT_NAME = 'up' AND CONSTRAINT_SCHEMA = %s"
        )
        return bool(objects(server, name) or server.query(keys, name))

    copy("refused").failed("UnsupportedSchema", phrase, "--outside-references")
    assert not server.query("SHOW DATABASES LIKE 'refused'")
    assert copy("skipped", "--outside-references", "skip").succeeded().outcome["omissions"]
    copy("kept", "--outside-references", "keep").succeeded()
    assert (reaches("skipped"), reaches("kept")) == (False, True)


def test_what_only_looks_like_a_table_reaches_nothing(server, save):
    samples.shop(server)
    server.execute(
        "CREATE TRIGGER t BEFORE INSERT ON log FOR EACH ROW BEGIN DECLARE v INT;"
        " SELECT COUNT(*) INTO v FROM information_schema.TABLES; SELECT c.id INTO v FROM"
        " shop.customers c"
        " LIMIT 1; SET NEW.line = TRIM(BOTH 'x' FROM NEW.line); END",
        database="shop",
    )
    headroom("import", server, "-i", save(server), "--rename", "shop=copy").succeeded()
    assert objects(server, "copy").keys() == {"trigger t"}


def test_one_table_is_restored_beside_itself(server, furnish, save):
    furnish(server)
    before = objects(server, "shop")
    options = ["-i", save(server), "-T", "shop.items", "--rename", "shop.items=shop.items_old"]
    headroom("import", server, *options).failed("UnsupportedSchema", "of_order to shop.orders")
    options += ["--outside-references", "keep"]
    headroom("import", server, *options, "--dry-run").succeeded()
    headroom("import", server, *options).succeeded()
    assert (
        "`of_order_items_old` FOREIGN KEY" in server.query("SHOW CREATE TABLE shop.items_old")[0][1]
    )
    assert server.value("SELECT COUNT(*) FROM shop.items_old") == 100
    found = objects(server, "shop")
    assert before.items() <= found.items()
    assert found.keys() - before.keys() == {"trigger doubled_items_old", "trigger added_items_old"}
    assert headroom("import", server, *options).outcome["reason"] == "AlreadyDone"
