"""Session quotas: set everywhere, explained where they cannot hold, and survived when passed."""

import re

import pytest

from support.data import samples
from support.environment import MIB
from support.faults.proxy import swapping
from support.flavors import MARIADB, MYSQL
from support.headroom import Account, account, headroom
from support.limited import size
from support.neighbours import statements_logged
from support.rows import assert_same

QUOTA = {MYSQL: "connection_memory_limit", MARIADB: "max_session_mem_used"}
TO_COPY = ["--rename", "shop=copy"]


def bound_by_quota(server):
    """An account that may set a quota, and is not exempt from it."""
    grants = ["ALL ON shop.*", "ALL ON copy.*", "ALL ON _headroom.*"]
    if server.flavor == MYSQL:
        grants.append("SESSION_VARIABLES_ADMIN ON *.*")
    return account(server, *grants)


def quota(server, mebibytes):
    return ["--param", f"{QUOTA[server.flavor]}={mebibytes * MIB}", "--max-attempts", "1"]


@pytest.mark.usually("mysql")
def test_no_job_has_mysql_list_its_variables(server, dump):
    """Each thread that does so keeps 3 MiB."""
    samples.shop(server)
    with statements_logged(server) as sessions:
        headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
        headroom("import", server, "-i", dump, *TO_COPY).succeeded()
        headroom("analyze", server, "-B", "shop").succeeded()
    sent = [text for statements in sessions.values() for text in statements]
    assert sent and not [text for text in sent if re.match(r"SHOW (\w+ )?VARIABLES", text)]


def test_every_connection_sets_a_quota_and_reads_it_back(server, dump):
    samples.shop(server)
    variable = QUOTA[server.flavor]
    for verb, *options in [
        ("dump", "-B", "shop", "-o", dump),
        ("import", "-i", dump, *TO_COPY),
        ("analyze", "-B", "shop"),
    ]:
        with bound_by_quota(server) as login, statements_logged(server) as sessions:
            result = headroom(verb, login, *options).succeeded()
        assert variable not in result.notes
        quotas = set()
        for statements in sessions.values():
            if all(
                re.match(r"SET |SELECT VERSION|SELECT @@\w+$|.*@@hostname", t) for t in statements
            ):
                continue  # It only asked what the server is.
            text = "\n".join(statements)
            set_and_read = re.search(
                rf"SET SESSION {variable} = (\d+)\n.*@@SESSION.{variable}", text
            )
            assert set_and_read, text
            quotas.add(int(set_and_read[1]))
        assert size(result.outcome["plan"]["sessionQuota"]) in quotas


def test_notes_say_when_a_quota_cannot_hold(server):
    samples.shop(server)
    as_root = headroom("analyze", server, "-B", "shop").succeeded().notes
    with account(server, "ALL ON shop.*") as login:
        as_ordinary = headroom("analyze", login).succeeded().notes
    if server.flavor == MYSQL:
        assert "exempt from connection_memory_limit" in as_root
        assert "may not set connection_memory_limit" in as_ordinary
        assert "SESSION_VARIABLES_ADMIN" in as_ordinary
    else:
        assert as_root == as_ordinary == ""


def test_an_import_over_its_quota_goes_on_with_smaller_batches(server, dump):
    samples.shop(server, 5000)
    server.execute(f"CREATE TABLE shop.short SELECT n a, n b, n c FROM {samples.numbers(50_000)}")
    headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    with server.default("local_infile", "OFF"), bound_by_quota(server) as login:
        # So that a query of MariaDB's catalog takes less than a batch does.
        options = [*quota(server, 2), "--param", "max_heap_table_size=262144"]
        result = headroom("import", login, "-i", dump, *TO_COPY, *options).succeeded()
    assert "smaller batches" in result.notes
    assert_same(server, "shop", server, "copy")


def dump_over_quota(server, dump, threads):
    """A streamed SELECT hardly counts towards a quota, so reading in the largest slices is swapped
    for a statement that does."""
    samples.shop(server)
    server.execute(
        "CREATE TABLE shop.files (id INT PRIMARY KEY, b LONGBLOB)",
        f"INSERT INTO shop.files SELECT n, REPEAT(MD5(n), 40000) FROM {samples.numbers(3)}",
    )
    greedy = f"SELECT 0 IN ({','.join(map(str, range(300_000)))})"
    with bound_by_quota(server) as login, swapping(server, f"* {MIB} + 1", greedy) as port:
        proxied = Account(["-h", server.host, "-P", str(port), *login.arguments[-2:]], login.env)
        options = ["-B", "shop", "-o", dump, "--threads", str(threads), *quota(server, 16)]
        return headroom("dump", proxied, *options)


def test_a_dump_over_its_quota_goes_on_with_smaller_slices(server, dump):
    with statements_logged(server) as sessions:
        result = dump_over_quota(server, dump, threads=2).succeeded()
    assert "smaller pieces" in result.notes
    # MySQL closes the connection. A new one would see a later state, so none may take its place.
    readers = [text for text in map("\n".join, sessions.values()) if "`b`" in text]
    assert readers and all("WITH CONSISTENT SNAPSHOT" in text for text in readers)
    # The third holds the tables.
    assert sum("WITH CONSISTENT SNAPSHOT" in "".join(texts) for texts in sessions.values()) == 3
    headroom("import", server, "-i", dump, *TO_COPY).succeeded()
    assert result.outcome["progress"]["rows"] == assert_same(server, "shop", server, "copy")


def test_a_dump_over_its_quota_on_its_only_connection(server, dump):
    result = dump_over_quota(server, dump, threads=1)
    if server.flavor == MYSQL:
        result.failed("QuotaExceeded", "shop.files", "error 4082")
        assert not (dump / "manifest.json").exists()
    else:
        assert "smaller pieces" in result.succeeded().notes
