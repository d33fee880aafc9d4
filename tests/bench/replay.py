"""Times a replay of the binary log against `mysqlbinlog | mysql`, on durable servers.

The dump has only an empty table, so that nearly all of each time is the log's.
Usage: python3 -m bench.replay [ROUNDS]
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.speed.__main__ import OPTIONS
from support.data import samples
from support.data.recovery import Recovery
from support.flavors import FLAVORS, MARIADB, Flavor
from support.processes import run
from support.servers import Server
from support.topologies import Member

SUMS = "SELECT COUNT(*), SUM(CRC32(CONCAT(id, ' ', k, c))) FROM shop.t"


def one_row_transactions() -> Iterator[str]:
    for n in range(10_000):
        yield f"INSERT INTO t VALUES ({n}, {n * 7919 % 10_000}, REPEAT(MD5({n}), 5))"
        yield f"UPDATE t SET k = k + 1 WHERE id = {n // 2}"


def large_transactions() -> Iterator[str]:
    for first in range(0, 400_000, 10_000):
        rows = f"{first} + n, ({first} + n) * 7919 % 400000, REPEAT(MD5({first} + n), 5)"
        yield f"INSERT INTO t SELECT {rows} FROM {samples.numbers(10_000)}"
        yield f"UPDATE t SET k = k + 1 WHERE id BETWEEN {first} AND {first + 4000}"
        yield f"DELETE FROM t WHERE id BETWEEN {first + 9000} AND {first + 9999}"


def replay(tool: str, source: Member, recovery: Recovery) -> float:
    with Server(source.flavor, *OPTIONS) as target:
        recovery.server = target
        is_mariadb = source.flavor == MARIADB
        reader = "mariadb-binlog" if is_mariadb else f"{source.flavor.client}binlog --skip-gtids"
        client = f"{source.flavor.client} --no-defaults -u root -S {target.socket}"
        files = f"{source.directory}/data/binlog.0*"
        start = time.monotonic()
        if tool == "headroom":
            recovery.restore("--until=latest", "--memory-limit=128Mi", into="shop").succeeded()
        else:
            run(["bash", "-o", "pipefail", "-c", f"{reader} {files} | {client}"], env=target.env)
        seconds = time.monotonic() - start
        assert target.query(SUMS) == source.query(SUMS)
        return seconds


def compare(flavor: Flavor, name: str, statements: Iterator[str], rounds: int) -> None:
    with Member(flavor) as source, tempfile.TemporaryDirectory() as folder:
        recovery = Recovery(source, Path(folder))
        table = "CREATE TABLE shop.t (id INT PRIMARY KEY, k INT, c CHAR(160), KEY (k))"
        source.execute("CREATE DATABASE shop", table)
        recovery.dump()
        source.execute(*statements, database="shop")
        recovery.archive().succeeded()
        times = [
            [replay(tool, source, recovery) for tool in ("headroom", "pipe")] for _ in range(rounds)
        ]
    ours, theirs = (statistics.median(each[tool] for each in times) for tool in (0, 1))
    print(f"| {flavor} | {name} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |", flush=True)


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    print("| Server | Transactions | Headroom s | The pipe s | Pipe ÷ Headroom |")
    for flavor in FLAVORS:
        compare(flavor, "20,000 of one row", one_row_transactions(), rounds)
        compare(flavor, "120 with 600,000 rows", large_transactions(), rounds)


if __name__ == "__main__":
    main()
