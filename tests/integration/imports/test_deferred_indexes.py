"""A large new table gets its indexes after its rows, and ends with the dump's definition."""

from contextlib import ExitStack

import pytest

from support.data import samples
from support.faults.proxy import Refusal, Unanswered, relaying
from support.flavors import MYSQL
from support.headroom import Running, account, headroom, through
from support.rows import assert_same

ROWS = 50_000


@pytest.fixture
def options(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT PRIMARY KEY, a INT, b VARCHAR(32), UNIQUE KEY u (b),"
        " KEY `it's` (a DESC, b(4)) COMMENT ', KEY (x)', KEY plain (a))",
        f"INSERT INTO shop.t SELECT n, n * 7 % 1000, MD5(n) FROM {samples.numbers(ROWS)}",
    )
    headroom("dump", server, "-o", dump).succeeded()
    return ["-i", dump, "--rename", "shop=copy", "--max-attempts", "1"]


def indexes(server):
    return {row[2] for row in server.query("SHOW INDEX FROM copy.t")}


def kept(server):
    """MariaDB could not build a unique index without sorting, should that fail."""
    return {"PRIMARY"} if server.name == "mysql" else {"PRIMARY", "u"}


def import_until(server, options, marker, fault):
    with relaying(
        server,
        lambda statement: fault if marker in statement and "PREPARE" not in statement else None,
    ) as port:
        return headroom("import", through(port, server), *options)


def indexes_while_loading(server, options):
    seen = []

    def look(statement):
        if statement.startswith("LOAD DATA") and "`copy`.`t`" in statement:
            seen.append(indexes(server))

    with relaying(server, look) as port:
        headroom("import", through(port, server), *options).succeeded()
    return seen[0]


def test_indexes_come_after_the_rows(server, options):
    assert indexes_while_loading(server, options) == kept(server)
    assert assert_same(server, "shop", server, "copy") == ROWS
    assert not server.query("SELECT * FROM _headroom.import_indexes")


def test_a_table_that_was_there_keeps_its_indexes(server, options):
    server.execute("CREATE DATABASE copy", "CREATE TABLE copy.t LIKE shop.t")
    server.execute("ALTER TABLE copy.t DROP INDEX plain")
    own = indexes(server)
    assert indexes_while_loading(server, [*options, "--if-exists", "truncate"]) == own
    assert indexes(server) == own


def test_an_index_that_another_tables_foreign_key_needs_stays(server, dump, options):
    server.execute("ALTER TABLE shop.t DROP INDEX `it's`")
    lenient = ["SET restrict_fk_on_non_standard_key = 0"] if server.name == "mysql" else []
    child = "CREATE TABLE shop.child (a INT, FOREIGN KEY (a) REFERENCES shop.t (a))"
    server.execute(*lenient, child)
    headroom("dump", server, "-o", dump, "--restart").succeeded()
    assert "plain" in indexes_while_loading(server, options)
    assert_same(server, "shop", server, "copy")


def test_an_account_that_may_not_alter_imports_all_the_same(server, options):
    rights = "CREATE, SELECT, INSERT, UPDATE, DELETE ON"
    with account(server, f"{rights} copy.*", f"{rights} _headroom.*") as worker:
        headroom("import", worker, *options).succeeded()
    assert_same(server, "shop", server, "copy")


@pytest.mark.parametrize(
    "marker", ["`import_indexes` VALUES", "DROP INDEX", "LOAD DATA", " ADD KEY"]
)
@pytest.mark.usually("mysql")
def test_the_next_attempt_goes_on_from_any_step(server, options, marker):
    import_until(server, options, marker, Unanswered()).failed("ServerLost", status=75)
    headroom("import", server, *options).succeeded()
    assert assert_same(server, "shop", server, "copy") == ROWS


def test_another_run_builds_what_a_failed_one_left_out(server, options):
    result = import_until(
        server, options, " ADD KEY", Refusal(1878, "Temporary file write failure")
    )
    assert result.status == 1
    assert "lack the indexes" in result.notes and "copy.t" in result.notes
    assert server.value("SELECT stage FROM _headroom.import_tables") == "indexing"
    headroom("import", server, *options, "--run-id=2", "--if-exists=truncate").succeeded()
    assert_same(server, "shop", server, "copy")


def test_a_table_that_is_replaced_gets_no_index_of_the_one_before(server, dump, options):
    import_until(server, options, "LOAD DATA", Unanswered()).failed("ServerLost", status=75)
    server.execute("ALTER TABLE shop.t DROP INDEX plain")
    headroom("dump", server, "-B", "shop", "-o", dump, "--restart").succeeded()
    headroom("import", server, *options, "--if-exists=replace").succeeded()
    assert_same(server, "shop", server, "copy")


def test_an_sql_file_builds_what_a_folders_import_left_out(server, options, tmp_path):
    import_until(server, options, "LOAD DATA", Unanswered()).failed("ServerLost", status=75)
    script = tmp_path / "t.sql"
    script.write_text("INSERT IGNORE INTO t VALUES (1, 1, 'x'), (2, 2, 'x');")
    from_file = ["-i", script, "-D", "copy", "--if-exists=replace"]
    headroom("import", server, *from_file).succeeded()
    assert indexes(server) == {"PRIMARY", "u", "it's", "plain"}
    assert server.query("SELECT id FROM copy.t") == [(1,)]


def test_rows_that_are_appended_meet_the_unique_keys(server, options, tmp_path):
    import_until(server, options, "LOAD DATA", Unanswered()).failed("ServerLost", status=75)
    (tmp_path / "t.csv").write_text("id,a,b\n-1,1,x\n-2,2,x\n")
    skipping = ["--table", "copy.t", "--if-exists", "append", "--if-duplicate", "skip"]
    headroom("import", server, "-i", tmp_path / "t.csv", *skipping).succeeded()
    assert server.query("SELECT id FROM copy.t WHERE id < 0") == [(-1,)]


def test_a_list_that_outlived_its_table_does_no_harm(server, dump, options):
    import_until(server, options, "LOAD DATA", Unanswered()).failed("ServerLost", status=75)
    server.execute("ALTER TABLE shop.t DROP INDEX `it's`, DROP b", "ALTER TABLE copy.t DROP b")
    headroom("dump", server, "-B", "shop", "-o", dump, "--restart").succeeded()
    result = headroom("import", server, *options, "--if-exists=truncate").succeeded()
    assert "lost a column of its index it's" in result.notes
    assert_same(server, "shop", server, "copy")


def test_a_table_that_another_made_after_a_kill_is_not_taken_for_ours(server, options):
    import_until(server, options, "CREATE TABLE `copy`", Refusal(1142, "denied")).failed(
        "AccessDenied"
    )
    server.execute("CREATE TABLE copy.t (id INT PRIMARY KEY, a INT, b VARCHAR(32))")
    headroom("import", server, *options).failed("TableExists", "copy.t")
    server.execute("ALTER TABLE copy.t ENGINE = MyISAM")
    appending = headroom("import", server, *options, "--if-exists=append")
    appending.failed("TableExists", "no transactions")


@pytest.mark.repeat(10)
def test_overlapping_attempts_leave_each_index_once(server, options):
    with ExitStack() as stack:
        rivals = [stack.enter_context(Running("import", server, *options)) for _ in range(3)]
        for rival in rivals:
            rival.result().succeeded()
    assert assert_same(server, "shop", server, "copy") == ROWS


@pytest.mark.parametrize("flavor", [MYSQL], indirect=True, ids=str)
@pytest.mark.parametrize("own", [[], ["--param=innodb_ddl_buffer_size=1048576"]])
def test_only_a_large_build_gets_a_larger_sort_buffer(server, dump, own):
    keys = ", ".join(f"KEY (b, {column})" for column in "acde")
    server.execute("CREATE DATABASE shop")
    for table, length in ("large", 250), ("small", 1):
        server.execute(
            f"CREATE TABLE shop.{table} (id INT PRIMARY KEY, b VARBINARY({length}),"
            f" a INT, c INT, d INT, e INT, {keys})",
            f"INSERT INTO shop.{table} (id, b)"
            f" SELECT n, RANDOM_BYTES({length}) FROM {samples.numbers(ROWS)}",
        )
    headroom("dump", server, "-o", dump).succeeded()
    seen = []

    def look(statement):
        if statement.startswith("SET SESSION innodb_ddl_buffer_size"):
            seen.append(statement.rpartition(" ")[2])
        elif statement.startswith("ALTER TABLE") and "ADD KEY" in statement:
            seen.append(statement.split("`")[3])

    with relaying(server, look) as port:
        options = ["-i", dump, "--rename", "shop=copy", "--threads=1", *own]
        headroom("import", through(port, server), *options).succeeded()
    large = ["large"] if own else ["4194304", "large", "DEFAULT"]
    assert [each for each in seen if "1048576" not in each] == [*large, "small"]
    assert_same(server, "shop", server, "copy")
