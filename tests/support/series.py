"""Dumps of `shop`, a folder each, below one path or S3 prefix."""

from abc import ABC, abstractmethod
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from support.headroom import Account, Result, headroom, unsealed
from support.minio import Bucket, having
from support.servers import Server

MANIFEST = "manifest.json"


class Series(ABC):
    """Files are named "FOLDER/NAME"."""

    def __init__(self, server: Server, scratch: Path, keys: dict[str, str]) -> None:
        self.server, self.scratch = server, scratch
        self.login: Account = having(server, keys)
        self.visitor: Account = having(None, keys)

    @abstractmethod
    def location(self, folder: str = "") -> str: ...

    @abstractmethod
    def storage(self, folder: str = "") -> dict[str, Any]:
        """As a spec's `to` or `from`."""

    @abstractmethod
    def files(self) -> set[str]: ...

    @abstractmethod
    def read(self, file: str) -> bytes: ...

    @abstractmethod
    def write(self, file: str, content: bytes) -> None: ...

    @abstractmethod
    def remove(self, file: str) -> None: ...

    def folders(self) -> set[str]:
        return {file.split("/")[0] for file in self.files()}

    def dump(self, folder: str, days_ago: float, *options: str, database: str = "shop") -> None:
        output = self.location(folder)
        headroom("dump", self.login, "-B", database, "-o", output, *options).succeeded()
        self.backdate(folder, days_ago)

    def backdate(self, folder: str, days: float) -> None:
        time = f"{datetime.now(UTC) - timedelta(days=days):%FT%TZ}"
        self.edit_manifest(folder, startedAt=time, finishedAt=time)

    def edit_manifest(self, folder: str, **changes: Any) -> None:
        self.write(f"{folder}/{MANIFEST}", unsealed(self.read(f"{folder}/{MANIFEST}"), **changes))

    def zero(self, folder: str) -> None:
        """Damages a data file, and keeps its size."""
        file = min(f for f in self.files() if f.startswith(f"{folder}/shop.orders.0"))
        self.write(file, bytes(len(self.read(file))))

    def prune(self, *options: str) -> Result:
        return headroom("prune", self.visitor, self.location(), "--log-format", "json", *options)


class FolderSeries(Series):
    def __init__(self, server: Server, scratch: Path) -> None:
        super().__init__(server, scratch, {})
        self.path = scratch / "backups"

    def location(self, folder: str = "") -> str:
        return str(self.path / folder)

    def storage(self, folder: str = "") -> dict[str, Any]:
        return {"volume": {"claimName": "dumps", "path": f"backups/{folder}"}}

    def files(self) -> set[str]:
        return {str(file.relative_to(self.path)) for file in self.path.rglob("*") if file.is_file()}

    def folders(self) -> set[str]:
        return {entry.name for entry in self.path.iterdir()}

    def read(self, file: str) -> bytes:
        return (self.path / file).read_bytes()

    def write(self, file: str, content: bytes) -> None:
        (self.path / file).parent.mkdir(parents=True, exist_ok=True)
        (self.path / file).write_bytes(content)

    def remove(self, file: str) -> None:
        (self.path / file).unlink()


class S3Series(Series):
    def __init__(self, server: Server, scratch: Path, bucket: Bucket) -> None:
        super().__init__(server, scratch, bucket.minio.keys)
        self.bucket = bucket
        self.endpoint = bucket.minio.endpoint  # A test may put a proxy here.

    def location(self, folder: str = "") -> str:
        return self.bucket.url(f"backups/{folder}", self.endpoint)

    def storage(self, folder: str = "") -> dict[str, Any]:
        place = {"bucket": self.bucket.name, "prefix": f"backups/{folder}"}
        return {"s3": place | {"endpoint": self.endpoint}}

    def files(self) -> set[str]:
        return set(self.bucket.objects("backups"))

    def read(self, file: str) -> bytes:
        return bytes(self.bucket.call("get_object", Key=f"backups/{file}")["Body"].read())

    def write(self, file: str, content: bytes) -> None:
        self.bucket.call("put_object", Key=f"backups/{file}", Body=content)

    def remove(self, file: str) -> None:
        self.bucket.call("delete_object", Key=f"backups/{file}")


def verdicts(result: Result) -> dict[str, str]:
    """Of a prune: "ACTION: WHY" by the folder's name."""
    return {
        event["location"].rsplit("/", 1)[1]: f"{event['action']}: {event['why']}"
        for event in result.events
        if event["event"] == "prune"
    }
