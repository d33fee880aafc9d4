"""A throwaway MySQL or MariaDB server on loopback."""

import getpass
import shutil
from pathlib import Path

from support.certificates import Authority
from support.flavors import Flavor
from support.local_server import LocalServer
from support.processes import Command, run


class Server(LocalServer):
    """It has a 128 MiB buffer pool, 256 MiB packets, LOAD DATA LOCAL, no binary log and no TLS.

    `options` override these. With `tls`, its certificate names 127.0.0.1 only, so that connecting
    to "localhost" fails an identity check. With `memory_limit`, in bytes, it is alone in `cgroup`.
    """

    def __init__(
        self, flavor: Flavor, *options: str, tls: bool = False, memory_limit: int | None = None
    ) -> None:
        blank_data = flavor.blank_data()
        super().__init__(flavor.name)
        self.flavor = flavor
        try:
            shutil.copytree(blank_data, self.directory / "data")
            (self.directory / "data/auto.cnf").unlink(missing_ok=True)  # For a UUID of its own.
            self._options = [*(self._enable_tls() if tls else [flavor.without_tls]), *options]
            self.start(f"--init-file={self._write_accounts()}", memory_limit=memory_limit)
        except BaseException:
            self.close()
            raise

    def load(self, file: Path, database: str | None = None, *, binary_mode: bool = True) -> None:
        """Runs a file of SQL through the server's own command-line client."""
        client = [str(self.flavor.client), "--no-defaults", "--max-allowed-packet=1G"]
        client += [
            "--default-character-set=utf8mb4",
            f"--binary-mode={binary_mode:d}",
            "--comments",
        ]
        client += ["--user=root", f"--socket={self.socket}"]
        if database:
            client.append(f"--database={database}")
        with file.open("rb") as statements:
            run(client, stdin=statements, env=self.env)

    def _command(self) -> Command:
        return [
            self.flavor.server,
            "--no-defaults",
            f"--user={getpass.getuser()}",
            f"--datadir={self.directory}/data",
            f"--tmpdir={self.directory}",
            f"--socket={self.socket}",
            f"--bind-address={self.host}",
            f"--port={self.port}",
            "--skip-name-resolve",
            "--local-infile=ON",
            "--max-allowed-packet=256M",
            *self.flavor.options,
        ]

    def _enable_tls(self) -> list[str]:
        self.authority = Authority(self.directory / "tls")
        pair = self.authority.issue(self.host, f"IP:{self.host}")
        return [
            f"--ssl-ca={self.authority.certificate}",
            f"--ssl-cert={pair.certificate}",
            f"--ssl-key={pair.key}",
        ]

    def _write_accounts(self) -> Path:
        file = self.directory / "accounts.sql"
        file.write_text(
            "DROP USER IF EXISTS root@'127.0.0.1', root@'::1';\n"
            f"ALTER USER root@localhost IDENTIFIED BY '{self.password}';\n"
            f"CREATE USER root@'%' IDENTIFIED BY '{self.password}';\n"
            "GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;\n"
        )
        return file
