import pytest

from support.data.recovery import Recovery
from support.topologies import Member


@pytest.fixture(scope="module")
def shared_member(flavor):
    with Member(flavor) as started:
        yield started


@pytest.fixture
def member(shared_member):
    shared_member.reset()
    return shared_member


@pytest.fixture
def recovery(member, tmp_path):
    return Recovery(member, tmp_path)
