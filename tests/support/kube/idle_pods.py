"""Pods that only sleep or relay, and stand in for servers and proxies."""

from support.kube.cluster import Object
from support.kube.namespace import manifest, restricted_pod


def container(name: str, image: str, limit: str = "", port: int = 0, script: str = "") -> Object:
    plain: Object = {"name": name, "image": image, "command": ["sh", "-c", script or "sleep 3600"]}
    if limit:
        plain["resources"] = {"limits": {"memory": limit}, "requests": {"memory": "8Mi"}}
    if port:
        plain["ports"] = [{"containerPort": port}]
    return dict(restricted_pod(plain)["containers"][0])


def pod(name: str, labels: Object, *containers: Object, **spec: object) -> Object:
    made = manifest("Pod", name, spec=restricted_pod({}, containers=list(containers), **spec))
    made["metadata"]["labels"] = labels
    return made


def service(name: str, selector: Object | None, port: int = 3306, target: int = 0) -> Object:
    ports = [{"port": port, "targetPort": target or port}]
    return manifest("Service", name, spec={"selector": selector, "ports": ports})


def relay_script(host: str, port: int = 3306, own_port: int = 3306) -> str:
    return f"nc -ll -p {own_port} -e nc {host} {port}"
