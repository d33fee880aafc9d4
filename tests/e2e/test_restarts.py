"""Killing the operator starts no second Job and loses no result."""

import random
import signal
import time
from contextlib import ExitStack

import pytest
import yaml

from support.certificates import Authority
from support.environment import ROOT
from support.faults.held import held_dump
from support.kube.resources import Resource, loading, outcomes
from support.processes import background, wait_until
from support.rows import assert_same

WORKING = "watching all namespaces"


def wait_for_line(log, text):
    wait_until(lambda: text in log.read_text(), f"'{text}' in the log", interval=0.005)


def local_operator(namespace, operator, kubeconfig=None):
    """The same program outside the cluster."""
    program = ROOT / "build/bin/headroom-operator"
    flags = f"--kubeconfig={kubeconfig or namespace.kubeconfig}", f"--job-image={operator.image}"
    return namespace.command(program, *flags)


@pytest.mark.repeat(5)
def test_an_operator_that_is_killed_again_and_again_runs_each_job_once(shop, operator, tmp_path):
    namespace, jobs, log = shop.namespace, tmp_path / "jobs", tmp_path / "log"
    name = f"killed-{random.getrandbits(16)}"
    uids = '--output=jsonpath={.metadata.uid} {.metadata.annotations.headroom\\.dev/name}{"\\n"}'
    watch = namespace.command("kubectl", "get", "jobs", "--watch", uids)

    def run_under_fire(resource):
        deadline = time.monotonic() + 240
        while "completionTime" not in resource.status():
            assert time.monotonic() < deadline, resource.status()
            with background(local_operator(namespace, operator), log) as process:
                wait_for_line(log, WORKING)
                # Most lives are too short for more than a few requests.
                time.sleep(random.expovariate(1 / 0.1))
            assert process.returncode == -signal.SIGKILL, log.read_text()
        assert outcomes(resource.status()) == ["Succeeded"]

    with operator.stopped(), background(watch, jobs):
        run_under_fire(Resource(namespace, "dump", name))
        run_under_fire(Resource(namespace, "import", name, **loading(name, "shop_copy")))

    assert len({line for line in jobs.read_text().splitlines() if line.endswith(name)}) == 2
    assert_same(shop, "shop", shop, "shop_copy")


def test_a_job_that_ended_unobserved_is_not_run_again_though_its_pod_is_gone(shop, operator):
    namespace = shop.namespace
    with ExitStack() as absent:
        with held_dump(shop, "unobserved") as dump:
            [job] = (found["metadata"]["name"] for found in dump.owned("jobs"))
            absent.enter_context(operator.stopped())
        namespace.kubectl("wait", f"job/{job}", "--for=condition=Complete", "--timeout=120s")
        namespace.kubectl("delete", "pod", dump.pod())
    assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]

    namespace.kubectl("delete", "job", job)
    dump.edit(threads=1)
    assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]
    assert dump.owned("jobs") == []


def test_an_attempt_stored_without_its_job_is_taken_up_by_the_next_operator(shop, operator):
    namespace = shop.namespace
    namespace.kubectl("create", "quota", "no-jobs", "--hard=count/jobs.batch=0")
    try:
        dump = Resource(namespace, "dump", "deferred")
        [stored] = dump.reaches("Pending", "JobRejected")["attempts"]
        with operator.stopped():
            namespace.kubectl("delete", "quota", "no-jobs")
    finally:
        namespace.kubectl("delete", "quota", "no-jobs", "--ignore-not-found")

    assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]
    assert [job["metadata"]["name"] for job in dump.owned("jobs")] == [stored["job"]]


def test_the_operator_stops_cleanly_on_sigterm(namespace, operator, tmp_path):
    log = tmp_path / "log"
    with background(local_operator(namespace, operator), log) as process:
        wait_for_line(log, WORKING)
        process.terminate()
        assert process.wait(timeout=60) == 0


def test_the_operator_distrusts_an_api_server_of_another_authority(namespace, operator, tmp_path):
    config = yaml.safe_load(namespace.kubectl("config", "view", "--minify", "--flatten"))
    entry, other = config["clusters"][0], Authority(tmp_path).certificate
    entry["cluster"] = {"server": entry["cluster"]["server"], "certificate-authority": str(other)}
    kubeconfig, log = tmp_path / "kubeconfig", tmp_path / "log"
    kubeconfig.write_text(yaml.safe_dump(config))
    with background(local_operator(namespace, operator, kubeconfig), log):
        wait_for_line(log, "check the certificate authority")
    assert WORKING not in log.read_text()
