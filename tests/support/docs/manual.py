"""The tables of the pages under docs/, for tests that hold the product to them."""

import re
from collections.abc import Iterator

from support.environment import ROOT


def page(name: str) -> str:
    return (ROOT / "docs" / name).read_text()


def rows(name: str) -> Iterator[dict[str, str]]:
    """Each row of each table, by its columns' titles. `section` is the heading above it."""
    section = ""
    titles: list[str] = []
    for line in page(name).splitlines():
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        if not line.startswith("|"):
            titles = []
            section = line.lstrip("# ") if line.startswith("#") else section
        elif not titles:
            titles = cells
        elif not line.startswith("|---"):
            yield dict(zip(titles, cells, strict=True), section=section)


def code(cell: str) -> list[str]:
    """What stands in backticks."""
    return [double or single for double, single in re.findall(r"``(.+?)``|`([^`]+)`", cell)]


def grants(job: str, server: str, section: str = "") -> list[str]:
    """What the manual lists for a job on a server, such as "mysql"; by default all of it."""
    return [
        code(row["Grant"])[0]
        for row in rows("reference/grants.md")
        if row["section"].startswith(section)
        and row["Job"] in (job, "all")
        and {server, "all"} & set(row["Server"].lower().split(", "))
    ]
