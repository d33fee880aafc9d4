"""Where keys come from, that they are renewed, and that they are never shown.

Every service that a job may ask is a stand-in on loopback.
"""

import time
from pathlib import Path

import pytest

from support.data import samples
from support.environment import ROOT
from support.faults.gate import GATED, closed_gate, wait_at_gate
from support.faults.http_proxy import refusal, relay, serving
from support.faults.token_service import ROLE, TokenService
from support.headroom import Running, headroom
from support.minio import having
from support.processes import wait_until


@pytest.fixture
def verify(bucket):
    """Reads a dump in the bucket with those variables and flags."""
    bucket.upload(ROOT / "tests/data/dump-v1")

    def run(variables, *flags, endpoint=""):
        url = bucket.url("dump", endpoint)
        return headroom("verify", having(None, variables), url, "--log-format", "json", *flags)

    return run


def test_keys_in_a_url_work_and_are_shown_nowhere(mariadb, bucket):
    samples.shop(mariadb)
    minio, login = bucket.minio, having(mariadb, {})
    keys = [f"access_key={minio.access_key}", f"secret-access-key={minio.secret_key}"]
    url = bucket.url("dump", "", *keys)
    with closed_gate(mariadb):
        job = Running("dump", login, "-B", "shop", *GATED, "-c", "none", "-o", url)
        wait_at_gate(mariadb)
        texts = [Path(f"/proc/{job.process.pid}/cmdline").read_text()]
    with job, serving(lambda request: refusal(403, "Nope", request.access_key)) as quoting:
        results = [
            job.result().succeeded(),
            headroom("import", login, "-i", url, "--rename", "shop=copy").succeeded(),
            headroom("inspect", having(None, {}), url).succeeded(),
            headroom("dump", login, "-B", "shop", "-o", url).failed("FolderInUse"),
            headroom("import", login, "-i", url + "x").failed("StorageFailed", "the secret key"),
            headroom("import", login, "-i", bucket.url("x", quoting, *keys)).failed(
                "StorageFailed"
            ),
        ]
    for misuse in (
        [url],
        ["-i", url, url],
        ["-i", url.replace("?", "&")],
        ["-i", url + "&endpont=x"],
        ["-i", f"s3://{minio.access_key}:{minio.secret_key}@{bucket.name}/dump"],
    ):
        results.append(headroom("import", login, *misuse))
        assert results[-1].status == 2
    texts += [result.stdout + result.stderr for result in results]
    texts += [
        str(bucket.call("get_object", Key=f"dump/{n}")["Body"].read()) for n in bucket.objects()
    ]
    assert not [text for text in texts if minio.access_key in text or minio.secret_key[4:] in text]


def test_keys_in_the_files_of_a_home_as_windows_saves_them(verify, minio, tmp_path):
    (tmp_path / ".aws").mkdir()
    text = (
        "[default]\naws_access_key_id = wrong\naws_secret_access_key = wrong\n\n# Ours.\n[backup]\n"
        f"aws_access_key_id={minio.access_key}\naws_secret_access_key = {minio.secret_key} \n"
    )
    (tmp_path / ".aws/credentials").write_text(text, encoding="utf-8-sig", newline="\r\n")
    home = {"HOME": str(tmp_path)}
    verify(home).failed("StorageFailed", "InvalidAccessKeyId", "check the access key")
    verify(home | {"AWS_PROFILE": "backup"}).succeeded()
    verify(home, "--s3.profile", "backup").succeeded()
    verify(home, "--s3.profile", "absent").failed("InvalidSpec", "profile absent", status=2)


def test_a_rotated_secret_is_read_again(verify, minio, tmp_path):
    (tmp_path / "access_key").write_text("revoked\n")
    (tmp_path / "secret_key").write_text("revoked\n")

    def respond(request):
        for name, value in minio.keys.items():
            (tmp_path / name).write_text(f"{value}\n")
        return relay(request, minio.port)

    with serving(respond) as proxy:
        verify({}, "--s3.credentials-dir", str(tmp_path), endpoint=proxy).succeeded()


@pytest.mark.parametrize("source", ["web identity", "container"])
def test_keys_and_their_token_are_renewed_during_a_dump(mariadb, bucket, tmp_path, source):
    samples.shop(mariadb)
    service, token = TokenService(bucket.minio, lifetime=6), tmp_path / "token"
    token.write_text(service.token)
    with serving(service.answer) as agent, serving(service.guard) as store:
        web = {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": str(token)}
        container = {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent}/agent",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(token),
        }
        variables = {"AWS_ENDPOINT_URL_STS": agent} | (container if source == "container" else web)
        options = ["-B", "shop", *GATED, "--max-attempts", "1", "-o", bucket.url("dump", store)]
        with closed_gate(mariadb):
            job = Running("dump", having(mariadb, variables), *options)
            wait_at_gate(mariadb)
            service.token = "second-token"
            token.write_text(service.token)
            end = max(service.expiries.values())
            wait_until(lambda: time.time() > end + 1, "the first keys to expire")
        with job:
            job.result().succeeded()
    assert len(service.used) > 1
    assert "manifest.json" in bucket.objects()


def test_a_refused_token_is_explained_and_not_shown(verify, minio, tmp_path):
    (tmp_path / "token").write_text("stale.token")
    with serving(TokenService(minio).answer) as sts:
        web = {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token")}
        result = verify(web | {"AWS_ENDPOINT_URL_STS": sts})
    result.failed("StorageFailed", f"cannot assume the role {ROLE}", "trusts the token's issuer")
    assert "stale.token" not in result.stdout + result.stderr


def test_a_token_that_is_refused_in_passing_is_shown_again(verify, minio, tmp_path):
    service, hiccups = TokenService(minio), [refusal(400, "InvalidIdentityToken")] * 2
    (tmp_path / "token").write_text(service.token)
    with serving(lambda request: hiccups.pop() if hiccups else service.answer(request)) as sts:
        web = {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token")}
        verify(web | {"AWS_ENDPOINT_URL_STS": sts}).succeeded()
    assert not hiccups


def test_a_token_service_that_throttles_at_the_start_is_waited_for(verify, minio):
    service, times = TokenService(minio), []

    def respond(request):
        times.append(time.monotonic())
        return refusal(400, "Throttling") if times[-1] < times[0] + 12 else service.answer(request)

    with serving(respond) as sts:
        verify(minio.keys | {"AWS_ENDPOINT_URL_STS": sts}, "--s3.role-arn", ROLE).succeeded()


def test_a_role_is_assumed_though_the_token_service_is_busy(verify, minio):
    service, busy = TokenService(minio), [refusal(503, "Throttling"), None]
    with (
        serving(lambda request: busy.pop() if busy else service.answer(request)) as sts,
        serving(service.guard) as store,
    ):
        role = ["--s3.role-arn", ROLE, "--s3.external-id", "a/b c"]
        verify(minio.keys | {"AWS_ENDPOINT_URL_STS": sts}, *role, endpoint=store).succeeded()
    [form] = service.forms
    assert (form["RoleArn"], form["ExternalId"]) == (ROLE, "a/b c")


def test_the_metadata_service_is_asked_only_on_request(verify, minio):
    service, asked = TokenService(minio), []

    def respond(request):
        asked.append(request.target)
        return service.answer(request)

    with serving(respond) as metadata:
        variables = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": metadata}
        verify(variables).failed("InvalidSpec", "no keys", "AWS_ACCESS_KEY_ID", status=2)
        assert not asked
        verify(variables, "--s3.instance-role").succeeded()
    assert len(asked) == 3
