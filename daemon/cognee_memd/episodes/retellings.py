"""Finds where an answer only restates an earlier memory, and where the user objects to that."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

from cognee_memd.domain.events import Passage
from cognee_memd.domain.turns import Turn
from cognee_memd.language import wording
from cognee_memd.language.requests import split
from cognee_memd.language.terms import codes, terms

FEWEST_SHARED = 3
FEWEST_UNASKED = 2  # of the shared terms: an answer that echoes its question retells nothing
OF_THE_COPY, OF_THE_ORIGINAL = 0.6, 0.75  # the share of either one's terms that makes a copy
OF_A_CREDITED_COPY = 0.25
OPENING_WORDS = 14  # an objection comes first; the rest is what to do instead
CLAUSE_END = re.compile(r"[,.;:!] | [-–—] ")


class Sentence(NamedTuple):
    passage: Passage
    terms: frozenset[int]


Term = TypeVar("Term", int, str)  # or its code
Retold = dict[str, list[str]]  # as in `Turn.retold`


def sentences_of(passages: Sequence[Passage], found: Sequence[int]) -> list[Sentence]:
    """`found` has the codes of their terms, one passage's after another's."""
    spans = pairwise(accumulate((passage.terms for passage in passages), initial=0))
    return [Sentence(p, frozenset(found[a:b])) for p, (a, b) in zip(passages, spans, strict=True)]


def restates(
    copy: frozenset[Term], original: frozenset[Term], asked: frozenset[Term], credited: bool
) -> bool:
    shared = copy & original
    if len(shared) < FEWEST_SHARED - credited or len(shared - asked) < FEWEST_UNASKED:
        return False
    share = OF_A_CREDITED_COPY if credited else OF_THE_COPY
    return len(shared) >= min(share * len(copy), OF_THE_ORIGINAL * len(original))


def copies(
    said: Iterable[Sentence],
    memory: Sequence[Sentence],
    asked: frozenset[int] = frozenset(),
    credited: bool = False,
) -> list[str]:
    """The sentences that restate one of the memory's, or two of them in a row."""
    told = [each.terms for each in memory if not each.passage.text.endswith(("?", "？"))]
    originals = [*told, *(one | other for one, other in pairwise(told))]
    known = frozenset[int]().union(*told)
    return [
        each.passage.text
        for each in said
        if len(each.terms & known) >= FEWEST_SHARED - credited
        and any(restates(each.terms, original, asked, credited) for original in originals)
    ]


def retold_in(turn: Turn, said: list[Sentence], heard: Mapping[str, list[Sentence]]) -> Retold:
    """What the turn is known to retell, and what it retells of the memories that it has heard."""
    asked = frozenset[int]().union(*(s.terms for s in said if s.passage.speaker == "user"))
    agents = [each for each in said if each.passage.speaker != "user"]
    found = {id: copies(agents, memory, asked, id in turn.retold) for id, memory in heard.items()}
    return turn.retold | {id: texts for id, texts in found.items() if texts}


def in_own_words(turn: Turn, passages: list[Passage], retold: Retold) -> list[Passage]:
    """Less what the turn repeats, which is no new reason or decision.

    A turn that changes a file keeps all: what it repeats is then the reason for that change.
    """
    repeated = set[str]().union(*([] if has_changed_files(turn) else retold.values()))
    return [each for each in passages if each.by_user or each.text not in repeated]


def has_changed_files(turn: Turn) -> bool:
    return any(step.ok and step.files and step.action in ("edit", "shell") for step in turn.steps)


def opening_of(prompt: str) -> str:
    return " ".join(split(prompt)[0].split()[:OPENING_WORDS])


def disputed_by(turn: Turn, before: Turn | None) -> str:
    """The id of the memory that the prompt objects to, of those that the answer before it used."""
    if not (before and before.retold and turn.prompt):
        return ""
    opening = opening_of(turn.prompt)
    starts = [opening[: end.start()] for end in CLAUSE_END.finditer(opening)]
    starts = [start for start in starts if " " in start]  # "nope," alone may lead to anything
    if all(wording.odds("objection", text) <= 0 for text in (opening, *starts)):
        return ""

    def subject(texts: Iterable[str]) -> set[int]:
        return set(codes(terms("\n".join(texts)), turn.dataset))

    about = subject([opening])
    shared = {id: about & subject(texts) for id, texts in before.retold.items()}
    memory = max(shared, key=lambda id: (len(shared[id]), len("".join(before.retold[id]))))
    edits = [step.input for step in before.steps if step.action == "edit"]
    if len(about & subject([before.answer, *edits]) - shared[memory]) > len(shared[memory]):
        return ""  # it is about another part of that turn
    if wording.odds("history", opening) > 0:
        return memory
    # A bare "that's wrong" could mean anything that the turn did or said.
    is_meant = bool(shared[memory]) or before.mostly_retells
    is_denial = wording.odds("objection", opening) > 0 or len(shared[memory]) > 1
    return memory if is_meant and is_denial and not has_changed_files(before) else ""
