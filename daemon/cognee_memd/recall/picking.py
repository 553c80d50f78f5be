"""Picks, from the passages that a search scored, those that are worth their room."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from cognee_memd.domain.events import Passage
from cognee_memd.search.query import Hit, Quote

BREVITY = 1.2  # how much a passage's length counts against it
QUOTE_CHARS, HEADING_CHARS = 5, 32  # what each passage and each turn adds to a block
SAME_SHARE = 0.75  # of two passages' words
NARRATION = -3.0  # log-odds of a reason
LEADING = 3  # passages that are taken even if they read like narration

WORD = re.compile(r"[\w']+")
CHANGES_THE_POINT = re.compile(r"\d|^(?:no|not|never|\w+n't)$")


class Pick(NamedTuple):
    hit: Hit
    quote: Quote

    @property
    def passage(self) -> Passage:
        return self.hit.passages[self.quote.place]

    @property
    def value(self) -> float:
        """Its score, for its length."""
        return self.quote.score - BREVITY * math.log(len(self.passage.text) + 25)


def best_score(hits: Sequence[Hit]) -> float:
    return max((quote.score for hit in hits for quote in hit.quotes), default=-math.inf)


def picks(hits: Sequence[Hit], room: int, price: float) -> list[Pick]:
    """The best passage, and others that fit and are worth the price. Each is said once.

    The price is the least value of a passage, with its score read as the log of the chance that it
    is the one that matters. So a clear winner comes nearly alone, and many poor matches not at all.
    """
    best = best_score(hits)
    found = [Pick(hit, quote) for hit in hits for quote in hit.quotes]
    found.sort(key=lambda pick: (pick.quote.score != best, -pick.value))
    floor = price + best + math.log(sum(math.exp(pick.quote.score - best) for pick in found) or 1)
    chosen: list[tuple[Pick, set[str]]] = []
    headed: set[int] = set()
    led: set[str] = set()  # a list's lead-in is written once
    for pick in (pick for pick in found if pick.value >= floor or pick.quote.score == best):
        cost = len(pick.passage.text) + QUOTE_CHARS + HEADING_CHARS * (pick.hit.turn not in headed)
        cost += len(pick.passage.lead) * (pick.passage.lead not in led)
        if (cost > room and chosen) or (len(chosen) >= LEADING and is_narration(pick.passage)):
            continue
        words = set(WORD.findall(f"{pick.passage.lead} {pick.passage.text}".lower()))
        twin = next((at for at, (_, said) in enumerate(chosen) if says_the_same(words, said)), None)
        if twin is None:
            chosen.append((pick, words))
            headed.add(pick.hit.turn)
            led.add(pick.passage.lead)
            room -= cost
        elif pick.hit.turn < (later := chosen[twin][0]).hit.turn:  # the later one retells it
            chosen[twin] = Pick(pick.hit, pick.quote._replace(score=later.quote.score)), words
    return sorted((pick for pick, _ in chosen), key=lambda pick: -pick.quote.score)


def is_narration(passage: Passage) -> bool:
    """Most of what an agent says between tool calls only announces the next one."""
    return passage.occasion == "remark" and passage.reason < NARRATION


def says_the_same(one: set[str], other: set[str]) -> bool:
    alike = len(one & other) >= SAME_SHARE * len(one | other)
    return alike and not any(map(CHANGES_THE_POINT.search, one ^ other))
