"""Under consistency auto, a dump gets one snapshot without stalling or rolling back a writer."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest

from support.faults.gate import closed_gate, wait_at_gate
from support.headroom import account
from support.neighbours import sessions_in
from support.processes import wait_until
from support.production import (
    PATIENCE,
    HeadroomDump,
    PlainDump,
    assert_balanced,
    bank,
    repeating,
    transferring,
)

LONGEST = 3.5  # Seconds: the dump's two, and the rest for a busy machine.
RATE = 500_000  # The bank then takes a second, in which a torn snapshot would show.


@pytest.fixture(params=["root", "select and lock", "control"])
def start_dump(request, server):
    """Creates the bank, and gives a function that starts a dump of it."""
    bank(server)
    tool = PlainDump if request.param == "control" else HeadroomDump
    with ExitStack() as stack:
        login = server
        if request.param == "select and lock":
            login = stack.enter_context(account(server, "SELECT, LOCK TABLES ON *.*"))
        yield lambda: tool(server, "bank", login=login, rate=RATE)


def judge(server, dump):
    dump.restore("copy")
    assert_balanced(server, "copy")
    server.execute("DROP DATABASE copy")


@contextmanager
def still_running(server, statement):
    """The statement, which waits at the gate, runs for as long as the block does."""
    with ThreadPoolExecutor() as pool, closed_gate(server):
        running = pool.submit(server.execute, statement)
        wait_at_gate(server)
        yield
        assert not running.done()
    running.result()


@pytest.mark.parametrize(
    ("statement", "age"),
    [
        ("SELECT GET_LOCK('gate', 100) FROM bank.savings LIMIT 1", 0.3),
        ("UPDATE bank.savings SET owner = GET_LOCK('gate', 100) WHERE id = 0", 3),
    ],
    ids=["young report", "old update"],
)
def test_a_long_statement_is_not_made_to_stall_others(server, start_dump, statement, age):
    """The clients stop before the statement does, since a FLUSH that gave up still stalls them."""
    with ExitStack() as stack:
        with (
            still_running(server, statement),
            transferring(server, clients=2) as writers,
            repeating(server, "SELECT balance FROM bank.savings WHERE id = 1") as readers,
        ):
            time.sleep(age)
            dump = stack.enter_context(start_dump())
            dump.finish()
        writers.assert_unharmed(LONGEST)
        readers.assert_unharmed(LONGEST)
        judge(server, dump)


@pytest.mark.parametrize("tables", [("savings", "checking"), ("checking", "savings")], ids="-".join)
def test_an_idle_transaction_can_go_on_to_a_second_table(server, start_dump, tables):
    """If the dump holds that table while it waits for the first, the server sees a deadlock."""
    pay = "UPDATE bank.{} SET balance = balance + {} WHERE id = {}".format
    server.execute(pay("checking", -1, 1), pay("savings", 1, 1))
    with server.connect(autocommit=False) as idle:
        idle.query(f"SET lock_wait_timeout = {PATIENCE}")
        idle.query(pay(tables[0], -5, 0))
        with start_dump() as dump:
            with suppress(TimeoutError):  # A dump need not wait at all.
                wait_until(
                    lambda: sessions_in(server, "Waiting for%lock") or not dump.running,
                    "the dump to wait",
                    timeout=3,
                    interval=0.01,
                )
            start = time.monotonic()
            idle.query(pay(tables[1], 5, 0))
            idle.commit()
            assert time.monotonic() - start < LONGEST
            dump.finish()
            judge(server, dump)


@pytest.mark.repeat(10)
def test_busy_transfers_are_neither_stalled_nor_rolled_back(server, start_dump):
    """A lock can be lucky, so there are three dumps."""
    with ExitStack() as stack:
        dumps = []
        with transferring(server, clients=8) as writers:
            for _ in range(3):
                dumps.append(stack.enter_context(start_dump()))
                dumps[-1].finish()
        writers.assert_unharmed(LONGEST)
        for dump in dumps:
            judge(server, dump)


def test_progress_tells_how_the_history_list_grows(server):
    bank(server)
    with transferring(server) as writers, HeadroomDump(server, "bank", rate=RATE // 6) as dump:
        dump.finish()
        judge(server, dump)
    lines = [event["progress"] for event in dump.result.events if event["event"] == "progress"]
    growth = [line["historyListGrowth"] for line in lines if "historyListGrowth" in line]
    assert growth, lines[-1]
    assert max(growth) > growth[0] >= 0
    # Each commit adds one entry, and the snapshot keeps it from being purged.
    assert writers.commits / 10 < max(growth) < writers.commits * 2
