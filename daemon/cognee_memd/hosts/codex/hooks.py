"""Codex's hooks."""

import re
from contextlib import suppress

import msgspec

from cognee_memd.actions.shell_commands import is_inspection
from cognee_memd.domain.events import Event, Kind, Saying, Step
from cognee_memd.hosts import hook_format
from cognee_memd.hosts.adapter import (
    Host,
    Payload,
    as_json,
    as_text,
    dialog,
    patch_step,
    whole_list,
    with_sayings,
)

KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool",
    "SubagentStop": "said",
    "Stop": "answer",
    "Interrupt": "interrupt",
    "PreCompact": "compact",
    "SessionEnd": "end",
}
NOTICES = ("<subagent_notification>", "<turn_aborted>", "<hook_prompt")
IDE_CONTEXT, IDE_REQUEST = "# Context from my IDE setup:", "## My request for Codex:"
# Codex's own agent keeps its notes here, in the background. Its prompts are not the user's.
MEMORIES_FOLDER = re.compile(r"/\.codex[^/]*/memories\w*/?\Z")

# Codex reports no exit code, so a command's last words have to tell whether it failed.
TAIL_CHARS = 4_000
REFUSED = re.compile(
    r"^(?:[\w./-]+: .{0,300}(?:No such file or directory|Permission denied|not found)|fatal: )",
    re.MULTILINE,
)
FAILED = re.compile(
    r"^[ \t]{0,8}(?:"
    r"Traceback \(most recent call last\)|[\w.]{0,80}(?:Error|Exception): |E   |FAIL(?:ED)?\b"
    r"|--- FAIL|(?:ERROR|[Ee]rror)(?:\[\w+\])?:|npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*|panic: "
    r"|not ok \d|Segmentation fault|BUILD FAIL|curl: \(\d+\))"
    r"|\b[1-9]\d{0,5} (?:failed|failing|failures?|errors?)\b|\d\)?: (?:fatal )?error\b"
    r"|\b[Ee]xit(?:ed with)? (?:code|status):? [1-9]",
    re.MULTILINE,
)


class Hook(hook_format.BaseHook):
    turn_id: str | None = None


class Question(msgspec.Struct):
    id: str
    question: str


class Questions(msgspec.Struct):
    questions: list[Question]


class Chosen(msgspec.Struct):
    answers: list[str]


class Answers(msgspec.Struct):
    answers: dict[str, Chosen]


def typed(prompt: str) -> str:
    """The part of a prompt that is the user's own, which may be none."""
    if prompt.lstrip().startswith(IDE_CONTEXT):
        # The selection that comes before the request may hold the same heading.
        _, found, request = prompt.rpartition(IDE_REQUEST)
        return request.strip() if found else ""
    return "" if prompt.lstrip().startswith(NOTICES) else prompt


def said_in_call(tool: str, arguments: object, response: object) -> list[Saying]:
    """The dialog that a call holds."""
    if tool == "request_user_input":
        with suppress(msgspec.DecodeError, UnicodeError):  # it was dismissed
            text = response if isinstance(response, str) else as_json(response)
            given = msgspec.json.decode(text, type=Answers).answers
            return dialog(
                (asked.question, words_of(chosen.answers))
                for asked in msgspec.convert(arguments, Questions).questions
                if (chosen := given.get(asked.id))
            )
    return []


def words_of(answers: list[str]) -> str:
    """To type an answer of their own, the user must pick a last option that Codex adds."""
    own = [answer for answer in answers if answer != "None of the above"] or answers
    return "\n".join(answer.removeprefix("user_note: ") for answer in own)


def parse(payload: Payload) -> Event | None:
    hook = msgspec.convert(payload, Hook)
    kind = KINDS.get(hook.hook_event_name)
    if MEMORIES_FOLDER.search(hook.cwd):
        return None
    if hook.agent_id and kind == "prompt":
        kind = "subagent_start"  # these are its parent's words, not the user's
    if kind is None or (hook.agent_id and kind not in (*hook_format.SUBAGENTS_OWN, "said")):
        return None
    # A subagent's turn id is its own, so time places its calls and its report.
    turn = None if hook.agent_id else hook.turn_id
    event = hook_format.event_of(hook, kind, turn, typed, step_of)
    if kind == "said":
        return hook_format.with_report(event, hook, "spawn_agent")
    return with_sayings(event, said_in_call(hook.tool_name, hook.tool_input, hook.tool_response))


def step_of(hook: Hook) -> Step:
    arguments, output = hook.tool_input, as_text(hook.tool_response)
    command = as_text(arguments.get("command")) if isinstance(arguments, dict) else ""
    step = Step(tool=hook.tool_name, call_id=hook.tool_use_id)
    if hook.tool_name == "apply_patch":
        step.ok = not re.match(r"Exit code: [1-9]", output)
        step.output = "" if step.ok else output
        return patch_step(step, command)
    if hook.tool_name == "Bash":
        step.action, step.input, step.ok = "shell", command, not looks_failed(command, output)
    else:
        step.input = as_json(arguments)
        step.ok = not (isinstance(hook.tool_response, dict) and hook.tool_response.get("isError"))
    step.output = output
    return step


def looks_failed(command: str, output: str) -> bool:
    tail = output[-TAIL_CHARS:]
    if is_inspection(command):
        # An inspection may be showing a log full of errors: only its own complaint counts.
        lines = tail.strip().splitlines()
        return any(REFUSED.match(line) for line in lines[:1] + lines[-1:])
    return bool(REFUSED.search(tail) or FAILED.search(tail))


HOST = Host(
    name="codex",
    title="Codex",
    events=KINDS,
    script_arguments=("exec", "e"),
    parse=parse,
    carries_context=hook_format.carries_context,
    reply=hook_format.reply,
    mode_variable="COGNEE_CODEX_BACKEND",
    hosts_many_chats=lambda command: "app-server" in command,
    stale_environment=True,
    todo_tools={"update_plan": lambda todos, step: whole_list(todos, step, "step")},
)
