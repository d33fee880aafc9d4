"""Makes each workload, and runs every tool on it in turn, round after round."""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from bench.speed import checks, report, tools
from bench.speed.contenders import Dumper, Importer, Workload
from bench.speed.measure import Cost, measure
from support.data import workloads
from support.flavors import FLAVORS
from support.local_server import LocalServer
from support.servers import Server
from support.tidb import BUILDS, Tidb

# The tests' servers give up durability for speed. These restore it, with no binary log.
OPTIONS = (
    "--innodb-buffer-pool-size=1G",
    "--innodb-flush-log-at-trx-commit=1",
    "--innodb-flush-method=O_DIRECT",
    "--innodb-doublewrite=ON",
    "--secure-file-priv=",
)

# What a server has as it ships, with a buffer pool that is smaller than the workloads.
PROFILES = {
    "tuned": (),
    "shipped": (
        "--log-bin=binlog",
        "--local-infile=OFF",
        "--max-allowed-packet=64M",
        "--innodb-buffer-pool-size=256M",
    ),
}

Tool = TypeVar("Tool", Dumper, Importer)


class Bench:
    def __init__(self, workload: Workload, new_server: Callable[..., LocalServer]) -> None:
        self._workload = workload
        self._new_server = new_server
        self._expected = checks.summarize(workload.source, workload.name)
        self._checksums: set[int] = set()  # Of all our dumps, of which only the last is imported.

    def dump(self, dumper: Dumper) -> Cost:
        workload = self._workload
        output = workload.dump_by(dumper.name)
        if output.exists():  # Deleting it now would slow the creation of files.
            output.rename(Path(tempfile.mkdtemp(dir=workload.folder)) / "earlier")
        step = dumper.step(workload, output)
        cost = measure(step.command, workload.source, step.stdin, workload.folder)
        if dumper.name.startswith("headroom"):
            for file in list(output.glob("*.age")):
                file.with_suffix("").write_bytes(workload.key.decrypt(file))
                file.unlink()
            count, checksum = checks.sum_lines(output)
            self._checksums.add(checksum)
            if (
                count != sum(table.rows for table in self._expected.values())
                or len(self._checksums) > 1
            ):
                sys.exit(f"{dumper.name} did not dump the rows of {workload.name}")
        return cost

    def load(self, importer: Importer) -> Cost:
        workload = self._workload
        with self._new_server(*importer.server_options) as target:
            steps = importer.steps(workload, target)
            costs = [measure(step.command, target, step.stdin, workload.folder) for step in steps]
            if checks.summarize(target, workload.name) != self._expected:
                sys.exit(f"{importer.name} did not import {workload.name} as it was")
        return Cost.of_all(costs)


def take_turns(
    job: str, workload: str, contenders: list[Tool], run_one: Callable[[Tool], Cost], rounds: int
) -> list[report.Result]:
    results = [report.Result(job, workload, tool.name) for tool in contenders]
    for number in range(rounds):
        for tool, result in zip(contenders, results, strict=True):
            if number == 0 or not tool.once:
                result.runs.append(run_one(tool))
                print(f"{job} {workload}, {tool.name}: {result.runs[-1]}", file=sys.stderr)
    return results


def run(name: str, options: argparse.Namespace) -> list[report.Result]:
    new_server: Callable[..., LocalServer]
    if options.server == "tidb":
        new_server = partial(Tidb, BUILDS[0])
        dumpers, importers = tools.for_tidb(BUILDS[0])
    else:
        flavor = next(flavor for flavor in FLAVORS if flavor.name == options.server)
        new_server = partial(Server, flavor, *OPTIONS, *PROFILES[options.profile])
        dumpers, importers = tools.for_mysql(flavor, name, options.profile == "shipped")
    if options.before:
        dumper, importer = tools.another_build(options.before.resolve())
        dumpers, importers = [*dumpers, dumper], [*importers, importer]

    def wanted(job: str, tool: str) -> bool:
        return bool(re.search(options.only, f"{job} {tool}"))

    with new_server() as source, tempfile.TemporaryDirectory(prefix="headroom-bench-") as folder:
        # Its own ANALYZE would run beside some of the dumps.
        if isinstance(source, Tidb) and not source.build.old:
            source.execute("SET GLOBAL tidb_enable_auto_analyze = OFF")
        getattr(workloads, name)(source, options.scale)
        source.restart()  # Writes what is dirty. The bench's first reading warms it again.
        bench = Bench(Workload(name, source, Path(folder)), new_server)
        importers = [importer for importer in importers if wanted("import", importer.name)]
        for dumper in dumpers:
            if not wanted("dump", dumper.name) and any(i.dumper == dumper.name for i in importers):
                bench.dump(dumper)
        dumpers = [dumper for dumper in dumpers if wanted("dump", dumper.name)]
        results = take_turns("dump", name, dumpers, bench.dump, options.rounds)
        results += take_turns("import", name, importers, bench.load, options.rounds)
        return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--server", choices=["mysql", "mariadb", "tidb"], default="mysql")
    parser.add_argument("--profile", choices=PROFILES, default="tuned")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", default="")
    parser.add_argument("--before", type=Path)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("workloads", nargs="*")
    options = parser.parse_args()
    if unknown := set(options.workloads) - {
        "app",
        "bulk",
        "csv",
        "many",
        "wide",
        "ledger",
        "broad",
    }:
        parser.error(f"there is no workload {unknown.pop()}")
    if options.server == "tidb" and not BUILDS:
        parser.error("no tidb-server is on PATH")
    usual = ["ledger", "many"] if options.server == "tidb" else ["bulk", "many", "wide"]
    results = [result for name in options.workloads or usual for result in run(name, options)]
    if not results:
        parser.error("--only matches no run")
    print(report.table(results))
    if options.chart:
        options.chart.write_text(report.chart(results))


if __name__ == "__main__":
    main()
