"""Finds which passages a block quoted, so that they can be shown again without being kept twice.

The block itself is searched. That holds for every occasion, however its lines were written or cut.
"""

import re
from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.domain.events import Passage
from cognee_memd.language.terms import terms
from cognee_memd.recall import rules
from cognee_memd.recall.quoting import MAX_QUOTE_CHARS, passage_key, speaker_of
from cognee_memd.recall.recollections import plain, tag
from cognee_memd.store import index, injections
from cognee_memd.store.handed import Block, Quotation, Quoted
from cognee_memd.store.injections import Injected, Injection, Span

KEY_CHARS = 12
MAX_SHARED_WORDS = 4
MIN_PART_CHARS = 20  # a shorter match is chance
WORD = re.compile(r"\w(?:[\w.]*\w)?")
NEW_ENTRY = re.compile(r"\n(?! )")
BETWEEN_PARTS = re.compile(r"[“”…•\n]|(?<=[.!?]) ")


def record(db: Connection, injection: Injection, seen_keys: Sequence[str], block: str) -> None:
    entries = NEW_ENTRY.split(block)
    memories = [
        replace(memory, spans=list(spans_in(entries, memory.id, passages_of(db, memory))))
        for memory in injection.memories
    ]
    injection = replace(injection, memories=memories, rules=rules.count_in(block))
    injections.record(db, injection, seen_keys)


def passages_of(db: Connection, memory: Injected) -> list[Passage]:
    stored = index.load_passages(db, [memory.turn], "") if memory.turn else {}
    return [passage for each in stored.values() for passage in each.passages]


def spans_in(entries: list[str], id: str, said: list[Passage]) -> Iterator[Span]:
    marker = tag(id)
    entry = "\n".join(each for each in entries if marker in each)
    parts = [part.strip() for part in BETWEEN_PARTS.split(entry) if len(part) >= MIN_PART_CHARS]
    for text, passage in {words(passage): passage for passage in said}.items():
        is_long = len(text) >= MIN_PART_CHARS
        if text in entry and (is_long or f"“{text}" in entry or f" {text}" in entry):
            yield Span(key(id, passage), 0, len(text))
        elif part := max((each for each in parts if each in text), key=len, default=""):
            start = text.index(part)
            yield Span(key(id, passage), start, start + len(part))


def with_quotations(db: Connection, blocks: list[Block]) -> list[Block]:
    for block in blocks:
        prompt = block.turn.prompt.lower() if block.turn else ""
        asked = {word: set(terms(word)) for word in WORD.findall(prompt)}
        for quoted in block.memories:
            quoted.quotations = list(quotations(db, quoted))
            said = set(terms(" ".join(each.text for each in quoted.quotations)))
            shared = [word for word, own in asked.items() if own and own <= said]
            quoted.shared_words = sorted(shared, key=len, reverse=True)[:MAX_SHARED_WORDS]
    return blocks


def quotations(db: Connection, quoted: Quoted) -> Iterator[Quotation]:
    """Those that its turn still holds: a correction may have been rewritten since."""
    memory = quoted.given
    kind, host = (quoted.turn.kind, quoted.turn.host) if quoted.turn else ("", "")
    by_key = {key(memory.id, passage): passage for passage in passages_of(db, memory)}
    for name, start, end in memory.spans or []:
        if passage := by_key.get(name):
            text = words(passage)
            speaker = speaker_of(kind, host, passage)
            yield Quotation(speaker, "…" * (start > 0) + text[start:end] + "…" * (end < len(text)))


def words(passage: Passage) -> str:
    return plain(passage.text, MAX_QUOTE_CHARS)


def key(id: str, passage: Passage) -> str:
    return passage_key(id, passage)[:KEY_CHARS]
