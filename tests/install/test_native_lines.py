"""Hook lines with the native shim in front, and the way to them from the Python shim's."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from cognee_memd.base import package
from cognee_memd.cli.status import describe_shim
from cognee_memd.hosts.config import installation
from tests import native
from tests.harness import DECISION, QUESTION, REASON, SHIM, wait_for

FILES = (".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json")


@pytest.fixture
def shim(tmp_path, monkeypatch):
    """Where setup looks for the native shim, which is not built yet."""
    path = tmp_path / "it's built here"
    for module in (package, installation):
        monkeypatch.setattr(module, "native_shim", lambda: path)
    return path


def build(shim):
    shutil.copy(native.front()[0], shim)


def lines(installer):
    settings = json.loads((installer.home.path / FILES[0]).read_text())
    return settings["hooks"]["Stop"][0]["hooks"][0]["command"], settings["statusLine"]["command"]


def run(home, line, payload):
    stdin = json.dumps(payload)
    done = subprocess.run(
        line, shell=True, input=stdin, env=home.env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("fate", ["native", "deleted", "not executable"])
def test_the_lines_capture_and_recall_whatever_becomes_of_the_shim(installer, home, shim, fate):
    build(shim)
    installer.setup()
    hook, status = lines(installer)
    if fate == "deleted":
        shim.unlink()
    elif fate == "not executable":
        shim.chmod(0o600)
    chat = home.chat()

    run(home, hook, chat.payload("UserPromptSubmit", prompt=DECISION))
    run(home, hook, chat.payload("Stop", last_assistant_message="Done."))

    wait_for(lambda: home.call("search", query="checkout"))
    assert REASON in run(home, hook, home.chat().payload("UserPromptSubmit", prompt=QUESTION))
    assert "saved" in run(home, status, {"session_id": chat.name})
    assert home.status()["shims_used"] == {
        "claude-code": "native" if fate == "native" else "python"
    }
    assert installer.problems() == []


@pytest.mark.parametrize("gone", ["shim and script", "script", "python"])
def test_a_deleted_checkout_blocks_no_prompt(installer, shim, gone):
    build(shim)
    installer.setup()
    missing = installer.installation.python if gone == "python" else SHIM
    line = lines(installer)[0].replace(str(missing), str(installer.home.path / "gone"))
    if gone == "shim and script":
        shim.unlink()
    else:
        line = line.partition(" || ")[0]  # the native shim exits 0 by itself

    assert run(installer.home, line, installer.home.chat().payload("UserPromptSubmit")) == ""


def test_setup_moves_to_the_native_shim_but_keeps_what_codex_trusts(installer, shim):
    def go_through_it():
        texts = ((installer.home.path / name).read_text() for name in FILES)
        return ["built here" in text for text in texts]

    untouched = installer.snapshot()
    installer.setup()
    codex = Path(installer.home.path, FILES[1]).read_bytes()
    build(shim)
    assert (go_through_it(), installer.problems()) == ([False, False, False], [])

    installer.setup(trust=False)
    assert (go_through_it(), installer.problems()) == ([True, False, True], [])
    assert Path(installer.home.path, FILES[1]).read_bytes() == codex
    assert all("built here" in line for line in lines(installer))

    installer.setup(trust=True)
    assert (go_through_it(), installer.problems()) == ([True, True, True], [])
    assert not installer.setup(trust=False).changes

    installer.uninstall()
    assert installer.snapshot() == untouched


def test_status_says_which_shim_is_in_use():
    assert describe_shim("python", {}).startswith("Python shim")
    assert describe_shim("native", {"cursor": "native"}) == "native shim"
    assert "codex ran the Python one" in describe_shim("native", {"codex": "python"})
