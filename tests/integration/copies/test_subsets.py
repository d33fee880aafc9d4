"""dropOrphans beyond the random schemas: long chains, cycles, declared keys and clocks."""

from support.data import samples
from support.headroom import headroom


def subset(server, dump, *options):
    return headroom("dump", server, "-B", "shop", "-o", dump, "--drop-orphans", *options)


def copied(server, dump, table):
    headroom("import", server, "-i", dump, "--rename=shop=copy").succeeded()
    return [n for (n,) in server.query(f"SELECT id FROM copy.{table} ORDER BY id")]


def test_a_chain_is_followed_to_any_depth(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "USE shop",
        "SET foreign_key_checks = 0",
        "CREATE TABLE t (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES t (id))",
        f"INSERT INTO t SELECT n, NULLIF(n - 1, -1) FROM {samples.numbers(3000)}",
    )
    subset(server, dump, "--where=id <> 1200").succeeded()
    assert copied(server, dump, "t") == list(range(1200))


def test_a_cycle_is_named_and_can_be_cut(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "USE shop",
        "SET foreign_key_checks = 0",
        "CREATE TABLE store (id INT PRIMARY KEY, boss INT,"
        " FOREIGN KEY (boss) REFERENCES staff (id))",
        "CREATE TABLE staff (id INT PRIMARY KEY, store INT,"
        " FOREIGN KEY (store) REFERENCES store (id))",
        "INSERT INTO store VALUES (1, 10), (2, 20)",
        "INSERT INTO staff VALUES (10, 1), (11, 1), (20, 2)",
    )
    first = "--table-where=shop.store:id = 1"
    subset(server, dump, first).failed(
        "InvalidSpec", "shop.staff(store)", "shop.store(boss)", status=2
    )
    subset(server, dump, first, "--reference=shop.store(id)=none").failed(
        "InvalidSpec", "no foreign key", status=2
    )
    subset(server, dump, first, "--reference=shop.store(boss)=none").succeeded()
    assert copied(server, dump, "staff") == [10, 11]


def test_a_declared_key_is_followed_and_all_statements_see_one_time(server, dump):
    server.execute(
        "CREATE DATABASE shop",
        "USE shop",
        "CREATE TABLE visits (id INT PRIMARY KEY, at DATETIME(6))",
        "CREATE TABLE clicks (id INT PRIMARY KEY, visit INT)",
        # Five thousand of them leave the condition in each second.
        "INSERT INTO visits SELECT n, UTC_TIMESTAMP(6) + INTERVAL (n - 20000) * 200 MICROSECOND"
        f" FROM {samples.numbers(90_000)}",
        "INSERT INTO clicks SELECT id, id FROM visits",
    )
    declared = "--reference=shop.clicks(visit)=shop.visits(id)"
    subset(server, dump, declared, "--table-where=shop.visits:RAND() < 0.1").failed(
        "InvalidSpec", "CRC32", status=2
    )
    subset(server, dump, declared, "--table-where=shop.visits:t.at < NOW(6)").succeeded()
    visits = copied(server, dump, "visits")
    assert len(visits) > 10_000
    assert visits == [n for (n,) in server.query("SELECT id FROM copy.clicks ORDER BY id")]
