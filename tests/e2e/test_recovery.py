"""The kernel really kills a job's pod or the database's, and the run ends with the right rows."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.data import workloads
from support.faults.held import held_analyze, held_dump, held_import, holding
from support.kube.mariadb_pod import MariaDbPod
from support.kube.namespace import Namespace
from support.kube.oom import oom_kill
from support.kube.resources import Resource, loading, outcomes
from support.rows import assert_same


def assert_recovered(resource, kill):
    status = resource.reaches("Succeeded")
    assert outcomes(status) == [kill, "Succeeded"]
    first, second = status["attempts"]
    assert second["threads"] < first["threads"]
    assert status["plan"]["limitedBy"] == "EarlierAttempt"
    assert kill in resource.events()
    return status


def assert_dump_is_exact(server, dump):
    copy = Resource(server.namespace, "import", dump.name, **loading(dump.name, "shop_check"))
    status = copy.reaches("Succeeded")
    assert_same(server, "shop", server, "shop_check")
    return status


@pytest.mark.repeat(5)
def test_an_oom_killed_import_goes_on_with_fewer_threads(shop):
    with held_import(shop, "job-killed") as load:
        oom_kill(shop.namespace, load.pod())
        load.wait(lambda status: status["attempts"][0]["outcome"])

    assert_recovered(load, "JobOOMKilled")
    assert_same(shop, "shop", shop, "shop_copy")


@pytest.mark.repeat(5)
def test_an_oom_killed_dump_goes_on_with_fewer_threads(shop):
    with held_dump(shop, "job-killed") as dump:
        oom_kill(shop.namespace, dump.pod())
        dump.wait(lambda status: status["attempts"][0]["outcome"])

    assert_recovered(dump, "JobOOMKilled")
    assert_dump_is_exact(shop, dump)


def kill_during_dump(server):
    with held_dump(server, "killed") as dump:
        oom_kill(server.namespace, server.name)
    survived = assert_recovered(dump, "ServerOOMKilled")["plan"]
    later = assert_dump_is_exact(server, dump)
    assert later["planInheritedFrom"] == f"Dump {server.namespace.name}/{dump.name}"
    assert later["plan"]["threads"] <= survived["threads"]


def kill_during_import(server):
    with held_import(server, "killed") as load:
        oom_kill(server.namespace, server.name)
    assert_recovered(load, "ServerOOMKilled")
    assert_same(server, "shop", server, "shop_copy")


def kill_during_analyze(server):
    server.execute("DELETE FROM mysql.innodb_table_stats WHERE database_name = 'shop'")
    with held_analyze(server, "killed") as analyze:
        oom_kill(server.namespace, server.name)
    status = assert_recovered(analyze, "ServerOOMKilled")
    assert [table["result"] for table in status["tables"]] == ["Analyzed"] * 4
    counted = (
        "SELECT COUNT(*) FROM mysql.innodb_table_stats WHERE database_name = 'shop' AND n_rows"
    )
    assert server.value(counted) == 4


def shut_down_during_analyze(server):
    with held_analyze(server, "lost") as analyze:
        server.execute("SHUTDOWN")
    status = analyze.reaches("Succeeded")
    assert outcomes(status) == ["ServerLost", "Succeeded"]
    assert status["attempts"][0]["plan"] == status["attempts"][1]["plan"]


SERVER_FAILURES = [
    kill_during_dump,
    kill_during_import,
    kill_during_analyze,
    shut_down_during_analyze,
]


@pytest.mark.repeat(3)
def test_each_kind_outlives_the_loss_of_its_server(cluster, operator, mariadb_image):
    """Mostly waiting, so all at once, each on a server of its own."""

    def on_new_server(scenario):
        namespace = Namespace(cluster)
        try:
            namespace.create_claim()
            server = MariaDbPod(namespace, mariadb_image)
            workloads.bulk(server, 0.01, "shop")
            scenario(server)
        except Exception as error:
            error.add_note(namespace.report())
            raise
        finally:
            namespace.delete()

    with ThreadPoolExecutor() as pool:
        list(pool.map(on_new_server, SERVER_FAILURES))


@pytest.mark.full
def test_a_second_kill_of_the_server_ends_the_run(namespace, operator, mariadb):
    workloads.bulk(mariadb, 0.01, "shop")
    with held_analyze(mariadb, "twice") as analyze:
        oom_kill(namespace, mariadb.name)
        analyze.edit(suspend=True)  # So that the lock is back before the job is.
    analyze.reaches("Suspended")
    mariadb.wait_ready()
    with holding(mariadb, "LOCK TABLES shop.t4 WRITE"):
        analyze.edit(suspend=False)
        analyze.wait(lambda status: status["attempts"][1]["ran"])
        oom_kill(namespace, mariadb.name)

    status = analyze.reaches("Failed", "ServerOOMKilled")
    assert outcomes(status) == ["ServerOOMKilled"] * 2


def test_an_evicted_job_is_retried_with_the_same_plan(shop):
    with held_analyze(shop, "evicted") as analyze:
        shop.namespace.evict(analyze.pod())
        analyze.wait(lambda status: status["attempts"][0]["outcome"])

    status = analyze.reaches("Succeeded")
    first, second = status["attempts"]
    assert (first["outcome"], first["reason"]) == ("Disrupted", "Evicted")
    assert first["plan"] == second["plan"]


@pytest.mark.repeat(5)
def test_a_suspended_import_stops_and_resumes_without_using_up_attempts(shop):
    with held_import(shop, "paused", retry={"maxAttempts": 1}) as load:
        load.edit(suspend=True)
        load.reaches("Suspended")
        assert load.owned("jobs,pods") == []

    load.edit(suspend=False)
    assert outcomes(load.reaches("Succeeded")) == ["Disrupted", "Succeeded"]
    assert_same(shop, "shop", shop, "shop_copy")
