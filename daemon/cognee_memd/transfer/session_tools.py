"""Reads the tool calls of sessions.jsonl, and hears in them what a hook would have heard."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.export_lines import TurnLine
from cognee_memd.hosts.adapter import Payload, as_json, as_text, commits_in, paths_in
from cognee_memd.hosts.claude_code import hooks, words
from cognee_memd.hosts.claude_code.hooks import ACTIONS, HOST

TOOLS_OF = HOST.name  # the agent whose names the tools have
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
