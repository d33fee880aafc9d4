"""What differs between the servers that tests start: their programs and their options."""

import functools
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from support.environment import TOOLS, unavailable
from support.processes import run


@dataclass(frozen=True)
class Flavor:
    name: str
    server: Path
    client: Path
    installer: tuple[str | Path, ...]
    options: tuple[str, ...]
    without_tls: str

    def __str__(self) -> str:
        return self.name

    def blank_data(self) -> Path:
        """A data folder to copy, made once per test run, in which root has no password."""
        if not self.server.exists():
            unavailable(f"{self.server} is not installed; scripts/test says why")
        return Path(_install(self).name)


@functools.cache
def _install(flavor: Flavor) -> "tempfile.TemporaryDirectory[str]":
    directory = tempfile.TemporaryDirectory(prefix=f"headroom-{flavor}-blank-")
    # A server that starts removes every other server's temporary tables from its folder for those.
    with tempfile.TemporaryDirectory() as scratch:
        folders = [f"--datadir={directory.name}", f"--tmpdir={scratch}"]
        run([*flavor.installer, *folders, *flavor.options])
    return directory


# Commits survive a killed server, though not a crashed machine.
_FAST = (
    "--innodb-flush-log-at-trx-commit=2",
    "--innodb-flush-method=O_DIRECT_NO_FSYNC",
    "--innodb-doublewrite=0",
)


def _mysql(prefix: str) -> Flavor:
    programs = TOOLS / prefix / "bin"
    return Flavor(
        name=prefix,
        server=programs / "mysqld",
        client=programs / "mysql",
        installer=(programs / "mysqld", "--no-defaults", "--initialize-insecure"),
        options=(*_FAST, "--skip-log-bin", "--mysqlx=OFF"),
        without_tls="--tls-version=",
    )


MYSQL = _mysql("mysql")
MYSQL9 = _mysql("mysql9")  # Only for the types that it adds.
MYSQL80 = _mysql("mysql80")
# It has no X Plugin to turn off, and does not find the texts of its errors by itself.
MYSQL57 = replace(
    _mysql("mysql57"),
    options=(*_FAST, f"--lc-messages-dir={TOOLS}/mysql57/share/mysql"),
    without_tls="--skip-ssl",
)

MARIADB = Flavor(
    name="mariadb",
    server=Path("/usr/sbin/mariadbd"),
    client=Path("/usr/bin/mariadb"),
    installer=(
        "/usr/bin/mariadb-install-db",
        "--no-defaults",
        "--auth-root-authentication-method=normal",
        "--force",  # Even where the host name does not resolve.
        "--skip-name-resolve",
        "--skip-test-db",
    ),
    options=(*_FAST, "--character-set-server=utf8mb4"),
    without_tls="--skip-ssl",
)

FLAVORS = (MYSQL, MARIADB)
