"""Prune removes old dumps, and nothing else."""

import itertools
import json
import os
import subprocess
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import pytest

from support.data import samples
from support.faults.gate import GATED, closed_gate, wait_at_gate
from support.faults.http_proxy import refusal, relay, serving
from support.headroom import Account, Running, account, command, headroom
from support.minio import having, keys_allowing
from support.processes import wait_until
from support.rows import assert_same
from support.series import MANIFEST, verdicts

SLOW_COPY = ["--rename", "shop=copy", "--bytes-per-second", "1k"]


def three_dumps(series):
    """Their names are not in the order of their times."""
    for name, days in (("old", 40), ("mid", 20), ("new", 10)):
        series.dump(name, days)


def states(series):
    listed = headroom("list", series.visitor, series.location(), "--log-format", "json")
    return {e["location"].rsplit("/", 1)[1]: e["state"] for e in listed.events if "state" in e}


def test_a_dump_goes_once_both_limits_allow_it_but_the_last_good_dump_stays(series):
    three_dumps(series)
    before = series.files()
    dry = series.prune("--keep-last", "1", "--dry-run").succeeded()
    assert [v.split(":")[0] for v in verdicts(dry).values()] == ["WouldRemove"] * 2 + ["Kept"]
    assert series.files() == before

    series.prune("--keep-last", "5", "--max-age", "1s").succeeded()
    assert series.files() == before
    series.prune("--keep-last", "1", "--max-age", "30d").succeeded()
    assert series.folders() == {"mid", "new"}
    series.prune("--keep-last", "1", "--keep", "mid/").succeeded()
    assert series.folders() == {"mid", "new"}
    assert "Removed 1 dump" in series.prune("--max-age", "1s").succeeded().outcome["message"]
    assert series.files() == {f for f in before if f.startswith("new/")} | {"new/.headroom-checks"}
    headroom("verify", series.visitor, series.location("new")).succeeded()


def test_only_complete_dumps_of_the_same_things_count(series):
    samples.shop(series.server, name="crm")
    series.dump("good", 9)
    series.dump("crm", 5, database="crm")
    series.dump("schema", 4, "--content", "schema")
    series.dump("ahead", -3)
    for name in ("unfinished", "damaged", "garbled"):
        series.dump(name, 1)
    series.remove(f"unfinished/{MANIFEST}")
    series.remove(min(f for f in series.files() if f.startswith("damaged/shop.orders.0")))
    series.write(f"garbled/{MANIFEST}", b"{")
    before = series.files()
    result = series.prune("--keep-last", "1", "--max-age", "2d").succeeded()
    assert series.files() == before
    assert "does not count" in verdicts(result)["damaged"]

    series.dump("fresh", 0)
    series.prune("--keep-last", "1").succeeded()
    assert series.folders() == {"fresh", "crm", "ahead", "unfinished", "garbled"}


def test_a_narrower_dump_replaces_no_wider_one(folder):
    samples.shop(folder.server, name="crm")
    folder.dump("both", 9, database="shop,crm")
    folder.dump("shop", 8)
    folder.dump("sample", 2, "--table-where", "shop.orders:id < 5")
    folder.dump("no-log", 1, "--filter", "!shop.log")
    folder.prune("--keep-last", "1", "--max-age", "1h").succeeded()
    assert folder.folders() == {"both", "shop", "sample", "no-log"}
    folder.dump("wider", 0, "--format", "csv", database="shop,crm")
    folder.prune("--keep-last", "1").succeeded()
    assert folder.folders() == {"wider", "sample"}


def test_neither_a_partial_nor_a_rotten_dump_replaces_a_whole_one(series):
    series.dump("whole", 9)
    series.dump("rotten", 8)
    series.zero("rotten")
    with account(series.server, "SELECT ON shop.*") as reader:
        login = Account(
            reader.arguments, {**series.login.env, "MYSQL_PWD": reader.env["MYSQL_PWD"]}
        )
        for name, days in (("partial", 7), ("again", 6)):
            headroom("dump", login, "-B", "shop", "-o", series.location(name)).partial()
            series.backdate(name, days)
    for options in (["--dry-run"], [], []):
        result = series.prune("--keep-last", "1", *options).succeeded()
        assert verdicts(result)["whole"] == "Kept: no newer dump replaces it"
    assert series.folders() == {"whole", "rotten", "again"}
    series.dump("fresh", 0)
    series.prune("--keep-last", "1").succeeded()
    assert series.folders() == {"fresh"}


def test_only_the_dump_that_takes_anothers_place_is_read_again(on_s3):
    three_dumps(on_s3)
    read = set()

    def noting(request):
        if request.method == "GET" and request.name.startswith("shop.orders.0"):
            read.add(request.target.split("/")[-2])
        return relay(request, on_s3.bucket.minio.port)

    with serving(noting) as on_s3.endpoint:
        on_s3.prune("--keep-last", "2").succeeded()
        assert read == {"mid", "new"}
        read.clear()
        on_s3.dump("newer", 1)
        on_s3.prune("--keep-last", "2").succeeded()
        assert read == {"newer"}
    assert on_s3.folders() == {"new", "newer"}


def test_archived_dumps_are_pruned_by_their_sizes(on_s3):
    three_dumps(on_s3)

    def archive(request):
        if request.method == "GET" and request.name.endswith(".zst"):
            return refusal(403, "InvalidObjectState")
        return relay(request, on_s3.bucket.minio.port)

    with serving(archive) as on_s3.endpoint:
        assert "only the sizes" in on_s3.prune("--keep-last", "1").succeeded().stdout
    assert on_s3.folders() == {"new"}


def test_a_vanished_table_keeps_its_last_dump_for_thirty_days(folder):
    folder.dump("older", 50)
    folder.dump("last", 40)
    folder.server.execute("DROP TABLE shop.log")
    folder.dump("without", 29)
    folder.dump("new", 1, "--compression", "gzip")
    for _ in range(2):
        assert "vanished" in verdicts(folder.prune("--keep-last", "1").succeeded())["last"]
        assert folder.folders() == {"last", "new"}
    record = json.loads(folder.read("last/.headroom-checks"))
    assert 28 < (datetime.now(UTC) - datetime.fromisoformat(record["outlivedAt"])).days < 30
    record["outlivedAt"] = f"{datetime.now(UTC) - timedelta(days=31):%FT%TZ}"
    folder.write("last/.headroom-checks", json.dumps(record).encode())
    folder.prune("--keep-last", "1").succeeded()
    assert folder.folders() == {"new"}


def test_what_omit_leaves_out_has_not_vanished(folder):
    folder.server.execute("CREATE VIEW shop.names AS SELECT name FROM shop.customers")
    folder.dump("with", 50)
    folder.dump("without", 40, "--omit", "views")
    folder.dump("new", 1, "--omit", "views")
    folder.prune("--keep-last", "1").succeeded()
    assert folder.folders() == {"with", "new"}


def test_the_operators_step_lists_the_backups_and_clears_abandoned_runs(on_s3):
    for days, name in enumerate(["failed", "running", "damaged", "whole"], 1):
        assigned(on_s3, "Dump", name, schedule="nightly").succeeded()
        on_s3.backdate(name, days)
    for name in ("failed", "running"):
        on_s3.remove(f"{name}/{MANIFEST}")
    on_s3.remove(min(f for f in on_s3.files() if f.startswith("damaged/shop.orders.0")))
    step = {"step": "Prune", "schedule": "nightly", "abandoned": ["failed", "whole"]}
    backups = assigned(on_s3, "Dump", **step).succeeded().outcome["backups"]
    assert on_s3.folders() == {"running", "damaged", "whole"}
    assert [(b["name"], b["state"]) for b in backups] == [
        ("damaged", "Damaged"),
        ("whole", "Whole"),
    ]
    stored = [f for f in on_s3.files() if f.startswith("whole/shop")]
    assert backups[1]["storedBytes"] == sum(len(on_s3.read(file)) for file in stored)


def test_every_backup_that_is_left_is_listed_whatever_befalls_the_prune(on_s3):
    for days, name in enumerate(["new", "broken", "later", "old"], 1):
        assigned(on_s3, "Dump", name, schedule="nightly").succeeded()
        on_s3.backdate(name, days)
    on_s3.write(f"broken/{MANIFEST}", b"{")
    on_s3.edit_manifest("later", formatVersion=3)

    def listed(result):
        return {backup["name"]: backup["state"] for backup in result.outcome["backups"]}

    left = {"new": "Whole", "broken": "Damaged", "later": "Unreadable"}
    step = {"step": "Prune", "schedule": "nightly"}
    assert listed(assigned(on_s3, "Dump", **step).succeeded()) == left | {"old": "Whole"}
    limited = {"step": "Prune", "schedule": "nightly", "retention": {"keepLast": 1}}
    assert listed(assigned(on_s3, "Dump", **limited, dryRun=True)) == left | {"old": "Whole"}
    assert listed(assigned(on_s3, "Dump", **limited).failed("StorageFailed", "later")) == left


def test_a_dump_that_cannot_be_read_fails_the_prune_but_stops_nothing(folder):
    three_dumps(folder)
    folder.edit_manifest("old", formatVersion=3)
    folder.prune("--keep-last", "1").failed("StorageFailed", "old cannot be read")
    assert folder.folders() == {"old", "new"}


def test_what_headroom_did_not_write_stays(series):
    three_dumps(series)
    series.remove("mid/.headroom-owner")
    foreign = {
        "old/NOTES.txt": b"mine",
        "old/shop.extra-schema.sql.zst": b"named like a dump's file",
        "old/below/shop.orders-schema.sql.zst": b"deeper",
        "dumpling/metadata": b"Started dump at: 2020-01-01 00:00:00\n"
        b"Finished dump at: 2020-01-01 00:00:01\n",
        "dumpling/shop.orders-schema.sql": b"CREATE TABLE orders (id INT);",
        "loose.sql": b"DO 1;",
    }
    for file, content in foreign.items():
        series.write(file, content)
    expected = {file for file in series.files() if not file.startswith("old/")} | set(foreign)
    expected.add("new/.headroom-checks")
    for _ in range(2):
        series.prune("--keep-last", "1").succeeded()
        assert series.files() == expected


def test_a_link_is_neither_counted_nor_followed(folder):
    three_dumps(folder)
    (folder.path / "old").rename(folder.scratch / "elsewhere")
    (folder.path / "old").symlink_to(folder.scratch / "elsewhere")
    (folder.path / "newest").symlink_to("new")
    folder.prune("--keep-last", "2").succeeded()
    assert folder.folders() == {"old", "mid", "new", "newest"}
    headroom("verify", None, folder.scratch / "elsewhere").succeeded()


def test_what_failed_runs_left_goes_after_a_day(folder):
    folder.dump("good", 10)
    for name, days in (("first", 4), ("second", 3), ("last", 2)):
        folder.dump(name, days)
        folder.remove(f"{name}/{MANIFEST}")
        folder.write(f"{name}/.partial-shop.log.0000000000001.sql.zst", b"cut")
        os.utime(folder.path / name / ".headroom-owner", (time.time() - days * 86400,) * 2)
    folder.write("first/NOTES.txt", b"mine")
    folder.prune("--keep-last", "3").succeeded()
    assert folder.folders() == {"good", "first", "last"}
    assert os.listdir(folder.path / "first") == ["NOTES.txt"]
    folder.prune("--max-age", "1d").succeeded()
    assert folder.folders() == {"good", "first"}


def test_a_dump_that_is_being_written_stays(folder):
    folder.dump("good", 0)
    with (
        closed_gate(folder.server),
        Running("dump", folder.login, "-B", "shop", "-o", folder.path / "slow", *GATED) as dump,
    ):
        wait_at_gate(folder.server)
        os.utime(folder.path / "slow/.headroom-owner", (time.time() - 3 * 86400,) * 2)
        for options in ([], ["--dry-run"]):
            result = folder.prune("--keep-last", "1", *options).succeeded()
            assert verdicts(result)["slow"] == "Kept: it is being written"
        assert dump.process.poll() is None


@pytest.mark.parametrize("verb", ["import", "verify"])
def test_a_dump_that_is_being_read_stays(series, verb):
    series.dump("old", 2)
    series.dump("new", 1)
    options = ["-i", series.location("old"), *SLOW_COPY]
    if verb == "verify":
        options = [series.location("old"), "--log-format", "json"]
    with series.server.connect() as holder:
        holder.query("LOCK TABLES shop.orders WRITE")
        with Running(verb, series.login, *options) as reader:
            reader.wait_for(lambda progress: progress["tablesTotal"])
            for more in ([], ["--dry-run"]):
                result = series.prune("--keep-last", "1", *more).succeeded()
                assert verdicts(result)["old"] == "Kept: it is being read"
            reader.process.terminate()
            assert reader.result().status == 75
    series.prune("--keep-last", "1").succeeded()
    assert series.folders() == {"new"}


def test_a_reader_on_a_read_only_mount_is_seen(folder):
    folder.dump("old", 2)
    folder.dump("new", 1)
    reading = command("import", folder.login, "-i", folder.path / "old", *SLOW_COPY)
    mounted = 'mount --bind -o ro "$0" "$0" && ! touch "$0/old/x" 2>&- && exec "$@"'
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounted, folder.path]
    with subprocess.Popen(
        [*private, *reading], env=folder.login.env, stdout=subprocess.PIPE
    ) as reader:
        try:
            assert reader.stdout and any(b'"Throttle"' in line for line in reader.stdout)
            assert verdicts(folder.prune("--keep-last", "1"))["old"] == "Kept: it is being read"
        finally:
            reader.kill()
    folder.prune("--keep-last", "1").succeeded()
    assert folder.folders() == {"new"}


def test_read_only_keys_import_with_a_note_and_cannot_prune(on_s3):
    on_s3.dump("old", 2)
    on_s3.dump("new", 1)
    before, minio = on_s3.files(), on_s3.bucket.minio
    reads = (["s3:ListBucket", "s3:GetObject"], f"{on_s3.bucket.name}*")
    marks = (["s3:PutObject", "s3:DeleteObject"], "*/.headroom-reader-*")
    for name, rights in (("unseen", [reads]), ("seen", [reads, marks])):
        login = having(on_s3.server, keys_allowing(minio, *rights))
        options = ["-i", on_s3.location("old"), "--rename", f"shop={name}"]
        result = headroom("import", login, *options).succeeded()
        assert ("A prune cannot tell" in result.notes) == (name == "unseen")
        assert_same(on_s3.server, "shop", on_s3.server, name)

    on_s3.visitor = having(None, keys_allowing(minio, reads))
    assert verdicts(on_s3.prune("--keep-last", "1", "--dry-run"))["old"].startswith("WouldRemove")
    on_s3.prune("--keep-last", "1").failed("StorageFailed", "1 of 1 dump")
    assert on_s3.files() == before


def test_the_mark_of_a_killed_reader_lapses(on_s3):
    on_s3.dump("old", 2)
    on_s3.dump("new", 1)
    with Running("import", on_s3.login, "-i", on_s3.location("old"), *SLOW_COPY) as reader:
        reader.wait_for(lambda progress: progress["tablesTotal"])
    assert verdicts(on_s3.prune("--keep-last", "1"))["old"] == "Kept: it is being read"

    def aged(request):
        reply = relay(request, on_s3.bucket.minio.port)
        if request.name.startswith(".headroom-reader-"):
            reply.headers["last-modified"] = formatdate(time.time() - 16 * 60, usegmt=True)
        return reply

    with serving(aged) as on_s3.endpoint:
        on_s3.prune("--keep-last", "1").succeeded()
    assert on_s3.folders() == {"new"}


def test_a_reader_that_comes_during_a_prune_loads_nothing(on_s3):
    on_s3.dump("old", 2)
    on_s3.dump("new", 1)
    old, readers = on_s3.location("old"), []

    def let_a_reader_in(request):
        if request.method == "PUT" and request.name == ".headroom-pruned":
            readers.append(Running("import", on_s3.login, "-i", old, "--rename", "shop=copy"))
            wait_until(lambda: any("-reader-" in file for file in on_s3.files()), "its mark")
            time.sleep(1)  # It would have begun by now.
        return relay(request, on_s3.bucket.minio.port)

    with serving(let_a_reader_in) as on_s3.endpoint:
        on_s3.prune("--keep-last", "1").succeeded()
    with readers[0] as reader:
        assert reader.result().outcome["reason"] in ("DumpIncomplete", "DumpNotFound")
    assert not on_s3.server.query("SHOW DATABASES LIKE 'copy'")
    assert on_s3.folders() == {"new"}


def test_a_prune_cut_off_at_any_step_is_finished_by_the_next(on_s3):
    on_s3.dump("old", 2)
    on_s3.dump("new", 1)
    on_s3.write("old/shop.extra-schema.sql.zst", b"not the dump's")
    whole = {file: on_s3.read(file) for file in on_s3.files() if file.startswith("old/")}
    direct, changes_left = on_s3.endpoint, 0

    def failing(request):
        nonlocal changes_left
        if request.method in ("PUT", "DELETE") and request.name != ".headroom-lock":
            changes_left -= 1
            if changes_left < 0:
                return refusal(403, "AccessDenied")
        return relay(request, on_s3.bucket.minio.port)

    with serving(failing) as proxy:
        for step in itertools.count():
            for file, content in whole.items():
                on_s3.write(file, content)
            on_s3.endpoint, changes_left = proxy, step
            if on_s3.prune("--keep-last", "1").status == 0:
                break
            on_s3.endpoint, left = direct, on_s3.files()
            # Headroom goes by the manifest, and other loaders by `metadata`.
            if left & {f"old/{MANIFEST}", "old/metadata"}:
                assert set(whole) - left <= {f"old/{MANIFEST}"}
            on_s3.prune("--keep-last", "1").succeeded()
            assert {f for f in on_s3.files() if f.startswith("old/")} == {
                "old/shop.extra-schema.sql.zst"
            }
    assert step > len(whole) - 1


def test_a_half_removed_dump_is_incomplete_and_goes_whatever_the_limits(folder):
    three_dumps(folder)
    (folder.path / "mid" / MANIFEST).rename(folder.path / "mid/.headroom-pruned")
    assert states(folder)["mid"] == "Incomplete"
    headroom("import", folder.login, "-i", folder.path / "mid").failed("DumpIncomplete")
    folder.prune("--keep-last", "9").succeeded()
    assert folder.folders() == {"old", "new"}


def assigned(series, kind, folder="", **assignment):
    """Runs `headroom job` as the operator's pod would."""
    server = series.server
    database = {"host": server.host, "port": server.port, "user": "root"}
    storage = series.storage(folder) | ({"latest": True} if kind == "Import" else {})
    spec = {"database": database, "from" if kind == "Import" else "to": storage}
    if "step" not in assignment:
        planned = headroom("plan", series.login, "--log-format", "json").succeeded()
        assignment["plan"] = planned.events[-1]["plan"]
    message = {"protocol": 1, "kind": kind, "namespace": "prod", "name": "run", "attempt": 1}
    file = series.scratch / "assignment.json"
    file.write_text(json.dumps(message | {"spec": spec} | assignment))
    return headroom("job", None, file, env=series.login.env)


def test_the_operators_steps_keep_schedules_apart(on_s3):
    assigned(on_s3, "Import", step="Resolve").failed("DumpNotFound")
    on_s3.dump("by-hand", 9)
    for days, name in enumerate(["nightly-3", "nightly-2", "nightly-1", "weekly-1"], 1):
        assigned(on_s3, "Dump", name, schedule=name.split("-")[0]).succeeded()
        on_s3.backdate(name, days)
    resolved = assigned(on_s3, "Import", step="Resolve").succeeded()
    assert resolved.outcome["source"] == "backups/nightly-3"

    everything = on_s3.folders()
    assert "Schedule prod/weekly" in verdicts(on_s3.prune("--keep-last", "1"))["weekly-1"]
    step = {"step": "Prune", "schedule": "nightly", "retention": {"keepLast": 1}}
    assigned(on_s3, "Dump", **step, dryRun=True).succeeded()
    assigned(on_s3, "Dump", **step, namespace="other").succeeded()
    assert on_s3.folders() == everything
    assigned(on_s3, "Dump", **step, keep=["nightly-1"]).succeeded()
    assert on_s3.folders() == everything - {"nightly-2"}
    on_s3.prune("--keep-last", "1", "--schedule", "prod/nightly").succeeded()
    assert on_s3.folders() == {"by-hand", "nightly-3", "weekly-1"}


def test_a_wrong_command_removes_nothing(folder):
    three_dumps(folder)
    before = folder.files()
    for arguments, status, phrase in [
        ([folder.path], 2, "say what to keep"),
        ([folder.path, "--keep-last", "0"], 2, "--keep-last"),
        ([folder.path, "--max-age", "30"], 2, "such as 90s, 6h or 30d"),
        ([folder.path, "--max-age", "0s"], 2, "above zero"),
        ([folder.path, "--keep-last", "1", "--keep", "odl"], 2, '"odl", which is no dump'),
        ([folder.path, "--keep-last", "1", "--schedule", "nightly"], 2, "NAMESPACE/NAME"),
        ([folder.path / "old", "--keep-last", "1"], 2, "is one dump"),
        ([folder.path / "typo", "--keep-last", "1"], 1, "check the path"),
    ]:
        result = headroom("prune", None, *arguments)
        assert result.status == status and phrase in result.stderr, result
    assert folder.files() == before
