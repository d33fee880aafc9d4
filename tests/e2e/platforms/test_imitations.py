"""What Flux, OpenShift, IPv6, a mesh and a dead node do, imitated on the throwaway cluster."""

import json
import os
import shutil
import signal
import stat
from contextlib import contextmanager

import pytest

from support.faults.held import held_analyze
from support.kube.container import Container
from support.kube.idle_pods import container, pod, relay_script
from support.kube.injector import MESH_LABEL, injecting
from support.kube.namespace import manifest
from support.kube.operator import CHART
from support.kube.resources import Resource, loading, outcomes
from support.processes import CommandError, run, wait_until
from support.rows import assert_same


def test_a_copy_of_the_chart_without_links_has_its_crds(cluster, tmp_path):
    def links(folder, names):
        return [name for name in names if os.path.islink(f"{folder}/{name}")]

    copy = shutil.copytree(CHART, tmp_path / "chart", ignore=links)
    text = cluster.helm("template", copy, "--include-crds")
    assert text.count("\nkind: CustomResourceDefinition") == 6
    shutil.rmtree(copy / "crds")
    with pytest.raises(CommandError, match="lost its folder crds"):
        cluster.helm("template", copy)


def test_probes_answer_over_ipv6(operator):
    network = f"--net=/proc/{Container(operator.namespace, operator.leader()).pid}/ns/net"
    for host in ("[::1]", "127.0.0.1"):
        assert (
            run(["nsenter", network, "busybox", "wget", "-qO-", f"http://{host}:8081/readyz"])
            == "ok\n"
        )


ASSIGNED = 1000660000


@contextmanager
def like_openshift(namespace, image):
    """Its API group is served, and pods may only have the users and groups of a range."""
    ids = "[pod.?runAsUser, pod.?fsGroup]".replace("pod", "object.spec.?securityContext")
    pods = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "resources": ["pods"],
        "operations": ["CREATE"],
    }
    here = {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}}
    rule = {
        "expression": f"{ids}.all(id, id.orValue({ASSIGNED}) >= {ASSIGNED})",
        "message": "not allowed",
    }
    policy = {
        "matchConstraints": {"resourceRules": [pods], "namespaceSelector": here},
        "validations": [rule],
    }
    binding = {"policyName": "scc", "validationActions": ["Deny"]}
    schema = {"openAPIV3Schema": {"type": "object"}}
    group = {
        "group": "security.openshift.io",
        "scope": "Cluster",
        "names": {"kind": "Imitation", "plural": "imitations"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    admission, extensions = "admissionregistration.k8s.io/v1", "apiextensions.k8s.io/v1"
    objects = [
        manifest("ValidatingAdmissionPolicy", "scc", admission, spec=policy),
        manifest("ValidatingAdmissionPolicyBinding", "scc", admission, spec=binding),
        manifest(
            "CustomResourceDefinition", "imitations.security.openshift.io", extensions, spec=group
        ),
    ]

    def refuses():
        probe = json.dumps(pod("probe", {}, container("probe", image)))
        try:
            return not namespace.kubectl("create", "--dry-run=server", "--filename=-", stdin=probe)
        except CommandError as error:
            return "not allowed" in str(error)

    namespace.apply(*objects)
    try:
        wait_until(refuses, "the policy to take effect")
        yield
    finally:
        namespace.kubectl("delete", "--filename=-", stdin="\n".join(map(json.dumps, objects)))
        wait_until(lambda: not refuses(), "the policy to end")


def test_jobs_run_under_a_policy_on_users_and_groups(shop, busybox_image):
    namespace = shop.namespace
    folder = namespace.claim_directory() / "assigned"
    folder.mkdir()
    os.chown(folder, ASSIGNED, ASSIGNED)  # OpenShift would also assign an fsGroup.
    namespace.claim_directory().chmod(0o2775)
    own = {"securityContext": {"runAsUser": ASSIGNED}}
    with like_openshift(namespace, busybox_image):
        Resource(namespace, "dump", "assigned", pod=own).reaches("Succeeded")
        spec = loading("assigned", "shop_copy")
        Resource(namespace, "import", "assigned", pod=own, **spec).reaches("Succeeded")
    assert_same(shop, "shop", shop, "shop_copy")


def test_an_import_leaves_the_owners_and_modes_of_its_source(shop):
    namespace = shop.namespace
    namespace.create_claim("theirs")
    files = {
        namespace.claim_directory("theirs") / name: mode
        for name, mode in [("t.sql", 0o644), ("key", 0o600)]
    }
    for file, mode in files.items():
        file.write_text("CREATE TABLE t (n INT);")
        file.chmod(mode)
    source = {"from": {"volume": {"claimName": "theirs", "path": "t.sql"}}, "rename": None}
    Resource(namespace, "import", "theirs", defaultDatabase="shop_copy", **source).reaches(
        "Succeeded"
    )
    for file, mode in files.items():
        assert (file.stat().st_gid, stat.S_IMODE(file.stat().st_mode)) == (0, mode)

    (namespace.claim_directory("theirs") / "t.sql").chmod(0o600)
    private = Resource(namespace, "import", "private", defaultDatabase="shop_private", **source)
    assert "fsGroup" in private.reaches("Failed")["failure"]["hint"]
    # The kubelet leaves a local volume's files alone while an earlier pod has it mounted.
    mounts = f"kubelet/pods/*/volumes/*/{namespace.name}-theirs"
    wait_until(lambda: not list(namespace.node_directory().glob(mounts)), "the volume to be free")
    private.edit(pod={"securityContext": {"fsGroup": 65532}})
    private.annotate("resume", "1")
    namespace.wait("import", "private", lambda found: found["status"]["phase"] == "Succeeded")


def test_a_sidecar_that_is_late_costs_no_attempt(shop, busybox_image, tmp_path):
    with injecting(shop.namespace, busybox_image, tmp_path, f"sleep 4; {relay_script(shop.name)}"):
        spec = {"database": {"host": "127.0.0.1"}, "pod": {"labels": MESH_LABEL}}
        analyze = Resource(shop.namespace, "analyze", "meshed", tables=["shop.t1"], **spec)
        assert outcomes(analyze.reaches("Succeeded")) == ["Succeeded"]


@pytest.mark.full
def test_a_shards_report_outlives_the_cutting_of_its_termination_message(
    shop, busybox_image, tmp_path
):
    tables = (f"CREATE TABLE shop_many.{'t' * 50}{n} (n INT)" for n in range(200))
    shop.execute("CREATE DATABASE shop_many", *tables)
    spec = {
        "tables": ["shop_many.*"],
        "parallelism": 2,
        "threads": 1,
        "pod": {"labels": MESH_LABEL},
    }
    with injecting(shop.namespace, busybox_image, tmp_path, "true", inits=4):
        analyze = Resource(shop.namespace, "analyze", "crowded", **spec)
        status = analyze.reaches("Succeeded")
    assert (status["plan"]["pods"], status["progress"]["tablesDone"]) == (2, 200)
    shards = shop.namespace.items("pods", f"job-name={status['attempts'][0]['job']}")
    [job] = (each for each in shards[0]["status"]["containerStatuses"] if each["name"] == "job")
    with pytest.raises(json.JSONDecodeError):
        json.loads(job["state"]["terminated"]["message"])


@pytest.mark.full
@pytest.mark.parametrize("then", ["retry", "suspend"])
def test_a_pod_whose_kubelet_has_stopped_does_not_hold_its_server(cluster, shop, then):
    kubelet = cluster.pid_of("kubelet")
    with held_analyze(shop, f"stranded-{then}") as analyze:
        stranded = analyze.pod()
        os.kill(kubelet, signal.SIGSTOP)
        try:
            if then == "suspend":
                analyze.edit(suspend=True)
            else:
                shop.namespace.kubectl("delete", "pod", stranded, "--wait=false")
            ended = shop.namespace.wait(
                "analyze", analyze.name, lambda it: it["status"]["attempts"][0]["outcome"], 240
            )
            assert shop.namespace.get("pod", stranded)["status"]["phase"] == "Running"
            if then == "retry":
                assert ended["status"]["attempts"][0]["reason"] == "PodLost"
            else:
                analyze.edit(suspend=False)
        finally:
            os.kill(kubelet, signal.SIGCONT)
    assert outcomes(analyze.reaches("Succeeded")) == ["Disrupted", "Succeeded"]
