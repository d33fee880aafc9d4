"""A dump that has said that it is done outlives a power cut, which SIGKILL cannot show."""

import pytest

from support.data import samples
from support.faults.disks import cut_power, loop_disk
from support.headroom import headroom
from support.rows import assert_same


@pytest.fixture
def disk(tmp_path):
    with loop_disk(tmp_path, mebibytes=64) as mounted:
        yield mounted


def test_the_cut_forgets_what_was_not_synced(disk):
    (disk / "unsynced").write_text("rows")
    cut_power(disk)
    assert not (disk / "unsynced").exists()


@pytest.mark.parametrize("earlier_dump", [False, True], ids=["new", "replacing"])
def test_a_finished_dump_is_whole_after_the_cut(mariadb, disk, earlier_dump):
    samples.shop(mariadb)
    dump = disk / "backups/shop"
    if earlier_dump:
        headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
        mariadb.execute("DELETE FROM shop.log LIMIT 5")
    headroom("dump", mariadb, "-B", "shop", "-o", dump, "--restart").succeeded()
    cut_power(disk)
    headroom("import", mariadb, "-i", dump, "--rename", "shop=copy").succeeded()
    assert_same(mariadb, "shop", mariadb, "copy")
