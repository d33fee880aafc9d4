"""The terminal commands of the guide to a point in time, run as they are written."""

import time

from support.data import samples
from support.docs.guide import Guide
from support.headroom import headroom
from support.rows import assert_same

PAGE = "guides/point-in-time.md"


def test_a_bad_delete_is_undone(member, tmp_path):
    for name in ("original", "shop"):
        samples.shop(member, name=name)
    headroom("dump", member, "-B", "shop", "-o", tmp_path / "backups/shop/monday").succeeded()
    member.execute(*(f"UPDATE {name}.orders SET note = 'later'" for name in ("original", "shop")))
    with Guide(PAGE, tmp_path) as guide:
        guide.option_file("db.cnf", member)
        archive = guide.take("At a terminal", "sh")
        guide.run(archive)
        member.execute("DELETE FROM shop.orders", "INSERT INTO shop.orders (id) VALUES (1)")
        guide.run(archive)
        guide.shell("At a terminal")
        guide.take("Find the transaction", "console")
        guide.take("On TiDB", "sh")
    assert_same(member, "original", member, "shop_before")


def test_a_bad_delete_is_undone_on_tidb(tidb, tmp_path):
    for name in ("original", "shop"):
        samples.shop(tidb, name=name)
    time.sleep(1.1)
    moment = str(tidb.value("SELECT UTC_TIMESTAMP()"))
    time.sleep(1.1)
    tidb.execute("DELETE FROM shop.orders")
    guide = Guide(PAGE, tmp_path)
    guide.option_file("tidb.cnf", tidb)
    guide.shell("On TiDB", {"moment": moment})
    assert_same(tidb, "original", tidb, "shop_before", definitions=False)
