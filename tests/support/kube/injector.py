"""A stand-in for a service mesh: an admission webhook that adds a container which never ends."""

import base64
import json
import ssl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from support.certificates import Authority
from support.environment import ROOT
from support.kube.idle_pods import container
from support.kube.namespace import Namespace, manifest, restricted_pod
from support.processes import wait_until

MESH_LABEL = {"mesh": "inject"}


def _sidecar(image: str, script: str) -> object:
    stays = ["sh", "-c", f"trap exit TERM; ({script}) & wait"]
    container = {"name": "proxy", "image": image, "command": stays}
    [confined] = restricted_pod(container)["containers"]
    confined["securityContext"]["runAsUser"] = 1337
    return confined


def _serve(certificate: str, key: str, image: str, script: str, inits: str) -> None:
    first = [container(f"init-{n}", image, script="true") for n in range(int(inits))]
    for each in first:
        each["securityContext"]["runAsUser"] = 1337
    additions = {"/spec/containers/0": _sidecar(image, script), "/spec/initContainers": first}
    patch = json.dumps([{"op": "add", "path": at, "value": it} for at, it in additions.items()])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            review["response"] = {
                "uid": review.pop("request")["uid"],
                "allowed": True,
                "patchType": "JSONPatch",
                "patch": base64.b64encode(patch.encode()).decode(),
            }
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()


@contextmanager
def injecting(
    namespace: Namespace, image: str, scratch: Path, script: str = "sleep 3600", inits: int = 0
) -> Iterator[None]:
    """In the block, the namespace's new pods with MESH_LABEL get a sidecar that runs `script`.

    They also get that many init containers.
    """
    namespace.node_directory()  # The webhook listens on the API server's own loopback.
    authority = Authority(scratch / "mesh")
    pair = authority.issue("injector", "IP:127.0.0.1")
    serve = namespace.command(
        sys.executable, "-m", __name__, pair.certificate, pair.key, image, script, str(inits)
    )
    probe = manifest("Pod", "probe", spec=restricted_pod({"name": "probe", "image": image}))
    probe["metadata"]["labels"] = MESH_LABEL
    try_out = "create", "--dry-run=server", "--filename=-", "--output=json"
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, cwd=ROOT / "tests") as server:
        try:
            assert server.stdout
            webhook = {
                "name": "injector.mesh.test",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "clientConfig": {
                    "url": f"https://127.0.0.1:{int(server.stdout.readline())}/",
                    "caBundle": base64.b64encode(authority.certificate.read_bytes()).decode(),
                },
                "objectSelector": {"matchLabels": MESH_LABEL},
                "rules": [
                    {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
                    | {"operations": ["CREATE"]}
                ],
            }
            version = "admissionregistration.k8s.io/v1"
            namespace.apply(
                manifest("MutatingWebhookConfiguration", "mesh", version, webhooks=[webhook])
            )
            wait_until(
                lambda: '"proxy"' in namespace.kubectl(*try_out, stdin=json.dumps(probe)),
                "the webhook to take effect",
            )
            yield
        finally:
            server.kill()
            namespace.kubectl("delete", "mutatingwebhookconfiguration/mesh", "--ignore-not-found")


if __name__ == "__main__":
    _serve(*sys.argv[1:])
