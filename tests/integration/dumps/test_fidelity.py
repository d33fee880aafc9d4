"""A dump restores what was there, also where the server prints it otherwise or would refuse it."""

import random

import pytest

from support.faults.proxy import Unanswered, relaying
from support.flavors import MARIADB, MYSQL
from support.headroom import account, headroom, manifest, through
from support.rows import assert_same, objects

TO_COPY = ["--rename", "shop=copy"]
on_mysql = pytest.mark.parametrize("flavor", [MYSQL], indirect=True, ids=str)
on_mariadb = pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)


@pytest.fixture
def copy(server, dump):
    """Runs statements in `shop`, and restores a dump of that as `copy`."""
    server.execute("CREATE DATABASE shop CHARACTER SET utf8mb4")

    def run(*statements, options=()):
        server.execute(*statements, database="shop")
        headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
        return headroom("import", server, "-i", dump, *TO_COPY, *options).succeeded()

    return run


@pytest.mark.parametrize("local_infile", [0, 1])
def test_an_empty_member_is_told_from_no_member(server, copy, local_infile):
    with server.default("local_infile", local_infile):
        copy(
            "SET sql_mode = ''",
            "CREATE TABLE t (e ENUM('', 'yes', '0'), s SET('a', '', '2'))",
            "INSERT INTO t VALUES (0, 0), (1, 2), (2, 3), (3, 6), (NULL, 4)",
            options=["--verify", "rows"],
        )
    assert assert_same(server, "shop", server, "copy") == 5


@on_mariadb
@pytest.mark.parametrize("local_infile", [0, 1])
@pytest.mark.parametrize("rows", ["(1, '')", "(1, ''), (2, ''), (3, REPEAT('x', 3 << 20))"])
def test_a_geometry_that_was_added_to_rows_stays_empty(server, copy, local_infile, rows):
    with server.default("local_infile", local_infile):
        copy(
            "CREATE TABLE t (id INT PRIMARY KEY, b LONGBLOB)",
            f"INSERT INTO t VALUES {rows}",
            "ALTER TABLE t ADD g POINT NOT NULL, ADD h POINT",
            "UPDATE t SET g = POINT(1, 2) WHERE id = 2",
            options=["--verify", "rows"],
        )
    assert assert_same(server, "shop", server, "copy") == rows.count("(") - rows.count("REPEAT")


def test_a_comment_keeps_its_backslashes_in_a_mode_without_escapes(server, copy):
    comment = "COMMENT 'it''s\nin C:\\'"
    copy(
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES'",
        f"CREATE PROCEDURE p() {comment} CREATE TABLE t (n INT COMMENT 'a\\b')",
        "CREATE FUNCTION p() RETURNS INT NO SQL COMMENT 'D:\\' RETURN 1",
        "CREATE FUNCTION m() RETURNS ENUM('a\\b', 'it''s') NO SQL RETURN 'a\\b'",
        "CREATE PROCEDURE q() CREATE TABLE t (n INT COMMENT 'a\\b')",
        f"CREATE EVENT e ON SCHEDULE AT '2037-01-01' DISABLE {comment} DO DO 1",
    )
    assert objects(server, "copy") == objects(server, "shop")


EMOJI = [
    "CREATE TABLE t (id INT, e ENUM('ok', 'why?', 'a👍', 'b👎') NOT NULL DEFAULT 'b👎',"
    " s SET('x', '👍') DEFAULT '👍', v VARCHAR(9) NOT NULL DEFAULT 'é👍?' COMMENT 'so?',"
    " w ENUM('👍') CHARACTER SET utf16, b ENUM(x'ff80', 'a') CHARACTER SET binary)",
    "INSERT INTO t VALUES (1, 'a👍', 'x,👍', '', 1, 1)",
]


def test_members_and_defaults_keep_characters_that_the_server_does_not_print(server, copy, dump):
    copy(*EMOJI)
    for database in ("shop", "copy"):
        server.execute(
            "INSERT INTO t (id) VALUES (2)", "INSERT INTO t (e) VALUES (2)", database=database
        )
    assert server.query("SELECT e, s, v FROM copy.t WHERE id = 2") == [("b👎", "👍", "é👍?")]
    assert assert_same(server, "shop", server, "copy") == 3
    headroom("restore-test", server, "-i", dump).succeeded()


@on_mysql
def test_a_member_that_the_account_cannot_read_makes_the_dump_partial(server, dump):
    server.execute("CREATE DATABASE shop CHARACTER SET utf8mb4")
    server.execute(
        "CREATE TABLE used (e ENUM('?', 'a👍'))",
        "INSERT INTO used VALUES (1), (2)",
        "CREATE TABLE unused (e ENUM('ok', '👍'))",
        database="shop",
    )
    options = ["-B", "shop", "-o", dump, "--omit", "triggers,routines,events"]
    with account(server, "SELECT ON shop.*") as reader:
        headroom("dump", reader, *options).partial("shop.unused", "CREATE TEMPORARY TABLES")
    assert [omission["name"] for omission in manifest(dump)["omissions"]] == ["shop.unused"]
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    assert server.query("SELECT e FROM copy.used") == [("?",), ("a👍",)]


@on_mysql
@pytest.mark.parametrize("local_infile", [0, 1])
def test_json_keeps_its_decimals(server, copy, local_infile):
    documents = [
        "JSON_OBJECT('a\"b', JSON_ARRAY(1, 12345678901234567.891, 0.1e0), 'price', 1.50)",
        "CAST(123456789012345678901234567890 AS JSON)",
        "JSON_ARRAY(100000000000000000000000.0, -1000000000000000.0, 1e15, 1e23)",
        "JSON_ARRAY('12345678901234567.891', 0.30000000000000004e0, 1e300, 100.0)",
        "JSON_OBJECT('a', REPEAT('x', 3 << 20), 'z', -0.10000000000000000001)",
        "JSON_OBJECT('a', REPEAT('y', 10 << 20), 'z', 1.00000000000000000001)",
    ]
    with server.default("local_infile", local_infile):
        copy(
            "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, j JSON, k JSON)",
            *(f"INSERT INTO t (j, k) VALUES ({each}, JSON_ARRAY(2.00))" for each in documents),
        )
    assert "12345678901234567.891" in server.value("SELECT j FROM copy.t WHERE id = 1")
    assert assert_same(server, "shop", server, "copy") == len(documents)


@on_mysql
@pytest.mark.parametrize("local_infile", [0, 1])
def test_json_keeps_its_doubles(server, copy, local_infile):
    rng = random.Random(1)

    def double():
        number = rng.uniform(-1, 1) * 10.0 ** rng.choice(
            [rng.randint(-20, 20), rng.randint(-320, 308)]
        )
        return f"{number:.{rng.choice([1, 14, 15, 16])}e}"

    arrays = [", ".join(double() for _ in range(size)) for size in [1] * 3000 + [5000] * 4]
    rows = ", ".join(f"({i}, JSON_ARRAY({array}))" for i, array in enumerate(arrays))
    with server.default("local_infile", local_infile):
        copy("CREATE TABLE t (id INT PRIMARY KEY, j JSON)", f"INSERT INTO t VALUES {rows}")
    same = "SELECT COUNT(*) FROM shop.t a JOIN copy.t b USING (id) WHERE a.j = b.j"
    assert server.value(same) == assert_same(server, "shop", server, "copy") == len(arrays)


@pytest.mark.parametrize("local_infile", [0, 1])
def test_a_generated_column_may_adjust_its_values(server, copy, local_infile):
    rows = ", ".join(["('n/a and more')", "('300')"] * 1000)
    with server.default("local_infile", local_infile):
        copy(
            "SET sql_mode = ''",
            "CREATE TABLE t (s VARCHAR(20), n TINYINT AS (s), short VARCHAR(3) AS (s),"
            " sum INT AS (s + 1) STORED)",
            f"INSERT INTO t (s) VALUES {rows}",
        )
    assert assert_same(server, "shop", server, "copy") == 2000


@pytest.mark.parametrize("local_infile", [0, 1])
def test_a_check_or_an_index_may_warn_of_its_rows(server, copy, local_infile):
    index = ", KEY ((CAST(s AS SIGNED))), KEY ((CAST(s AS DATE)))" if server.flavor == MYSQL else ""
    rows = ", ".join(["('7 apples')"] * 2000)
    with server.default("local_infile", local_infile):
        copy(
            "SET sql_mode = ''",
            "CREATE TABLE checked (s VARCHAR(20), CHECK (s > 0))",
            f"CREATE TABLE indexed (s VARCHAR(20), d DATE AS (DATE(s)) STORED {index})",
            f"INSERT INTO checked VALUES {rows}",
            f"INSERT INTO indexed (s) VALUES {rows}",
        )
    assert assert_same(server, "shop", server, "copy") == 4000


@pytest.mark.parametrize(
    ("local_infile", "option"), [(0, "--content=data"), (1, "--if-exists=append")]
)
def test_a_table_that_is_there_may_round_only_what_it_generates(server, dump, local_infile, option):
    gross = ", ".join(f"gross{i} DECIMAL(8, 2) AS (net * 1.19) STORED" for i in range(17))
    for database, scale in {"shop": 2, "copy": 2, "coarse": 1}.items():
        server.execute(
            f"CREATE DATABASE {database}",
            f"CREATE TABLE {database}.t (net DECIMAL(8, {scale}), {gross})",
        )
    # The one value that would change comes after more notes than a server lists.
    server.execute("INSERT INTO shop.t (net) VALUES " + "(9.9), " * 5000 + "(9.99)")
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    grants = [f"ALL ON {database}.*" for database in ("copy", "coarse", "_headroom")]
    with server.default("local_infile", local_infile), account(server, *grants) as owner:
        headroom("import", owner, "-i", dump, *TO_COPY, option).succeeded()
        coarse = headroom("import", owner, "-i", dump, "--rename=shop=coarse", option)
    coarse.failed("RowRejected", "net")
    assert assert_same(server, "shop", server, "copy") == 5001


def test_tidb_may_round_a_generated_column(tidb, dump, tmp_path):
    table = "CREATE TABLE t (net DECIMAL(8, 2), gross DECIMAL(8, 2) AS (net * 1.19) STORED);"
    (tmp_path / "t.sql").write_text(f"{table} INSERT INTO t (net) VALUES (9.99), (9.985);")
    (tmp_path / "t.csv").write_text("net\n" + "9.99\n" * 2000)
    headroom("import", tidb, "-i", tmp_path / "t.sql", "-D", "shop").succeeded()
    more = ["--table=shop.t", "--if-exists=append"]
    headroom("import", tidb, "-i", tmp_path / "t.csv", *more).succeeded()
    assert tidb.query("SELECT COUNT(*) FROM shop.t WHERE net = 9.99 AND gross = 11.89") == [(2002,)]
    headroom("dump", tidb, "-B", "shop", "-o", dump).succeeded()
    headroom("import", tidb, "-i", dump, *TO_COPY).succeeded()
    assert assert_same(tidb, "shop", tidb, "copy") == 2002

    tidb.execute("CREATE DATABASE coarse")
    tidb.execute(table.replace("2", "1", 1), database="coarse")
    coarse = headroom("import", tidb, "-i", dump, "--rename=shop=coarse", "--content=data")
    coarse.failed("RowRejected")


@pytest.mark.parametrize("local_infile", [0, 1])
def test_a_float_may_stand_at_the_end_of_its_range(server, copy, local_infile):
    with server.default("local_infile", local_infile):
        copy(
            "SET sql_mode = ''",
            "CREATE TABLE t (a FLOAT(10, 2), b FLOAT(8, 3), c FLOAT(30, 0), d FLOAT(5, 2), e FLOAT,"
            " f FLOAT(60, 2), g FLOAT(9, 9))",
            "INSERT INTO t VALUES "
            + ", ".join(f"({', '.join([value] * 7)})" for value in ["1e99", "-1e99", "0.5"]),
            options=["--verify", "rows"],
        )
    assert assert_same(server, "shop", server, "copy") == 3


def check_sequences_before_their_start(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE SEQUENCE shop.cycled START 8 MINVALUE 1 MAXVALUE 9 NOCACHE CYCLE",
        "DO " + ", ".join(["NEXTVAL(shop.cycled)"] * 4),
        "CREATE SEQUENCE shop.down START 50 MINVALUE 1 MAXVALUE 99 INCREMENT -1 NOCACHE",
        "ALTER SEQUENCE shop.down RESTART WITH 70",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    values = "SELECT NEXTVAL({0}.cycled), NEXTVAL({0}.down)"
    assert server.query(values.format("copy")) == server.query(values.format("shop")) == [(3, 70)]


def test_a_sequence_may_stand_before_its_start(mariadb, dump):
    check_sequences_before_their_start(mariadb, dump)


def test_a_sequence_of_tidb_may_stand_before_its_start(tidb, dump):
    check_sequences_before_their_start(tidb, dump)


@pytest.mark.parametrize("options", [[], ["--enable-events"]])
def test_an_event_whose_time_has_passed_is_kept_disabled(server, copy, dump, options):
    result = copy(
        "SET timestamp = 1000000000",
        "CREATE EVENT once ON SCHEDULE AT '2002-01-01' DISABLE DO DO 1",
        "CREATE EVENT daily ON SCHEDULE EVERY 1 DAY ENDS '2002-01-01' DISABLE DO DO 1",
        options=options,
    )
    assert "copy.once has passed" in result.notes
    assert objects(server, "copy") == objects(server, "shop") != {}
    states = "SELECT DISTINCT STATUS, ON_COMPLETION FROM information_schema.EVENTS"
    assert server.query(states) == [("DISABLED", "NOT PRESERVE")]
    for choice in ("replace", "swap"):
        server.execute("ALTER EVENT copy.once ON SCHEDULE AT '2037-01-01' ENABLE DO DO 2")
        again = [f"--run-id={choice}", f"--if-exists={choice}"]
        headroom("import", server, "-i", dump, *TO_COPY, *again).succeeded()
        assert objects(server, "copy") == objects(server, "shop")
        assert server.query(states) == [("DISABLED", "NOT PRESERVE")]


def check_generated_times(server, dump):
    columns = """(at TIMESTAMP NULL, later DATETIME AS (at) STORED, day DATE AS (at) STORED,
        hour INT AS (HOUR(at)) VIRTUAL, half INT AS (hour / 2) STORED,
        year CHAR(9) AS (CONCAT(YEAR(at), '!')) STORED)"""
    for table, zone in {"utc": "+00:00", "east": "+05:00"}.items():
        server.execute(
            f"SET time_zone = '{zone}'",
            f"CREATE TABLE shop.{table} {columns}",
            f"INSERT INTO shop.{table} (at) VALUES (NULL), ('2020-01-01 03:00')",
        )
    result = headroom("dump", server, "-B", "shop", "-o", dump / "partial")
    result.partial("shop.east", "later, day, half", "GeneratedValues")
    assert [omission["name"] for omission in manifest(dump / "partial")["omissions"]] == [
        "shop.east"
    ]
    headroom(
        "dump", server, "-B", "shop", "-o", dump / "whole", "--omit=GeneratedValues"
    ).succeeded()


def test_values_generated_in_another_time_zone_make_the_dump_partial(server, tmp_path):
    server.execute("CREATE DATABASE shop")
    check_generated_times(server, tmp_path)


def test_values_generated_in_another_time_zone_make_a_dump_of_tidb_partial(tidb, tmp_path):
    tidb.execute("CREATE DATABASE shop")
    check_generated_times(tidb, tmp_path)


@on_mysql
def test_an_archive_table_takes_its_ids(server, copy):
    copy(
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY) ENGINE = ARCHIVE",
        "INSERT INTO t VALUES (1), (7)",
    )
    assert assert_same(server, "shop", server, "copy") == 2


@on_mysql
def test_a_target_that_generates_keys_adds_none(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (a INT AUTO_INCREMENT, KEY (a))",
        "CREATE TABLE shop.u (a INT)",
        "INSERT INTO shop.t VALUES (5)",
    )
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    with server.default("sql_generate_invisible_primary_key", 1):
        headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    assert assert_same(server, "shop", server, "copy") == 1


@on_mariadb
def test_a_row_that_was_never_checked_is_restored_but_not_appended(server, copy, dump):
    copy(
        "CREATE TABLE t (a INT CHECK (a > 0))",
        "SET check_constraint_checks = 0",
        "INSERT INTO t VALUES (-1)",
    )
    assert assert_same(server, "shop", server, "copy") == 1
    again = ["--if-exists", "append", "--run-id", "2"]
    headroom("import", server, "-i", dump, *TO_COPY, *again).failed("RowRejected", "CONSTRAINT")


@on_mariadb
@pytest.mark.parametrize("local_infile", [0, 1])
def test_earlier_rows_and_periods_are_restored(server, copy, dump, local_infile):
    period = "since TIMESTAMP(6) AS ROW START, till TIMESTAMP(6) AS ROW END"
    changes = ["INSERT INTO {} (id, n) VALUES (1, 1), (2, 2)", "UPDATE {} SET n = 3 WHERE id = 1"]
    changes += ["DELETE FROM {} WHERE id = 2"]
    with server.default("local_infile", local_infile):
        copy(
            f"CREATE TABLE named (id INT PRIMARY KEY, {period}, n INT,"
            " PERIOD FOR SYSTEM_TIME (since, till)) WITH SYSTEM VERSIONING",
            "CREATE TABLE hidden (id INT PRIMARY KEY, n INT) WITH SYSTEM VERSIONING",
            *(
                statement
                for step, change in enumerate(changes)
                for statement in (
                    f"SET timestamp = {1_500_030_000 + step}.5",
                    change.format("named"),
                    change.format("hidden"),
                )
            ),
            options=["--verify", "rows"],
        )
    assert manifest(dump)["requiredFeatures"] == ["history"]
    for table, start, end in [("named", "since", "till"), ("hidden", "row_start", "row_end")]:
        rows = f"SELECT id, n, {start}, {end} FROM {{}}.{table} FOR SYSTEM_TIME ALL ORDER BY 1, 2"
        assert len(server.query(rows.format("shop"))) == 3
        assert server.query(rows.format("copy")) == server.query(rows.format("shop"))
    assert assert_same(server, "shop", server, "copy") == 2

    headroom("dump", server, "-B", "shop", "-o", dump, "--restart", "--omit=history").succeeded()
    assert "requiredFeatures" not in manifest(dump)
    headroom("import", server, "-i", dump, "--rename=shop=now", "--verify=rows").succeeded()
    assert server.value("SELECT COUNT(*) FROM now.hidden FOR SYSTEM_TIME ALL") == 1


@on_mariadb
def test_a_row_that_was_never_current_stops_no_restore(server, copy):
    copy(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT) WITH SYSTEM VERSIONING",
        "REPLACE INTO t VALUES (1, 1), (1, 2)",
        "UPDATE t SET n = 3",
        options=["--verify", "rows"],
    )
    assert server.query("SELECT n FROM copy.t FOR SYSTEM_TIME ALL ORDER BY n") == [(2,), (3,)]


def test_objects_keep_the_character_set_of_their_client(server, copy, dump):
    copy(
        "CREATE TABLE t (s VARCHAR(9))",
        "SET NAMES latin1",
        "CREATE VIEW v AS SELECT _utf8mb4'é' a, 'é' b",
        "CREATE FUNCTION f() RETURNS CHAR(9) DETERMINISTIC RETURN CONCAT(_utf8mb4'é', 'é')",
        "SET NAMES utf8mb3",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.s = 'é'",
    )
    assert server.query("SELECT * FROM copy.v") == [("é", "Ã©")]
    assert server.value("SELECT copy.f()") == server.value("SELECT shop.f()")
    for catalog in ["VIEWS WHERE TABLE", "ROUTINES WHERE ROUTINE", "TRIGGERS WHERE TRIGGER"]:
        charset = f"SELECT CHARACTER_SET_CLIENT FROM information_schema.{catalog}_SCHEMA = %s"
        assert server.value(charset, "copy") == server.value(charset, "shop") != "utf8mb4"
    headroom("restore-test", server, "-i", dump).succeeded()


def collations(server):
    return server.query(
        "SELECT DATABASE_COLLATION, DEFAULT_COLLATION_NAME FROM information_schema.ROUTINES JOIN"
        " information_schema.SCHEMATA ON SCHEMA_NAME = 'copy' WHERE ROUTINE_SCHEMA = 'copy'"
    )


def test_a_routine_keeps_its_databases_earlier_collation_through_a_kill(server, copy, dump):
    copy(
        "CREATE TABLE t (a INT)",
        "ALTER DATABASE shop COLLATE latin1_swedish_ci",
        "CREATE PROCEDURE p(x VARCHAR(9)) SELECT x",
        "ALTER DATABASE shop COLLATE utf8mb4_bin",
    )
    assert collations(server) == [("latin1_swedish_ci", "utf8mb4_bin")]

    server.execute("DROP DATABASE copy")
    options = ["-i", dump, *TO_COPY, "--run-id", "2", "--max-attempts", "1"]
    with relaying(server, lambda sql: Unanswered() if " PROCEDURE " in sql else None) as port:
        headroom("import", through(port, server), *options).failed("ServerLost", status=75)
    headroom("import", server, *options).succeeded()
    assert collations(server) == [("latin1_swedish_ci", "utf8mb4_bin")]


def test_views_on_views_restore_without_their_definer(server, dump):
    with account(server, "ALL ON shop.*"):
        server.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT)")
        for view, source in [("m", "t"), ("z", "m"), ("a", "z")]:
            server.execute(
                f"CREATE DEFINER = worker VIEW shop.{view} AS SELECT id FROM shop.{source}"
            )
        headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    assert "'worker'" in headroom("import", server, "-i", dump, *TO_COPY).succeeded().notes
    assert objects(server, "copy") == objects(server, "shop")

    # This is cut off while the innermost view has its invoker's rights.
    server.execute("DROP DATABASE copy")
    options = ["-i", dump, *TO_COPY, "--run-id", "2", "--max-attempts", "1"]

    def decide(sql):
        return Unanswered() if "INVOKER" in sql and "VIEW `copy`.`m`" in sql else None

    with relaying(server, decide) as port:
        headroom("import", through(port, server), *options).failed("ServerLost", status=75)
    headroom("import", server, *options).succeeded()
    assert objects(server, "copy") == objects(server, "shop")
