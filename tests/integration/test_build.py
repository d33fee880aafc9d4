"""The build keeps its promises: layers, small folders and a hardened program."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.environment import HEADROOM, ROOT
from support.processes import run


def test_an_include_that_points_upward_fails_the_configuration(tmp_path):
    for folder in ("cmake", "engine", "jobs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    with (tmp_path / "engine/rows/row_sink.h").open("a") as header:
        header.write('#include "engine/dumpfile/manifest.h"\n')
    configure = ["cmake", "-B", "build", "-DHEADROOM_OPERATOR=OFF", "-DHEADROOM_TESTS=OFF"]
    done = subprocess.run(configure, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert done.stderr.count("CMake Error") == 1
    assert "row_sink.h includes engine/dumpfile/manifest.h" in " ".join(done.stderr.split())


def test_no_folder_of_sources_is_a_long_list():
    roots = ("engine", "jobs", "operator", "tests")
    files = (file for root in roots for file in (ROOT / root).rglob("*"))
    counts = Counter[Path](file.parent for file in files if file.suffix in (".cc", ".h", ".py"))
    assert counts[ROOT / "engine/base"] > 0
    assert {str(folder): count for folder, count in counts.items() if count > 25} == {}


@pytest.mark.memory  # The sanitizers' build is not hardened.
@pytest.mark.parametrize(
    "mark", ["GNU_RELRO", "BIND_NOW", "Position-Independent", "__stack_chk_fail", "__memcpy_chk"]
)
def test_the_program_is_hardened(mark):
    assert mark in run(["readelf", "--wide", "--headers", "--dynamic", "--dyn-syms", HEADROOM])
