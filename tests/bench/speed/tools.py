"""The contenders, as command lines. Each has its defaults, apart from compression."""

import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.speed import floors
from bench.speed.contenders import Dumper, Importer, Step, Workload
from support import peers
from support.dump_tools import mydumper_version
from support.environment import HEADROOM
from support.flavors import MARIADB, Flavor
from support.local_server import LocalServer
from support.tidb import Build, Tidb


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
            return [floors.run(target, w.write("load.sql", loads), count)]

        return Importer(name, None, steps)

    return [
        in_parts("floor", floors.CORES),
        Importer("headroom", None, ours),
        in_parts("one LOAD DATA", 1),
    ]


def _ours() -> tuple[list[Dumper], list[Importer]]:
    dumpers = [
        Dumper("floor", floors.read),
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
    if workload == "app":
        importers[:0] = [floors.in_parts("floor", load_data=not shipped)]
        importers += [floors.in_parts("floor, LOAD DATA", load_data=True)] * shipped
    else:
        importers.insert(0, Importer("floor", None, floors.load, with_load_data))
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
    # A mysqldump's floor sends a table's statements as one packet, which suits only small tables.
    if workload == "many":
        importers += [
            Importer(
                "floor, counted and analyzed",
                None,
                partial(floors.load, checked=True),
                with_load_data,
            ),
            floors.of_mysqldump("floor, from mysqldump", floors.CORES),
            floors.of_mysqldump("floor on one connection, from mysqldump", 1),
        ]
    return [*dumpers, dumper], [*importers, ours, client]


def for_tidb(build: Build) -> tuple[list[Dumper], list[Importer]]:
    dumpers, importers = _ours()
    importers.insert(0, Importer("floor", None, floors.load))

    def dump(workload: Workload, to: Path) -> Step:
        assert isinstance(workload.source, Tidb)
        options = ["-B", workload.name, "--compress=zstd"]
        return Step(peers.dumpling_command(workload.source, to, *options))

    def load(workload: Workload, target: LocalServer) -> list[Step]:
        assert isinstance(target, Tidb)
        analyses = [f"ANALYZE TABLE {workload.name}.{table}" for table in workload.tables()]
        return [
            Step(peers.lightning_command(target, workload.dump_by("dumpling"), workload.folder)),
            floors.run(target, workload.write("analyze.sql", analyses)),
        ]

    if build.find("dumpling"):
        dumpers.append(Dumper("dumpling", dump))
        if build.find("tidb-lightning"):
            importers.append(Importer("lightning, then ANALYZE", "dumpling", load))
    return dumpers, importers
