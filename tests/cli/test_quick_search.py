"""`search` has a quick way for the usual case. It must print what the full command prints."""

import os
import pty
import subprocess
import sys

import pytest

from tests.harness import DECISION

QUICK = "from cognee_memd.cli import main; main()"
FULL = "from cognee_memd.cli.group import cli; cli(prog_name='cognee-memd')"
SLOW_TO_LOAD = {"click", "msgspec", "typing", "pathlib", "dataclasses", "subprocess", "socket"}


def search(home, program, *arguments, env=None, stdout=subprocess.PIPE):
    command = [sys.executable, "-c", program, "search", *arguments]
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


def test_it_loads_nothing_slow(home):
    program = f"{QUICK}; import sys; print(*sys.modules, file=sys.stderr)"
    _, printed, loaded = search(home, program, "checkout", "--limit", "3", "--dataset", "other")

    assert b"elsewhere" in printed
    assert SLOW_TO_LOAD & set(loaded.decode().split()) == set()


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
def test_both_ways_print_the_same(home, arguments, env, shown):
    quick = search(home, QUICK, *arguments, env=env)

    assert quick == search(home, FULL, *arguments, env=env)
    assert shown in quick[1] + quick[2]


@pytest.mark.parametrize(("env", "bold"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_bold_headings_unless_it_wants_none(home, env, bold):
    screen, terminal = pty.openpty()
    search(home, QUICK, "checkout", env=env, stdout=terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)

    assert shown.startswith(b"\x1b[1m") == bold


def test_a_reader_that_has_gone_causes_no_traceback(home):
    reading, writing = os.pipe()
    os.close(reading)
    code, _, errors = search(home, QUICK, "checkout", stdout=writing)
    os.close(writing)

    assert (code, errors) == (1, b"")


def test_with_no_daemon_one_is_started(home):
    home.kill()

    assert DECISION.encode() in search(home, QUICK, "checkout")[1]
