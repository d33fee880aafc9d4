import pytest

from support.data import samples
from support.dump_tools import mysqldump
from support.headroom import headroom


@pytest.fixture
def furnish():
    """Makes `shop` with named constraints, two triggers, a view, a function and an event."""

    def make(server, name="shop"):
        samples.shop(server, name=name)
        server.execute(
            "CREATE TABLE items (id INT PRIMARY KEY, `order` INT, amount INT,"
            " CONSTRAINT positive CHECK (amount > 0), CHECK (amount < 100), CONSTRAINT of_order"
            " FOREIGN KEY (`order`) REFERENCES orders (id) ON DELETE CASCADE)",
            "INSERT INTO items SELECT id, id, 1 FROM orders",
            "CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN n * 2",
            "CREATE VIEW recent AS SELECT id FROM orders WHERE id > 90",
            "CREATE TRIGGER doubled BEFORE INSERT ON items FOR EACH ROW"
            " SET NEW.amount = twice(NEW.amount)",
            "CREATE TRIGGER added BEFORE INSERT ON items FOR EACH ROW"
            " BEGIN SET NEW.amount = NEW.amount + 1; END",
            "CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM log",
            database=name,
        )

    return make


@pytest.fixture(params=["folder", "file"])
def save(request, tmp_path):
    """Dumps one database, as Headroom's folder or as mysqldump's file, and returns the path."""

    def dump(server, name="dump", database="shop"):
        if request.param == "file":
            return mysqldump(server, tmp_path / f"{name}.sql", "--databases", database)
        headroom("dump", server, "-B", database, "-o", tmp_path / name).succeeded()
        return tmp_path / name

    return dump
