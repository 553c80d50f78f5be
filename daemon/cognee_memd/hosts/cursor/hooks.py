"""Cursor's hooks, from its documentation."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from cognee_memd.domain.events import Action, Event, Kind, Step, Todos
from cognee_memd.hosts.adapter import (
    Host,
    Payload,
    as_json,
    as_text,
    describe_edit,
    objects_in,
    paths_in,
    todo,
    with_sayings,
)

# afterShellExecution and afterFileEdit repeat calls that postToolUse reports.
# No permission hook is among these: an invalid reply to one would block the agent.
KINDS: dict[str, Kind] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "tool",
    "postToolUseFailure": "tool",
    "afterAgentResponse": "answer",
    "stop": "interrupt",  # it holds no answer, and closes a turn that has had none
    "preCompact": "start",  # no event follows a compaction, so the anchor is made now
    "sessionEnd": "end",
}
SOURCES = {"sessionStart": "startup", "preCompact": "compact"}
ACTIONS: dict[str, Action] = {
    "Shell": "shell",
    "Read": "read",
    "Grep": "search",
    "Glob": "search",
    **dict.fromkeys(("Write", "Edit", "StrReplace", "Delete"), "edit"),
}


class Hook(msgspec.Struct):
    conversation_id: str
    generation_id: str | None = None
    workspace_roots: list[str] = []
    prompt: str = ""
    text: str = ""
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None
    tool_output: Any = None
    error_message: str | None = None
    failure_type: str | None = None
    is_interrupt: bool | None = None


def parse(payload: Payload) -> Event | None:
    name = payload.get("hook_event_name")
    if (kind := KINDS.get(str(name))) is None:
        return None
    hook = msgspec.convert(payload, Hook)
    event = Event(
        kind=kind,
        session=hook.conversation_id,
        cwd="".join(hook.workspace_roots[:1]),  # the hook itself starts in ~/.cursor
        turn=hook.generation_id or "",
        text=hook.prompt or hook.text,
        step=step_of(hook, name == "postToolUse") if kind == "tool" else None,
        source=SOURCES.get(str(name), ""),
    )
    return with_sayings(event, [])


def step_of(hook: Hook, ok: bool) -> Step:
    arguments, result = decoded(hook.tool_input), decoded(hook.tool_output)
    fields = arguments if isinstance(arguments, dict) else {}
    step = Step(
        tool=hook.tool_name,
        action=ACTIONS.get(hook.tool_name, "other"),
        ok=ok,
        call_id=hook.tool_use_id,
        refused=not ok and (bool(hook.is_interrupt) or hook.failure_type == "permission_denied"),
    )
    if step.action in ("read", "edit"):
        step.files = paths_in(fields, "file_path", "path", "target_file")
    path = "".join(step.files[:1])
    if step.action == "shell":
        step.input = as_text(fields.get("command", arguments))
        if isinstance(result, dict):
            step.ok = ok and not result.get("exitCode")
            result = [text for name in ("stdout", "stderr", "output") if (text := result.get(name))]
        step.output = as_text(result)
    elif step.action == "edit" and path:
        new = fields.get("new_string") or fields.get("content") or fields.get("contents")
        step.input = describe_edit(path, [(fields.get("old_string"), new)])
        step.overwrites = hook.tool_name == "Write" and "old_string" not in fields
    elif step.action == "read" and path:
        step.input = path
    else:
        step.input, step.output = as_json(arguments), as_text(result)
    step.output = hook.error_message or step.output
    return step


def decoded(value: object) -> object:
    """Newer versions put JSON in a string, and older ones plain text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def todos_after(todos: Todos, step: Step) -> Todos:
    """With `merge`, a call names only the items that change, and may leave out their text."""
    found = list(objects_in(step.input))
    after = dict(todos) if found and found[0].get("merge") else {}
    for item in (item for item in found if "id" in item):
        old = todos.get(key := str(item["id"]))
        if text := item.get("content") or (old and old.text):
            after[key] = todo(text, item.get("status"))
    return after


def carries_context(event: Event) -> bool:
    # The documentation gives the hooks of a prompt and of a compaction no way to add context.
    is_read = event.step is not None and event.step.action == "read"
    return event.source == "startup" or (event.kind in ("tool", "passed_tool") and not is_read)


def reply(payload: Payload, context: str, notice: str) -> Payload | None:
    output: Payload = {"additional_context": context} if context else {}
    if payload["hook_event_name"] == "beforeSubmitPrompt":
        output |= {"continue": True} | ({"user_message": notice} if notice else {})
    return output or None


HOST = Host(
    name="cursor",
    title="Cursor",
    events=KINDS,
    hurried_events=("preCompact",),  # its reply cannot carry the anchor
    parse=parse,
    carries_context=carries_context,
    # Version 3.20.17 is reported to take context with a prompt, though no document says so.
    may_carry_context=lambda event: event.kind == "prompt",
    reply=reply,
    hosts_many_chats=lambda command: True,
    also_runs=("claude-code",),
    wrote=lambda payload: "cursor_version" in payload,
    todo_tools={"TodoWrite": todos_after, "todo_write": todos_after},
)
