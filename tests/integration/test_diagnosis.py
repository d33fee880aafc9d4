"""What an operator of the database sees of a job, and what a failure says of its place."""

import json

from support.data import samples
from support.faults.gate import closed_gate
from support.flavors import MYSQL
from support.headroom import Account, Running, headroom
from support.processes import wait_until

TO_COPY = ["--rename", "shop=copy"]


def running_dump(server, tmp_path, name, condition="SLEEP(0.1) = 0"):
    spec = {
        "database": {"host": server.host, "port": server.port, "user": "root"},
        "to": {"volume": {"claimName": "dumps", "path": "dump"}},
        "tables": ["shop.*"],
        "where": [{"tables": "shop.customers", "condition": condition}],
    }
    head = {"apiVersion": "headroom.dev/v1alpha1", "kind": "Dump", "spec": spec}
    file = tmp_path / "dump.yaml"
    file.write_text(json.dumps(head | {"metadata": {"namespace": "prod", "name": name}}))
    return Running("run", Account([], server.env), "-f", file, "--volume", tmp_path)


def wait_for_statement(server, start):
    def seen():
        statements = server.query("SELECT INFO FROM information_schema.PROCESSLIST")
        return any(info and info.startswith(start) and "SLEEP" in info for (info,) in statements)

    wait_until(seen, f"a statement that starts with {start}", 20)


def test_sessions_carry_the_resources_name(server, tmp_path):
    samples.shop(server)
    with running_dump(server, tmp_path, "nightly-1"):
        wait_for_statement(server, "/* headroom Dump prod/nightly-1 */ SELECT")
        if server.flavor is MYSQL:
            attributes = "performance_schema.session_connect_attrs WHERE ATTR_NAME = 'headroom_job'"
            assert (
                server.value(f"SELECT DISTINCT ATTR_VALUE FROM {attributes}")
                == "Dump prod/nightly-1"
            )


def test_sessions_carry_the_resources_name_on_tidb(tidb, tmp_path):
    samples.shop(tidb)
    with running_dump(tidb, tmp_path, "nightly-1"):
        wait_for_statement(tidb, "/* headroom Dump prod/nightly-1 */ SELECT")


def test_a_name_stays_inside_its_comment(mariadb, tmp_path):
    samples.shop(mariadb)
    with running_dump(mariadb, tmp_path, "a*/'b") as running:
        wait_for_statement(mariadb, "/* headroom Dump prod/a_/_b */ SELECT")
        running.result().succeeded()


def wait_to_be_told(server, tmp_path, condition, cause):
    with running_dump(server, tmp_path, "slow", condition) as running:
        running.wait_for(lambda progress: progress["stage"] == "Dumping")
        running.wait_for(lambda progress: progress.get("waitingFor") == cause)
        running.process.terminate()
        running.result().failed("Interrupted", status=75)


def test_a_job_that_stands_still_says_what_holds_it(server, tmp_path):
    samples.shop(server)
    with closed_gate(server):
        wait_to_be_told(server, tmp_path, "GET_LOCK('gate', 30)", "Lock")


def test_a_job_that_stands_still_says_what_holds_it_on_tidb(tidb, tmp_path):
    samples.shop(tidb)
    wait_to_be_told(tidb, tmp_path, "SLEEP((id = 1) * 12) = 0", "Statement")


def place(result):
    assert result.outcome["hint"]
    return result.outcome.get("table"), result.outcome.get("file")


def test_a_failed_import_names_its_table_and_file(server, shop_dump):
    def load(*options):
        return headroom("import", server, "-i", shop_dump, *TO_COPY, *options)

    [file] = shop_dump.glob("shop.customers.0*")
    server.execute(
        "CREATE DATABASE copy", "CREATE TABLE copy.customers (id INT KEY, name VARCHAR(3))"
    )
    assert place(load().failed("TableExists")) == ("copy.customers", None)
    rejected = load("--if-exists", "append").failed("RowRejected")
    assert place(rejected) == ("copy.customers", file.name)
    file.write_bytes(file.read_bytes()[::-1])
    damaged = load("--if-exists", "replace", "--restart").failed("DumpDamaged")
    assert place(damaged) == ("copy.customers", file.name)
    file.unlink()
    assert place(load().failed("DumpDamaged")) == ("copy.customers", file.name)


def test_a_failure_in_a_single_file_names_it(mariadb, tmp_path):
    mariadb.execute("CREATE DATABASE copy", "CREATE TABLE copy.t (id INT)")
    (tmp_path / "t.csv").write_text("id\n1\nmany\n")
    result = headroom("import", mariadb, "-i", tmp_path / "t.csv", "--table", "copy.t")
    assert place(result.failed("RowRejected")) == ("copy.t", "t.csv")
    (tmp_path / "u.sql").write_text("CREATE TABLE u (id TINYINT);\nINSERT INTO u VALUES (999);\n")
    result = headroom("import", mariadb, "-i", tmp_path / "u.sql", "-D", "copy")
    assert place(result.failed("RowRejected")) == ("copy.u", "u.sql")


def test_a_failed_dump_names_its_table(server, dump):
    samples.shop(server)
    too_many = "shop.orders:id = (SELECT n FROM shop.log WHERE n >= t.id)"
    result = headroom("dump", server, "-B", "shop", "-o", dump, "--table-where", too_many)
    assert place(result.failed("SQLFailed")) == ("shop.orders", None)
