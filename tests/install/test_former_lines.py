"""The hook lines of release 0.2.0, which ran a compiled shim first, work without it."""

import json
import shlex
import subprocess
import sys

import pytest

from cognee_memd.hosts.config import installation
from cognee_memd.hosts.config.installation import Installation
from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, wait_for

FILES = (".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json")


@pytest.fixture
def set_up_formerly(installer, monkeypatch):
    todays_command = Installation.shim_command

    def former_command(*arguments):
        command = todays_command(*arguments)
        return f"{shlex.quote(str(CHECKOUT / 'build/hook'))} {command} || {command}"

    def set_up():
        with monkeypatch.context() as patch:
            patch.setattr(Installation, "shim_command", former_command)
            patch.setattr(installation, "never_failing", lambda command: f"{command} || true")
            installer.setup()

    return set_up


def run(home, line, payload):
    stdin = json.dumps(payload)
    done = subprocess.run(
        line, shell=True, input=stdin, env=home.env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_they_capture_and_recall(installer, home, set_up_formerly):
    set_up_formerly()
    settings = json.loads((home.path / FILES[0]).read_text())
    hook, chat = settings["hooks"]["Stop"][0]["hooks"][0]["command"], home.chat()

    run(home, hook, chat.payload("UserPromptSubmit", prompt=DECISION))
    run(home, hook, chat.payload("Stop", last_assistant_message="Done."))

    wait_for(lambda: home.call("search", query="checkout"))
    assert REASON in run(home, hook, home.chat().payload("UserPromptSubmit", prompt=QUESTION))
    assert "saved" in run(home, settings["statusLine"]["command"], {"session_id": chat.name})
    status = home.status()
    assert (status["shim"], status["shims_used"]) == ("python", {"claude-code": "python"})


def test_setup_shortens_them_but_keeps_what_codex_trusts(installer, set_up_formerly):
    def are_former():
        return ["build/hook" in (installer.home.path / name).read_text() for name in FILES]

    untouched = installer.snapshot()
    set_up_formerly()
    codex = (installer.home.path / FILES[1]).read_bytes()
    assert are_former() == [True, True, True]
    outdated = {each.fix.split()[-1]: "outdated" in each.message for each in installer.problems()}
    assert outdated == dict.fromkeys(["claude-code`", "copilot`", "cursor`", "gemini`"], True)

    installer.setup(trust=False)
    assert (are_former(), installer.problems()) == ([False, True, False], [])
    assert (installer.home.path / FILES[1]).read_bytes() == codex

    installer.setup(trust=True)
    assert (are_former(), installer.problems()) == ([False, False, False], [])

    installer.uninstall()
    assert installer.snapshot() == untouched


def test_setup_removes_the_binary_and_a_dry_run_does_not(cold_home, tmp_path):
    binary = tmp_path / "hook"
    binary.touch()
    program = (
        "import pathlib, sys; from cognee_memd.hosts.config.installation import Installation;"
        " Installation.stale_binary = pathlib.Path(sys.argv.pop());"
        " from cognee_memd.cli import main; main()"
    )
    for option, stays in (("--dry-run", True), ("--yes", False)):
        command = [sys.executable, "-c", program, "setup", option, binary]
        subprocess.run(command, env=cold_home.env, cwd=tmp_path, check=True, capture_output=True)
        assert binary.exists() == stays
