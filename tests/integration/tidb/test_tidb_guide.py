"""The commands of the guide from MySQL to TiDB, run as they are written."""

import pytest

from support.data import samples
from support.docs.guide import Guide
from support.flavors import MYSQL
from support.processes import CommandError
from support.rows import assert_same
from support.servers import Server


def test_moving_from_mysql_to_tidb(tidb, tmp_path):
    with Server(MYSQL) as mysql, Guide("guides/mysql-to-tidb.md", tmp_path) as guide:
        samples.shop(mysql)
        mysql.execute(
            "CREATE VIEW recent AS SELECT id FROM orders WHERE id >= 90",
            "CREATE TRIGGER noted AFTER INSERT ON orders FOR EACH ROW SET @last = NEW.id",
            database="shop",
        )
        guide.option_file("mysql.cnf", mysql)
        guide.option_file("tidb.cnf", tidb)

        with pytest.raises(CommandError, match="UnsupportedSchema.*the trigger shop.noted"):
            guide.shell("Find what TiDB cannot hold")
        assert not tidb.query("SHOW DATABASES LIKE 'shop'")
        guide.shell("Dump the data")
        guide.shell("Import into TiDB")
        compare = guide.take("Compare and switch over", "sh")
        guide.run(compare)
        assert assert_same(mysql, "shop", tidb, "shop", definitions=False) == 210
        assert tidb.value("SELECT COUNT(*) FROM shop.recent") == 10

        mysql.execute("UPDATE shop.orders SET note = 'late' WHERE id = 1")
        with pytest.raises(CommandError, match="RowsDiffer.*shop.orders"):
            guide.run(compare)
