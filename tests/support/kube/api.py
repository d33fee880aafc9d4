"""The API server over plain HTTP, for what would take a thousand runs of kubectl."""

import http.client
import json
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from support.kube.cluster import Cluster, Object
from support.processes import wait_until


class Api:
    """Acts as the administrator. Any thread may use it."""

    def __init__(self, socket_path: Path) -> None:
        self._socket_path = socket_path

    @contextmanager
    def open(
        self, method: str, path: str, body: bytes | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self._socket_path))
            connection.request(method, path, body, {"Content-Type": content})
            yield connection.getresponse()

    def call(self, method: str, path: str, body: Object | None = None) -> Object:
        with self.open(method, path, json.dumps(body).encode() if body else None) as response:
            text = response.read().decode()
        assert response.status < 300, f"{method} {path}: {text}"
        return dict(json.loads(text))


def collection(kind: str, namespace: str) -> str:
    prefix = {"Pod": "/api/v1", "Job": "/apis/batch/v1"}.get(kind, "/apis/headroom.dev/v1alpha1")
    return f"{prefix}/namespaces/{namespace}/{kind.lower()}s"


@contextmanager
def direct_api(cluster: Cluster) -> Iterator[Api]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "api"
        command = cluster.command("kubectl", "proxy", f"--unix-socket={path}")
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as proxy:
            try:
                wait_until(path.exists, "kubectl proxy")
                yield Api(path)
            finally:
                proxy.kill()
