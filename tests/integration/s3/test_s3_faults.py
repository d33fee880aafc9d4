"""A store that refuses, loses replies, breaks connections or restarts, and a job that is killed."""

import itertools
import signal
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import pytest

from support.data import samples
from support.faults.gate import GATED, closed_gate, wait_at_gate
from support.faults.http_proxy import Reply, refusal, relay, serving
from support.headroom import Running, headroom
from support.local_server import HOST, free_port
from support.minio import Bucket, Minio, having
from support.processes import wait_until
from support.rows import assert_same

PLAIN = ["-B", "shop", "--compression", "none", "--max-attempts", "1"]


def assert_whole(server, login, bucket, endpoint=""):
    """The dump holds the rows of `shop`, and nothing is left over from writing it."""
    assert [name for name in bucket.objects() if name[0] == "."] == [".headroom-owner"]
    assert not bucket.uploads()
    options = ["-i", bucket.url("dump", endpoint), "--rename", "shop=copy", "--max-attempts", "1"]
    headroom("import", login, *options).succeeded()
    assert_same(server, "shop", server, "copy")


@contextmanager
def holding(bucket, held):
    """A proxy that answers no request that is `held`. Yields its URL, and whether one has come."""
    reached, over = threading.Event(), threading.Event()

    def respond(request):
        if not held(request):
            return relay(request, bucket.minio.port)
        reached.set()
        over.wait()
        return None

    with serving(respond) as proxy:
        try:
            yield proxy, reached
        finally:
            over.set()


def is_second_part(request):
    return request.query.get("partNumber") == "2"


def lose_reply(request, port):
    relay(request, port)


def damage_body(request, port):
    if request.method != "PUT" or not request.body:
        return None
    return relay(replace(request, body=bytes([request.body[0] ^ 1]) + request.body[1:]), port)


def fail_late(request, port):
    status = 200 if request.operation in ("complete", "list") else 500
    return refusal(status, "InternalError")


FAULTS = {
    "slow down": lambda request, port: refusal(503, "SlowDown"),
    "bad gateway": lambda request, port: Reply(502, b"<html>Bad Gateway"),
    "reset": lambda request, port: None,
    "lost reply": lose_reply,
    "damaged body": damage_body,
    "error in a 200": fail_late,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_other_request_fails(large_shop, login, bucket, fault):
    seen: Counter[tuple[str, ...]] = Counter()
    struck = set()

    def respond(request):
        kind = (request.method, request.target, request.headers.get("range", ""))
        seen[kind] += 1
        if seen[kind] % 2 == 0:
            return relay(request, bucket.minio.port)
        struck.add(request.operation)
        return FAULTS[fault](request, bucket.minio.port)

    with serving(respond) as proxy:
        options = ["-o", bucket.url("dump", proxy), "--consistency", "none"]
        headroom("dump", login, *PLAIN, *options).succeeded()
        assert_whole(large_shop, login, bucket, proxy)
    assert struck >= {"list", "head", "get", "put", "delete", "begin", "part", "complete"}


def test_a_read_goes_on_from_where_it_broke(large_shop, login, bucket):
    headroom("dump", login, *PLAIN, "-o", bucket.url()).succeeded()
    starts = set()

    def respond(request):
        reply = relay(request, bucket.minio.port)
        if request.name.startswith("shop.log.0"):
            starts.add(int(request.headers["range"].removeprefix("bytes=").split("-")[0]))
        return replace(reply, cut_at=700_001)

    with serving(respond) as proxy:
        assert_whole(large_shop, login, bucket, proxy)
    assert sorted(starts)[:3] == [0, 700_001, 1_400_002]


def test_an_object_that_is_replaced_is_not_spliced(large_shop, login, visitor, bucket):
    headroom("dump", login, *PLAIN, "-o", bucket.url()).succeeded()

    def respond(request):
        if not request.headers.get("range", "bytes=0").startswith("bytes=0"):
            bucket.call("put_object", Key=f"dump/{request.name}", Body=bytes(7_000_000))
        return relay(request, bucket.minio.port)

    with serving(respond) as proxy:
        result = headroom("verify", visitor, bucket.url("dump", proxy), "--log-format", "json")
    result.failed("SourceChanged", "was replaced", status=75)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_csv_file_is_read_for_its_checksum_only_if_it_is_another_object(
    mariadb, login, bucket, is_replaced
):
    mariadb.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (n INT)")
    bucket.call("put_object", Key="t.csv", Body=b"n\n1\n")
    reads = []

    def respond(request):
        reply = relay(request, bucket.minio.port)
        reply.headers = {k: v for k, v in reply.headers.items() if k.lower() != "last-modified"}
        if request.operation == "get" and request.name == "t.csv":
            reads.append(request)
            if is_replaced and len(reads) == 2:
                bucket.call("put_object", Key="t.csv", Body=b"n\n2\n")
        return reply

    with serving(respond) as proxy:
        result = headroom("import", login, "-i", bucket.url("t.csv", proxy), "--table", "shop.t")
    result.failed("DumpDamaged", "t.csv") if is_replaced else result.succeeded()
    assert mariadb.query("SELECT n FROM shop.t") == ([] if is_replaced else [(1,)])
    assert len(reads) == 3  # For the header, the check, and then the checksum or the rows.


def test_a_refused_part_publishes_nothing_and_leaves_no_upload(large_shop, login, bucket):
    def respond(request):
        if is_second_part(request):
            return refusal(507, "XMinioStorageFull")
        return relay(request, bucket.minio.port)

    with serving(respond) as proxy:
        result = headroom("dump", login, *PLAIN, "-t", "1", "-o", bucket.url("dump", proxy))
    result.failed("StorageFailed", f"cannot write s3://{bucket.name}/dump/shop.", "free some space")
    assert not bucket.uploads()
    assert not [name for name in bucket.objects() if "log.0" in name or "orders.0" in name]
    headroom("import", login, "-i", bucket.url()).failed("DumpIncomplete")


def test_a_stop_aborts_the_uploads_and_gives_up_the_lock(large_shop, login, bucket):
    with (
        holding(bucket, is_second_part) as (proxy, reached),
        Running("dump", login, *PLAIN, "-t", "1", "-o", bucket.url("dump", proxy)) as job,
    ):
        assert reached.wait(60) and bucket.uploads()
        job.process.send_signal(signal.SIGTERM)
        job.result().failed("Interrupted", status=75)
    assert not bucket.uploads()
    assert [name for name in bucket.objects() if name[0] == "."] == [".headroom-owner"]


def test_a_killed_dump_goes_on_and_clears_its_uploads(large_shop, login, bucket):
    options = [*PLAIN, "--consistency", "none"]

    def journal():
        pieces = (name for name in bucket.objects() if name.startswith(".headroom-journal"))
        return b"".join(bucket.call("get_object", Key=f"dump/{n}")["Body"].read() for n in pieces)

    with (
        holding(bucket, lambda it: is_second_part(it) and "orders" in it.name) as (proxy, reached),
        Running("dump", login, *options, "-o", bucket.url("dump", proxy)),
    ):
        assert reached.wait(60)
        wait_until(lambda: journal().count(b'.0000000000000.sql"') == 2, "two files in the journal")
    assert bucket.uploads() == ["dump/shop.orders.0000000000000.sql"]
    kept = {name: entry for name, entry in bucket.objects().items() if name.startswith("shop.log.")}

    result = headroom("dump", login, *options, "-o", bucket.url()).succeeded()
    assert "keeps its 2 finished data files" in result.notes
    assert kept == {name: bucket.objects()[name] for name in kept}
    assert_whole(large_shop, login, bucket)


def test_a_stopped_dump_goes_on_from_a_journal_of_many_pieces(mariadb, login, bucket):
    samples.shop(mariadb)
    names = [f"shop.{'t' * 60}{number}" for number in range(200)]
    mariadb.execute(*(f"CREATE TABLE {name} ENGINE MEMORY SELECT 1 id" for name in names))
    options = [*PLAIN, "--consistency", "none", "-t", "2", *GATED, "-o", bucket.url()]
    with closed_gate(mariadb), Running("dump", login, *options) as job:
        job.wait_for(lambda progress: progress["tablesDone"] == 202)
        job.process.send_signal(signal.SIGTERM)
        job.result().failed("Interrupted", status=75)
    assert ".headroom-journal.appended-00000002" in bucket.objects()

    assert "keeps its 202 finished data files" in headroom("dump", login, *options).notes
    assert_whole(mariadb, login, bucket)


@pytest.mark.full
def test_a_store_that_stays_silent_ends_the_attempt(large_shop, login, bucket):
    with holding(bucket, is_second_part) as (proxy, _):
        result = headroom("dump", login, *PLAIN, "-o", bucket.url("dump", proxy))
    result.failed("StorageUnreachable", "cannot write", "check the endpoint", status=75)
    assert "Trying again" in result.stdout
    assert not bucket.uploads()


def test_minio_restarts_between_two_parts(large_shop):
    with Minio() as minio:
        bucket, login = Bucket(minio), having(large_shop, minio.keys)
        second_parts = itertools.count()

        def respond(request):
            if is_second_part(request) and next(second_parts) == 0:
                minio.kill()
            return relay(request, minio.port)

        with (
            serving(respond) as proxy,
            Running("dump", login, *PLAIN, "-o", bucket.url("dump", proxy)) as job,
        ):
            assert job.process.stdout
            assert any("Trying again" in line for line in job.process.stdout)
            minio.start()
            job.result().succeeded()
        assert_whole(large_shop, login, bucket)


def test_a_second_writer_is_kept_out(mariadb, login, bucket):
    samples.shop(mariadb)
    options = [*PLAIN, *GATED, "-o", bucket.url()]
    with closed_gate(mariadb), Running("dump", login, *options):
        wait_at_gate(mariadb)
        headroom("dump", login, *options).failed("LockTimeout", "another process", status=75)


def test_of_two_that_start_together_one_gets_the_lock(mariadb, login, bucket):
    samples.shop(mariadb)
    together = threading.Barrier(2, timeout=60)
    claims, statuses = itertools.count(), list[int]()

    def respond(request):
        is_first_claim = request.body.endswith(b" 1\n") and next(claims) < 2
        if is_first_claim:
            together.wait()
        reply = relay(request, bucket.minio.port)
        if is_first_claim:
            statuses.append(reply.status)
            together.wait()  # The winner might otherwise finish, and free the lock for the other.
        return reply

    with serving(respond) as proxy:
        options = [*PLAIN, "-o", bucket.url("dump", proxy)]
        with Running("dump", login, *options) as one, Running("dump", login, *options) as other:
            reasons = {job.result().outcome["reason"] for job in (one, other)}
    assert sorted(statuses) == [200, 412]
    assert reasons in ({"Succeeded", "FolderInUse"}, {"Succeeded", "LockTimeout"})
    assert_whole(mariadb, login, bucket)


def test_a_writer_that_lost_its_lock_changes_nothing(mariadb, login, bucket):
    samples.shop(mariadb)
    options = [*PLAIN, "-t", "1", "-o", bucket.url()]
    gated = ["--table-where", "shop.customers:GET_LOCK('gate', 100) AND id < 5"]
    with closed_gate(mariadb), Running("dump", login, *options, *gated) as frozen:
        wait_at_gate(mariadb)
        frozen.process.send_signal(signal.SIGSTOP)
        headroom("dump", login, *options).succeeded()
        after = bucket.objects()
        mariadb.execute(f"KILL {mariadb.value('SELECT IS_USED_LOCK(%s)', 'gate')}")
        frozen.process.send_signal(signal.SIGCONT)
        frozen.result().failed("LockTimeout", "has taken or removed", status=75)
    assert bucket.objects() == after


@pytest.mark.parametrize("status", [400, 412, 501])
def test_a_store_without_conditional_writes_takes_a_dump(mariadb, login, bucket, status):
    samples.shop(mariadb)

    def respond(request):
        if {"if-match", "if-none-match"} & request.headers.keys():
            return refusal(status, "PreconditionFailed" if status == 412 else "NotImplemented")
        return relay(request, bucket.minio.port)

    with serving(respond) as proxy:
        headroom("dump", login, *PLAIN, "-o", bucket.url("dump", proxy)).succeeded()
    assert_whole(mariadb, login, bucket)


def test_an_account_that_is_not_told_what_is_missing_can_dump(mariadb, login, bucket):
    samples.shop(mariadb)

    def respond(request):
        reply = relay(request, bucket.minio.port)
        return refusal(403, "AccessDenied") if reply.status == 404 else reply

    with serving(respond) as proxy:
        headroom("dump", login, *PLAIN, "-o", bucket.url("dump", proxy)).succeeded()
        assert_whole(mariadb, login, bucket, proxy)


def test_a_wrong_place_is_explained(mariadb, login, bucket):
    def load(url):
        return headroom("import", login, "-i", url, "--max-attempts", "1")

    absent = load(f"s3://absent/dump?endpoint={bucket.minio.endpoint}")
    absent.failed("StorageFailed", "NoSuchBucket", "create the bucket")
    load(bucket.url("nothing")).failed("DumpNotFound", f"s3://{bucket.name}/nothing")
    closed = load(bucket.url("dump", f"http://{HOST}:{free_port()}"))
    closed.failed("StorageUnreachable", "check the endpoint", status=75)
    with serving(lambda request: Reply(200, b"<html>A console</html>")) as console:
        load(bucket.url("dump/", console)).failed(
            "StorageUnreachable", "not one of S3's", status=75
        )


def test_keys_in_a_url_without_its_scheme_are_not_repeated(server):
    path = "backups/shop?access-key=A&secret-access-key=hunter2&endpoint=http://127.0.0.1:1"
    result = headroom("dump", server, "-o", path)
    assert result.status == 2 and "s3://" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr
