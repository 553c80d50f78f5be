"""Notes where a block's quotations stand in the store, and reads them back for the viewer.

Only positions are kept, so that the words go with their turn or their lesson.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from cognee_memd.episodes.tracing import describe
from cognee_memd.language.terms import terms, words
from cognee_memd.memory.commands import statement_of
from cognee_memd.recall.entries import Entry, Quotation, plain
from cognee_memd.recall.writing import ALONG, passage_key
from cognee_memd.store import episodes, handed, index, injections, lessons, statements, turns
from cognee_memd.store.injections import Injected, Span

KEY_CHARS = 12
MAX_SHARED_WORDS = 4
MAX_SOURCES = 24
# Where a quotation may have been put together from several texts. It holds no word.
SEAM = re.compile(r"[.!?;:]+ | ?[…•][…• ]*")
SEAM_OR_SPACE = re.compile(f"{SEAM.pattern}| ")
GAP = "[…]"


class Text(NamedTuple):
    turn: int
    stored: str
    quoted: str  # on one line, as a block has it


class Sources:
    """The texts of turns that a block can quote. Each is loaded once, and only if it is needed."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._loaded: dict[tuple[object, ...], list[Text]] = {}

    def texts(self, id: str, seqs: Sequence[int]) -> Iterator[Text]:
        """The short ones first: they outlast the forgetting of other words of their turn."""
        for seq in seqs:
            yield from self._once(taught_in, seq, id)
        for load in (read_in, said_in, called_in):
            for seq in seqs:
                yield from self._once(load, seq)

    def speaker_of(self, text: Text) -> str:
        found = index.load_passages(self._db, [text.turn], "").values()
        said = (each for turn in found for each in turn.passages if each.text == text.stored)
        return next((each.speaker.capitalize() for each in said), "")

    def _once(self, load: Callable[..., Iterator[str]], seq: int, *id: str) -> list[Text]:
        if (key := (load, seq, *id)) not in self._loaded:
            texts = filter(None, dict.fromkeys(load(self._db, seq, *id)))
            self._loaded[key] = [Text(seq, text, plain(text, len(text))) for text in texts]
        return self._loaded[key]


def taught_in(db: Connection, seq: int, id: str) -> Iterator[str]:
    for version in lessons.written_from(db, seq, id):
        yield from (version.statement, version.reason, *version.files)
    yield from (each.text for each in statements.marks_of(db, seq))
    yield from (each.text for each in statements.of_turn(db, seq))


def read_in(db: Connection, seq: int) -> Iterator[str]:
    for found in index.load_passages(db, [seq], "").values():
        for each in found.passages:
            yield from (each.text, each.lead, each.command)
    for outlines in episodes.outlines_with(db, [seq]).values():
        for outline in outlines.values():
            yield from (text for move in outline.moves for text in (move.error, describe(move)))
            yield from (*outline.files, *map(statement_of, outline.checks), outline.decision)
            yield from (reason.text for reason in outline.reasons)


def said_in(db: Connection, seq: int) -> Iterator[str]:
    for turn in turns.load(db, [seq], with_steps=False):
        yield from (turn.correction, *(each.text for each in turn.said))


def called_in(db: Connection, seq: int) -> Iterator[str]:
    for step in turns.steps_of(db, seq):
        yield from (*step.files, step.input)
        with suppress(msgspec.DecodeError, RecursionError):  # a list of todos is JSON
            yield from list(strings_in(msgspec.json.decode(step.input)))


def strings_in(value: object) -> Iterator[str]:
    match value:
        case str():
            yield value
        case dict() | list():
            for each in value.values() if isinstance(value, dict) else value:
                yield from strings_in(each)


def key_of(id: str, text: Text) -> str:
    return passage_key(id, text.stored)[:KEY_CHARS]


def with_positions(db: Connection, session: int, entries: list[Entry]) -> list[Injected]:
    """An entry's quotations are listed under its first memory, whichever turns they are from."""
    found, sources = [], Sources(db)
    for entry in filter(lambda each: each.memories, entries):
        first, *others = (replace(each, labels=entry.labels, spans=[]) for each in entry.memories)
        named = [injections.turn_for(db, session, [id]) for id in entry.sources[:MAX_SOURCES]]
        if entry.lesson:  # it is listed under the last turn that bore it out, and goes with it
            first = replace(first, turn=next(iter(named), None))
        own = (each.turn for each in (first, *others))
        seqs = list(filter(None, dict.fromkeys([*own, *named])))
        spans = [
            span for each in entry.quotations for span in spans_of(each, first.id, seqs, sources)
        ]
        found += [replace(first, spans=spans), *(replace(each, why=ALONG) for each in others)]
    return sorted(found, key=lambda memory: memory.form == "rule")


def spans_of(quotation: Quotation, id: str, seqs: list[int], sources: Sources) -> Iterator[Span]:
    """One for each text that it was put together from."""
    label, rest, kind = quotation
    span = Span("", 0, 0, label, kind=kind)
    while rest:
        text, start, length = first_part(rest, sources.texts(id, seqs))
        seam = SEAM_OR_SPACE.match(rest, length)
        after = seam[0] if seam else ""
        key, turn = (key_of(id, text), text.turn) if text else ("", 0)
        yield span._replace(key=key, start=start, end=start + length, turn=turn, after=after)
        span, rest = Span("", 0, 0, kind="more"), rest[length + len(after) :]


def first_part(quoted: str, texts: Iterable[Text]) -> tuple[Text | None, int, int]:
    """The text that it begins with, where in that, and how much of it.

    That is all of it, a whole text, or else its first sentence. Smaller parts are found by chance.
    """
    whole, sentence = quoted.rstrip("…"), SEAM.split(quoted, maxsplit=1)[0]
    best: tuple[Text | None, int, int] = None, 0, 0
    for text in texts if sentence else ():
        if (start := text.quoted.find(whole)) >= 0:
            return text, start, len(whole)
        if len(text.quoted) > best[2] and quoted.startswith(f"{text.quoted} "):
            best = text, 0, len(text.quoted)
        if len(sentence) > best[2] and (start := text.quoted.find(sentence)) >= 0:
            best = text, start, len(sentence)
    return best if best[0] else (None, 0, len(sentence))


def with_quotations(db: Connection, blocks: list[handed.Block]) -> list[handed.Block]:
    """The words that each block quoted, and those that its prompt has too."""
    sources = Sources(db)
    for block in blocks:
        prompt = block.turn.prompt.lower() if block.turn else ""
        asked = {word: set(terms(word)) for word in words(prompt)}
        for quoted in block.memories:
            read_back(quoted, sources)
            said = set(terms(" ".join(each.text for each in quoted.quotations)))
            shared = [word for word, own in asked.items() if own and own <= said]
            quoted.shared_words = sorted(shared, key=len, reverse=True)[:MAX_SHARED_WORDS]
        # A lesson is nothing but its words.
        block.memories = [each for each in block.memories if each.quotations or not each.is_lesson]
    return blocks


def read_back(quoted: handed.Quoted, sources: Sources) -> None:
    """What the store still holds: words may have been forgotten, or a correction rewritten."""
    memory, found = quoted.given, list[handed.Quotation]()
    for span in memory.spans or []:
        texts = sources.texts(memory.id, [span.turn or memory.turn or 0]) if span.key else ()
        text = next((each for each in texts if key_of(memory.id, each) == span.key), None)
        part = text.quoted[span.start : span.end] if text else GAP * bool(span.end)
        if span.kind != "more":  # an earlier release noted no label
            label = span.label or (sources.speaker_of(text) if text else "")
            found.append(handed.Quotation(label, "", span.kind == "code"))
        found[-1].text += part + span.after
    quoted.quotations = [each for each in found if SEAM.sub("", each.text.replace(GAP, "")).strip()]
    quoted.lost = len(found) - len(quoted.quotations)
