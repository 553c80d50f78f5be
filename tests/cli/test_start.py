"""A command loads only what it needs, and prints to whatever it is given."""

import os
import pty
import subprocess
import sys

import pytest

from tests.harness import DECISION

LIGHT = {"base", "cli", "rpc"}
SLOW_TO_LOAD = {
    "anyio",
    "dataclasses",
    "hashlib",
    "msgspec",
    "psutil",
    "regex",
    "sqlite3",
    "subprocess",
}


def search(home, *arguments, env=None, stdout=subprocess.PIPE):
    command = [sys.executable, "-m", "cognee_memd", "search", *arguments]
    options = {"env": home.env | (env or {}), "cwd": home.project(), "stderr": subprocess.PIPE}
    done = subprocess.run(command, stdout=stdout, **options)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture
def home(home):
    home.call("remember", text=DECISION)
    old = home.call("remember", text="The walrus café opens at nine, because of the tide.")["id"]
    home.call("correct", id=old, text="At ten \x1b[2J")
    home.call("retire", id=old, retired=True)
    home.call("remember", text="Checkout is elsewhere", dataset="other")
    return home


@pytest.mark.parametrize(
    "command", ["search checkout", "why checkout", "decisions", "rules", "lessons"]
)
def test_it_loads_nothing_slow(cold_home, command):
    cold_home.cli("remember", DECISION)
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    program = [sys.executable, "-c", f"{listing}; from cognee_memd.cli import main; main()"]

    printed = subprocess.check_output(
        [*program, *command.split()], env=cold_home.env, cwd=cold_home.path, text=True
    )

    loaded = set(printed.splitlines()[-1].split())
    assert {name.split(".")[1] for name in loaded if name.startswith("cognee_memd.")} == LIGHT
    assert SLOW_TO_LOAD & loaded == set()


@pytest.mark.parametrize(
    ("arguments", "env", "shown"),
    [
        (["walrus", "café"], {}, b"Standing: retired"),
        (["walrus"], {"PYTHONIOENCODING": "ascii"}, "café".encode()),
        (["--limit", "1", "checkout", "--json"], {}, b'"score"'),
        (["checkout"], {"COGNEE_PLUGIN_DATASET": "other"}, b"elsewhere"),
        (["zebra"], {}, b"Nothing found"),
        (["checkout", "--limit", "1001"], {}, b"Invalid value"),
        (["checkout", "--dataset"], {}, b"requires an argument"),
        ([b"caf\xe9"], {}, b"not valid UTF-8"),
    ],
)
def test_what_search_prints(home, arguments, env, shown):
    _, printed, errors = search(home, *arguments, env=env)

    assert shown in printed + errors


@pytest.mark.parametrize(("env", "bold"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_bold_headings_unless_it_wants_none(home, env, bold):
    screen, terminal = pty.openpty()
    search(home, "checkout", env=env, stdout=terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)

    assert shown.startswith(b"\x1b[1m") == bold


def test_a_reader_that_has_gone_causes_no_traceback(home):
    reading, writing = os.pipe()
    os.close(reading)
    code, _, errors = search(home, "checkout", stdout=writing)
    os.close(writing)

    assert (code, errors) == (1, b"")


def test_with_no_daemon_one_is_started(home):
    home.kill()

    assert DECISION.encode() in search(home, "checkout")[1]
