"""A few of the lines that a turn put in and took out, by which its work is looked for later."""

import re
from collections.abc import Iterable

from msgspec import Struct

from cognee_memd.actions import code_lines

MAX_FILES = 4
MAX_LINES = 4  # of each kind, in each file
MAX_LINE_CHARS = 160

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
            for line in filter(can_be_found, lines):
                if losses.pop(code := code_lines.bare([line]), None) is None:
                    gains[code] = line
    found = [Footprint(path, *map(longest, lines)) for path, lines in net.items()]
    return [each for each in found if each.added][:MAX_FILES]


def can_be_found(line: str) -> bool:
    fits = len(line) <= MAX_LINE_CHARS and line.isprintable()
    return fits and code_lines.is_telling(line) and not HIDDEN.search(line)


def longest(lines: dict[str, str]) -> list[str]:
    return sorted(lines.values(), key=len, reverse=True)[:MAX_LINES]


def wording_of(code: str) -> str:
    """Its words alone, which a formatter leaves as they are."""
    return code_lines.bare(code.split("\n"))


def has_other_number(line: str, wording: str) -> bool:
    """Whether the file has this line but for a number."""
    parts = NUMBER.split(wording_of(line))
    pattern = NUMBER.pattern.join(map(re.escape, parts))
    return len(parts) > 1 and any(map(str.strip, parts)) and bool(re.search(pattern, wording))
