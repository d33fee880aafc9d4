"""Loopback ports for servers that bind them later, or again after a restart."""

import random
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

HOST = "127.0.0.1"

_BLOCK = 50
_FIRST = 10_000  # Well-known services lie below.


def outgoing_ports() -> range:
    """The kernel gives any of these to a connection, whenever no server has it bound."""
    low, high = Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()
    return range(int(low), int(high) + 1)


def _own_ports() -> Iterator[int]:
    """Ports that no other test process hands out while this one lives.

    A block is claimed by a socket's abstract name, which like a port belongs to the network
    namespace, and is freed however the process ends.
    """
    outgoing = outgoing_ports()
    starts = list(range(_FIRST, 65536 - _BLOCK, _BLOCK))
    random.SystemRandom().shuffle(starts)
    # The outgoing range comes last, for a machine on which it covers everything.
    starts.sort(key=lambda start: start + _BLOCK > outgoing.start and start < outgoing.stop)
    claims = []
    for start in starts:
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0headroom-test-ports-{start}")
        except OSError:
            claim.close()
            continue
        claims.append(claim)
        yield from range(start, start + _BLOCK)


_ports = _own_ports()
_lock = threading.Lock()


def free_port() -> int:
    """One that nothing has bound, and that no later call returns, in this process or another."""
    with _lock:
        for port in _ports:
            with socket.socket() as probe:
                try:
                    probe.bind((HOST, port))
                except OSError:
                    continue
            return port
    raise OSError("no loopback port is left")
