"""Metrics as a real Prometheus reads them, and the alert rules."""

import json
import re
import shutil
from datetime import datetime
from functools import partial

import pytest
import yaml

from support.environment import ROOT
from support.faults.held import held_import
from support.kube.cluster import Object
from support.kube.oom import oom_kill
from support.kube.operator import CHART
from support.kube.prometheus import PROGRAMS, needs_prometheus, prometheus, rendered
from support.kube.resources import EXAMPLES
from support.processes import run, wait_until


@pytest.fixture(autouse=True)
def _prometheus():
    needs_prometheus()


def test_each_alert_fires_when_it_should_and_only_then(cluster, tmp_path):
    rules = rendered(cluster)["PrometheusRule"]["spec"]
    (tmp_path / "alerts.yaml").write_text(json.dumps(rules))
    files = [ROOT / "tests/data/alerts-test.yaml", ROOT / "tests/e2e/backup-alerts-test.yaml"]
    run([PROGRAMS / "promtool", "test", "rules", *(shutil.copy(file, tmp_path) for file in files)])
    cases = "".join(file.read_text() for file in files)

    manual = (ROOT / "docs/reference/monitoring.md").read_text()
    for name in (rule["alert"] for rule in rules["groups"][0]["rules"] if "alert" in rule):
        assert name in cases and name in manual
    patient = json.dumps(rendered(cluster, "metrics.prometheusRule.lateAfterHours=12"))
    assert (patient.count("12 * 3600"), patient.count("6 * 3600")) == (3, 0)
    weekly = json.dumps(rendered(cluster, "metrics.prometheusRule.unprovenAfterHours=168"))
    assert (weekly.count("3600 * 168"), weekly.count("3600 * 24")) == (1, 0)


def test_every_metric_is_in_the_manual_and_every_one_in_a_rule_exists():
    sources = "".join(path.read_text() for path in (ROOT / "operator/metrics").glob("*.cc"))
    exported = set(re.findall(r'"(headroom_\w+)"', sources))
    manual = (ROOT / "docs/reference/monitoring.md").read_text()
    assert set(re.findall(r"`(headroom_\w+)`", manual)) == exported
    rules = (CHART / "files/alerts.yaml").read_text()
    assert set(re.findall(r"(?<!:)\bheadroom_\w+", rules)) < exported


def schedule(namespace, name, **database):
    """The example, run once at once."""
    wanted: Object = yaml.safe_load((EXAMPLES / "nightly-dump.yaml").read_text())
    wanted["metadata"] = {"name": name, "annotations": {"headroom.dev/run-now": "1"}}
    del wanted["spec"]["retention"]
    wanted["spec"]["template"]["spec"]["database"] |= database
    namespace.apply(wanted)


def test_prometheus_sees_after_a_restart_what_happened_before_it(cluster, shop, operator, tmp_path):
    namespace = shop.namespace
    namespace.node_directory()
    with held_import(shop, "measured") as load:
        schedule(namespace, "good")
        schedule(namespace, "never", user="nobody")
        wait_until(
            lambda: (
                'headroom_runs{kind="Dump",phase="Queued"} 2'
                in operator.fetch(operator.leader(), "metrics")
            ),
            "both runs to be counted as Queued",
        )
        text = operator.fetch(operator.leader(), "metrics")
        run([PROGRAMS / "promtool", "check", "metrics"], input=text)
        assert "headroom_run_active_threads{" in text
        oom_kill(namespace, load.pod())
        load.wait(lambda status: status["attempts"][0]["outcome"])
    loaded = load.reaches("Succeeded")
    kind = "schedule"
    good = namespace.wait(kind, "good", lambda found: found["status"]["lastSuccessTime"])["status"]
    namespace.wait(kind, "never", lambda found: found["status"]["lastFailureTime"])
    with operator.stopped():
        pass

    here = f'namespace="{namespace.name}"'
    with prometheus(cluster, operator, tmp_path) as query:

        def value(expression):
            samples: list[Object] = wait_until(lambda: query(expression), expression, interval=0.25)
            [sample] = samples
            return float(sample["value"][1])

        assert value(
            f'ALERTS{{alertname="HeadroomScheduleNeverSucceeded",{here},schedule="never"}}'
        )
        assert query('ALERTS{schedule="good"}') == []
        success = value(
            f'headroom_schedule_last_success_timestamp_seconds{{{here},schedule="good"}}'
        )
        assert success == datetime.fromisoformat(good["lastSuccessTime"]).timestamp()

        of_load = f'kind="Import",{here},name="{load.name}"'
        assert value(f"headroom_run_rows{{{of_load}}}") == loaded["progress"]["rows"] == 20_000
        assert value(f"headroom_run_bytes{{{of_load}}}") == loaded["progress"]["bytes"]
        assert value(f"headroom_run_threads{{{of_load}}}") == loaded["attempts"][-1]["threads"]
        assert value(f'headroom_run_oom_kills{{{of_load},side="job"}}') == 1
        assert value(f'headroom_run_oom_kills{{{of_load},side="server"}}') == 0
        assert value('sum(headroom_reconciles_total{kind="Schedule",result="success"})') >= 2
        assert value("sum(headroom_leader) and count(headroom_leader) == 2") == 1


def test_each_query_of_the_dashboard_shows_something(cluster, shop, operator, tmp_path):
    namespace = shop.namespace
    namespace.node_directory()
    files = rendered(cluster, "metrics.dashboard.enabled=true")["ConfigMap"]["data"]
    panels = json.loads(files["headroom.json"])["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    proven = yaml.safe_load((EXAMPLES / "nightly-dump.yaml").read_text())
    proven["metadata"] = {"name": "shown", "annotations": {"headroom.dev/run-now": "now"}}
    proven["spec"]["template"]["spec"]["to"]["volume"]["path"] = "shown"
    proven["spec"]["restoreTest"] = {"database": proven["spec"]["template"]["spec"]["database"]}
    namespace.apply(proven)
    namespace.wait("schedule", "shown", lambda found: found["status"]["lastProvenTime"])

    with prometheus(cluster, operator, tmp_path) as query, held_import(shop, "shown"):
        shown = {}
        for expression in queries:
            # Between two statements nothing is admitted.
            here = expression.replace("$namespace", namespace.name)
            here += " > 0" * ("admitted" in expression)
            shown[expression] = wait_until(partial(query, here), here, interval=0.25)
        [room], [admitted] = (
            [float(sample["value"][1]) for sample in samples]
            for name in ("server_room", "admitted")
            for expression, samples in shown.items()
            if name in expression
        )
        assert admitted <= room
