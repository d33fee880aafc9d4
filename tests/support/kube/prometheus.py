"""A real Prometheus in the cluster's network, with the chart's rules."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import yaml

from support.environment import TOOLS, unavailable
from support.kube.cluster import Cluster, Object
from support.kube.operator import CHART, Operator
from support.processes import background, wait_until

PROGRAMS = TOOLS / "prometheus/usr/bin"
ADDRESS = "127.0.0.1:9090"  # In the cluster's own network.


def needs_prometheus() -> None:
    if not PROGRAMS.exists():
        unavailable("Prometheus is not unpacked; scripts/test does that")


def rendered(cluster: Cluster, *values: str) -> dict[str, Object]:
    """The chart's objects by kind, with monitoring turned on."""
    enabled = ["metrics.serviceMonitor.enabled=true", "metrics.prometheusRule.enabled=true"]
    text = cluster.helm(
        "template",
        "headroom",
        CHART,
        "--namespace=default",
        f"--set={','.join([*enabled, *values])}",
    )
    return {found["kind"]: found for found in yaml.safe_load_all(text) if found}


@contextmanager
def prometheus(
    cluster: Cluster, operator: Operator, folder: Path
) -> Iterator[Callable[[str], list[Object]]]:
    """Scrapes what the chart's ServiceMonitor selects. Yields a function that runs a query."""
    needs_prometheus()
    objects = rendered(cluster)
    monitor = objects["ServiceMonitor"]["spec"]
    [endpoint] = monitor["endpoints"]
    selector = ",".join(map("=".join, monitor["selector"]["matchLabels"].items()))
    [service] = operator.namespace.items("services", selector)
    owner = f"kubernetes.io/service-name={service['metadata']['name']}"

    def targets() -> list[str]:
        return [
            f"{address}:{port['port']}"
            for part in operator.namespace.items("endpointslices", owner)
            for port in part["ports"] or ()
            if port["name"] == endpoint["port"]
            for pod in part["endpoints"]
            if pod["conditions"]["ready"]
            for address in pod["addresses"]
        ]

    wait_until(lambda: len(targets()) == 2, "both replicas behind the Service")
    static = {"targets": targets(), "labels": {"namespace": operator.namespace.name}}
    job = {
        "job_name": "headroom",
        "honor_labels": endpoint["honorLabels"],
        "static_configs": [static],
    }
    (folder / "rules.yaml").write_text(json.dumps(objects["PrometheusRule"]["spec"]))
    every_second = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config = {"global": every_second, "rule_files": ["rules.yaml"], "scrape_configs": [job]}
    (folder / "config.yaml").write_text(json.dumps(config))
    flags = [f"--config.file={folder}/config.yaml", f"--storage.tsdb.path={folder}/data"]
    server = cluster.command(PROGRAMS / "prometheus", *flags, f"--web.listen-address={ADDRESS}")

    def query(expression: str) -> list[Object]:
        url = f"http://{ADDRESS}/api/v1/query?query={quote(expression)}"
        answer = subprocess.run(
            cluster.command("busybox", "wget", "-qO-", url), capture_output=True
        )
        return list(json.loads(answer.stdout)["data"]["result"]) if answer.returncode == 0 else []

    with background(server, folder / "log"):
        yield query
