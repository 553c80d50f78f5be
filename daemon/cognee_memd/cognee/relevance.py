"""Our own cut-off for what a server returns.

The server always returns its nearest passages. Their distances depend on its embedding model and
describe many turns at once, so each turn is judged by the query's words instead.
"""

from cognee_memd.recall.terms import terms

MIN_SHARE = 0.5
ENOUGH_TERMS = 8  # a long prompt says much besides what it is about
MAX_QUERY_CHARS = 2_000


def subject_of(query: str) -> frozenset[str]:
    return frozenset(terms(query[:MAX_QUERY_CHARS]))


def relevance(subject: frozenset[str], text: str) -> float:
    """The share of the subject that the text has, or 0 if that is too little."""
    shared = len(subject.intersection(terms(text)))
    enough = shared >= min(len(subject), max(2, MIN_SHARE * len(subject)), ENOUGH_TERMS)
    return shared / len(subject) if shared and enough else 0.0
