"""Where a server demands primary keys, Replace says so before it drops anything."""

import pytest

from support.flavors import MYSQL
from support.headroom import headroom
from support.rows import assert_same, fingerprint
from support.servers import Server
from support.topologies import group_of_one

pytestmark = pytest.mark.parametrize("flavor", [MYSQL], ids=str, indirect=True)


@pytest.fixture(params=["group replication", "sql_require_primary_key"])
def demanding(request):
    if request.param == "group replication":
        with group_of_one() as member:
            yield member
    else:
        with Server(MYSQL, "--sql-require-primary-key=ON") as started:
            yield started


def test_a_keyless_table_is_refused_with_the_old_rows_intact(server, shop_dump, demanding):
    keyed = ["customers", "orders"]
    selection = ",".join(f"shop.{table}" for table in keyed)
    headroom("import", demanding, "-i", shop_dump, "-T", selection).succeeded()
    assert_same(server, "shop", demanding, "shop", tables=keyed)
    demanding.execute("INSERT INTO shop.customers VALUES (99, 'only here')")
    before = fingerprint(demanding, "shop")

    replacing = ["-i", shop_dump, "--if-exists", "replace", "--run-id", "second"]
    for options in (("--dry-run",), ()):
        headroom("import", demanding, *replacing, *options).failed("UnsupportedSchema", "log")
        assert fingerprint(demanding, "shop") == before
