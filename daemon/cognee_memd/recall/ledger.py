"""Notes what each session is handed, index, lessons, without making its hook wait for the database.

A note counts from the moment it is made: until it is written, readers get it from memory.
A chat that is not stored yet goes by a negative number, and its notes wait until it is.
Only the positions of quotations are kept, so that their words go with their turn.
"""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from sqlite3 import Connection
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from cognee_memd.episodes.tracing import describe
from cognee_memd.language.terms import terms, words
from cognee_memd.recall.entries import MAX_CHARS, Block, Entry, Quotation, plain
from cognee_memd.recall.writing import passage_key
from cognee_memd.store import episodes, handed, index, injections, lessons, turns
from cognee_memd.store.database import Store
from cognee_memd.store.injections import Injected, Injection, Span, Unwritten
from cognee_memd.store.schema import StoreUnavailable

log = logging.getLogger(__name__)

MAX_WAITING = 1_000  # past this the oldest note goes, which at worst repeats a memory
RETRY_SECONDS = 1.0
KEY_CHARS = 12
MAX_SHARED_WORDS = 4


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


def quotable(db: Connection, memory: Injected) -> dict[str, tuple[str, str]]:
    """By key, each text of its turn that a block can quote, as it is quoted, and its speaker."""
    seqs = [memory.turn] if memory.turn else []
    stored = index.load_passages(db, seqs, "").values()
    texts = [(each.text, each.speaker) for found in stored for each in found.passages]
    for turn in turns.load(db, seqs, with_steps=False):
        texts += [(turn.correction, ""), *((each.text, "") for each in turn.said)]
        versions = lessons.history(db, memory.id, turn.dataset)
        texts += [(text, "") for each in versions for text in (each.statement, each.reason)]
    for outlines in episodes.outlines_with(db, seqs).values():
        moves = (move for outline in outlines.values() for move in outline.moves)
        texts += [(text, "") for move in moves for text in (move.error, describe(move))]
    return {
        passage_key(memory.id, text)[:KEY_CHARS]: (plain(text, MAX_CHARS), speaker)
        for text, speaker in reversed(texts)
    }


def with_positions(db: Connection, session: int, entries: list[Entry]) -> list[Injected]:
    found = []
    for entry in entries:
        left = list(dict.fromkeys(entry.quotations))
        for memory in entry.memories:
            if entry.lesson:  # it is listed under the last turn that bore it out, and goes with it
                turn = injections.turn_for(db, session, entry.lesson.turns[-1:])
                memory = replace(memory, turn=turn)
            texts, spans = sorted(quotable(db, memory).items(), key=lambda e: len(e[1][0])), []
            for label, shown in list(left):
                part = shown.strip("…")
                holding = ((key, text.find(part)) for key, (text, _) in texts if part in text)
                if place := next(holding, None):
                    spans.append(Span(*place, place[1] + len(part), label))
                    left.remove(Quotation(label, shown))
            found.append(replace(memory, labels=entry.labels, spans=spans))
    return found


def with_quotations(db: Connection, blocks: list[handed.Block]) -> list[handed.Block]:
    """For the viewer: the words that each block quoted, and those that its prompt has too."""
    for block in blocks:
        prompt = block.turn.prompt.lower() if block.turn else ""
        asked = {word: set(terms(word)) for word in words(prompt)}
        for quoted in block.memories:
            quoted.quotations = list(quotations(db, quoted.given))
            said = set(terms(" ".join(each.text for each in quoted.quotations)))
            shared = [word for word, own in asked.items() if own and own <= said]
            quoted.shared_words = sorted(shared, key=len, reverse=True)[:MAX_SHARED_WORDS]
    return blocks


def quotations(db: Connection, memory: Injected) -> Iterator[handed.Quotation]:
    """Those that its turn still holds: a correction may have been rewritten since."""
    texts = quotable(db, memory)
    for key, start, end, label in memory.spans or []:
        if key in texts:
            text, speaker = texts[key]
            shown = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
            yield handed.Quotation(label or speaker.capitalize(), shown)
