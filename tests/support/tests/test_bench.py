"""The benchmark runs, and its check of the rows can fail."""

import os
import sys

from bench.speed import checks
from support.data import workloads
from support.environment import ROOT
from support.processes import run


def test_a_small_benchmark_has_a_line_for_each_tool(tmp_path):
    chart = tmp_path / "chart.svg"
    options = ["--server=mariadb", "--rounds=1", "--scale=0.002", f"--chart={chart}", "bulk"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    table = run([sys.executable, "-m", "bench.speed", *options], env=environment)
    for tool in ("floor", "headroom", "headroom, no LOAD DATA", "mysqldump", "mysql"):
        assert f"| {tool} |" in table
        assert f">{tool}<" in chart.read_text()


def test_a_changed_value_or_a_lost_index_is_seen(server):
    workloads.bulk(server, 0.001)
    summaries = [checks.summarize(server, "bulk")]
    for change in ("UPDATE bulk.t2 SET k = k + 1 WHERE id = 7", "DROP INDEX k ON bulk.t3"):
        server.execute(change)
        assert checks.summarize(server, "bulk") not in summaries
        summaries.append(checks.summarize(server, "bulk"))
