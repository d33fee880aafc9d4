"""A loopback way to the cluster's API server, on which a test refuses or cuts what it likes."""

import json
import threading
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from support.environment import ROOT
from support.faults.http_proxy import Reply, Request
from support.kube.api import direct_api
from support.kube.cluster import Cluster
from support.kube.namespace import Namespace
from support.kube.operator import Operator
from support.ports import HOST, free_port
from support.processes import background, wait_until

# Gives the answer in the API server's place, or None to let the request through.
Fault = Callable[[Request], Reply | None]


def status(code: int, reason: str) -> dict[str, object]:
    return {"kind": "Status", "code": code, "reason": reason, "message": f"{reason}, for the test"}


def refused(code: int, reason: str, **headers: str) -> Reply:
    return Reply(code, json.dumps(status(code, reason)).encode(), headers)


@contextmanager
def faulty_api(cluster: Cluster, fault: Fault, kubeconfig: Path) -> Iterator[None]:
    """Writes a kubeconfig that leads through it."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if reply := fault(Request(self.command, self.path, {}, body)):
                self.send(reply.status, reply.headers, iter([reply.body]))
                return
            with api.open(self.command, self.path, body or None) as response:
                self.send(response.status, {}, iter(response.read1, b""))

        def send(self, code: int, headers: dict[str, str], chunks: Iterator[bytes]) -> None:
            self.send_response_only(code)
            for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

        def handle(self) -> None:
            with suppress(Exception):  # Either side may be killed in mid-stream.
                super().handle()

    for method in ("GET", "PUT", "POST", "DELETE"):
        setattr(Handler, f"do_{method}", Handler.answer)

    with direct_api(cluster) as api, ThreadingHTTPServer((HOST, 0), Handler) as server:
        config = {
            "current-context": "faulty",
            "contexts": [{"name": "faulty", "context": {"cluster": "faulty", "user": "nobody"}}],
            "clusters": [
                {"name": "faulty", "cluster": {"server": f"http://{HOST}:{server.server_port}"}}
            ],
            "users": [{"name": "nobody", "user": {"token": "unread"}}],
        }
        kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield
        finally:
            server.shutdown()


@contextmanager
def operator_behind(
    fault: Fault, namespace: Namespace, operator: Operator, folder: Path
) -> Iterator[Callable[[str], Any]]:
    """Runs an operator for that namespace. Yields a function that reads one of its endpoints."""
    address, kubeconfig = f"{HOST}:{free_port()}", folder / "kubeconfig"
    command = [
        f"{ROOT}/build/bin/headroom-operator",
        f"--kubeconfig={kubeconfig}",
        f"--job-image={operator.image}",
        f"--watch-namespace={namespace.name}",
        f"--lease-namespace={namespace.name}",
        f"--health-address={address}",
    ]

    def fetch(path: str) -> Any:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return direct.open(f"http://{address}/{path}").read().decode()
        except urllib.error.HTTPError as error:
            return error.code

    log = folder / "log"
    with faulty_api(namespace, fault, kubeconfig), background(command, log) as process:
        wait_until(lambda: "connecting" in log.read_text(), "the operator to start")
        yield fetch
        assert process.poll() is None, log.read_text()
