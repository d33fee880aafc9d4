"""A folder keeps its last whole dump, and no more than that."""

import copy
import itertools
import os

from support.data import samples
from support.faults.disks import loop_disk
from support.faults.gate import GATED, closed_gate, wait_at_gate
from support.faults.http_proxy import refusal, relay, serving
from support.faults.proxy import relaying
from support.headroom import Account, Running, account, headroom, manifest, through
from support.rows import assert_same
from support.servers import Server
from support.spread import ROOMY, Spread


def test_a_restart_keeps_the_old_dump_until_the_new_one_is_whole(series):
    options = ["-B", "shop", "-o", series.location("one")]
    headroom("dump", series.login, *options).succeeded()
    old = {file: series.read(file) for file in series.files() if "/." not in file}
    series.server.execute("DROP TABLE shop.log")
    with (
        closed_gate(series.server),
        Running("dump", series.login, *options, "--restart", *GATED) as running,
    ):
        wait_at_gate(series.server)
        running.process.terminate()
        assert running.result().status == 75
    assert {file: series.read(file) for file in series.files() if "/." not in file} == old
    headroom("dump", series.login, *options, *GATED).failed("FolderInUse")
    with account(series.server, "SELECT ON shop.*") as reader:
        env = {**series.login.env, "MYSQL_PWD": reader.env["MYSQL_PWD"]}
        partial = headroom("dump", Account(reader.arguments, env), *options, "--restart")
    partial.failed("FolderInUse", "whole dump", "TRIGGER")
    assert {file: series.read(file) for file in series.files() if "/." not in file} == old

    headroom("dump", series.login, *options, "--restart").succeeded()
    assert not [file for file in series.files() if "shop.log" in file or "-next" in file]
    headroom("import", series.login, "-i", series.location("one"), "--rename=shop=copy").succeeded()
    assert_same(series.server, "shop", series.server, "copy")


def test_a_restart_cut_off_at_any_step_leaves_a_whole_dump(on_s3, full):
    direct, changes_left = on_s3.endpoint, 0

    def failing(request):
        nonlocal changes_left
        if request.method in ("PUT", "DELETE") and not request.name.startswith(".headroom-lock"):
            changes_left -= 1
            if changes_left < 0:
                return refusal(403, "AccessDenied")
        return relay(request, on_s3.bucket.minio.port)

    def dump(folder, *more):
        options = ["-T", "shop.customers", "-o", on_s3.location(folder), "--run-id", "one"]
        return headroom("dump", on_s3.login, *options, *more)

    def is_whole(folder):
        return headroom("verify", on_s3.visitor, on_s3.location(folder)).status == 0

    with serving(failing) as proxy:
        for step in itertools.count(0, 1 if full else 3):
            folder = str(step)
            dump(folder).succeeded()
            on_s3.endpoint, changes_left = proxy, step
            status = dump(folder, "--restart").status
            on_s3.endpoint = direct
            if status == 0:
                break
            assert is_whole(folder) or is_whole(f"{folder}/.headroom-next")
            dump(folder).succeeded()
            assert is_whole(folder)
    assert step > 15


def test_a_restart_in_several_pods(mariadb, dump):
    samples.shop(mariadb)
    options = ["-B", "shop", "-o", dump, "--consistency", "none", *ROOMY]
    headroom("dump", mariadb, *options).succeeded()
    mariadb.execute("DELETE FROM shop.log")
    spread = Spread("dump", mariadb, *options, "--restart")
    spread.prepare(2)
    spread.shards(2)
    assert manifest(dump)["tables"][1]["files"]
    spread.finish()
    assert not manifest(dump)["tables"][1]["files"]
    assert not (dump / ".headroom-next").exists()
    headroom("verify", None, dump).succeeded()


def test_a_dump_that_fills_the_volume_frees_it_again(mariadb, tmp_path):
    samples.shop(mariadb, rows=8000)
    with loop_disk(tmp_path, 16) as disk:
        dump = disk / "dump"
        result = headroom("dump", mariadb, "-B", "shop", "-o", dump, "--compression", "none")
        result.failed("StorageFailed", "No space")
        assert sorted(os.listdir(dump)) == [".headroom-lock", ".headroom-owner"]


def test_two_clusters_do_not_share_one_backup(server, dump):
    behind = copy.copy(server)
    with Server(server.flavor) as second, relaying(behind, lambda _: None) as port:
        options = ["-B", "shop", "-o", dump, "--run-id", "nightly"]
        for each in (server, second):
            samples.shop(each)
        for reason in ("Succeeded", "AlreadyDone"):
            result = headroom("dump", through(port, server), *options).succeeded()
            assert result.outcome["reason"] == reason
        behind.port = second.port
        result = headroom("dump", through(port, second), *options)
        result.failed("FolderInUse", "another server", "second cluster")
