"""Each way in which a tenant, or a subverted operator, might reach beyond its rights."""

import copy
import json

import pytest
import yaml

from support.certificates import Authority
from support.kube.cluster import Object
from support.kube.container import Container
from support.kube.idle_pods import container, pod
from support.kube.mariadb_pod import MariaDbPod
from support.kube.namespace import manifest
from support.kube.resources import EXAMPLES, Resource, outcomes
from support.processes import CommandError, run, wait_until


def test_a_ca_alone_verifies_the_server(namespace, operator, mariadb_image, tmp_path):
    right, wrong = Authority(tmp_path / "right"), Authority(tmp_path / "wrong")
    pair = right.issue("server", "DNS:shop-db")
    secrets = {
        "server": {"tls.crt": pair.certificate.read_text(), "tls.key": pair.key.read_text()},
        "right": {"ca.crt": right.certificate.read_text(), "ca.key": "private"},
        "wrong": {"ca.crt": wrong.certificate.read_text()},
        "misnamed": {"ca.pem": wrong.certificate.read_text()},
    }
    namespace.apply(*(manifest("Secret", name, stringData=keys) for name, keys in secrets.items()))
    tls = ["--ssl-cert=/files/tls.crt", "--ssl-key=/files/tls.key"]
    server = MariaDbPod(namespace, mariadb_image, *tls, files="server")
    server.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (n INT)")

    def analyze(name, tls):
        return Resource(namespace, "analyze", name, tables=["shop.*"], database={"tls": tls})

    analyze("wrong", {"secretRef": {"name": "wrong"}}).reaches("Failed", "TLSFailed")
    analyze("misnamed", {"secretRef": {"name": "misnamed"}}).reaches("Failed", "InvalidSpec")
    assert "plain text" in str(analyze("plain", {"mode": "Disabled"}).reaches("Succeeded")["notes"])
    with server.connect() as holder:
        holder.query("LOCK TABLES shop.t WRITE")
        verified = analyze("right", {"secretRef": {"name": "right"}})
        verified.reaches("Running")
        folder = f"/proc/{Container(namespace, verified.pod()).pid}/root/etc/headroom/tls"
        assert run(["find", folder, "-type", "f", "-printf", "%f"]) == "ca.crt"
    assert "plain text" not in str(verified.reaches("Succeeded").get("notes"))


def test_the_operator_can_make_no_job_but_its_own_kind(cluster, shop, operator):
    analyze = Resource(shop.namespace, "analyze", "model", tables=["shop.t1"])
    analyze.reaches("Succeeded")
    [model] = analyze.owned("jobs")

    def create(change):
        template = {"spec": copy.deepcopy(model["spec"]["template"]["spec"])}
        job = manifest("Job", "other", "batch/v1", spec={"template": template})
        job["metadata"] |= {key: model["metadata"][key] for key in ("namespace", "ownerReferences")}
        change(job["metadata"], template["spec"])
        command = ["create", "--dry-run=server", "--filename=-", f"--as={operator.account}"]
        return cluster.kubectl(*command, stdin=json.dumps(job))

    assert "created" in create(lambda metadata, spec: None)
    node = {"name": "node", "hostPath": {"path": "/"}}
    token = {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}
    for change in [
        lambda metadata, spec: metadata.update(namespace="kube-system"),
        lambda metadata, spec: metadata.pop("ownerReferences"),
        lambda metadata, spec: spec["containers"][0].update(command=["sh"]),
        lambda metadata, spec: spec["volumes"].append(node),
        lambda metadata, spec: spec["volumes"].append(token),
        lambda metadata, spec: spec.update(automountServiceAccountToken=True),
        lambda metadata, spec: spec.update(hostPID=True),
        lambda metadata, spec: spec["containers"][0].update(
            securityContext={"capabilities": {"add": ["SYS_ADMIN"]}}
        ),
    ]:
        with pytest.raises(CommandError, match="headroom-operator-jobs"):
            create(change)


def test_a_pod_with_our_labels_holds_no_server(shop, namespace, busybox_image):
    forged = pod("forged", {"headroom.dev/uid": "1"}, container("job", busybox_image))
    forged["metadata"]["annotations"] = {
        "headroom.dev/server": f"shop-db.{shop.namespace.name}:3306"
    }
    for each in (namespace, shop.namespace):
        each.apply(forged)
    Resource(shop.namespace, "analyze", "next", tables=["shop.t1"]).reaches("Succeeded")
    shop.namespace.kubectl("delete", "pod", "forged", "--wait=false")


@pytest.fixture
def impostor(shop, namespace, tmp_path):
    """Starts an Analyze of the shop's server, from another namespace, that runs a script."""
    folder = tmp_path / "rootfs"
    (folder / "usr/bin").mkdir(parents=True)
    run(["install", "/bin/busybox", folder / "usr/bin"])
    (folder / "usr/bin/headroom").write_text('#!/usr/bin/busybox sh\neval "$SCRIPT"\n')
    (folder / "usr/bin/headroom").chmod(0o755)
    namespace.load_image("localhost/impostor:1", folder)

    def start(script):
        settings: Object = {"image": "localhost/impostor:1", "securityContext": {"runAsUser": 999}}
        settings["env"] = [{"name": "SCRIPT", "value": script}]
        database = {"host": f"shop-db.{shop.namespace.name}", "passwordSecretRef": None}
        spec = {"database": database, "pod": settings, "retry": {"maxAttempts": 1}}
        return Resource(namespace, "analyze", "impostor", **spec)

    return start


def test_a_made_up_kill_caps_no_plan_of_another_tenant(shop, impostor):
    outcome = {"protocol": 1, "event": "outcome", "progress": {}, "message": "made up"}
    outcome |= {"outcome": "ServerOOMKilled", "reason": "ServerOOMKilled"}
    theirs = impostor(f"echo '{json.dumps(outcome)}' >/dev/termination-log; exit 75")
    assert outcomes(theirs.reaches("Failed")) == ["ServerOOMKilled"]
    ours = Resource(shop.namespace, "analyze", "next", tables=["shop.*"]).reaches("Succeeded")
    assert "planInheritedFrom" not in ours


@pytest.mark.full
def test_a_job_that_never_ends_only_delays_another_tenant(shop, operator, impostor):
    operator.upgrade({"maxWaitForOtherNamespaces": "5s"})
    try:
        impostor("trap exit TERM; /usr/bin/busybox sleep 3600 & wait").reaches("Running")
        dump = Resource(shop.namespace, "dump", "delayed")
        dump.reaches("Queued")
        [attempt] = dump.reaches("Succeeded")["attempts"]
        assert (attempt["threads"], attempt["serverSharedWith"][-8:]) == (1, "impostor")
    finally:
        operator.upgrade({})


def test_status_and_metadata_do_no_more_than_a_spec_may(namespace, operator):
    every_right = ["--verb=*", "--resource=*.headroom.dev"]
    namespace.kubectl("create", "role", "all", *every_right)
    namespace.kubectl("create", "rolebinding", "ann", "--role=all", "--user=ann")
    for kind in ("dump", "import"):
        Resource(namespace, kind, "held", suspend=True).reaches("Suspended")
    for file in ("nightly-import.yaml", "nightly-dump.yaml"):
        schedule = yaml.safe_load((EXAMPLES / file).read_text())
        schedule["metadata"]["name"] = "refresh" if "import" in file else "nightly"
        schedule["spec"]["suspend"] = True
        namespace.apply(schedule)

    def answer(command):
        try:
            return namespace.kubectl(*command.split(), "--as=ann", "--dry-run=server")
        except CommandError as error:
            return str(error)

    wait_until(lambda: "labeled" in answer("label dump held seen=yes"), "ann's role")
    assert "annotated" in answer("annotate dump held headroom.dev/resume=1")
    source = '{"status":{"source":{"volume":{"claimName":"other"}}}}'
    for command in [
        f"patch import held --subresource=status --type=merge --patch={source}",
        "label dump held headroom.dev/schedule=nightly",
        "annotate import held headroom.dev/resume=1",
        "annotate hsched refresh headroom.dev/run-now=now",
        "annotate hsched nightly headroom.dev/run-now=now",
    ]:
        assert "ann may not create pods" in answer(command), command
