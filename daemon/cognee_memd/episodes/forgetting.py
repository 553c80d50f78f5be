"""Finds a forgotten memory's words in other text, and cuts them out.

Cutting cannot be undone, so the less reason there is to think that a text came from the memory,
the closer its words must be.
"""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from enum import IntEnum
from itertools import compress
from typing import NamedTuple

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.retellings import FEWEST_SHARED, FEWEST_UNASKED, restates
from cognee_memd.language import prose
from cognee_memd.language.terms import WORD, terms, terms_by_word
from cognee_memd.privacy.redact import REDACTED

PHRASE_WORDS = 5  # not counting words such as "the"
FEWEST_IN_SENTENCE = 4  # terms; anyone might say a shorter one again
FENCED = re.compile(r"(?ms)^ *```.*?(?:^ *```|\Z)")
MARKER = re.compile(r"\s*(?:(?:[-*+>]|#+|\d+[.)]) +)*")


class Likeness(IntEnum):
    SENTENCE = 1  # it holds one of the memory's, word for word
    PHRASE = 2
    RESTATED = 3
    CREDITED = 4  # loosely restated, by an answer that names the memory


Words = tuple[tuple[str, ...], ...]  # the terms of each


class Phrase(NamedTuple):
    words: Words
    start: int
    end: int


def sentences_in(text: str) -> Iterator[str]:
    """As written, so that each can be found again. Code and headings count too."""
    for line in text.splitlines():
        yield from filter(None, map(str.strip, prose.runs(MARKER.sub("", line, count=1))))


def phrases_in(text: str, among: Set[Words] | None = None) -> Iterator[Phrase]:
    by_word = terms_by_word(WORD.findall(text))
    found = list(filter(None, by_word))
    runs = list(zip(*(found[at:] for at in range(PHRASE_WORDS)), strict=False))
    if among is not None and among.isdisjoint(runs):  # as for most texts: no need to place them
        return
    words = list(compress(WORD.finditer(text), by_word))
    for run, first, last in zip(runs, words, words[PHRASE_WORDS - 1 :], strict=False):
        is_spaced = len(text[first.start() : last.end()].split()) >= PHRASE_WORDS  # unlike a path
        if is_spaced and (among is None or run in among):
            yield Phrase(run, first.start(), last.end())


def spoken(turn: Turn) -> list[str]:
    return [turn.correction, *(saying.text for saying in turn.said)]


def in_order(found: Iterable[str]) -> str:
    return f" {' '.join(found)} "


class Wording:
    """What a memory states. A question states nothing, and code is written again all the time."""

    def __init__(self, memory: Turn, said_before: Sequence[str] = ()) -> None:
        texts = spoken(memory)
        stated = {
            sentence: found
            for text in texts
            for sentence in sentences_in(text)
            if not sentence.endswith(("?", "？"))
            and len(found := terms(sentence)) >= FEWEST_SHARED
            and not any(sentence in each for each in said_before)
        }
        no_code = "\n".join(FENCED.sub("", text) for text in texts)
        self.sentences = list(stated)
        self._prose = [each for each in stated if each in no_code]
        self.phrases = {phrase.words for each in self._prose for phrase in phrases_in(each)}
        self.term_sets = [frozenset(found) for found in stated.values()]
        self._vocabulary = frozenset[str]().union(*self.term_sets)
        self._ordered = [(in_order(found), len(found)) for found in stated.values()]
        self._long = [each for each in self._prose if len(stated[each]) >= FEWEST_IN_SENTENCE]

    def repeated_in(self, text: str, likeness: Likeness, asked: frozenset[str]) -> list[str]:
        return [each for each in sentences_in(text) if self._is_in(each, likeness, asked)]

    def _is_in(self, sentence: str, likeness: Likeness, asked: frozenset[str]) -> bool:
        found = terms(sentence)
        if self._vocabulary.isdisjoint(found):
            return False
        if likeness >= Likeness.PHRASE and self._answers(frozenset(found) - asked, asked):
            return True
        if len(found) < FEWEST_SHARED:
            return False
        own = in_order(found)
        if any(size >= FEWEST_IN_SENTENCE and each in own for each, size in self._ordered):
            return True
        if likeness < Likeness.PHRASE or asked.issuperset(found):  # it echoes its own prompt
            return False
        if any(own in each for each, _ in self._ordered):
            return True
        for phrase in phrases_in(sentence, self.phrases):
            if not asked >= {word[-1] for word in phrase.words}:
                return True
        copy, credited = frozenset(found), likeness == Likeness.CREDITED
        return likeness >= Likeness.RESTATED and any(
            restates(copy, original, asked, credited) for original in self.term_sets
        )

    def _answers(self, new: frozenset[str], asked: frozenset[str]) -> bool:
        """Asked about one of its sentences, a short answer gives only the rest of it."""
        return bool(new) and any(
            new <= stated and len(asked & stated) >= FEWEST_UNASKED for stated in self.term_sets
        )

    def quoted_in(self, text: str) -> list[str]:
        """For a tool's input or output, where what stands around the words is code or data."""
        spans: list[tuple[int, int]] = []
        for _, start, end in phrases_in(text, self.phrases):
            joins = spans and start <= spans[-1][1]
            spans.append((spans.pop()[0] if joins else start, end))
        return [each for each in self._long if each in text] + [text[a:b] for a, b in spans]


def without(text: str, pieces: Iterable[str]) -> str:
    for piece in sorted(pieces, key=len, reverse=True):
        text = text.replace(piece, REDACTED)  # an import takes it to stand for any text
    return text


def traces_of(texts: Iterable[str]) -> set[str]:
    """What to look for in a file's bytes. Derived data holds parts of sentences too."""
    whole = {each for text in texts for each in sentences_in(text)}
    return whole | {each[start:end] for each in whole for _, start, end in phrases_in(each)}
