"""Notes what each session is handed, without making its hook wait for the database.

A note counts from the moment it is made: until it is written, readers get it from memory.
A chat that is not stored yet goes by a negative number, and its notes wait until it is.
"""

import logging
import time
from collections import deque
from contextlib import suppress
from itertools import count
from sqlite3 import Connection
from typing import NamedTuple

import anyio

from cognee_memd.recall.entries import Block
from cognee_memd.recall.quotations import with_positions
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
    block: Block | None  # None: the session's context began afresh
    subagent: str = ""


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
                self._waiting[at] = note._replace(session=session)
        self._arrived.set()

    def handed(self, session: int, block: Block, subagent: str = "") -> None:
        self._waiting.append(Note(session, time.time(), block, subagent))
        self._arrived.set()

    def begin_afresh(self, session: int) -> None:
        self._waiting.append(Note(session, time.time(), None))
        self._arrived.set()

    def unwritten(self, session: int, beside: Block | None = None, subagent: str = "") -> Unwritten:
        """`beside` has waited, and goes in the same reply."""
        afresh, forms = 0.0, []
        for note in (*self._waiting, *([Note(session, 0.0, beside, subagent)] if beside else [])):
            if (note.session, note.subagent) != (session, subagent):
                continue
            if note.block:
                forms += injections.forms_in(note.block.memories, note.block.seen_keys)
            else:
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
            if block := note.block:
                await self._store.write(record, note, block)
            else:
                await self._store.write(injections.begin_afresh, note.session, note.time)
        except StoreUnavailable:
            raise
        except Exception:
            log.exception("cannot note what a session was handed")
        with suppress(ValueError):  # newer notes have pushed it out
            self._waiting.remove(note)


def record(db: Connection, note: Note, block: Block) -> None:
    """In one write, so that it is stored before the answer that may retell the block."""
    memories = with_positions(db, note.session, block.entries)
    facts = block.turn, note.time, block.occasion, len(block.text)
    injection = Injection(0, note.session, *facts, memories, block.rules)
    injections.record(db, injection, block.seen_keys, note.subagent)
