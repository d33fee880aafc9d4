"""A real cluster for the session, and a namespace for each test.

HEADROOM_TEST_KUBECONFIG points the tests at another cluster. It has to be able to pull the images
that HEADROOM_TEST_IMAGE, HEADROOM_TEST_MARIADB_IMAGE, HEADROOM_TEST_TIDB_IMAGE,
HEADROOM_TEST_MINIO_IMAGE and HEADROOM_TEST_BUSYBOX_IMAGE name.
"""

import os
import shutil
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from support.data import workloads
from support.environment import ROOT
from support.kube.cluster import Cluster, throwaway_cluster
from support.kube.mariadb_pod import MariaDbPod
from support.kube.namespace import Namespace
from support.kube.operator import Operator
from support.kube.resources import Schedule
from support.processes import run
from support.tidb import Build


@pytest.fixture(scope="session")
def cluster() -> Iterator[Cluster]:
    if kubeconfig := os.environ.get("HEADROOM_TEST_KUBECONFIG"):
        yield Cluster(Path(kubeconfig).resolve(strict=True))
    else:
        with throwaway_cluster() as started:
            yield started


def _image(cluster: Cluster, variable: str, name: str, *arguments: str) -> str:
    """A fresh image from scripts/image; on another cluster, the one that the variable names."""
    if not cluster.directory:
        return os.environ.get(variable, f"localhost/{name}:dev")
    run([ROOT / "scripts/image", *arguments])
    cluster.import_image(ROOT / f"build/{name}-image.tar")
    return f"localhost/{name}:dev"


@pytest.fixture(scope="session")
def headroom_image(cluster: Cluster) -> str:
    return _image(cluster, "HEADROOM_TEST_IMAGE", "headroom")


@pytest.fixture(scope="session")
def mariadb_image(cluster: Cluster) -> str:
    return _image(cluster, "HEADROOM_TEST_MARIADB_IMAGE", "mariadb", "mariadb")


@pytest.fixture(scope="session")
def tidb_image(build: Build, cluster: Cluster) -> str:
    return _image(cluster, "HEADROOM_TEST_TIDB_IMAGE", "tidb", "tidb", str(build.server))


@pytest.fixture(scope="session")
def minio_image(cluster: Cluster) -> str:
    return _image(cluster, "HEADROOM_TEST_MINIO_IMAGE", "minio", "minio")


@pytest.fixture(scope="session")
def busybox_image() -> str:
    return os.environ.get("HEADROOM_TEST_BUSYBOX_IMAGE", "localhost/busybox:1")


@pytest.fixture
def namespace(cluster: Cluster) -> Iterator[Namespace]:
    created = Namespace(cluster)
    yield created
    created.delete()


@pytest.fixture
def mariadb(namespace: Namespace, mariadb_image: str) -> MariaDbPod:
    """An empty server behind the Service shop-db, with root's password in the Secret shop-db."""
    return MariaDbPod(namespace, mariadb_image)


@pytest.fixture(scope="session")
def operator(cluster: Cluster, headroom_image: str) -> Iterator[Operator]:
    installed = Operator(cluster, headroom_image)
    yield installed
    installed.uninstall()


@pytest.fixture(scope="session")
def shared_shop(cluster: Cluster, operator: Operator, mariadb_image: str) -> Iterator[MariaDbPod]:
    namespace = Namespace(cluster, "shop")
    namespace.create_claim()
    server = MariaDbPod(namespace, mariadb_image)
    workloads.bulk(server, 0.01, "shop")
    yield server
    namespace.delete()


@pytest.fixture
def shop(shared_shop: MariaDbPod) -> Iterator[MariaDbPod]:
    """What the examples need: shop-db with the database shop, and the claim dumps.

    Tests take it in turn. Their resources, and databases named shop_*, are removed after them.
    """
    yield shared_shop
    namespace = shared_shop.namespace
    namespace.kubectl("delete", "headroom", "--all", "--wait=false")
    for (name,) in shared_shop.query(r"SHOW DATABASES LIKE 'shop\_%'"):
        shared_shop.execute(f"DROP DATABASE {name}")


@pytest.fixture
def nightly(shop: MariaDbPod) -> Schedule:
    """The Schedule of examples/nightly-dump.yaml, with no dump yet."""
    shutil.rmtree(shop.namespace.claim_directory() / "nightly", ignore_errors=True)
    return Schedule(shop.namespace, "nightly-dump.yaml")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Function) -> Generator[None, Any, None]:
    """Adds the state of each namespace that a test was given to the report of its failure."""
    report = (yield).get_result()
    if report.failed and report.when != "teardown":
        namespaces = {}
        for value in item.funcargs.values():
            if isinstance(namespace := getattr(value, "namespace", value), Namespace):
                namespaces[namespace.name] = namespace
        for name, namespace in namespaces.items():
            report.sections.append((f"namespace {name}", namespace.report()))
