"""Reads OpenCode's history: ~/.local/share/opencode/opencode.db."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import ValidationError

from cognee_memd.domain.events import Event, Saying
from cognee_memd.domain.export_lines import Fault, Item, moment
from cognee_memd.hosts.opencode import database, hooks
from cognee_memd.hosts.opencode.database import Chat, Database, Failure, Message, Part
from cognee_memd.hosts.transcript import Transcript

STEP_GAP_MS = 1_000  # a message that comes this soon after a step came while the agent worked
OUR_CONTEXT = '\n\n<cognee-memory kind="'  # the plugin adds it to a call's result
REJECTED = "permission.rejected"  # its message is what the user typed, unless a setting denied it
DENIED = "Permission denied: "

Happening = tuple[float, Message | Part]


class OpenCodeTranscript(Transcript):
    """One chat, with the calls of its subagents, as the plugins send it."""

    host = hooks.HOST.name
    subagent_tool = "task"
    databases = "opencode*.db"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._busy_until = 0.0

    @staticmethod
    def recognises(row: dict[str, Any]) -> bool:
        return False

    @staticmethod
    def recognises_database(path: Path) -> bool:
        with database.opened(path) as db:
            return db.is_opencodes

    @classmethod
    def read_database(cls, path: Path) -> Iterator[tuple[float, list[Item]]]:
        with database.opened(path) as db:
            started_by = defaultdict(list)
            for chat in db.chats():
                started_by[chat.parent].append(chat)
            for chat in started_by[""]:
                try:
                    items = list(cls(path)._read_chat(db, chat, started_by))
                except (ValidationError, ValueError, OverflowError) as error:
                    items = [Item(0, Fault(f"the chat {chat.id} cannot be read: {error}"))]
                yield 1 / len(started_by[""]), items

    def _read_chat(
        self, db: Database, chat: Chat, started_by: dict[str, list[Chat]]
    ) -> Iterator[Item]:
        messages = db.messages(chat)
        helped = (calls_in(db.messages(each)) for each in subagents_of(chat, started_by))
        cwd, undone = first_directory(messages) or chat.directory, None
        for _, each in heapq.merge(in_order(messages), *helped, key=lambda pair: pair[0]):
            if isinstance(each, Part):
                self._take_call(each)
                continue
            if each.id and each.id == chat.undone_from:
                undone = len(self.turns)
            cwd = str(each.location.get("directory") or cwd)
            self._take_message(each, chat, cwd)
        if undone is not None:
            self.take_back(undone)
        return self.read([])

    def _take_message(self, message: Message, chat: Chat, cwd: str) -> None:
        time = message.time
        if message.type == "user":
            self._take_prompt(message, chat, cwd)
        elif message.type == "assistant":
            for part in message.content:
                if part.type == "text" and part.text.strip():
                    self.interrupt()  # only the last text is the answer
                    self.say(part.text)
            calls = any(part.type == "tool" for part in message.content)
            if calls or message.error or not time.completed:
                self.interrupt()
            self._busy_until = (time.completed or math.inf) + STEP_GAP_MS
        elif message.type == "idle":
            self.settle()
            self._busy_until = 0
        elif message.type == "compaction":
            until = math.inf if message.reason == "auto" else time.completed or time.created
            self._busy_until = until + STEP_GAP_MS

    def _take_prompt(self, message: Message, chat: Chat, cwd: str) -> None:
        event = event_of("UserPromptSubmit", text=message.text)
        text, sent = event.text, message.time.created
        if self.turns and sent <= self._busy_until:
            self.interrupt()
            # After a compaction, version 1 may send the prompt again.
            if text.strip() and text != self.turns[-1].prompt:
                self.hear(Saying("user", "prompt", text))
            return
        self.prompt(chat.id, message.id, text, moment(sent / 1000), cwd, "")
        self.turns[-1].scripted = chat.unattended or event.scripted
        self._busy_until = sent + STEP_GAP_MS

    def _take_call(self, call: Part) -> None:
        state = call.state
        if state.status == "error":
            error = state.error if isinstance(state.error, Failure) else Failure("", state.error)
            output = error.message.partition(OUR_CONTEXT)[0]
            rejected = error.type == REJECTED and not output.startswith(DENIED)
            refused = rejected or error.type == "aborted"
            fields: dict[str, Any] = {"ok": False, "ran": False, "refused": refused}
            if rejected and self.turns and not self.turns[-1].scripted:
                fields["feedback"] = output
        else:
            texts = (str(each["text"]) for each in state.content if each.get("text"))
            output = "\n\n".join(texts).partition(OUR_CONTEXT)[0]
            passed = state.metadata.get("exit") == 0 or state.metadata.get("status") == "running"
            fields = {"ok": passed or hooks.ACTIONS.get(call.name) != "shell"}
            if call.name == "question":
                fields["answers"] = state.metadata.get("answers") or []
        arguments = state.input if isinstance(state.input, dict) else {}
        told = {"tool": call.name, "call_id": call.id, "args": arguments, "output": output}
        self.add_event(event_of("PostToolUse", **told, **fields))


def event_of(name: str, **fields: Any) -> Event:
    """What the plugin's message would have become."""
    event = hooks.parse({"hook_event_name": name, "session": "", **fields})
    assert event is not None
    return event


def in_order(messages: list[Message]) -> Iterator[Happening]:
    """A message that is typed during a call comes before that call's end."""
    said = ((message.time.created, message) for message in without_crashes(messages))
    return heapq.merge(said, calls_in(messages), key=lambda pair: pair[0])


def without_crashes(messages: list[Message]) -> Iterator[Message]:
    """A step that never ended, though a later one began, was cut off with its process."""
    last = max((m.time.created for m in messages if m.type == "assistant"), default=0)
    for message in messages:
        yield message
        is_open = message.type == "assistant" and not message.time.completed
        if is_open and message.time.created < last:
            yield Message(message.time, type="idle")


def calls_in(messages: list[Message]) -> list[Happening]:
    ended = [
        (part.time.completed or message.time.created, part)
        for message in messages
        for part in message.content
        if part.type == "tool" and part.state.status in ("completed", "error")
    ]
    return sorted(ended, key=lambda pair: pair[0])


def subagents_of(chat: Chat, started_by: dict[str, list[Chat]]) -> Iterator[Chat]:
    for each in started_by.get(chat.id, []):
        yield each
        yield from subagents_of(each, started_by)


def first_directory(messages: list[Message]) -> str:
    """Where a chat began that has been moved since."""
    match next((each.previous for each in messages if each.location), None):
        case {"location": {"directory": str(directory)}}:
            return directory
    return ""


TRANSCRIPT = OpenCodeTranscript
