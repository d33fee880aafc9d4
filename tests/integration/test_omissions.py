"""What a result lacks is data: in the manifest, in the outcome and in `inspect`."""

import json

from support.data import samples
from support.headroom import headroom, manifest


def lacks(omissions):
    return {(omission["kind"], omission["name"]) for omission in omissions}


def test_a_whole_dump_lacks_nothing(server, dump):
    server.execute("CREATE DATABASE shop", "CREATE TABLE shop.t (n INT)")
    result = headroom("dump", server, "-B", "shop", "-o", dump).succeeded()
    assert "omissions" not in result.outcome
    assert "omissions" not in manifest(dump)


def test_an_import_reports_what_it_skipped(server, tmp_path):
    file = tmp_path / "shop.sql"
    file.write_text(
        "CREATE DATABASE shop; USE shop; CREATE TABLE t (n INT);"
        "CREATE TABLE odd (s TEXT COLLATE no_such_collation); GRANT SELECT ON shop.* TO nobody;"
    )
    result = headroom("import", server, "-i", file, "--skip-unsupported").succeeded()
    assert lacks(result.outcome["omissions"]) == {
        ("table", "shop.odd"),
        ("statements", "accounts and grants"),
    }


def test_a_dump_that_needs_an_unknown_feature_is_refused(mariadb, dump):
    samples.shop(mariadb)
    headroom("dump", mariadb, "-B", "shop", "-o", dump).succeeded()
    later = manifest(dump) | {"requiredFeatures": ["teleportation"]}
    (dump / "manifest.json").write_text(json.dumps(later))
    result = headroom("import", mariadb, "-i", dump, "--rename", "shop=copy")
    result.failed("UnsupportedDump", "teleportation", "upgrade")
    assert not mariadb.query("SHOW DATABASES LIKE 'copy'")
