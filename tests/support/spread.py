"""One job as a prepare step, shards side by side and a finish step, as on several machines."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.headroom import Login, Result, Running, headroom

ROOMY = ["--server-memory-limit", "8Gi"]


class Spread:
    """Every step gets the same command line. Each method fails unless its step succeeds."""

    def __init__(self, verb: str, login: Login, *arguments: str | Path) -> None:
        self._verb, self._login, self._arguments = verb, login, arguments

    def attempt(self, *more: str) -> Result:
        return headroom(self._verb, self._login, *self._arguments, *more)

    def start(self, *more: str) -> Running:
        return Running(self._verb, self._login, *self._arguments, *more)

    def prepare(self, count: int) -> Result:
        result = self.attempt("--step", "prepare", "--parallelism", str(count)).succeeded()
        assert (result.outcome["reason"], result.outcome["plan"]["pods"]) == ("Prepared", count)
        return result

    def shards(self, count: int, *more: str, only: Iterable[int] | None = None) -> list[Result]:
        def run(index: int) -> Result:
            return self.attempt("--shard", f"{index}/{count}", *more).succeeded()

        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(run, range(count) if only is None else only))

    def finish(self) -> Result:
        return self.attempt("--step", "finish").succeeded()

    def run(self, count: int) -> list[int]:
        """All steps. Returns the rows that each shard reported."""
        self.prepare(count)
        shards = self.shards(count)
        self.finish()
        return rows_of(shards)


def rows_of(shards: list[Result]) -> list[int]:
    return [shard.outcome["progress"]["rows"] for shard in shards]


def assert_even(rows: list[int], total: int, slack: float = 0.2) -> None:
    __tracebackhide__ = True
    assert sum(rows) == total, rows
    assert max(rows) <= (1 + slack) * total / len(rows), rows


def data_files(dump: Path) -> dict[str, int]:
    """Each with the time when it was written."""
    return {file.name: file.stat().st_mtime_ns for file in dump.glob("[!.]*.*.0*")}
