"""The hook lines that release 0.1.0 installed work with today's daemon.

release-0.1.0/ holds the files that its setup wrote. Never edit them.
"""

import json
import re
import shlex
import subprocess
from pathlib import Path

from cognee_memd.hosts.config.installation import Installation
from cognee_memd.install import connections
from tests.harness import DECISION, QUESTION, REASON, SHIM, context_of, wait_for

RELEASED = Path(__file__).with_name("release-0.1.0")


def released_configs(home):
    text = (RELEASED / "configs.json").read_text()
    for mark, path in (("@PYTHON@", Installation(home.env).python), ("@SHIM@", SHIM)):
        text = text.replace(mark, json.dumps(shlex.quote(str(path)))[1:-1])
    return json.loads(text)


def test_its_hook_lines_capture_and_recall(home):
    def fire(file, chat, event, **fields):
        line = released_configs(home)[file]["hooks"][event][0]["hooks"][0]["command"]
        payload = json.dumps(home.chat(chat).payload(event, **fields))
        return subprocess.check_output(line, shell=True, input=payload, env=home.env, text=True)

    pid = home.status()["pid"]
    fire(".claude/settings.json", "first", "UserPromptSubmit", prompt=DECISION)
    fire(".claude/settings.json", "first", "Stop", last_assistant_message="Done.")
    wait_for(lambda: home.call("search", query="checkout"))

    reply = fire(".codex/hooks.json", "second", "UserPromptSubmit", prompt=QUESTION)

    assert REASON in context_of(reply)
    assert home.status()["pid"] == pid


def test_doctor_names_the_guards_hooks_that_it_lacks(cold_home):
    for name, config in released_configs(cold_home).items():
        (cold_home.path / name).parent.mkdir()
        (cold_home.path / name).write_text(json.dumps(config))

    problems = connections.wiring_problems(Installation(cold_home.env), ["claude-code", "codex"])

    assert "PreToolUse (Edit|MultiEdit|Write|Bash)" in str(problems)
    assert "PreToolUse (apply_patch)" in str(problems)


def test_setup_renews_its_lines_in_place_but_keeps_those_that_codex_trusts(cold_home):
    configs = released_configs(cold_home)
    for name, config in configs.items():
        (cold_home.path / name).parent.mkdir()
        (cold_home.path / name).write_text(json.dumps(config))
    installation, names = Installation(cold_home.env), ["claude-code", "codex", "cursor"]
    assert connections.wired_agents(installation) == names
    [problem] = connections.wiring_problems(installation, ["cursor"])
    assert problem.message.endswith("is outdated")

    connections.plan_setup(installation, names).apply()

    for name, config in configs.items():
        hooks = json.loads((cold_home.path / name).read_text())["hooks"]
        kept = {event: hooks[event][: len(old)] for event, old in config["hooks"].items()}
        in_braces = re.sub(r'(?<="command": ")(.*?true)"', r'{ \1; }"', json.dumps(config["hooks"]))
        assert kept == (config["hooks"] if "codex" in name else json.loads(in_braces))
    status_line = json.loads((cold_home.path / ".claude/settings.json").read_text())["statusLine"]
    assert status_line["command"] == installation.hook_line("claude-code-status")
    assert connections.wiring_problems(installation, ["claude-code", "cursor"]) == []
