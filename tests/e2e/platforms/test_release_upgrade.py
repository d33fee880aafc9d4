"""`helm upgrade` from the last release, which is built from this repository's history."""

import pytest

from support.data import workloads
from support.environment import ROOT
from support.faults.held import held_import
from support.kube.cluster import throwaway_cluster
from support.kube.mariadb_pod import MariaDbPod
from support.kube.namespace import Namespace
from support.kube.operator import CHART
from support.kube.resources import Resource, Schedule, loading, outcomes
from support.processes import run, wait_until
from support.rows import assert_same

RELEASE = "1408828"


@pytest.fixture
def release():
    """The release's source with its image. Both are kept, since the build takes minutes."""
    folder = ROOT / f"build/release-{RELEASE}"
    if not (folder / "build/headroom-image.tar").exists():
        folder.mkdir(exist_ok=True)
        run(["git", "-C", ROOT, "archive", f"--output={folder}/source.tar", RELEASE])
        run(["tar", "--extract", "--file=source.tar"], cwd=folder)
        run([folder / "scripts/image"])
    return folder


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_an_upgrade_from_the_release_loses_nothing_and_runs_nothing_twice(release):
    run([ROOT / "scripts/image"])
    run([ROOT / "scripts/image", "mariadb"])
    with throwaway_cluster() as cluster:
        cluster.import_image(release / "build/headroom-image.tar")
        run(
            cluster.command(
                "ctr", "images", "tag", "localhost/headroom:dev", "localhost/headroom:old"
            )
        )
        for name in ("headroom", "mariadb"):
            cluster.import_image(ROOT / f"build/{name}-image.tar")
        system, namespace = Namespace(cluster), Namespace(cluster)
        system.helm(
            "install", "headroom", release / "charts/headroom", "--set=image.tag=old", "--wait"
        )
        namespace.create_claim()
        shop = MariaDbPod(namespace, "localhost/mariadb:dev")
        workloads.bulk(shop, 0.01, "shop")
        nightly = Schedule(namespace, "nightly-dump.yaml")
        nightly.run("old")
        restore = loading("nightly/nightly-old", "shop_old") | {"ifExists": "Replace"}
        Resource(namespace, "import", "finished", **restore).reaches("Succeeded")
        shop.execute("DELETE FROM shop_old.t1")

        def jobs():
            return {job["metadata"]["uid"] for job in namespace.items("jobs", "!headroom.dev/step")}

        with held_import(shop, "running") as load:
            before = jobs()
            crds = cluster.helm("show", "crds", CHART)
            cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f-", stdin=crds)
            values = ["--reset-then-reuse-values", "--set=image.tag=dev"]
            system.helm("upgrade", "headroom", CHART, *values, "--wait")
            wait_until(lambda: len(system.items("pods")) == 2, "the old operator to go")
        assert outcomes(load.reaches("Succeeded")) == ["Succeeded"]
        assert_same(shop, "shop", shop, "shop_copy")
        assert jobs() == before
        assert shop.value("SELECT COUNT(*) FROM shop_old.t1") == 0

        nightly.run("new")
        assert [each["name"] for each in nightly.pruned()["backups"]] == [
            "nightly-new",
            "nightly-old",
        ]
        again = loading("nightly/nightly-old", "shop_again")
        Resource(namespace, "import", "again", **again).reaches("Succeeded")
        assert_same(shop, "shop", shop, "shop_again")
