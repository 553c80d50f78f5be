"""Cuts long text into passages, and finds the one that best answers a query."""

from bisect import bisect_right
from collections import Counter
from functools import lru_cache
from itertools import islice

from cognee_memd.language import prose
from cognee_memd.language.terms import terms, words

MAX_SCANNED_CHARS = 40_000
MAX_QUERY_CHARS = 2_000
MAX_STEMS = 32
MAX_MENTIONS = 24  # of one stem in one text


def best_passage(text: str, query: str, limit: int) -> str:
    """A verbatim run of whole sentences, of at most `limit` characters."""
    return best_of([text], query, limit)


def best_of(texts: list[str], query: str, limit: int) -> str:
    """The best passage in any of the texts; of equals, the earliest."""
    if limit <= 0:
        return ""
    scored = [
        score_passage(text.strip()[:MAX_SCANNED_CHARS], stems(query), limit) for text in texts
    ]
    return max(scored, key=lambda pair: pair[0], default=(0, ""))[1]


def score_passage(text: str, wanted: tuple[str, ...], limit: int) -> tuple[float, str]:
    found = mentions(text, wanted)
    if len(text) <= limit:
        return len({stem for _, stem in found}), text
    starts = boundaries(text if found else text[: 2 * limit], limit)
    by_sentence: dict[int, set[str]] = {}
    for position, stem in found:
        by_sentence.setdefault(bisect_right(starts, position) - 1, set()).add(stem)
    spread = Counter(stem for held in by_sentence.values() for stem in held)

    def last(first: int) -> int:
        return bisect_right(starts, starts[first] + limit) - 1

    def covered(first: int) -> set[str]:
        return {stem for i in range(first, last(first)) for stem in by_sentence.get(i, ())}

    # A word that is all over the text says little about where to look.
    first = max(
        sorted(by_sentence),
        key=lambda first: sum(spread[stem] ** -0.5 for stem in sorted(covered(first))),
        default=0,
    )
    end = starts[last(first)]
    while first and end - starts[first - 1] <= limit:
        first -= 1
    return len(covered(first)), text[starts[first] : end].strip()


@lru_cache(maxsize=1)  # one query is asked of many texts
def stems(query: str) -> tuple[str, ...]:
    """How the query's words begin. Looking for these is far quicker than stemming the text."""
    query = query[:MAX_QUERY_CHARS]
    found = [term.removesuffix("i") if len(term) > 3 else term for term in terms(query)]
    found += [word.lower() for word in words(query) if not word.isascii()]
    return tuple(islice(dict.fromkeys(found), MAX_STEMS))


def mentions(text: str, wanted: tuple[str, ...]) -> list[tuple[int, str]]:
    lowered = text.replace("İ", "i").lower()  # the one letter that grows when lowered
    found = []
    for stem in wanted:
        at = -1
        for _ in range(MAX_MENTIONS):
            if (at := lowered.find(stem, at + 1)) < 0:
                break
            if not (at and text[at].islower() and text[at - 1].isalpha()):  # not inside a word
                found.append((at, stem))
    return found


def boundaries(text: str, limit: int) -> list[int]:
    """Where sentences begin, and the text's end. A sentence longer than `limit` is cut."""
    found = [0]
    for end in prose.ends(text):
        while end - (start := found[-1]) > limit:
            reach = start + max(1, limit // 2)
            gap = text.rfind("\n", start, reach) + 1 or text.rfind(" ", start, reach) + 1
            found.append(gap or reach)
        if end > found[-1]:
            found.append(end)
    return found


def split(text: str, size: int, most: int) -> list[str]:
    """Passages of about equal length and at most about `size`. Of too many, the middle goes."""
    text = " ".join(text.split())
    starts = boundaries(text, size // 2)
    count = max(1, -(-len(text) // size))
    cuts = [min(starts, key=lambda at: abs(at - len(text) * i / count)) for i in range(count + 1)]
    passages = [text[cuts[i] : cuts[i + 1]] for i in range(count)]
    return passages if count <= most else passages[: most - 2] + passages[-2:]
