"""Times one pod against four, each held to a quarter of a core, on four times bulk.

A pod is a process in a cgroup of its own, so no start-up counts. The steps of the four are timed
together. Usage: python3 -m bench.pods [ROUNDS]
"""

import resource
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.speed.checks import sum_lines, summarize
from support.cgroups import Cgroup
from support.data import workloads
from support.environment import MIB
from support.flavors import MARIADB
from support.headroom import command
from support.processes import Command, run
from support.servers import Server

PODS = 4
ROWS = 8_000_000
SERVER = ["--innodb-buffer-pool-size=4G", "--innodb-log-file-size=1G"]


def in_pod(line: Command, server: Server) -> None:
    with Cgroup(memory=256 * MIB, cpus=0.25) as cgroup:
        run(cgroup.wrap(line), env=server.env)


def timed(pods: int, verb: str, server: Server, *arguments: str | Path) -> tuple[float, float]:
    """The wall time, and the CPU time of all pods."""
    line = command(verb, server, *arguments, "--server-memory-limit", "16Gi")
    steps: list[list[list[str]]] = [[[]]]
    if pods > 1:
        shards = [["--shard", f"{index}/{pods}"] for index in range(pods)]
        steps = [
            [["--step", "prepare", "--parallelism", str(pods)]],
            shards,
            [["--step", "finish"]],
        ]
    start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    with ThreadPoolExecutor(pods) as pool:
        for step in steps:
            list(pool.map(lambda flags: in_pod([*line, *flags], server), step))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return time.monotonic() - start, cpu


def report(job: str, runs: dict[int, list[tuple[float, float]]]) -> None:
    alone = statistics.median(wall for wall, _ in runs[1])
    for pods, times in runs.items():
        walls, cpus = zip(*times, strict=True)
        wall, spread = statistics.median(walls), f"{min(walls):.1f} to {max(walls):.1f}"
        cells = [job, pods, f"{wall:.1f}", spread if len(walls) > 1 else "one run"]
        cells += [f"{alone / wall:.2f}", f"{statistics.median(cpus):.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(rounds: int) -> None:
    with Server(MARIADB, *SERVER) as server, tempfile.TemporaryDirectory() as scratch:
        workloads.bulk(server, 4)
        server.execute(*(f"ANALYZE TABLE bulk.t{n}" for n in range(1, 5)))
        dump, sums = Path(scratch) / "dump", set()
        print("| Job | Pods | Wall s | Range | Speed-up | CPU s of all pods |")
        print("|---|--:|--:|--:|--:|--:|")
        dumps: dict[int, list[tuple[float, float]]] = {1: [], PODS: []}
        for pods in [*dumps] * rounds:
            shutil.rmtree(dump, ignore_errors=True)
            dumps[pods].append(
                timed(pods, "dump", server, "-B", "bulk", "-o", dump, "--consistency", "none")
            )
            sums.add(sum_lines(dump))
        assert [count for count, _ in sums] == [ROWS], sums
        report("dump", dumps)

        expected, imports = summarize(server, "bulk"), {}
        for pods in 1, PODS:
            imports[pods] = [timed(pods, "import", server, "-i", dump, "--rename", "bulk=copy")]
            assert summarize(server, "copy") == expected
            server.execute("DROP DATABASE copy")
        report("import", imports)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
