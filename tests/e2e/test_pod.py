"""What `spec.pod` puts on a job's pod, in a namespace with a service mesh."""

import json
import secrets

from support.kube.cluster import Object
from support.kube.injector import MESH_LABEL, injecting
from support.kube.namespace import manifest
from support.kube.resources import Resource, outcomes
from support.processes import wait_until

ANY_NODE = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
PLACEMENT: Object = {
    "serviceAccountName": "backup",
    "priorityClassName": "backup",
    "schedulerName": "default-scheduler",
    "imagePullSecrets": [{"name": "registry"}],
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "affinity": {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [ANY_NODE]}
        }
    },
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
    ],
}


def test_variables_reach_the_job_and_a_secret_one_is_shown_nowhere(shop, operator):
    namespace, password = shop.namespace, secrets.token_hex(12)
    namespace.apply(manifest("Secret", "proxy", stringData={"password": password}))
    env = [
        {"name": "SECRET", "valueFrom": {"secretKeyRef": {"name": "proxy", "key": "password"}}},
        {"name": "https_proxy", "value": "http://me:$(SECRET)@127.0.0.1:2"},
        {"name": "AWS_ACCESS_KEY_ID", "value": "id"},
        {"name": "AWS_SECRET_ACCESS_KEY", "value": "$(SECRET)"},
    ]
    to = {"s3": {"bucket": "b", "endpoint": "https://127.0.0.1:1"}}
    dump = Resource(namespace, "dump", "proxied", to=to, pod={"env": env}, retry={"maxAttempts": 1})
    assert "port 2" in dump.reaches("Failed")["message"]
    texts = [
        operator.log(),
        json.dumps(namespace.items("headroom,jobs,pods,events")),
        namespace.kubectl("logs", dump.pod()),
    ]
    assert not [text for text in texts if password in text]


def test_the_pod_is_as_asked_and_its_sidecar_holds_nothing_up(shop, busybox_image, tmp_path):
    namespace = shop.namespace
    namespace.apply(
        manifest("ServiceAccount", "backup"),
        manifest("PriorityClass", "backup", "scheduling.k8s.io/v1", value=7),
    )
    toleration = {"key": "batch", "operator": "Exists"}
    settings = PLACEMENT | {
        "labels": MESH_LABEL,
        "annotations": {"team": "shop"},
        "tolerations": [toleration],
        "securityContext": {"runAsUser": 4242, "runAsNonRoot": True},
    }
    with injecting(namespace, busybox_image, tmp_path):
        dump = Resource(namespace, "dump", "meshed", pod=settings)
        assert outcomes(dump.reaches("Succeeded")) == ["Succeeded"]
    [pod] = dump.owned("pods")

    assert [container["name"] for container in pod["spec"]["containers"]] == ["proxy", "job"]
    assert pod["status"]["phase"] == "Running"
    assert {field: pod["spec"][field] for field in PLACEMENT} == PLACEMENT
    assert toleration in pod["spec"]["tolerations"]
    assert pod["metadata"]["annotations"]["team"] == "shop"
    assert (namespace.claim_directory() / "meshed/manifest.json").stat().st_uid == 4242
    Resource(namespace, "analyze", "next", tables=["shop.t1"]).reaches("Succeeded")
    wait_until(lambda: not dump.owned("jobs,pods"), "the sidecar to be stopped", interval=0.5)
    assert outcomes(dump.status()) == ["Succeeded"]
    namespace.kubectl("delete", "priorityclass", "backup")
