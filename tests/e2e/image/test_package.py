"""Headroom as it is installed on a machine, away from the checkout."""

import re

import pytest

from support.data import samples
from support.environment import ROOT
from support.flavors import MARIADB
from support.processes import run
from support.rows import assert_same
from support.servers import Server


def assert_works(prefix, folder):
    program = prefix / "bin/headroom"
    with Server(MARIADB) as server:
        samples.shop(server)
        options = {"env": server.env, "cwd": folder}
        run([program, "dump", *server.arguments, "-B", "shop", "-o", "dump"], **options)
        run([program, "import", *server.arguments, "-i", "dump", "--rename=shop=copy"], **options)
        assert assert_same(server, "shop", server, "copy") > 0
    for installed in (program, prefix / "bin/headroom-operator"):
        assert str(ROOT) not in run(["ldd", installed])
        assert re.search(r"\d+\.\d+\.\d+", run([installed, "--version"]))
    assert "kubectl headroom" in run([prefix / "bin/kubectl-headroom", "--help"])
    assert (prefix / "share/headroom/charts/headroom/crds/dumps.headroom.dev.yaml").is_file()
    for script in ("bash-completion/completions/headroom", "zsh/vendor-completions/_headroom"):
        assert "--if-exists" in (prefix / "share" / script).read_text()


def test_the_deb_runs_a_dump_and_an_import(tmp_path):
    run(["cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", tmp_path], cwd=tmp_path)
    [package] = tmp_path.glob("headroom_*.deb")
    depends = run(["dpkg-deb", "--field", package, "Depends"])
    assert {"libmariadb3", "libzstd1", "tzdata"} <= set(re.split(r"[ ,\n]", depends))
    assert "Inst headroom" in run(["apt-get", "install", "--simulate", "--reinstall", package])
    run(["dpkg-deb", "--extract", package, tmp_path / "root"])
    assert_works(tmp_path / "root/usr", tmp_path)


def test_cmake_installs_what_runs_a_dump_and_an_import(tmp_path):
    run(["cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix"])
    assert_works(tmp_path / "prefix", tmp_path)


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_the_last_commit_installs_from_a_git_url(tmp_path):
    clone = tmp_path / "clone"
    run(["git", "clone", ROOT.as_uri(), clone])
    run([clone / "scripts/build", "-DHEADROOM_TESTS=OFF"])
    run(["cmake", "--install", clone / "build", "--prefix", tmp_path / "prefix"])
    clone.rename(tmp_path / "gone")
    assert_works(tmp_path / "prefix", tmp_path)
