"""Large CSV files load inside a real memory limit and resume; endless ones meet a limit."""

import hashlib
import itertools
import os
import threading
import zlib

import pytest
import zstandard

from support.environment import MIB
from support.faults.proxy import relaying
from support.headroom import Running, headroom, through
from support.limited import within
from support.processes import wait_until

ROWS = 120_000


@pytest.fixture
def options(server, tmp_path):
    """For an import of log.csv into a table with no key, which would not notice a repeat."""
    server.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.log (n INT, line LONGTEXT, short VARCHAR(9)) CHARACTER SET utf8mb4",
    )
    yield ["-i", tmp_path / "log.csv", "--table", "shop.log"]
    (tmp_path / "log.csv").unlink()


def line(n):
    """A few are wider than a batch allows, so that resuming has to skip both sorts."""
    return f'é"{n}"\r\n' * (40_000 if n % 20_000 == 100 else 8)


def write_log(file):
    with file.open("w", newline="", encoding="utf-8") as out:
        out.write("Log\r\n\r\nn;line\r\n")
        for n in range(ROWS):
            cell = line(n).replace('"', '""')
            out.write(f'{n};"{cell}"\r\n' + (";\r\n" if n % 7 == 0 else ""))


def assert_log(server):
    stored = server.query("SELECT n, CRC32(line) FROM shop.log ORDER BY n")
    assert stored == [(n, zlib.crc32(line(n).encode())) for n in range(ROWS)]


def test_sigkill_loses_and_repeats_nothing(server, options):
    write_log(options[1])
    options += ["--memory-limit", "40Mi"]
    commits = itertools.count()
    held, killed = threading.Event(), threading.Event()

    def hold_a_commit(statement):
        if statement == "COMMIT" and next(commits) == 6:
            held.set()
            killed.wait()

    with relaying(server, hold_a_commit) as port:
        try:
            with Running("import", through(port, server), *options):
                wait_until(held.is_set, "a batch in mid-file")
        finally:
            killed.set()
    assert 100 < server.value("SELECT COUNT(*) FROM shop.log") < ROWS
    result = headroom("import", server, *options).succeeded()
    assert result.outcome["progress"]["rows"] == ROWS
    assert_log(server)


@pytest.mark.memory
def test_many_rows_fit_in_48_mib(server, options):
    write_log(options[1])
    within(48, "import", server, *options).succeeded()
    assert_log(server)


@pytest.mark.memory
@pytest.mark.parametrize("local_infile", ["ON", "OFF"])
def test_a_cell_larger_than_the_limit(server, options, local_infile):
    cell = 'añ "odd" line of text,\n'.encode() * (50 * MIB // 24)
    options[1].write_bytes(b'n,line,short\n1,a,b\n2,"%b",c\n3,d,e\n' % cell.replace(b'"', b'""'))
    with server.default("local_infile", local_infile):
        within(48, "import", server, *options).succeeded()
    assert server.query("SELECT n, SHA1(line), short FROM shop.log ORDER BY n") == [
        (n, hashlib.sha1(text).hexdigest(), short)
        for n, text, short in [(1, b"a", "b"), (2, cell, "c"), (3, b"d", "e")]
    ]


@pytest.mark.memory
@pytest.mark.parametrize(
    ("start", "filler", "reason", "phrase"),
    [
        (b"", b"x", "UnsupportedDump", "line 1: "),
        (b'n,line\n1,a\n2,"', b"x", "DumpDamaged", "line 3: "),
        (b'n,short\n1,"a\n', b"2,b\n", "RowRejected", "line 2: "),
        (b"n\n", b"1", "RowRejected", "line 2: "),
        (b"n\n1", b",", "DumpDamaged", "line 2: "),
        (b"n\n1\n", b" ", "DumpDamaged", "line 3: "),
        (b"n\n1\n", b"\n", "DumpDamaged", "line 3: "),
    ],
    ids=["header", "quote", "short-quote", "number", "separators", "spaces", "empty-rows"],
)
def test_a_bomb_meets_a_limit(server, options, start, filler, reason, phrase):
    """Each file is of 100 GiB once it is decompressed."""
    frame = zstandard.compress(filler * (16 * MIB // len(filler)), 1)
    options[1].write_bytes(zstandard.compress(start + filler) + frame * 6400)
    within(48, "import", server, *options).failed(reason, "log.csv, " + phrase, "limit of")
    assert server.value("SELECT COUNT(*) FROM shop.log") == 0


@pytest.mark.parametrize("end", [b"7\n", b'"\n'], ids=["another value", "an open quote"])
def test_rows_of_a_file_that_changed_under_the_load_are_never_taken_for_done(server, options, end):
    file = options[1]
    text = b"line,n\n" + (b"x" * 1000 + b",1\n") * 12_000
    file.write_bytes(text)
    os.utime(file, (1, 1))

    def change_the_end(statement):
        if statement.startswith("LOAD DATA") and "`shop`" in statement:
            with file.open("r+b") as opened:
                opened.seek(-len(end), os.SEEK_END)
                opened.write(end)

    with relaying(server, change_the_end) as port:
        small = ["--threads=1", "--memory-limit=40Mi"]
        result = headroom("import", through(port, server), *options, *small)
    result.failed("StorageFailed", "was written to while")
    file.write_bytes(text)
    headroom("import", server, *options).failed("TableExists")
    headroom("import", server, *options, "--if-exists=truncate").succeeded()
    assert server.query("SELECT n, COUNT(*) FROM shop.log GROUP BY n") == [(1, 12_000)]


def between_check_and_load(server, options, act):
    """Imports the file, and calls `act` once after the import has read it through."""
    acts = [act]

    def decide(statement):
        if "GET_LOCK('headroom:" in statement and acts:
            acts.pop()()

    with relaying(server, decide) as port:
        result = headroom("import", through(port, server), *options)
    assert not acts
    return result


def test_a_change_that_keeps_the_size_and_the_time_is_refused_before_any_row(server, options):
    file = options[1]

    def write(number):
        file.write_text(f"n\n{number}\n")
        os.utime(file, (1, 1))

    write(1)
    between_check_and_load(server, options, lambda: write(2)).failed("DumpDamaged", "log.csv")
    assert server.value("SELECT COUNT(*) FROM shop.log") == 0


def test_new_permissions_are_no_change(server, options):
    options[1].write_text("n\n1\n")
    between_check_and_load(server, options, lambda: options[1].chmod(0o640)).succeeded()
    assert server.query("SELECT n FROM shop.log") == [(1,)]
