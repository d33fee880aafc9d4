"""What the image has to hold beyond the libraries that its programs link."""

import os
import shutil
import ssl

import pytest

from support.environment import ROOT, unavailable
from support.flavors import MYSQL
from support.processes import CommandError, run
from support.servers import Server


@pytest.fixture
def rootfs(tmp_path):
    run([ROOT / "scripts/image", "rootfs", tmp_path / "rootfs"])
    return tmp_path / "rootfs"


def test_it_logs_in_to_mysql_8_which_takes_a_plugin(rootfs):
    if os.geteuid() != 0:
        unavailable("chroot takes root")
    with Server(MYSQL, tls=True) as server:
        server.execute("CREATE DATABASE d", "CREATE TABLE d.t (id INT)")
        analyze = ["chroot", "--userspec=65532:65532", rootfs, "/usr/bin/headroom", "analyze"]
        run([*analyze, *server.arguments], env=server.env)

        [plugins] = rootfs.glob("usr/lib/*/libmariadb3/plugin")
        shutil.rmtree(plugins)
        with pytest.raises(CommandError, match="caching_sha2_password"):
            run([*analyze, *server.arguments], env=server.env)


def test_it_knows_the_encodings_of_csv_files(rootfs):
    if os.geteuid() != 0:
        unavailable("chroot takes root")
    (rootfs / "t.csv").write_bytes("name\nZoë €\n".encode("cp1252"))
    with Server(MYSQL) as server:
        server.execute("CREATE DATABASE d", "CREATE TABLE d.t (name TEXT)")
        load = ["chroot", rootfs, "/usr/bin/headroom", "import", "-i", "/t.csv", "--table", "d.t"]
        run([*load, "--encoding", "WINDOWS-1252", *server.arguments], env=server.env)
        assert server.value("SELECT name FROM d.t") == "Zoë €"


def test_it_trusts_the_public_authorities(rootfs):
    context = ssl.create_default_context(cafile=rootfs / "etc/ssl/certs/ca-certificates.crt")
    assert context.cert_store_stats()["x509_ca"] > 100
