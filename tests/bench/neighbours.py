"""Measures what a dump costs the server's other clients, beside mysqldump and mydumper.

PYTHONPATH=tests /usr/bin/python3 -m bench.neighbours [--server mysql|mariadb] [--rounds N]

Clients move money between two tables while their database, of twice the buffer pool, is dumped.
Each tool has its defaults, and mysqldump has --single-transaction. They take turns in each round.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from support import production
from support.dump_tools import MYDUMPERS, mydumper, mydumper_version
from support.flavors import FLAVORS
from support.production import Churn, HeadroomDump, HotSet, PlainDump, Record
from support.servers import Server

POOL = 64  # MiB
ARCHIVES = 4  # With several large tables, a parallel tool has work for its threads.
CLIENTS = 8
IDLE_SECONDS = 2

# It dumps the bank. What it leaves on the stack is checked and deleted after the measurement.
Tool = Callable[[Server, ExitStack], None]


@dataclass(frozen=True)
class Run:
    seconds: float
    clients: Record
    churn: Churn


def no_dump(server: Server, afterwards: ExitStack) -> None:
    time.sleep(IDLE_SECONDS)


def with_headroom(server: Server, afterwards: ExitStack) -> None:
    dump = afterwards.enter_context(HeadroomDump(server, "bank"))
    dump.finish()

    @afterwards.callback
    def check() -> None:
        with server.tidying():
            dump.restore("copy", "-T", "bank.checking,bank.savings")
            production.assert_balanced(server, "copy")


def with_mysqldump(server: Server, afterwards: ExitStack) -> None:
    afterwards.enter_context(PlainDump(server, "bank")).finish()


def with_mydumper(program: Path, server: Server, afterwards: ExitStack) -> None:
    folder = afterwards.enter_context(tempfile.TemporaryDirectory(prefix="headroom-bench-"))
    mydumper(program, server, Path(folder) / "dump", "bank")


def contenders() -> dict[str, Tool]:
    tools: dict[str, Tool] = {
        "No dump": no_dump,
        "Headroom": with_headroom,
        "mysqldump": with_mysqldump,
    }
    for program in MYDUMPERS:
        version = ".".join(map(str, mydumper_version(program)))
        tools[f"mydumper {version}"] = partial(with_mydumper, program)
    if not MYDUMPERS:
        print("mydumper is not on PATH, so it is left out", file=sys.stderr)
    return tools


def measure(server: Server, hot: HotSet, tool: Tool) -> Run:
    with (
        ExitStack() as afterwards,
        hot.watching() as churn,
        production.transferring(server, CLIENTS) as clients,
    ):
        start = time.monotonic()
        tool(server, afterwards)
        seconds = time.monotonic() - start
    return Run(seconds, clients, churn)


def table(results: dict[str, list[Run]]) -> str:
    lines = [
        "| | Worst wait | Rollbacks | Hot pages lost | Pages read | Time |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, runs in results.items():
        rollbacks = sum(run.clients.rollbacks for run in runs)
        cells = [
            name,
            f"{max(run.clients.worst_wait for run in runs) * 1000:,.0f} ms",
            f"{rollbacks} of {rollbacks + sum(run.clients.commits for run in runs):,}",
            f"{statistics.median(run.churn.hot_share_lost for run in runs):.0%}",
            f"{statistics.median(run.churn.pages_read for run in runs):,.0f}",
            f"{statistics.median(run.seconds for run in runs):.1f} s",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    flavors = {flavor.name: flavor for flavor in FLAVORS}
    parser = argparse.ArgumentParser(prog="bench.neighbours")
    parser.add_argument("--server", choices=flavors, default="mysql")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    tools = contenders()
    results: dict[str, list[Run]] = {name: [] for name in tools}
    with Server(flavors[options.server], *production.small_pool(POOL)) as server:
        production.bank(server)
        for number in range(ARCHIVES):
            production.documents(server, f"bank.archive{number}", 2 * POOL // ARCHIVES)
        hot = HotSet(server)
        server.restart()  # Writes what is dirty, which would otherwise slow the first round.
        for _ in range(options.rounds):
            for name, tool in tools.items():
                results[name].append(measure(server, hot, tool))
                print(f"{name}: {results[name][-1]}", file=sys.stderr)
    print(table(results))
    print(
        f"\nThe wait is the longest transaction in {options.rounds} rounds, and includes its 10 ms"
        " of thought. Rollbacks are the sum, and the other figures are medians."
    )


if __name__ == "__main__":
    main()
