"""Dumps to MinIO and imports from it. boto3 judges the objects, and PyMySQL the rows."""

import ssl
from pathlib import Path

import pytest
import yaml

from support.certificates import Authority
from support.data import samples, workloads
from support.environment import MIB, ROOT
from support.faults.http_proxy import relay, serving
from support.headroom import headroom
from support.limited import limit_asked_for, within
from support.minio import KMS_KEY, Bucket, Minio, having
from support.rows import assert_same

COPY = ["--rename", "shop=copy"]
V1 = ROOT / "tests/data/dump-v1"


def test_every_type_and_odd_name_comes_back(server, bucket, dump):
    samples.types(server)
    login, prefix = having(server, bucket.minio.keys), "a b+c/ü=&"
    url = bucket.url("a%20b+c/ü=%26/")
    done = headroom("dump", login, "-B", "types", "-o", url).succeeded()
    assert done.outcome["message"].endswith(f"to s3://{bucket.name}/{prefix}")
    assert [name for name in bucket.objects(prefix) if name[0] == "."] == [".headroom-owner"]
    headroom("verify", None, bucket.download(dump, prefix)).succeeded()

    headroom("import", login, "-i", url, "--rename", "types=copy").succeeded()
    assert_same(server, "types", server, "copy")
    headroom("verify", login, url, "--rename", "types=copy").succeeded()


@pytest.mark.memory
@pytest.mark.timeout(1800)
def test_twenty_threads_fit_in_128_mib_over_tls(mariadb, full, tmp_path):
    workloads.ledger(mariadb, 1 if full else 0.13, "shop")
    authority = Authority(tmp_path / "authority")
    # Each connection holds all that is trusted, which as a rule is the system's bundle.
    system = Path(ssl.get_default_verify_paths().openssl_cafile).read_text()
    (tmp_path / "bundle").write_text(system + authority.certificate.read_text())
    with Minio(authority) as minio:
        bucket = Bucket(minio)
        login = having(mariadb, minio.keys | {"AWS_CA_BUNDLE": str(tmp_path / "bundle")})
        limits = ["--threads", "20", "--server-memory-limit", "8Gi"]
        csv = ["-B", "shop", "--format", "csv", "--compression", "none"]
        dumped = within(128, "dump", login, "-o", bucket.url(), *csv, *limits).succeeded()
        within(128, "import", login, "-i", bucket.url(), *COPY, *limits).succeeded()
        assert dumped.outcome["plan"]["limitedBy"] == "JobMemory"
        assert max(entry["Size"] for entry in bucket.objects().values()) > 5 * MIB
        assert not bucket.uploads()
    assert_same(mariadb, "shop", mariadb, "copy")


@pytest.mark.memory
def test_the_least_memory_that_it_asks_for_is_enough(large_shop, login, bucket):
    for verb, *options in (
        ["dump", "-B", "shop", "--compression", "none", "-o", bucket.url()],
        ["import", *COPY, "-i", bucket.url()],
    ):
        result = headroom(verb, login, *options, "--memory-limit", "28Mi")
        # It may ask for a little more once it has seen the tables.
        for _ in range(2):
            enough = limit_asked_for(result.failed("MemoryLimitTooSmall"))
            if (result := within(enough, verb, login, *options)).status == 0:
                break
        result.succeeded()
    assert_same(large_shop, "shop", large_shop, "copy")


def test_a_listing_of_many_pages_is_read_whole(mariadb, login, bucket):
    bucket.upload(V1)
    for number in range(1000):
        bucket.call("put_object", Key=f"dump/a-note-{number}")
    headroom("import", login, "-i", bucket.url()).succeeded()
    assert mariadb.value("SELECT COUNT(*) FROM v1.t") == 3


@pytest.mark.parametrize(
    ("options", "encryption"),
    [(["--s3.sse", "AES256"], "AES256"), (["--s3.sse-kms-key-id", KMS_KEY], "aws:kms")],
    ids=["sse", "kms"],
)
def test_objects_get_their_encryption_and_class(large_shop, login, bucket, options, encryption):
    url = bucket.url("dump", "", "storage-class=REDUCED_REDUNDANCY")
    headroom("dump", login, "-B", "shop", "-c", "none", "-o", url, *options).succeeded()
    for name in bucket.objects():
        head = bucket.call("head_object", Key=f"dump/{name}")
        assert head["ServerSideEncryption"] == encryption
        assert head.get("SSEKMSKeyId", "").endswith(KMS_KEY) == (encryption == "aws:kms")
        is_data = name.startswith("shop")
        assert head.get("StorageClass") == ("REDUCED_REDUNDANCY" if is_data else None)
    headroom("import", login, "-i", bucket.url(), *COPY).succeeded()
    assert_same(large_shop, "shop", large_shop, "copy")


def test_a_bucket_with_object_lock_takes_a_dump(large_shop, login, minio):
    bucket = Bucket(minio, ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    lock = {"ObjectLockEnabled": "Enabled", "Rule": rule}
    bucket.call("put_object_lock_configuration", ObjectLockConfiguration=lock)
    headroom("dump", login, "-B", "shop", "-c", "none", "-o", bucket.url()).succeeded()
    headroom("verify", login, bucket.url()).succeeded()


def test_the_bucket_can_be_in_the_host_name(bucket, visitor):
    bucket.upload(V1)
    hosts = set()

    def note(request):
        hosts.add(request.headers["host"].split(":")[0])
        return relay(request, bucket.minio.port)

    with serving(note) as proxy:
        flags = ["--s3.endpoint", proxy.replace("127.0.0.1", "localhost")]
        url = f"s3://{bucket.name}/dump"
        headroom("verify", visitor, url, *flags, "--s3.force-path-style=false").succeeded()
    assert hosts == {f"{bucket.name}.localhost"}


def test_a_private_authority_and_another_region(tmp_path):
    authority = Authority(tmp_path / "authority")
    with Minio(authority, region="eu-north-1") as minio:
        bucket, visitor = Bucket(minio), having(None, minio.keys)
        bucket.upload(V1)
        verify = [bucket.url(), "--log-format", "json"]
        headroom("verify", visitor, *verify).failed("StorageFailed", "certificate", "--s3.ca")
        verify += ["--s3.ca", str(authority.certificate)]
        headroom("verify", visitor, *verify).succeeded()
        misled = headroom("verify", visitor, *verify, "--s3.region", "us-west-2")
        misled.failed("StorageFailed", "set the region to eu-north-1")


def test_a_prefix_belongs_to_one_run(mariadb, login, bucket):
    samples.shop(mariadb)
    dump = ["-B", "shop", "-o", bucket.url()]
    headroom("dump", login, *dump, "--run-id", "a").succeeded()
    before = bucket.objects()
    assert headroom("dump", login, *dump, "--run-id", "a").outcome["reason"] == "AlreadyDone"
    headroom("dump", login, *dump, "--run-id", "b").failed("FolderInUse", "another run")
    assert bucket.objects() == before

    bucket.call("put_object", Key="dump/below/kept")
    headroom("dump", login, *dump, "--run-id", "a", "--restart", "--format", "csv").succeeded()
    data = {name.split(".")[-2] for name in bucket.objects() if ".0000" in name}
    assert data == {"csv"} and "below/kept" in bucket.objects()
    others = headroom("dump", login, "-B", "shop", "-o", bucket.url("dump/below"))
    others.failed("FolderInUse", "holds other files")


def test_the_example_runs_without_a_cluster(mariadb, bucket):
    samples.shop(mariadb)
    resource = yaml.safe_load((ROOT / "examples/s3.yaml").read_text())
    resource["spec"]["database"] |= {"host": mariadb.host, "port": mariadb.port}
    resource["spec"]["to"]["s3"] |= {"bucket": bucket.name, "endpoint": bucket.minio.endpoint}
    env = having(mariadb, bucket.minio.keys).env
    headroom("run", None, "-f", "-", input=yaml.safe_dump(resource), env=env).succeeded()
    assert "manifest.json" in bucket.objects("shop")


def test_one_object_is_an_input(mariadb, login, bucket):
    mariadb.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT, note TEXT)")
    rows = [(n, f"{n:0100}") for n in range(30_000)]  # More than one range.
    text = "id,note\n" + "".join(f"{n},{note}\n" for n, note in rows)
    bucket.call("put_object", Key="in/t.csv", Body=text.encode())
    done = headroom("import", login, "-i", bucket.url("in/t.csv"), "--table", "shop.t").succeeded()
    assert f"from s3://{bucket.name}/in/t.csv" in done.outcome["message"]
    assert list(mariadb.query("SELECT * FROM shop.t ORDER BY id")) == rows

    script = b"CREATE TABLE u (id INT);\nINSERT INTO u VALUES (1),(2);\n"
    bucket.call("put_object", Key="u.sql", Body=script)
    headroom("import", login, "-i", bucket.url("u.sql"), "-D", "shop").succeeded()
    assert mariadb.value("SELECT SUM(id) FROM shop.u") == 3
