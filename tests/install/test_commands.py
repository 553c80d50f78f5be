"""`setup`, `uninstall` and `doctor` as a user runs them."""

import json
import shutil
import subprocess

import pytest

from tests.harness import CHECKOUT, DECISION, QUESTION, REASON


def codes(problems):
    return sorted(problem.code for problem in problems)


def test_setup_connects_what_it_finds_and_uninstall_keeps_the_memories(installer):
    home = installer.home
    installer.write(".claude/settings.json", '{"model": "opus"}\n')
    installer.write("bin/opencode", "").chmod(0o700)
    home.env["PATH"] = str(home.path / "bin")
    chat, later = (home.chat(cwd=home.path) for _ in range(2))
    original = installer.snapshot()

    shown = home.cli("setup", "--dry-run").stdout
    assert "~/.claude/settings.json" in shown
    assert "hook.py claude-code" in shown
    assert installer.snapshot() == original
    assert not home.state.path.exists()

    assert REASON in home.cli("setup", "--yes").stdout
    report = home.json("doctor")
    assert (report["ok"], report["hosts"]) == (True, ["claude-code", "opencode"])
    assert home.status()["stored"]["turns"] == 0  # the self-check left nothing here
    chat.turn(DECISION)

    home.cli("uninstall")
    assert not home.state.daemon_lives()
    assert installer.snapshot() == original
    home.start()
    assert home.call("search", query=QUESTION)  # a first search can outlast a hook's deadline
    assert REASON in later.prompt(QUESTION)


@pytest.mark.parametrize(("answer", "said"), [("n\n", "nothing was changed"), ("", "--yes")])
def test_setup_changes_nothing_without_agreement(installer, answer, said):
    done = installer.home.cli("setup", "--host", "cursor", input=answer, check=False)
    assert (done.returncode, installer.snapshot()) == (1, {})
    assert said in done.stderr


def test_one_broken_config_fails_setup_but_not_the_other_agents(installer):
    broken = installer.write(".claude/settings.json", '{\n"a": }')
    (installer.home.path / ".cursor").mkdir()

    done = installer.home.cli("setup", "--yes", check=False)
    doctor = installer.home.cli("doctor", check=False)

    assert (done.returncode, doctor.returncode) == (1, 1)
    for output in (done.stderr, doctor.stdout):
        assert f"{broken} was left alone: Expecting value (at line 2, column 6)" in output
    assert "agents    Cursor\n" in doctor.stdout


def test_doctor_reports_the_daemons_problems_with_their_fix(cold_home):
    cold_home.write_settings("COGNEE_CAPTURE=perhaps\n")
    [problem] = cold_home.json("doctor", check=False)["problems"]
    assert (problem["code"], problem["fix"]) == ("capture-rule", "set it to true or false")


def test_doctor_tells_an_agent_that_was_left_out_from_one_installed_since(installer):
    (installer.home.path / ".cursor").mkdir()
    installer.setup("claude-code")
    assert installer.problems() == []

    (installer.home.path / ".codex").mkdir()
    [problem] = installer.problems()
    assert (problem.code, problem.fix) == ("not-wired", "run `cognee-memd setup --host codex`")


def test_doctor_names_the_hooks_that_an_older_setup_did_not_install(installer):
    installer.setup("claude-code")
    file = installer.home.path / ".claude/settings.json"
    settings = json.loads(file.read_text())
    del settings["hooks"]["MessageDisplay"], settings["hooks"]["Interrupt"]
    file.write_text(json.dumps(settings))

    [problem] = installer.problems()
    assert "fewer hooks" in problem.message
    assert problem.message.endswith("lacks MessageDisplay, Interrupt")
    installer.setup("claude-code")
    assert installer.problems() == []
    [group] = json.loads(file.read_text())["hooks"]["MessageDisplay"]
    assert group["hooks"][0]["async"] is True


def test_doctor_names_the_hooks_that_an_older_copy_of_the_plugin_lacks(installer):
    claude, name = installer.home.path / ".claude", "cognee-memory@cognee-memd"
    copy = claude / "plugins/cache/old"
    shutil.copytree(CHECKOUT / "shims/.claude-plugin", copy / ".claude-plugin")
    installed = {"plugins": {name: [{"installPath": str(copy)}]}}
    (claude / "plugins/installed_plugins.json").write_text(json.dumps(installed))
    (claude / "settings.json").write_text(json.dumps({"enabledPlugins": {name: True}}))
    installer.setup("claude-code")
    assert installer.problems() == []

    manifest = copy / ".claude-plugin/plugin.json"
    manifest.write_text(manifest.read_text().replace("SubagentStop", "Notification"))
    [problem] = installer.problems()
    assert problem.message.endswith("lacks SubagentStop")
    assert problem.fix == f"run `claude plugin update {name}`"


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        (".claude/settings.json", "/shims/hook.py", "/gone/shims/hook.py", "stale-wiring"),
        (".claude/settings.json", '"SessionEnd"', '"Notification"', "stale-wiring"),
        (".claude.json", '"cognee-memd"', '"other"', "stale-wiring"),
        (".config/opencode/plugins/cognee-memd.js", "/shims/", "/gone/", "stale-wiring"),
        (".claude/settings.json", "{", '{"disableAllHooks": true,', "hooks-disabled"),
        (".codex/config.toml", "sha256:", "sha256:0", "hooks-untrusted"),
        (".codex/config.toml", "trusted_hash", "enabled = false\ntrusted_hash", "hooks-disabled"),
        (
            ".codex/config.toml",
            "[",
            '[plugins."cognee@cognee"]\nenabled = true\n[',
            "double-wiring",
        ),
        (
            ".cursor/hooks.json",
            '"stop": [',
            '"stop": [{"command": "run-cursor-hook a"},',
            "double-wiring",
        ),
        (
            ".claude/settings.json",
            "{",
            '{"enabledPlugins": {"cognee-memory@cognee": true},',
            "double-wiring",
        ),
        (
            ".config/opencode/opencode.json",
            "{}",
            '{"plugin": ["@cognee/cognee-opencode"]}',
            "double-wiring",
        ),
    ],
)
def test_doctor_spots_faulty_wiring_and_setup_repairs_its_own(installer, name, old, new, code):
    installer.write(".config/opencode/opencode.json", "{}")
    installer.setup()
    installer.write(name, (installer.home.path / name).read_text().replace(old, new, 1))
    assert codes(installer.problems()) == [code]

    installer.setup()
    is_the_users_choice = code in ("double-wiring", "hooks-disabled")
    assert codes(installer.problems()) == [code] * is_the_users_choice


@pytest.mark.parametrize("chosen", [{}, {"autoMemoryEnabled": True}, {"autoMemoryEnabled": False}])
@pytest.mark.parametrize("ending", ["opt out", "embedded", "uninstall"])
def test_cloud_mode_turns_auto_memory_off_unless_the_user_chose(installer, chosen, ending):
    path = installer.write(".claude/settings.json", json.dumps(chosen))
    cloud = "COGNEE_BASE_URL=http://localhost:9\nCOGNEE_STATUSLINE=false\n"
    installer.home.write_settings(cloud)

    installer.setup("claude-code")
    settings = json.loads(path.read_text())
    assert settings["autoMemoryEnabled"] is chosen.get("autoMemoryEnabled", False)
    assert "statusLine" not in settings

    later = {"opt out": "COGNEE_DISABLE_AUTO_MEMORY=false", "embedded": "COGNEE_BACKEND=embedded"}
    installer.home.write_settings(cloud + later.get(ending, ""))
    (installer.uninstall if ending == "uninstall" else installer.setup)("claude-code")
    assert json.loads(path.read_text()).get("autoMemoryEnabled") is chosen.get("autoMemoryEnabled")


@pytest.mark.parametrize(("event", "told"), [("SessionStart", True), ("Stop", False)])
def test_the_plugin_says_once_a_session_that_the_program_is_missing(cold_home, event, told):
    launcher = shutil.copy(CHECKOUT / "shims/claude-plugin.sh", cold_home.path)
    payload = json.dumps({"hook_event_name": event})
    command = ["sh", launcher, "hook"]

    stdout = subprocess.check_output(command, input=payload, env=cold_home.env, text=True)

    assert (
        "install the cognee-memd" in json.loads(stdout or "{}").get("systemMessage", "")
    ) == told
