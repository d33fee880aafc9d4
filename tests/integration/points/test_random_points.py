"""Each moment of a seeded workload restores exactly, whatever is killed on the way."""

import time
from random import Random

import pytest

from support.data.history import History, now, state
from support.data.recovery import Recovery
from support.headroom import Running, headroom
from support.topologies import Member

# Each changes how the server writes its log.
SETTINGS = {
    "mysql": [
        ["--binlog-transaction-compression=ON", "--binlog-row-value-options=PARTIAL_JSON"],
        ["--binlog-row-image=MINIMAL", "--binlog-row-value-options=PARTIAL_JSON"],
        ["--binlog-checksum=NONE", "--binlog-row-metadata=FULL", "--binlog-rows-query-log-events"],
        ["--binlog-row-image=NOBLOB", "--max-binlog-size=64K"],
        [],
    ],
    "mariadb": [
        ["--log-bin-compress", "--log-bin-compress-min-len=10"],
        ["--binlog-row-image=MINIMAL"],
        ["--binlog-checksum=NONE", "--binlog-row-metadata=FULL", "--binlog-alter-two-phase"],
        ["--binlog-row-image=NOBLOB", "--max-binlog-size=64K"],
        [],
    ],
}


def live_through(history, recovery, random, steps):
    """Records moments while the archiver and the server are killed, and dumps now and then."""
    for part in range(4):
        with recovery.follow() as archiver:
            history.record(steps // 4)
            if part == 1:
                history.server.kill()
                history.server.start()
                recovery.dump()
                history.record(2)
            time.sleep(random.random() * 0.5)
            assert archiver.process.poll() is None, archiver.result()
    recovery.archive().succeeded()


def kill_while_replaying(server, arguments, random, *, also_server):
    with Running("import", server, *arguments, "--max-attempts=1") as running:
        running.wait_for(lambda progress: progress["stage"] in ("Replaying", "Done"))
        time.sleep(random.random() * 0.08)
        if also_server:
            server.kill()
    if also_server:
        server.start()


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.full) for n in range(1, 5))]
)
def test_random_points_restore_exactly(flavor, tmp_path, full, seed):
    random, steps, points = Random(seed), *((200, 40) if full else (60, 5))
    with Member(flavor, *SETTINGS[flavor.name][seed]) as server:
        history, recovery = History(server, seed), Recovery(server, tmp_path)
        recovery.dump()
        live_through(history, recovery, random, steps)
        last = state(server, "shop")

        for number, moment in enumerate(random.sample(history.moments, points)):
            # MariaDB's log has only seconds.
            by_time = flavor.name == "mysql" and number % 2
            point = ["--until", moment.time] if by_time else ["--before", moment.before]
            arguments = recovery.arguments(*point)
            for _ in range(random.choice([0, 1, 3])):
                kill_while_replaying(server, arguments, random, also_server=False)
            if number % 10 == 4:
                kill_while_replaying(server, arguments, random, also_server=True)
            headroom("import", server, *arguments).succeeded()
            assert state(server, "copy") == moment.state, point
            server.execute("DROP DATABASE copy")

        assert state(server, "shop") == last
        recovery.restore("--until", now(server)).failed("PointOutOfReach")
        recovery.restore("--until=latest").succeeded()
        assert state(server, "copy") == last
