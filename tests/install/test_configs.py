"""Setup and uninstall over the files that users really have."""

import json
import os
import subprocess
import tomllib
from itertools import chain

import pytest

from cognee_memd import __version__
from cognee_memd.hosts import HOSTS
from cognee_memd.install import connections
from tests.harness import CHECKOUT, DECISION, wait_for

THEIR_HOOKS = """\
{
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "say finished"}]}],
        "PreToolUse": []
    },
    "note": "caf\\u00e9 café"
}
"""
CONFIGS = {
    ".claude/settings.json": THEIR_HOOKS,
    ".claude.json": '{"numStartups":3,"mcpServers":{}}',
    ".codex/hooks.json": THEIR_HOOKS,
    ".codex/config.toml": '# mine\nmodel = "x"  # why\n\n[mcp_servers.d]\ncommand = "d"\n# end\n',
    ".cursor/hooks.json": (
        '{\n\t"version": 1,\n\t// mine\n\t"hooks": {"stop": [{"command": "a"},]}, /* end */\n}'
    ),
    ".cursor/mcp.json": "",
    ".copilot/mcp-config.json": '{\n  // mine\n  "mcpServers": {"d": {"command": "d"}}\n}\n',
    ".gemini/settings.json": THEIR_HOOKS.replace('"Stop"', '// mine\n        "AfterAgent"'),
    ".config/opencode/opencode.jsonc": '{\n  // mine\n  "plugin": ["other"]\n}\n',
}
SAVED_AS = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
}


def load(path):
    return json.loads(path.read_text("utf-8-sig"))


def test_in_an_empty_home_uninstall_leaves_nothing(installer):
    installer.setup()
    assert connections.wired_agents(installer.installation) == list(HOSTS)
    installer.uninstall()
    assert installer.snapshot() == {}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("linked", [False, True], ids=["files", "symlinks"])
def test_setup_twice_then_uninstall_restores_every_byte(installer, form, linked):
    for name, text in CONFIGS.items():
        path = installer.write(name, SAVED_AS[form](text))
        path.chmod(0o640)
        if linked:
            path.symlink_to(path.rename(installer.write(f"dotfiles/{name}", "")))
    original = installer.snapshot()

    assert not installer.setup().errors
    wired = installer.snapshot()
    assert not installer.setup().changes
    assert installer.snapshot() == wired
    ignored_by_codex = ["hooks-disabled"] * (form == "BOM")
    assert [problem.code for problem in installer.problems()] == ignored_by_codex
    assert all(wired[path][0] == mode for path, (mode, _) in original.items())
    theirs, ours = load(installer.home.path / ".claude/settings.json")["hooks"]["Stop"]
    assert theirs["hooks"][0]["command"] == "say finished"
    assert "hook.py claude-code" in ours["hooks"][0]["command"]

    assert not installer.uninstall().errors
    assert installer.snapshot() == original


def test_what_the_user_changed_since_setup_stays(installer):
    installer.setup()
    settings, cursor, config = (
        installer.home.path / name
        for name in (".claude/settings.json", ".cursor/hooks.json", ".codex/config.toml")
    )
    settings.write_text(json.dumps({**load(settings), "model": "opus"}))
    hooks = load(cursor)
    hooks["hooks"]["stop"].append({"command": "mine"})
    cursor.write_text(json.dumps(hooks))
    config.write_text(config.read_text() + "\n# mine\n[tui]\nx = 1\n")

    installer.uninstall()

    assert load(settings) == {"model": "opus"}
    assert load(cursor) == {"version": 1, "hooks": {"stop": [{"command": "mine"}]}}
    assert config.read_text().strip() == "# mine\n[tui]\nx = 1"


def test_a_version_that_cursors_file_lacked_goes_again(installer):
    original = '{"hooks": {"stop": [{"command": "mine"}]}}'
    path = installer.write(".cursor/hooks.json", original)
    installer.setup("cursor")
    assert load(path)["version"] == 1
    installer.uninstall()
    assert path.read_text() == original


def test_uninstall_works_after_the_state_folder_was_deleted(installer):
    installer.setup()
    (installer.home.state.path / "setup.json").unlink()

    installer.uninstall()

    assert load(installer.home.path / ".claude/settings.json") == {}
    assert connections.wired_agents(installer.installation) == []


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        (".claude/settings.json", '{\n  "a": 1\n  "b": 2\n}', 3),
        (".claude/settings.json", "{\n  // Claude Code refuses comments too\n}", 2),
        (".claude/settings.json", '{\n  "hooks": []\n}', 2),
        (".claude/settings.json", '{"hooks": {\n"Stop": "x"}}', 2),
        (".claude/settings.json", b'{\n"name": "caf\xe9"}', 2),
        (".claude/settings.json", "{}".encode("utf-16"), 1),
        (".claude.json", "\n[]", 2),
        (".codex/hooks.json", '{"hooks": {', 1),
        (".codex/config.toml", 'a = 1\nmodel = "x\n', 2),
        (".codex/config.toml", "a = 1\nb = [", 2),
        (".cursor/hooks.json", "/* one\ntwo */\n{,}", 3),
    ],
)
def test_a_config_that_does_not_parse_is_left_alone_and_named(installer, name, text, line):
    path = installer.write(name, text)
    original = path.read_bytes()

    [error] = installer.setup().errors.values()
    [problem] = [each for each in installer.problems() if each.code == "config-unreadable"]
    installer.uninstall()

    assert str(path) in error.cause
    assert f"line {line}" in error.cause
    assert problem.message == error.cause
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("name", "text", "mode", "cause"),
    [
        (".codex/config.toml", 'mcp_servers = { a = { command = "a" } }\n', 0o600, "inline table"),
        (".claude/settings.json", "{}", 0o444, "read-only"),
        (".claude/settings.json", "[" * 100_000, 0o600, "nested too deeply"),
    ],
    ids=["inline", "read-only", "deep"],
)
def test_a_config_that_cannot_be_edited_is_left_alone(installer, name, text, mode, cause):
    path = installer.write(name, text)
    path.chmod(mode)
    assert cause in installer.setup().errors[path].cause
    assert path.read_text() == text


def test_the_users_own_skill_and_status_line_stay(installer):
    skill = installer.write(".claude/skills/cognee-search/SKILL.md", "mine")
    line = {"type": "command", "command": "~/bin/line"}
    settings = installer.write(".claude/settings.json", json.dumps({"statusLine": line}))

    [note] = installer.setup().notes
    assert (skill.read_text(), load(settings)["statusLine"]) == ("mine", line)

    line["command"] = "~/bin/line; " + note.partition("input to: ")[2]
    settings.write_text(json.dumps({**load(settings), "statusLine": line}))
    assert installer.setup().notes == []
    installer.uninstall()
    assert (skill.read_text(), load(settings)) == ("mine", {"statusLine": line})


def test_no_copy_of_a_config_is_kept(installer):
    key = "sk-" + "x1" * 20
    installer.write(".claude/settings.json", json.dumps({"env": {"ANTHROPIC_API_KEY": key}}))
    installer.setup()
    assert installer.home.files_holding(key) == []


def test_the_agents_own_folder_variables_are_followed(installer):
    home = installer.home
    folders = {"CLAUDE_CONFIG_DIR": "c", "CODEX_HOME": "x", "XDG_CONFIG_HOME": "g"}
    home.env |= {name: str(home.path / folder) for name, folder in folders.items()}

    installer.setup("claude-code", "codex", "opencode")

    for name in ("c/settings.json", "c/.claude.json", "x/hooks.json", "g/opencode/plugins"):
        assert (home.path / name).exists()
    assert not {".claude", ".codex", ".config"} & set(os.listdir(home.path))


def test_a_state_folder_chosen_at_setup_reaches_hooks_status_line_and_mcp(installer):
    home = installer.home
    plain_env = dict(home.env)
    home.env["COGNEE_MEMD_HOME"] = str(home.path / "it's $my `state`")
    home.start()
    installer.setup()
    settings = load(home.path / ".claude/settings.json")

    def run(command, payload):
        stdin = json.dumps(payload).encode()
        return subprocess.check_output(command, shell=True, input=stdin, env=plain_env).decode()

    chat = home.chat()
    hook = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
    run(hook, chat.payload("UserPromptSubmit", prompt=DECISION))
    run(hook, chat.payload("Stop", last_assistant_message="Done."))

    wait_for(lambda: home.status()["stored"]["turns"] == 1)
    line = run(settings["statusLine"]["command"], {"session_id": chat.name})
    assert line == "cognee: agent_sessions · embedded · 0 recalled · 1 saved"
    wanted = {"COGNEE_MEMD_HOME": str(home.state.path)}
    assert load(home.path / ".claude.json")["mcpServers"]["cognee-memd"]["env"] == wanted
    config = tomllib.loads((home.path / ".codex/config.toml").read_text())
    assert config["mcp_servers"]["cognee-memd"]["env"] == wanted


def test_going_back_to_the_default_state_folder_leaves_no_trace_of_the_other(installer):
    installer.home.env["COGNEE_MEMD_HOME"] = "elsewhere"
    installer.setup()
    del installer.home.env["COGNEE_MEMD_HOME"]
    installer.setup()

    files = [(path, content) for path, (_, content) in installer.snapshot().items()]
    assert not [
        path
        for path, content in files
        if b"/elsewhere" in bytes(content or b"") and path.name != "setup.json"
    ]


def test_the_plugin_has_the_events_and_version_that_setup_has(installer):
    installer.setup("claude-code")
    plugin = load(CHECKOUT / "shims/.claude-plugin/plugin.json")
    ours = load(installer.home.path / ".claude/settings.json")["hooks"]
    for group in chain(*plugin["hooks"].values(), *ours.values()):
        assert group["hooks"][0].pop("command").endswith("|| true; }")
        assert 3 <= group["hooks"][0]["timeout"] <= 5  # seconds
    assert (plugin["hooks"], plugin["version"]) == (ours, __version__)


@pytest.mark.parametrize(
    "file", [".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json"]
)
def test_every_hook_has_a_timeout_in_seconds(installer, file):
    installer.setup("claude-code", "codex", "cursor")
    events = load(installer.home.path / file)["hooks"]
    hooks = [hook for entry in chain(*events.values()) for hook in entry.get("hooks", [entry])]

    assert {hook["timeout"] for hook in hooks} == {3, 5}


def test_the_handoff_and_standup_skills_come_and_go(installer):
    home = installer.write(".claude/settings.json", "{}").parent
    skills = [home / f"skills/cognee-{name}/SKILL.md" for name in ("handoff", "standup")]
    installer.setup()
    assert all("timeline --since" in skill.read_text() for skill in skills)
    installer.uninstall()
    assert not any(skill.parent.exists() for skill in skills)
