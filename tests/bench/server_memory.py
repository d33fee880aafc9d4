"""Plots a MySQL server's memory while it is dumped by Headroom, and by 20 plain readers.

PYTHONPATH=tests /usr/bin/python3 -m bench.server_memory docs/reference/server-memory.svg
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from support.data import workloads
from support.environment import MIB
from support.flavors import MYSQL
from support.limited import within
from support.neighbours import read_ungoverned
from support.servers import Server

LIMIT = 832  # MiB, as are the ends of the axis.
LOWEST, HIGHEST = 400, 900
WIDTH, HEIGHT = 720, 320
LEFT, RIGHT, TOP, BOTTOM = 60, 700, 40, 275


@dataclass(frozen=True)
class Run:
    label: str
    colour: str
    points: list[tuple[float, int]]  # Seconds and MiB.


def record(server: Server, name: str, colour: str, work: Callable[[], object]) -> Run:
    server.restart(memory_limit=LIMIT * MIB)
    with server.cgroup.sampling(0.005) as samples:
        work()
    points = [(seconds, anon // MIB) for seconds, anon in samples]
    peak = max(points, key=lambda point: point[1])
    if server.cgroup.oom_kills():
        return Run(f"{name}: the server is OOM-killed", colour, points[: points.index(peak) + 1])
    return Run(f"{name}: done, with a peak of {peak[1]} MiB", colour, points)


def plot(runs: list[Run]) -> str:
    duration = ceil(max(run.points[-1][0] for run in runs))

    def x(seconds: float) -> int:
        return round(LEFT + (RIGHT - LEFT) * seconds / duration)

    def y(mebibytes: int) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (mebibytes - LOWEST) / (HIGHEST - LOWEST))

    def text(left: int, top: int, words: object, anchor: str = "start", fill: str = "#333") -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}" fill="{fill}">{words}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}"'
        ' font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 22, "Anonymous memory of mysqld while workload wide is read, in MiB"),
    ]
    for level in range(LOWEST, HIGHEST + 1, 100):
        parts.append(f'<path d="M{LEFT} {y(level)}H{RIGHT}" stroke="#e4e4e4"/>')
        parts.append(text(LEFT - 8, y(level) + 4, level, "end"))
    for second in range(0, duration + 1, ceil(duration / 10)):
        parts.append(text(x(second), BOTTOM + 20, f"{second} s", "middle"))
    parts.append(f'<path d="M{LEFT} {y(LIMIT)}H{RIGHT}" stroke="#333" stroke-dasharray="6 4"/>')
    parts.append(text(RIGHT, y(LIMIT) - 6, f"limit: {LIMIT} MiB", "end"))
    for line, run in enumerate(runs):
        highest = {x(seconds): y(used) for seconds, used in sorted(run.points, key=lambda p: p[1])}
        path = " ".join(f"{left},{top}" for left, top in sorted(highest.items()))
        parts.append(f'<path d="M{path}" fill="none" stroke="{run.colour}" stroke-width="2"/>')
        parts.append(text(RIGHT, BOTTOM - 28 + 18 * line, run.label, "end", run.colour))
    return "\n".join([*parts, "</svg>\n"])


def main(output: Path) -> None:
    with Server(MYSQL) as server, tempfile.TemporaryDirectory() as folder:
        workloads.wide(server)
        options = ["-o", folder, "--threads", "20", "--server-memory-limit", f"{LIMIT}Mi"]
        governed = record(
            server,
            "headroom dump --threads 20",
            "#0b62a4",
            lambda: within(128, "dump", server, *options).succeeded(),
        )
        plain = record(
            server, "20 plain readers", "#c2410c", lambda: read_ungoverned(server, "wide")
        )
    for run in (plain, governed):
        print(f"{run.label}; from {run.points[0][1]} MiB, after {run.points[-1][0]:.1f} s")
    output.write_text(plot([plain, governed]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
