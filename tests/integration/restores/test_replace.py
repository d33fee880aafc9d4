"""Replace finds out all that it can before it drops anything, and a dry run finds the same."""

import pytest

from support.data import samples
from support.faults.proxy import Refusal, relaying
from support.flavors import MARIADB, MYSQL
from support.headroom import account, headroom, through
from support.rows import assert_same, fingerprint, objects
from support.servers import Server

REPLACE = ["--if-exists", "replace"]
DRY_THEN_REAL: list[list[str]] = [["--dry-run"], []]


def assert_refused(server, login, options, reason, *phrases, status=1):
    before = fingerprint(server, "shop"), objects(server, "shop")
    for dry_run in DRY_THEN_REAL:
        headroom("import", login, *options, *dry_run).failed(reason, *phrases, status=status)
    assert (fingerprint(server, "shop"), objects(server, "shop")) == before


def test_a_constraint_whose_name_another_table_has(server, furnish, save):
    furnish(server)
    path = save(server)
    server.execute(
        "ALTER TABLE shop.items DROP FOREIGN KEY of_order",
        "CREATE TABLE shop.newer (id INT, CONSTRAINT of_order FOREIGN KEY (id) REFERENCES"
        " shop.orders (id))",
    )
    assert_refused(
        server, server, ["-i", path, *REPLACE], "UnsupportedSchema", "of_order", "shop.newer"
    )


def test_a_table_that_only_creating_it_shows_to_be_too_wide(server, tmp_path):
    samples.shop(server)
    file = tmp_path / "wide.sql"
    file.write_text(
        "CREATE TABLE customers (id INT);\n"
        "CREATE TABLE log (a VARCHAR(900), b VARCHAR(900), UNIQUE (a), KEY (a, b))"
        " CHARSET=utf8mb4;\n"
    )
    options = ["-i", file, "-D", "shop", *REPLACE]
    assert_refused(server, server, options, "UnsupportedSchema", "shop.log", "too long")
    with account(server, "CREATE, DROP, INSERT, SELECT, UPDATE, DELETE ON *.*") as login:
        headroom("import", login, *options).failed("UnsupportedSchema", "too long")
    assert len(fingerprint(server, "shop")) == 3


def test_a_table_from_lenient_settings_comes_back(server, save):
    columns = ", ".join(f"c{n} TEXT" for n in range(40))
    server.execute(
        "CREATE DATABASE shop",
        "SET innodb_strict_mode = 0",
        f"CREATE TABLE shop.t ({columns}) ROW_FORMAT=COMPACT",
        "INSERT INTO shop.t (c0) VALUES ('a')",
    )
    path = save(server)
    server.execute("DELETE FROM shop.t")
    headroom("import", server, "-i", path, *REPLACE).succeeded()
    assert server.value("SELECT c0 FROM shop.t") == "a"


def test_tables_that_no_temporary_table_can_stand_for_are_replaced(server, save):
    samples.types(server, "shop")
    server.execute(
        "CREATE TABLE shop.texts (id INT PRIMARY KEY, t TEXT, FULLTEXT (t)) ROW_FORMAT=COMPRESSED",
        "CREATE TABLE shop.places (p POINT NOT NULL, SPATIAL (p))",
        "CREATE TABLE shop.plain (t TEXT, FULLTEXT (t)) ENGINE=MyISAM",
        "CREATE TABLE shop.small (id INT) ENGINE=MEMORY",
        "CREATE TABLE shop.lines (id INT NOT NULL) ENGINE=CSV",
    )
    path, before = save(server), fingerprint(server, "shop").keys()
    headroom("import", server, "-i", path, *REPLACE).succeeded()
    assert fingerprint(server, "shop").keys() == before


@pytest.mark.parametrize("lacking", ["INSERT", "TRIGGER", "CREATE VIEW", "EVENT"])
def test_a_right_that_is_needed_only_after_the_drop(server, furnish, save, lacking):
    furnish(server)
    path = save(server)
    rights = {"SELECT", "INSERT", "CREATE", "DROP", "ALTER", "REFERENCES", "TRIGGER", "CREATE VIEW"}
    rights |= {"EVENT", "CREATE ROUTINE", "ALTER ROUTINE"}
    grants = [f"{', '.join(rights - {lacking})} ON `sh%`.*", "ALL ON _headroom.*"]
    with account(server, *grants) as login:
        options = ["-i", path, *REPLACE, "--definers", "strip"]
        assert_refused(server, login, options, "AccessDenied", f"grant it {lacking} on")


def test_a_binary_logs_rule_for_triggers(flavor, furnish, save):
    with Server(flavor, "--log-bin=bin", "--server-id=1") as server:
        furnish(server)
        options = ["-i", save(server), *REPLACE, "--definers", "strip"]
        # Only with this may it replace what root has defined.
        system = ["SYSTEM_USER ON *.*"] if flavor == MYSQL else []
        with account(server, "ALL ON shop.*", "ALL ON _headroom.*", *system) as login:
            assert_refused(
                server, login, options, "UnsupportedSchema", "trigger shop.added", "SUPER"
            )
            server.execute("SET GLOBAL log_bin_trust_function_creators = ON")
            headroom("import", login, *options).succeeded()


def test_a_value_that_the_packet_size_cannot_take(server, dump):
    samples.shop(server)
    server.execute(
        "CREATE TABLE shop.big (b LONGBLOB)", "INSERT INTO shop.big VALUES (REPEAT('x', 3 << 20))"
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    with server.default("local_infile", 0), server.default("max_allowed_packet", 2 << 20):
        for dry_run in DRY_THEN_REAL:
            result = headroom("import", server, "-i", dump, *REPLACE, *dry_run)
            result.failed("RowTooLarge", "max_allowed_packet")
    assert server.value("SELECT LENGTH(b) FROM shop.big") == 3 << 20


def test_a_trigger_that_only_the_target_has(server, furnish, save):
    furnish(server)
    options = ["-i", save(server), *REPLACE]
    server.execute("CREATE TRIGGER shop.newer AFTER DELETE ON shop.log FOR EACH ROW SET @a = 1")
    assert_refused(
        server, server, options, "TableExists", "the trigger shop.newer", "--drop-extras"
    )
    assert "shop.newer" in headroom("import", server, *options, "--drop-extras").succeeded().notes
    assert "trigger newer" not in objects(server, "shop")


@pytest.mark.parametrize("if_exists", ["replace", "swap"])
def test_grants_and_an_events_state_survive(server, furnish, save, if_exists):
    furnish(server)
    path = save(server)
    server.execute(
        "DROP FUNCTION shop.twice",
        "CREATE FUNCTION shop.twice(n INT) RETURNS INT DETERMINISTIC RETURN 0",
    )
    with account(server, "EXECUTE ON FUNCTION shop.twice"):
        before = server.query("SHOW GRANTS FOR worker")
        headroom("import", server, "-i", path, "--if-exists", if_exists).succeeded()
        assert server.query("SHOW GRANTS FOR worker") == before
    assert server.value("SELECT shop.twice(2)") == 4
    assert server.value("SELECT STATUS FROM information_schema.EVENTS") == "ENABLED"


def test_an_events_state_and_the_views_outlast_a_failed_attempt(server, furnish, dump):
    furnish(server)
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    full = Refusal(1114, "The table is full")
    with relaying(server, lambda sql: full if "INTO TABLE `shop`" in sql else None) as port:
        headroom("import", through(port, server), "-i", dump, *REPLACE).failed("SQLFailed")
    assert {"view recent", "routine FUNCTION twice"} <= objects(server, "shop").keys()
    headroom("import", server, "-i", dump, *REPLACE).succeeded()
    assert server.value("SELECT STATUS FROM information_schema.EVENTS") == "ENABLED"


def test_a_passing_fault_is_never_skipped(server, shop_dump):
    options = [
        "-i",
        shop_dump,
        "--rename",
        "shop=copy",
        "--skip-unsupported",
        "--max-attempts",
        "1",
    ]
    disk = Refusal(1030, "Got error 28 from storage engine")
    with relaying(server, lambda sql: disk if sql.startswith("PREPARE") else None) as port:
        headroom("import", through(port, server), *options).failed("SQLFailed", "error 28")
    with server.default("max_prepared_stmt_count", 0):
        result = headroom("import", server, *options, "--deadline", "1s")
    assert result.status != 0
    assert not server.query("SHOW DATABASES LIKE 'copy'")


def test_skipping_everything_is_no_success(server, tmp_path):
    file = tmp_path / "odd.sql"
    file.write_text("CREATE TABLE t (a INT) ENGINE=Nonesuch;\n")
    result = headroom("import", server, "-i", file, "-D", "shop", "--skip-unsupported")
    result.failed("UnsupportedSchema", "none of what was asked")


@pytest.mark.parametrize("flavor", [MYSQL], ids=str, indirect=True)
def test_a_default_mysql_database_moves_to_mariadb(server, furnish, save):
    ours, theirs = "utf8mb4_0900_ai_ci", "utf8mb4_unicode_520_ci"
    with server.default("collation_server", ours):
        furnish(server)
    options = ["-i", save(server)]
    with Server(MARIADB) as target:
        for dry_run in DRY_THEN_REAL:
            headroom("import", target, *options, *dry_run).failed(
                "UnsupportedSchema", "--collation"
            )
        assert not target.query("SHOW DATABASES LIKE 'shop'")
        headroom("import", target, *options, "--collation", f"{ours}={theirs}").succeeded()
        assert_same(server, "shop", target, "shop", definitions=False)
        assert objects(target, "shop").keys() == objects(server, "shop").keys()
        assert target.query(
            "SELECT DISTINCT TABLE_COLLATION FROM information_schema.TABLES WHERE TABLE_SCHEMA"
            " = 'shop'"
            " AND ENGINE IS NOT NULL"
        ) == [(theirs,)]


@pytest.mark.parametrize("table", ["customers", "orders"])
def test_a_foreign_key_that_the_dumps_table_would_not_fit(server, save, table):
    samples.shop(server)
    path = save(server)
    server.execute(
        "ALTER TABLE shop.orders DROP FOREIGN KEY orders_ibfk_1",
        "ALTER TABLE shop.customers MODIFY id BIGINT",
        "ALTER TABLE shop.orders MODIFY customer BIGINT",
        "ALTER TABLE shop.orders ADD FOREIGN KEY (customer) REFERENCES shop.customers (id)",
    )
    options = ["-i", path, *REPLACE, "-T", f"shop.{table}"]
    assert_refused(server, server, options, "UnsupportedSchema", "another type")
    headroom("import", server, "-i", path, *REPLACE).succeeded()
