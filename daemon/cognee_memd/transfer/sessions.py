"""Reads sessions.jsonl, a plain form for other tools to write, and hears what a hook would have."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.export_lines import Fault, Item, Name, TurnLine, moment
from cognee_memd.hosts import json_lines
from cognee_memd.hosts.adapter import Payload, as_json, as_text, commits_in, paths_in
from cognee_memd.hosts.claude_code import hooks, words
from cognee_memd.hosts.claude_code.hooks import ACTIONS
from cognee_memd.hosts.json_lines import Row

TOOLS_OF = hooks.HOST.name  # the agent whose names the tools have
# How Claude Code tells its model of a dialog's answers: "question"="answer", "question"="answer".
ANSWERS = re.compile(r'(?s)User has answered your questions: "(.*)"\. You can now continue')
WHOLE_PATH = re.compile(r'"(\w*path)": ?"([^"]*)"')


class Tool(Struct):
    name: str
    input: Any = None
    output: Any = None
    ok: bool = True


def add_call(line: TurnLine, tool: Tool) -> None:
    step = step_of(tool)
    line.steps.append(step)
    line.sayings += [replace(saying, place=len(line.steps)) for saying in said_in(step, tool)]


def step_of(tool: Tool) -> Step:
    action, arguments = ACTIONS.get(tool.name, "other"), arguments_of(tool)
    text = as_json(tool.input) if isinstance(tool.input, dict) else as_text(tool.input)
    step = Step(tool=tool.name, action=action, input=text, output=as_text(tool.output), ok=tool.ok)
    if not arguments and action in ("edit", "read"):
        arguments = {"file_path": text.partition("\n")[0].strip()}
    # The hook's own reading says what the call touched. Its text stays as the file has it.
    named = {name: value for name, value in arguments.items() if isinstance(value, str)}
    if action in ("edit", "read") and "path" in named:
        named.setdefault("file_path", named["path"])
    live = hooks.step_of(hooks.Hook("", "", tool_name=tool.name, tool_input=named))
    step.files = list(dict.fromkeys(live.files + paths_in(arguments, "path")))
    if live.action != action:  # a plan file
        step.action, step.files, step.input = live.action, live.files, live.input
    elif action == "shell":
        step.input = live.input or text
    return step


def said_in(step: Step, tool: Tool) -> list[Saying]:
    """The step loses an output that these words hold."""
    if not step.ok and words.is_refusal(step.output):
        return words.refusal(step, arguments_of(tool), step.output).sayings
    response = {"content": step.output, "answers": answers_in(step.output)}
    if step.ok and (said := words.said_in_call(tool.name, arguments_of(tool), response)):
        step.output = ""
        return said
    return commits_in(step)


def arguments_of(tool: Tool) -> Payload:
    if isinstance(tool.input, str):
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(tool.input, type=Payload)
        if tool.input.lstrip().startswith('{"'):  # the writer has cut their JSON short
            return dict(WHOLE_PATH.findall(tool.input))
    return tool.input if isinstance(tool.input, dict) else {}


def answers_in(output: str) -> dict[str, str]:
    told = ANSWERS.match(output)
    pairs = (pair.partition('"="') for pair in told[1].split('", "')) if told else ()
    return {question: answer for question, _, answer in pairs}


HOST = "import"
BAD_TIME = "`time` is not an ISO 8601 time; write it as 2024-05-08T13:56:00Z"
MAX_SECONDS = 2**35  # anything later is in milliseconds, or no time at all


class Turn(Struct):
    id: Name | int
    prompt: str | None = None
    answer: str | None = None
    tools: list[Tool] | None = None
    remarks: list[str] | None = None
    time: str | float | None = None


class Session(Struct):
    session: Name | int
    time: str | float
    turns: list[Any]
    project: str | None = None


def recognises(row: dict[str, Any]) -> bool:
    return "turns" in row


def read(rows: Iterable[Row], here: Project) -> Iterator[Item]:
    return json_lines.items(rows, partial(convert, here=here))


def convert(row: dict[str, Any], here: Project) -> Iterator[TurnLine | Fault]:
    session = msgspec.convert(row, Session)
    if (time := parse_time(session.time)) is None:
        yield Fault(BAD_TIME)
        return
    name = (session.project or "").strip() or here.name
    is_here = name.casefold() == here.name.casefold()
    project = replace(here, branch="") if is_here else Project(name, name)
    for position, fields in enumerate(session.turns, 1):
        try:
            turn = msgspec.convert(fields, Turn, strict=False)
        except msgspec.ValidationError as error:
            yield Fault(f"turn {position}: {error}")
            continue
        if not (turn.prompt or turn.answer or turn.tools or turn.remarks):
            yield Fault(f"turn {position} has no `prompt`, `answer` or `tools`")
            continue
        # A turn with no time of its own follows the one before.
        if (began := time if turn.time in (None, "") else parse_time(turn.time or 0)) is None:
            yield Fault(f"turn {position}: {BAD_TIME}")
            continue
        time = began
        line = TurnLine(
            id=str(turn.id),
            session=str(session.session),
            host=HOST,
            project=project,
            time=time,
            prompt=turn.prompt or "",
            answer=turn.answer or "",
            sayings=[Saying("agent", "remark", text) for text in turn.remarks or []],
        )
        for tool in turn.tools or []:
            add_call(line, tool)
        yield line


def parse_time(value: str | float) -> datetime | None:
    if not isinstance(value, str):
        return moment(value) if 0 <= value < MAX_SECONDS else None
    try:
        time = datetime.fromisoformat(value.strip().upper())
    except ValueError:
        return None
    if len(value.strip()) <= len("2024-05-08"):  # local noon, so that it is shown as that day
        return time.replace(hour=12).astimezone() if time.year >= 1970 else None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
