"""One import at a time has a table, and a run that has finished never runs again."""

import json

import pytest

from support.data import samples
from support.faults.proxy import Refusal, relaying
from support.headroom import Running, headroom, through
from support.processes import wait_until
from support.rows import assert_same
from support.servers import Server

REPLACE = ["--if-exists", "replace"]


def generation(server, save, name):
    server.query("UPDATE shop.customers SET name = %s", name)
    server.execute(f"CREATE OR REPLACE VIEW shop.label AS SELECT '{name}' name")
    return save(server, name)


def live(server):
    return server.value("SELECT DISTINCT name FROM shop.customers")


def apply(server, path, name, **more):
    """Runs an Import resource, which has no status, as after a cluster is rebuilt."""
    spec = {
        "database": {"host": server.host, "port": server.port, "user": "root"},
        "from": {"volume": {"claimName": "dumps", "path": path.name}},
        "ifExists": "Replace",
    }
    file = path.with_name("resource.yaml")
    head = {"apiVersion": "headroom.dev/v1alpha1", "kind": "Import", "metadata": {"name": name}}
    file.write_text(json.dumps(head | {"spec": spec | more}))
    return headroom("run", None, "-f", file, "--volume", path.parent, env=server.env)


def check_exclusion(server, first, second):
    slowly = ["--bytes-per-second", "10k", "--threads", "1"]
    with Running("import", server, "-i", first, *REPLACE, *slowly) as running:
        running.wait_for(lambda progress: progress["rows"] > 0)
        result = headroom("import", server, "-i", second, *REPLACE, "--max-attempts", "1")
        result.failed("LockTimeout", "another import", status=75)
        headroom("import", server, "-i", second, "--rename", "shop=copy").succeeded()
    headroom("import", server, "-i", second, *REPLACE, "--max-attempts", "1").succeeded()
    assert live(server) == "jun"
    assert_same(server, "shop", server, "copy")


def test_a_second_import_keeps_off_until_the_first_has_ended(server, save):
    samples.shop(server)
    check_exclusion(server, generation(server, save, "jan"), generation(server, save, "jun"))


def test_a_second_import_keeps_off_on_tidb(tidb, tmp_path):
    def save(server, name):
        headroom("dump", server, "-B", "shop", "-o", tmp_path / name).succeeded()
        return tmp_path / name

    samples.shop(tidb)
    check_exclusion(tidb, generation(tidb, save, "jan"), generation(tidb, save, "jun"))


@pytest.mark.parametrize("if_exists", ["Replace", "Swap"])
def test_a_recreated_resource_never_runs_again_and_a_new_name_always_does(server, save, if_exists):
    samples.shop(server)
    jan, jun = generation(server, save, "jan"), generation(server, save, "jun")
    apply(server, jan, "restore-jan", ifExists=if_exists).succeeded()
    apply(server, jun, "restore-jun", ifExists=if_exists).succeeded()
    server.execute("UPDATE shop.customers SET name = 'later'", "DROP TABLE shop.log")
    for path, name in [(jan, "restore-jan"), (jun, "restore-jun")]:
        assert (
            apply(server, path, name, ifExists=if_exists).succeeded().outcome["reason"]
            == "AlreadyDone"
        )
    apply(server, jun, "restore-jan").failed("InvalidSpec", "another name or runID", status=2)
    assert live(server) == "later"
    assert not server.query("SHOW TABLES FROM shop LIKE 'log'")

    assert apply(server, jun, "restore-2", ifExists=if_exists).outcome["reason"] == "Succeeded"
    assert live(server) == "jun"
    apply(server, jan, "restore-jan", runID="2").succeeded()
    assert live(server) == "jan"


@pytest.mark.parametrize("if_exists", ["replace", "swap"])
def test_at_a_terminal_a_run_id_is_remembered_and_a_run_without_one_is_not(server, save, if_exists):
    samples.shop(server)
    jan, jun = generation(server, save, "jan"), generation(server, save, "jun")

    def restore(path, *options):
        headroom("import", server, "-i", path, "--if-exists", if_exists, *options).succeeded()
        return live(server), server.value("SELECT name FROM shop.label")

    assert [restore(path)[1] for path in (jan, jun, jan)] == ["jan", "jun", "jan"]
    assert restore(jun, "--run-id", "a") == ("jun", "jun")
    assert restore(jan, "--run-id", "b") == ("jan", "jan")
    assert restore(jun, "--run-id", "a") == ("jan", "jan")
    assert restore(jun, "--run-id", "a", "--restart") == ("jun", "jun")


def test_a_resource_takes_over_the_checkpoints_of_an_earlier_release(server, save):
    """Those had no resource's name in them, and no marks."""
    samples.shop(server)
    jan = generation(server, save, "jan")
    headroom("import", server, "-i", jan, *REPLACE).succeeded()
    server.execute(
        "DELETE FROM _headroom.import_tables WHERE target_table LIKE 'begun %'",
        "UPDATE shop.customers SET name = 'later'",
    )
    for _ in range(2):
        assert apply(server, jan, "restore").succeeded().outcome["reason"] == "AlreadyDone"
    assert live(server) == "later"
    apply(server, jan, "restore-2").succeeded()
    assert live(server) == "jan"


@pytest.mark.repeat(7)
def test_tables_without_transactions_are_whole_after_a_crash(flavor, save):
    with Server(flavor) as server:
        samples.shop(server, 30_000)
        server.execute("ALTER TABLE shop.log ENGINE = MyISAM, ADD KEY (n), ADD KEY (line(100))")
        options = [
            "-i",
            save(server),
            "-T",
            "shop.log",
            "--rename",
            "shop=copy",
            "--max-attempts",
            "1",
        ]
        file = server.directory / "data/copy/log.MYD"
        with Running("import", server, *options) as running:
            wait_until(
                lambda: file.exists() and file.stat().st_size > 5 << 20, "rows", interval=0.001
            )
            server.kill()
            assert running.result().status != 0
        server.start()
        headroom("import", server, *options).succeeded()
        assert server.query("CHECK TABLE copy.log")[-1][3] == "OK"
        assert_same(server, "shop", server, "copy", tables=["log"])


def test_a_read_only_moment_ends_no_import(server, save):
    samples.shop(server)
    refusals = iter([Refusal(1290, "The server is running with the --read-only option")] * 3)
    with relaying(
        server, lambda sql: next(refusals, None) if sql.startswith("CREATE TABLE `copy`") else None
    ) as port:
        headroom(
            "import", through(port, server), "-i", save(server), "--rename", "shop=copy"
        ).succeeded()
    assert_same(server, "shop", server, "copy")
