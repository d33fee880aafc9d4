"""Running headroom under a real memory limit, and reading the limits that it asks for."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.cgroups import Cgroup
from support.environment import MIB
from support.headroom import Login, Result, command, headroom

_UNITS = {"Ki": 1 << 10, "Mi": MIB, "Gi": 1 << 30}


@dataclass(frozen=True)
class LimitedResult(Result):
    peak_rss: int


def within(mebibytes: int, verb: str, login: Login, *arguments: str | Path) -> LimitedResult:
    """Runs one attempt in a cgroup of that size, and fails if it passed the limit.

    The kernel would sooner drop the program's code from memory than kill it, so RSS is checked too.
    """
    __tracebackhide__ = True
    with Cgroup(memory=mebibytes * MIB) as cgroup:
        done = cgroup.run(command(verb, login, *arguments, "--max-attempts", "1"), env=login.env)
    print(f"{verb} within {mebibytes} MiB: peak RSS {done.peak_rss / MIB:.1f} MiB")
    assert done.oom_kills == 0, f"the {verb} was OOM-killed"
    assert done.peak_rss <= mebibytes * MIB
    return LimitedResult(done.returncode, done.stdout, done.stderr, done.peak_rss)


def size(quantity: str) -> int:
    """The bytes in a quantity such as "96Mi"."""
    return int(quantity[:-2]) * _UNITS[quantity[-2:]]


def idle_use(login: Login) -> int:
    """The MiB that a plan takes the server to hold when it is idle."""
    plan = headroom("plan", login, "--server-memory-limit", "64Gi").stdout
    return int(re.findall(r"idle use is about (\d+) MiB", plan)[0])


def limit_asked_for(result: Result) -> int:
    """The MiB that a refusal names as enough."""
    named = re.search(r"to at least (\d+[MG]i)", result.outcome["message"])
    assert named, result.outcome["message"]
    return size(named[1]) // MIB
