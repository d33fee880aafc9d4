"""The manual's flags, `--help` and the CRDs say the same."""

import re
from collections.abc import Iterator

import pytest
import yaml

from support.docs import manual
from support.environment import HEADROOM, ROOT
from support.processes import run

FLAG = re.compile(r"(?<![\w-])--[a-z][\w.-]*\w")
COMMANDS = {
    "dumps": "dump",
    "imports": "import",
    "analyzes": "analyze",
    "restoretests": "restore-test",
    "binlogarchives": "archive",
    "schedules": "prune",
}


def flags_in_help(*command: str) -> set[str]:
    text, _, below = run([HEADROOM, *command, "--help"]).partition("Subcommands:")
    names = re.findall(r"^  (-\S+)", text, re.MULTILINE)
    flags = set(FLAG.findall(" ".join(names)))
    for name in re.findall(r"^  ([a-z-]+)[ ,]", below.partition("\n\n")[0], re.MULTILINE):
        flags |= flags_in_help(*command, name)
    return flags - {"--help", "--version"}


def leaves(schema, path="") -> Iterator[str]:
    if "properties" not in schema:
        yield path
    for name, child in schema.get("properties", {}).items():
        yield from leaves(child, f"{path}.{name}".lstrip("."))


def fields_of(plural: str) -> set[str]:
    crd = yaml.safe_load((ROOT / f"crds/{plural}.headroom.dev.yaml").read_text())
    return set(
        leaves(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"])
    )


def pairs() -> list[tuple[set[str], set[str]]]:
    """The flags and the fields of each row of the manual."""
    found = [
        (set(FLAG.findall(row["Flag"])), set(manual.code(row["Field"])))
        for row in manual.rows("reference/cli.md")
        if "Flag" in row
    ]
    found += [
        (set(FLAG.findall(row["Flag"])), {f"csv.{manual.code(row['Field of `csv`'])[0]}"})
        for row in manual.rows("reference/csv.md")
        if "Flag" in row
    ]
    found += [
        (
            {f"--s3.{name}" for name in manual.code(row["Option"])},
            {
                f"{side}.s3.{name}"
                for side in ("to", "from")
                for name in manual.code(row["Field of `s3`"])
            },
        )
        for row in manual.rows("reference/s3.md")
        if "Option" in row
    ]
    return found


def listed(column: str) -> str:
    return " ".join(row[column] for row in manual.rows("reference/cli.md") if column in row)


def is_under(field: str, names: set[str]) -> bool:
    return any(f"{field}.".startswith(f"{name}.") for name in names)


def test_every_flag_has_a_field_or_is_said_to_have_none():
    aliases = manual.page("reference/cli.md").partition("\nDumpling's ")[2].partition("\n\n")[0]
    documented = set(FLAG.findall(f"{listed('Flag only')} {aliases}"))
    for flags, fields in pairs():
        assert flags and fields
        documented |= flags
    assert documented == flags_in_help()


@pytest.mark.parametrize(
    ("plural", "command"),
    COMMANDS.items(),
)
def test_every_field_of_a_job_has_a_flag_of_its_command(plural, command):
    own = flags_in_help(command)
    covered = {field for flags, fields in pairs() if flags <= own for field in fields}
    covered |= set(manual.code(listed("Field only")))
    fields = {f for f in fields_of(plural) if command != "prune" or f.startswith("retention.")}
    assert fields
    if command == "archive":  # It shares `database` with the jobs that the server's memory sizes.
        fields.remove("database.memoryLimit")
    assert {field for field in fields if not is_under(field, covered)} == set()


def test_every_field_in_the_manual_exists():
    real = set().union(*map(fields_of, COMMANDS))
    named = set(manual.code(listed("Field only"))).union(*(fields for _, fields in pairs()))
    assert {name for name in named if not any(is_under(f, {name}) for f in real)} == set()


def test_every_reason_is_in_troubleshooting():
    names = (ROOT / "engine/base/error.h").read_text().partition("Spellings(")[2].partition(")")[0]
    reasons = set(re.findall(r'"(\w+)"', names))
    assert "RowRejected" in reasons
    page = manual.page("reference/troubleshooting.md").replace("```", "")
    assert reasons - set(manual.code(page)) == set()
