"""TiDB's own Dumpling and Lightning, kept to loopback."""

import json
import subprocess
import tempfile
from pathlib import Path

from support.processes import Command, run
from support.tidb import Tidb


def dumpling_command(server: Tidb, folder: Path, *options: str) -> Command:
    """It takes a password only as an argument."""
    login = [*server.arguments, f"--password={server.password}"]
    return [server.build.peer("dumpling"), *login, "--status-addr=", f"--output={folder}", *options]


def dumpling(server: Tidb, folder: Path, *options: str) -> "subprocess.CompletedProcess[str]":
    """May fail, since it may kill the server."""
    command = dumpling_command(server, folder, *options)
    return subprocess.run(command, capture_output=True, text=True)


def lightning_command(server: Tidb, folder: Path, scratch: Path) -> Command:
    """Loads the folder in logical mode. Run it in `scratch`."""
    config = scratch / "lightning.toml"
    config.write_text(f"""
        [lightning]
        file = "-"
        check-requirements = false
        [checkpoint]
        enable = false
        [tikv-importer]
        backend = "tidb"
        [mydumper]
        data-source-dir = {json.dumps(str(folder))}
        [tidb]
        host = "{server.host}"
        port = {server.port}
        status-port = {server.status_port}
        user = "root"
        password = "{server.password}"
    """)
    return [server.build.peer("tidb-lightning"), f"-config={config}"]


def lightning(server: Tidb, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(lightning_command(server, folder, Path(scratch)), cwd=scratch)
