"""TiDB in the cluster, laid out as tidb-operator lays it out."""

from support.kube.cluster import Object
from support.kube.database_pod import DatabasePod
from support.kube.namespace import Namespace, manifest, restricted_pod
from support.processes import wait_until
from support.tidb import CONFIG, set_safe_point


class TidbPod(DatabasePod):
    """Its first container tails the slow log, and has the smaller limit. The store is embedded."""

    def __init__(self, namespace: Namespace, image: str, mebibytes: int) -> None:
        super().__init__(namespace, "basic-tidb", "tidb", 4000)
        labels = {"app.kubernetes.io/instance": "basic", "app.kubernetes.io/component": "tidb"}
        ports = [{"name": "mysql-client", "port": 4000}, {"name": "status", "port": 10080}]
        slowlog: Object = {
            "name": "slowlog",
            "image": image,
            "command": ["sleep", "3600"],
            "resources": {"limits": {"memory": "50Mi"}},
        }
        server: Object = {
            "name": "tidb",
            "image": image,
            "args": [
                "-config=/etc/tidb/tidb.toml",
                "-store=unistore",
                "-path=/tmp/data",
                "-advertise-address=127.0.0.1",
                "-log-slow-query=/tmp/slow.log",
            ],
            "ports": [
                {"name": "server", "containerPort": 4000},
                {"name": "status", "containerPort": 10080},
            ],
            "readinessProbe": {"tcpSocket": {"port": 4000}, "periodSeconds": 1},
            "resources": {"limits": {"memory": f"{mebibytes}Mi"}},
            "volumeMounts": [
                {"name": "data", "mountPath": "/tmp"},
                {"name": "config", "mountPath": "/etc/tidb"},
            ],
        }
        spec = restricted_pod(
            {},
            {"name": "data", "emptyDir": {}},
            {"name": "config", "configMap": {"name": self.name}},
            containers=[restricted_pod(each)["containers"][0] for each in (slowlog, server)],
        )
        pod = manifest("Pod", self.name, spec=spec)
        pod["metadata"]["labels"] = labels
        namespace.apply(
            manifest("Secret", self.name, stringData={"password": self.password}),
            manifest("ConfigMap", self.name, data={"tidb.toml": CONFIG}),
            manifest("Service", self.name, spec={"selector": labels, "ports": ports}),
            pod,
        )
        password, self.password = self.password, ""
        wait_until(self.is_up, "TiDB to answer", timeout=300, interval=1)
        self.query("ALTER USER root IDENTIFIED BY %s", password)
        self.password = password
        set_safe_point(self, 2020)
