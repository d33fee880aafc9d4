"""What the API server accepts, and from whom."""

import json
import re

import pytest
import yaml

from support.environment import ROOT
from support.kube.cluster import Object
from support.kube.operator import CHART
from support.kube.resources import EXAMPLES, Resource, example
from support.processes import CommandError, run, wait_until


def try_to_create(namespace, resource, *options):
    command = ["create", "--dry-run=server", "--filename=-", *options]
    return namespace.kubectl(*command, stdin=json.dumps(resource))


def test_the_crds_are_in_step_with_their_source(tmp_path):
    run([ROOT / "operator/schema/expand", tmp_path])
    for folder in (ROOT / "crds", CHART / "crds"):
        run(["diff", "--recursive", "--unified", folder, tmp_path])


def fields_of(schema, path=()):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        yield (*path, name), field
        if name not in ("tolerations", "podSelector"):
            yield from fields_of(field, (*path, name))


CRDS = [yaml.safe_load(path.read_text())["spec"] for path in sorted((ROOT / "crds").iterdir())]
FIELDS = {
    crd["names"]["kind"]: dict(fields_of(crd["versions"][0]["schema"]["openAPIV3Schema"]))
    for crd in CRDS
}
REFERENCE = "".join(
    (ROOT / f"docs/reference/{page}.md").read_text() for page in ("resources", "schedules")
)
OPTIONS = "".join((ROOT / f"docs/reference/{page}.md").read_text() for page in ("cli", "csv"))


@pytest.mark.parametrize("kind", FIELDS)
def test_every_field_is_described_and_in_the_reference(kind):
    pages = REFERENCE + OPTIONS
    quoted = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", pages))))
    assert len(FIELDS[kind]) > 100
    assert [path for path, field in FIELDS[kind].items() if not field.get("description")] == []
    assert {path[-1] for path in FIELDS[kind]} - quoted == set()


def test_the_reference_lists_no_field_that_the_crds_lack():
    tables = re.findall(r"^\| Field.*\n((?:\|.*\n)+)", REFERENCE, re.MULTILINE)
    first_cells = " ".join(row.split("|")[1] for table in tables for row in table.splitlines())
    listed = {name.strip(".") for name in re.findall(r"`([^`]+)`", first_cells)}
    known = {".".join(path[n:]) for kind in FIELDS.values() for path in kind for n in range(5)}
    assert len(listed) > 100
    assert listed - known == set()


INVALID: list[tuple[str, Object, str]] = [
    ("dump", {"to": None}, "spec.to: Required"),
    ("dump", {"to": {"volume": {"claimName": "a", "path": "a/../../b"}}}, "relative path"),
    ("dump", {"to": {}}, "either volume or s3"),
    ("dump", {"to": {"s3": {"bucket": "s3://b/p"}}}, "only a bucket's name"),
    ("dump", {"to": {"s3": {"bucket": "b", "endpoint": "minio:9000"}}}, "at most a port"),
    ("dump", {"to": {"s3": {"bucket": "b", "prefix": "a/../b"}}}, "as a part"),
    ("dump", {"to": {"s3": {"bucket": "b", "sse": "AES256", "sseKMSKeyID": "k"}}}, "use aws:kms"),
    ("import", {"from": {"s3": {"bucket": "b", "externalID": "id"}}}, "needs a roleARN"),
    ("dump", {"format": "xml"}, "Unsupported value"),
    ("dump", {"threads": 0}, "greater than or equal to 1"),
    ("dump", {"thraeds": 2}, "unknown field"),
    ("dump", {"tables": []}, "at least 1"),
    ("dump", {"database": {"host": "db:3306"}}, "without a port"),
    ("dump", {"database": {"memoryLimit": "16GB"}}, "positive quantity"),
    ("dump", {"database": {"podSelector": {}}}, "every pod"),
    ("dump", {"database": {"tls": {"mode": "Disabled", "secretRef": {"name": "a"}}}}, "no use"),
    ("dump", {"resources": {"limits": {"memory": 0}}}, "positive quantity"),
    ("dump", {"resources": {"limits": {"cpu": 1}, "requests": {"cpu": "1500m"}}}, "not exceed"),
    ("dump", {"pod": {"securityContext": {"runAsUser": 0}}}, "runAsUser"),
    ("import", {"rename": [{"from": "a", "to": "b"}, {"from": "a", "to": "c"}]}, "Duplicate"),
    ("import", {"verify": "Rows", "ifExists": "Append"}, "appended rows"),
    ("import", {"content": "Data", "ifExists": "Replace"}, "data alone"),
    ("dump", {"where": [{"tables": "shop.t1"}]}, "condition: Required"),
    ("dump", {"maxBlockTime": "soon"}, "whole hours"),
    ("analyze", {"maxDuration": "1 day"}, "such as 90s"),
    ("analyze", {"window": {"start": "1:00", "end": "25:00"}}, "window.end"),
    ("dump", {"throttle": {"maxReplicaLag": "30s"}}, "both or neither"),
    ("import", {"from": {"dumpRef": {"name": "a"}, "latest": True}}, "not a dumpRef"),
    ("import", {"from": {"latest": True}}, "or dumpRef"),
    ("import", {"from": {"s3": {"bucket": "b"}, "latest": True}, "ifExists": "Append"}, "again"),
    ("dump", {"omit": ["Tables"]}, "supported values"),
    ("dump", {"encrypt": {"recipients": []}}, "at least 1 items"),
    ("dump", {"encrypt": {"recipients": ["ssh-ed25519 AAAA"]}}, "should match"),
    ("import", {"decrypt": {}}, "secretRef: Required"),
    ("restoretest", {"parallelism": 2}, "spec.parallelism"),
    ("restoretest", {"from": {}}, "volume or s3 or dumpRef"),
    ("dump", {"pod": {"env": [{"name": "MYSQL_PWD", "value": "a"}]}}, "operator sets this"),
    ("dump", {"pod": {"env": [{"name": "https_proxy"}]}}, "either value or valueFrom"),
]


@pytest.mark.parametrize(("kind", "spec", "complaint"), INVALID, ids=[case[2] for case in INVALID])
def test_an_invalid_spec_is_refused_at_apply(cluster, operator, kind, spec, complaint):
    with pytest.raises(CommandError, match=complaint):
        try_to_create(cluster, example(kind, "invalid", **spec))


def nightly():
    return yaml.safe_load((EXAMPLES / "nightly-dump.yaml").read_text())


@pytest.mark.parametrize(
    ("good", "bad", "complaint"),
    [
        ("30 2 * * *", "0 30 2 * * *", "five fields"),
        ('"Dump"', '"Analyze"', "only dumps have a retention"),
        ('"deadline"', '"dedline"', "unknown field"),
        ('"deadline"', '"runID"', "unknown field"),
        ('"deadline"', '"maxDuration"', "for the kind Analyze"),
        ('"path": "nightly"', '"path": "../nightly"', "relative path"),
        ('"name": "nightly"', f'"name": "{"n" * 64}"', "at most 63"),
    ],
)
def test_an_invalid_schedule_is_refused_at_apply(cluster, operator, good, bad, complaint):
    with pytest.raises(CommandError, match=complaint):
        try_to_create(cluster, json.loads(json.dumps(nightly()).replace(good, bad)))


def test_a_schedule_cannot_test_encrypted_dumps_without_a_key(cluster, operator):
    text = (EXAMPLES / "proven-backup.yaml").read_text()
    proven = yaml.safe_load(text.replace("YOUR_PUBLIC_KEY", "age1" + "q" * 58))
    assert "created" in try_to_create(cluster, proven)
    del proven["spec"]["restoreTest"]["decrypt"]
    with pytest.raises(CommandError, match="since the dumps are encrypted"):
        try_to_create(cluster, proven)


def test_a_schedule_cannot_append_the_latest_dump(cluster, operator):
    refresh = yaml.safe_load((EXAMPLES / "nightly-import.yaml").read_text())
    refresh["spec"]["template"]["spec"]["ifExists"] = "Append"
    with pytest.raises(CommandError, match="would append the rows again"):
        try_to_create(cluster, refresh)


def test_how_a_run_works_can_change_but_not_what_it_does(namespace, operator):
    dump = Resource(namespace, "dump", "frozen", suspend=True, format="sql")
    dump.edit(threads=2, retry={"maxAttempts": 3}, database={"user": "other", "port": 3306})
    changes: list[Object] = [
        {"tables": ["other.*"]},
        {"tables": None},
        {"format": "csv"},
        {"compression": "gzip"},
        {"to": {"volume": {"path": "other"}}},
        {"database": {"host": "other"}},
    ]
    for change in changes:
        with pytest.raises(CommandError, match="cannot change"):
            dump.edit(**change)
    assert dump.reaches("Suspended")["observedGeneration"] == 2


def test_the_keys_for_s3_can_change_but_not_the_place(namespace, operator):
    s3 = {"bucket": "b", "endpoint": "http://[::1]:9000", "sse": "AES256"}
    dump = Resource(namespace, "dump", "frozen", suspend=True, to={"s3": s3})
    dump.edit(to={"s3": {"secretRef": {"name": "other"}, "region": "eu-west-1"}})
    changes: list[Object] = [
        {"s3": {"bucket": "c"}},
        {"s3": {"prefix": "p"}},
        {"s3": {"endpoint": None}},
        {"s3": {"sse": None}},
        {"s3": None, "volume": {"claimName": "dumps"}},
    ]
    for change in changes:
        with pytest.raises(CommandError, match="cannot change"):
            dump.edit(to=change)
    assert dump.reaches("Suspended")["observedGeneration"] == 2


def test_only_those_who_may_create_pods_may_write_a_spec(namespace, operator):
    for user, role in [("ann", "headroom-edit"), ("bob", "edit")]:
        namespace.kubectl("create", "rolebinding", user, f"--clusterrole={role}", f"--user={user}")
    wanted = example("dump", "wanted", suspend=True)

    def answer(user, resource=wanted):
        try:
            return try_to_create(namespace, resource, f"--as={user}")
        except CommandError as error:
            return str(error)

    # Bindings and policies take effect a moment after they are written.
    wait_until(lambda: "ann may not create pods" in answer("ann"), "ann to be refused")
    wait_until(lambda: "created (server dry run)" in answer("bob"), "bob to be admitted")
    for other in (nightly(), example("restoretest", "wanted")):
        assert "ann may not create pods" in answer("ann", other)
        assert "created (server dry run)" in answer("bob", other)
    namespace.apply(wanted)
    namespace.kubectl("label", "dump", "wanted", "seen=yes", "--as=ann")
    patch = '--patch={"spec": {"pod": {"serviceAccountName": "other"}}}'
    with pytest.raises(CommandError, match="ann may not create pods"):
        namespace.kubectl("patch", "dump", "wanted", "--type=merge", patch, "--as=ann")


@pytest.mark.parametrize("right", ["get secrets", "create pods", "delete pods", "update dumps"])
def test_the_operator_lacks_rights_that_it_does_not_need(cluster, operator, right):
    with pytest.raises(CommandError, match=r"\nno\n"):
        cluster.kubectl("auth", "can-i", *right.split(), f"--as={operator.account}")


@pytest.mark.parametrize(
    ("verb", "group", "resource", "allowed"),
    [
        ("list", "metrics.k8s.io", "pods", True),
        ("list", "metrics.k8s.io", "nodes", False),
        ("get", "", "nodes", False),
    ],
)
def test_the_operator_may_read_the_metrics_of_pods_and_nothing_of_nodes(
    cluster, operator, verb, group, resource, allowed
):
    # `kubectl auth can-i` mistakes a type that the cluster does not serve.
    right = {"verb": verb, "group": group, "resource": resource}
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": operator.account, "resourceAttributes": right},
    }
    answer = cluster.kubectl("create", "--filename=-", "--output=json", stdin=json.dumps(review))
    assert json.loads(answer)["status"]["allowed"] == allowed


def test_a_second_operator_cannot_be_installed(namespace, operator):
    with pytest.raises(CommandError, match="invalid ownership metadata"):
        namespace.helm("install", "second", CHART, "--dry-run=server")
