"""No option of an import is ignored, and no row's value reaches a status."""

import json
import re

import pytest

from support.data import samples
from support.docs import manual
from support.dump_tools import mysqldump
from support.environment import ROOT
from support.headroom import headroom

# For each row of the option table: its flag with all that it needs, and the inputs that take it.
ANY, DUMPS = {"folder", "sql", "csv"}, {"folder", "sql"}
OPTIONS: dict[str, tuple[str, set[str]]] = {
    "rename": ("--rename shop=copy", DUMPS),
    "ifExists": ("--if-exists append", ANY),
    "analyze": ("--analyze skip", ANY),
    "definers": ("--definers strip", DUMPS),
    "enableEvents": ("--enable-events", DUMPS),
    "skipUnsupported": ("--skip-unsupported", DUMPS),
    "content": ("--content data", ANY),
    "users": ("--users", {"folder"}),
    "verify": ("--verify none", ANY),
    "checkpointSchema": ("--checkpoint-schema other", ANY),
    "dryRun": ("", ANY),
    "defaultDatabase": ("-D shop", {"sql"}),
    "csv": ("--separator ,", {"csv"}),
    "keepOld": ("--if-exists swap --keep-old", DUMPS),
    "dropExtras": ("--if-exists replace --drop-extras", DUMPS),
    "ifDuplicate": ("--if-exists append --if-duplicate skip", ANY),
    "runTriggers": ("--run-triggers", ANY),
    "outsideReferences": ("--rename shop=copy --outside-references keep", DUMPS),
    "seedReplica": ("--seed-replica", set()),  # The dump has no position.
    "collations": ("--collation utf8mb4_general_ci=utf8mb4_bin", DUMPS),
    "sourceTimeZone": ("--source-time-zone +02:00", {"sql", "csv"}),
    "pointInTime": ("--latest --until 2999-01-01T00:00:00Z --content schema", {"folder"}),
    "masked": ("--masked", set()),  # The dump is not.
}


def test_the_cases_below_cover_the_option_table():
    table = (ROOT / "engine/base/option_table.h").read_text()
    assert set(re.findall(r'&Import::\w+,\s*"(\w+)"', table)) == OPTIONS.keys()
    assert all(
        f"`{field}`" in manual.page("reference/cli.md") or field == "csv" for field in OPTIONS
    )


def test_an_option_is_taken_or_refused_by_each_input(mariadb, dump, tmp_path):
    mariadb.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY, name TEXT)")
    headroom("dump", mariadb, "-B", "shop", "-o", dump, "--users").succeeded()
    (tmp_path / "t.csv").write_text("id,name\n1,a\n")
    inputs = {
        "folder": [dump],
        "sql": [mysqldump(mariadb, tmp_path / "t.sql", "--skip-tz-utc", "--databases", "shop")],
        "csv": [tmp_path / "t.csv", "--table", "shop.t"],
    }
    statuses = {}
    for field, (flags, takers) in OPTIONS.items():
        usual = [] if "--if-exists" in flags else ["--if-exists", "append"]
        for kind, source in inputs.items():
            result = headroom("import", mariadb, "-i", *source, *usual, *flags.split(), "--dry-run")
            if result.status != (0 if kind in takers else 2):
                statuses[field, kind] = result.stderr
    assert not statuses


@pytest.mark.parametrize(
    "flags",
    [
        "--keep-old",
        "--drop-extras --if-exists truncate",
        "--if-duplicate skip --if-exists replace",
        "--run-triggers --if-exists swap",
        "--outside-references keep",
        "--content data --definers strip",
        "--content data --enable-events",
        "--content schema --if-exists append --if-duplicate skip",
        "--content data --if-exists swap",
        "--collation utf8mb4_bin=latin1_bin",
        "--collation utf8mb4_czech_ci=utf8mb4_bin --if-exists replace",
    ],
)
def test_an_option_that_the_others_leave_nothing_to_do_is_refused(mariadb, save, flags):
    samples.shop(mariadb)
    headroom("import", mariadb, "-i", save(mariadb), *flags.split()).failed("InvalidSpec", status=2)


def test_a_log_is_not_applied_to_a_file(mariadb, tmp_path):
    (tmp_path / "t.sql").write_text("CREATE DATABASE shop;\n")
    point = ["--logs", tmp_path, "--until", "latest"]
    result = headroom("import", mariadb, "-i", tmp_path / "t.sql", *point)
    result.failed("InvalidSpec", "is a file", status=2)


def test_a_default_database_does_not_let_a_file_replace_the_live_one(mariadb, save):
    samples.shop(mariadb)
    path = save(mariadb)
    mariadb.execute("DELETE FROM shop.log")
    result = headroom("import", mariadb, "-i", path, "-D", "scratch", "--if-exists", "replace")
    result.failed("InvalidSpec", "--rename", status=2)
    assert mariadb.value("SELECT COUNT(*) FROM shop.log") == 0


def test_times_are_read_in_the_source_time_zone(server, tmp_path):
    create, insert = (
        "CREATE TABLE `t` (`at` timestamp NULL);\n",
        "INSERT INTO `t` VALUES ('1970-01-02 02:00:00');\n",
    )
    folder = tmp_path / "dumpling"
    folder.mkdir()
    for name, text in {
        "metadata": "Started dump at: 2026-01-31 08:00:00\nFinished dump at: 2026-01-31 08:00:01\n",
        "folder-schema-create.sql": "CREATE DATABASE folder;\n",
        "folder.t-schema.sql": create,
        "folder.t.000000000.sql": insert,
    }.items():
        (folder / name).write_text(text)
    (tmp_path / "file.sql").write_text(create + insert)
    zone = ["--source-time-zone", "+02:00"]
    headroom("import", server, "-i", folder, *zone).succeeded()
    headroom("import", server, "-i", tmp_path / "file.sql", "-D", "file", *zone).succeeded()
    for database in ("folder", "file"):
        assert server.value(f"SELECT UNIX_TIMESTAMP(at) FROM {database}.t") == 86400

    headroom("import", server, "-i", folder, "--source-time-zone", "Nowhere").failed(
        "InvalidSpec", "Nowhere", status=2
    )
    (tmp_path / "zoned.sql").write_text("SET time_zone = '+00:00';\n" + create + insert)
    result = headroom("import", server, "-i", tmp_path / "zoned.sql", "-D", "zoned", *zone)
    result.failed("InvalidSpec", "says itself", status=2)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "id,name\n1,hunter2\n2,hunter2\n"),
        ("t.csv", "id,name\nhunter2,a\n"),
        ("t.csv", "1,hunter2\n"),
        ("t.sql", "INSERT INTO t VALUES (1, 'hunter2'), (2, 'hunter2');\n"),
        ("t.sql", "INSERT INTO t VALUES ('hunter2', 'a');\n"),
        ("t.sql", "INSERT INTO t VALUES (1, 'a' + + ,'hunter2');\n"),
        (
            "t.sql",
            "INSERT INTO u VALUES ('hunter2'), ('hunter2');\nALTER TABLE u ADD UNIQUE (name);\n",
        ),
        *(
            (
                "t.sql",
                "CREATE TRIGGER g BEFORE INSERT ON u FOR EACH ROW SIGNAL SQLSTATE '23000' SET"
                f" MESSAGE_TEXT = NEW.name, MYSQL_ERRNO = {code}; INSERT u VALUES ('hunter2');",
            )
            for code in (1062, 1452)
        ),
    ],
)
def test_a_rows_value_reaches_the_terminal_and_no_status(server, bucket, tmp_path, name, text):
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t (id INT PRIMARY KEY, name VARCHAR(20) UNIQUE)",
        "CREATE TABLE shop.u (name VARCHAR(20))",
    )
    (tmp_path / name).write_text(text)
    target = ["--table", "shop.t"] if name == "t.csv" else ["-D", "shop"]
    result = headroom("import", server, "-i", tmp_path / name, *target, "--if-exists", "truncate")
    assert "hunter2" in result.outcome["message"] and "\x02" not in result.outcome["message"]

    spec: dict[str, object] = {
        "database": {"host": server.host, "port": server.port, "user": "root"},
        "from": {"s3": {"bucket": bucket.name, "prefix": name, "endpoint": bucket.minio.endpoint}},
        "ifExists": "Truncate",
    }
    if name == "t.csv":
        spec["csv"] = {"table": "shop.t"}
    else:
        spec["defaultDatabase"] = "shop"
    bucket.call("put_object", Key=name, Body=text.encode())
    plan = headroom("plan", server, "--log-format", "json").succeeded().events[-1]["plan"]
    order = {"protocol": 1, "kind": "Import", "namespace": "prod", "name": "run", "attempt": 1}
    file, outcome = tmp_path / "assignment.json", tmp_path / "outcome"
    file.write_text(json.dumps(order | {"spec": spec, "plan": plan}))
    job = headroom("job", None, file, "--outcome-file", outcome, env=server.env | bucket.minio.keys)
    assert job.outcome["reason"] == result.outcome["reason"]
    assert "hunter2" in job.stderr and "hunter2" not in job.stdout + outcome.read_text()
