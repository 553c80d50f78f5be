"""VS Code's own agent, which loads Copilot CLI's hooks. From its documentation and source."""

import re

import msgspec

from cognee_memd.domain.events import Action, Event, Kind, Step
from cognee_memd.hosts import hook_format
from cognee_memd.hosts.adapter import (
    Host,
    Payload,
    as_json,
    as_text,
    describe_edit,
    patch_step,
    paths_in,
    with_sayings,
)

KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool",
    "Stop": "answer",  # it closes the turn, but does not hold the answer's text
    "PreCompact": "start",  # no event follows a compaction, so the anchor is made now
}
# Its documentation has also spelt these two fields, and some tools, in camel case.
CAMEL_CASE = {"hookEventName": "hook_event_name", "sessionId": "session_id"}
CREATING = ("create_file", "createFile")
ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("run_in_terminal", "runTerminalCommand"), "shell"),
    "read_file": "read",
    **dict.fromkeys(("grep_search", "file_search", "semantic_search", "list_dir"), "search"),
    **dict.fromkeys(("replace_string_in_file", "multi_replace_string_in_file"), "edit"),
    **dict.fromkeys(("insert_edit_into_file", "apply_patch", "editFiles", *CREATING), "edit"),
}
EXIT = re.compile(r"^Command exited with code [1-9]\d{0,8}\s*\Z", re.MULTILINE)


class Change(msgspec.Struct, rename="camel"):
    file_path: str = ""
    old_string: str = ""
    new_string: str = ""
    content: str = ""
    code: str = ""


class Edit(Change):
    replacements: list[Change] = []
    files: list[str] = []
    input: str = ""  # a patch


def wrote(payload: Payload) -> bool:
    transcript = str(payload.get("transcript_path")).lower()
    return "hookEventName" in payload or "/github.copilot-chat/" in transcript


def in_snake_case(payload: Payload) -> Payload:
    return {CAMEL_CASE.get(name, name): value for name, value in payload.items()}


def parse(payload: Payload) -> Event | None:
    payload = in_snake_case(payload)
    if (kind := KINDS.get(str(payload.get("hook_event_name")))) is None:
        return None
    hook = msgspec.convert(payload, hook_format.BaseHook)
    if kind == "start":
        hook.source = "compact" if hook.hook_event_name == "PreCompact" else "startup"
    return with_sayings(hook_format.event_of(hook, kind, None, str, step_of), [])


def step_of(hook: hook_format.BaseHook) -> Step:
    arguments = hook.tool_input if isinstance(hook.tool_input, dict) else {}
    action = ACTIONS.get(hook.tool_name, "other")
    step = Step(tool=hook.tool_name, action=action, call_id=hook.tool_use_id)
    if action == "edit":
        return edit_step(step, msgspec.convert(arguments, Edit))
    step.output = as_text(hook.tool_response)
    if action == "shell":
        step.input = as_text(arguments.get("command"))
        if ended := EXIT.search(step.output):
            step.output, step.ok = step.output[: ended.start()].rstrip(), False
    else:
        step.files = paths_in(arguments, "filePath") if action == "read" else []
        step.input = "".join(step.files) or as_json(hook.tool_input)
    return step


def edit_step(step: Step, edit: Edit) -> Step:
    if edit.input:
        return patch_step(step, edit.input)
    changes: dict[str, list[tuple[object, object]]] = {path: [] for path in edit.files}
    for each in edit.replacements or [edit]:
        if each.file_path:
            new = each.new_string or each.content or each.code
            changes.setdefault(each.file_path, []).append((each.old_string, new))
    step.files, step.overwrites = list(changes), step.tool in CREATING
    step.input = "\n".join(describe_edit(*each) for each in changes.items())
    return step


def carries_context(event: Event) -> bool:
    # The documentation gives the hooks of a prompt and of a compaction no way to add context.
    return event.source == "startup" or event.kind in ("before_tool", "tool", "passed_tool")


HOST = Host(
    name="copilot",  # the hooks are Copilot CLI's, and so are the chats as stored
    title="VS Code",
    events=KINDS,
    parse=parse,
    carries_context=carries_context,
    may_carry_context=lambda event: event.kind == "prompt",
    reply=lambda payload, *texts: hook_format.reply(in_snake_case(payload), *texts),
    hosts_many_chats=lambda command: True,
    also_runs=("claude-code",),
    wrote=wrote,
)
