"""What `setup` asks and writes about servers."""

import os
import pty
import subprocess
import sys
from typing import get_args

import pytest

from cognee_memd.cli.server import server
from cognee_memd.cognee.api.failures import Kind
from cognee_memd.cognee.api.replies import Ability
from cognee_memd.settings import Launches
from tests.harness import DECISION
from tests.server.launching import server_status

OFFER = """
import sys
from cognee_memd.cli.long_term import offer_long_term_memory
from cognee_memd.base.errors import UserError
try:
    offer_long_term_memory("--yes" in sys.argv, "--dry-run" in sys.argv, sys.argv[1] or None)
except UserError as error:
    sys.exit(str(error))
"""


def offer(home, url="", *flags, typed="", env=None):
    """Run that part of `setup` alone, on a terminal."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    try:
        command = [sys.executable, "-c", OFFER, url, *flags]
        done = subprocess.run(
            command, env=home.env | (env or {}), stdin=terminal, capture_output=True, text=True
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def claude_on_path(tmp_path):
    (tmp_path / "claude").touch(0o755)
    return {"PATH": str(tmp_path), "EMBEDDING_MODEL": "own"}  # so that no test needs onnxruntime


@pytest.mark.parametrize(
    "before",
    [b"", b"# mine\nOTHER=1", b"\xef\xbb\xbfexport COGNEE_API_KEY=old\r\n# mine\r\nOTHER=1\r\n"],
    ids=["empty", "no-last-newline", "from-windows"],
)
def test_cloud_settings_are_written_for_the_owner_alone(home, fake, before):
    file, key = home.write_settings(before), fake.settings["COGNEE_API_KEY"]
    file.chmod(0o644)
    said = offer(home, f"{fake.url}/", "--yes", env={"COGNEE_API_KEY": key})
    saved = Launches(home.path).default()
    assert (saved.server, saved.api_key, saved.problems) == (fake.url, key, ())
    assert file.stat().st_mode & 0o777 == 0o600
    assert ("# mine\nOTHER=1\n" in file.read_text()) == bool(before)
    assert "ok: " in said and key not in said


def test_a_dry_run_a_missing_key_and_a_bad_url_write_nothing(cold_home, fake):
    assert "Would write" in offer(cold_home, fake.url, "--dry-run")
    assert "needs a key" in offer(cold_home, fake.url, "--yes")
    assert "not a plain URL" in offer(cold_home, "cognee.example", "--yes")
    assert not (cold_home.path / ".cognee").exists()


def test_yes_does_not_upload_history_but_an_answer_does(home, fake):
    home.chat().turn("Set the retries", DECISION)
    assert "They stay here" in offer(home, fake.url, "--yes", env=fake.settings)
    assert server_status(home)["local_only"] == 1
    assert "They are queued" in offer(home, typed="y\n")
    assert server_status(home)["local_only"] == 0


@pytest.mark.parametrize(("flags", "typed"), [(["--yes"], ""), ([], "\n")], ids=["yes", "enter"])
def test_the_observer_is_off_by_default(cold_home, claude_on_path, flags, typed):
    assert "subscription" in offer(cold_home, "", *flags, typed=typed, env=claude_on_path)
    assert Launches(cold_home.path).default().mode == "embedded"


def test_agreeing_turns_the_observer_on(home, fake, claude_on_path):
    already_running = {"COGNEE_LOCAL_API_URL": fake.url} | claude_on_path
    offer(home, typed="y\n", env=already_running | {"CLAUDE_CONFIG_DIR": "/accounts/work"})
    saved = Launches(home.path).default()
    assert (saved.mode, saved.observer) == ("local", True)
    assert saved.values["COGNEE_OBSERVER_CLAUDE"] == f"{claude_on_path['PATH']}/claude"
    assert saved.values["COGNEE_OBSERVER_CONFIG_DIR"] == "/accounts/work"


def test_a_user_of_cognees_plugin_is_told_that_its_graph_is_not_carried_over(home, fake):
    assert "not carried over" not in offer(home, "", "--dry-run")
    graph = home.path / ".cognee/system/databases/cognee_db"
    graph.parent.mkdir(parents=True)
    graph.write_text("theirs")
    assert ".cognee/system is not carried over" in offer(home, "", "--yes")
    assert "not carried over" in home.cli("server").stdout
    assert "not carried over" not in home.cli("server", env=fake.settings).stdout
    assert graph.read_text() == "theirs"


def test_the_help_names_every_state_and_all_that_a_server_may_lack():
    assert [name for name in get_args(Kind) + get_args(Ability) if name not in server.help] == []
