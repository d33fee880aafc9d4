"""Doing what a failure's hint says makes the same resource succeed.

Each scenario yields once it has set up its failure, and then follows the hint.
"""

import json
import re
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import pytest
import yaml

from support.data import samples
from support.data.keys import Key
from support.environment import ROOT
from support.faults.proxy import Refusal, Unanswered, relaying
from support.flavors import MYSQL57
from support.headroom import Account, Running, account, headroom
from support.local_server import free_port
from support.minio import Bucket
from support.servers import Server

SCENARIOS = {}


def scenario(reason, kind, phrase):
    def register(function):
        SCENARIOS[reason] = (kind, phrase, function)

    return register


class Case:
    """A resource of `shop`, with a finished dump in `source` if it loads one."""

    def __init__(self, request, server, folder, kind):
        self.request, self.server, self.folder, self.kind = request, server, folder, kind
        self.env = server.env
        self.options: list[object] = []
        self.faults = ExitStack()
        self.meanwhile: Callable[[Running], object] = id
        database = {"host": server.host, "port": server.port, "user": "root"}
        self.spec: dict[str, Any] = {
            "database": database,
            "tables": ["shop.*"],
            "retry": {"maxAttempts": 1},
        }
        samples.shop(server)
        if kind == "Dump":
            self.spec["to"] = {"volume": {"claimName": "dumps", "path": "dump"}}
        elif kind != "Analyze":
            self.dump_again()
            self.spec["from"] = {"volume": {"claimName": "dumps", "path": "source"}}
        if kind == "Import":
            self.spec["rename"] = [{"from": "shop", "to": "copy"}]

    def dump_again(self, *options):
        folder = ["-o", self.folder / "source", "--restart"]
        headroom("dump", self.server, "-B", "shop", *folder, *options).succeeded()

    def refuse(self, marker, answer):
        """A proxy gives that answer to each statement with the marker, until `faults` is closed."""
        active = [True]
        proxy = relaying(self.server, lambda sql: answer if active and marker in sql else None)
        self.spec["database"]["port"] = proxy.__enter__()
        self.request.addfinalizer(lambda: proxy.__exit__(None, None, None))
        self.faults.callback(active.clear)

    def hold(self, statement):
        self.faults.enter_context(self.server.connect()).query(statement)

    def start(self):
        head = {"apiVersion": "headroom.dev/v1alpha1", "kind": self.kind, "metadata": {"name": "a"}}
        file = self.folder / "resource.yaml"
        file.write_text(json.dumps(head | {"spec": self.spec}))
        options = ["-f", file, "--volume", self.folder, *self.options]
        return Running("run", Account([], self.env), *options)

    def run(self):
        with self.start() as running:
            self.meanwhile(running)
            return running.result()


@scenario("InvalidSpec", "Dump", "Correct the field")
def _(case):
    case.spec["where"] = [{"tables": "shop.absent", "condition": "1"}]
    yield
    case.spec["where"][0]["tables"] = "shop.orders"


@scenario("AccessDenied", "Analyze", "grants")
def _(case):
    with account(case.server, "SELECT ON shop.*") as user:
        case.env, case.spec["database"]["user"] = user.env | {"MYSQL_PWD": "wrong"}, "worker"
        yield
        case.env = user.env
        case.server.execute("GRANT INSERT ON shop.* TO worker")
        yield


@scenario("PointOutOfReach", "Import", "Choose a point")
def _(case):
    case.spec["from"]["latest"] = True
    case.spec["pointInTime"] = {"until": "2001-01-01T00:00:00Z"}
    yield
    case.spec["pointInTime"] = {"until": "2999-01-01T00:00:00Z"}


@scenario("HostUnreachable", "Dump", "host and port")
def _(case):
    case.spec["database"]["port"] = free_port()
    yield
    case.spec["database"]["port"] = case.server.port


@scenario("TLSFailed", "Dump", "TLS mode")
def _(case):
    case.spec["database"]["tls"] = {"mode": "Required"}
    yield
    case.spec["database"]["tls"] = {"mode": "Preferred"}


@scenario("ServerLost", "Import", "server's log")
def _(case):
    case.refuse("CREATE TABLE `", Unanswered())
    yield
    case.faults.close()


@scenario("SQLFailed", "Import", "Remove that cause")
def _(case):
    case.refuse("LOAD DATA", Refusal(1114, "The table is full"))
    yield
    case.faults.close()


@scenario("LockTimeout", "Dump", "holds the lock")
def _(case):
    case.spec["sessionVariables"] = {"lock_wait_timeout": "1"}
    case.hold("LOCK TABLES shop.log WRITE")
    yield
    case.faults.close()


@scenario("MemoryLimitTooSmall", "Dump", "to what the message names")
def _(case):
    case.spec["resources"] = {"limits": {"memory": "16Mi"}}
    message = yield
    case.spec["resources"]["limits"]["memory"] = re.findall(r"at least (\w+)", message)[0]


@scenario("RowTooLarge", "Import", "leave the table out")
def _(case):
    case.server.execute("CREATE TABLE shop.wide SELECT REPEAT('x', 3e6) s")
    case.dump_again()
    with case.server.default("max_allowed_packet", 1 << 20), case.server.default("local_infile", 0):
        yield
        case.spec["tables"].append("!shop.wide")
        yield


@scenario("NoTablesMatched", "Dump", "rules in tables")
def _(case):
    case.spec["tables"] = ["sohp.*"]
    yield
    case.spec["tables"] = ["shop.*"]


@scenario("StorageFailed", "Dump", "on the volume")
def _(case):
    (case.folder / "dump").write_text("in the way")
    yield
    (case.folder / "dump").unlink()


@scenario("FolderInUse", "Dump", "new or empty folder")
def _(case):
    (case.folder / "dump").mkdir()
    (case.folder / "dump/theirs.txt").write_text("theirs")
    yield
    case.spec["to"]["volume"]["path"] = "other"


@scenario("DumpNotFound", "Import", "Check the path")
def _(case):
    case.spec["from"]["volume"]["path"] = "sorce"
    yield
    case.spec["from"]["volume"]["path"] = "source"


@scenario("DumpIncomplete", "Import", "Let the dump finish")
def _(case):
    options = ["-B", "shop", "-o", case.folder / "slow"]
    case.spec["from"]["volume"]["path"] = "slow"
    with Running("dump", case.server, *options, "--bytes-per-second=1k") as dump:
        dump.wait_for(lambda progress: progress["stage"] == "Dumping")
    yield
    headroom("dump", case.server, *options).succeeded()


@scenario("DumpDamaged", "Import", "from another copy")
def _(case):
    [file] = case.folder.glob("source/shop.orders.0*")
    good = file.read_bytes()
    file.write_bytes(good[::-1])
    yield
    file.write_bytes(good)


@scenario("UnsupportedDump", "Import", "dump again")
def _(case):
    manifest = case.folder / "source/manifest.json"
    fields = json.loads(manifest.read_text())
    del fields["checksum"]
    manifest.write_text(json.dumps(fields | {"formatVersion": 99}))
    yield
    shutil.rmtree(manifest.parent)
    case.dump_again()


@scenario("TableExists", "Import", "Set ifExists")
def _(case):
    samples.shop(case.server, name="copy")
    yield
    case.spec["ifExists"] = "Replace"


@scenario("RowRejected", "Import", "hold the value")
def _(case):
    case.server.execute("CREATE DATABASE copy", "CREATE TABLE copy.log (n INT, line CHAR(1))")
    case.spec["ifExists"] = "Append"
    yield
    case.server.execute("ALTER TABLE copy.log MODIFY line TEXT")


@scenario("AnalyzeFailed", "Analyze", "Remove that cause")
def _(case):
    with account(case.server, "SELECT ON shop.*", "INSERT ON shop.log") as user:
        case.env, case.spec["database"]["user"] = user.env, "worker"
        yield
        case.server.execute("GRANT INSERT ON shop.* TO worker")
        yield


@scenario("TransientError", "Import", "Run it again")
def _(case):
    replica = {"host": case.server.host, "port": free_port()}
    case.spec["throttle"] = {"maxReplicaLag": "1s", "replicas": [replica]}
    yield
    del case.spec["throttle"]


@scenario("UnsupportedSchema", "Import", "as the message says")
def _(case):
    samples.shop(case.server, name="other")
    case.server.execute("CREATE PROCEDURE shop.p() DELETE FROM other.log")
    case.dump_again()
    assert "outsideReferences" in (yield)
    case.spec["outsideReferences"] = "Skip"


@scenario("RowsDiffer", "Import", "orphans")
def _(case):
    case.server.execute("SET foreign_key_checks = 0", "DELETE FROM shop.customers WHERE id = 1")
    case.dump_again("--where=1")
    yield
    case.server.execute("UPDATE copy.orders SET customer = 2 WHERE customer = 1")


@scenario("TableMissing", "Import", "schema first")
def _(case):
    case.spec["content"] = "Data"
    yield
    schema = ["-i", case.folder / "source", "--rename=shop=copy", "--content=schema"]
    headroom("import", case.server, *schema).succeeded()


@scenario("StorageUnreachable", "Dump", "S3 endpoint")
def _(case):
    bucket: Bucket = case.request.getfixturevalue("bucket")
    case.env |= bucket.minio.keys
    case.spec["to"] = {"s3": {"bucket": bucket.name, "endpoint": f"http://127.0.0.1:{free_port()}"}}
    yield
    case.spec["to"]["s3"]["endpoint"] = f"http://127.0.0.1:{bucket.minio.port}"


@scenario("DeadlineExceeded", "Dump", "Raise deadline")
def _(case):
    case.spec |= {"deadline": "1s", "throttle": {"bytesPerSecond": "80Ki"}}
    yield
    case.spec["deadline"] = "1m"


@scenario("NoProgress", "Analyze", "Look for a lock")
def _(case):
    case.spec["stallTimeout"] = "2s"
    case.hold("LOCK TABLES shop.log WRITE")
    yield
    case.faults.close()


@scenario("Partial", "Dump", "set the omit value")
def _(case):
    case.server.execute("CREATE VIEW shop.v AS SELECT * FROM shop.log", "DROP TABLE shop.log")
    assert "InvalidObjects" in (yield)
    case.spec |= {
        "omit": ["InvalidObjects"],
        "to": {"volume": {"claimName": "dumps", "path": "whole"}},
    }


@scenario("WrongKey", "Import", "private key")
def _(case):
    right, _ = Key(case.folder / "right"), Key(case.folder / "wrong")
    case.dump_again(*right.to)
    case.options = ["--identity", case.folder / "wrong"]
    yield
    case.options = ["--identity", case.folder / "right"]


@scenario("UnsupportedServer", "Analyze", "do without that")
def _(case):
    with Server(MYSQL57) as old:
        samples.shop(old)
        case.env, case.spec["database"]["port"], case.spec["histograms"] = old.env, old.port, True
        yield
        del case.spec["histograms"]
        yield


@scenario("QuotaExceeded", "Import", "quota set in sessionVariables")
def _(case):
    case.spec["sessionVariables"] = {"max_session_mem_used": "300000"}
    yield
    case.spec["sessionVariables"]["max_session_mem_used"] = str(64 << 20)


def slowly(case, stage, act):
    """The job takes some seconds, and `act` runs once it is in that stage."""

    def meanwhile(running):
        running.wait_for(lambda progress: progress["stage"] == stage)
        act(running)

    case.spec["throttle"] = {"bytesPerSecond": "50Ki"}
    case.meanwhile = meanwhile


@scenario("Interrupted", "Dump", "from outside")
def _(case):
    slowly(case, "Dumping", lambda running: running.process.terminate())
    yield
    case.meanwhile = id


@scenario("SourceChanged", "Dump", "Keep migrations")
def _(case):
    case.refuse("FROM `shop`.`orders` t", Refusal(1412, "Table definition has changed"))
    yield
    case.faults.close()


@scenario("BlockedOthers", "Dump", "raise maxBlockTime")
def _(case):
    case.server.execute("DROP TABLE shop.log", "UPDATE shop.orders SET id = id + 1000")
    case.server.execute(
        "INSERT INTO shop.orders SELECT seq, 1, REPEAT('x', 999) FROM shop.seq_1_to_150"
    )
    slowly(case, "Dumping", lambda _: case.server.execute("ALTER TABLE shop.orders COMMENT 'new'"))
    case.spec["maxBlockTime"] = "1s"
    yield
    case.spec["maxBlockTime"] = "1m"


@scenario("DefinitionsDiffer", "RestoreTest", "source's version and settings")
def _(case):
    def alter(_):
        [(copy,)] = case.server.query(r"SHOW DATABASES LIKE '%\_shop'")
        case.server.execute(f"ALTER TABLE {copy}.customers ALTER name SET DEFAULT 'other'")

    case.server.execute(
        "INSERT INTO shop.orders SELECT seq, 1, REPEAT('x', 999) FROM shop.seq_1001_to_3000"
    )
    case.dump_again()
    slowly(case, "Loading", alter)
    case.spec["throttle"] = {"bytesPerSecond": "512Ki"}
    yield
    case.meanwhile = id
    del case.spec["throttle"]


@scenario("CheckFailed", "RestoreTest", "Run the query on the source")
def _(case):
    check = "SELECT COUNT(*) > {} FROM shop.orders"
    case.spec["checks"] = [check.format(1000)]
    yield
    assert not case.server.value(check.format(1000))
    case.spec["checks"] = [check.format(10)]


def test_every_reason_has_a_scenario():
    """Nothing can be done about a bug, and only TiDB collects a snapshot."""
    names = (ROOT / "engine/base/error.h").read_text().partition("Spellings(")[2].partition(")")[0]
    assert set(re.findall(r'"(\w+)"', names)) - set(SCENARIOS) == {"InternalError", "SnapshotGone"}


def flat(value, path=""):
    if not isinstance(value, dict):
        return {path: json.dumps(value)}
    return {
        key: leaf for name in value for key, leaf in flat(value[name], f"{path}.{name}").items()
    }


def needs_a_new_resource(kind, before, after):
    """Whether a rule of the CRD compares a changed field with its earlier value, failed or not."""
    crd = yaml.safe_load((ROOT / f"crds/{kind.lower()}s.headroom.dev.yaml").read_text())
    for path in {path for path, _ in before.items() ^ after.items()}:
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        for name in path.split(".")[1:]:
            rules = [rule["rule"] for rule in schema.get("x-kubernetes-validations", [])]
            if any(re.search(rf"oldSelf(\.\??{name}\b|$)", rule) for rule in rules):
                return True
            schema = schema.get("properties", {}).get(name, {})
        if any("oldSelf" in rule["rule"] for rule in schema.get("x-kubernetes-validations", [])):
            return True
    return False


# For these the operator adds that another host, folder or dump takes a new resource.
ABOUT_PLACES = {"HostUnreachable", "FolderInUse", "DumpNotFound", "StorageUnreachable", "Partial"}


@pytest.mark.parametrize("reason", SCENARIOS)
def test_following_the_hint_makes_it_succeed(request, mariadb, tmp_path, reason):
    kind, phrase, function = SCENARIOS[reason]
    case = Case(request, mariadb, tmp_path, kind)
    steps = function(case)
    with case.faults:
        try:
            next(steps)
            outcome, before = case.run().outcome, flat(case.spec)
            assert outcome["reason"] == reason, outcome
            assert phrase in outcome["hint"]
            with suppress(StopIteration):
                steps.send(outcome["message"])
            case.run().succeeded()
        finally:
            next(steps, None)
    assert needs_a_new_resource(kind, before, flat(case.spec)) == (reason in ABOUT_PLACES)
