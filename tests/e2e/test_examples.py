"""The examples, applied as they are, to an operator that runs as a pod."""

import json
import secrets

from support.certificates import Authority
from support.data import workloads
from support.kube.mariadb_pod import MariaDbPod
from support.kube.namespace import manifest
from support.kube.resources import EXAMPLES, Handle, Resource, conditions, loading, outcomes
from support.processes import wait_until
from support.rows import assert_same


def run_example(namespace, kind, name):
    namespace.apply(EXAMPLES / f"{kind}.yaml")
    done = namespace.wait(kind, name, lambda found: found["status"]["completionTime"])["status"]
    assert outcomes(done) == ["Succeeded"], done["message"]
    assert conditions(done) == {"Ready": "True", "ServerMemoryKnown": "True"}
    assert done["progress"]["tablesDone"] == 4
    return done


def test_a_database_goes_through_all_three_examples(shop):
    namespace = shop.namespace
    # It is older than its Dump, and must not keep that from the server which they share.
    namespace.apply(EXAMPLES / "import-by-reference.yaml")
    by_reference = Handle(namespace, "import", "shop-staging")
    by_reference.reaches("Pending", "WaitingForDump")

    dumped = run_example(namespace, "dump", "shop")
    run_example(namespace, "import", "shop-copy")
    analyzed = run_example(namespace, "analyze", "shop-copy")

    assert assert_same(shop, "shop", shop, "shop_copy") == dumped["progress"]["rows"] == 20_000
    assert dumped["server"]["memoryLimit"] == "1Gi"
    assert dumped["plan"]["explanation"]
    assert [table["result"] for table in analyzed["tables"]] == ["Analyzed"] * 4
    header, row = (line.split() for line in namespace.kubectl("get", "dumps").splitlines())
    assert header[:6] == ["NAME", "PHASE", "REASON", "PROGRESS", "THREADS", "ATTEMPTS"]
    assert row[:6] == ["shop", "Succeeded", "Succeeded", "100", str(dumped["plan"]["threads"]), "1"]
    source = by_reference.reaches("Succeeded")["source"]
    assert source == {"volume": {"claimName": "dumps", "path": "shop"}}
    assert_same(shop, "shop", shop, "shop_staging")

    # Deleting takes the Jobs and leaves the data; recreating, as GitOps does, repeats nothing.
    namespace.kubectl("delete", "headroom", "--all")
    wait_until(lambda: not namespace.items("jobs,pods", "headroom.dev/uid"), "the Jobs to go")
    for kind, name in [("dump", "shop"), ("import", "shop-copy")]:
        namespace.apply(EXAMPLES / f"{kind}.yaml")
        again = namespace.wait(kind, name, lambda found: found["status"]["completionTime"])
        assert again["status"]["reason"] == "AlreadyDone"
    assert_same(shop, "shop", shop, "shop_copy")


def test_chosen_rows_are_dumped_tried_and_verified(shop):
    namespace, where = shop.namespace, [{"tables": "shop.t?", "condition": "id <= 10"}]
    dump = Resource(namespace, "dump", "some", where=where, users=True, maxBlockTime="1m")
    assert dump.reaches("Succeeded")["snapshot"] == {"consistency": "flush"}

    spec = loading("some", "few") | {"users": True, "checkpointSchema": "kept", "definers": "Strip"}
    tried = Resource(namespace, "import", "tried", dryRun=True, **spec).reaches("Succeeded")
    assert [table["result"] for table in tried["tables"][:4]] == ["WouldCreate"] * 4
    assert not shop.query("SHOW DATABASES LIKE 'few'")

    done = Resource(namespace, "import", "few", verify="Rows", content="All", **spec)
    rows = shop.value("SELECT 4 * COUNT(*) FROM shop.t1 WHERE id <= 10")
    assert done.reaches("Succeeded")["progress"]["rows"] == rows > 0
    tables = "SELECT COUNT(*) FROM kept.import_tables WHERE target_table LIKE 't_'"
    assert shop.value(tables) == 4


def test_no_password_is_shown_or_dumped(shop, operator):
    namespace, wrong = shop.namespace, secrets.token_hex(12)
    namespace.apply(manifest("Secret", "wrong", stringData={"password": wrong}))
    good = Resource(namespace, "dump", "plain", format="csv", compression="none")
    bad = Resource(namespace, "dump", "refused", database={"passwordSecretRef": {"name": "wrong"}})
    good.reaches("Succeeded")
    assert outcomes(bad.reaches("Failed", "AccessDenied")) == ["Failed"]

    files = list((namespace.claim_directory() / "plain").iterdir())
    assert any(path.suffix == ".csv" for path in files)
    texts = [
        operator.log(),
        json.dumps(namespace.items("headroom,jobs,pods,events")),
        *(namespace.kubectl("logs", resource.pod()) for resource in (good, bad)),
        *(path.read_text() for path in files),
    ]
    assert not [text for text in texts if shop.password in text or wrong in text]
    [pod] = good.owned("pods")
    assert [volume["name"] for volume in pod["spec"]["volumes"]] == ["assignment", "data"]


def test_tls_verifies_the_server_and_presents_a_client_certificate(
    namespace, operator, mariadb_image, tmp_path
):
    ours, other = Authority(tmp_path / "ours"), Authority(tmp_path / "other")
    for name, trusted in [("server", ours), ("client", ours), ("misled", other)]:
        pair = ours.issue(name, "DNS:shop-db")
        files = {"ca.crt": trusted.certificate, "tls.crt": pair.certificate, "tls.key": pair.key}
        texts = {key: path.read_text() for key, path in files.items()}
        namespace.apply(manifest("Secret", name, stringData=texts))
    options = "--ssl-ca=/files/ca.crt", "--ssl-cert=/files/tls.crt", "--ssl-key=/files/tls.key"
    server = MariaDbPod(namespace, mariadb_image, *options, files="server")
    workloads.bulk(server, 0.001, "shop_copy")
    server.execute("CREATE USER certified REQUIRE X509", "GRANT ALL ON *.* TO certified")

    def analyze(secret):
        tls = {"mode": "VerifyIdentity", "secretRef": {"name": secret}}
        database = {"user": "certified", "passwordSecretRef": None, "tls": tls}
        return Resource(namespace, "analyze", secret, database=database)

    analyze("client").reaches("Succeeded")
    analyze("misled").reaches("Failed", "TLSFailed")
