"""`ifDuplicate` puts rows back into a table that has others, and `verify` counts orphans."""

import pytest

from support.data import samples
from support.faults.proxy import Unanswered, relaying
from support.headroom import headroom, through
from support.rows import assert_same, fingerprint

APPEND = ["--if-exists", "append", "-T", "shop.orders"]


def damage(server):
    server.execute(
        "DELETE FROM shop.orders WHERE id % 4 = 0",
        "UPDATE shop.orders SET note = '' WHERE id % 20 = 1",
    )


def counts(result):
    [table] = [table for table in result.outcome["tables"] if table["result"] == "Loaded"]
    assert table["detail"] in result.outcome["message"]
    return table["detail"]


def check_skip_and_update(server, path):
    damage(server)
    headroom("import", server, "-i", path, *APPEND).failed("RowRejected", "--if-duplicate")
    skipped = headroom("import", server, "-i", path, *APPEND, "--if-duplicate=skip")
    assert counts(skipped.succeeded()) == "25 inserted, 0 updated, 75 skipped"
    assert server.value("SELECT COUNT(*) FROM shop.orders WHERE note = ''") == 5

    damage(server)
    updated = headroom("import", server, "-i", path, *APPEND, "--if-duplicate=update")
    assert counts(updated.succeeded()) == "25 inserted, 5 updated, 70 skipped"
    assert_same(server, "original", server, "shop")


def test_rows_are_put_back(server, save):
    samples.shop(server, name="original")
    samples.shop(server)
    check_skip_and_update(server, save(server))


def test_rows_are_put_back_on_tidb(tidb, dump):
    samples.shop(tidb, name="original")
    samples.shop(tidb)
    headroom("dump", tidb, "-B", "shop", "-o", dump).succeeded()
    check_skip_and_update(tidb, dump)


def test_rows_come_from_a_csv_file_too(server, tmp_path):
    samples.shop(server)
    file = tmp_path / "customers.csv"
    file.write_text("id,name\n1,changed\n2,customer 2\n77,new\n")
    options = ["-i", file, "--table", "shop.customers", "--if-exists", "append"]
    result = headroom("import", server, *options, "--if-duplicate", "update").succeeded()
    assert counts(result) == "1 inserted, 1 updated, 1 skipped"
    assert server.value("SELECT name FROM shop.customers WHERE id = 1") == "changed"


@pytest.mark.parametrize("choice", ["skip", "update"])
def test_each_row_counts_once_under_lost_replies(server, save, choice):
    samples.shop(server, 4000)
    server.execute(
        "ALTER TABLE shop.orders MODIFY note MEDIUMTEXT",
        "UPDATE shop.orders SET note = REPEAT(note, 1500) WHERE id IN (1, 4, 6)",
    )
    path, before = save(server), fingerprint(server, "shop")
    damage(server)
    options = [
        "-i",
        path,
        *APPEND,
        f"--if-duplicate={choice}",
        "--memory-limit=48Mi",
        "--max-attempts=1",
    ]
    for _ in range(3):
        sent: list[str] = []

        def lose_a_reply(statement, sent=sent):
            if "INTO `shop`.`orders`" in statement:
                sent.append(statement)
            return Unanswered() if statement == "COMMIT" and sent else None

        with relaying(server, lose_a_reply) as port:
            headroom("import", through(port, server), *options).failed("ServerLost", status=75)
    result = headroom("import", server, *options).succeeded()
    if choice == "skip":
        assert counts(result) == "1000 inserted, 0 updated, 3000 skipped"
    else:
        assert counts(result) == "1000 inserted, 200 updated, 2800 skipped"
        assert fingerprint(server, "shop") == before


def test_a_table_without_a_key_is_refused(server, save):
    samples.shop(server)
    path, before = save(server), fingerprint(server, "shop")
    result = headroom("import", server, "-i", path, "--if-exists=append", "--if-duplicate=skip")
    result.failed("InvalidSpec", "shop.log", "no primary key", status=2)
    assert fingerprint(server, "shop") == before


@pytest.mark.parametrize("key", ["INT", "INT AUTO_INCREMENT", "VARCHAR(9)"])
def test_update_overwrites_no_other_row(server, save, key):
    samples.shop(server)
    server.execute(
        "DROP TABLE shop.orders",
        "DELETE FROM shop.customers WHERE id = 0",
        f"ALTER TABLE shop.customers ADD UNIQUE (name), MODIFY id {key}",
    )
    path = save(server)
    server.execute("UPDATE shop.customers SET id = 77 WHERE id = 7")
    options = ["-i", path, "-T", "shop.customers", "--if-exists=append", "--if-duplicate=update"]
    headroom("import", server, *options).failed("RowRejected", "another row")
    assert server.value("SELECT id + 0 FROM shop.customers WHERE name = 'customer 7'") == 77


def test_triggers_run_only_if_asked(server, save):
    samples.shop(server)
    server.execute(
        "CREATE TRIGGER shop.noted AFTER INSERT ON shop.orders FOR EACH ROW INSERT INTO"
        " shop.log VALUES (-1, '')"
    )
    options = ["-i", save(server), *APPEND, "--if-duplicate", "skip"]
    damage(server)
    headroom("import", server, *options).failed("RowRejected", "--run-triggers")
    assert server.value("SELECT COUNT(*) FROM shop.orders") == 75
    headroom("import", server, *options, "--run-triggers").succeeded()
    assert server.value("SELECT COUNT(*) FROM shop.orders") == 100


@pytest.mark.parametrize("if_exists", ["replace", "truncate"])
def test_restoring_a_parent_counts_the_children_that_lose_theirs(server, save, if_exists):
    samples.shop(server)
    options = ["-i", save(server), "-T", "shop.customers", "--if-exists", if_exists]
    server.execute(
        "INSERT INTO shop.customers VALUES (77, 'later')",
        "INSERT INTO shop.orders VALUES (500, 77, ''), (501, 77, ''), (502, NULL, '')",
    )
    for _ in range(2):
        headroom("import", server, *options).failed(
            "RowsDiffer", "2 rows of shop.orders with no parent"
        )
    server.execute("DELETE FROM shop.orders WHERE customer = 77")
    headroom("import", server, *options).succeeded()


def test_a_csv_file_and_a_dump_of_some_rows_have_their_orphans_counted(server, dump, tmp_path):
    samples.shop(server)
    file = tmp_path / "orders.csv"
    file.write_text("id,customer,note\n500,77,a\n501,1,b\n")
    options = ["-i", file, "--table", "shop.orders", "--if-exists", "append"]
    headroom("import", server, *options).failed("RowsDiffer", "1 row of shop.orders")
    headroom("import", server, *options, "--verify", "none").succeeded()
    assert server.value("SELECT COUNT(*) FROM shop.orders") == 102

    headroom(
        "dump", server, "-B", "shop", "-o", dump, "--table-where", "shop.customers:id > 0"
    ).succeeded()
    headroom("import", server, "-i", dump, "--rename", "shop=copy").failed(
        "RowsDiffer", "11 rows of copy.orders"
    )


def test_orphans_that_were_there_fail_no_append(server, save):
    samples.shop(server)
    path = save(server)
    damage(server)
    server.execute("SET foreign_key_checks = 0", "INSERT INTO shop.orders VALUES (500, 77, '')")
    headroom("import", server, "-i", path, *APPEND, "--if-duplicate=skip").succeeded()
    assert server.value("SELECT COUNT(*) FROM shop.orders") == 101
