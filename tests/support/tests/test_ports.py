import socket
import sys

import pytest

from support import ports
from support.environment import ROOT
from support.processes import run


def test_no_outgoing_connection_can_take_a_port():
    outgoing = ports.outgoing_ports()
    if len(outgoing) > 50_000:
        pytest.skip("outgoing connections use nearly every port here")
    assert not any(ports.free_port() in outgoing for _ in range(200))


def test_no_port_is_given_twice_even_to_another_process():
    own = [ports.free_port() for _ in range(500)]
    script = "from support.ports import *; print(*(free_port() for _ in range(10_000)))"
    others = run([sys.executable, "-c", script], cwd=ROOT / "tests").split()
    assert len({*own, *map(int, others)}) == 10_500


def test_a_port_in_use_is_passed_over(monkeypatch):
    taken, free = ports.free_port(), ports.free_port()
    monkeypatch.setattr(ports, "_ports", iter([taken, free]))
    with socket.create_server((ports.HOST, taken)):
        assert ports.free_port() == free
