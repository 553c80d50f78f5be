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
MOST_IN_STOCK_ANSWER = 6  # terms, as in "All tests pass, and lint is clean."
MOST_IN_SHORT_ANSWER = 3  # sentences
FEWEST_IN_WORDS = 4  # letters; a shorter piece is cut only where it is a word of its own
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


class Asked(NamedTuple):
    """The terms of what the user typed in a turn."""

    terms: frozenset[str] = frozenset()
    sentences: Sequence[frozenset[str]] = ()


def asked_in(typed: str) -> Asked:
    sentences = [frozenset(terms(each)) for each in sentences_in(typed)]
    return Asked(frozenset(terms(typed)), sentences)


def chatter_in(memory: Turn) -> set[str]:
    """What an agent says along the way, or in a few words. It says much the same in every chat."""
    found: dict[bool, set[str]] = {True: set(), False: set(sentences_in(memory.correction))}
    for saying in memory.said:
        is_agents = memory.kind == "chat" and saying.speaker != "user"
        for sentence in sentences_in(saying.text):
            is_slight = saying.occasion != "answer" or len(terms(sentence)) <= MOST_IN_STOCK_ANSWER
            found[is_agents and is_slight].add(sentence)
    return found[True] - found[False]


class Wording:
    """What a memory states. A question states nothing, and code is written again all the time."""

    def __init__(
        self, memory: Turn, said_before: Sequence[str] = (), common: Set[str] = frozenset()
    ) -> None:
        """Chatter states nothing either, where all its terms are `common`."""
        texts, chatter = spoken(memory), chatter_in(memory) if common else set()
        stated = {
            sentence: found
            for text in texts
            for sentence in sentences_in(text)
            if not sentence.endswith(("?", "？"))
            and len(found := terms(sentence)) >= FEWEST_SHARED
            and not any(sentence in each for each in said_before)
            and not (sentence in chatter and common >= set(found))
        }
        no_code = "\n".join(FENCED.sub("", text) for text in texts)
        self.sentences, self._common = list(stated), common
        self._prose = [each for each in stated if each in no_code]
        self.phrases = {
            words
            for each in self._prose
            for words, _, _ in phrases_in(each)
            if not (each in chatter and common >= {term for word in words for term in word})
        }
        self.phrases -= {p.words for each in said_before for p in phrases_in(each, self.phrases)}
        self.term_sets = [frozenset(found) for found in stated.values()]
        self._vocabulary = frozenset[str]().union(*self.term_sets)
        self._ordered = [(in_order(found), len(found)) for found in stated.values()]
        self._long = [each for each in self._prose if len(stated[each]) >= FEWEST_IN_SENTENCE]

    def repeated_in(self, text: str, likeness: Likeness, asked: Asked) -> list[str]:
        said = list(sentences_in(text))
        # In a long text, a few common words such as "Analysis done." answer nothing.
        idle = self._common if len(said) > MOST_IN_SHORT_ANSWER else frozenset()
        return [
            each
            for each in said
            if self._is_in(each, likeness, asked.terms)
            or (likeness >= Likeness.PHRASE and self._answers(each, asked, idle))
        ]

    def _is_in(self, sentence: str, likeness: Likeness, asked: frozenset[str]) -> bool:
        found = terms(sentence)
        if len(found) < FEWEST_SHARED or self._vocabulary.isdisjoint(found):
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

    def _answers(self, sentence: str, asked: Asked, idle: Set[str]) -> bool:
        """Asked about one of its sentences, a short answer gives only the rest of it."""
        new = frozenset(terms(sentence)) - asked.terms
        return (
            not new <= idle
            and new <= self._vocabulary
            and any(
                len(question & stated) >= max(FEWEST_UNASKED, len(question) / 3)
                for stated in self.term_sets
                if new <= stated
                for question in asked.sentences
            )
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
        if len(piece) < FEWEST_IN_WORDS and piece.isascii():
            text = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", REDACTED, text)
        else:
            text = text.replace(piece, REDACTED)  # an import takes it to stand for any text
    return text


def traces_of(texts: Iterable[str]) -> set[str]:
    """What to look for in a file's bytes. Derived data holds parts of sentences too."""
    whole = {each for text in texts for each in sentences_in(text)}
    return whole | {each[start:end] for each in whole for _, start, end in phrases_in(each)}
