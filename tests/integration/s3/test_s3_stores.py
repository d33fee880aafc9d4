"""Stores and buckets that differ from a plain one of MinIO's, each acted by a proxy before it."""

import itertools
import threading
import time
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest

from support.data import samples
from support.faults.gate import GATED, closed_gate, wait_at_gate
from support.faults.http_proxy import Reply, refusal, relay, serving
from support.headroom import Running, headroom
from support.minio import Bucket, having, keys_allowing
from support.processes import wait_until
from support.rows import assert_same

ONCE = ["-B", "shop", "--compression", "none", "--max-attempts", "1"]
LOCK = ".headroom-lock"


def assert_restores(server, login, bucket):
    headroom("import", login, "-i", bucket.url(), "--rename", "shop=copy").succeeded()
    assert_same(server, "shop", server, "copy")


def lock_versions(bucket):
    return len(bucket.call("list_object_versions", Prefix=f"dump/{LOCK}").get("Versions", []))


def write_once(bucket):
    """Acts a bucket with a retention policy of Google's, where no object is replaced or removed."""

    def respond(request):
        if request.operation in ("put", "complete", "delete"):
            key = unquote(urlsplit(request.target).path).removeprefix(f"/{bucket.name}/")
            listed = bucket.call("list_objects_v2", Prefix=key).get("Contents", [])
            if any(entry["Key"] == key for entry in listed):
                return refusal(403, "RetentionPolicyNotMet")
        return relay(request, bucket.minio.port)

    return respond


@pytest.fixture
def locked_bucket(minio):
    """It keeps every version of every object for a day."""
    bucket = Bucket(minio, ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    lock = {"ObjectLockEnabled": "Enabled", "Rule": rule}
    bucket.call("put_object_lock_configuration", ObjectLockConfiguration=lock)
    return bucket


def test_an_archived_dump_can_be_inspected_but_not_imported(mariadb, login, visitor, bucket):
    samples.shop(mariadb)
    archived = set()

    def respond(request):
        if "x-amz-storage-class" in request.headers:
            archived.add(request.name)
        if request.operation == "get" and request.name in archived:
            return refusal(403, "InvalidObjectState")
        return relay(request, bucket.minio.port)

    with serving(respond) as proxy:
        url = bucket.url("dump", proxy, "storage-class=REDUCED_REDUNDANCY")
        headroom("dump", login, *ONCE, "-o", url).succeeded()
        headroom("inspect", visitor, url, "--log-format", "json").succeeded()
        headroom("import", login, "-i", url, "--rename", "shop=copy").failed(
            "StorageFailed", "archive storage class"
        )
    assert set(bucket.objects()) - archived == {"manifest.json", "metadata", ".headroom-owner"}


@pytest.mark.parametrize("loses_replies", [False, True], ids=["steady", "lost replies"])
def test_a_bucket_that_forbids_changes_takes_a_dump(large_shop, login, bucket, loses_replies):
    store, sent = write_once(bucket), Counter[str]()

    def respond(request):
        reply = store(request)
        sent[write := f"{request.operation} {request.name}"] += 1
        is_lost = write.startswith(("put", "complete")) and sent[write] == 1
        return None if loses_replies and is_lost else reply

    with serving(respond) as proxy:
        headroom("dump", login, *ONCE, "-o", bucket.url("dump", proxy)).succeeded()
    assert not bucket.uploads()
    assert_restores(large_shop, login, bucket)


def test_the_lock_and_the_journal_work_where_nothing_may_change(mariadb, login, bucket):
    samples.shop(mariadb)
    mariadb.execute("CREATE TABLE shop.late SELECT 1 id")
    late = ["--table-where", "shop.late:GET_LOCK('late', 100) AND RELEASE_LOCK('late')"]

    def named(start):
        return sorted(name for name in bucket.objects() if name.startswith(start))

    with serving(write_once(bucket)) as proxy, mariadb.connect() as keeper:
        options = [*ONCE, "--consistency", "none", "-t", "3", *GATED, *late]
        options += ["-o", bucket.url("dump", proxy)]
        keeper.query("DO GET_LOCK('late', 10)")
        with closed_gate(mariadb), Running("dump", login, *options):
            wait_until(lambda: bool(named(".headroom-journal.")), "the journal's first piece")
            keeper.query("DO RELEASE_LOCK('late')")
            wait_until(lambda: len(named(LOCK)) == 3, "the lock to find what the bucket allows")
            time.sleep(17)  # Without a sign of life, the lock would lapse in this time.
            headroom("dump", login, *options).failed("LockTimeout", status=75)
            assert len(named(LOCK)) == 3
            assert len(named(".headroom-journal.")) > 1
        # The next attempt gets the lock, but cannot clear up until the retention has ended.
        headroom("dump", login, *options).failed("StorageFailed", "cannot remove", "bucket keeps")
    assert not bucket.uploads()
    result = headroom("dump", login, *options[:-1], bucket.url()).succeeded()
    assert "keeps its 3 finished data files" in result.notes
    assert not named(LOCK)
    assert_restores(mariadb, login, bucket)


def test_a_dump_that_must_replace_files_says_that_the_bucket_keeps_them(mariadb, login, bucket):
    samples.shop(mariadb)
    headroom("dump", login, *ONCE, "-o", bucket.url()).succeeded()
    with serving(write_once(bucket)) as proxy:
        result = headroom("dump", login, *ONCE, "--restart", "-o", bucket.url("dump", proxy))
    result.failed("StorageFailed", "the bucket keeps", "another prefix")
    assert_restores(mariadb, login, bucket)


def test_an_account_that_may_not_delete_can_dump(large_shop, login, bucket):
    rights = ["s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload"]
    keys = keys_allowing(
        bucket.minio,
        (["s3:ListBucket", "s3:ListBucketMultipartUploads"], bucket.name),
        (rights, f"{bucket.name}/*"),
    )
    headroom("dump", having(large_shop, keys), *ONCE, "-o", bucket.url()).succeeded()
    assert_restores(large_shop, login, bucket)


def test_a_held_lock_adds_no_versions(mariadb, login, locked_bucket):
    samples.shop(mariadb)
    options = [*ONCE, *GATED, "-o", locked_bucket.url()]
    with closed_gate(mariadb):
        job = Running("dump", login, *options)
        wait_at_gate(mariadb)
        time.sleep(20)  # Without a sign of life, the lock would lapse in this time.
        second = headroom("dump", login, *options)
    with job:
        job.result().succeeded()
    second.failed("LockTimeout", "another process", status=75)
    assert lock_versions(locked_bucket) == 2
    assert not locked_bucket.uploads()


def test_a_lock_is_rewritten_if_uploads_cannot_be_listed(mariadb, login, locked_bucket):
    samples.shop(mariadb)

    def respond(request):
        if request.operation == "uploads":
            return refusal(403, "AccessDenied")
        return relay(request, locked_bucket.minio.port)

    with serving(respond) as proxy:
        with closed_gate(mariadb):
            job = Running("dump", login, *ONCE, *GATED, "-o", locked_bucket.url("dump", proxy))
            wait_until(lambda: lock_versions(locked_bucket) > 2, "two renewals")
        with job:
            job.result().succeeded()
    assert not locked_bucket.uploads()


def test_a_removal_that_is_sent_again_may_find_nothing(large_shop, login, bucket):
    removed = set()

    def respond(request):
        if request.operation != "delete":
            removed.discard(request.name)
            return relay(request, bucket.minio.port)
        if request.name in removed:
            return refusal(404, "NoSuchKey")
        removed.add(request.name)
        relay(request, bucket.minio.port)
        return None

    with serving(respond) as proxy:
        headroom("dump", login, *ONCE, "-o", bucket.url("dump", proxy)).succeeded()
    assert any(name.startswith(".partial-") for name in removed)
    assert_restores(large_shop, login, bucket)


def test_throttling_from_the_first_request_on_is_waited_out(mariadb, login, bucket):
    samples.shop(mariadb)
    times = []

    def respond(request):
        times.append(time.monotonic())
        if times[-1] < times[0] + 12:
            return refusal(503, "SlowDown")
        return relay(request, bucket.minio.port)

    with serving(respond) as proxy:
        headroom("dump", login, *ONCE, "-o", bucket.url("dump", proxy)).succeeded()


def test_of_two_that_start_together_one_dumps_though_conditions_are_ignored(mariadb, login, bucket):
    samples.shop(mariadb)
    together, claims, owners = threading.Barrier(2, timeout=60), itertools.count(), []

    def respond(request):
        if request.operation == "put" and request.name == ".headroom-owner":
            owners.append(request.body)
            time.sleep(1)  # A second holder of the lock would find the folder empty meanwhile.
        if request.operation != "put" or request.name != LOCK:
            return relay(request, bucket.minio.port)
        if next(claims) < 2:
            together.wait()
        stored = bucket.call("put_object", Key=f"dump/{LOCK}", Body=request.body)
        return Reply(200, headers={"etag": stored["ETag"]})

    with serving(respond) as proxy:
        options = [*ONCE, "-o", bucket.url("dump", proxy), "--run-id"]
        with (
            Running("dump", login, *options, "a") as one,
            Running("dump", login, *options, "b") as other,
        ):
            reasons = {job.result().outcome["reason"] for job in (one, other)}
    assert reasons in ({"Succeeded", "FolderInUse"}, {"Succeeded", "LockTimeout"})
    assert len(set(owners)) == 1
    assert_restores(mariadb, login, bucket)
