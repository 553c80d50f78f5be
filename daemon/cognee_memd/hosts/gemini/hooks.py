"""Gemini CLI's hooks."""

import re
from functools import partial
from typing import Any

import msgspec

from cognee_memd.domain.events import Action, Event, Kind, Saying, Step
from cognee_memd.hosts import hook_format
from cognee_memd.hosts.adapter import (
    Host,
    Payload,
    as_json,
    as_text,
    describe_edit,
    dialog,
    objects_in,
    paths_in,
    turn_into_refusal,
    whole_list,
    with_sayings,
)

KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "tool",
    "AfterAgent": "answer",
    "PreCompress": "start",  # no event follows a compression, so the anchor is made now
    "SessionEnd": "end",
}
ACTIONS: dict[str, Action] = {
    "run_shell_command": "shell",
    **dict.fromkeys(("read_file", "read_many_files"), "read"),
    **dict.fromkeys(("grep_search", "glob", "list_directory"), "search"),
    **dict.fromkeys(("replace", "write_file"), "edit"),
}
# What it joins to a prompt: other hooks' context before, and each @file's content after.
HOOK_CONTEXT = re.compile(r"\A<hook_context>[^<]*</hook_context>\s*")
REFERENCED_FILES = "\n--- Content from referenced "
NUDGE = "[System: "
NO_ANSWER = "[no response text]"
OPENING, CLOSING = re.compile(r"\A<untrusted_context[^>\n]*>\n"), "\n</untrusted_context>"
SHELL_NOTES = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID")
CANCELLED, TIMED_OUT = "Command was cancelled by user", "Command was automatically cancelled"
PLAN_REFUSED, FEEDBACK = "Plan rejected.", "Feedback: "
REPORT = "\nResult:\n"


class Result(msgspec.Struct, rename="camel"):
    llm_content: Any = None
    return_display: Any = None
    error: dict[str, Any] | None = None

    @property
    def text(self) -> str:
        """What the model is told, without the wrapper, images and the like."""
        parts = self.llm_content if isinstance(self.llm_content, list) else [self.llm_content]
        texts = (as_text(part.get("text") if isinstance(part, dict) else part) for part in parts)
        return "\n".join(OPENING.sub("", text).removesuffix(CLOSING) for text in texts if text)


class Hook(hook_format.BaseHook):
    tool_input: dict[str, Any] = msgspec.field(default_factory=dict)
    tool_response: Result = msgspec.field(default_factory=Result)
    prompt_response: str = ""
    trigger: str = ""


def parse(payload: Payload) -> Event | None:
    hook = msgspec.convert(payload, Hook)
    if (kind := KINDS.get(hook.hook_event_name)) is None:
        return None
    if kind == "prompt" and not hook.prompt.strip():
        return None  # it is going on with a tool's result
    if hook.hook_event_name == "PreCompress":
        if hook.trigger != "manual":
            return None  # "auto" comes before every request, whether or not it then compresses
        hook.source = "compact"
    if kind == "answer":
        hook.prompt, hook.last_assistant_message = "", hook.prompt_response.replace(NO_ANSWER, "")
    event = hook_format.event_of(hook, kind, None, typed, step_of)
    if event.step and hook.tool_name == "exit_plan_mode" and event.step.refused:
        feedback = as_text(hook.tool_response.return_display).partition(FEEDBACK)[2]
        turn_into_refusal(event, event.step, feedback)
    return with_sayings(event, said_in_call(hook))


def typed(prompt: str) -> str:
    own = HOOK_CONTEXT.sub("", prompt).partition(REFERENCED_FILES)[0]
    return "" if own.startswith(NUDGE) else own


def said_in_call(hook: Hook) -> list[Saying]:
    if hook.tool_name == "ask_user":
        asked = msgspec.convert(hook.tool_input.get("questions", []), list[dict[str, Any]])
        given = next(objects_in(hook.tool_response.text), {}).get("answers", {})
        answers = msgspec.convert(given, dict[str, str])
        return dialog(
            (as_text(question.get("question")), answers.get(str(index), ""))
            for index, question in enumerate(asked)
        )
    if hook.tool_name == "invoke_agent" and not hook.tool_response.error:
        report = hook.tool_response.text.partition(REPORT)[2]
        return [Saying("subagent", "report", report)] if report else []
    return []


def step_of(hook: Hook) -> Step:
    arguments, result = hook.tool_input, hook.tool_response
    step = Step(
        tool=hook.tool_name,
        action=ACTIONS.get(hook.tool_name, "other"),
        output=result.text,
        ok=not result.error,
        files=paths_in(arguments, "file_path"),
    )
    path = "".join(step.files)
    if step.action == "shell":
        step.input = as_text(arguments.get("command"))
        step.refused = step.output.startswith(CANCELLED)
        step.ok = step.ok and not step.output.startswith((CANCELLED, TIMED_OUT))
        step.output, notes = without_notes(step.output)
        step.ok = step.ok and notes.isdisjoint(("Exit Code", "Signal"))
    elif step.action == "edit":
        new = arguments.get("new_string") or arguments.get("content")
        step.input = describe_edit(path, [(arguments.get("old_string"), new)])
        step.overwrites = hook.tool_name == "write_file"
        step.output = "" if step.ok else step.output
    else:
        step.input = path if step.action == "read" and path else as_json(arguments)
    if hook.tool_name == "exit_plan_mode" and step.output.startswith(PLAN_REFUSED):
        step.ok, step.refused = False, True
    return step


def without_notes(result: str) -> tuple[str, set[str]]:
    """A command's own output, and the names of the notes that follow it."""
    output, notes = result.removeprefix("Output: "), set()
    for note in reversed(SHELL_NOTES):
        before, _, last = output.rpartition("\n")
        if last.startswith(f"{note}: "):
            output = before
            notes.add(note)
    return "" if output == "(empty)" else output, notes


def carries_context(event: Event) -> bool:
    # `gemini -p` would paste a start's context into the prompt. That hides a /command there, and
    # makes it read any @file that a memory mentions. So the brief goes with the first prompt.
    return event.kind in ("prompt", "tool", "passed_tool")


def reply(payload: Payload, context: str, notice: str) -> Payload | None:
    # It escapes the brackets of our wrapper. A quoted one must not come to look the same.
    return hook_format.reply(payload, context.replace("&lt;", "&amp;lt;"), notice)


HOST = Host(
    name="gemini",
    title="Gemini CLI",
    events=KINDS,
    hurried_events=("PreCompress",),  # its reply cannot carry the anchor
    templates=(".gemini/commands/**/*.toml", ".gemini/extensions/*/commands/**/*.toml"),
    script_arguments=("-p", "--prompt"),
    parse=parse,
    carries_context=carries_context,
    reply=reply,
    hosts_many_chats=lambda command: "--acp" in command,  # an editor drives it
    instruction_files=("GEMINI.md",),
    todo_tools={"write_todos": partial(whole_list, field="description")},
)
