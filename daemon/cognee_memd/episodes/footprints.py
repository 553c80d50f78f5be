"""A few of the lines that a turn put in and took out, by which its work is looked for later."""

import re
from collections.abc import Iterable

from msgspec import Struct

MAX_FILES = 4
MAX_LINES = 4  # of each kind, in each file
MAX_LINE_CHARS = 160
MIN_WORDS = 2  # a lone brace or `else` is in every file

WORD = re.compile(r"\w+")
NUMBER = re.compile(r"\b\d[\d_]*\b")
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
            for line in filter(is_telling, lines):
                if losses.pop(words := wording_of(line), None) is None:
                    gains[words] = line
    found = [Footprint(path, *map(longest, lines)) for path, lines in net.items()]
    return [each for each in found if each.added][:MAX_FILES]


def is_telling(line: str) -> bool:
    fits = len(line) <= MAX_LINE_CHARS and line.isprintable()
    return fits and len(WORD.findall(line)) >= MIN_WORDS and not HIDDEN.search(line)


def longest(lines: dict[str, str]) -> list[str]:
    return sorted(lines.values(), key=len, reverse=True)[:MAX_LINES]


def wording_of(code: str) -> str:
    """Its words alone, which a formatter leaves as they are."""
    return f" {' '.join(WORD.findall(code))} "


def has_other_number(line: str, wording: str) -> bool:
    """Whether the file has this line but for a number."""
    parts = NUMBER.split(wording_of(line))
    pattern = NUMBER.pattern.join(map(re.escape, parts))
    return len(parts) > 1 and any(map(str.strip, parts)) and bool(re.search(pattern, wording))
