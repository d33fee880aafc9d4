"""A stand-in for AWS's token service and credential agents. Its keys are real ones of MinIO's."""

import json
import time
from urllib.parse import parse_qsl

from support.faults.http_proxy import Reply, Request, refusal, relay
from support.minio import Minio

ROLE = "arn:aws:iam::123456789012:role/backup"


class TokenService:
    """`answer` serves whoever shows `token`. `guard` stands before MinIO and ends keys on time."""

    def __init__(self, minio: Minio, lifetime: int = 3600) -> None:
        self.token = "first.web-identity+token"
        self.forms: list[dict[str, str]] = []
        self.expiries: dict[str, float] = {}  # By access key.
        self.used: set[str] = set()
        self._minio, self._lifetime = minio, lifetime
        self._sts = minio.client("sts")

    def guard(self, request: Request) -> Reply:
        if self.expiries.get(request.access_key, 0) < time.time():
            return refusal(400, "ExpiredToken")
        self.used.add(request.access_key)
        return relay(request, self._minio.port)

    def answer(self, request: Request) -> Reply:
        if request.method == "POST":
            return self._answer_as_sts(request)
        if request.target == "/latest/api/token":
            return Reply(200 if request.method == "PUT" else 405, self.token.encode())
        header = "authorization" if request.target == "/agent" else "x-aws-ec2-metadata-token"
        if request.headers.get(header) != self.token:
            return Reply(401)
        roles = "/latest/meta-data/iam/security-credentials/"
        if request.target == roles:
            return Reply(200, b"backup")
        assert request.target in ("/agent", f"{roles}backup")
        keys = self._issue()
        keys["Token"] = keys.pop("SessionToken")
        return Reply(200, json.dumps(keys).encode())

    def _answer_as_sts(self, request: Request) -> Reply:
        form = dict(parse_qsl(request.body.decode()))
        self.forms.append(form)
        action = form["Action"]
        if action == "AssumeRole":
            if (verdict := relay(request, self._minio.port)).status != 200:  # Checks the signature.
                return verdict
        elif form["WebIdentityToken"] != self.token:
            error = refusal(400, "InvalidIdentityToken", f"Not {form['WebIdentityToken']}.")
            return Reply(400, b"<ErrorResponse>%s</ErrorResponse>" % error.body)
        keys = "".join(f"<{name}>{value}</{name}>" for name, value in self._issue().items())
        result = f"<{action}Result><Credentials>{keys}</Credentials></{action}Result>"
        return Reply(200, f"<{action}Response>{result}</{action}Response>".encode())

    def _issue(self) -> dict[str, str]:
        keys = self._sts.assume_role(RoleArn=ROLE, RoleSessionName="test")["Credentials"]
        expiry = self.expiries[keys["AccessKeyId"]] = time.time() + self._lifetime
        return dict(keys, Expiration=time.strftime("%FT%T.000Z", time.gmtime(expiry)))
