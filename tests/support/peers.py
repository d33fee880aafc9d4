"""TiDB's own Dumpling and Lightning, kept to loopback."""

import json
import subprocess
import tempfile
from pathlib import Path

from support.processes import run
from support.tidb import Tidb


def dumpling(server: Tidb, folder: Path, *options: str) -> "subprocess.CompletedProcess[str]":
    """May fail, since it may kill the server. It takes a password only as an argument."""
    command = [
        str(server.build.peer("dumpling")),
        *server.arguments,
        f"--password={server.password}",
    ]
    return subprocess.run(
        [*command, "--status-addr=", f"--output={folder}", *options], capture_output=True, text=True
    )


def lightning(server: Tidb, folder: Path) -> None:
    """Loads the folder in logical mode."""
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "lightning.toml"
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
        run([server.build.peer("tidb-lightning"), f"-config={config}"], cwd=scratch)
