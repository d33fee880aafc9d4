"""Headroom's resources, made from the manifests in examples/."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import yaml

from support.environment import ROOT
from support.kube.cluster import Object
from support.kube.namespace import Namespace

EXAMPLES = ROOT / "examples"


def example(kind: str, name: str, **spec: Any) -> Object:
    """The example of that kind with other spec fields. `database` is merged, the rest replaced.

    A Dump writes to a folder of its own name.
    """
    found: Object = yaml.safe_load((EXAMPLES / f"{kind}.yaml").read_text())
    found["metadata"]["name"] = name
    if kind == "dump":
        found["spec"]["to"]["volume"]["path"] = name
    found["spec"]["database"] |= spec.pop("database", {})
    found["spec"] |= spec
    return found


def loading(dump: str, into: str) -> Object:
    """The spec fields of an Import that loads what a Dump of `shop` wrote as another database."""
    volume = {"claimName": "dumps", "path": dump}
    return {"from": {"volume": volume}, "rename": [{"from": "shop", "to": into}]}


class Handle:
    """Follows and changes a resource that exists, or is about to."""

    def __init__(self, namespace: Namespace, kind: str, name: str) -> None:
        self.namespace, self.kind, self.name = namespace, kind, name

    def status(self) -> Object:
        return dict(self.namespace.get(self.kind, self.name)["status"])

    def wait(self, until: Callable[[Object], object]) -> Object:
        """Returns the status once `until` holds for it. Fails at once if the run ends otherwise."""
        __tracebackhide__ = True

        def over(found: Object) -> object:
            status = found["status"]
            current = status["observedGeneration"] == found["metadata"]["generation"]
            return current and (status["phase"] in ("Succeeded", "Failed") or until(status))

        status: Object = self.namespace.wait(self.kind, self.name, over)["status"]
        with suppress(LookupError):
            if until(status):
                return status
        raise AssertionError(f"{self.kind}/{self.name} ended as:\n{yaml.safe_dump(status)}")

    def reaches(self, phase: str, reason: str | None = None) -> Object:
        __tracebackhide__ = True
        return self.wait(lambda now: now["phase"] == phase and reason in (None, now["reason"]))

    def edit(self, **spec: Any) -> None:
        patch = json.dumps({"spec": spec})
        self.namespace.kubectl("patch", self.kind, self.name, "--type=merge", f"--patch={patch}")

    def annotate(self, key: str, value: str) -> None:
        self.namespace.kubectl(
            "annotate", "--overwrite", self.kind, self.name, f"headroom.dev/{key}={value}"
        )

    def columns(self) -> dict[str, str]:
        """What `kubectl get -o wide` shows, by heading."""
        header, row = self.namespace.kubectl("get", self.kind, self.name, "-owide").splitlines()
        headings = list(re.finditer(r"\S+( \S+)*", header))
        ends = [*(heading.start() for heading in headings[1:]), None]
        return {h[0]: row[h.start() : end].strip() for h, end in zip(headings, ends, strict=True)}

    def owned(self, kind: str) -> list[Object]:
        """Its "jobs" or its "pods"."""
        uid = self.namespace.get(self.kind, self.name)["metadata"]["uid"]
        return self.namespace.items(kind, f"headroom.dev/uid={uid}")

    def pod(self) -> str:
        """The name of the pod of its latest attempt."""
        [pod] = self.namespace.items("pods", f"job-name={self.status()['attempts'][-1]['job']}")
        return str(pod["metadata"]["name"])

    def events(self) -> list[str]:
        """The reasons of its Events."""
        kind = "RestoreTest" if self.kind == "restoretest" else self.kind.title()
        selector = f"involvedObject.kind={kind},involvedObject.name={self.name}"
        reasons = "--output=jsonpath={.items[*].reason}"
        return self.namespace.kubectl(
            "get", "events", "--field-selector", selector, reasons
        ).split()


class Resource(Handle):
    """Applies `example(kind, name, **spec)`."""

    def __init__(self, namespace: Namespace, kind: str, name: str, **spec: Any) -> None:
        super().__init__(namespace, kind, name)
        namespace.apply(example(kind, name, **spec))


class Schedule(Handle):
    """Applies the Schedule of that file in examples/, and waits until the operator has seen it.

    `placeholders` are replaced in its text.
    """

    def __init__(self, namespace: Namespace, file: str, **placeholders: str) -> None:
        text = (EXAMPLES / file).read_text()
        for placeholder, value in placeholders.items():
            text = text.replace(placeholder, value)
        found = yaml.safe_load(text)
        super().__init__(namespace, "schedule", found["metadata"]["name"])
        self.run_kind = found["spec"]["template"]["kind"].lower()
        namespace.apply(found)
        self.reaches("Scheduled")

    def edit_template(self, **spec: Any) -> None:
        self.edit(template={"spec": spec})

    def start(self, value: str) -> Handle:
        self.annotate("run-now", value)
        return Handle(self.namespace, self.run_kind, f"{self.name}-{value}")

    def run(self, value: str) -> Object:
        """Starts a run, and returns the Schedule's status once that has its result."""
        name = self.start(value).name
        return self.wait(lambda status: status["lastRun"]["name"] == name)

    def tested(self, value: str) -> Object:
        """Returns the Schedule's status once that has the result of that run's restore test."""
        name = f"{self.name}-{value}"
        return self.wait(lambda status: status["restoreTest"]["lastRun"]["name"] == name)

    def pruned(self) -> Object:
        """Returns the Schedule's status once the retention Jobs that are due have succeeded."""
        status = self.wait(lambda now: not now.get("retentionDue") and now["retention"]["outcome"])
        assert conditions(status)["Pruned"] == "True", status["retention"]
        return status

    def runs(self) -> list[str]:
        found = self.namespace.items(self.run_kind, f"headroom.dev/schedule={self.name}")
        return [run["metadata"]["name"] for run in found]


def outcomes(status: Object) -> list[str]:
    return [attempt.get("outcome") for attempt in status.get("attempts", [])]


def conditions(status: Object) -> dict[str, str]:
    return {condition["type"]: condition["status"] for condition in status["conditions"]}
