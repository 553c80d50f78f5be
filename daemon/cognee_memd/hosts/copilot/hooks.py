"""GitHub Copilot CLI's hooks. Under these names for them, it sends a form like Claude Code's."""

import re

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
    patch_step,
    paths_in,
    with_sayings,
)
from cognee_memd.hosts.copilot import long_output, vs_code

KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "SubagentStop": "said",
    "Stop": "answer",  # it closes the turn, but does not hold the answer's text
    "PreCompact": "start",  # no event follows a compaction, so the anchor is made now
    "SessionEnd": "end",
}
SOURCES = {"new": "startup"}
ACTIONS: dict[str, Action] = {
    "Bash": "shell",
    "Read": "read",
    **dict.fromkeys(("Grep", "Glob"), "search"),
    **dict.fromkeys(("Edit", "Write"), "edit"),
}
EXIT = re.compile(r"\n?<shellId: [^>\n]{1,200} exit code (-?\d{1,9})>\Z")
REPLIED = re.compile(r"(?s)User (?:selected|responded):(.*)")
NOTICE = "<system_notification>"


class Result(msgspec.Struct):
    text_result_for_llm: str = ""


class Hook(hook_format.BaseHook):
    tool_result: Result = msgspec.field(default_factory=Result)
    error: str = ""
    parent_agent_id: str = ""

    @property
    def arguments(self) -> Payload:
        return self.tool_input if isinstance(self.tool_input, dict) else {}


def parse(payload: Payload) -> Event | None:
    if (kind := KINDS.get(str(payload.get("hook_event_name")))) is None:
        return None
    hook = msgspec.convert(payload, Hook)
    if hook.agent_id == hook.session_id and hook.parent_agent_id:
        # A subagent has a session of its own. Its calls belong to the turn that started it.
        if kind not in ("before_tool", "tool"):
            return None
        hook.session_id = hook.parent_agent_id
    else:
        hook.agent_id = None
    is_compaction = hook.hook_event_name == "PreCompact"
    hook.source = "compact" if is_compaction else SOURCES.get(hook.source, hook.source)
    event = hook_format.event_of(hook, kind, None, typed, step_of)
    if kind == "said":
        return hook_format.with_report(event, hook, "Agent")
    return with_sayings(event, said_in_call(hook))


def typed(prompt: str) -> str:
    return "" if prompt.lstrip().startswith(NOTICE) else prompt


def said_in_call(hook: Hook) -> list[Saying]:
    replied = REPLIED.match(hook.tool_result.text_result_for_llm)
    if hook.tool_name != "AskUserQuestion" or not replied:
        return []
    question = hook.arguments.get("question") or hook.arguments.get("message")
    return dialog([(as_text(question), replied[1].strip())])


def step_of(hook: Hook) -> Step:
    arguments = hook.arguments
    step = Step(
        tool=hook.tool_name,
        action=ACTIONS.get(hook.tool_name, "other"),
        output=hook.error or hook.tool_result.text_result_for_llm,
        ok=hook.hook_event_name != "PostToolUseFailure",
    )
    if step.action in ("read", "edit"):
        step.files = paths_in(arguments, "path")
    path = "".join(step.files)
    if step.action == "shell":
        step.input = as_text(arguments.get("command"))
        if ended := EXIT.search(step.output):  # a command that fails is still a success to it
            step.output, step.ok = step.output[: ended.start()], step.ok and ended[1] == "0"
        step.output = long_output.in_full(step.output)
    elif step.action == "edit":
        step.output = "" if step.ok else step.output
        if isinstance(hook.tool_input, str):  # OpenAI's models edit with apply_patch
            return patch_step(step, hook.tool_input)
        new = arguments.get("new_str") or arguments.get("file_text")
        step.input = describe_edit(path, [(arguments.get("old_str"), new)])
        step.overwrites = hook.tool_name == "Write"
    else:
        step.input = path or as_json(hook.tool_input)
    return step


def wrote(payload: Payload) -> bool:
    """Claude Code sends no time, and always names a transcript that is called after the chat."""
    claudes = f"/{payload.get('session_id')}.jsonl"
    return "timestamp" in payload and not str(payload.get("transcript_path")).endswith(claudes)


def carries_context(event: Event) -> bool:
    return event.source != "compact" and hook_format.carries_context(event)


def reply(payload: Payload, context: str, notice: str) -> Payload | None:
    if payload["hook_event_name"] == "PreToolUse":
        return hook_format.reply(payload, context, "")
    return {"additionalContext": context} if context else None


HOST = Host(
    name="copilot",
    title="Copilot CLI",
    events=KINDS,
    hurried_events=("PreCompact",),  # its reply cannot carry the anchor
    script_arguments=("-p", "--prompt"),
    parse=parse,
    carries_context=carries_context,
    reply=reply,
    instruction_files=("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
    hosts_many_chats=lambda command: {"-p", "--prompt"}.isdisjoint(command),
    passes_on_answers=False,
    also_runs=("claude-code",),  # those in a project's .claude folder
    wrote=wrote,
    variants=(vs_code.HOST,),
)
