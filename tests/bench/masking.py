"""Times a dump of bulk with and without masks on two columns, by Headroom and by mydumper.

mydumper 1.0 or later must be on PATH. Usage: python3 -m bench.masking [ROUNDS]
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from bench.speed.__main__ import OPTIONS
from bench.speed.measure import Cost, measure
from support.data import workloads
from support.data.masks import contents, masking, rule
from support.flavors import MYSQL
from support.headroom import command
from support.processes import Command
from support.servers import Server


def commands(server: Server, folder: Path) -> dict[str, Command]:
    """mydumper's plain masks are random, and only its slower ones repeat for a value."""
    ours = command("dump", server, "-B", "shop", "-o", "dump", "--memory-limit=128Mi")
    rules = [rule("id k", "Keep"), rule("c", "Hash"), rule("pad", "Email")]
    found = {"headroom": ours, "headroom, masked": [*ours, *masking(folder, rules)]}
    for name, mask in {
        "": "",
        ", masked": "random_string",
        ", masked WITH_MEM": "random_string WITH_MEM",
    }.items():
        lines = ["[client]", f"password={server.password}", "[mydumper]"]
        for table in range(1, 5 if mask else 1):
            lines += [f"[`shop`.`t{table}`]", f"`c`={mask}", f"`pad`={mask}"]
        file = folder / f"{len(found)}.cnf"
        file.write_text("\n".join(lines) + "\n")
        options = [f"--defaults-file={file}", *server.arguments, "--server-version=mysql-8.4.0"]
        found[f"mydumper{name}"] = [
            "mydumper",
            *options,
            "-B",
            "shop",
            "-o",
            "dump",
            "--compress=zstd",
        ]
    return found


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    with Server(MYSQL, *OPTIONS) as server, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads.bulk(server, 1, "shop")
        real = server.value("SELECT c FROM shop.t1 WHERE id = 1").encode()
        costs: dict[str, list[Cost]] = {}
        for number in range(rounds):
            for tool, line in commands(server, folder).items():
                costs.setdefault(tool, []).append(measure(line, server, None, folder))
                if number == 0:
                    assert any(real in text for text in contents(folder / "dump")) != (
                        "masked" in tool
                    )
                shutil.rmtree(folder / "dump")
    print("| Dump | Wall s | ÷ its plain dump | Client MiB |")
    walls = {tool: statistics.median(cost.wall for cost in each) for tool, each in costs.items()}
    for tool, wall in walls.items():
        ratio, memory = (
            wall / walls[tool.partition(",")[0]],
            max(cost.client_rss for cost in costs[tool]),
        )
        print(f"| {tool} | {wall:.2f} | {ratio:.2f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
