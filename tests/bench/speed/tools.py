"""The contenders, as command lines. Each has its defaults, apart from compression."""

import re
import shutil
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


def _floor(server: LocalServer, statements: Path) -> Step:
    return Step([FLOOR, str(server.port)], statements)


def _read_floor(workload: Workload, _: Path) -> Step:
    reads = [f"SELECT * FROM {workload.name}.{table}" for table in workload.tables()]
    return _floor(workload.source, workload.write("floor.sql", reads))


def _load_floor(workload: Workload, target: LocalServer) -> list[Step]:
    """LOAD DATA of files that the source wrote. An index comes after the rows of a large table."""
    lines = []
    with workload.source.connect(database=workload.name) as link, link.cursor() as cursor:
        for number, table in enumerate(workload.tables()):
            file = workload.folder / f"{number}.tsv"
            if not file.exists():
                cursor.execute(f"SELECT * INTO OUTFILE '{file}' CHARACTER SET binary FROM {table}")
            cursor.execute(f"SHOW CREATE TABLE {table}")
            create = cursor.fetchall()[0][1].replace("\n", " ")
            load = f"LOAD DATA LOCAL INFILE '{file}' INTO TABLE {table} CHARACTER SET binary"
            key = re.search(r", +(KEY `\w+` \(`\w+`\))", create)
            if key and file.stat().st_size > 1 << 20:
                create = create.replace(key[0], "")
                load += f"; ALTER TABLE {table} ADD {key[1]}"
            lines.append(f"USE {workload.name}; {create}; {load}")
    target.execute(f"CREATE DATABASE {workload.name}")
    return [_floor(target, workload.write("floor.sql", lines))]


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

    return Dumper("mysqldump", dump, once=True), Importer("mysql", "mysqldump", load, once=True)


def _mydumper_tools(flavor: Flavor, mydumper: Path) -> tuple[Dumper, Importer]:
    """With the settings that it ships: a mydumper.cnf beside it, or else the installed one."""
    shipped = mydumper.with_name("mydumper.cnf")

    def common(workload: Workload, server: LocalServer) -> list[str]:
        login = workload.write("login.cnf", ["[client]", f"password={server.password}"])
        return [
            *([f"--defaults-file={shipped}"] if shipped.exists() else []),
            f"--defaults-extra-file={login}",
            *server.arguments,
            # It cannot tell by conda-forge's comment.
            *([] if flavor == MARIADB else ["--server-version=mysql-8.4.0"]),
        ]

    def dump(w: Workload, to: Path) -> Step:
        return Step([mydumper, *common(w, w.source), "-B", w.name, "-o", to, "--compress=zstd"])

    def load(w: Workload, target: LocalServer) -> list[Step]:
        myloader = mydumper.with_name("myloader")
        return [Step([myloader, *common(w, target), "-d", w.dump_by("mydumper")])]

    return Dumper("mydumper", dump), Importer("myloader", "mydumper", load)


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


def for_mysql(flavor: Flavor) -> tuple[list[Dumper], list[Importer]]:
    dumpers, importers = _ours()
    importers.insert(0, Importer("floor", None, _load_floor))
    importers.append(_headroom_importer("headroom, no LOAD DATA", "headroom", "--local-infile=OFF"))
    pairs = [_client_tools(flavor)]
    mydumper = shutil.which("mydumper")
    if mydumper and mydumper_version(Path(mydumper)) >= (1, 0):
        pairs.insert(0, _mydumper_tools(flavor, Path(mydumper)))
    for dumper, _ in pairs:
        importers.append(
            replace(_headroom_importer(f"headroom, from {dumper.name}", dumper.name), once=True)
        )
    return dumpers + [pair[0] for pair in pairs], importers + [pair[1] for pair in pairs]


def for_tidb(build: Build) -> tuple[list[Dumper], list[Importer]]:
    dumpers, importers = _ours()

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
