"""OpenCode's database of chats, read-only. Version 1's messages are put in version 2's shape.

Version 2 copies version 1's tables into its own, and either may then add to a chat.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.hosts import json_lines

T = TypeVar("T")

OWN_SHELL = "The following tool was executed by the user"  # before a command run with "!"


class Times(Struct):
    created: float = 0  # in milliseconds
    completed: float | None = None
    end: float | None = None  # version 1's name for a call's `completed`


class Failure(Struct):
    type: str = ""
    message: str = ""


class State(Struct):
    status: str = ""
    input: dict[str, Any] | str = {}  # a string while the model is writing it
    content: list[dict[str, Any]] = []
    output: str = ""
    error: Failure | str = ""
    metadata: dict[str, Any] = {}
    time: Times = field(default_factory=Times)


class Part(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    state: State = field(default_factory=State)
    time: Times = field(default_factory=Times)
    # Version 1 only.
    tool: str = ""
    call_id: str = field(default="", name="callID")
    synthetic: bool = False
    ignored: bool = False
    metadata: dict[str, Any] = {}


class Message(Struct):
    time: Times
    id: str = ""
    type: str = ""  # user, assistant, idle, compaction, or another that is the host's own
    text: str = ""
    content: list[Part] = []
    finish: str = ""
    error: Any = None
    reason: str = ""  # of a compaction
    location: dict[str, Any] = {}  # where the chat has moved to
    previous: Any = None
    # Version 1 only.
    role: str = ""
    parent: str = field(default="", name="parentID")
    summary: Any = None


class Chat(Struct):
    id: str
    parent: str  # of a subagent's
    directory: str
    created: float
    undone_from: str  # the id of the first message that the user has undone
    unattended: bool  # `opencode run` of version 1 began it, which can put no question


class Database:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._tables = {name for (name,) in self._rows("SELECT name FROM sqlite_master")}

    @property
    def is_opencodes(self) -> bool:
        one, two = {"session", "message", "part"}, {"session_v2", "session_message"}
        return one <= self._tables or two <= self._tables

    def _rows(self, query: str, *values: str) -> list[Any]:
        """All at once, so that no open read holds back OpenCode's checkpoints."""
        return self._db.execute(query, values).fetchall()

    def chats(self) -> list[Chat]:
        found: dict[str, Chat] = {}
        for table in (name for name in ("session", "session_v2") if name in self._tables):
            for id, parent, directory, created, undone, permission in self._rows(
                "SELECT id, parent_id, directory, time_created, iif(json_valid(revert),"
                f" json_extract(revert, '$.messageID'), ''), permission FROM {table}"
            ):
                unattended = '"plan_enter"' in (permission or "")
                unattended |= id in found and found[id].unattended
                found[id] = Chat(id, parent or "", directory, created, undone or "", unattended)
        return sorted(found.values(), key=lambda chat: chat.created)

    def messages(self, chat: Chat) -> list[Message]:
        """In order, less those that a fork has copied from its parent."""
        first = list(self._first_version(chat.id)) if "message" in self._tables else []
        second = list(self._second_version(chat.id)) if "session_v2" in self._tables else []
        copied = {message.id for message in first}
        both = first + [message for message in second if message.id not in copied]
        if first:
            both.sort(key=lambda message: message.time.created)
        return [message for message in both if message.time.created >= chat.created]

    def _parts(self, query: str, chat: str) -> dict[str, list[Part]]:
        parts = defaultdict(list)
        for message, data in self._rows(query, chat):
            parts[message].append(decode(data, Part))
        return parts

    def _second_version(self, chat: str) -> Iterator[Message]:
        # A message that is still being written has its parts in a table of their own.
        query = "SELECT message_id, data FROM session_part WHERE session_id = ? ORDER BY ordinal"
        parts = self._parts(query, chat) if "session_part" in self._tables else {}
        query = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
        for id, type, data in self._rows(query, chat):
            message = decode(data, Message)
            yield replace(message, id=id, type=type, content=parts.get(id) or message.content)

    def _first_version(self, chat: str) -> Iterator[Message]:
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        rows = self._rows(query, chat)
        query = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
        parts, own_commands = self._parts(query, chat), set()
        for id, data in rows:
            message, own = replace(decode(data, Message), id=id), parts.get(id, [])
            if any(part.synthetic and part.text == OWN_SHELL for part in own):
                own_commands.add(id)
            if own_commands & {id, message.parent} or is_of_compaction(message, own):
                yield replace(message, type="compaction" if message.summary is True else "system")
            elif message.role == "user":
                typed = (p for p in own if p.type == "text" and not (p.synthetic or p.ignored))
                yield replace(message, type="user", text="\n".join(part.text for part in typed))
            else:
                content = [as_second(part) for part in own if not part.synthetic]
                yield replace(message, type="assistant", content=content)
                if message.time.completed and (message.error or message.finish != "tool-calls"):
                    yield Message(Times(message.time.completed), type="idle")


def is_of_compaction(message: Message, parts: list[Part]) -> bool:
    return message.summary is True or any(
        part.type == "compaction" or part.metadata.get("compaction_continue") for part in parts
    )


def as_second(part: Part) -> Part:
    state = replace(part.state, content=[{"text": part.state.output}])
    time = Times(completed=state.time.end)
    return replace(part, id=part.call_id, name=part.tool, state=state, time=time)


def decode(data: str, type: type[T]) -> T:
    row = json_lines.parse(str(data).encode())
    if not isinstance(row, dict):
        raise msgspec.ValidationError("a message is not a JSON object")
    return msgspec.convert({name: value for name, value in row.items() if value is not None}, type)


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.text_factory = lambda text: text.decode(errors="replace")
            yield Database(db)
    except sqlite3.Error as error:
        fix = "if it is a copy, copy its -wal file too, into a folder that you can write to"
        raise UserError(f"cannot read the database ({error})", fix) from None
