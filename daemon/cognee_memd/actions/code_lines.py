"""Compares lines of code in a form that no formatter changes."""

import re
from collections.abc import Iterable
from itertools import pairwise

MAX_LINE_CHARS = 1_000  # the rest of a longer line is data
# Spaces, quotes, brackets, commas and semicolons are a formatter's to choose.
TOKEN = re.compile(r"\w+|[-<>=!+*/&|%^~?#]")
WORD = re.compile(r"\w+")
# A line of these alone could have been written by any change.
KEYWORDS = frozenset(
    """_ 0 1 async await break case catch const continue def default else end err error except
    export false finally fn for func function if in let nil none not null ok pass pub raise return
    self then this throw true try undefined var""".split()  # noqa: SIM905
)


def bare(lines: Iterable[str]) -> str:
    """Their words and operators, each between spaces, so that `in` finds whole ones only."""
    return " ".join(["", *(t for line in lines for t in TOKEN.findall(line[:MAX_LINE_CHARS])), ""])


def words(text: str) -> list[str]:
    return WORD.findall(text)


def is_telling(code: str) -> bool:
    """Whether this bare line can be told from others."""
    found = words(code)
    own = [word for word in found if word.lower() not in KEYWORDS]
    return bool(own) and (len(found) > 1 or len(own[0]) > 7)


def pairs(lines: Iterable[str], limit: int) -> list[str]:
    """The first neighbouring words. Some of them outlast any rewrapping."""
    found: dict[str, None] = {}
    for line in lines:
        for pair in pairwise(words(line[:MAX_LINE_CHARS])):
            if not KEYWORDS.issuperset(pair):
                found[" ".join(pair)] = None
        if len(found) >= limit:
            break
    return list(found)[:limit]
