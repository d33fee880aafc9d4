"""The dump tools that users have: the server's own mysqldump, and each mydumper on PATH."""

import os
import re
from pathlib import Path

from support.environment import unavailable
from support.flavors import MARIADB
from support.processes import run
from support.servers import Server

_ON_PATH = (Path(folder) / "mydumper" for folder in os.get_exec_path())
MYDUMPERS = sorted({path.resolve() for path in _ON_PATH if path.exists()})


def _login(server: Server) -> list[str]:
    return ["-u", "root", "-S", str(server.socket)]


def mysqldump(server: Server, file: Path, *arguments: str) -> Path:
    """With routines and events. For MariaDB it is mariadb-dump."""
    name = "mariadb-dump" if server.flavor == MARIADB else "mysqldump"
    command = [str(server.flavor.client.with_name(name)), "--no-defaults", *_login(server)]
    options = ["--routines", "--events", "--max-allowed-packet=1G", f"--result-file={file}"]
    run([*command, *options, *arguments], env=server.env)
    return file


def mydumper_version(program: Path) -> tuple[int, ...]:
    if not program.exists():
        unavailable("mydumper is not installed; scripts/test says why")
    numbers = re.search(r"(\d+)\.(\d+)", run([program, "--version"]))
    assert numbers
    return tuple(map(int, numbers.groups()))


def mydumper(program: Path, server: Server, folder: Path, database: str, *options: str) -> None:
    """With triggers, routines and events."""
    defaults = folder.with_name("mydumper.cnf")
    defaults.write_text(f"[client]\npassword={server.password}\n[mydumper]\n")
    command = [str(program), f"--defaults-file={defaults}", *_login(server), "-B", database]
    if server.flavor != MARIADB and mydumper_version(program) >= (1, 0):
        command.append("--server-version=mysql-8.4.0")  # It cannot tell by conda-forge's comment.
    run([*command, "-o", folder, "-G", "-R", "-E", *options], env=server.env)
