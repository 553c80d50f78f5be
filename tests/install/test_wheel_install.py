"""A wheel keeps the shims outside the package, where their path survives an upgrade."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, wait_for

pytestmark = [pytest.mark.release, pytest.mark.timeout(600)]


def test_hook_lines_and_the_plugin_use_the_installed_shim(cold_home, tmp_path):
    home, tool = cold_home, tmp_path / "tool"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tool], check=True)
    install = [sys.executable, "-m", "pip", "--python", tool / "bin/python", "install", "--quiet"]
    subprocess.run([*install, "--no-deps", CHECKOUT], check=True)
    [packages] = tool.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    setup = [tool / "bin/cognee-memd", "setup", "--yes", "--host", "claude-code"]
    subprocess.run(setup, env=home.env, check=True, capture_output=True)
    plugin = shutil.copy(CHECKOUT / "shims/claude-plugin.sh", tmp_path)

    def run(command, payload):
        stdin = json.dumps(payload)
        return subprocess.check_output(command, shell=True, input=stdin, env=home.env, text=True)

    settings = json.loads((home.path / ".claude/settings.json").read_text())
    line = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
    shim = tool / "share/cognee-memd/shims/hook.py"
    assert line == f"{{ {tool}/bin/python -IS {shim} claude-code 2>/dev/null || true; }}"
    [wheel] = packages.glob("cognee_memd-*/WHEEL")
    assert "Tag: py3-none-any" in wheel.read_text()
    assert "Root-Is-Purelib: true" in wheel.read_text()

    def ask():
        return run(f"sh {plugin} hook", home.chat().payload("UserPromptSubmit", prompt=QUESTION))

    first = home.chat()
    run(line, first.payload("UserPromptSubmit", prompt=DECISION))
    home.wait_until_up()
    run(line, first.payload("Stop", last_assistant_message="Done."))
    wait_for(lambda: home.call("search", query=QUESTION))
    wait_for(lambda: REASON in ask())
    assert (home.status()["shim"], home.status()["shims_used"]) == (
        "python",
        {"claude-code": "python"},
    )
