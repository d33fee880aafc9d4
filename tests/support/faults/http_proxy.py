"""A loopback HTTP server that answers as a test tells it to, or relays to MinIO with faults."""

import http.client
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from support.local_server import HOST


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # With names in lower case.
    body: bytes

    @property
    def name(self) -> str:
        """The last part of its path."""
        return unquote(urlsplit(self.target).path.rsplit("/", 1)[1])

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def access_key(self) -> str:
        return self.headers.get("authorization", "").partition("Credential=")[2].split("/")[0]

    @property
    def operation(self) -> str:
        """Which of S3's it is."""
        if "uploads" in self.query:
            return "begin" if self.method == "POST" else "uploads"
        if "uploadId" in self.query:
            return {"PUT": "part", "POST": "complete", "DELETE": "abort"}[self.method]
        return "list" if "list-type" in self.query else self.method.lower()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut_at: int | None = None  # The connection ends after this much of the body.


def refusal(status: int, code: str, message: str = "As the test wishes.") -> Reply:
    return Reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


def relay(request: Request, port: int) -> Reply:
    """What the server on that port says. The Host header stays, so the signature holds."""
    connection = http.client.HTTPConnection(HOST, port)
    try:
        headers = {name: value for name, value in request.headers.items() if name != "expect"}
        connection.request(request.method, request.target, request.body or None, headers)
        reply = connection.getresponse()
        return Reply(reply.status, reply.read(), {k.lower(): v for k, v in reply.getheaders()})
    finally:
        connection.close()


Responder = Callable[[Request], Reply | None]


@contextmanager
def serving(respond: Responder) -> Iterator[str]:
    """Yields its URL. `respond` may block. For None, the connection ends without an answer."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            reply = respond(Request(self.command, self.path, headers, body))
            self.close_connection = not reply or reply.cut_at is not None
            if not reply:
                return
            self.send_response_only(reply.status)
            length = {} if self.command == "HEAD" else {"content-length": str(len(reply.body))}
            for name, value in (reply.headers | length).items():
                if name not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(reply.body[: reply.cut_at])

        def handle(self) -> None:
            with suppress(OSError, http.client.HTTPException):  # Either side may be killed.
                super().handle()

    for method in ("GET", "HEAD", "PUT", "POST", "DELETE"):
        setattr(Handler, f"do_{method}", Handler.answer)

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://{HOST}:{server.server_address[1]}"
        finally:
            server.shutdown()
