"""A RestoreTest leaves nothing on its server, however it ends."""

import pytest

from support.kube.namespace import Namespace, manifest
from support.kube.oom import oom_kill
from support.kube.resources import Resource, outcomes
from support.processes import wait_until

DUMP = {"from": {"dumpRef": {"name": "tested"}}}


@pytest.fixture
def dumped(shop):
    Resource(shop.namespace, "dump", "tested").reaches("Succeeded")
    return shop


def scratch(server):
    return [name for (name,) in server.query(r"SHOW DATABASES LIKE '\_headroom\_test\_%'")]


def in_mid_run(server, namespace, name, **spec):
    slowly = {"throttle": {"bytesPerSecond": "1Ki"}}
    test = Resource(namespace, "restoretest", name, **DUMP, **slowly, **spec)
    test.wait(lambda status: status["progress"]["waitingFor"] == "Throttle")
    assert scratch(server)
    return test


def finalizers(test):
    return test.namespace.get(test.kind, test.name)["metadata"].get("finalizers", [])


def test_the_example_proves_its_dump_and_a_false_check_does_not(dumped):
    namespace = dumped.namespace
    place = {"from": {"volume": {"claimName": "dumps", "path": "tested"}}}
    good = Resource(namespace, "restoretest", "good", **place)
    bad = Resource(
        namespace, "restoretest", "bad", checks=["SELECT MIN(id) < 0 FROM shop.t1"], **DUMP
    )
    done = good.reaches("Succeeded")
    assert (done["source"], done["scratch"]) == (place["from"], "Dropped")
    assert good.columns()["PROVEN DUMP"] == done["proof"]["dumpTime"]
    assert good.columns()["RESTORE"] == done["proof"]["restoreDuration"]
    assert "proof" not in bad.reaches("Failed", "CheckFailed")
    wait_until(lambda: not finalizers(good) + finalizers(bad), "the finalizers to go")
    assert scratch(dumped) == []


def test_the_operator_cleans_up_after_a_kill(dumped):
    namespace = dumped.namespace
    test = in_mid_run(dumped, namespace, "killed", retry={"maxAttempts": 1})
    oom_kill(namespace, test.pod())
    assert outcomes(test.reaches("Failed")) == ["JobOOMKilled"]
    wait_until(lambda: not finalizers(test), "the clean-up", interval=0.25)
    assert (test.status()["scratch"], scratch(dumped)) == ("Dropped", [])
    assert "CleanedUp" in test.events()


@pytest.mark.parametrize("cascade", ["background", "foreground"])
def test_a_deletion_waits_for_the_clean_up_even_if_the_job_cannot_do_it(dumped, operator, cascade):
    namespace = dumped.namespace
    test = in_mid_run(dumped, namespace, "deleted")
    with operator.stopped():
        oom_kill(namespace, test.pod())
        namespace.kubectl("delete", test.kind, test.name, f"--cascade={cascade}", "--wait=false")
        assert scratch(dumped)
    namespace.kubectl("wait", f"{test.kind}/{test.name}", "--for=delete", "--timeout=100s")
    assert scratch(dumped) == []


def test_a_deletion_stops_a_running_test(dumped):
    test = in_mid_run(dumped, dumped.namespace, "stopped")
    dumped.namespace.kubectl("delete", test.kind, test.name, "--timeout=100s")
    assert scratch(dumped) == []


def test_what_cannot_be_dropped_is_named_and_holds_no_namespace(cluster, shop, operator):
    namespace = Namespace(cluster)
    namespace.create_claim()
    namespace.apply(manifest("Secret", "shop-db", stringData={"password": shop.password}))
    database = {"host": f"shop-db.{shop.namespace.name}"}
    Resource(namespace, "dump", "tested", database=database).reaches("Succeeded")
    test = in_mid_run(shop, namespace, "stranded", database=database, retry={"maxAttempts": 1})
    namespace.kubectl("delete", "secret", "shop-db")
    oom_kill(namespace, test.pod())
    namespace.wait(
        test.kind, test.name, lambda found: found["status"]["cleanUp"]["reason"] == "SecretNotFound"
    )
    left = scratch(shop)

    namespace.delete()
    cluster.kubectl("wait", f"namespace/{namespace.name}", "--for=delete", "--timeout=100s")
    [warning] = (line for line in operator.log().splitlines() if "stranded: NotCleanedUp" in line)
    prefix = warning.partition("databases named ")[2].partition("*")[0]
    assert prefix and all(name.startswith(prefix) for name in left)
    shop.execute(*(f"DROP DATABASE `{name}`" for name in left))
