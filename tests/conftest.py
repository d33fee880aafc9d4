"""Options and fixtures for all the black-box tests."""

from collections.abc import Iterator, Sequence

import pytest

from support.flavors import FLAVORS, MARIADB, Flavor
from support.servers import Server
from support.tidb import BUILDS, Build


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--full", action="store_true", help="add repetitions and large sizes")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    repeat = metafunc.definition.get_closest_marker("repeat")
    if repeat and metafunc.config.getoption("full"):
        metafunc.fixturenames.append("repetition")
        metafunc.parametrize("repetition", range(1, repeat.args[0] + 1))


def _parameters(item: pytest.Item) -> dict[str, object]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _lane(item: pytest.Item) -> str:
    """Tests that share a server or the cluster stay in one process; the lanes run side by side."""
    parameters = _parameters(item)
    server = parameters.get("build") or parameters.get("flavor")
    # The cluster's lane has time to spare for the tests of S3 that need no kind of server.
    if "e2e" in item.path.parts or (not server and item.path.parent.name == "s3"):
        return "cluster"
    return str(server or MARIADB)


def _needs_full(item: pytest.Item) -> bool:
    usually = item.get_closest_marker("usually")
    is_other_flavor = usually and str(_parameters(item)["flavor"]) != usually.args[0]
    return bool(is_other_flavor or item.get_closest_marker("full"))


@pytest.hookimpl(tryfirst=True)  # pytest-xdist reads the groups in this hook too.
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_lane(item)))
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[i for i in items if _needs_full(i)])
        items[:] = [item for item in items if not _needs_full(item)]


@pytest.fixture(scope="session")
def full(pytestconfig: pytest.Config) -> bool:
    """Whether this is a --full run, for a test that picks its size by it."""
    return bool(pytestconfig.getoption("full"))


@pytest.fixture(scope="session", params=FLAVORS, ids=str)
def flavor(request: pytest.FixtureRequest) -> Flavor:
    """Runs the test on MySQL and on MariaDB. `with Server(flavor, ...)` gives it its own server."""
    return request.param


@pytest.fixture(scope="session")
def shared_server(flavor: Flavor) -> Iterator[Server]:
    with Server(flavor) as server:
        yield server


@pytest.fixture
def server(shared_server: Server) -> Iterator[Server]:
    """A server that tests take in turn. The databases that a test creates are dropped after it."""
    with shared_server.tidying():
        yield shared_server


_BUILDS: Sequence[object] = tuple(BUILDS) or ("no-tidb",)


@pytest.fixture(scope="session", params=_BUILDS, ids=str)
def build(request: pytest.FixtureRequest) -> Build:
    """Runs the test on each TiDB on PATH. It is not packaged, so even CI may skip it."""
    if not BUILDS:
        pytest.skip("tidb-server is not on PATH; TiUP can install it")
    return request.param
