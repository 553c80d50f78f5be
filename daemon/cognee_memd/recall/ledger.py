"""Notes what each session is handed, without making its hook wait for the database.

A note counts from the moment it is made: until it is written, readers get it from memory.
"""

import logging
from collections import deque
from typing import NamedTuple

import anyio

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


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: deque[Note] = deque(maxlen=MAX_WAITING)
        self._arrived = anyio.Event()

    def handed(self, injection: Injection, seen_keys: list[str]) -> None:
        self._waiting.append(Note(injection.session, injection.time, injection, seen_keys))
        self._arrived.set()

    def begin_afresh(self, session: int, time: float) -> None:
        self._waiting.append(Note(session, time, None, []))
        self._arrived.set()

    def unwritten(self, session: int) -> Unwritten:
        afresh, forms = 0.0, []
        for note in self._waiting:
            if note.session == session and note.injection:
                forms += injections.forms_in(note.injection, note.seen_keys)
            elif note.session == session:
                afresh, forms = note.time, []
        return Unwritten(afresh, tuple(forms))

    async def run(self) -> None:
        while True:
            while self._waiting:
                try:
                    await self._write_oldest()
                except StoreUnavailable:
                    await anyio.sleep(RETRY_SECONDS)
            self._arrived = anyio.Event()
            await self._arrived.wait()

    async def _write_oldest(self) -> None:
        note = self._waiting[0]
        try:
            if note.injection:
                await self._store.write(injections.record, note.injection, note.seen_keys)
            else:
                await self._store.write(injections.begin_afresh, note.session, note.time)
        except StoreUnavailable:
            raise
        except Exception:
            log.exception("cannot note what a session was handed")
        if self._waiting[0] is note:
            self._waiting.popleft()
