"""Finds the part of a long text that best answers a query."""

import re
from collections import Counter

from cognee_memd.recall.terms import terms

MAX_SCANNED_CHARS = 20_000
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*\n|\n(?=\s*[-*#\d])")


def best_passage(text: str, query: str, limit: int) -> str:
    """A verbatim run of whole sentences, of at most `limit` characters."""
    text = text.strip()
    if len(text) <= limit:
        return text
    wanted = set(terms(query[:2000]))
    spans = sentences(text[:MAX_SCANNED_CHARS], limit)
    found = [wanted.intersection(terms(text[start:end])) for start, end in spans]
    spread = Counter(term for matches in found for term in matches)
    best, best_score = (0, 0), -1.0
    for first, (start, _) in enumerate(spans):
        if first and not found[first]:
            continue
        last, covered = first, set(found[first])
        while last + 1 < len(spans) and spans[last + 1][1] - start <= limit:
            last += 1
            covered |= found[last]
        score = sum(spread[term] ** -0.5 for term in sorted(covered))
        if score > best_score:
            best, best_score = (start, spans[last][1]), score
    return text[best[0] : best[1]].strip()


def sentences(text: str, limit: int) -> list[tuple[int, int]]:
    spans, start = [], 0
    for end in [*(match.end() for match in SENTENCE_END.finditer(text)), len(text)]:
        while end - start > limit > 0:
            cut = max(text.rfind(" ", start, start + limit), text.rfind("\n", start, start + limit))
            cut = cut + 1 if cut > start else start + limit
            spans.append((start, cut))
            start = cut
        if limit > 0:
            spans.append((start, end))
        start = end
    return spans
