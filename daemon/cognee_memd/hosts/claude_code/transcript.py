"""Reads a Claude Code transcript: ~/.claude/projects/PROJECT/SESSION.jsonl."""

import html
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from cognee_memd.base.project import Project, find_project
from cognee_memd.domain.events import Saying
from cognee_memd.domain.export_lines import Name, Time, TurnLine
from cognee_memd.hosts import json_lines
from cognee_memd.hosts.claude_code import hooks, words
from cognee_memd.hosts.transcript import Transcript, has_work, no_project, withdraw

Place = tuple[str, str]  # a session, and the uuid of one of its rows or "" for its start


class Tree:
    """A rewind leaves no row of its own: the next prompt has the same parent as an earlier one.

    Other branches, such as those of parallel tool calls, mean nothing.
    """

    def __init__(self) -> None:
        self._linked: set[Place] = set()
        self._turn_after: dict[Place, int] = {}  # going on from here takes back that turn

    def add(self, row: dict[str, Any]) -> bool:
        """Return False for a row that was written before."""
        place, parent = place_of(row, "uuid"), place_of(row, "parentUuid")
        if not (place[1] and parent[1]):
            return True
        if place in self._linked:
            return False
        self._linked.add(place)
        if parent in self._turn_after:  # the host may put rows of its own before the new prompt
            self._turn_after[place] = self._turn_after[parent]
        return True

    def begin_turn(self, prompt: dict[str, Any], index: int) -> int | None:
        """The index of the first turn that this prompt takes back, if it does."""
        if "parentUuid" not in prompt:
            return None
        parent = place_of(prompt, "parentUuid")
        first = self._turn_after.get(parent) if self._linked else None
        self._turn_after.pop(place_of(prompt, "uuid"), None)
        self._turn_after[parent] = index
        return first


def place_of(row: dict[str, Any], field: str) -> Place:
    return str(row.get("sessionId")), str(row.get(field) or "")


INTERRUPTED = "[Request interrupted by user"
OWN_SHELL = "<bash-"  # a command that the user ran with "!", or its output
COMMAND = re.compile(r"<command-name>([^<]*)")
SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
SCHEDULING_TOOLS = ("CronCreate", "ScheduleWakeup")
SENT_TOGETHER = timedelta(seconds=1)


class Block(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: "str | list[Block] | None" = None
    is_error: bool | None = None


class Message(Struct):
    content: str | list[dict[str, Any]] = ""
    model: str | None = None


class Logged(Struct, rename="camel"):
    session_id: Name
    uuid: str
    timestamp: Time
    cwd: str = ""
    git_branch: str | None = None
    prompt_id: str | None = None
    entrypoint: str | None = None
    message: Message = msgspec.field(default_factory=Message)
    tool_use_result: Any = None


class Queued(Struct):
    """A message that waits for the agent. It is heard when typed, and withdrawn unless it stays."""

    text: str
    turn: TurnLine | None = None
    sayings: list[Saying] = []
    stays: bool = False


class ClaudeCodeTranscript(Transcript):
    host = hooks.HOST.name
    subagent_tool = words.SUBAGENT_TOOLS[0]
    said_in_calls = (*Transcript.said_in_calls, "plan")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._calls: dict[str, Block] = {}
        self._queue: list[Queued] = []
        self._scheduled: set[str] = set()
        self._tree = Tree()

    @staticmethod
    def recognises(row: dict[str, Any]) -> bool:
        return "type" in row and ("sessionId" in row or "leafUuid" in row)

    @staticmethod
    def notes_by_project(path: Path, text: str) -> list[tuple[Project, str]]:
        for folder in (each.parent for each in path.parents[:3] if each.name == "memory"):
            if cwd := cwd_of(folder):
                return [(find_project(cwd), text)]
            if folder.name.startswith("-") or folder.match(".claude*/projects/*"):
                return [(no_project(folder.name), text)]
        return []

    def take(self, row: dict[str, Any]) -> None:
        if row.get("isSidechain") or not self._tree.add(row) or row.get("isCompactSummary"):
            return
        match row:
            case {"type": "user"}:
                self._take_user(msgspec.convert(row, Logged), row)
            case {"type": "assistant"}:
                self._take_assistant(msgspec.convert(row, Logged).message)
            case {"type": "queue-operation", "operation": str(operation)}:
                self._take_operation(operation, words.text_in(row.get("content")))
            case {"attachment": {"type": "queued_command"} as queued}:
                text = words.text_in(queued.get("prompt"))
                self._take_delivery(text, is_typed(queued) and not row.get("isMeta"))
            case {"type": "system", "subtype": "turn_duration" | "stop_hook_summary"}:
                self.settle()
            case {"type": "system", "subtype": "local_command"}:
                self._drop_local_command()

    def finish(self) -> None:
        self._leave_queue(self._queue)
        super().finish()

    def _take_user(self, logged: Logged, row: dict[str, Any]) -> None:
        blocks = blocks_of(logged.message)
        if results := [block for block in blocks if block.type == "tool_result"]:
            for result in results:
                self._take_result(result, logged)
            return
        text, key = text_of(blocks), logged.prompt_id or logged.uuid
        own = self._own_part(text) if is_typed(row) else ""
        if text.startswith(INTERRUPTED):
            self.interrupt()
        elif text.startswith("<local-command-std"):
            self._drop_local_command()
        elif own.strip() or not text.strip():
            self._take_prompt(logged, key, as_typed(own), row)
        elif not (row.get("isMeta") and self.working):  # that would be a skill's text, say
            self.settle()
            if not (self.turns or row.get("isMeta")):
                self._prompt(logged, key, "")
            self._take_report(text)

    def _take_prompt(self, logged: Logged, key: str, text: str, row: dict[str, Any]) -> None:
        self._leave_queue([queued for queued in self._queue if queued.text == text][:1])
        if self.turns and self.turns[-1].key == key:
            last = self.turns[-1]
            together = not has_work(last) and logged.timestamp - last.time <= SENT_TOGETHER
            if last.prompt and (self.working or together):
                self._take_delivery(text, typed=True)
                return
            if len(self.turns) == 1:
                # A fork begins with a copy of its parent's turns, under its first prompt's id.
                self.discard()
        if (first := self._tree.begin_turn(row, len(self.turns))) is not None:
            self.take_back(first)
        self._prompt(logged, key, text)

    def _drop_local_command(self) -> None:
        self.settle()
        if self.turns and self.turns[-1].prompt.startswith("/") and not has_work(self.turns[-1]):
            self.discard()

    def _own_part(self, text: str) -> str:
        return "" if text in self._scheduled or text.startswith(OWN_SHELL) else words.typed(text)

    def _take_report(self, notice: str) -> None:
        report = notice.partition("<result>")[2].rpartition("</result>")[0]
        if report and notice.lstrip().startswith("<task-notification>"):
            self.report(html.unescape(report))

    def _take_operation(self, operation: str, text: str) -> None:
        """A queued message becomes a prompt, goes back to the editor, or joins the present turn."""
        named = [queued for queued in self._queue if queued.text == text]
        if operation == "enqueue":
            self._take_report(text)
            self._queue.append(self._hear_queued(text))
        elif operation == "remove":
            for queued in (named if text else self._queue)[:1]:
                queued.stays = True
                self._leave_queue([queued])
            if text and not named:
                self._take_delivery(text, typed=True)
        elif operation == "dequeue":
            self._leave_queue((named or self._queue)[:1])
        else:  # popAll; the host's own notices are not pulled back
            self._leave_queue(named or [queued for queued in self._queue if queued.sayings])

    def _hear_queued(self, text: str) -> Queued:
        own = self._own_part(text)
        if not (self.turns and own.strip()) or SLASH_COMMAND.match(own):
            return Queued(text)
        return Queued(text, self.turns[-1], [self.hear(Saying("user", "prompt", own))])

    def _leave_queue(self, leaving: list[Queued]) -> None:
        for queued in leaving:
            self._queue = [other for other in self._queue if other is not queued]
            if queued.turn and not queued.stays:
                withdraw(queued.turn, queued.sayings)

    def _take_delivery(self, text: str, typed: bool) -> None:
        """The agent was handed a message mid-turn. The queue's rows may have told of it too."""
        self._take_report(text)
        if not self.turns:
            return
        turn, own = self.turns[-1], self._own_part(text)
        heard = [said for said in turn.sayings if (said.occasion, said.text) == ("prompt", own)]
        for queued in self._queue:
            queued.stays |= queued.text == text
        if not typed:
            withdraw(turn, heard)
        elif own.strip() and not heard:
            self.hear(Saying("user", "prompt", own))

    def _prompt(self, logged: Logged, key: str, text: str) -> None:
        self.prompt(
            logged.session_id, key, text, logged.timestamp, logged.cwd, logged.git_branch or ""
        )
        self.turns[-1].scripted = logged.entrypoint == "sdk-cli"  # that of `claude -p`

    def _take_assistant(self, message: Message) -> None:
        if message.model == "<synthetic>":  # the host's own words, such as an API error
            self.interrupt()
            return
        for block in blocks_of(message):
            if block.type == "text":
                self.say(block.text)
            elif block.type == "tool_use":
                self.call_tool()
                self._calls[block.id] = block
                if block.name in SCHEDULING_TOOLS:
                    self._scheduled.add(words.text_in(block.input.get("prompt")))

    def _take_result(self, result: Block, logged: Logged) -> None:
        if (call := self._calls.pop(result.tool_use_id, None)) is None:
            return
        content = result.content
        text = text_of(content) if isinstance(content, list) else content
        told = hooks.Call(call.name, call.id, call.input, text)
        if result.is_error and (refusal := hooks.refusal_of(told)):
            self.add_refusal(refusal)
            return
        hook = hooks.Hook(
            hook_event_name="PostToolUseFailure" if result.is_error else "PostToolUse",
            session_id=logged.session_id,
            tool_name=call.name,
            tool_use_id=call.id,
            tool_input=call.input,
            tool_response=logged.tool_use_result or text,
            error=text,
        )
        said = words.said_in_call(call.name, call.input, hook.tool_response)
        self.add_step(hooks.step_of(hook), [] if result.is_error else said)


def cwd_of(folder: Path) -> str:
    """A folder of transcripts is named after its project. They are deleted when a month old."""
    if folder.name.startswith("-") and len(named := list(spelled(folder.name, Path("/")))) == 1:
        return str(named[0])
    for transcript in sorted(folder.glob("*.jsonl")):
        with transcript.open("rb") as file:
            for _, row in islice(json_lines.rows(file), json_lines.HEAD_ROWS):
                if isinstance(row, dict) and isinstance(cwd := row.get("cwd"), str):
                    return cwd.replace("\0", "")
    return ""


def spelled(name: str, below: Path) -> Iterator[Path]:
    """The folders with this name, in which all but letters and digits have become hyphens."""
    if not name:
        yield below
        return
    with suppress(OSError):
        for child in below.iterdir():
            own = re.sub(r"[^A-Za-z0-9]", "-", f"/{child.name}")
            if f"{name}-".startswith(f"{own}-") and os.path.isdir(child):
                yield from spelled(name[len(own) :], child)


def is_typed(fields: dict[str, Any]) -> bool:
    """Whether nothing in a row or a queued command says that the user did not write it."""
    origin = fields.get("origin")
    return (
        not fields.get("isMeta")
        and fields.get("commandMode", "prompt") == "prompt"
        and (not isinstance(origin, dict) or origin.get("kind") == "human")
    )


def blocks_of(message: Message) -> list[Block]:
    if isinstance(message.content, str):
        return [Block("text", message.content)]
    used = ("text", "tool_use", "tool_result")
    return msgspec.convert([b for b in message.content if b.get("type") in used], list[Block])


def text_of(blocks: list[Block]) -> str:
    return "\n".join(block.text for block in blocks if block.text)


def as_typed(text: str) -> str:
    """A slash command is written down in tags."""
    if text.startswith("<command-") and (name := COMMAND.search(text)):
        arguments = text.partition("<command-args>")[2].partition("</command-args>")[0]
        return f"/{name[1].lstrip('/')} {arguments}".strip()
    return text


TRANSCRIPT = ClaudeCodeTranscript
