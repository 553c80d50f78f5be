"""Replays what the real agents sent, so that the adapters are tested without them too."""

import json

import pytest

from cognee_memd.hosts import HOSTS
from cognee_memd.hosts.codex import hooks
from tests.hosts import scenario

# By event: whether the agent takes context in the reply. Any other output there is an error.
TAKES_CONTEXT = {"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"}
TAKES_CONTEXT_IN = {"claude-code": TAKES_CONTEXT | {"PostToolUseFailure"}, "codex": TAKES_CONTEXT}


def recorded(host, home="/home/user"):
    lines = (scenario.FIXTURES / f"{host}.jsonl").read_text().replace("/home/user", str(home))
    return [json.loads(line) for line in lines.splitlines()]


@pytest.mark.parametrize("host", ["claude-code", "codex", "opencode", "gemini", "copilot"])
def test_a_recorded_turn_is_stored_alike_from_every_agent(host, home):
    home.project()
    for payload in recorded(host, home.path):
        home.hook(payload, host)
    scenario.assert_stored(home, host)


@pytest.mark.parametrize("host", TAKES_CONTEXT_IN)
def test_context_goes_only_where_the_agent_accepts_it(host):
    adapter = HOSTS[host]
    for payload in recorded(host):
        name = payload["hook_event_name"]
        assert adapter.carries_context(adapter.parse(payload)) == (name in TAKES_CONTEXT_IN[host])
        assert adapter.reply(payload, "", "") is None
        assert adapter.reply(payload, "memory", "") == {
            "hookSpecificOutput": {"hookEventName": name, "additionalContext": "memory"}
        }
        assert adapter.reply(payload, "", "notice") == {"systemMessage": "notice"}


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        ("pytest", "=== 1 failed, 3 passed in 0.2s ===", True),
        ("pytest", "=== 4 passed in 0.2s ===", False),
        ("python app.py", "Traceback (most recent call last):\n  ...\nKeyError: 'a'", True),
        ("cargo test", "test result: ok. 3 passed; 0 failed; 0 ignored", False),
        ("cargo build", "error[E0308]: mismatched types", True),
        ("go test ./...", "--- FAIL: TestRetry (0.00s)\nFAIL", True),
        ("npm test", "npm error Missing script: test", True),
        ("npx tsc", "a.ts(3,1): error TS2304: Cannot find name 'b'.", True),
        ("gcc a.c", "a.c:3:5: error: expected ';'", True),
        ("make", "make: *** [Makefile:2: all] Error 1", True),
        ("make lint", "Found 0 errors.", False),
        ("./deploy", "/bin/bash: line 1: ./deploy: Permission denied", True),
        ("git push", "fatal: No configured push destination.", True),
        ("cat gone.py", "cat: gone.py: No such file or directory", True),
        ("cat server.log", "start\nERROR: disk full\nTraceback (most recent call last):", False),
        ("grep -n Error app.py", "3:ValueError: no", False),
    ],
)
def test_codex_gives_no_exit_code_so_the_output_tells_a_failure(command, output, failed):
    assert hooks.looks_failed(command, output) == failed
