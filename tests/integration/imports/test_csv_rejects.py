"""One run finds all of a CSV file's bad rows, and can set them aside."""

import hashlib
import random
import time
from functools import partial

import pytest

from support.faults.proxy import Unanswered, relaying
from support.flavors import MARIADB, MYSQL
from support.headroom import Running, headroom, through
from support.processes import wait_until

TABLE = """CREATE TABLE shop.t (id INT PRIMARY KEY, n INT CHECK (n < 1000), s VARCHAR(200) UNIQUE,
    j JSON, t MEDIUMTEXT) CHARACTER SET utf8mb4"""
UNREADABLE = {4: "3,many,c,,", 6: '5,"a ""b""",e', 9: f"8,1,{'x' * 201},,"}
REFUSED = {5: "1,1,again,,", 7: "6,1000,f,,", 11: "10,1,j,{,"}


def text_of(number):
    return hashlib.sha512(str(number).encode()).hexdigest()


@pytest.fixture
def options(server, tmp_path):
    """Writes a file whose line N has the id N - 1, but for `bad` lines, and returns its options."""
    server.execute("CREATE DATABASE shop", TABLE)

    def write(rows, bad):
        lines = (bad.get(n + 1, f"{n},{n % 7},{text_of(n)},,") for n in range(1, rows + 1))
        (tmp_path / "t.csv").write_text("\n".join(["id,n,s,j,t", *lines, ""]))
        return ["-i", tmp_path / "t.csv", "--table", "shop.t"]

    return write


def ids(server):
    return [number for (number,) in server.query("SELECT id FROM shop.t ORDER BY id")]


def rejects(server, result):
    query = result.outcome["message"].partition("see them with: ")[2].rstrip(".")
    return {line: (problem, cells) for line, problem, cells in server.query(query)}


def test_a_dry_run_lists_every_bad_row(server, options):
    server.execute(f"INSERT INTO shop.t (id, s) VALUES (100, '{text_of(11)}')")
    file = options(12, UNREADABLE | REFUSED)
    result = headroom("import", server, *file, "--dry-run", "--if-exists", "append")
    result.failed("RowRejected", "t.csv, line 4", "7 rows are bad, at the lines 4, 5, 6, 7, 9, 11")
    for line in [*UNREADABLE, *REFUSED, 12]:
        assert f"t.csv, line {line}: " in result.stdout + result.stderr
    assert "_headroom_trial" not in result.stdout + result.stderr
    allowed = ["--dry-run", "--if-exists", "truncate", "--max-rejects", "6"]
    result = headroom("import", server, *file, *allowed).succeeded()
    assert "set aside 6 bad rows" in result.outcome["message"]
    assert ids(server) == [100]


def test_unreadable_rows_are_all_named_before_any_change(server, options):
    file = options(12, UNREADABLE)
    headroom("import", server, *file).failed("RowRejected", "lines 4, 6", "--max-rejects")
    headroom("import", server, *file, "--max-rejects", "2").failed("RowRejected", "allows 2")
    assert ids(server) == []


@pytest.mark.parametrize("local_infile", [0, 1])
def test_bad_rows_are_set_aside_with_their_lines(server, options, local_infile):
    wide = {12: f"2,1,wide,,{'w' * (3 << 20)}", 3: f"2,1,long,,{'w' * (1 << 21)}"}
    file = options(12, UNREADABLE | REFUSED | wide)
    with server.default("local_infile", local_infile):
        result = headroom("import", server, *file, "--max-rejects", "7").succeeded()
    assert ids(server) == [1, 2, 7, 9, 12]
    assert result.outcome["progress"]["rows"] == 5
    found = rejects(server, result)
    assert set(found) == {*UNREADABLE, *REFUSED, 12}
    assert found[6][1] == '"5","a ""b""","e"' and "3 cells" in found[6][0]
    assert found[5][1].startswith('"1","1","again"') and "Duplicate" in found[5][0]


def test_duplicates_are_no_rejects_where_they_are_to_be_skipped(server, options):
    file = [*options(12, REFUSED), "--if-exists", "append", "--if-duplicate", "skip"]
    result = headroom("import", server, *file, "--max-rejects", "2").succeeded()
    assert "set aside 2 bad rows" in result.outcome["message"]
    assert "9 inserted, 0 updated, 1 skipped" in result.outcome["message"]


@pytest.mark.usually("mariadb")
def test_a_failure_names_its_lines_and_the_rows_that_are_in(server, options):
    bad = {50_000: f"49999,1,{text_of(70_000 - 9)},,", 50_010: "1,1,again,,"}
    file = [*options(70_000, bad), "--memory-limit", "64Mi"]
    result = headroom("import", server, *file).failed("RowRejected", "line 50010", "Duplicate")
    loaded = ids(server)
    assert loaded == list(range(1, len(loaded) + 1)) and 30_000 < len(loaded) < 50_000
    assert f"has loaded {len(loaded)} of the file's 70000 rows" in result.outcome["message"]

    # Of two rows with one key, the later is the bad one, whichever a session sent first.
    result = headroom("import", server, *file, "--max-rejects", "2").succeeded()
    assert set(rejects(server, result)) == {50_010, 70_000 - 8}
    assert len(ids(server)) == 70_000 - 2


def test_a_lost_reply_sets_no_row_aside_twice(server, options):
    file = [*options(12, REFUSED), "--max-attempts", "1", "--max-rejects", "3"]
    seen = []

    def decide(statement):
        seen.append(statement)
        has_sifted = any("ROLLBACK TO" in each for each in seen)
        return Unanswered() if has_sifted and statement == "COMMIT" else None

    with relaying(server, decide) as port:
        headroom("import", through(port, server), *file).failed("ServerLost", status=75)
    wait_until(lambda: ids(server), "the commit")
    headroom("import", server, *file[:-2]).failed("RowRejected", "set aside 3 bad rows already")
    result = headroom("import", server, *file).succeeded()
    assert (len(rejects(server, result)), len(ids(server))) == (3, 9)


@pytest.mark.repeat(10)
@pytest.mark.usually("mariadb")
def test_several_sessions_load_one_file_exactly_once(server, options):
    server.execute(
        "DROP TABLE shop.t", "CREATE TABLE shop.t (id INT, n INT, s TEXT, j JSON, t TEXT)"
    )
    file = [*options(150_000, {}), "--memory-limit", "64Mi"]
    count = "SELECT COUNT(*) FROM shop.t"

    def has_grown(before):
        return server.value(count) > before

    for _ in range(2):
        before = server.value(count)
        with Running("import", server, *file) as running:
            wait_until(partial(has_grown, before), "rows", interval=0.001)
            time.sleep(random.uniform(0, 0.05))
            running.process.kill()
    result = headroom("import", server, *file).succeeded()
    assert result.outcome["plan"]["threads"] > 1
    assert ids(server) == list(range(1, 150_001))


def test_ids_that_the_server_gives_follow_the_file(server, options):
    server.execute("ALTER TABLE shop.t MODIFY id BIGINT NOT NULL, DROP PRIMARY KEY, ADD k SERIAL")
    headroom("import", server, *options(40_000, {}), "--memory-limit", "64Mi").succeeded()
    assert server.query("SELECT id FROM shop.t ORDER BY k") == [(n,) for n in range(1, 40_001)]


def test_a_row_that_the_files_conventions_make_good_is_loaded(server, tmp_path):
    server.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT, a CHAR(2), b TEXT)")
    (tmp_path / "t.csv").write_text('"id","a","b"\n"1","NULL","x"\n"2","y","NULL"\n')
    file = ["-i", tmp_path / "t.csv", "--table", "shop.t", "--null-text", "NULL"]
    headroom("import", server, *file, "--max-rejects", "9").succeeded()
    assert server.query("SELECT * FROM shop.t") == [(1, None, "x"), (2, "y", None)]


@pytest.fixture
def load(server, tmp_path):
    server.execute("CREATE DATABASE shop")

    def run(lines, *options):
        (tmp_path / "t.csv").write_text("\n".join(map(str, lines)))
        return headroom("import", server, "-i", tmp_path / "t.csv", "--table", "shop.t", *options)

    return run


NUMBERED = "CREATE TABLE shop.t (id SMALLINT AUTO_INCREMENT PRIMARY KEY, n INT UNIQUE)"


def test_the_search_for_a_bad_row_uses_up_few_ids(server, load):
    server.execute(NUMBERED)
    lines = ["n", *range(12_000), 1]
    load(lines, "--dry-run").failed("RowRejected", "line 12002", "Duplicate")
    load(lines).failed("RowRejected", "line 12002", "Duplicate")
    load(lines, "--max-rejects", "1").succeeded()
    assert server.query("SELECT n FROM shop.t ORDER BY id") == [(n,) for n in range(12_000)]


def test_the_servers_ids_have_no_gaps(server, load):
    server.execute(NUMBERED)
    load(["n", *range(20_000)]).succeeded()
    server.execute("INSERT INTO shop.t () VALUES ()")
    assert ids(server) == list(range(1, 20_002))


@pytest.mark.parametrize("choice", ["skip", "update"])
def test_a_row_without_an_id_is_not_taken_for_a_later_one(server, load, choice):
    server.execute(NUMBERED, "INSERT INTO shop.t VALUES (1, 1), (2, 2)")
    options = ["--if-exists", "append", "--if-duplicate", choice]
    load(["id,n", ",7", "3,8"], *options).failed("UnsupportedDump", "line 3", "to the end")
    load(["id,n", "1,1", ",7", "2,2", ",8"], *options).succeeded()
    assert server.query("SELECT n FROM shop.t ORDER BY id") == [(1,), (2,), (7,), (8,)]


def test_a_dry_run_has_the_ids_and_keys_that_the_server_would_give(server, load):
    server.execute(
        NUMBERED,
        "ALTER TABLE shop.t ADD s CHAR(1), ADD tenant INT DEFAULT 1, ADD UNIQUE (tenant, s),"
        " ADD half INT AS (n DIV 2) STORED, ADD UNIQUE (half)",
        "INSERT INTO shop.t (n, s) VALUES (2, 'a')",
    )
    options = ["--if-exists", "append", "--dry-run"]
    load(["id,n,s", ",4,b"], *options).succeeded()
    load(["id,n,s", ",3,b", ",6,a", ",8,c"], *options).failed("RowRejected", "the lines 2, 3,")


SIGNAL = """CREATE TRIGGER shop.g BEFORE INSERT ON shop.t FOR EACH ROW IF NEW.s = '4711' THEN
    SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = NEW.s, MYSQL_ERRNO = 30001; END IF"""


@pytest.mark.parametrize("flavor", [MYSQL], indirect=True, ids=str)
@pytest.mark.parametrize(
    ("change", "good", "bad"),
    [
        ("ADD g JSON AS (s->'$.a')", "1", "x4711"),
        ("ADD g BIGINT AS (CAST(s AS UNSIGNED) - 5000)", "5000", "4711"),
        ("ADD g BINARY(16) AS (UUID_TO_BIN(s)) STORED", "0" * 32, "4711"),
        ("ADD g POINT AS (ST_SRID(POINT(s, s), 4326)) STORED", "1", "4711"),
        ("ADD g JSON AS (s), ADD KEY ((CAST(g AS SIGNED ARRAY)))", "[1]", "[[4711]]"),
        (SIGNAL, "1", "4711"),
        (SIGNAL.replace("45000", "HY000"), "1", "4711"),
        (SIGNAL.replace("45000", "23000").replace("30001", "1452"), "1", "4711"),
    ],
)
def test_any_refusal_of_a_value_is_one_rows(server, load, change, good, bad):
    server.execute("CREATE TABLE shop.t (s TEXT)")
    server.execute(change if "SIGNAL" in change else f"ALTER TABLE shop.t {change}")
    load(["s", good, bad, good]).failed("RowRejected", "line 3")
    result = load(["s", good, bad, good], "--max-rejects", "1").succeeded()
    assert list(rejects(server, result)) == [3]
    assert server.query("SELECT s FROM shop.t") == [(good,), (good,)]


@pytest.mark.usually("mariadb")
def test_counts_leave_out_the_rows_that_were_set_aside(server, options):
    file = [*options(70_000, {10: "1,1,a,,", 69_000: "1,1,b,,"}), "--memory-limit", "64Mi"]
    result = headroom("import", server, *file, "--max-rejects", "1").failed("RowRejected")
    assert f"has loaded {len(ids(server))} of" in result.outcome["message"]
    headroom("import", server, *file, "--max-rejects", "1", "--dry-run").failed(
        "RowRejected", "That makes 2 bad rows"
    )
    for _ in range(2):
        result = headroom("import", server, *file, "--max-rejects", "2").succeeded()
        assert "69998 rows" in result.outcome["message"]
        assert len(rejects(server, result)) == 2
    assert "69998 rows" in headroom("import", server, *file).succeeded().outcome["message"]


def test_a_failure_counts_the_rows_of_a_table_without_transactions(server, load):
    server.execute("CREATE TABLE shop.t (id INT PRIMARY KEY) ENGINE = MyISAM")
    result = load(["id", 1, 2, 2, 3]).failed("RowRejected")
    assert f"now holds {len(ids(server))} rows" in result.outcome["message"]


def test_a_footer_hides_no_row_of_totals(server, load):
    server.execute("CREATE TABLE shop.t (s TEXT, n INT)")
    lines = ["s,n", "a,1", "Total,1", "Printed on Monday"]
    load(lines, "--max-rejects", "1").failed("UnsupportedDump", "line 3", "totals")


@pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)
@pytest.mark.parametrize(
    ("rows", "counts"),
    [
        (["1,1"], "0 inserted, 1 updated, 0 skipped"),
        # The server keeps an earlier version even of a row that stays the same.
        (["1,1", "2,0", "3,0"], "1 inserted, 2 updated, 0 skipped"),
    ],
)
def test_updates_of_a_table_with_history_are_counted(server, load, rows, counts):
    server.execute(
        "CREATE TABLE shop.t (id INT PRIMARY KEY, n INT) WITH SYSTEM VERSIONING",
        "INSERT INTO shop.t VALUES (1, 0), (2, 0)",
    )
    result = load(["id,n", *rows], "--if-exists", "append", "--if-duplicate", "update")
    assert counts in result.succeeded().outcome["message"]
    versions = server.value("SELECT COUNT(*) FROM shop.t FOR SYSTEM_TIME ALL")
    assert versions == 2 + len(rows)
