"""Measures what the constants in engine/sizing/costs.cc and the dialects' baselines stand for.

PYTHONPATH=tests /usr/bin/python3 -m bench.costs
"""

import tempfile
from pathlib import Path

from support.data import samples
from support.environment import MIB
from support.flavors import FLAVORS
from support.headroom import headroom
from support.servers import Server

ROW = 48 * MIB
COLUMNS = {"blob": "LONGBLOB", "text": "LONGTEXT CHARACTER SET latin1"}


def growth(server: Server, verb: str, *options: str | Path, local_infile: str = "ON") -> int:
    """The peak above a freshly started server whose buffer pool is already full."""
    server.restart(f"--local-infile={local_infile}", memory_limit=4096 * MIB)
    server.query("SELECT MAX(note) FROM shop.orders UNION SELECT MAX(line) FROM shop.log")
    with server.cgroup.sampling(0.002) as used:
        headroom(verb, server, *options, "--server-memory-limit", "4Gi").succeeded()
    peak = max(anon for _, anon in used) - used[0][1]
    print(f"{used[0][1] // MIB:4} MiB idle + {peak // MIB:3} MiB", end="  ")
    return peak


def measure(server: Server, folder: Path) -> None:
    samples.shop(server, 70_000)
    for name, column in COLUMNS.items():
        server.execute(
            f"CREATE DATABASE `{name}`",
            f"CREATE TABLE `{name}`.t (id INT PRIMARY KEY, b {column})",
            f"INSERT INTO `{name}`.t VALUES (1, REPEAT('abc', {ROW // 3}))",
        )
    for name in (*COLUMNS, "shop"):
        # One wide row, or narrow rows on the default of 8 sessions.
        unit, units = ("MiB a session", 8 * MIB) if name == "shop" else ("times the row", ROW)
        peak = growth(server, "dump", "-B", name, "-o", folder / name)
        print(f"{server.flavor} dump of {name}: {peak / units:.1f} {unit}")
        for local_infile in ("ON", "OFF"):
            options = ["-i", str(folder / name), "--rename", f"{name}={name}{local_infile}"]
            peak = growth(server, "import", *options, local_infile=local_infile)
            print(f"{server.flavor} import, local_infile {local_infile}: {peak / units:.1f} {unit}")


if __name__ == "__main__":
    for flavor in FLAVORS:
        with Server(flavor) as server, tempfile.TemporaryDirectory() as folder:
            measure(server, Path(folder))
