"""Plays three sessions through the real shim and daemon, in a temporary home."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from cognee_memd.base.errors import UserError
from cognee_memd.hosts.config.installation import Installation

REASON = "a third attempt overloaded the test gateway"
DECISION = f"For this demo, we chose two checkout retries because {REASON}."
QUESTION = "Why did we set the checkout retry limit to two?"
RULE = "Never add a dependency without asking, because each one needs a security review."
TEST = {"command": "pytest tests/test_checkout.py"}
ERROR = "Exit code 1\nFAILED test_checkout - GatewayError: 503 overloaded on attempt 3"


class Shown(NamedTuple):
    notice: str  # to the user, once they have stated the rule
    brief: str  # to the next session, at its start
    handed: str  # with its question
    warned: str  # to a third, as it edits the line


def play() -> Shown:
    with tempfile.TemporaryDirectory(prefix="memd-demo-") as home:
        env = {"HOME": home, "PATH": os.defpath, "HF_HUB_OFFLINE": "1"}
        shop = Path(home, "shop")
        shop.mkdir()
        checkout = shop / "checkout.py"
        checkout.write_text("RETRIES = 2\n")
        edit = {
            "file_path": str(checkout),
            "old_string": "RETRIES = 3",
            "new_string": "RETRIES = 2",
        }

        def fire(session: str, event: str, **fields: object) -> bytes:
            payload = {"session_id": session, "cwd": str(shop), "hook_event_name": event, **fields}
            hook = ["/bin/sh", "-c", Installation(env).hook_line("claude-code")]
            return subprocess.check_output(hook, input=json.dumps(payload).encode(), env=env)

        def command(*arguments: str) -> None:
            program = [sys.executable, "-I", "-m", "cognee_memd", *arguments]
            subprocess.run(program, env=env, cwd=shop, stdout=subprocess.DEVNULL, check=False)

        try:
            command("sync")  # waits for the daemon, however slow this machine is to start it
            fire("one", "SessionStart", source="startup")
            fire("one", "UserPromptSubmit", prompt=DECISION)
            fire("one", "PostToolUseFailure", tool_name="Bash", tool_input=TEST, error=ERROR)
            fire("one", "PostToolUse", tool_name="Edit", tool_input=edit)
            fire("one", "PostToolUse", tool_name="Bash", tool_input=TEST, tool_response="1 passed")
            fire("one", "Stop", last_assistant_message="The retry limit is now two; tests pass.")
            notice = notice_in(fire("one", "UserPromptSubmit", prompt=RULE))
            notice += notice_in(fire("one", "Stop", last_assistant_message="Understood."))
            fire("one", "SessionEnd", reason="other")
            # A hook has a deadline, and these have none. They return once the session is stored
            # and can be found, and the daemon has loaded all that it needs to find it.
            command("sync")
            command("search", QUESTION)
            command("why", f"{checkout}:1")
            brief = context_in(fire("two", "SessionStart", source="startup"))
            handed = context_in(fire("two", "UserPromptSubmit", prompt=QUESTION))
            fire("three", "UserPromptSubmit", prompt="go on")
            edit |= {"old_string": "RETRIES = 2", "new_string": "RETRIES = 5"}
            call = {"tool_name": "Edit", "tool_input": edit, "tool_use_id": "raise"}
            warned = context_in(fire("three", "PreToolUse", **call))
            checkout.write_text("RETRIES = 5\n")
            warned += context_in(fire("three", "PostToolUse", **call))
        finally:
            command("stop")
    if REASON not in handed:
        raise UserError("the self-check recalled nothing", "run `cognee-memd doctor`")
    return Shown(notice, brief, handed, warned)


def context_in(reply: bytes) -> str:
    return str(json.loads(reply or "{}").get("hookSpecificOutput", {}).get("additionalContext", ""))


def notice_in(reply: bytes) -> str:
    return str(json.loads(reply or "{}").get("systemMessage", ""))


def main() -> None:
    shown = play()
    print(
        f"In session one, you say:\n  {DECISION}\n  {RULE}",
        f"You are told:\n  {shown.notice}",
        "Session two starts with:",
        shown.brief,
        f"You ask:\n  {QUESTION}\n\nThe agent is handed:",
        shown.handed,
        "Session three is told only “go on”, and edits that line. It is handed:",
        shown.warned,
        sep="\n\n",
    )
