"""The contenders, as command lines. Each has its defaults, apart from compression."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from support import peers
from support.data.keys import Key
from support.dump_tools import mydumper_version
from support.environment import HEADROOM, ROOT
from support.flavors import MARIADB, Flavor
from support.local_server import LocalServer
from support.processes import Command
from support.sql import quote
from support.tidb import Build, Tidb

FLOOR = ROOT / "build/bin/bench_floor"
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Step:
    command: Command
    stdin: Path | None = None


@dataclass(frozen=True)
class Workload:
    """It is in the database `name` on `source`. Dumps of it go into `folder`."""

    name: str
    source: LocalServer
    folder: Path

    @cached_property
    def key(self) -> Key:
        return Key(self.folder / "key.txt")

    def tables(self) -> list[str]:
        return [quote(table) for (table,) in self.source.query(f"SHOW TABLES FROM {self.name}")]

    def dump_by(self, tool: str) -> Path:
        return self.folder / re.sub(r"\W+", "-", tool)

    def write(self, name: str, lines: list[str]) -> Path:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))
        return self.folder / name


@dataclass(frozen=True)
class Dumper:
    name: str
    step: Callable[[Workload, Path], Step]
    once: bool = False  # It takes part in the first round only.


@dataclass(frozen=True)
class Importer:
    """It loads what `dumper` wrote into a new server. Its steps are timed together."""

    name: str
    dumper: str | None
    steps: Callable[[Workload, LocalServer], list[Step]]
    server_options: tuple[str, ...] = ()
    once: bool = False


def _floor(server: LocalServer, statements: Path, connections: int = CORES) -> Step:
    return Step([FLOOR, str(server.port), str(connections)], statements)


def _read_floor(workload: Workload, _: Path) -> Step:
    reads = [f"SELECT * FROM {workload.name}.{table}" for table in workload.tables()]
    return _floor(workload.source, workload.write("floor.sql", reads))


def _mysql_load(table: str, create: str, file: Path) -> str:
    """The indexes come after a large table's rows."""
    charset = "utf8mb4" if " json " in create else "binary"
    load = f"LOAD DATA LOCAL INFILE '{file}' INTO TABLE {table} CHARACTER SET {charset}"
    create = re.sub(r", +CONSTRAINT .*(?= \) ENGINE)", "", create)
    keys = r", +((?:UNIQUE )?KEY `\w+` \(`\w+`\))"
    if re.search(keys, create) and file.stat().st_size > 1 << 20:
        load += f"; ALTER TABLE {table} ADD {', ADD '.join(re.findall(keys, create))}"
        create = re.sub(keys, "", create)
    return f"{create}; {load}"


def _tidb_load(table: str, create: str, file: Path) -> str:
    return f"{create}; LOAD DATA LOCAL INFILE '{file}' INTO TABLE {table}; ANALYZE TABLE {table}"


def _load_floor(workload: Workload, target: LocalServer) -> list[Step]:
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
            lines.append(f"USE {workload.name}; {statements}")
    target.execute(f"CREATE DATABASE {workload.name}")
    return [_floor(target, workload.write("floor.sql", lines))]


def _file_floor(name: str, connections: int) -> Importer:
    """The CREATE TABLE and INSERT statements of mysqldump's file, and none of its others."""

    def steps(workload: Workload, target: LocalServer) -> list[Step]:
        text = workload.dump_by("mysqldump").read_text()
        tables: dict[str, str] = {}
        for found in re.finditer(r"(?ms)^(?:CREATE TABLE|INSERT INTO) (`\w+`).*?;$", text):
            start = tables.get(found[1], f"SET foreign_key_checks = 0; USE {workload.name};")
            tables[found[1]] = start + found[0].replace("\n", " ")
        target.execute(f"CREATE DATABASE {workload.name}")
        return [_floor(target, workload.write("floor.sql", list(tables.values())), connections)]

    return Importer(name, "mysqldump", steps)


def _headroom(
    verb: str, server: LocalServer, *options: str | Path, program: Path = HEADROOM
) -> Step:
    return Step([program, verb, *server.arguments, "--memory-limit", "128Mi", *options])


def _headroom_dumper(name: str, *options: str) -> Dumper:
    return Dumper(name, lambda w, to: _headroom("dump", w.source, "-B", w.name, "-o", to, *options))


def _encrypting_dumper() -> Dumper:
    def step(w: Workload, to: Path) -> Step:
        return _headroom("dump", w.source, "-B", w.name, "-o", to, *w.key.to)

    return Dumper("headroom, encrypted", step)


def _headroom_importer(name: str, dumper: str = "headroom", *server_options: str) -> Importer:
    def steps(workload: Workload, target: LocalServer) -> list[Step]:
        return [_headroom("import", target, "-i", workload.dump_by(dumper))]

    return Importer(name, dumper, steps, server_options)


def _client_tools(flavor: Flavor) -> tuple[Dumper, Importer]:
    options = ["--no-defaults", "--max-allowed-packet=1G"]
    program = flavor.client.with_name("mariadb-dump" if flavor == MARIADB else "mysqldump")

    def dump(workload: Workload, to: Path) -> Step:
        what = ["--single-transaction", f"--result-file={to}", "-B", workload.name]
        return Step([program, *options, *workload.source.arguments, *what])

    def load(workload: Workload, target: LocalServer) -> list[Step]:
        return [Step([flavor.client, *options, *target.arguments], workload.dump_by("mysqldump"))]

    return Dumper("mysqldump", dump, once=True), Importer("mysql", "mysqldump", load)


def _mydumper_tools(flavor: Flavor, mydumper: Path) -> tuple[Dumper, list[Importer]]:
    """With the settings that it ships: a mydumper.cnf beside it, or else the installed one.

    Those turn off the binary log and the unique checks, and yet are not always the faster.
    """
    shipped = mydumper.with_name("mydumper.cnf")

    def common(workload: Workload, server: LocalServer, settings: bool = True) -> list[str]:
        login = workload.write("login.cnf", ["[client]", f"password={server.password}"])
        files = [f"--defaults-file={shipped}"] * shipped.exists() + [
            f"--defaults-extra-file={login}"
        ]
        return [
            *(files if settings else [f"--defaults-file={login}"]),
            *server.arguments,
            # It cannot tell by conda-forge's comment.
            *([] if flavor == MARIADB else ["--server-version=mysql-8.4.0"]),
        ]

    def dump(w: Workload, to: Path) -> Step:
        return Step([mydumper, *common(w, w.source), "-B", w.name, "-o", to, "--compress=zstd"])

    def loader(name: str, settings: bool) -> Importer:
        def load(w: Workload, target: LocalServer) -> list[Step]:
            myloader = mydumper.with_name("myloader")
            return [Step([myloader, *common(w, target, settings), "-d", w.dump_by("mydumper")])]

        return Importer(name, "mydumper", load)

    loaders = [loader("myloader", True), loader("myloader, no option file", False)]
    return Dumper("mydumper", dump), loaders


def _csv_importers() -> list[Importer]:
    """All load the workload's one table, which exists and has its index, from one CSV file."""
    layout = "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"'"

    def prepare(w: Workload, target: LocalServer) -> tuple[Path, str]:
        [table] = (f"{w.name}.{table}" for table in w.tables())
        file = w.folder / "rows.csv"
        if not file.exists():
            w.source.execute(f"SELECT * INTO OUTFILE '{file}' {layout} FROM {table}")
        [(_, create)] = w.source.query(f"SHOW CREATE TABLE {table}")
        target.execute(f"CREATE DATABASE {w.name}", f"USE {w.name}", create)
        return file, table

    def ours(w: Workload, target: LocalServer) -> list[Step]:
        file, table = prepare(w, target)
        columns = ",".join(row[0] for row in w.source.query(f"SHOW COLUMNS FROM {table}"))
        return [_headroom("import", target, "-i", file, "--table", table, "--columns", columns)]

    def in_parts(name: str, count: int) -> Importer:
        def steps(w: Workload, target: LocalServer) -> list[Step]:
            file, table = prepare(w, target)
            prefix = f"rows-{count}-"
            if not any(w.folder.glob(f"{prefix}*")):
                subprocess.run(
                    ["split", f"--number=l/{count}", file, w.folder / prefix], check=True
                )
            loads = [
                f"LOAD DATA LOCAL INFILE '{part}' INTO TABLE {table} {layout}"
                for part in w.folder.glob(f"{prefix}*")
            ]
            return [_floor(target, w.write("load.sql", loads), count)]

        return Importer(name, None, steps)

    return [
        in_parts("floor", CORES),
        Importer("headroom", None, ours),
        in_parts("one LOAD DATA", 1),
    ]


def _ours() -> tuple[list[Dumper], list[Importer]]:
    dumpers = [
        Dumper("floor", _read_floor),
        _headroom_dumper("headroom, uncompressed", "--compression", "none"),
        _encrypting_dumper(),
        _headroom_dumper("headroom"),
    ]
    return dumpers, [_headroom_importer("headroom")]


def another_build(program: Path) -> tuple[Dumper, Importer]:
    def dump(w: Workload, to: Path) -> Step:
        return _headroom("dump", w.source, "-B", w.name, "-o", to, program=program)

    def load(w: Workload, target: LocalServer) -> list[Step]:
        return [_headroom("import", target, "-i", w.dump_by("before"), program=program)]

    return Dumper("before", dump), Importer("before", "before", load)


def for_mysql(flavor: Flavor, workload: str, shipped: bool) -> tuple[list[Dumper], list[Importer]]:
    if workload == "csv":
        return [], _csv_importers()
    dumpers, importers = _ours()
    with_load_data = ("--local-infile=ON",)
    importers.insert(0, Importer("floor", None, _load_floor, with_load_data))
    importers.append(
        _headroom_importer("headroom, LOAD DATA", "headroom", *with_load_data)
        if shipped
        else _headroom_importer("headroom, no LOAD DATA", "headroom", "--local-infile=OFF")
    )
    mydumper = shutil.which("mydumper")
    if mydumper and mydumper_version(Path(mydumper)) >= (1, 0):
        dumper, loaders = _mydumper_tools(flavor, Path(mydumper))
        dumpers.append(dumper)
        ours = replace(_headroom_importer("headroom, from mydumper", "mydumper"), once=True)
        importers += [ours, *loaders]
    dumper, client = _client_tools(flavor)
    ours = _headroom_importer("headroom, from mysqldump", "mysqldump")
    # A table's statements are one packet, which suits only small tables.
    if workload == "many":
        importers += [
            _file_floor("floor, from mysqldump", CORES),
            _file_floor("floor on one connection, from mysqldump", 1),
        ]
    return [*dumpers, dumper], [*importers, ours, client]


def for_tidb(build: Build) -> tuple[list[Dumper], list[Importer]]:
    dumpers, importers = _ours()
    importers.insert(0, Importer("floor", None, _load_floor))

    def dump(workload: Workload, to: Path) -> Step:
        assert isinstance(workload.source, Tidb)
        options = ["-B", workload.name, "--compress=zstd"]
        return Step(peers.dumpling_command(workload.source, to, *options))

    def load(workload: Workload, target: LocalServer) -> list[Step]:
        assert isinstance(target, Tidb)
        analyses = [f"ANALYZE TABLE {workload.name}.{table}" for table in workload.tables()]
        return [
            Step(peers.lightning_command(target, workload.dump_by("dumpling"), workload.folder)),
            _floor(target, workload.write("analyze.sql", analyses)),
        ]

    if build.find("dumpling"):
        dumpers.append(Dumper("dumpling", dump))
        if build.find("tidb-lightning"):
            importers.append(Importer("lightning, then ANALYZE", "dumpling", load))
    return dumpers, importers
