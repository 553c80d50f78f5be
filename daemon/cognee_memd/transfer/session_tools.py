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
from cognee_memd.hosts.claude_code import words
from cognee_memd.hosts.claude_code.hooks import ACTIONS, HOST, PLAN_FILE

TOOLS_OF = HOST.name  # the agent whose names the tools have
# How Claude Code tells its model of a dialog's answers: "question"="answer", "question"="answer".
ANSWERS = re.compile(r'(?s)User has answered your questions: "(.*)"\. You can now continue')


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
    action = ACTIONS.get(tool.name, "other")
    step = Step(tool=tool.name, action=action, output=as_text(tool.output), ok=tool.ok)
    if isinstance(tool.input, dict):
        command = tool.input.get("command") if action == "shell" else None
        step.input = as_text(command) or as_json(tool.input)
        step.files = paths_in(tool.input, "file_path", "path")
    else:
        step.input = as_text(tool.input)
        path = step.input.partition("\n")[0].strip()
        step.files = [path] if path and action in ("edit", "read") else []
    if action == "edit" and any(map(PLAN_FILE.search, step.files)):  # no change to the project
        step.action, step.files = "other", []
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
    """There are none if the writer has cut their JSON short."""
    if isinstance(tool.input, str):
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(tool.input, type=Payload)
    return tool.input if isinstance(tool.input, dict) else {}


def answers_in(output: str) -> dict[str, str]:
    told = ANSWERS.match(output)
    pairs = (pair.partition('"="') for pair in told[1].split('", "')) if told else ()
    return {question: answer for question, _, answer in pairs}
