"""Cursor cannot be installed in CI. These payloads and reply fields follow its documentation."""

import json
import subprocess
import uuid

import pytest

from cognee_memd.hosts.config.installation import Installation
from cognee_memd.install import connections
from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.hosts import scenario

REPLY_FIELDS = {
    "sessionStart": {"additional_context": str, "env": dict},
    # Its additional_context is not documented, but reported by users of 3.20.17.
    "beforeSubmitPrompt": {"continue": bool, "user_message": str, "additional_context": str},
    "postToolUse": {"additional_context": str},
    "postToolUseFailure": {"additional_context": str},
    "preCompact": {"user_message": str},
    # `stop` may have a followup_message, which would start a turn that nobody asked for.
    **{event: {} for event in ("afterAgentResponse", "stop", "sessionEnd")},
}
EMAIL = "someone@example.invalid"


class Cursor:
    """Runs the commands in ~/.cursor/hooks.json as Cursor is documented to."""

    def __init__(self, home, also_claudes_hooks=False, appends=False):
        connections.plan_setup(Installation(home.env), ["cursor"]).apply()
        self.home, self.also_claudes_hooks, self.appends = home, also_claudes_hooks, appends
        self.hooks = json.loads((home.path / ".cursor/hooks.json").read_text())["hooks"]
        self.common = {
            "conversation_id": str(uuid.uuid4()),
            "cursor_version": "3.20.17",
            "workspace_roots": [str(home.project())],
            "user_email": EMAIL,
            "transcript_path": None,
        }

    def fire(self, event, **fields):
        payload = json.dumps({**self.common, "hook_event_name": event, **fields}).encode()
        if self.also_claudes_hooks:
            assert self.run(Installation(self.home.env).hook_line("claude-code"), payload) == b""
        [hook] = self.hooks[event]
        reply = json.loads(self.run(hook["command"], payload) or "{}")
        assert {name: type(value) for name, value in reply.items()}.items() <= (
            REPLY_FIELDS[event].items()
        )
        assert reply.get("continue", True)
        return reply.get("additional_context", "")

    def run(self, line, payload):
        if self.appends:  # as its CLI does
            line, payload = f"{line} <<'CURSOR_HOOK_EOF'\n{payload.decode()}\nCURSOR_HOOK_EOF", b""
        where = {"cwd": self.home.path / ".cursor", "env": self.home.env}
        return subprocess.check_output(line, shell=True, input=payload, **where)

    def prompt(self, text):
        self.common["generation_id"] = str(uuid.uuid4())
        return self.fire("beforeSubmitPrompt", prompt=text, attachments=[])

    def tool(self, name, arguments, event="postToolUse", **result):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}
        return self.fire(event, **call, **result)

    def shell(self, command, stdout="", code=0):
        output = json.dumps({"exitCode": code, "stdout": stdout})
        return self.tool("Shell", {"command": command}, tool_output=output)

    def read(self):
        return self.tool("Read", {"file_path": "checkout.py"}, tool_output="RETRIES = 3")

    def answer(self, text):
        self.fire("afterAgentResponse", text=text)
        self.fire("stop", status="completed", loop_count=0)


@pytest.fixture(params=["alone", "with Claude's hooks", "the CLI with Claude's hooks"])
def cursor(home, request):
    return Cursor(home, "Claude" in request.param, appends="CLI" in request.param)


def test_a_turn_is_stored_once_and_recalled_in_another_agent(home, cursor):
    edit = {"file_path": "checkout.py", "old_string": "RETRIES = 3", "new_string": "RETRIES = 2"}
    cursor.fire("sessionStart", is_background_agent=False, composer_mode="agent")
    cursor.prompt(DECISION)
    cursor.shell(scenario.FAILING, "FAILED test_checkout: 503 on attempt 3", code=1)
    cursor.shell("ls", "checkout.py")
    cursor.read()
    cursor.tool("Write", edit, tool_output="{}")
    cursor.tool("Shell", {"command": scenario.PASSING}, tool_output="1 passed")  # the older form
    cursor.answer(scenario.ANSWER)
    cursor.fire("sessionEnd", reason="user_close")

    wait_for(lambda: home.status()["syncs"]["final"] == 1)
    scenario.assert_stored(home, "cursor")
    assert home.files_holding(EMAIL) == []
    assert REASON in home.chat().prompt(QUESTION)


def test_recall_comes_with_the_prompt_and_with_the_first_call_that_is_no_file_read(home, cursor):
    home.chat().turn(DECISION)

    assert REASON in cursor.prompt(QUESTION)
    assert cursor.read() == ""
    assert REASON in cursor.shell("ls")
    assert cursor.shell("make") == ""


def test_a_failed_call_is_kept_and_can_carry_recall(home, cursor):
    home.chat().turn(DECISION)
    cursor.prompt(QUESTION)
    failure = {"error_message": "timed out", "failure_type": "timeout", "is_interrupt": False}

    assert REASON in cursor.tool("Shell", {"command": "make"}, "postToolUseFailure", **failure)
    assert home.query("SELECT input, output, ok FROM steps") == [("make", "timed out", 0)]


def test_recall_that_found_no_call_does_not_reach_the_next_turn(home, cursor):
    home.chat().turn(DECISION)
    cursor.prompt(QUESTION)
    cursor.answer("I do not know.")

    assert cursor.prompt("Run the tests.") == ""
    assert cursor.shell("make") == ""


def test_an_aborted_turn_keeps_its_prompt(home, cursor):
    cursor.prompt(DECISION)
    cursor.fire("stop", status="aborted", loop_count=0)
    assert home.query("SELECT prompt, closed FROM turns") == [(DECISION, 1)]


def test_the_anchor_comes_with_the_first_prompt_and_call_after_a_compaction(cursor):
    cursor.prompt(DECISION)
    cursor.answer("Understood.")
    cursor.fire("preCompact", trigger="auto", context_usage_percent=90)

    assert REASON in cursor.prompt("Carry on.")
    cursor.answer("Shall I build it?")
    assert cursor.prompt("Yes.") == ""
    assert REASON in cursor.shell("make")
