"""A resource means the same however it was saved, or is refused with the cause."""

import json

import pytest
import yaml

from support.headroom import headroom

RESOURCE = """# Größe
apiVersion: headroom.dev/v1alpha1
kind: Analyze
metadata:
  name: shop
spec:
  database:
    host: 127.0.0.1
    port: 3306
    user: root
  tables: [größe.*]
  threads: 2
"""
SAVED = {
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old-mac": lambda text: text.replace("\n", "\r").encode(),
    "indented": lambda text: ("  " + text.replace("\n", " \n  ")).encode(),
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    "kubectl-get": lambda text: f"---\n{text}status: {{phase: Failed}}".encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_means_the_same(server, tmp_path, form):
    server.execute("CREATE DATABASE größe", "CREATE TABLE größe.t (id INT)")
    file = tmp_path / "analyze.yaml"
    file.write_bytes(SAVED[form](RESOURCE.replace("3306", str(server.port))))
    planned = headroom("plan", None, "-f", file, "--log-format", "json").succeeded()
    assert planned.events[-1]["plan"]["threads"] <= 2
    done = headroom("run", None, "-f", file, env=server.env).succeeded()
    assert [table["table"] for table in done.outcome["tables"]] == ["größe.t"]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (RESOURCE.encode("cp1252"), "line 11: the text is not valid UTF-8"),
        (f"```yaml\n{RESOURCE}```\n".encode(), "line 1 is a Markdown fence"),
        (RESOURCE.replace("  name", "\tname").encode(), "line 5 is indented with a tab"),
        (RESOURCE.replace("kind: ", "kind:\xa0").encode(), "line 3 has a no-break space"),
        (RESOURCE.replace("root", "root\xa0").encode(), "line 10: a name or a value has a no-"),
        (RESOURCE.replace("root", "“root”").encode(), "line 10: a value has curly quotes"),
        (RESOURCE.replace("  threads", "threads").encode(), 'resource has no field "threads"'),
    ],
    ids=["ansi", "fence", "tab", "no-break-key", "no-break-value", "curly-quotes", "lost-indent"],
)
def test_what_editors_and_web_pages_add_is_named(tmp_path, content, phrase):
    (tmp_path / "analyze.yaml").write_bytes(content)
    result = headroom("plan", None, "-f", tmp_path / "analyze.yaml")
    assert result.status == 2
    assert phrase in result.stderr
