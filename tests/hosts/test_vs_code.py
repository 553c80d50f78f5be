"""VS Code cannot be run in CI. These payloads follow its documentation and its source."""

import json
import uuid
from datetime import UTC, datetime

import pytest

from cognee_memd.hosts.copilot.vs_code import HOST
from tests.harness import DECISION, QUESTION, REASON, context_of

STORAGE = "/home/user/.config/Code/User/workspaceStorage/0a1b/GitHub.copilot-chat"


class VsCode:
    def __init__(self, home, form):
        self.home, self.form, self.session = home, form, str(uuid.uuid4())

    def fire(self, event, **fields):
        payload = {"timestamp": datetime.now(UTC).isoformat(), "cwd": str(self.home.project())}
        if self.form == "camel case":
            payload |= {"hookEventName": event, "sessionId": self.session, **fields}
        else:
            payload |= {"hook_event_name": event, "session_id": self.session, **fields}
            payload["transcript_path"] = f"{STORAGE}/transcripts/{self.session}.jsonl"
        if self.form == "with Claude's hooks":
            assert self.home.hook(payload, "claude-code") == ""
        reply = self.home.hook(payload, "copilot")
        assert json.loads(reply or "{}").keys() <= {"systemMessage", "hookSpecificOutput"}
        self.notice = json.loads(reply or "{}").get("systemMessage", "")
        return context_of(reply)

    def tool(self, name, response="", **arguments):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}
        before = self.fire("PreToolUse", **call)
        return before + self.fire("PostToolUse", **call, tool_response=response)


@pytest.fixture(params=["snake case", "camel case", "with Claude's hooks"])
def editor(home, request):
    return VsCode(home, request.param)


def test_a_turn_is_stored_once_with_its_failure_and_edit(home, editor):
    path = str(home.project() / "checkout.py")
    editor.fire("SessionStart", source="new")
    assert "Cognee Memory Connected" in editor.notice
    editor.fire("UserPromptSubmit", prompt=DECISION)
    editor.tool("run_in_terminal", "1 failed\n\nCommand exited with code 1", command="pytest")
    editor.tool("read_file", "PASSWORD=hunter2", filePath=str(home.project() / ".env"))
    editor.tool("replace_string_in_file", filePath=path, oldString="N = 3", newString="N = 2")
    editor.tool("run_in_terminal", "1 passed", command="pytest")
    editor.fire("Stop", stop_hook_active=False)

    assert home.query("SELECT host FROM sessions") == [("copilot",)]
    assert home.query("SELECT prompt, closed FROM turns") == [(DECISION, 1)]
    assert home.query("SELECT input, output, ok FROM steps") == [
        ("pytest", "1 failed", 0),
        (f"{path}\n-N = 3\n+N = 2", "", 1),
        ("pytest", "1 passed", 1),
    ]
    assert home.problems() == []


def test_recall_comes_with_the_prompt_and_once_more_by_the_documented_way(home, editor):
    home.chat().turn(DECISION)

    assert REASON in editor.fire("UserPromptSubmit", prompt=QUESTION)
    assert editor.tool("run_in_terminal", command="make").count(REASON) == 1
    assert editor.tool("run_in_terminal", command="make") == ""


@pytest.mark.parametrize(
    ("tool", "arguments", "files", "change"),
    [
        ("create_file", {"filePath": "a", "content": "x"}, ["a"], "a\n+x"),
        ("editFiles", {"files": ["a", "b"]}, ["a", "b"], "a\nb"),
        ("apply_patch", {"input": "*** Update File: a\n@@\n-x\n+y\n"}, ["a"], "a\n-x\n+y"),
        (
            "multi_replace_string_in_file",
            {"replacements": [{"filePath": p, "oldString": "x", "newString": "y"} for p in "ab"]},
            ["a", "b"],
            "a\n-x\n+y\nb\n-x\n+y",
        ),
    ],
)
def test_each_way_to_edit_names_its_files(tool, arguments, files, change):
    call = {"tool_name": tool, "tool_input": arguments}
    step = HOST.parse({"hook_event_name": "PostToolUse", "session_id": "a", **call}).step

    assert (step.action, step.files, step.input) == ("edit", files, change)
