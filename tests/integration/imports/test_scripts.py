"""A script gives what the mysql client gives, whether it is regrouped or runs as written."""

import pytest

from support.flavors import MARIADB
from support.headroom import Running, headroom
from support.processes import wait_until
from support.rows import assert_same, objects

IDS = "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT)"
FAMILY = """CREATE TABLE p (id INT PRIMARY KEY);
    CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
    INSERT INTO p VALUES (1); INSERT INTO c VALUES (1);"""
TAGS = "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, s CHAR(1) UNIQUE)"
LOG = f"{IDS}; CREATE TABLE l (n INT); CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW"
WRITER = f"""{IDS};\nDELIMITER //\nCREATE FUNCTION f() RETURNS INT DETERMINISTIC
    BEGIN INSERT INTO t VALUES (1, 1); RETURN 1; END//\nDELIMITER ;\n"""
REGROUPED = {
    "delete": f"{IDS} AUTO_INCREMENT=100; DELETE FROM t; INSERT INTO t VALUES (1, 1);",
    "ids": f"""{IDS}; INSERT INTO t VALUES (1, 1); INSERT INTO t VALUES (NULL, 2);
        INSERT INTO t VALUES (0, 3); INSERT INTO t VALUES (9, 4); INSERT INTO t (n) VALUES (5);""",
    "heidisql": f"""SET @OLD=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO'; {IDS};
        INSERT INTO t VALUES (0, 1); /*!40101 SET SQL_MODE=IFNULL(@OLD, '') */;""",
    "old mysqldump": f"-- MySQL dump 10.9\n{IDS}; INSERT INTO t VALUES (1, 1);",
    "continued": "CREATE TABLE t (d DATE); INSERT INTO t \\\n VALUES ('1962/2/18');",
    "rounding": """CREATE TABLE t (s CHAR(3), net DECIMAL(8,2),
        gross DECIMAL(8,2) AS (net * 1.19) STORED);
        INSERT INTO t (s, net) VALUES (N'abc', 9.985);""",
    "lax": """SET sql_mode=''; CREATE TABLE t (n INT, s CHAR(1) NOT NULL);
        INSERT INTO t (n) VALUES (1); INSERT INTO t VALUES (2, 'long');""",
    "lax alter": """SET sql_mode=''; CREATE TABLE t (s CHAR(4));
        INSERT INTO t VALUES (NULL), ('long'); ALTER TABLE t MODIFY s CHAR(1) NOT NULL;""",
    "skipped ids": f"""{TAGS}; INSERT IGNORE INTO t (s) VALUES ('a');
        INSERT IGNORE INTO t (s) VALUES ('a'); INSERT IGNORE INTO t (s) VALUES ('b'), ('b'), ('c');
        INSERT IGNORE INTO t (s) VALUES ('d');""",
    "trigger": f"""{LOG} INSERT INTO l VALUES (REPLACE(NEW.id, 1, 3));
        CREATE TRIGGER h AFTER DELETE ON t FOR EACH ROW DELETE FROM l;
        INSERT INTO t VALUES (1, 1);""",
    "drop index": """CREATE TABLE t (n INT); CREATE UNIQUE INDEX i ON t (n); DROP INDEX i ON t;
        INSERT IGNORE INTO t VALUES (1), (1);""",
    "go": f"{IDS}\\g SHOW TABLES\\G\nINSERT INTO t VALUES (1, 1)\\G INSERT INTO t VALUES (2, 2);",
    "spellings of ids": f"""SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; {IDS};
        INSERT INTO t VALUES (0, 1); INSERT INTO t VALUES (NULL, 1); INSERT INTO t VALUES ("5", 1);
        INSERT INTO t VALUES (NULL, 1); INSERT INTO t VALUES (007, 1);
        INSERT INTO t VALUES (NULL, 1); INSERT INTO t VALUES (0x10, 1);
        INSERT INTO t VALUES (NULL, 1); INSERT INTO t (n) VALUES (1);""",
    "ignored default": "CREATE TABLE t (a INT, b INT NOT NULL); INSERT IGNORE t (a) VALUES (1);",
    "transaction": f"""{IDS}; SET autocommit = 0; START TRANSACTION; INSERT INTO t VALUES (1, 1);
        SET autocommit = 1;""",
    "lax key": """SET sql_mode = ''; CREATE TABLE t (s VARCHAR(2000)); INSERT t VALUES ('a');
        ALTER TABLE t ADD KEY (s); ALTER TABLE t ADD e ENUM('a', 'a'), ADD v VARCHAR(70000);""",
    "saved checks": f"""{FAMILY} SET foreign_key_checks = 0; SET @old = @@foreign_key_checks;
        SET foreign_key_checks = @old; INSERT INTO c VALUES (2);""",
    "saved late": """CREATE TABLE t (at TIMESTAMP NULL); SET time_zone = '+01:00';
        SET time_zone = '+02:00', @old = @@time_zone; SET time_zone = @old;
        INSERT INTO t VALUES ('2020-01-01 12:00');""",
    "no last delimiter": f"""SET @old = @@unique_checks; {IDS}; SET unique_checks = @old;
        INSERT INTO t VALUES (1, 1)""",
    "autocommit": f"SET autocommit = 0; {IDS}; INSERT INTO t VALUES (1, 1); SET autocommit = 1;",
    "members": """SET CHARACTER SET utf8mb4; CREATE TABLE t (e ENUM('é?', '?') CHARSET latin1,
        s SET('👍') CHARSET utf8mb4); ALTER TABLE t ADD f ENUM('é') CHARSET latin1;
        CREATE TABLE u (e ENUM(0x3f, 'é')) CHARSET latin1;""",
    "named keys": f"""{FAMILY} CREATE TABLE d (p INT, q INT); CREATE TABLE e (p INT);
        ALTER TABLE d ADD CONSTRAINT d_p FOREIGN KEY ix (p) REFERENCES p (id);
        ALTER TABLE e ADD CONSTRAINT e_p FOREIGN KEY ix (p) REFERENCES p (id) -- the same index
        ; ALTER TABLE d ADD FOREIGN KEY (q) REFERENCES p (id) ON DELETE RESTRICT;
        CREATE TABLE f (algorithm INT); ALTER TABLE f ADD CONSTRAINT f_p FOREIGN KEY ix (algorithm)
        REFERENCES p (id) ON DELETE RESTRICT, ORDER BY algorithm;""",
    "escaped line end": "CREATE TABLE t (s TEXT);\r\nINSERT INTO t VALUES ('a\\\r\nb\\\rc');",
    "words of statements": f"""{IDS} CHAR SET latin1; CREATE INDEX i ON t (n); SHOW CREATE TABLE t;
        SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE; SET @a = -1.5;
        SET unique_checks = IF(@a IS NULL, 0, 1); ALTER TABLE t ALTER n SET DEFAULT 1;
        CREATE OR REPLACE VIEW v AS SELECT REPLACE(n, 1, 2) AS rollback FROM t USE INDEX (i);
        INSERT INTO t VALUES (1, 1); SELECT * FROM t FOR UPDATE;""",
    "names like statements": f"""{IDS}; ALTER TABLE t ADD rollback INT, ADD
        source INT; INSERT INTO t (n) VALUES (1) /*++ first ++*/;\nDELIMITER //
        CREATE PROCEDURE p() a: LOOP SELECT 1 end; SHOW CREATE EVENT e; END LOOP a;//
        CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW IF NEW.n THEN SET NEW.n = 2; END IF//""",
    "saved character set": f"""SET NAMES latin1 COLLATE latin1_bin; {IDS};
        SET @old = @@character_set_connection; SET character_set_connection = @old;
        INSERT INTO t VALUES (1, 'a' = 'A');""",
    "bodies of one statement": f"""{LOG} INSERT INTO l SET n = 1 ON DUPLICATE KEY UPDATE n = 2;
        CREATE TRIGGER h AFTER UPDATE ON t FOR EACH ROW UPDATE l SET n = REPLACE(n, 1, 2);
        CREATE FUNCTION f() RETURNS SET('a') CHARACTER SET latin1 NO SQL RETURN 'a';
        CREATE PROCEDURE p() SELECT n FROM t USE INDEX (PRIMARY) UNION
        SELECT n FROM l FOR UPDATE;
        CREATE PROCEDURE q() ALTER TABLE l DROP n, ADD m INT REFERENCES t (id) ON DELETE SET NULL;
        CREATE PROCEDURE r() CREATE TABLE u REPLACE SELECT n FROM t;""",
    "unchecked orphan": f"{FAMILY} SET foreign_key_checks = 0; INSERT INTO c VALUES (2);",
}
AS_WRITTEN = {
    "commented query": f"""{IDS}; INSERT INTO t VALUES (1, 7);
        INSERT INTO t VALUES (2, ( -- the last\n{" " * 40} SELECT MAX(n) FROM t AS earlier));""",
    "other default": """ALTER DATABASE COLLATE utf8mb4_bin; CREATE TABLE t (n INT);
        SET collation_connection = @@collation_database; CREATE VIEW v AS SELECT 'a' = 'A' same;""",
    "character set": """ALTER DATABASE COLLATE utf8mb4_bin; CREATE TABLE t (n INT);
        SET CHARACTER SET utf8mb4; CREATE VIEW v AS SELECT 'a' = 'A' same;""",
    "results": """SET character_set_results = latin1; CREATE TABLE t (e ENUM('ж')) CHARSET cp1251;
        UPDATE t SET e = e;""",
    "row count": f"{IDS}; INSERT INTO t VALUES (1, 1), (2, 2); INSERT t VALUES (3, ROW_COUNT());",
    "selected variable": """CREATE TABLE t (at TIMESTAMP NULL); SELECT @zone := '+05:00';
        SET time_zone = @zone; INSERT INTO t VALUES ('2020-01-01 12:00');""",
    "event": """SET @at = '2037-01-01'; CREATE TABLE t (n INT); SHOW TABLES\\G
        CREATE EVENT e ON SCHEDULE AT @at DO DELETE FROM t;""",
    "trigger's next id": f"""{IDS}; CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.n =
        (SELECT AUTO_INCREMENT FROM information_schema.TABLES
        WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 't');
        INSERT INTO t VALUES (); INSERT INTO t VALUES (); INSERT INTO t VALUES ();""",
    "function": f"""{IDS}; CREATE FUNCTION tenant() RETURNS INT NO SQL RETURN @tenant;
        SET @tenant = 7; INSERT INTO t VALUES (1, Tenant ());""",
    "trigger's function": f"""{LOG} INSERT INTO l VALUES (who()); SET @who = 7;
        CREATE FUNCTION who() RETURNS INT NO SQL RETURN @who; INSERT INTO t VALUES (1, 1);""",
    "trigger's procedure": f"""{LOG} CALL log(); CREATE PROCEDURE log() INSERT INTO l VALUES (@who);
        SET @who = 7; INSERT INTO t VALUES (1, 1);""",
    "trigger's trigger": f"""{LOG} INSERT INTO l VALUES (1); SET @who = 7;
        CREATE TRIGGER h BEFORE INSERT ON l FOR EACH ROW SET NEW.n = @who;
        INSERT INTO t VALUES (1, 1);""",
    "trigger's id": f"""{LOG} INSERT INTO l VALUES (LAST_INSERT_ID());
        INSERT INTO t (n) VALUES (1); INSERT INTO t (n) VALUES (2);""",
    "trigger's delete": f"""{LOG} DELETE FROM l WHERE n = NEW.n; INSERT INTO l VALUES (1), (2);
        INSERT INTO t VALUES (1, 1);""",
    "trigger's cascade": f"""{FAMILY.replace("DELETE", "UPDATE")} {LOG} UPDATE p SET id = 11;
        INSERT INTO t VALUES (1, 1);""",
    "hint": """CREATE TABLE t (at TIMESTAMP NULL);
        INSERT /*+ SET_VAR(time_zone = '+05:00') */ INTO t VALUES ('2020-01-01 12:00');""",
    "query of a view": f"{WRITER} CREATE VIEW v AS SELECT f(); SELECT * FROM v;",
    "computed setting": f"{WRITER} SET unique_checks = f();",
    "null": """SET @zone = NULL; SET time_zone = IFNULL(@zone, '+05:00');
        CREATE TABLE t (at TIMESTAMP NULL); INSERT INTO t VALUES ('2020-01-01 12:00');""",
    "rows after a body": f"""{IDS};\nDELIMITER //\nCREATE PROCEDURE p() BEGIN SELECT 1; END;
        INSERT INTO t VALUES (1, 1);//""",
    "two bodies": f"""{IDS};\nDELIMITER //\nCREATE PROCEDURE p() BEGIN SELECT 1; END;
        CREATE PROCEDURE q() BEGIN SELECT 2; END//""",
    "seeded default": """CREATE TABLE t (id INT, r DOUBLE DEFAULT (RAND(1)));
        INSERT INTO t (id) VALUES (1); INSERT INTO t (id) VALUES (2);""",
    "cascade": f"{FAMILY} DELETE FROM p;",
    "ignore": f"{FAMILY} INSERT IGNORE INTO c VALUES (2);",
    "replace": f"{FAMILY} REPLACE INTO p VALUES (1);",
    "delimiter": f"""{IDS};\nDELIMITER $$\nCREATE PROCEDURE p() BEGIN SELECT 1; END$$
        SET FOREIGN_KEY_CHECKS=0; CREATE TABLE u (id INT); INSERT INTO t VALUES (1, 1);""",
    "insert_id": f"{IDS}; SET insert_id=50; INSERT INTO t VALUES (NULL, 1);",
    "view": f"{IDS}; CREATE VIEW v AS SELECT n FROM t; INSERT INTO v VALUES (1);",
    "variable": f"""{IDS}; CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.n = @n;
        SET @n = 7; INSERT INTO t VALUES (1, 1);""",
    "merge": """CREATE TABLE a (id INT NOT NULL) ENGINE=MyISAM; INSERT INTO a VALUES (1);
        CREATE TABLE m (id INT NOT NULL) ENGINE=MRG_MyISAM UNION=(a);""",
    "migration": f"""{IDS}; INSERT INTO t SET n = 1; SET @id = LAST_INSERT_ID();
        INSERT INTO t VALUES (@id, 2) ON DUPLICATE KEY UPDATE n = n + 10;
        CREATE TABLE u LIKE t; INSERT INTO u SELECT * FROM t; RENAME TABLE u TO user;
        SELECT CONCAT('engine: ', @@default_storage_engine);
        SET @sql = 'UPDATE user SET n = n + 1'; PREPARE s FROM @sql; EXECUTE s;
        CREATE PROCEDURE p() SELECT * FROM t; CALL p();
        START TRANSACTION; DELETE FROM t; ROLLBACK; CREATE TEMPORARY TABLE x (n INT);""",
}
SCRIPTS = {**REGROUPED, **AS_WRITTEN}


@pytest.fixture
def load(server, tmp_path):
    def run(text, *options):
        (tmp_path / "script.sql").write_text(text, errors="surrogateescape")
        return headroom("import", server, "-i", tmp_path / "script.sql", "-D", "copy", *options)

    return run


def databases(server):
    return {name for (name,) in server.query("SHOW DATABASES")} - {"_headroom"}


@pytest.mark.parametrize("case", SCRIPTS)
def test_the_client_is_the_judge(server, load, tmp_path, case):
    result = load(SCRIPTS[case]).succeeded()
    assert ("as written" in result.outcome["message"]) == (case in AS_WRITTEN)
    server.execute("CREATE DATABASE reference")
    server.load(tmp_path / "script.sql", "reference", binary_mode=False)
    assert_same(server, "reference", server, "copy")
    # The client logs in by the socket.
    expected = objects(server, "reference").items()
    assert objects(server, "copy") == {k: v.replace("@localhost", "@%") for k, v in expected}


def test_a_lax_mode_counts_only_for_the_files_own_tables(server, load):
    assert "adjusted 2 values to fit copy.t" in load(REGROUPED["lax"]).succeeded().notes
    cut = load("SET sql_mode=''; INSERT INTO t VALUES (3, 'long');", "--if-exists=append")
    cut.failed("RowRejected", "line 1")
    lossy = "SET sql_mode=''; CREATE TABLE u (s TEXT CHARSET latin1); INSERT INTO u VALUES ('山');"
    load(lossy).failed("RowRejected", "Incorrect string value")
    server.execute("DROP DATABASE copy")
    load(lossy + "UPDATE u SET s = s;").failed("RowRejected", "text would be lost")
    assert "2 warnings" in load(REGROUPED["lax"] + "UPDATE t SET n = 0;").succeeded().notes


@pytest.mark.parametrize("way", ["", "UPDATE t SET n = 1;"], ids=["regrouped", "as written"])
@pytest.mark.parametrize(
    "definition",
    [
        "CREATE TABLE t (n INT,\n`E` ENUM('why?', '山')) CHARSET latin1",
        "CREATE TABLE t (n INT PRIMARY KEY); ALTER TABLE copy.t\nADD e SET('ż') CHARSET latin1",
        "SET NAMES utf8; CREATE TABLE t (n INT, e ENUM('a', '👍')) CHARSET utf8mb4",
        "CREATE TABLE t (m INT) CHARSET ascii; ALTER TABLE t RENAME COLUMN m TO n, ADD e SET('é')",
        "SET NAMES latin1; CREATE TABLE t (n INT, `é` ENUM('é')) CHARSET ascii",
    ],
)
def test_a_member_that_its_character_set_cannot_hold_fails(load, definition, way):
    charset = definition.split("CHARSET ")[1].split(";")[0]
    load(f"\n{definition};{way}").failed("RowRejected", "line 2", f"{charset} cannot hold")
    assert "line 2" in load(f"\n{definition};{way}").outcome["message"]


@pytest.mark.parametrize(
    "child",
    [
        """CREATE TABLE c (p INT, q INT, KEY own (q, p), FOREIGN KEY (q) REFERENCES p (id),
        FOREIGN KEY (p) REFERENCES p (id));""",
        """CREATE TABLE c (p INT, KEY (p), CONSTRAINT c_p FOREIGN KEY (p) REFERENCES p (id)
        on delete restrict ON UPDATE CASCADE);""",
        """CREATE TABLE c (p INT, q INT, KEY (p), KEY (q),
        CONSTRAINT c_p FOREIGN KEY (p) REFERENCES p (id), FOREIGN KEY (q) REFERENCES p (id));""",
        """CREATE TABLE c (p INT, q INT, KEY (p), KEY (q),
        CONSTRAINT c_ibfk_7 FOREIGN KEY (p) REFERENCES p (id));
        ALTER TABLE c ADD FOREIGN KEY (q) REFERENCES p (id);""",
        """CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id)); DROP TABLE c;
        CREATE TABLE c (p INT);""",
        "CREATE TABLE IF NOT EXISTS c (p INT, FOREIGN KEY (p) REFERENCES p (id));" * 2,
    ],
    ids=["indexes", "actions", "named and not", "numbered", "dropped", "twice"],
)
def test_a_swap_gives_the_foreign_keys_that_the_client_gives(server, load, tmp_path, child):
    load(f"CREATE TABLE p (id INT PRIMARY KEY); {child}", "--if-exists=swap").succeeded()
    server.execute("CREATE DATABASE reference")
    server.load(tmp_path / "script.sql", "reference")
    assert_same(server, "reference", server, "copy")


def test_a_swap_keeps_the_character_set_of_views_and_programs(server, load, tmp_path):
    script = f"""SET NAMES utf8; {LOG} SET @a = 'é'; CREATE VIEW v AS SELECT 'é' a;
        SET NAMES latin1; CREATE FUNCTION f() RETURNS TEXT NO SQL RETURN CHARSET('a');"""
    load(script, "--if-exists=swap").succeeded()
    server.execute("CREATE DATABASE reference")
    server.load(tmp_path / "script.sql", "reference")
    for catalog in ["VIEWS WHERE TABLE", "ROUTINES WHERE ROUTINE", "TRIGGERS WHERE TRIGGER"]:
        charsets = f"""SELECT CHARACTER_SET_CLIENT, COLLATION_CONNECTION
            FROM information_schema.{catalog}_SCHEMA = %s"""
        assert server.query(charsets, "copy") == server.query(charsets, "reference") != []


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE `a\udcf1os` (n INT)",
        "CREATE VIEW a\udcf1os AS SELECT 1",
        "CREATE DATABASE `a\udcf1os`",
        "CREATE PROCEDURE `a\udcf1os`() DO 1",
        "INSERT INTO `a\udcf1os` VALUES (1)",
    ],
)
@pytest.mark.parametrize("options", [[], ["--filter=*.a*"]])
def test_a_name_that_is_not_utf8_is_not_passed_over(server, load, statement, options):
    before = databases(server)
    result = load(f"CREATE TABLE a (n INT);\n{statement};", *options)
    result.failed("DumpDamaged", "line 2", "SET NAMES latin1")
    assert databases(server) == before


def test_a_table_that_is_there_may_round_only_what_it_generates(server, load):
    load(
        "CREATE TABLE t (net DECIMAL(8,2), gross DECIMAL(8,2) AS (net * 1.19) STORED);"
    ).succeeded()
    rows = "INSERT INTO t (net) VALUES " + "(9.99), " * 2000
    load(f"{rows} (9.99);").succeeded()
    load(f"{rows} (9.999);", "--if-exists=append").failed("RowRejected", "net")
    assert server.value("SELECT COUNT(*) FROM copy.t WHERE net <> 9.99") == 0


def test_a_name_in_the_files_own_character_set_is_converted(server, load):
    script = """SET NAMES latin1; CREATE TABLE a (n INT); CREATE TABLE a\udcf1os (n INT);
        INSERT INTO a\udcf1os VALUES (1);"""
    load(script, "--filter=copy.a*").failed("UnsupportedDump", "without a filter")
    load(script, "--filter=copy.a").succeeded()
    server.execute("DROP DATABASE copy")
    load(script).succeeded()
    assert server.query("SELECT n FROM copy.años") == [(1,)]


@pytest.mark.parametrize("way", ["", "UPDATE t SET e = e;"], ids=["regrouped", "as written"])
def test_a_member_that_is_not_utf8_fails(load, way):
    result = load(f"CREATE TABLE t (e ENUM('b\udce1sica')) CHARSET utf8mb4; {way}")
    result.failed("RowRejected", "line 1", "SET NAMES")


def test_a_note_says_what_became_of_an_event(server, load):
    event = "CREATE EVENT {} ON SCHEDULE AT '{}-01-01' {} DO DO 1;"
    assert "enableEvents" not in load(event.format("a", 2037, "DISABLE")).succeeded().notes
    assert "enableEvents" in load(event.format("b", 2037, "")).succeeded().notes
    assert "copy.c has passed" in load(event.format("c", 2002, "")).succeeded().notes


def test_rows_before_their_table_fail_at_their_line(server, load):
    load(f"\nINSERT INTO t VALUES (1, 1);\n{IDS};").failed("SQLFailed", "line 2")
    assert "copy" not in databases(server)


@pytest.mark.parametrize("way", ["", "UPDATE t SET n = 1;"], ids=["regrouped", "as written"])
def test_a_file_may_create_the_default_database_and_not_use_it(server, load, way):
    load(
        f"CREATE DATABASE copy COLLATE latin1_bin; {IDS}; INSERT t VALUES (1, 1); {way}"
    ).succeeded()
    assert server.query("SELECT * FROM copy.t") == [(1, 1)]
    assert "latin1_bin" in server.query("SHOW CREATE TABLE copy.t")[0][1]


def test_a_database_that_the_file_drops_again_is_gone(server, load):
    load(f"""CREATE DATABASE scratch; CREATE TABLE scratch.t (n INT); {IDS};
        DROP DATABASE scratch;""").succeeded()
    assert "scratch" not in databases(server)


@pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)
def test_a_sequence_may_be_set_back_in_a_later_round(server, load):
    load(
        "CREATE SEQUENCE s MAXVALUE 99 CYCLE; DO SETVAL(s, 50); DO SETVAL(s, 7, 1, 1);"
    ).succeeded()
    assert server.value("SELECT NEXT VALUE FOR copy.s") == 8


def test_a_lax_alter_counts_its_values_and_loses_no_text(server, load):
    assert "adjusted 2 values to fit copy.t" in load(REGROUPED["lax alter"]).succeeded().notes
    load("""SET sql_mode=''; CREATE TABLE u (s TEXT CHARSET utf8mb4); INSERT INTO u VALUES ('山');
        ALTER TABLE u MODIFY s TEXT CHARSET latin1;""").failed("SQLFailed", "line 2")
    load("SET sql_mode=''; ALTER TABLE u MODIFY s CHAR(0);", "--if-exists=replace").failed(
        "SQLFailed", "line 1"
    )
    assert server.query("SELECT * FROM copy.u") == [("山",)]


@pytest.mark.parametrize(
    ("script", "reason", "phrase"),
    [
        (f"{FAMILY} INSERT INTO c VALUES (2);", "RowsDiffer", "1 row of copy.c with no parent"),
        (
            """CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (p INT);
            INSERT INTO c VALUES (1); ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p (id);""",
            "RowsDiffer",
            "1 row of copy.c with no parent",
        ),
        (f"{FAMILY} TRUNCATE p;", "SQLFailed", "line 3"),
        (f"{FAMILY} DROP TABLE p;", "SQLFailed", "line 3"),
    ],
)
def test_a_file_that_has_foreign_keys_checked_may_leave_no_orphan(load, script, reason, phrase):
    load(script).failed(reason, phrase)


@pytest.mark.parametrize(
    ("start", "end", "phrase"),
    [
        ("START TRANSACTION", "", "COMMIT"),
        ("START TRANSACTION", ";", "COMMIT"),
        ("SET autocommit = 0", "; SET NAMES utf8mb4; SELECT 'done';", "COMMIT"),
        ("/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE */", "", "delimiter"),
    ],
)
def test_a_file_that_stops_between_rows_changes_nothing(server, load, start, end, phrase):
    before = databases(server)
    cut = load(f"{start}; {IDS};\nINSERT INTO t VALUES (1, 1), (2, 2){end}")
    cut.failed("DumpIncomplete", "line 2", phrase)
    assert databases(server) == before


@pytest.mark.parametrize("defaults", ["COLLATE utf8mb4_bin", "CHARSET latin1", ""])
@pytest.mark.parametrize("use", ["USE copy;", "use `copy` -- a command needs no delimiter"])
def test_a_database_that_is_made_anew_gets_the_files_defaults(server, load, defaults, use):
    server.execute("CREATE DATABASE copy CHARSET ascii", f"CREATE DATABASE reference {defaults}")
    rows = "CREATE TABLE t (s CHAR(1) PRIMARY KEY); INSERT IGNORE INTO t VALUES ('a'), ('A'), ('á')"
    result = load(f"DROP DATABASE copy; CREATE DATABASE copy {defaults};\n{use}\n{rows}")
    assert "as written" not in result.succeeded().outcome["message"]
    server.execute("USE reference", *rows.split(";"))
    assert_same(server, "reference", server, "copy")
    assert objects(server, "copy") == objects(server, "reference")


def test_rows_call_the_functions_of_their_database(server, load):
    server.execute("CREATE DATABASE copy", "CREATE FUNCTION copy.f() RETURNS INT NO SQL RETURN 7")
    server.execute("CREATE TABLE copy.t (n INT)")
    load("INSERT INTO t VALUES (f());").succeeded()
    assert server.query("SELECT * FROM copy.t") == [(7,)]


@pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)
def test_a_default_takes_the_next_value_of_a_sequence(server, load):
    load("""CREATE SEQUENCE s START WITH 5; CREATE TABLE t (a INT DEFAULT NEXT VALUE FOR s, b INT);
        INSERT INTO t (b) VALUES (1);""").succeeded()
    assert server.query("SELECT * FROM copy.t") == [(5, 1)]


@pytest.mark.parametrize("gap", ["\n", " "], ids=["line", "space"])
@pytest.mark.parametrize(
    "passed",
    [
        "COMMIT",
        "LOCK TABLES t WRITE",
        "SHOW TABLES",
        "SELECT 1",
        "SET foreign_key_checks = 0",
        "/*!40014 SET unique_checks = ON */",
        "SET sql_safe_updates = 0",
        "SET @a = 'b'",
        "SET TRANSACTION READ WRITE",
        "CREATE DATABASE IF NOT EXISTS copy",
        "DROP DATABASE IF EXISTS absent",
        "CREATE TABLE IF NOT EXISTS t (n INT)",
        "CREATE VIEW v AS SELECT 1",
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 1",
        "CREATE FUNCTION f() RETURNS INT NO SQL RETURN (1)",
        "CREATE PROCEDURE p() UPDATE t SET n = 1",
        "CREATE PROCEDURE p() BEGIN END",
        "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO TRUNCATE t",
    ],
)
def test_a_missing_delimiter_hides_no_statement(server, load, passed, gap):
    server.execute("CREATE DATABASE copy")
    result = load(f"{IDS};\n{passed}{gap}INSERT INTO t VALUES (1, 1);", "--skip-unsupported")
    result.failed("SQLFailed", "line 2")


@pytest.mark.parametrize(
    "left_out", ["SET GLOBAL sync_binlog = 1", "GRANT INSERT, DROP ON t TO u", "DROP USER u"]
)
def test_a_statement_that_is_left_out_takes_no_other_with_it(load, left_out):
    load(f"{IDS};\n{left_out} INSERT INTO t VALUES (1, 1);").failed("UnsupportedDump", "line 2")
    load(f"{IDS};\n{left_out}; INSERT INTO t VALUES (1, 1);").succeeded()


@pytest.mark.parametrize("rest", ["unique_checks = 0 COMMIT", "NAMES utf8mb4 COMMIT", "NOCOUNT ON"])
def test_a_set_that_the_server_would_refuse_fails(load, rest):
    load(f"{IDS};\nSET {rest};").failed("SQLFailed", "line 2")


@pytest.mark.parametrize("hidden", ["source more.sql", 'USE "other"', "EXECUTE s", "TRUNCATE t"])
def test_a_banner_without_its_delimiter_hides_no_line(load, hidden):
    load(f"{IDS};\nSELECT 'loading' AS step\n{hidden};").failed("SQLFailed", "line 2")


def test_global_counts_for_the_later_variables_too(server, load):
    load("""SET time_zone = '+00:00';
        SET GLOBAL sync_binlog = 1, time_zone = '+05:00', @@sql_mode = '';
        CREATE TABLE t (at TIMESTAMP NULL, s CHAR(1));
        INSERT INTO t VALUES ('1970-01-02 00:00', 'long');""").succeeded()
    assert server.query("SELECT UNIX_TIMESTAMP(at), s FROM copy.t") == [(86_400, "l")]


def test_a_mode_that_hides_its_quoting_in_a_number_is_refused(load):
    load(f"{IDS};\nSET sql_mode = 1048576;").failed("UnsupportedDump", "line 2", "write the mode")


def test_an_alter_before_its_table_destroys_nothing(server, load):
    load(f"{IDS}; INSERT INTO t VALUES (1, 1);").succeeded()
    early = load(f"ALTER TABLE t ADD KEY (n);\n{IDS};", "--if-exists=replace")
    early.failed("TableExists", "line 2")
    assert server.query("SELECT * FROM copy.t") == [(1, 1)]


@pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)
@pytest.mark.parametrize("query", ["ANALYZE SELECT NEXTVAL(s)", "SELECT * FROM v"])
def test_a_query_may_advance_a_sequence(server, load, query):
    load(f"CREATE SEQUENCE s; CREATE VIEW v AS SELECT NEXTVAL(s); {query};").succeeded()
    assert server.value("SELECT NEXTVAL(copy.s)") == 2


def test_a_syntax_error_quotes_no_password(load):
    result = load(f"{LOG} SET @a = 1 USER u IDENTIFIED BY 'swordfish';")
    result.failed("UnsupportedSchema", "line 1", "near 'USER")
    assert "swordfish" not in result.stdout + result.stderr


@pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)
def test_alter_if_exists_needs_no_table(server, load):
    load(f"""ALTER TABLE IF EXISTS t ADD KEY (n); {IDS}; INSERT INTO t VALUES (1, 1);
        ALTER TABLE IF EXISTS old ADD x INT; ALTER TABLE IF EXISTS t DROP n;""").succeeded()
    assert server.query("SHOW TABLES FROM copy") == [("t",)]
    assert len(server.query("SHOW COLUMNS FROM copy.t")) == 1
    load("ALTER TABLE old ADD x INT;").failed("TableMissing", "copy.old")


@pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)
@pytest.mark.parametrize(
    ("key", "column"),
    [
        ("", "id INT AUTO_INCREMENT PRIMARY KEY"),
        ("ALTER TABLE t ADD PRIMARY KEY (n); ALTER TABLE t DROP PRIMARY KEY;", "id SERIAL"),
    ],
    ids=["no key", "dropped key"],
)
def test_a_later_id_numbers_the_rows_in_the_files_order(server, load, key, column):
    """MySQL numbers them in an order of its own."""
    rows = ",".join(f"({n}, '{n:040}')" for n in range(1, 100_001))
    load(f"""CREATE TABLE t (n INT, s TEXT); {key} INSERT t VALUES {rows};
        ALTER TABLE t ADD {column};""").succeeded()
    assert server.value("SELECT SUM(id = n) FROM copy.t") == 100_000


def test_a_view_reads_the_tables_of_the_database_in_use(server, load):
    load("""CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CREATE DATABASE other;
        CREATE TABLE other.t (n INT); CREATE VIEW other.v AS SELECT n FROM t;""").succeeded()
    assert server.query("SELECT * FROM other.v") == [(1,)]


@pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)
@pytest.mark.parametrize("again", ["", "TABLE t (n INT)", "DATABASE copy; USE copy"])
def test_or_replace_removes_what_the_file_has_made(server, load, again):
    server.execute("CREATE DATABASE copy")
    first = f"CREATE OR REPLACE TABLE t (n INT); INSERT t VALUES (1); CREATE OR REPLACE {again};"
    last = "CREATE TABLE IF NOT EXISTS t (n INT)" if again else "CREATE OR REPLACE TABLE t (n INT)"
    result = load(f"{first if again else ''} {last}; INSERT INTO t VALUES (2);").succeeded()
    assert ("as written" in result.outcome["message"]) == bool(again)
    assert server.query("SELECT * FROM copy.t") == [(2,)]


TARGET = [
    "CREATE DATABASE copy",
    "USE copy",
    *FAMILY.split(";")[:2],
    *f"{LOG} INSERT INTO l SELECT NEW.n FROM DUAL WHERE @quiet IS NULL".split(";"),
]


@pytest.mark.parametrize(
    ("script", "reason", "phrase"),
    [
        ("SET @quiet = 1;\nINSERT INTO t VALUES (1, 1);", "UnsupportedDump", "variables"),
        ("INSERT INTO p VALUES (1);\nREPLACE INTO p VALUES (1);", "UnsupportedDump", "cascade"),
        ("INSERT INTO p VALUES (1);\nDROP TRIGGER g;", "TableExists", "copy.g"),
    ],
)
def test_rows_that_need_the_session_for_the_targets_objects_are_refused(
    server, load, script, reason, phrase
):
    server.execute(*TARGET)
    load(script).failed(reason, "line 2", phrase)
    assert server.query("SELECT id FROM copy.p UNION SELECT id FROM copy.t") == []


def test_a_delete_removes_what_the_targets_triggers_have_written(server, load):
    server.execute(*TARGET)
    load("INSERT INTO t VALUES (1, 1); DELETE FROM l; INSERT INTO l VALUES (7);").succeeded()
    assert server.query("SELECT * FROM copy.l") == [(7,)]


def test_a_file_without_tables_runs_again_once_its_objects_are_gone(server, load):
    script = "CREATE PROCEDURE p() DO 1; CREATE VIEW v AS SELECT 1 n;"
    load(script).succeeded()
    assert "already done" in load(script).succeeded().outcome["message"]
    server.execute("DROP DATABASE copy")
    load(script).succeeded()
    assert server.query("SELECT * FROM copy.v") == [(1,)]


@pytest.mark.parametrize("flavor", [MARIADB], indirect=True, ids=str)
def test_a_default_reads_the_files_variable(server, load):
    load("""SET @n = 7; CREATE TABLE t (id INT, n INT DEFAULT (@n));
        INSERT INTO t (id) VALUES (1);""").succeeded()
    assert server.query("SELECT * FROM copy.t") == [(1, 7)]


def test_a_definition_that_is_refused_has_its_line(load):
    load(f"{IDS};\nCREATE TABLE u (a INT,);").failed("UnsupportedSchema", "the file's line 2")


def test_a_script_runs_once_and_only_in_empty_databases(server, load):
    script = f"{IDS}; INSERT INTO t VALUES (1, 1);\nUPDATE t SET n = n + 1;"
    before = databases(server)
    assert "would run 3 statements" in load(script, "--dry-run").succeeded().outcome["message"]
    load(script, "-f", "copy.t").failed("UnsupportedDump", "line 2", "a filter")
    assert databases(server) == before
    assert "line 2" in load(script).succeeded().notes
    assert "already done" in load(script).succeeded().outcome["message"]
    other = load(f"DROP TABLE t; {script}", "--if-exists=replace")
    other.failed("TableExists", "line 2", "copy.t")
    assert server.query("SELECT * FROM copy.t") == [(1, 2)]
    server.execute("DROP DATABASE copy")
    load(script).succeeded()
    assert server.query("SELECT * FROM copy.t") == [(1, 2)]


@pytest.mark.parametrize(
    ("statement", "reason", "phrase"),
    [
        ("DELETE FROM live.t WHERE n", "TableExists", "live.t"),
        ("USE live; DELETE FROM t WHERE n", "TableExists", "live.t"),
        ("PREPARE s FROM 'DROP DATABASE live'; EXECUTE s", "TableExists", "live.t"),
        ("UPDATE mysql.user SET user = user", "UnsupportedDump", "mysql"),
        (
            "CREATE PROCEDURE p() SET GLOBAL max_connections = 9; CALL p()",
            "UnsupportedDump",
            "line 2",
        ),
        ("UPDATE t SET nothing = 1", "SQLFailed", "line 2"),
        ("FLUSH TABLES\nINSERT INTO t VALUES (5, 5)", "SQLFailed", "line 2"),
        ("LOCK TABLES t WRITE; START TRANSACTION; UPDATE t SET n = 2", "DumpIncomplete", "COMMIT"),
        ("SET sql_mode = CONCAT('NO_BACKSLASH', '_ESCAPES')", "UnsupportedDump", "line 2"),
    ],
)
def test_a_script_that_fails_leaves_nothing(server, load, statement, reason, phrase):
    server.execute("CREATE DATABASE live", "CREATE TABLE live.t SELECT 1 n")
    before = databases(server)
    load(f"{IDS}; INSERT INTO t SET n = 1;\n{statement};").failed(reason, phrase)
    assert databases(server) == before
    assert server.query("SELECT * FROM live.t") == [(1,)]


def test_a_killed_script_starts_over_and_removes_only_its_own(server, tmp_path):
    file = tmp_path / "script.sql"
    file.write_text(
        f"CREATE DATABASE copy; USE copy; {IDS}; INSERT INTO t SET n = 1;"
        "DO GET_LOCK('gate', 60); UPDATE t SET n = n + 1;"
    )
    waiting = "SELECT 1 FROM information_schema.PROCESSLIST WHERE STATE = 'User lock'"
    with server.connect() as holder:
        holder.query("DO GET_LOCK('gate', 0)")
        with Running("import", server, "-i", file) as running:
            wait_until(lambda: server.query(waiting), "the script to wait")
            running.process.kill()
    server.execute("CREATE TABLE copy.mine (n INT)")
    headroom("import", server, "-i", file).failed("TableExists", "copy.mine")
    # A table that is younger than the attempt is someone else's, whatever its name.
    age = "UPDATE _headroom.import_tables SET updated_at = updated_at + INTERVAL {} HOUR"
    server.execute("DROP TABLE copy.mine", age.format(-1))
    headroom("import", server, "-i", file).failed("TableExists", "copy.t")
    server.execute(age.format(1))
    headroom("import", server, "-i", file).succeeded()
    assert server.query("SELECT * FROM copy.t") == [(1, 2)]


def test_a_script_runs_on_tidb(tidb, tmp_path):
    file = tmp_path / "script.sql"
    file.write_text(f"{IDS}; INSERT INTO t SET n = 1; DO SLEEP(5);")
    with Running("import", tidb, "-i", file, "-D", "other") as running:
        running.wait_for(lambda progress: progress["rows"] == 1)
        running.process.kill()
    headroom("import", tidb, "-i", file, "-D", "other").succeeded()
    assert tidb.query("SELECT * FROM other.t") == [(1, 1)]
    file.write_text(f"{IDS}; INSERT INTO t SET n = 1; UPDATE t SET nothing = 1;")
    headroom("import", tidb, "-i", file, "-D", "copy").failed("SQLFailed", "line 1")
    file.write_text(f"{IDS}; INSERT INTO t SET n = 1; UPDATE t SET n = n + 1;")
    headroom("import", tidb, "-i", file, "-D", "copy").succeeded()
    assert tidb.query("SELECT * FROM copy.t") == [(1, 2)]
