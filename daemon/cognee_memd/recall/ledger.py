"""Notes what each session is handed, without making its hook wait for the database.

A note counts from the moment it is made: until it is written, readers get it from memory.
A chat that is not stored yet goes by a negative number, and its notes wait until it is.
"""

import logging
from collections import deque
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from cognee_memd.recall import handed
from cognee_memd.store import injections
from cognee_memd.store.database import Store
from cognee_memd.store.injections import Injection, Unwritten
from cognee_memd.store.schema import StoreUnavailable

log = logging.getLogger(__name__)

MAX_WAITING = 1_000  # past this the oldest note goes, which at worst repeats a memory
RETRY_SECONDS = 1.0


class Note(NamedTuple):
    session: int
    time: float
    injection: Injection | None  # None: the session's context began afresh
    seen_keys: list[str]
    text: str = ""  # the block, of which only positions are written


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: deque[Note] = deque(maxlen=MAX_WAITING)
        self._arrived = anyio.Event()
        self._stand_ins = count(-1, -1)

    def new_stand_in(self) -> int:
        return next(self._stand_ins)

    def adopt(self, stand_in: int, session: int) -> None:
        """The chat has been stored, so its notes can be."""
        for at, note in enumerate(list(self._waiting)):
            if note.session == stand_in:
                injection = note.injection and replace(note.injection, session=session)
                self._waiting[at] = note._replace(session=session, injection=injection)
        self._arrived.set()

    def handed(self, injection: Injection, seen_keys: list[str], text: str) -> None:
        self._waiting.append(Note(injection.session, injection.time, injection, seen_keys, text))
        self._arrived.set()

    def begin_afresh(self, session: int, time: float) -> None:
        self._waiting.append(Note(session, time, None, []))
        self._arrived.set()

    def unwritten(self, session: int) -> Unwritten:
        afresh, forms = 0.0, []
        for note in self._waiting:
            if note.session == session and note.injection:
                forms += injections.forms_in(note.injection.memories, note.seen_keys)
            elif note.session == session:
                afresh, forms = note.time, []
        return Unwritten(afresh, tuple(forms))

    async def run(self) -> None:
        while True:
            while note := next((each for each in self._waiting if each.session > 0), None):
                try:
                    await self._write(note)
                except StoreUnavailable:
                    await anyio.sleep(RETRY_SECONDS)
            self._arrived = anyio.Event()
            await self._arrived.wait()

    async def _write(self, note: Note) -> None:
        try:
            if note.injection:
                await self._store.write(handed.record, note.injection, note.seen_keys, note.text)
            else:
                await self._store.write(injections.begin_afresh, note.session, note.time)
        except StoreUnavailable:
            raise
        except Exception:
            log.exception("cannot note what a session was handed")
        with suppress(ValueError):  # newer notes have pushed it out
            self._waiting.remove(note)
