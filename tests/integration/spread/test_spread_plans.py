"""How many shards a server has room for, the flags, and an analyze in steps."""

import re
from contextlib import ExitStack

import pytest

from support.data import samples, workloads
from support.headroom import headroom
from support.limited import size
from support.spread import ROOMY, Spread


def plan_for(server, pods, *more):
    return headroom(
        "plan", server, "--log-format", "json", "--parallelism", str(pods), *more
    ).events[-1]["plan"]


def test_the_shards_share_the_room_of_one_job(server):
    samples.shop(server)
    limit = ["--server-memory-limit", "800Mi"]
    alone, four, most = (plan_for(server, pods, *limit) for pods in (1, 4, 25))
    assert "pods" not in alone
    assert (four["pods"], four["podsLimitedBy"]) == (4, "Parallelism")
    for plan in four, most:
        assert plan["pods"] * size(plan["serverRoom"]) <= size(alone["serverRoom"])
        assert plan["threads"] * size(plan["sessionQuota"]) <= size(plan["serverRoom"])


def test_no_more_shards_than_the_server_has_room_for(mariadb, dump):
    samples.shop(mariadb)
    unknown = plan_for(mariadb, 9)
    assert (unknown["pods"], unknown["threads"]) == (4, 1)
    assert (
        "4 pods of the 9 asked for, because the server's memory limit is unknown"
        in unknown["explanation"]
    )

    job = Spread(
        "dump",
        mariadb,
        "-B",
        "shop",
        "-o",
        dump,
        "--consistency",
        "none",
        "--server-memory-limit",
        "400Mi",
    )
    prepared = job.attempt("--step", "prepare", "--parallelism", "25").succeeded().outcome
    pods = prepared["plan"]["pods"]
    assert 1 < pods < 25 and prepared["plan"]["podsLimitedBy"] == "ServerMemory"
    assert f"--shard I/{pods} " in prepared["message"]
    job.attempt("--shard", "0/25").failed("InvalidSpec", "no room for 25 shards", status=2)


def test_the_shards_leave_the_server_some_connections(server):
    samples.shop(server)
    with server.default("max_connections", 30), ExitStack() as others:
        for _ in range(10):
            others.enter_context(server.connect())
        plan = plan_for(server, 9, *ROOMY)
    assert (plan["pods"], plan["threads"], plan["podsLimitedBy"]) == (3, 1, "ServerConnections")


def test_a_shard_that_is_run_by_hand_takes_only_its_part_of_the_connections(mariadb):
    samples.shop(mariadb)
    with mariadb.default("max_connections", 30):
        [shard] = Spread("analyze", mariadb, "-B", "shop", *ROOMY).shards(4, only=[0])
    plan = shard.outcome["plan"]
    assert (plan["threads"], plan["limitedBy"]) == (2, "ServerConnections")


@pytest.mark.parametrize("dealt", [True, False], ids=["by size", "by name"])
def test_each_table_is_analyzed_by_one_shard_whatever_changes_between_them(server, dealt):
    workloads.many(server, 0.008, "shop")
    workloads.bulk(server, 0.02, "large")
    server.execute(*(f"ANALYZE TABLE large.t{n}" for n in range(1, 5)))
    job = Spread("analyze", server, "-B", "shop", "-B", "large", *ROOMY)
    deal = re.findall(r"--deal \w+", job.prepare(4).outcome["message"])[0].split() if dealt else []
    shards = job.shards(4, *deal, only=[0, 1])
    server.execute("CREATE TABLE shop.a (n INT)", "TRUNCATE large.t1", "ANALYZE TABLE large.t1")
    shards += job.shards(4, *deal, only=[2, 3])

    tables = [[table["table"] for table in shard.outcome["tables"]] for shard in shards]
    analyzed = [name for own in tables for name in own if name != "shop.a"]
    assert len(analyzed) == len(set(analyzed)) == 24
    assert all(tables)
    if dealt:
        assert [sum(name.startswith("large.") for name in own) for own in tables] == [1] * 4


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--shard", "4/4"], "from 0 to N-1"),
        (["--shard", "1"], "I/N"),
        (["--shard", "0/257"], "at most 256"),
        (["--shard", "0/2", "--step", "finish"], "excludes"),
        (["--step", "shard"], "prepare or finish"),
        (["--step", "prepare"], "needs a --parallelism"),
        (["--parallelism", "2"], "--step prepare"),
        (["--step", "finish"], "no finish step"),
        (["--shard", "0/2", "--deal", "abcdef02"], "copy it whole"),
        (["--shard", "0/2", "--deal", "abcdef0"], "copy it whole"),
    ],
)
def test_wrong_usage_is_named(mariadb, flags, said):
    samples.shop(mariadb)
    result = headroom("analyze", mariadb, "-B", "shop", *flags)
    assert result.status == 2 and said in result.stderr
