"""One test's namespace, and the things that a test puts in it."""

import json
import secrets
from contextlib import suppress
from pathlib import Path

from support.kube.cluster import Cluster, Object
from support.processes import Command, CommandError


def restricted_pod(container: Object, *volumes: Object, **spec: object) -> Object:
    """The spec of a one-container pod that passes the `restricted` Pod Security level."""
    confined = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    return {
        "containers": [{"securityContext": confined, **container}],
        "volumes": list(volumes),
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 999,
            "fsGroup": 999,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "terminationGracePeriodSeconds": 1,
        **spec,
    }


def manifest(kind: str, name: str, api_version: str = "v1", **fields: object) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


class Namespace(Cluster):
    """The cluster as seen from a new namespace, which enforces the `restricted` level."""

    def __init__(self, cluster: Cluster, prefix: str = "test") -> None:
        super().__init__(cluster.kubeconfig, cluster.directory)
        self.name = f"{prefix}-{secrets.token_hex(3)}"
        self._volumes: list[str] = []
        namespace = manifest("Namespace", self.name)
        namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.apply(namespace)
        self.wait("serviceaccount", "default", bool)  # Pods are refused until then.

    def command(self, *command: str | Path) -> Command:
        program, *arguments = command
        scope = [f"--namespace={self.name}"] if program in ("kubectl", "helm") else []
        return super().command(program, *scope, *arguments)

    def create_claim(self, name: str = "dumps", mode: str = "ReadWriteOnce") -> None:
        """A claim on a root-owned `local` volume; on another cluster, on its default storage."""
        spec: Object = {"accessModes": [mode]}
        size = {"storage": "2Gi"}
        if self.directory:
            spec["storageClassName"] = ""
            self.claim_directory(name).mkdir(mode=0o755, parents=True)
            node = {"key": "kubernetes.io/hostname", "operator": "Exists"}
            local = {
                "capacity": size,
                "local": {"path": str(self.claim_directory(name))},
                "claimRef": {"namespace": self.name, "name": name},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [node]}]}},
            }
            self._volumes.append(f"{self.name}-{name}")
            self.apply(manifest("PersistentVolume", self._volumes[-1], spec=spec | local))
        claim = spec | {"resources": {"requests": size}}
        self.apply(manifest("PersistentVolumeClaim", name, spec=claim))

    def claim_directory(self, name: str = "dumps") -> Path:
        """Where the files of a claim lie on the node."""
        return self.node_directory() / "volumes" / self.name / name

    def evict(self, pod: str) -> None:
        """As `kubectl drain` does."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        path = f"/api/v1/namespaces/{self.name}/pods/{pod}/eviction"
        self.kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))

    def report(self) -> str:
        """What someone debugging a failed test would look at first."""
        commands = [
            ["get", "all,persistentvolumeclaims", "--output=wide"],
            ["events"],
            *(["logs", pod, "--tail=40"] for pod in self.kubectl("get", "pods", "-oname").split()),
        ]
        parts = []
        for command in commands:
            with suppress(CommandError):  # A pod that never started has no log.
                parts.append(f"$ kubectl {' '.join(command)}\n{self.kubectl(*command)}")
        return "\n".join(parts)

    def delete(self) -> None:
        """Starts the deletion, and does not wait for it."""
        volumes = (f"persistentvolume/{name}" for name in self._volumes)
        self.kubectl("delete", f"namespace/{self.name}", *volumes, "--wait=false")
