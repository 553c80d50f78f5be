"""Claude Code's hooks, and its two ways to keep a todo list."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from cognee_memd.domain.events import (
    Action,
    Event,
    Kind,
    Piece,
    Refusal,
    Step,
    Todo,
    Todos,
    TodoTool,
)
from cognee_memd.hosts import hook_format
from cognee_memd.hosts.adapter import (
    Host,
    Payload,
    as_json,
    as_text,
    describe_edit,
    objects_in,
    paths_in,
    todo,
    whole_list,
    with_sayings,
)
from cognee_memd.hosts.claude_code import words
from cognee_memd.settings import Settings

# The result as it is stored from a hook, and from a transcript.
CREATED = re.compile(r"(?:task: id: |Task #)(\w+)(?:\s+subject| created successfully): (.+)")


def created(todos: Todos, step: Step) -> Todos:
    said = CREATED.match(step.output)
    return todos | {said[1]: Todo(said[2])} if said else todos


def updated(todos: Todos, step: Step) -> Todos:
    change = next(objects_in(step.input), {})
    if not (old := todos.get(key := str(change.get("taskId")))):
        return todos
    text = str(change.get("subject") or old.text)
    new = todo(text, change["status"]) if "status" in change else Todo(text, old.state)
    return todos | {key: new}


TOOLS: dict[str, TodoTool] = {"TodoWrite": whole_list, "TaskCreate": created, "TaskUpdate": updated}


KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "PostToolBatch": "said",  # the only word of a refused call
    "MessageDisplay": "said",
    "SubagentStart": "subagent_start",
    "SubagentStop": "said",
    "Interrupt": "interrupt",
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
NOTICES = words.NOTICES
PLAN_FILE = re.compile(r"/\.claude/plans/[^/]+\.md$")


class Call(msgspec.Struct):
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None  # the batch also lists calls whose arguments were malformed
    tool_response: Any = None


class Cron(msgspec.Struct):
    prompt: str = ""


class Hook(hook_format.BaseHook):
    prompt_id: str | None = None
    tool_input: dict[str, Any] = msgspec.field(default_factory=dict)
    error: Any = None
    is_interrupt: bool | None = None
    agent_type: str | None = None
    tool_calls: list[Call] = msgspec.field(default_factory=list)
    session_crons: list[Cron] | None = None
    message_id: str = ""
    index: int = 0
    final: bool = True
    delta: str = ""


def parse(payload: Payload) -> Event | None:
    hook = msgspec.convert(payload, Hook)
    if (kind := KINDS.get(hook.hook_event_name)) is None:
        return None
    event = hook_format.event_of(hook, kind, hook.prompt_id, words.typed, step_of)
    match hook.hook_event_name:
        case "MessageDisplay":
            event.piece = Piece(hook.message_id, hook.index, hook.final, hook.delta)
            return None if hook.agent_id else event
        case "PostToolBatch":
            event.refusals = [found for call in hook.tool_calls if (found := refusal_of(call))]
            return event if event.refusals else None
        case "SubagentStart" | "SubagentStop" if not hook.agent_type:
            return None  # the host's own, such as the one that sums up for a compaction
        case "SubagentStop":
            return hook_format.with_report(event, hook, "Agent")
        case "PostToolUse":
            said = words.said_in_call(hook.tool_name, hook.tool_input, hook.tool_response)
            return with_sayings(event, said)
    event.scheduled = [cron.prompt for cron in hook.session_crons or []]
    return with_sayings(event, [])


def refusal_of(call: Call) -> Refusal | None:
    if not (words.is_refusal(call.tool_response) and isinstance(call.tool_input, dict)):
        return None
    hook = Hook("", "", tool_name=call.tool_name, tool_use_id=call.tool_use_id)
    hook.tool_input = call.tool_input
    return words.refusal(step_of(hook), call.tool_input, call.tool_response)


def step_of(hook: Hook) -> Step:
    arguments, response = hook.tool_input, hook.tool_response
    step = Step(
        tool=hook.tool_name,
        action=ACTIONS.get(hook.tool_name, "other"),
        ok=hook.hook_event_name != "PostToolUseFailure",
        files=paths_in(arguments, "file_path", "notebook_path"),
        call_id=hook.tool_use_id,
        refused=bool(hook.is_interrupt) or words.is_refusal(hook.error),
    )
    path = "".join(step.files[:1])
    if hook.tool_name == "ExitPlanMode" or (step.action == "edit" and PLAN_FILE.search(path)):
        # A plan is no change to the project, and its text is kept as a saying.
        fields = arguments | response if isinstance(response, dict) else arguments
        paths = paths_in(fields, "file_path", "planFilePath", "filePath")
        step.action, step.files, step.input = "other", [], as_json({"path": "".join(paths[:1])})
    elif step.action == "shell":
        step.input = as_text(arguments.get("command"))
        if isinstance(response, dict):
            response = [text for name in ("stdout", "stderr") if (text := response.get(name))]
        step.output = as_text(response)
    elif step.action == "edit":
        edits = msgspec.convert(arguments.get("edits", [arguments]), list[dict[str, Any]])
        step.input = describe_edit(path, [change_in(edit) for edit in edits])
        step.overwrites = hook.tool_name == "Write"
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
    background_events=("MessageDisplay", "PostToolBatch"),
    script_arguments=("-p", "--print"),
    editor_arguments=("--input-format",),
    parse=parse,
    carries_context=hook_format.carries_context,
    reply=hook_format.reply,
    instruction_files=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    mode_variable="COGNEE_CLAUDE_BACKEND",
    pid_variable="CLAUDE_PID",
    at_start=at_start,
    todo_tools=TOOLS,
)
