"""Compares lines of code in a form that no formatter changes, and picks a turn's footprints."""

import re
from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct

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
    return " ".join(["", *TOKEN.findall("\n".join([line[:MAX_LINE_CHARS] for line in lines])), ""])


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


MAX_FILES = 4
MAX_LINES = 4  # of each kind, in each file
MAX_FOOTPRINT_CHARS = 160

HIDDEN = re.compile(r"\[(?:redacted|private)\]|…")  # not as the file has it


class Footprint(Struct, array_like=True):
    path: str
    added: list[str]
    removed: list[str]


def footprints_of(edits: Iterable[tuple[str, list[str], list[str]]]) -> list[Footprint]:
    """Each edit is a path, with the lines that it removes and those that it adds."""
    net: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
    for path, old, new in edits:
        added, removed = net.setdefault(path, ({}, {}))
        for lines, gains, losses in ((old, removed, added), (new, added, removed)):
            for line in filter(can_be_found, lines):
                if losses.pop(code := bare([line]), None) is None:
                    gains[code] = line
    found = [Footprint(path, *map(longest, lines)) for path, lines in net.items()]
    return [each for each in found if each.added][:MAX_FILES]


def can_be_found(line: str) -> bool:
    fits = len(line) <= MAX_FOOTPRINT_CHARS and line.isprintable()
    return fits and is_telling(line) and not HIDDEN.search(line)


def longest(lines: dict[str, str]) -> list[str]:
    return sorted(lines.values(), key=len, reverse=True)[:MAX_LINES]
