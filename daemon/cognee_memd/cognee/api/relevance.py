"""Our own cut-off for what a server returns.

The server always returns its nearest passages. Their distances depend on its embedding model and
describe many turns at once, so each turn is judged here: by its words, then by the local model.
"""

from collections.abc import Awaitable, Callable

import anyio

from cognee_memd.language.excerpts import best_passage
from cognee_memd.language.terms import terms
from cognee_memd.search import model

Embed = Callable[[list[str]], Awaitable[list[list[float]] | None]]

MAX_QUERY_CHARS = 2_000
MAX_JUDGED = 6  # the model takes some tens of milliseconds over each
JUDGED_CHARS = 400
MIN_LIKENESS = 0.56
# Without the model:
MIN_SHARE = 0.5
ENOUGH_TERMS = 8  # a long prompt says much besides what it is about


def subject_of(query: str) -> frozenset[str]:
    return frozenset(terms(query[:MAX_QUERY_CHARS]))


def overlap(subject: frozenset[str], text: str) -> float:
    return len(subject.intersection(terms(text))) / len(subject)


async def judge(query: str, texts: list[str], embed: Embed) -> list[float]:
    """Score each text, with 0 for one that is not worth showing."""
    subject = subject_of(query)

    def excerpts() -> tuple[list[float], list[str]]:
        shares = [overlap(subject, text) for text in texts]
        return shares, [best_passage(text, query, JUDGED_CHARS) for text in texts]

    shares, passages = await anyio.to_thread.run_sync(excerpts)
    asked = model.QUERY_PREFIX + query[:JUDGED_CHARS]
    prefixed = [model.PASSAGE_PREFIX + passage for passage in passages]
    vectors = await embed([asked, *prefixed]) if texts else None
    if vectors is None:
        size = len(subject)
        needed = min(size, max(2, MIN_SHARE * size), ENOUGH_TERMS) / size
        return [share if share >= needed else 0 for share in shares]
    cosines = [sum(a * b for a, b in zip(vectors[0], v, strict=True)) for v in vectors[1:]]
    scores = [
        model.likeness(cosine) + share / 3 for cosine, share in zip(cosines, shares, strict=True)
    ]
    return [score if score >= MIN_LIKENESS else 0 for score in scores]
