"""Secrets that span lines: <private> text and private-key blocks."""

import re
from collections.abc import Iterator
from itertools import islice

from cognee_memd.privacy.patterns import Span, compiled

MAX_PRIVATE_TAGS = 10_000  # all that follows this many is treated as private
MAX_KEY_CHARACTERS = 12_000

# Tags are sought in raw output too, where `grep --color` may have split them.
_NOISE = r"(?:\x1b\[[0-?]{0,32}[@-~]|[\x00-\x08\u200b\ufeff]){0,8}+"
_PRIVATE_TAG = (
    rf"<(?=[pP/\\ \x00-\x1b\u200b\ufeff]){_NOISE}(\\?/)? ?{_NOISE}"
    + "".join(f"[{letter}{letter.upper()}]{_NOISE}" for letter in "private")
    + r"(?:\s[^<>]{0,200}+)?>"
)
_KEY_EDGE = r"(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?(?: ?-{1,5})?|Private-(Lines|MAC):"
# Runs of base64, with room between them for headers, line numbers, quotes or diff marks. The
# last line may be short. It reads the same backwards, but for the escaped newline.
_KEY_BODY = (
    r"(?m)(?:(?s:.{0,160}?)[A-Za-z0-9+/=]{24,}+)*+"
    r"""(?:(?:\s|\\[nr]){1,40}+[A-Za-z0-9+/=]{1,24}+(?=$|["'\\]))?"""
)


def find_private_text(text: str) -> Iterator[Span]:
    """Outermost <private> spans. One that is never closed runs to the end."""
    first = text.find("<")
    if first < 0:
        return
    tags = list(islice(compiled(_PRIVATE_TAG).finditer(text, first), MAX_PRIVATE_TAGS + 1))
    last_closing = max((tag.start() for tag in tags if tag[1]), default=-1)
    depth = start = 0
    for count, tag in enumerate(tags):
        if count == MAX_PRIVATE_TAGS:
            yield (start if depth else tag.start()), len(text)
            return
        if not tag[1]:
            if _is_code(text, tag, last_closing):
                continue
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)


def _is_code(text: str, tag: re.Match[str], last_closing: int) -> bool:
    """A type's parameter, a JSX component or the tag's name in backticks."""
    before, after = text[max(0, tag.start() - 1) : tag.start()], text[tag.end() : tag.end() + 80]
    if tag.start() > last_closing:
        return tag[0].startswith("<Private") or before + after[:1] == "``"
    wraps_markup = compiled(r"(?:\s|\\n|\+)*+(?:<[A-Z]|\{)").match(after)
    return tag[0].startswith("<Private") and bool(wraps_markup or compiled(r"=|/>").search(tag[0]))


def find_private_keys(text: str) -> Iterator[Span]:
    """Whole blocks, and the halves that `head` or `tail` leaves of one."""
    if "PRIVATE KEY" not in text and "Private-" not in text:
        return
    edges = list(compiled(_KEY_EDGE).finditer(text))
    opens = [edge[1] == "BEGIN" or edge[2] == "Lines" for edge in edges]
    for index, edge in enumerate(edges):
        dashes = text[max(0, edge.start() - 5) : edge.start()]
        start = edge.start() - (len(dashes) - len(dashes.rstrip("-")))
        if opens[index]:
            last = index + 1 == len(edges)
            stop = len(text) if last else edges[index + 1].start()
            if not last and not opens[index + 1] and stop - start <= MAX_KEY_CHARACTERS:
                yield start, edges[index + 1].end()
            elif length := _body_length(text[edge.end() : stop]):
                yield start, edge.end() + length
        else:
            floor = edges[index - 1].end() if index else 0
            if length := _body_length(text[floor:start][::-1]):
                yield start - length, edge.end()


def _body_length(text: str) -> int:
    body = compiled(_KEY_BODY).match(text)
    return body.end() if body else 0
