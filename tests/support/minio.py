"""A throwaway MinIO on loopback, and boto3 to judge what is in it."""

import base64
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from support.certificates import Authority
from support.environment import TOOLS, unavailable
from support.headroom import Account, Login
from support.local_server import HOST, free_port
from support.processes import wait_until

PROGRAM = TOOLS / "minio/bin/minio"
KMS_KEY = "test-key"
# Nothing but the one port, and no call home.
QUIET = {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "MINIO_CI_CD": "1"}


def without_aws(env: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The environment, less whatever could lead a job to this machine's own keys or proxy."""
    kept = {
        name: value
        for name, value in env.items()
        if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
    }
    return kept | {"HOME": "/nonexistent"}


def having(login: Login | None, variables: Mapping[str, str]) -> Account:
    """That login, or none, with these variables as all that it knows of AWS."""
    env = without_aws(login.env if login else os.environ)
    return Account(login.arguments if login else [], env | dict(variables))


class Minio:
    """With an authority it speaks TLS. `BUCKET.localhost` is a bucket's own host name."""

    def __init__(self, authority: Authority | None = None, region: str = "") -> None:
        if not PROGRAM.exists():
            unavailable("MinIO is not installed; scripts/test installs it")
        self.port = free_port()
        self.endpoint = f"{'https' if authority else 'http'}://{HOST}:{self.port}"
        self.access_key, self.secret_key = secrets.token_hex(8), f"a+b/{secrets.token_hex(16)}"
        self._authority, self._region = authority, region
        self._directory = Path(tempfile.mkdtemp(prefix="headroom-minio-"))
        if authority:
            pair = authority.issue("minio", f"IP:{HOST}")
            shutil.copy(pair.certificate, self._directory / "public.crt")
            shutil.copy(pair.key, self._directory / "private.key")
        self._kms = f"{KMS_KEY}:{base64.b64encode(secrets.token_bytes(32)).decode()}"
        self.s3 = self.client("s3")
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self._directory)

    @property
    def keys(self) -> dict[str, str]:
        return {"AWS_ACCESS_KEY_ID": self.access_key, "AWS_SECRET_ACCESS_KEY": self.secret_key}

    def client(self, service: str) -> Any:
        return boto3.client(
            service,
            endpoint_url=self.endpoint,
            region_name=self._region or "us-east-1",
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            verify=str(self._authority.certificate) if self._authority else None,
            config=Config(proxies={}, retries={"max_attempts": 0}),
        )

    def start(self) -> None:
        """On the same data and port. Returns once it answers."""
        settings = {
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_KMS_SECRET_KEY": self._kms,
            "MINIO_SITE_REGION": self._region,
            "MINIO_DOMAIN": "localhost",
        }
        options = [f"--address={HOST}:{self.port}", f"--certs-dir={self._directory}"]
        with (self._directory / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [PROGRAM, "server", *options, self._directory / "data"],
                env=QUIET | settings | {"HOME": str(self._directory)},
                stdout=log,
                stderr=log,
            )
        wait_until(self._is_up, "MinIO to start", 120, interval=0.2)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _is_up(self) -> bool:
        assert self._process.poll() is None, (self._directory / "log").read_text()
        try:
            socket.create_connection((HOST, self.port)).close()
            return bool(self.s3.list_buckets())
        except (OSError, BotoCoreError, ClientError):
            return False


def keys_allowing(minio: Minio, *statements: tuple[list[str], str]) -> dict[str, str]:
    """Temporary keys that allow only these actions, each list on one pattern of resources."""
    allowed = [
        {"Effect": "Allow", "Action": actions, "Resource": [f"arn:aws:s3:::{pattern}"]}
        for actions, pattern in statements
    ]
    keys = minio.client("sts").assume_role(
        RoleArn="arn:aws:iam::0:role/ignored",
        RoleSessionName="test",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": allowed}),
    )["Credentials"]
    return {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["SessionToken"],
    }


class Bucket:
    """A new, empty one."""

    def __init__(self, minio: Minio, **options: Any) -> None:
        self.minio = minio
        self.name = f"bucket-{secrets.token_hex(4)}"
        minio.s3.create_bucket(Bucket=self.name, **options)

    def url(self, prefix: str = "dump", endpoint: str = "", *options: str) -> str:
        query = "&".join([f"endpoint={endpoint or self.minio.endpoint}", *options])
        return f"s3://{self.name}/{prefix}?{query}"

    def call(self, operation: str, **arguments: Any) -> Any:
        return getattr(self.minio.s3, operation)(Bucket=self.name, **arguments)

    def objects(self, prefix: str = "dump") -> dict[str, dict[str, Any]]:
        """By their names under the prefix."""
        listing = self.minio.s3.get_paginator("list_objects_v2")
        return {
            entry["Key"].removeprefix(f"{prefix}/"): entry
            for page in listing.paginate(Bucket=self.name, Prefix=f"{prefix}/")
            for entry in page.get("Contents", [])
        }

    def uploads(self) -> list[str]:
        """The keys of open multipart uploads. MinIO also lists some that are gone."""
        listed = self.call("list_multipart_uploads").get("Uploads", [])
        return [
            upload["Key"]
            for key in {each["Key"] for each in listed}
            for upload in self.call("list_multipart_uploads", Prefix=key).get("Uploads", [])
            if self._is_open(upload)
        ]

    def download(self, folder: Path, prefix: str = "dump") -> Path:
        folder.mkdir(exist_ok=True)
        for name in self.objects(prefix):
            self.call("download_file", Key=f"{prefix}/{name}", Filename=str(folder / name))
        return folder

    def upload(self, folder: Path, prefix: str = "dump") -> None:
        for file in folder.rglob("*"):
            if file.is_file():
                key = f"{prefix}/{file.relative_to(folder)}"
                self.call("put_object", Key=key, Body=file.read_bytes())

    def _is_open(self, upload: Mapping[str, str]) -> bool:
        try:
            return bool(self.call("list_parts", Key=upload["Key"], UploadId=upload["UploadId"]))
        except ClientError:
            return False
