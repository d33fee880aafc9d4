"""Help, suggestions and completion."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from support.environment import HEADROOM, ROOT
from support.headroom import headroom
from support.local_server import free_port
from support.processes import run, wait_until

COMMANDS = ["dump", "import", "analyze", "restore-test", "plan", "verify", "list", "inspect"]
COMMANDS += ["prune", "checkpoints", "run"]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_has_examples_that_it_takes(command):
    text = run([HEADROOM, "help", command])
    assert text == run([HEADROOM, command, "--help"])
    examples = re.findall(r"^  headroom (.*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        for flag in re.findall(r"(?<= )-[-\w]+", example):
            command_words = re.match(r"checkpoints \w+|\S+", example)
            assert command_words
            assert re.search(rf"(  |,){flag}\b", run([HEADROOM, "help", *command_words[0].split()]))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("dmup", "dump"), ("improt", "import"), ("Analyse", "analyze"), ("check", "checkpoints")],
)
def test_a_mistyped_command_gets_a_suggestion(typed, meant):
    for words in (typed, f"help {typed}"):
        result = headroom(words, None)
        assert (result.status, f"Did you mean {meant}?" in result.stderr) == (2, True)


def test_a_word_that_is_far_from_any_command_gets_none():
    result = headroom("xylophone", None)
    assert (result.status, result.stderr.splitlines()[0]) == (2, 'There is no command "xylophone".')


def test_restore_is_import(mariadb, tmp_path):
    (tmp_path / "t.sql").write_text("CREATE TABLE t (n INT); INSERT INTO t VALUES (7);")
    headroom("restore", mariadb, "-i", tmp_path / "t.sql", "-D", "copy").succeeded()
    assert mariadb.value("SELECT n FROM copy.t") == 7


def test_the_version_names_its_commit():
    version = run([HEADROOM, "version"])
    assert version == run([HEADROOM, "--version"])
    named = re.fullmatch(r"headroom [\d.]+(?: \((\w+)\))?\n", version)
    assert named and bool(named[1]) == (ROOT / ".git").exists()


def test_a_dump_does_not_go_to_a_folder_named_dash(tmp_path):
    result = headroom("dump", None, "-P", str(free_port()), "-o", "-", cwd=tmp_path)
    assert (result.status, "standard output" in result.stderr) == (2, True)
    assert not list(tmp_path.iterdir())


COMPLETIONS = {
    "headroom ana": "headroom analyze",
    "headroom checkpoints rem": "headroom checkpoints remove",
    "headroom checkpoints remove --fo": "headroom checkpoints remove --force",
    "headroom restore -h db --if-ex": "headroom restore -h db --if-exists",
    "headroom import --if-exists sw": "headroom import --if-exists swap",
    "headroom import --if-exists=tr": "headroom import --if-exists=truncate",
    "headroom import -i mon": "headroom import -i monday.sql",
    "headroom verify mon": "headroom verify monday.sql",
}
SHELLS = {
    "bash": (["bash", "--norc"], "source ./script"),
    "zsh": (["zsh", "-f"], "autoload compinit; compinit -u -D; source ./script"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes(shell, tmp_path):
    program, set_up = SHELLS[shell]
    (tmp_path / "script").write_text(run([HEADROOM, "completion", shell]))
    (tmp_path / "monday.sql").touch()
    lines = tmp_path / "lines"
    record = f'headroom() {{ echo headroom "$@" >>{shlex.quote(str(lines))}; }}'
    ours, theirs = pty.openpty()
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "vt100"}
    with subprocess.Popen(
        ["setsid", "--ctty", *program],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=tmp_path,
        env=env,
    ) as process:

        def has_ended():
            while select.select([ours], [], [], 0)[0]:
                os.read(ours, 4096)
            return process.poll() is not None

        keys = [set_up, record, *(f"{typed}\t" for typed in COMPLETIONS), "exit\n"]
        os.write(ours, "\n".join(keys).encode())
        try:
            wait_until(has_ended, "the shell to end", 30)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert lines.read_text().splitlines() == list(COMPLETIONS.values())
