"""Decides which hits are worth an agent's attention unasked. See docs/recall-quality.md.

Scores cannot: they are relative to the best hit, however poor that is.
"""

import math
from dataclasses import dataclass
from itertools import compress

from cognee_memd.search import routine
from cognee_memd.search.query import Hit, Query

JUDGED = 10  # one convincing hit among the first so many breaks the silence
# The best of many unrelated turns looks closer than the best of a few, so the bar rises up to
# this size. Beyond it, a higher bar would cost more answers than it spared noise.
MANY_TURNS = 400
MIN_SHARE_OF_BEST = 0.5
MIN_LIKENESS = 0.2


@dataclass
class Evidence:
    """What was measured of one turn. Only the verdict leaves the search."""

    turn: int
    score: float
    cosine: float | None  # None without the model, and for a turn not yet embedded
    coverage: float  # the share of the query's weight that the turn holds
    subjects: int  # how many of the query's terms it holds, routine words aside
    dated: bool  # it is from the time that the query names
    codes: list[int]  # its terms


def judge(query: Query, hits: list[Evidence], turns: int, familiarity: float) -> list[Hit]:
    """For hits in order of score, in a dataset of so many turns."""
    growth = math.sqrt(min(turns / MANY_TURNS, 1))
    plausible = [is_plausible(query, hit) for hit in hits]
    speaks = not routine.is_routine(query.text, query.terms) and any(
        convinces(query, hit, growth, familiarity) for hit in compress(hits[:JUDGED], plausible)
    )
    least = MIN_SHARE_OF_BEST * hits[0].score if hits else 0.0
    return [
        Hit(hit.turn, hit.score, relevant=speaks and possible and hit.score >= least)
        for hit, possible in zip(hits, plausible, strict=True)
    ]


def convinces(query: Query, hit: Evidence, growth: float, familiarity: float) -> bool:
    if hit.dated and routine.looks_back(query.text):
        return True
    if hit.cosine is not None:
        return hit.cosine + hit.coverage / 4 + familiarity / 5 >= 0.32 + 0.27 * growth
    if hit.coverage >= 0.9 or (hit.coverage >= 0.45 and hit.subjects >= 2):
        return True
    # Of a long query or in a small dataset, a small share is more than chance would give.
    overlap = hit.coverage * math.sqrt(min(len(set(query.terms)), 40))
    return hit.subjects >= 1 and overlap + familiarity >= 0.4 + 1.2 * growth


def is_plausible(query: Query, hit: Evidence) -> bool:
    misses_subject = not hit.subjects and not routine.ROUTINE.issuperset(query.terms)
    if misses_subject and routine.is_small_talk(hit.codes, query.dataset):
        return False
    if hit.cosine is None:
        return hit.dated or hit.subjects > 0 or hit.coverage >= 0.5
    return hit.dated or hit.cosine + hit.coverage / 4 >= MIN_LIKENESS
