"""Runs clang-tidy: tidy.py BUILD_FOLDER SOURCE...

Nearly all of clang-tidy's time goes to library headers. So sources with the same flags are checked
as one translation unit, and taken apart only where their private names clash.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMPILE_ERROR = re.compile(r"^(\S+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)


def group_by_flags(build: Path, sources: list[Path]) -> list[list[Path]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    flags = {Path(entry["file"]): entry["command"].partition(" -o ")[0] for entry in entries}
    groups = defaultdict(list)
    for source in sources:
        if source not in flags:
            sys.exit(f"{source} is in no CMake target")
        groups[flags[source]].append(source)
    return sorted(groups.values(), key=len, reverse=True)


def findings(build: Path, sources: list[Path]) -> str:
    """What clang-tidy reports; empty if the sources are clean."""
    *included, last = sources
    includes = [f"--extra-arg=-include{source}" for source in included]
    result = subprocess.run(
        ["clang-tidy", "--quiet", f"-p={build}", "--extra-arg=-ferror-limit=0", *includes, last],
        capture_output=True,
        text=True,
    )
    if result.returncode == 0:
        return ""

    broken = {Path(path) for path in COMPILE_ERROR.findall(result.stdout)}
    if not broken or not included:
        return result.stdout or result.stderr or f"clang-tidy died on {last}\n"
    clashing = [source for source in sources if source in broken]
    if len(clashing) in (0, len(sources)):
        clashing = sources[::2]
    rest = [source for source in sources if source not in clashing]
    return findings(build, rest) + findings(build, clashing)


def main(build: Path, *sources: Path) -> int:
    failed = False
    groups = group_by_flags(build, list(sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for report in pool.map(lambda group: findings(build, group), groups):
            print(report, end="", flush=True)
            failed |= bool(report)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*(Path(argument).resolve() for argument in sys.argv[1:])))
