"""What the program prints, how it is misused, and resources run without a cluster."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
import yaml

from support.data import samples
from support.environment import ROOT
from support.headroom import command, headroom
from support.rows import assert_same


def test_json_lines_when_not_at_a_terminal(server, dump):
    samples.shop(server)
    result = headroom("dump", server, "-o", dump).succeeded()
    stages = [event["progress"]["stage"] for event in result.events if event["event"] == "progress"]
    assert list(dict.fromkeys(stages))[-4:] == ["Preparing", "Dumping", "Finishing", "Done"]
    expected = {"percent": 100, "tablesDone": 3, "tablesTotal": 3, "rows": 210}
    assert expected.items() <= result.outcome["progress"].items()
    assert result.stderr == ""


def test_a_progress_bar_at_a_terminal(server, shop_dump):
    screen, terminal = pty.openpty()
    arguments = command("import", server, "-i", shop_dump, "--rename", "shop=copy")
    with subprocess.Popen(arguments, env=server.env, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # The terminal's way of ending.
            while block := os.read(screen, 4096):
                shown += block
    os.close(screen)
    assert process.returncode == 0
    assert re.search(
        rb"\r\[#+-+\] Analyzing \d+%  3/3 tables  \d+ KiB  [\d.]+ \w+/s  ETA \d+s", shown
    )
    assert re.search(rb"\x1b\[KImported 3 tables with 210 rows .*\.\r\n$", shown)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["dump"], "--output is required"),
        (["dump", "-o", "x", "--memory-limit", "128MB"], "such as 128Mi"),
        (["dump", "-o", "x", "--format", "xml"], "one of sql, csv"),
        (["dump", "-o", "x", "--threads", "0"], "--threads"),
        (["dump", "-o", "x", "--filter", "shop"], "schema.table"),
        (
            ["dump", "-o", "ftp://user:hidden@host/x"],
            "ftp:// storage is not supported; give the path",
        ),
        (["import", "-i", "x", "--rename", "shop"], "OLD=NEW"),
        (["run", "-f", "absent.yaml"], "cannot read absent.yaml"),
    ],
)
def test_wrong_usage_is_explained_before_connecting(arguments, phrase, tmp_path):
    result = headroom(arguments[0], None, *arguments[1:], cwd=tmp_path)
    assert result.status == 2
    assert phrase in result.stderr


def test_the_examples_run_without_a_cluster(server, tmp_path):
    samples.shop(server)
    for example in ("dump", "import", "analyze"):
        resource = yaml.safe_load((ROOT / f"examples/{example}.yaml").read_text())
        resource["spec"]["database"] |= {"host": server.host, "port": server.port}
        options = {"input": yaml.safe_dump(resource), "env": server.env}
        headroom("run", None, "-f", "-", "--volume", tmp_path, **options).succeeded()
    assert_same(server, "shop", server, "shop_copy")


def test_plan_of_a_resource_needs_no_server():
    options = ["-f", f"{ROOT}/examples/dump.yaml", "--server-memory-limit", "140Mi"]
    result = headroom("plan", None, *options).succeeded()
    assert re.search(
        r"threads +3\n(.*\n)*limitedBy +ServerMemory\n\n3 threads, because", result.stdout
    )


def test_plan_is_what_the_job_uses(server, dump):
    samples.shop(server)
    limits = ["--threads", "20", "--memory-limit", "64Mi", "--server-memory-limit", "2Gi"]
    plan = headroom("plan", server, *limits, "--log-format", "json").succeeded().events[-1]["plan"]
    assert plan["limitedBy"] == "JobMemory"
    used = headroom("dump", server, "-o", dump, *limits).succeeded().outcome["plan"]
    assert used.pop("sessionSettings")  # Only a session can read those back.
    assert used == plan
