import pytest

from support.data import workloads
from support.environment import MIB
from support.rows import assert_same


@pytest.mark.parametrize("workload", [workloads.bulk, workloads.many])
def test_a_workload_is_the_same_each_time(server, workload):
    workload(server, 0.002, "a")
    workload(server, 0.002, "b")
    assert assert_same(server, "a", server, "b") > 100


def test_bulk_has_the_rows_of_its_scale(server):
    workloads.bulk(server, 0.04)
    found = server.query("SELECT COUNT(DISTINCT c), MAX(id), MIN(LENGTH(c)) FROM bulk.t4")
    assert found == [(20_000, 20_000, 119)]


def test_wide_rows_have_their_sizes_and_do_not_compress(server):
    workloads.wide(server, 0.14)
    assert server.query("SELECT LENGTH(b) FROM wide.w5") == [(MIB,), (32 * MIB,), (MIB,)]
    assert server.value("SELECT MIN(LENGTH(COMPRESS(b))) FROM wide.w6") > MIB
