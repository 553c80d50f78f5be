"""Claude Code's hooks."""

from collections.abc import Mapping
from typing import Any

import msgspec

from cognee_memd.domain.events import Action, Event, Kind, Step
from cognee_memd.hosts import hook_format
from cognee_memd.hosts.adapter import Host, Payload, as_json, as_text, describe_edit, paths_in
from cognee_memd.settings import Settings

KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "Stop": "answer",
    "StopFailure": "interrupt",  # its "answer" is the API's error
    "PreCompact": "compact",
    "SessionEnd": "end",
}
ACTIONS: dict[str, Action] = {
    "Bash": "shell",
    "Read": "read",
    "Grep": "search",
    "Glob": "search",
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
}
NOTICES = ("<task-notification>", "<local-command-")


class Hook(hook_format.BaseHook):
    prompt_id: str | None = None
    tool_input: dict[str, Any] = msgspec.field(default_factory=dict)
    error: Any = None


def parse(payload: Payload) -> Event | None:
    hook = msgspec.convert(payload, Hook)
    if (kind := KINDS.get(hook.hook_event_name)) is None:
        return None
    return hook_format.event_of(hook, kind, hook.prompt_id, NOTICES, step_of)


def step_of(hook: Hook) -> Step:
    arguments, response = hook.tool_input, hook.tool_response
    step = Step(
        tool=hook.tool_name,
        action=ACTIONS.get(hook.tool_name, "other"),
        ok=hook.hook_event_name != "PostToolUseFailure",
        files=paths_in(arguments, "file_path", "notebook_path"),
        call_id=hook.tool_use_id,
    )
    path = "".join(step.files[:1])
    if step.action == "shell":
        step.input = as_text(arguments.get("command"))
        if isinstance(response, dict):
            response = [text for name in ("stdout", "stderr") if (text := response.get(name))]
        step.output = as_text(response)
    elif step.action == "edit":
        edits = msgspec.convert(arguments.get("edits", [arguments]), list[dict[str, Any]])
        step.input = describe_edit(path, [change_in(edit) for edit in edits])
    elif step.action == "read":
        step.input = path
    else:
        step.input, step.output = as_json(arguments), as_text(response)
    if not step.ok:
        step.output = as_text(hook.error)
    return step


def change_in(edit: Payload) -> tuple[object, object]:
    new = edit.get("new_string") or edit.get("content") or edit.get("new_source")
    return edit.get("old_string"), new


def at_start(env: Mapping[str, str], settings: Settings) -> str:
    from cognee_memd.hosts.claude_code.config import ClaudeCode  # the relay has no use for it
    from cognee_memd.hosts.config.installation import Installation

    return ClaudeCode(Installation(env)).follow_mode(settings) if "HOME" in env else ""


HOST = Host(
    name="claude-code",
    title="Claude Code",
    events=KINDS,
    parse=parse,
    carries_context=hook_format.carries_context,
    reply=hook_format.reply,
    mode_variable="COGNEE_CLAUDE_BACKEND",
    pid_variable="CLAUDE_PID",
    at_start=at_start,
)
