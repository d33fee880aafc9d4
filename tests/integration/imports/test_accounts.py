"""Users, roles and grants travel on request, and never change an account that is there."""

import re
from contextlib import contextmanager

import pytest

from support.data import samples
from support.faults.proxy import Refusal, relaying
from support.flavors import MARIADB, MYSQL
from support.headroom import account, headroom, manifest, through
from support.servers import Server

ODD = "'o''dd; `x'@'%'"
PASSWORD = "p4ss; 'word"


def drop_accounts(server):
    server.execute(f"DROP USER IF EXISTS {ODD}, app", "DROP ROLE IF EXISTS reader")


@contextmanager
def accounts(server):
    samples.shop(server)
    is_mariadb = getattr(server, "flavor", None) == MARIADB
    try:
        for user in (ODD.replace("%", "%%"), "app"):
            server.query(f"CREATE USER {user} IDENTIFIED BY %s", PASSWORD)
        server.execute(
            "CREATE ROLE reader",
            "GRANT SELECT ON shop.* TO reader",
            "GRANT reader TO app",
            f"SET DEFAULT ROLE reader {'FOR' if is_mariadb else 'TO'} app",
            "GRANT INSERT ON shop.log TO app",
            f"GRANT UPDATE ON shop.orders TO {ODD} WITH GRANT OPTION",
        )
        yield
    finally:
        drop_accounts(server)


def grants(server, database):
    shown = [
        row for user in (ODD, "app", "reader") for (row,) in server.query(f"SHOW GRANTS FOR {user}")
    ]
    return sorted(re.sub(rf"\b{database}\b", "DB", row) for row in shown)


def check_round_trip(server, dump):
    with accounts(server):
        before = grants(server, "shop")
        headroom("dump", server, "-B", "shop", "-o", dump, "--users").succeeded()
        drop_accounts(server)
        options = ["-i", dump, "--rename", "shop=copy"]
        assert "--users" in headroom("import", server, *options).succeeded().notes
        assert not server.query("SELECT 1 FROM mysql.user WHERE User = 'app'")

        assert "root@%" in headroom("import", server, *options, "--users").succeeded().notes
        assert grants(server, "copy") == before
        with server.connect(user="app", password=PASSWORD) as app:
            assert app.query("SELECT * FROM copy.customers") == 10
        assert headroom("import", server, *options, "--users").outcome["reason"] == "AlreadyDone"


def test_accounts_arrive_with_their_passwords_roles_and_grants(server, dump):
    check_round_trip(server, dump)


def test_accounts_on_tidb(tidb, dump):
    check_round_trip(tidb, dump)


def test_an_account_that_is_there_stays_and_one_that_was_begun_is_finished(server, dump):
    with accounts(server):
        headroom("dump", server, "-B", "shop", "-o", dump, "--users").succeeded()
        drop_accounts(server)
        server.execute("CREATE USER app IDENTIFIED BY 'other'")
        options = ["-i", dump, "--users", "--if-exists", "replace"]
        with relaying(
            server, lambda sql: Refusal(1105, "no") if "GRANT UPDATE" in sql else None
        ) as port:
            headroom("import", through(port, server), *options).failed("UnsupportedSchema", "o'dd")
        assert "app@%" in headroom("import", server, *options).succeeded().notes
        assert "GRANT UPDATE" in str(server.query(f"SHOW GRANTS FOR {ODD}"))
        assert len(server.query("SHOW GRANTS FOR app")) == 1
        server.connect(user="app", password="other").close()


def test_accounts_are_dumped_only_on_request_and_with_the_right(server, shop_dump):
    assert "accounts" not in manifest(shop_dump)
    result = headroom("import", server, "-i", shop_dump, "--rename", "shop=copy", "--users")
    result.failed("InvalidSpec", "no accounts", status=2)
    with account(server, "SELECT ON shop.*") as user:
        result = headroom("dump", user, "-o", shop_dump, "--restart", "--users")
    result.failed("AccessDenied", "SELECT on mysql.*")
    assert manifest(shop_dump)


@pytest.mark.parametrize("skip", [[], ["--skip-unsupported"]])
def test_a_refused_account_shows_no_hash(dump, skip):
    with Server(MARIADB) as source, Server(MYSQL) as target, accounts(source):
        digest = source.value("SELECT PASSWORD(%s)", PASSWORD)
        headroom("dump", source, "-o", dump, "--users").succeeded()
        result = headroom("import", target, "-i", dump, "--users", *skip)
    assert result.status == (0 if skip else 1)
    assert "app@%" in result.stdout and digest[1:9] not in result.stdout + result.stderr


def test_a_replaced_routine_keeps_its_grants(server, dump):
    samples.shop(server)
    server.execute("CREATE PROCEDURE shop.p() DO 1")
    headroom("dump", server, "-o", dump).succeeded()
    with account(server, "EXECUTE ON PROCEDURE shop.p"):
        headroom("import", server, "-i", dump, "--if-exists", "replace").succeeded()
        assert len(server.query("SHOW GRANTS FOR worker")) == 2
