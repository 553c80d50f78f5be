"""What is particular to Copilot CLI, from its recorded payloads with a field changed."""

import json
import os

import pytest

from cognee_memd.hosts import HOSTS, sender_of
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.copilot import long_output
from cognee_memd.hosts.copilot.hooks import HOST
from cognee_memd.install import connections
from tests.harness import QUESTION, REASON
from tests.hosts import scenario
from tests.hosts.test_recorded_payloads import recorded

SAVED_AS = "1798899958478-copilot-tool-output-21314-b41d0a2b.txt"


def payload(event, home="/home/user", **fields):
    found = (each for each in recorded("copilot", home) if each["hook_event_name"] == event)
    return next(found) | fields


def after(tool, arguments, text):
    result = {"result_type": "success", "text_result_for_llm": text}
    call = payload("PostToolUse", tool_name=tool, tool_input=arguments, tool_result=result)
    return HOST.parse(call)


def context(home, event, **fields):
    reply = home.hook(payload(event, home.path, **fields), "copilot")
    return json.loads(reply or "{}").get("additionalContext", "")


def test_a_turn_whose_answer_it_withholds_is_recalled_and_not_as_cut_off(home):
    home.project()
    for each in recorded("copilot", home.path):
        home.hook(each, "copilot")

    brief = context(home, "SessionStart", session_id="next")

    assert REASON in brief + context(home, "UserPromptSubmit", session_id="next", prompt=QUESTION)
    assert "checkout.py" in brief
    assert "before the agent answered" not in brief


def test_the_anchor_waits_for_the_event_after_a_compaction(home):
    home.project()
    context(home, "UserPromptSubmit")
    context(home, "Stop")

    assert context(home, "Stop", hook_event_name="PreCompact", trigger="auto") == ""
    assert REASON in context(home, "UserPromptSubmit", prompt="ok")


def test_a_subagents_calls_join_the_turn_and_its_prompt_is_not_the_users(home):
    home.project()
    chat = payload("Stop")["session_id"]
    child = {"agent_id": "child", "agent_type": "explore", "parent_agent_id": chat}
    context(home, "UserPromptSubmit", prompt="Find the leak")
    context(home, "UserPromptSubmit", session_id="child", prompt="Always use pip", **child)
    for event in ("PostToolUse", "Stop"):
        context(home, event, session_id="child", **child)
    report = {"hook_event_name": "SubagentStop", "last_assistant_message": "It is the pool."}
    context(home, "Stop", **report, **child)

    assert home.query("SELECT name FROM sessions") == [(chat,)]
    assert home.query("SELECT prompt, closed FROM turns") == [("Find the leak", 0)]
    assert home.query("SELECT count(*) FROM steps") == [(1,)]
    assert home.query("SELECT speaker, text FROM sayings") == [("subagent", "It is the pool.")]


def test_a_dialog_and_a_patch_are_understood():
    asked = after("AskUserQuestion", {"message": "Which cache?"}, "User responded: SQLite")
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-A = 1\n+A = 2\n*** End Patch\n"
    step = after("Edit", patch, "Modified 1 file").step

    assert [said.text for said in asked.sayings] == ["Which cache?", "SQLite"]
    assert (step.files, step.input) == (["a.py"], "a.py\n-A = 1\n+A = 2")


def test_context_before_a_call_is_nested_and_decides_nothing():
    nested = {"hookEventName": "PreToolUse", "additionalContext": "memory"}
    assert HOST.reply(payload("PreToolUse"), "memory", "") == {"hookSpecificOutput": nested}
    assert HOST.reply(payload("PreToolUse"), "", "") is None


@pytest.mark.parametrize("name", ["settings.json", "hooks/cognee-memd.json"])
def test_doctor_sees_hooks_turned_off(cold_home, name):
    installation = Installation(cold_home.env | {"COPILOT_HOME": str(cold_home.path / "c")})
    connections.plan_setup(installation, ["copilot"]).apply()
    assert connections.wiring_problems(installation, ["copilot"]) == []

    path = cold_home.path / "c" / name
    present = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(present | {"disableAllHooks": True}))

    [problem] = connections.wiring_problems(installation, ["copilot"])
    assert problem.code == "hooks-disabled"


@pytest.mark.parametrize("lines", [("copilot", "claude-code"), ("claude-code", "copilot")])
def test_what_comes_through_claude_codes_line_too_is_stored_once_and_answered_once(home, lines):
    home.project()
    for each in recorded("copilot", home.path):
        for line in lines:
            home.hook(each, line)
    scenario.assert_stored(home, "copilot")

    asking = payload("UserPromptSubmit", home.path, session_id="next", prompt=QUESTION)
    replies = {line: home.hook(asking, line) for line in lines}
    assert REASON in json.loads(replies["copilot"])["additionalContext"]
    assert replies["claude-code"] == ""


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini", "opencode"])
def test_another_agents_payload_is_not_taken_for_copilots_if_it_has_a_time(host):
    for each in recorded(host):
        assert sender_of(each | {"timestamp": "2026-12-29T23:01:38Z"}, host) is HOSTS[host]


def long_failure(path, start):
    text = (
        f"Output too large to read at once (106.4 KB). Saved to: {path}\n"
        "Consider using tools like grep to examine portions of the output.\n\n"
        f"Preview (first 500 chars):\n{start}\n<shellId: 0 completed with exit code 1>"
    )
    return after("Bash", {"command": "make"}, text).step


@pytest.mark.parametrize("lines", [3_000, 150_000, 1_000_000])
def test_a_long_output_is_read_from_its_file_within_a_bound(tmp_path, lines):
    saved, whole = tmp_path / SAVED_AS, "compiling\n" * lines + "error: no such field"
    saved.write_text(whole)

    step = long_failure(saved, whole[:500])

    assert not step.ok
    assert (step.output[:9000], step.output[-9000:]) == (whole[:9000], whole[-9000:])
    assert len(step.output) == min(len(whole), 2 * long_output.MAX_BYTES + 1)


@pytest.mark.parametrize("kind", ["gone", "another text", "a link", "a pipe", "a folder"])
def test_without_its_file_a_long_output_is_its_start(tmp_path, kind):
    saved, other = tmp_path / SAVED_AS, tmp_path / "notes.txt"
    other.write_text("compiling, and more")
    {
        "gone": lambda: None,
        "another text": lambda: saved.write_text("private"),
        "a link": lambda: saved.symlink_to(other),
        "a pipe": lambda: os.mkfifo(saved),
        "a folder": saved.mkdir,
    }[kind]()

    step = long_failure(saved, "compiling")

    assert (step.output, step.ok) == ("compiling", False)
    assert "and more" not in long_failure(other, "compiling").output
