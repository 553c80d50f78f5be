"""What capture holds for a chat between its events: where it began, and a message's pieces.

A chat's first project has rules that a `cd` must not lift. It is noted in a file, so that a relay
or the next daemon knows it too, whatever state the database is in. A secret can span two pieces of
a streamed message, so they cannot be redacted apart and wait in memory, never on a disk.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from threading import Lock
from typing import Generic, TypeVar

from cognee_memd.base import files
from cognee_memd.base.state import StateFolder
from cognee_memd.domain.events import Event, Piece

MAX_IN_MEMORY = 512


class FirstRoots:
    def __init__(self, state: StateFolder) -> None:
        self._folder = state.chats
        self._recent: dict[str, str] = {}

    def of(self, event: Event, current: str) -> str:
        chat = event.session
        begins = event.kind == "start" and event.source != "compact"
        known = "" if begins else self._recent.get(chat) or self._read(chat)
        if len(self._recent) >= MAX_IN_MEMORY:
            self._recent.clear()
        # A chat with no project has nothing to note, or each of its events would write a file.
        if begins or (current and not known):
            self._note(chat, current)
        root = self._recent[chat] = known or current
        return root

    def _read(self, chat: str) -> str:
        try:
            root = os.fsdecode(self._file(chat).read_bytes())
        except OSError:
            return ""
        with suppress(OSError):
            self._file(chat).touch()  # in use, so not to be dropped
        return root

    def _note(self, chat: str, root: str) -> None:
        with suppress(OSError):  # on a full disk, this process alone remembers
            self._folder.mkdir(0o700, exist_ok=True)
            files.replace(self._file(chat), os.fsencode(root), durable=False)

    def _file(self, chat: str) -> Path:
        return self._folder / hashlib.sha256(chat.encode()).hexdigest()[:24]


def drop_older(state: StateFolder, before: float) -> None:
    for file in state.chats.glob("*"):
        with suppress(OSError):
            if file.stat().st_mtime < before:
                file.unlink()


T = TypeVar("T")

MAX_MESSAGES = 256
MAX_MESSAGE_CHARS = 1_000_000
STALE_SECONDS = 120.0


@dataclass
class Message(Generic[T]):
    texts: dict[int, str] = field(default_factory=dict)
    finish: Callable[[str], T] | None = None  # the first piece's
    length: int | None = None  # in pieces, known once the last has come
    size: int = 0
    touched: float = 0.0

    def beginning(self) -> list[str]:
        """What follows a gap may lie inside a secret whose start is missing."""
        return [self.texts[index] for index in takewhile(self.texts.__contains__, count())]


class Pieces(Generic[T]):
    """Pieces may come in any order, twice, and from several threads."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Message[T]] = {}
        self._done: dict[tuple[str, str], None] = {}
        self._lock = Lock()

    def __bool__(self) -> bool:
        return bool(self._open)

    def add(self, session: str, piece: Piece, finish: Callable[[str], T]) -> T | None:
        """Once the message is whole, give it to the `finish` that came with its first piece."""
        if piece.is_whole:
            return finish(piece.text)
        key = session, piece.message
        with self._lock:
            if key in self._done or (key not in self._open and len(self._open) >= MAX_MESSAGES):
                return None
            message = self._open.setdefault(key, Message())
            message.touched = time.monotonic()
            if piece.index not in message.texts and message.size < MAX_MESSAGE_CHARS:
                message.texts[piece.index] = piece.text
                message.size += len(piece.text) + 1
            message.finish = finish if piece.index == 0 else message.finish
            message.length = piece.index + 1 if piece.last else message.length
            if not message.finish or len(message.texts) != message.length:
                return None
            self._close(key)
        return message.finish("".join(message.beginning()))

    def give_up(self, session: str) -> list[T]:
        """Finish with what has come, for this session's messages and for any that are stale."""
        stale = time.monotonic() - STALE_SECONDS
        with self._lock:
            keys = [
                key for key, at in self._open.items() if key[0] == session or at.touched < stale
            ]
            messages = [self._close(key) for key in keys]
        return [
            message.finish(without_last_word("".join(message.beginning())))
            for message in messages
            if message.finish
        ]

    def _close(self, key: tuple[str, str]) -> Message[T]:
        self._done[key] = None
        if len(self._done) > MAX_MESSAGES:
            del self._done[next(iter(self._done))]
        return self._open.pop(key)


def without_last_word(text: str) -> str:
    """Unless a space ends it, the word may be half of a secret, which no rule would know."""
    return re.sub(r"(?<!\S)\S++\Z", "", text)
