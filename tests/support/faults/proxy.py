"""A loopback proxy that sees each statement, and can swap it for another or for an error."""

import itertools
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

from support.local_server import HOST, LocalServer

_QUERY = b"\x03"
_ATTRIBUTES = b"\x00\x01"  # Oracle's client puts these before the text.


@dataclass(frozen=True)
class Refusal:
    code: int
    text: str


class Unanswered:
    """The server gets the statement, and the client only sees its connection end."""


def _packet(sequence: int, body: bytes) -> bytes:
    return len(body).to_bytes(3, "little") + bytes([sequence]) + body


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def relaying(
    server: LocalServer, decide: Callable[[str], str | Refusal | Unanswered | None]
) -> Iterator[int]:
    """Yields the proxy's port. `decide` gets each statement, and may block. None passes it on."""

    class Relay(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with socket.create_connection((server.host, server.port)) as upstream:
                upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                answers = threading.Thread(target=_pump, args=(upstream, self.request))
                answers.start()
                with suppress(OSError):
                    while header := self.rfile.read(4):
                        body = self.rfile.read(int.from_bytes(header[:3], "little"))
                        self.forward(upstream, header[3], body)
                with suppress(OSError):
                    upstream.shutdown(socket.SHUT_RDWR)
                answers.join()

        def forward(self, upstream: socket.socket, sequence: int, body: bytes) -> None:
            if sequence == 0 and body.startswith(_QUERY):
                text = body[1:].removeprefix(_ATTRIBUTES)
                verdict = decide(text.decode(errors="replace"))
                if isinstance(verdict, Refusal):
                    error = b"\xff" + verdict.code.to_bytes(2, "little") + b"#HY000"
                    self.request.sendall(_packet(1, error + verdict.text.encode()))
                    return
                if isinstance(verdict, Unanswered):
                    self.request.shutdown(socket.SHUT_RDWR)
                    upstream.sendall(_packet(sequence, body))
                    time.sleep(0.5)  # Closing at once could reset the connection before it is read.
                    return
                if verdict is not None:
                    body = body.removesuffix(text) + verdict.encode()
            upstream.sendall(_packet(sequence, body))

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()


def swapping(server: LocalServer, marker: str, replacement: str) -> AbstractContextManager[int]:
    """Every statement that holds `marker` becomes `replacement`, for the real server to fail."""
    return relaying(server, lambda statement: replacement if marker in statement else None)


@contextmanager
def balancing(*servers: LocalServer) -> Iterator[int]:
    """Yields a port whose connections go to each of the servers in turn that takes them."""
    turns = itertools.cycle(servers)

    class Relay(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            server = next(each for each in turns if each.running)
            with (
                suppress(OSError),
                socket.create_connection((server.host, server.port)) as upstream,
            ):
                upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=_pump, args=(upstream, self.request), daemon=True).start()
                _pump(self.request, upstream)

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as balancer:
        threading.Thread(target=balancer.serve_forever, args=(0.05,)).start()
        try:
            yield balancer.server_address[1]
        finally:
            balancer.shutdown()
