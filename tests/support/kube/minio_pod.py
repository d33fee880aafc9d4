"""MinIO in the cluster, behind TLS from a private authority."""

import os
import secrets
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.certificates import Authority
from support.kube.cluster import Object
from support.kube.container import Container
from support.kube.namespace import Namespace, manifest, restricted_pod
from support.minio import QUIET, without_aws
from support.processes import run

_START = """
mkdir -p /tmp/certs /tmp/data/backups
cp /tls/tls.crt /tmp/certs/public.crt
cp /tls/tls.key /tmp/certs/private.key
exec minio server --address=:9000 --certs-dir=/tmp/certs /tmp/data
"""

_DAMAGE = """
import sys, boto3, botocore.config
endpoint, prefix = sys.argv[1:]
direct = botocore.config.Config(proxies={})
s3 = boto3.client("s3", "us-east-1", endpoint_url=endpoint, verify=False, config=direct)
objects = s3.list_objects_v2(Bucket="backups", Prefix=prefix)["Contents"]
key = max(objects, key=lambda each: each["Size"])["Key"]
data = bytearray(s3.get_object(Bucket="backups", Key=key)["Body"].read())
data[len(data) // 2] ^= 1
s3.put_object(Bucket="backups", Key=key, Body=bytes(data))
print(key)
"""


class MinioPod:
    """The Service minio, with the bucket backups and the Secrets that examples/s3.yaml names."""

    def __init__(self, namespace: Namespace, image: str, scratch: Path) -> None:
        self.namespace = namespace
        self.keys = {
            "AWS_ACCESS_KEY_ID": secrets.token_hex(8),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        }
        authority = Authority(scratch / "authority")
        pair = authority.issue("minio", "DNS:minio")
        files = {"ca.crt": authority.certificate, "tls.crt": pair.certificate, "tls.key": pair.key}
        service = {"selector": {"app": "minio"}, "ports": [{"port": 9000}]}
        namespace.apply(
            manifest("Secret", "s3", stringData=self.keys),
            manifest(
                "Secret", "minio-tls", stringData={k: v.read_text() for k, v in files.items()}
            ),
            manifest("Service", "minio", spec=service),
            self._pod(image),
        )
        namespace.wait("pod", "minio", lambda pod: pod["status"]["containerStatuses"][0]["ready"])

    @contextmanager
    def crashing(self) -> Iterator[None]:
        """It answers nothing in the block, and is then killed. The kubelet starts it again."""
        container = Container(self.namespace, "minio")
        with container.paused():
            yield
            os.kill(container.pid, signal.SIGKILL)

    def damage(self, prefix: str) -> str:
        """Flips one bit of the largest object below the prefix, and returns its key."""
        self.namespace.node_directory()  # Only the node's network reaches a pod.
        endpoint = f"https://{self.namespace.get('pod', 'minio')['status']['podIP']}:9000"
        command = self.namespace.command(sys.executable, "-c", _DAMAGE, endpoint, prefix)
        return run(command, env=without_aws() | self.keys).strip()

    def restarts(self) -> int:
        [status] = self.namespace.get("pod", "minio")["status"]["containerStatuses"]
        return int(status["restartCount"])

    def _pod(self, image: str) -> Object:
        root = dict(
            zip(["MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"], self.keys.values(), strict=True)
        )
        ready = {"path": "/minio/health/cluster", "port": 9000, "scheme": "HTTPS"}
        container = {
            "name": "minio",
            "image": image,
            "command": ["sh", "-ec", _START],
            "env": [{"name": name, "value": value} for name, value in (QUIET | root).items()],
            "readinessProbe": {"httpGet": ready, "periodSeconds": 1, "failureThreshold": 30},
            "volumeMounts": [
                {"name": "data", "mountPath": "/tmp"},
                {"name": "tls", "mountPath": "/tls"},
            ],
        }
        tls = {"name": "tls", "secret": {"secretName": "minio-tls"}}
        spec = restricted_pod(container, {"name": "data", "emptyDir": {}}, tls)
        pod = manifest("Pod", "minio", spec=spec)
        pod["metadata"]["labels"] = {"app": "minio"}
        return pod
