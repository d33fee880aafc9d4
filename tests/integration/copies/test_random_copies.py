"""A masked subset of a random schema has no real value and no orphan, however it was dumped."""

import pytest

from support.data.masks import KEY, contents, masking
from support.data.personal import PLANTED, Schema
from support.headroom import Running, headroom
from support.rows import fingerprint
from support.spread import ROOMY, Spread

SEEDS = [pytest.param(n, marks=[pytest.mark.full] * (n not in (0, 1, 5))) for n in range(60)]


def assert_hidden(folder, *results):
    for text in [*contents(folder), *((each.stdout + each.stderr).encode() for each in results)]:
        assert not PLANTED.search(text) and KEY.encode() not in text


def assert_related(server, schema):
    """The copy has just the rows that should stay, and each leads to the parent that it had."""
    for table, kept in zip(schema.tables, schema.survivors().values(), strict=True):
        assert {n for (n,) in server.query(f"SELECT n FROM copy.{table.name}")} == kept
        for at, (parent, numbers) in enumerate(table.parents):
            tables = f"copy.{table.name} c LEFT JOIN copy.{parent.name} p ON {table.join(at)}"
            assert dict(server.query(f"SELECT c.n, p.n FROM {tables}")) == {
                n: numbers[n] for n in kept
            }


def check(server, tmp_path, seed, *, is_tidb):
    schema = Schema(seed, is_tidb=is_tidb)
    schema.create(server, "shop")
    options = [
        *masking(tmp_path, schema.rules("shop")),
        *schema.conditions("shop"),
        "--drop-orphans",
    ]
    options += ["-B", "shop", "--format", "csv" if seed % 2 else "sql"]
    first, second = tmp_path / "dumps/first", tmp_path / "dumps/second"

    # So many threads leave each the least quota, which MariaDB holds a statement's charge to.
    limits = ["--memory-limit=48Mi", "--server-memory-limit=2Gi", "-t256"]
    dumped = headroom("dump", server, *options, "-o", first, *limits).succeeded()
    headroom("import", server, "-i", first, "--rename=shop=copy", "--verify=rows").succeeded()
    assert_related(server, schema)

    consistency = [] if is_tidb else ["--consistency=none"]
    spread = Spread("dump", server, *options, *consistency, *ROOMY, "-o", second, "-t1")
    prepared = spread.prepare(2)
    with Running(
        "dump", server, *options, *consistency, *ROOMY, "-o", second, "--shard=0/2"
    ) as killed:
        killed.wait_for(lambda progress: progress["stage"] == "Dumping")
    shards = spread.shards(2)
    assert_hidden(tmp_path / "dumps", dumped, prepared, *shards)
    spread.finish()
    headroom("import", server, "-i", second, "--rename=shop=again", "--analyze=skip").succeeded()
    assert fingerprint(server, "again") == fingerprint(server, "copy")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_schemas(server, tmp_path, seed):
    check(server, tmp_path, seed, is_tidb=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_schemas_on_tidb(tidb, tmp_path, seed):
    check(tidb, tmp_path, seed, is_tidb=True)
