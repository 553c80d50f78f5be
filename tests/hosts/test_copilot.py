"""What is particular to Copilot CLI, from its recorded payloads with a field changed."""

import json

import pytest

from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.copilot.hooks import HOST
from cognee_memd.install import connections
from tests.harness import QUESTION, REASON
from tests.hosts.test_recorded_payloads import recorded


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
