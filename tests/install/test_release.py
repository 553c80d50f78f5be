"""A wheel and a git URL each install as a tool, and work with the checkout gone."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from cognee_memd import __version__
from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, wait_for

pytestmark = [pytest.mark.release, pytest.mark.timeout(900)]

SOURCES = ["daemon", "shims", "systemd", "launchd", "pyproject.toml", "README.md", "LICENSE"]


def uv(home, *arguments):
    """Only the installer sees the machine's variables, for its package index and certificates."""
    cache = {"UV_CACHE_DIR": str(CHECKOUT / ".cache/uv"), "UV_NATIVE_TLS": "1"}
    outside = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    env = outside | cache | {"HOME": str(home.path)}
    subprocess.run(
        [sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], env=env, check=True
    )


def install(home, source, version):
    checkout = home.project("checkout")
    for name in SOURCES:
        copy = shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy
        copy(CHECKOUT / name, checkout / name)
    for name in ("daemon/cognee_memd/__init__.py", "shims/hook.py"):
        (checkout / name).write_text((checkout / name).read_text().replace(__version__, version))
    if source == "wheel":
        uv(home, "build", "--wheel", "--python", sys.executable, checkout)
        [package] = (checkout / "dist").glob("*.whl")
    else:
        home.git(checkout, "add", "-A")
        home.git(checkout, "commit", "-q", "-m", version)
        package = f"git+{checkout.as_uri()}"
    pinned = ["--python", sys.executable, "--constraints", CHECKOUT / "constraints.txt"]
    uv(home, "tool", "install", "--reinstall-package", "cognee-memd", *pinned, package)
    shutil.rmtree(checkout)


# The real installation, of one small package in place of the server's 1.3 GB.
INSTALL_SERVER = """
import anyio, pathlib
from cognee_memd.cognee.local import environment
environment.REQUIREMENTS = pathlib.Path("small.txt").absolute()
environment.REQUIREMENTS.write_text("h11")
anyio.run(environment.install, pathlib.Path("server/env").absolute(), print)
"""


def test_a_tool_comes_without_uv_and_fetches_it_for_the_local_server(cold_home):
    home, server = cold_home, cold_home.path / "server"
    install(home, "wheel", __version__)
    tool = home.path / ".local/share/uv/tools/cognee-memd"
    assert not (tool / "bin/uv").exists()
    server.mkdir()
    env = os.environ | {"HOME": str(home.path), "PATH": str(tool / "bin")}

    subprocess.run([tool / "bin/python", "-c", INSTALL_SERVER], cwd=home.path, env=env, check=True)

    subprocess.run([server / "env/bin/python", "-c", "import h11"], check=True)
    assert [path.name for path in server.iterdir()] == ["env"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install_set_up_recall_and_upgrade(cold_home, source):
    home = cold_home
    install(home, source, __version__)
    setup = [home.path / ".local/bin/cognee-memd", "setup", "--yes", "--host", "claude-code"]
    assert REASON in subprocess.check_output(setup, env=home.env, text=True)
    settings = json.loads((home.path / ".claude/settings.json").read_text())
    line = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert str(CHECKOUT) not in line

    def fire(chat, event, **fields):
        stdin = json.dumps(chat.payload(event, **fields))
        return subprocess.check_output(line, shell=True, input=stdin, env=home.env, text=True)

    def is_recalled():
        return REASON in fire(home.chat(), "UserPromptSubmit", prompt=QUESTION)

    first = home.chat()
    fire(first, "UserPromptSubmit", prompt=DECISION)
    fire(first, "Stop", last_assistant_message="Done.")
    wait_for(is_recalled)

    install(home, source, "99.0.0")

    wait_for(is_recalled)
    assert home.status()["version"] == "99.0.0"
