"""A database server in the cluster, behind a Service."""

import secrets
import socket
import subprocess
import threading
from typing import Any

from support.kube.namespace import Namespace
from support.sql import Connection, SqlEndpoint


class DatabasePod(SqlEndpoint):
    """A pod, a Service and a Secret (root's, under the key `password`) that share one name.

    The data outlives restarts of the container, but not the pod.
    """

    def __init__(self, namespace: Namespace, name: str, container: str, port: int) -> None:
        self.namespace = namespace
        self.name = name
        self.container = container
        self.port = port
        self.password = secrets.token_urlsafe(16)

    def connect(self, **options: Any) -> Connection:
        """Tunnels through `kubectl exec`, which works wherever the API server can be reached."""
        ours, theirs = socket.socketpair()
        relay = ["kubectl", "exec", "--stdin", self.name, f"--container={self.container}"]
        with theirs:
            tunnel = subprocess.Popen(
                self.namespace.command(*relay, "--", "nc", "127.0.0.1", str(self.port)),
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
            )
        threading.Thread(target=tunnel.wait, daemon=True).start()  # It ends with the connection.
        connection = self._connection(options | {"defer_connect": True})
        connection.connect(ours)
        return connection
