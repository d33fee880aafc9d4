"""The Markdown files link only to what exists, and the manual's index lists every page."""

import re
from pathlib import Path

from support.environment import ROOT

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page: Path) -> set[str]:
    """Those that GitHub gives the headings. A repeated heading gets a number."""
    found: set[str] = set()
    for heading in re.findall(r"(?m)^#+ (.+)$", prose(page)):
        plain = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        names = [plain, *(f"{plain}-{n}" for n in range(1, len(found) + 1))]
        found.add(next(name for name in names if name not in found))
    return found


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, name) for path, _, name in parts]


def test_every_relative_link_and_anchor_resolves():
    found = [(page, *link) for page in PAGES for link in links(page)]
    assert len(found) > 100
    assert [
        f"{page.relative_to(ROOT)}: {file}#{anchor}"
        for page, file, anchor in found
        if not file.exists() or (anchor and anchor not in anchors(file))
    ] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {file for file, _ in links(index)} == {index}
