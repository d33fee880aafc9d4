"""Writes a database in MySQL Shell's layout. No package has the Shell itself."""

import json
import string
from pathlib import Path
from typing import Any

import zstandard

from support.servers import Server
from support.sql import quote

_SAFE = string.ascii_letters + string.digits + "-._~"
_ENCODED = ("binary", "blob", "bit", "geometry", "point", "vector")
_CHUNK_ROWS = 3000


def _base(name: str) -> str:
    return "".join(c if c in _SAFE or ord(c) > 127 else f"%{ord(c):02X}" for c in name)


def _field(value: bytes | None) -> bytes:
    if value is None:
        return b"\\N"
    for byte, letter in [
        (b"\\", b"\\"),
        (b"\t", b"t"),
        (b"\n", b"n"),
        (b"\r", b"r"),
        (b"\0", b"0"),
    ]:
        value = value.replace(byte, b"\\" + letter)
    return value


def _write(file: Path, content: dict[str, Any]) -> None:
    file.write_text(json.dumps(content, indent=4))


def _programs(server: Server, database: str, listed: list[tuple[Any, ...]]) -> str:
    text = ""
    for kind, name in listed:
        [(_, mode, create, _, collation, *_)] = server.query(
            f"SHOW CREATE {kind} {quote(database, name)}"
        )
        text += (
            f"/*!50003 DROP {kind} IF EXISTS {quote(name)} */;\n"
            f"/*!50003 SET sql_mode = '{mode}', collation_connection = {collation} */ ;\n"
            f"DELIMITER ;;\n{create} ;;\nDELIMITER ;\n"
        )
    return text


def _table(server: Server, database: str, table: str, folder: Path, base: str) -> int:
    path = quote(database, table)
    [(_, create)] = server.query(f"SHOW CREATE TABLE {path}")
    (folder / f"{base}.sql").write_text(create.replace("TABLE", "TABLE IF NOT EXISTS", 1) + ";\n")
    triggers = server.query(
        "SELECT 'TRIGGER', TRIGGER_NAME FROM information_schema.TRIGGERS"
        " WHERE TRIGGER_SCHEMA = %s AND EVENT_OBJECT_TABLE = %s",
        database,
        table,
    )
    if triggers:
        (folder / f"{base}.triggers.sql").write_text(_programs(server, database, triggers))

    described = server.query(f"SHOW COLUMNS FROM {path}")
    types = {name: kind for name, kind, *_, extra in described if " GENERATED" not in extra}
    decode = {
        name: "FROM_BASE64" for name, kind in types.items() if kind.split("(")[0].endswith(_ENCODED)
    }
    values = [f"TO_BASE64({quote(name)})" if name in decode else quote(name) for name in types]
    values = [
        f"CAST({v} AS DOUBLE)" if kind == "float" else v
        for v, kind in zip(values, types.values(), strict=True)
    ]
    with server.connect(conv={}, use_unicode=False) as connection, connection.cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00', NAMES utf8mb4")
        cursor.execute(f"SELECT {', '.join(values)} FROM {path}")
        lines = [b"\t".join(map(_field, row)) + b"\n" for row in cursor]
    last = len(lines) // _CHUNK_ROWS
    for chunk in range(last + 1):
        rows = b"".join(lines[chunk * _CHUNK_ROWS :][:_CHUNK_ROWS])
        name = f"{base}{'@@' if chunk == last else '@'}{chunk}.tsv.zst"
        (folder / name).write_bytes(zstandard.compress(rows))
    options = {"columns": list(types), "decodeColumns": decode, "defaultCharacterSet": "utf8mb4"}
    options |= {"fieldsTerminatedBy": "\t", "fieldsEnclosedBy": "", "linesTerminatedBy": "\n"}
    about = {"options": options, "triggers": [name for _, name in triggers], "basenames": {}}
    _write(folder / f"{base}.json", about | {"extension": "tsv.zst", "chunking": True})
    return len(lines)


def shell_dump(server: Server, database: str, folder: Path) -> None:
    folder.mkdir()
    base = _base(database)
    kinds = {row[0]: row[1] for row in server.query(f"SHOW FULL TABLES FROM {quote(database)}")}
    bases = {name: f"{base}@{_base(name)}" for name in kinds}
    views = [name for name, kind in kinds.items() if kind == "VIEW"]
    rows = {t: _table(server, database, t, folder, bases[t]) for t in kinds if t not in views}
    for view in views:
        [(_, create, *_)] = server.query(f"SHOW CREATE VIEW {quote(database, view)}")
        text = f"/*!50001 DROP VIEW IF EXISTS {quote(view)}*/;\n/*!50001 {create} */;\n"
        (folder / f"{bases[view]}.sql").write_text(text)
    routines = server.query(
        "SELECT ROUTINE_TYPE, ROUTINE_NAME FROM information_schema.ROUTINES"
        " WHERE ROUTINE_SCHEMA = %s",
        database,
    )
    [(_, create)] = server.query(f"SHOW CREATE DATABASE IF NOT EXISTS {quote(database)}")
    (folder / f"{base}.sql").write_text(
        f"{create};\nUSE {quote(database)};\n{_programs(server, database, routines)}"
    )
    _write(folder / f"{base}.json", {"tables": list(rows), "views": views, "basenames": bases})
    first = {"version": "2.0.1", "schemas": [database], "basenames": {database: base}}
    _write(folder / "@.json", first | {"tzUtc": True, "begin": "2026-01-31 08:00:00"})
    _write(folder / "@.done.json", {"end": "2026-01-31 08:00:09", "tableRows": {database: rows}})
