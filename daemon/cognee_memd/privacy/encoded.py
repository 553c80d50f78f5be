"""Secrets behind percent codes, HTML entities, \\u escapes or base64. One layer is undone."""

import binascii
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator

from cognee_memd.privacy.patterns import Span, compiled
from cognee_memd.privacy.words import Words

SHORTEST_BASE64 = 24

_SIGNS = ("%3", "%22", "%20", "&quot;", "&#", "&apos;", "&lt;", "\\u00")
_ENTITIES = {"quot": '"', "apos": "'", "amp": "&", "lt": "<", "gt": ">"}
_CODE = (
    r"(?:%(?:25)?|\\u00|&#x(?=..;))([2-7][0-9A-Fa-f])(?:(?<=x..);)?"
    r"|&#0?([3-9]\d);|&(quot|apos|amp|lt|gt);"
)

Finder = Callable[[str], list[Span]]


def find_encoded(text: str, words: Words, find: Finder) -> Iterator[Span]:
    if ("%" in text or "&" in text or "\\" in text) and any(sign in text for sign in _SIGNS):
        yield from _behind_codes(text, find)
    for start, word in words.odd:
        encoded = word.lstrip("+")
        if len(word) >= SHORTEST_BASE64 and (plain := _from_base64(encoded)) and find(plain):
            yield start + len(word) - len(encoded), start + len(word)


def _behind_codes(text: str, find: Finder) -> Iterator[Span]:
    places: list[int] = []  # of each decoded character
    lost = [0]  # how many characters the codes before each had taken up beyond their one

    def decode(code: re.Match[str]) -> str:
        places.append(code.start() - lost[-1])
        lost.append(lost[-1] + len(code[0]) - 1)
        return _ENTITIES[code[3]] if code[3] else chr(int(code[1], 16) if code[1] else int(code[2]))

    for start, end in find(compiled(_CODE).sub(decode, text)):
        yield start + lost[bisect_left(places, start)], end + lost[bisect_left(places, end)]


def _from_base64(word: str) -> str:
    """The text that the word encodes, if it does."""
    if not word.replace("+", "").replace("/", "").isalnum() or len(word) % 4 == 1:
        return ""
    try:
        plain = binascii.a2b_base64(word + "==")
    except binascii.Error:
        return ""
    return plain.decode() if plain.isascii() else ""
