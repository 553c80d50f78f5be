"""A container mounts the host's agent folders. Each side has a copy that the other cannot see."""

import errno
import json
import os
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest

from cognee_memd.hosts import HOSTS
from cognee_memd.hosts.codex.config import Codex
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.config.plan import Plan
from cognee_memd.install import connections
from tests.harness import DECISION, Home, wait_for
from tests.install.conftest import Installer

FOLDERS = (".claude", ".codex", ".copilot", ".cursor", ".gemini", ".config/opencode")


class Side(Installer):
    def __init__(self, home, mounted, monkeypatch):
        super().__init__(home)
        self.patch, self.environment = monkeypatch, home.path / "it's the venv"
        home.env["CLAUDE_CONFIG_DIR"] = str(home.path / ".claude")
        for name in FOLDERS:
            (mounted / name).mkdir(parents=True, exist_ok=True)
            (home.path / name).parent.mkdir(exist_ok=True)
            (home.path / name).symlink_to(mounted / name)

    @contextmanager
    def entered(self):
        self.environment.symlink_to(sys.prefix)
        with self.patch.context() as patch:
            patch.setattr(Installation, "python", self.environment / "bin/python")
            patch.setattr("platform.node", lambda: self.home.path.name)
            yield
        self.environment.unlink()

    def works(self):
        return connections.wired_agents(self.installation) == list(HOSTS) and not self.problems()


@pytest.fixture
def mounted(tmp_path):
    return tmp_path / "mounted"


@pytest.fixture
def sides(tmp_path, mounted, monkeypatch):
    state = {"COGNEE_MEMD_HOME": str(tmp_path / "the container's state")}
    with Home(tmp_path / "host") as host, Home(tmp_path / "container", **state) as container:
        yield Side(host, mounted, monkeypatch), Side(container, mounted, monkeypatch)


def set_up(*sides):
    for side in sides:
        with side.entered():
            plan = side.setup(service=False)
    return plan


def contents(folder):
    readers = {".json": json.loads, ".toml": tomllib.loads}
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: readers.get(path.suffix, str)(path.read_text()) for path in files}


def test_each_side_keeps_its_wiring_and_is_told_of_the_other(sides):
    host, container = sides
    [note] = set_up(host, container).notes

    assert f"{host.environment}/bin/python stay in Claude Code, Codex" in note
    for side in sides:
        with side.entered():
            assert side.works()
            assert not side.setup().changes


def test_each_side_reaches_its_own_daemon_once_by_hook_status_line_and_mcp(sides, mounted):
    set_up(*sides)
    settings = json.loads((mounted / ".claude/settings.json").read_text())
    server = json.loads((mounted / ".claude/.claude.json").read_text())["mcpServers"]["cognee-memd"]

    for side in sides:
        home, chat = side.home, side.home.chat()
        env = {"HOME": str(home.path), "PATH": os.defpath}

        def run(command, stdin, env=env):
            return subprocess.check_output(command, input=stdin, env=env, text=True)

        with side.entered():
            home.start()
            payload = json.dumps(chat.payload("UserPromptSubmit", prompt=DECISION))
            for group in settings["hooks"]["UserPromptSubmit"]:
                run(["sh", "-c", group["hooks"][0]["command"]], payload)
            assert wait_for(lambda h=home: h.query("SELECT prompt FROM turns")) == [(DECISION,)]
            assert run(["sh", "-c", settings["statusLine"]["command"]], payload).count("saved") == 1
            chat.answer("Done.")
            wait_for(lambda h=home: h.call("search", query="checkout"))
            said = run([server["command"], *server["args"]], MCP_SEARCH, env | server["env"])
            assert "overloaded" in said


MCP_SEARCH = "".join(
    json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}) + "\n"
    for id, (method, params) in enumerate(
        {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "clientInfo": {"name": "test", "version": "1"},
            },
            "tools/call": {"name": "search", "arguments": {"query": "checkout"}},
        }.items()
    )
)


@pytest.mark.parametrize("leaves", [0, 1], ids=["the first", "the second"])
def test_uninstall_on_one_side_leaves_the_other_whole(sides, mounted, leaves):
    leaving, staying = sides[leaves], sides[1 - leaves]
    set_up(*sides)

    with leaving.entered():
        assert "stay in" in leaving.uninstall().notes[0]
        assert connections.wired_agents(leaving.installation) == []
    assert "the venv" in str(contents(mounted))
    assert str(leaving.home.path) not in str(contents(mounted))
    with staying.entered():
        assert staying.works()
        assert not staying.setup(trust=False).changes
        staying.uninstall()
    assert "cognee" not in str(list(contents(mounted).values()))


def test_codex_still_trusts_the_side_that_stays_if_it_trusted_both(sides):
    host, container = sides
    set_up(host, container)
    with container.entered():  # as when the user agrees to Codex's own question
        plan = Plan(container.home.state)
        Codex(Installation(container.home.env, all_copies=True)).trust(plan)
        plan.apply()

    with host.entered():
        host.uninstall()
    with container.entered():
        assert container.works()


def test_uninstall_before_any_setup_of_its_own_touches_nothing(sides):
    host, container = sides
    set_up(host)
    with container.entered():
        assert not container.uninstall().changes
        assert {problem.code for problem in container.problems()} == {"not-wired"}


def test_the_entries_of_a_container_that_is_gone_can_be_removed(sides, mounted):
    host, container = sides
    set_up(container, host)

    host.home.cli("uninstall", "--all-copies")

    assert "cognee" not in str(list(contents(mounted).values()))


def test_a_shared_state_folder_does_not_make_the_other_side_a_former_copy(sides):
    host, container = sides
    container.home.env["COGNEE_MEMD_HOME"] = str(host.home.state.path)
    set_up(host, container)
    with host.entered():
        assert host.works()


@pytest.mark.parametrize("former", ["moved", "moved, and set up by an earlier release", "kept"])
def test_a_former_copy_on_this_machine_is_replaced_with_a_word(sides, mounted, former):
    host, _ = sides
    set_up(host)
    old, host.environment = host.environment, host.home.path / "new"
    if former == "kept":
        old.symlink_to(sys.prefix)
    if former != "moved":
        receipt = host.home.state.path / "setup.json"
        receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"pythons": {}}))

    [note] = set_up(host).notes

    assert f"{old}/bin/python, are replaced in Claude Code" in note
    assert "the venv" not in str(contents(mounted))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's files")
def test_what_a_containers_root_writes_belongs_to_the_folders_owner(sides, mounted):
    (mounted / ".claude/settings.json").write_text("{}")
    for path in mounted.rglob("*"):
        os.chown(path, 1234, 1235)

    set_up(sides[1])

    assert {(path.stat().st_uid, path.stat().st_gid) for path in mounted.rglob("*")} == {
        (1234, 1235)
    }


def test_a_file_that_is_mounted_by_itself_is_written_in_place(installer, monkeypatch):
    file, replace = installer.write(".claude.json", "{}"), os.replace

    def refusing(source, target):
        if Path(target) == file:
            raise OSError(errno.EBUSY, "Device or resource busy")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refusing)

    assert not installer.setup("claude-code").errors
    assert "cognee-memd" in json.loads(file.read_text())["mcpServers"]
