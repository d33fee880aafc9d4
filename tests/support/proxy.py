"""A loopback proxy that swaps chosen statements for another, so that the real server fails them."""

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from support.servers import HOST, Server

_QUERY = b"\x03"


@contextmanager
def swapping(server: Server, marker: str, replacement: str) -> Iterator[int]:
    """Yields the proxy's port. Every statement that holds `marker` becomes `replacement`."""

    def answer(upstream: socket.socket, client: socket.socket) -> None:
        with suppress(OSError):
            while data := upstream.recv(1 << 16):
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((server.host, server.port)) as upstream:
                answers = threading.Thread(target=answer, args=(upstream, self.request))
                answers.start()
                with suppress(OSError):
                    while header := self.rfile.read(4):
                        body = self.rfile.read(int.from_bytes(header[:3], "little"))
                        if body.startswith(_QUERY) and marker.encode() in body:
                            # Oracle's client puts query attributes before the text.
                            body = body[: body.index(b"SELECT")] + replacement.encode()
                        upstream.sendall(len(body).to_bytes(3, "little") + header[3:] + body)
                    upstream.shutdown(socket.SHUT_RDWR)
                answers.join()

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()
