"""Every line that an agent hands to a shell, under each shell and each way to pass the payload."""

import json
import shutil
import subprocess
import sys

import pytest

from cognee_memd.hosts import configs
from cognee_memd.hosts.config.installation import Installation
from tests.harness import CHECKOUT, DECISION, wait_for

PROMPT = f'{DECISION} It\'s `$(not a command)` \\ "here".'
PROMPTS = {
    "claude-code": {"hook_event_name": "UserPromptSubmit"},
    "codex": {"hook_event_name": "UserPromptSubmit"},
    "copilot": {"hook_event_name": "UserPromptSubmit"},
    "cursor": {"hook_event_name": "beforeSubmitPrompt"},
    "gemini": {"hook_event_name": "BeforeAgent"},
    "plugin": {"hook_event_name": "UserPromptSubmit"},
    "status line": {},
}


@pytest.fixture(params=["sh", "bash", "zsh"])
def shell(request):
    return shutil.which(request.param) or pytest.skip(f"{request.param} is not installed")


def lines(home, appended):
    installation = Installation(home.env)
    agents = {name: config(installation) for name, config in configs().items()}
    found = {name: agent.hook_line for name, agent in agents.items() if agent.runs_hook_line}
    plugin = json.loads((CHECKOUT / "shims/.claude-plugin/plugin.json").read_text())
    hooks = [group["hooks"][0] for groups in plugin["hooks"].values() for group in groups]
    [found["plugin"]] = {hook["command"] for hook in hooks}
    found["status line"] = agents["claude-code"].status_line.fields["command"]
    if appended:
        del found["codex"]  # no other agent runs its hooks, and a new line would lose its trust
    return found


def run(home, shell, line, payload, appended, plugin=CHECKOUT / "shims", under=()):
    stdin = json.dumps(payload)
    if appended:
        line, stdin = f"{line} <<'END'\n{stdin}\nEND", ""
    env = home.env | {"CLAUDE_PLUGIN_ROOT": str(plugin)}
    command = [*under, shell, "-c", line]
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("appended", [False, True], ids=["stdin", "here-document"])
def test_each_line_gets_its_payload(home, shell, appended):
    found, root = lines(home, appended), str(home.project())
    status_line = found.pop("status line")
    for name, line in found.items():
        chat = {"session_id": name, "conversation_id": name, "cwd": root, "workspace_roots": [root]}
        run(home, shell, line, PROMPTS[name] | chat | {"prompt": PROMPT}, appended)

    stored = "SELECT name, prompt FROM turns JOIN sessions ON sessions.seq = turns.session"
    wait_for(lambda: len(home.query(stored)) == len(found))
    assert dict(home.query(stored)) == dict.fromkeys(found, PROMPT)
    assert "saved" in run(home, shell, status_line, {"session_id": "cursor"}, appended)


@pytest.mark.parametrize("appended", [False, True], ids=["stdin", "here-document"])
@pytest.mark.parametrize("gone", ["python", "shim"])
def test_each_line_is_silent_once_the_checkout_is_gone(
    cold_home, monkeypatch, shell, appended, gone
):
    missing = cold_home.path / "it's gone"
    monkeypatch.setattr(Installation, gone, missing)
    for line in lines(cold_home, appended).values():
        assert run(cold_home, shell, line, {}, appended, plugin=missing) == ""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("strace"), reason="needs strace")
def test_a_line_starts_no_process_but_python(home, shell, tmp_path):
    trace = tmp_path / "trace"
    under = [shutil.which("strace"), "-f", "-qq", "-e", "trace=process", "-o", trace]
    line = Installation(home.env).hook_line("claude-code")

    run(home, shell, line, home.chat().payload("Stop"), False, under=under)

    assert len({call.split()[0] for call in trace.read_text().splitlines()}) == 2
