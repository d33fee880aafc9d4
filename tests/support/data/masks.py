"""Rules and keys for masked dumps, and a search of a folder for real values."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

KEY = "a key that only these tests know"


def masking(
    folder: Path, rules: str | Sequence[Mapping[str, object]], key: str = KEY
) -> list[str | Path]:
    """The flags for rules, which are a file's text or its list."""
    (folder / "rules.yaml").write_text(
        rules if isinstance(rules, str) else yaml.safe_dump({"rules": rules})
    )
    (folder / "key").write_text(f"{key}\n")
    return ["--mask", folder / "rules.yaml", "--mask-key-file", folder / "key"]


def rule(columns: str, mask: str, tables: str = "shop.*", **more: object) -> dict[str, object]:
    return {"tables": tables, "columns": columns.split(), "as": mask, **more}


def contents(folder: Path) -> Iterator[bytes]:
    """Each file below it, hidden ones too, without its compression."""
    for file in folder.rglob("*"):
        if file.suffix == ".zst":
            yield subprocess.run(["zstd", "-dc", file], capture_output=True).stdout
        elif file.is_file():
            yield file.read_bytes()
