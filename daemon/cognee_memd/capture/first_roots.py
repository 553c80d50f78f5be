"""The project that each chat began in, whose rules a `cd` into another must not lift.

Each is noted in a file of its own, so that a relay or the next daemon knows it too, whatever state
the database is in.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from cognee_memd.base import files
from cognee_memd.base.state import StateFolder
from cognee_memd.domain.events import Event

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
