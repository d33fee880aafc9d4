"""MariaDB in the cluster, as a user would run it."""

import subprocess

from support.kube.cluster import Object
from support.kube.database_pod import DatabasePod
from support.kube.namespace import Namespace, manifest, restricted_pod
from support.processes import wait_until


class MariaDbPod(DatabasePod):
    """The constructor returns once the Service leads to the server.

    `options` go to mariadbd, and can name the files of the Secret `files`, which are in /files.
    """

    def __init__(
        self,
        namespace: Namespace,
        image: str,
        *options: str,
        name: str = "shop-db",
        memory_limit: str = "1Gi",
        files: str = "no-files",
        password: str = "",
    ) -> None:
        super().__init__(namespace, name, "mariadb", 3306)
        self.password = password or self.password
        service = {"selector": {"app": name}, "ports": [{"name": "mysql", "port": 3306}]}
        namespace.apply(
            manifest("Secret", name, stringData={"password": self.password}),
            manifest("Service", name, spec=service),
            self._pod(image, options, memory_limit, files),
        )
        self.wait_ready()

    def wait_ready(self) -> None:
        """Waits until a new connection through the Service works, as after a restart."""
        probe = 'MYSQL_PWD=$MARIADB_ROOT_PASSWORD mariadb --connect-timeout=1 -h "$0" -u root -e ""'
        command = self.namespace.command("kubectl", "exec", self.name, "--", "sh", "-c", probe)
        wait_until(
            lambda: subprocess.run([*command, self.name], capture_output=True).returncode == 0,
            f"MariaDB to answer at the Service {self.name}",
            timeout=180,
            interval=0.3,
        )

    def _pod(self, image: str, options: tuple[str, ...], memory_limit: str, files: str) -> Object:
        password = {"secretKeyRef": {"name": self.name, "key": "password"}}
        container = {
            "name": "mariadb",
            "image": image,
            "args": list(options),
            "env": [{"name": "MARIADB_ROOT_PASSWORD", "valueFrom": password}],
            "ports": [{"name": "mysql", "containerPort": 3306}],
            "readinessProbe": {"tcpSocket": {"port": 3306}, "periodSeconds": 1},
            "resources": {"limits": {"memory": memory_limit}},
            "volumeMounts": [
                {"name": "data", "mountPath": "/var/lib/mysql"},
                {"name": "files", "mountPath": "/files"},
            ],
        }
        secret = {"name": "files", "secret": {"secretName": files, "optional": True}}
        spec = restricted_pod(container, {"name": "data", "emptyDir": {}}, secret)
        pod = manifest("Pod", self.name, spec=spec)
        pod["metadata"]["labels"] = {"app": self.name}
        return pod
