"""Where checkpoints live, how they are listed and removed, and the dry run that writes none."""

from support.data import samples
from support.headroom import account, headroom, manifest
from support.rows import assert_same, fingerprint, objects

TO_COPY = ["--rename", "shop=copy"]
JSON = ["--log-format", "json"]


def runs(server, *options):
    return headroom("checkpoints list", server, *JSON, *options).succeeded().events


def check_list_and_remove(server, dump):
    samples.shop(server)
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    assert runs(server) == []
    for name in ("copy", "other"):
        headroom(
            "import", server, "-i", dump, "--rename", f"shop={name}", "--run-id", name
        ).succeeded()
    listed = {each["runID"]: each for each in runs(server)}
    assert [listed["copy"][key] for key in ("databases", "finished", "tablesDone", "rows")] == [
        ["copy"],
        True,
        3,
        210,
    ]
    assert listed["other"]["id"] in headroom("checkpoints list", server).succeeded().stdout

    result = headroom("checkpoints remove", server, listed["copy"]["id"], "nonesuch", *JSON)
    result.failed("InvalidSpec", "nonesuch", status=2)
    headroom("checkpoints remove", server, listed["copy"]["id"]).succeeded()
    assert runs(server) == [listed["other"]]
    assert server.value("SELECT COUNT(*) FROM _headroom.import_files") == 3
    assert_same(server, "shop", server, "copy")
    headroom("import", server, "-i", dump, *TO_COPY, "--run-id", "copy").failed("TableExists")


def test_runs_are_listed_and_removed(server, dump):
    check_list_and_remove(server, dump)


def test_runs_are_listed_and_removed_on_tidb(tidb, dump):
    check_list_and_remove(tidb, dump)


def test_an_unfinished_run_is_removed_only_by_force(server, shop_dump):
    [file] = shop_dump.glob("shop.log.0*")
    file.write_bytes(file.read_bytes()[::-1])
    headroom("import", server, "-i", shop_dump, *TO_COPY).failed("DumpDamaged")
    [run] = runs(server)
    headroom("checkpoints remove", server, run["id"], *JSON).failed(
        "InvalidSpec", "--force", status=2
    )
    headroom("checkpoints remove", server, run["id"], "--force").succeeded()
    assert runs(server) == []


def test_an_account_with_one_database_keeps_its_checkpoints_there(server, shop_dump, tmp_path):
    options = ["-i", shop_dump, *TO_COPY]
    with account(server, "ALL ON copy.*") as user:
        headroom("import", user, *options).failed("AccessDenied", "--checkpoint-schema")
        options += ["--checkpoint-schema", "copy"]
        headroom("import", user, *options).succeeded()
        assert headroom("import", user, *options).outcome["reason"] == "AlreadyDone"
        assert len(runs(user, "--checkpoint-schema", "copy")) == 1
    headroom(
        "import", server, "-i", shop_dump, "--rename=shop=third", "--checkpoint-schema=a `b"
    ).succeeded()

    headroom("dump", server, "-o", tmp_path / "all").succeeded()
    dumped = manifest(tmp_path / "all")
    assert [database["name"] for database in dumped["databases"]] == ["copy", "shop", "third"]
    assert {table["name"] for table in dumped["tables"]} == {"customers", "log", "orders"}


def test_a_dry_run_lists_all_that_would_go_and_changes_nothing(server, dump):
    samples.shop(server)
    server.execute("CREATE VIEW shop.names AS SELECT name FROM shop.customers")
    headroom("dump", server, "-o", dump).succeeded()
    server.execute(
        "DROP TABLE shop.log",
        "CREATE TRIGGER shop.newer BEFORE UPDATE ON shop.orders FOR EACH ROW SET NEW.note = ''",
    )

    def state():
        return server.query("SHOW DATABASES"), fingerprint(server, "shop"), objects(server, "shop")

    def dry_run(*if_exists):
        result = headroom("import", server, "-i", dump, "--dry-run", "--if-exists", *if_exists)
        assert "nothing was changed" in result.succeeded().outcome["message"]
        return {table["table"]: table["result"] for table in result.outcome["tables"]}

    before = state()
    headroom("import", server, "-i", dump, "--dry-run").failed("TableExists")
    assert dry_run("replace", "--drop-extras") == {
        "shop.customers": "WouldReplace",
        "shop.orders": "WouldReplace",
        "the view shop.names": "WouldReplace",
        "the trigger shop.newer": "WouldDrop",
        "shop.log": "WouldCreate",
    }
    assert dry_run("truncate") == {
        "shop.customers": "WouldTruncate",
        "shop.orders": "WouldTruncate",
        "the view shop.names": "WouldKeep",
        "shop.log": "WouldCreate",
    }
    assert state() == before
