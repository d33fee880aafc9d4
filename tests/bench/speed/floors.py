"""The floors: ready statements for a minimal client, which does only what every tool must."""

import os
import re
import subprocess
from pathlib import Path

from bench.speed.contenders import Importer, Step, Workload
from support.environment import ROOT
from support.local_server import LocalServer
from support.tidb import Tidb

FLOOR = ROOT / "build/bin/bench_floor"
CORES = len(os.sched_getaffinity(0))


def run(server: LocalServer, statements: Path, connections: int = CORES) -> Step:
    return Step([FLOOR, str(server.port), str(connections)], statements)


def _checks(table: str) -> str:
    """What Headroom's defaults have the server do after a table's rows, and the peers do not."""
    return f"SELECT COUNT(*) FROM {table}; ANALYZE TABLE {table}"


def read(workload: Workload, _: Path) -> Step:
    reads = [f"SELECT * FROM {workload.name}.{table}" for table in workload.tables()]
    return run(workload.source, workload.write("floor.sql", reads))


def _load_data(table: str, create: str, file: Path) -> str:
    charset = "utf8mb4" if " json " in create else "binary"
    return f"LOAD DATA LOCAL INFILE '{file}' INTO TABLE {table} CHARACTER SET {charset}"


def _keys_apart(table: str, create: str) -> tuple[str, str]:
    """The CREATE TABLE with no foreign or secondary keys, and the ALTER that adds the latter."""
    create = re.sub(r", +CONSTRAINT .*(?= \) ENGINE)", "", create)
    keys = r", +((?:UNIQUE )?KEY `\w+` \(`\w+`\))"
    additions = ", ADD ".join(re.findall(keys, create))
    return re.sub(keys, "", create), additions and f"ALTER TABLE {table} ADD {additions}"


def _mysql_load(table: str, create: str, file: Path) -> str:
    """The indexes come after a large table's rows."""
    bare, alter = _keys_apart(table, create)
    load = _load_data(table, create, file)
    return (
        f"{bare}; {load}; {alter}"
        if alter and file.stat().st_size > 1 << 20
        else f"{create}; {load}"
    )


def _tidb_load(table: str, create: str, file: Path) -> str:
    return f"{create}; LOAD DATA LOCAL INFILE '{file}' INTO TABLE {table}; ANALYZE TABLE {table}"


def load(workload: Workload, target: LocalServer, checked: bool = False) -> list[Step]:
    """LOAD DATA of files that the source wrote."""
    tidb, lines = isinstance(target, Tidb), []
    with workload.source.connect(database=workload.name) as link, link.cursor() as cursor:
        for number, table in enumerate(workload.tables()):
            file = workload.folder / f"{number}.tsv"
            if not file.exists():
                charset = "" if tidb else "CHARACTER SET binary"
                cursor.execute(f"SELECT * FROM {table} INTO OUTFILE '{file}' {charset}")
            cursor.execute(f"SHOW CREATE TABLE {table}")
            create = cursor.fetchall()[0][1].replace("\n", " ")
            statements = (_tidb_load if tidb else _mysql_load)(table, create, file)
            lines.append(f"USE {workload.name}; {statements}" + f"; {_checks(table)}" * checked)
    target.execute(f"CREATE DATABASE {workload.name}")
    return [run(target, workload.write("floor.sql", lines))]


def of_mysqldump(name: str, connections: int) -> Importer:
    """The CREATE TABLE and INSERT statements of mysqldump's file, and none of its others."""

    def steps(workload: Workload, target: LocalServer) -> list[Step]:
        text = workload.dump_by("mysqldump").read_text()
        tables: dict[str, str] = {}
        for found in re.finditer(r"(?ms)^(?:CREATE TABLE|INSERT INTO) (`\w+`).*?;$", text):
            start = tables.get(found[1], f"SET foreign_key_checks = 0; USE {workload.name};")
            tables[found[1]] = start + found[0].replace("\n", " ")
        target.execute(f"CREATE DATABASE {workload.name}")
        return [run(target, workload.write("floor.sql", list(tables.values())), connections)]

    return Importer(name, "mysqldump", steps)


def in_parts(name: str, load_data: bool) -> Importer:
    """For a few large tables: all definitions, all rows in parts of 8 MiB, and then all indexes."""

    def loads(workload: Workload, table: str, create: str) -> list[str]:
        whole = workload.folder / f"{table.strip('`')}.rows"
        if not whole.exists():
            workload.source.execute(f"SELECT * FROM {workload.name}.{table} INTO OUTFILE '{whole}'")
            subprocess.run(["split", "--line-bytes=8M", whole, f"{whole}-"], check=True)
        parts = sorted(workload.folder.glob(f"{whole.name}-*"))
        return [_load_data(table, create, part) for part in parts]

    def inserts(workload: Workload, table: str, _: str) -> list[str]:
        """They are as short as Headroom's, which the server parses faster than mysqldump's."""
        start = f"INSERT INTO {table} VALUES ("
        with workload.dump_by("mysqldump").open() as text:
            lines = [line[len(start) : -len(");\n")] for line in text if line.startswith(start)]
        rows = [row for line in lines for row in line.split("),(")]
        statements = [
            f"{start}{'),('.join(rows[at : at + 300])});" for at in range(0, len(rows), 300)
        ]
        return [
            f"BEGIN; {''.join(statements[at : at + 100])} COMMIT"
            for at in range(0, len(statements), 100)
        ]

    def steps(workload: Workload, target: LocalServer) -> list[Step]:
        stages: dict[str, list[str]] = {"tables": [], "rows": [], "indexes": []}
        for table in workload.tables():
            [(_, shown)] = workload.source.query(f"SHOW CREATE TABLE {workload.name}.{table}")
            create, alter = _keys_apart(table, shown.replace("\n", " "))
            stages["tables"].append(create)
            stages["rows"] += (loads if load_data else inserts)(workload, table, create)
            stages["indexes"].append(alter)
        target.execute(f"CREATE DATABASE {workload.name}")
        start = f"SET NAMES utf8mb4; USE {workload.name};"
        return [
            run(target, workload.write(f"{stage}.sql", [start + line for line in lines]))
            for stage, lines in stages.items()
        ]

    if load_data:
        return Importer(name, None, steps, ("--local-infile=ON",))
    return Importer(name, "mysqldump", steps, ("--local-infile=OFF",))
