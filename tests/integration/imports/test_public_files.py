"""Files that other people wrote load as the client loads them. They are not in this repository."""

import json
import re

import pytest
import zstandard

from support.environment import ROOT
from support.flavors import MYSQL
from support.headroom import headroom
from support.rows import assert_same, objects_as_over_tcp
from support.sql import quote

FOLDER = ROOT.parent / "shared/data/real-files"
pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason=f"there is no {FOLDER}")

# The database that each script makes, or None if it names none.
SCRIPTS = {
    "chinook.sql": "Chinook",
    "classicmodels.sql": "classicmodels",
    "guacamole.sql": None,
    "kea.sql": None,
    "mall-navicat.sql": None,
    "vhr-sqlyog.sql": None,
    "world.sql": None,
}
# These have the time at which the script ran, and salts.
UNREPEATABLE = re.compile(r"guacamole_user|.*(server|audit.*)")


@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.usually("mariadb")
def test_a_public_script_gives_what_the_client_gives(server, tmp_path, name):
    own = SCRIPTS[name]
    text = (FOLDER / name).read_bytes()
    if own:
        text = re.sub(
            rb"(?im)^((?:USE|(?:CREATE|DROP) (?:DATABASE|SCHEMA))\b.*)" + own.encode(),
            rb"\1client",
            text,
        )
    (tmp_path / name).write_bytes(text)
    server.execute(*["CREATE DATABASE client"] * (not own))
    server.load(tmp_path / name, None if own else "client", binary_mode=False)
    headroom("import", server, "-i", FOLDER / name, *([] if own else ["-D", "copy"])).succeeded()

    copy = own or "copy"
    assert objects_as_over_tcp(server, copy) == objects_as_over_tcp(server, "client")
    for (table,) in server.query(f"SHOW TABLES FROM {copy}"):
        if not UNREPEATABLE.fullmatch(table):
            continue
        count = "SELECT COUNT(*) FROM {}." + table
        assert server.value(count.format(copy)) == server.value(count.format("client"))
        deletes = (f"TRUNCATE {database}.{table}" for database in (copy, "client"))
        server.execute("SET foreign_key_checks = 0", *deletes)
    assert_same(server, "client", server, copy)


def load_as_shell_does(server, folder, about, file, copy):
    """Has the server itself read one data file into a table like the imported one."""
    options = about["options"]
    plain = folder / "rows.tsv"
    with zstandard.open(file) as rows:
        plain.write_bytes(rows.read())
    decoded = options.get("decodeColumns", {})
    fields = ["@" * (name in decoded) + quote(name) for name in options["columns"]]
    assignments = [f"{quote(name)} = {call}(@{quote(name)})" for name, call in decoded.items()]
    with server.connect(local_infile=True) as connection, connection.cursor() as cursor:
        cursor.execute("SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00'")
        cursor.execute(
            f"LOAD DATA LOCAL INFILE '{plain}' INTO TABLE {copy} CHARACTER SET"
            f" {options['defaultCharacterSet']} ({', '.join(fields)})"
            + (f" SET {', '.join(assignments)}" if assignments else "")
        )


@pytest.mark.parametrize("name", ["shell-8.0.43", "shell-8.0.21"])
@pytest.mark.parametrize("flavor", [MYSQL], indirect=True, ids=str)
def test_a_dump_that_mysql_shell_wrote(server, tmp_path, name):
    folder = FOLDER / name
    headroom("import", server, "-i", folder).succeeded()
    server.execute("CREATE DATABASE reference")
    compared = 0
    for path in folder.glob("*@*.json"):
        about = json.loads(path.read_text())
        if "options" not in about:
            continue
        table = quote(about["options"]["schema"], about["options"]["table"])
        server.execute("DROP TABLE IF EXISTS reference.t", f"CREATE TABLE reference.t LIKE {table}")
        for file in folder.iterdir():
            if re.fullmatch(re.escape(path.stem) + r"(@@?\d+)?\.tsv\.zst", file.name):
                load_as_shell_does(server, tmp_path, about, file, "reference.t")
        assert sorted(map(repr, server.query(f"SELECT * FROM {table}"))) == sorted(
            map(repr, server.query("SELECT * FROM reference.t"))
        ), table
        compared += 1
    assert compared > 5
