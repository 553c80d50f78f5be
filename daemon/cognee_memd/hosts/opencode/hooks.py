"""What our OpenCode plugins (shims/opencode*.mjs) send. Versions 1 and 2 name tools differently."""

import re
from typing import Any

import msgspec

from cognee_memd.domain.events import Action, Event, Kind, Saying, Step
from cognee_memd.hosts.adapter import (
    Host,
    Payload,
    as_json,
    as_text,
    describe_edit,
    dialog,
    patch_step,
    paths_in,
    turn_into_refusal,
    whole_list,
    with_sayings,
)

KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "SubagentStart": "subagent_start",
    "PreToolUse": "before_tool",
    "PostToolUse": "tool",
    "Remark": "said",
    "Stop": "answer",
    "PreCompact": "compact",
    "SessionEnd": "end",
}
ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("bash", "shell"), "shell"),
    "read": "read",
    **dict.fromkeys(("grep", "glob", "list"), "search"),
    **dict.fromkeys(("edit", "write"), "edit"),
}
# `opencode run` puts quotes around an argument that has spaces.
QUOTED_ARGUMENT = re.compile(r'"((?:[^"]|(?<=\\)")*+)"')
# `opencode run --file` of version 2 adds the file to the prompt's text.
ATTACHED = re.compile(r'(?s)(?:\A|\n\n)<file name="[^\n]*">\n.*\n</file>\Z')
REFUSALS = ("The user rejected permission", "The user dismissed", "Tool execution aborted")
FEEDBACK = "with the following feedback: "
ABORTED = re.compile(r"\nUser aborted the command\n</\w*metadata>\s*\Z")
REPORTS = {
    "task": re.compile(r"(?s)<task_result>(.*)</task_result>"),
    "subagent": re.compile(r'(?s)\A<subagent [^>]*state="completed">(.*)</subagent>'),
}


class Hook(msgspec.Struct):
    hook_event_name: str
    session: str
    cwd: str = ""
    turn: str = ""
    subagent: str = ""
    source: str = ""
    text: str = ""
    tool: str = ""
    call_id: str = ""
    args: dict[str, Any] = {}
    output: Any = None
    ok: bool = True
    ran: bool = True  # False: `output` is OpenCode's own error
    refused: bool = False  # OpenCode 1 says this, and the next, only in `output`
    feedback: str = ""
    answers: list[list[str]] = []  # to each question of a dialog


def parse(payload: Payload) -> Event | None:
    hook = msgspec.convert(payload, Hook)
    if (kind := KINDS.get(hook.hook_event_name)) is None:
        return None
    text = as_given(hook.text) if kind == "prompt" else hook.text
    event = Event(
        kind=kind,
        session=hook.session,
        cwd=hook.cwd,
        turn=hook.turn,
        subagent=hook.subagent,
        text=text,
        # In version 2 a server runs the chat, so no command line shows `opencode run`.
        scripted=text != hook.text,
        step=step_of(hook) if hook.tool else None,
        source=hook.source,
    )
    if kind == "said":
        event.text, event.sayings = "", [Saying("agent", "remark", hook.text)]
    elif event.step and event.step.refused and not hook.ran:
        feedback = hook.feedback or as_text(hook.output).partition(FEEDBACK)[2]
        turn_into_refusal(event, event.step, feedback)
    return with_sayings(event, said_in_call(hook)) if kind == "tool" else event


def as_given(prompt: str) -> str:
    """Less the quotes and files that `opencode run` adds."""
    prompt = ATTACHED.sub("", prompt)
    quoted = QUOTED_ARGUMENT.fullmatch(prompt)
    return quoted[1].replace('\\"', '"') if quoted else prompt


def said_in_call(hook: Hook) -> list[Saying]:
    if hook.tool == "question" and hook.answers:
        asked = msgspec.convert(hook.args.get("questions", []), list[dict[str, Any]])
        return dialog(
            (as_text(question.get("question")), ", ".join(answers))
            for question, answers in zip(asked, hook.answers, strict=False)
        )
    if hook.tool in REPORTS and (report := REPORTS[hook.tool].search(as_text(hook.output))):
        return [Saying("subagent", "report", report[1])]
    return []


def step_of(hook: Hook) -> Step:
    action = ACTIONS.get(hook.tool, "other")
    # OpenCode 2 names a file as `path`, which in a search is a folder.
    file_keys = ("filePath", "path") if action in ("read", "edit") else ("filePath",)
    step = Step(
        tool=hook.tool,
        action=action,
        output=as_text(hook.output),
        ok=hook.ok,
        files=paths_in(hook.args, *file_keys),
        call_id=hook.call_id,
    )
    if not step.ok:
        # A command that ran can print anything, so only the host's closing note counts for it.
        step.refused = hook.refused or (
            bool(ABORTED.search(step.output)) if hook.ran else step.output.startswith(REFUSALS)
        )
    path = "".join(step.files)
    if hook.tool in ("apply_patch", "patch"):
        return patch_step(step, as_text(hook.args.get("patchText")))
    if step.action == "shell":
        step.input = as_text(hook.args.get("command"))
    elif step.action == "edit":
        new = hook.args.get("newString") or hook.args.get("content")
        step.input = describe_edit(path, [(hook.args.get("oldString"), new)])
        step.overwrites = hook.tool == "write"
        step.output = "" if step.ok else step.output
    else:
        step.input = path if step.action == "read" else as_json(hook.args)
    return step


def carries_context(event: Event) -> bool:
    # Other tools' failures come as events, whose replies reach no model.
    step = event.step if event.kind == "tool" else None
    ran = step is not None and (step.action == "shell" or (step.action == "edit" and step.ok))
    return ran or event.kind in ("start", "subagent_start", "prompt", "before_tool")


HOST = Host(
    name="opencode",
    title="OpenCode",
    events=KINDS,
    templates=tuple(
        f"{folder}/{files}"
        for folder in (".opencode", ".config/opencode", ".claude", ".agents")
        for files in ("command*/**/*.md", "skill*/*/SKILL.md")
    ),
    script_arguments=("run",),
    parse=parse,
    carries_context=carries_context,
    reply=lambda payload, context, notice: {"context": context, "notice": notice},
    hosts_many_chats=lambda command: command[1:2] != ["run"],
    todo_tools={"todowrite": whole_list},
)
