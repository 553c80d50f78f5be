"""Secrets inside something larger: <private> text, a key block, a table, or an encoding.

A table may also be an INSERT or a Kubernetes Secret's data. Of percent codes, HTML entities,
\\u escapes and base64, one layer is undone.
"""

import binascii
import re
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator
from itertools import islice

from cognee_memd.privacy.looks import JUDGED_CHARACTERS, Look, Words, could_be_a_password, look_of
from cognee_memd.privacy.named import Suspicion, suspicion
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
# Runs of base64, with room between them for headers, line numbers, quotes or diff signs. The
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


MAX_ROW = 1000

_HEADINGS = r"""[\w |│┃,;\t"`*+()/#-]*+$"""
_DIVIDERS = ("|", "│", "┃", "\t", ",", ";", "  ")
_RULE = r"[^\w\n]*[-─━=]{3}[^\w\n]*$"
_INSERT = r"""(?i)insert into [\w."`]{1,80}+ ?\(([\w\s,"`]{1,1000}+)\)[\s+]{0,40}+values"""
_VALUES = r"[\s+,]{0,40}+\(((?:'[^'\n]{0,500}+'|\([^()]{0,200}+\)|[^()']){1,2000}+)\)"
_SECRET_DATA = (
    r"kind: Secret\n(?:(?![+-]?kind:).{0,200}\n){0,20}?[+-]?(?:stringD|d)ata:"
    r"((?:\n[+-]? ++\S.*+)++)"
)


def find_in_columns(text: str, lowered: str, hints: list[str]) -> Iterator[Span]:
    if "\n" in text:
        for hint in hints:
            at = lowered.find(hint)
            while at >= 0:
                end = yield from _table(text, at)
                at = lowered.find(hint, end)
    if "insert into " in lowered:
        yield from _inserted(text)
    if "kind: Secret\n" in text:
        for data in compiled(_SECRET_DATA).finditer(text):
            entry = compiled(r"""(?m)^[+-]? ++[\w.-]++: ["']?([^\s"']++)["']?$""")
            values = entry.finditer(text, *data.span(1))
            yield from (value.span(1) for value in values if could_be_a_password(value[1]))


def _table(text: str, at: int) -> Generator[Span, None, int]:
    """The secrets under the line that holds `at`, if it is a heading. Returns where to go on."""
    start, end = text.rfind("\n", 0, at) + 1, _line_end(text, at)
    if end - start > MAX_ROW or not compiled(_HEADINGS).match(text, start, end):
        return end
    divider = next((each for each in _DIVIDERS if each in text[start:end].strip("+- ")), "")
    if not divider:
        return end
    headings = [text[slice(*cell)] for cell in _cells(text, start, end, divider)]
    levels = [suspicion(name) if name.count(" ") < 3 else Suspicion.NONE for name in headings]
    # Without a rule under it, the line may be a row, or code.
    sure = divider in "\t,;" and f"{divider} " not in text[start:end] and all(headings)
    while any(levels) and end < len(text):
        row_end = _line_end(text, end + 1)
        if row_end - end > MAX_ROW:
            break
        if compiled(_RULE).match(text, end + 1, row_end):
            sure = True
        else:
            cells = _cells(text, end + 1, row_end, "│" if divider == "┃" else divider)
            if len(cells) != len(levels):
                break
            yield from _secret_cells(text, cells, levels, sure)
        end = row_end
    return end


def _inserted(text: str) -> Iterator[Span]:
    for insert in compiled(_INSERT).finditer(text):
        levels, at = [suspicion(name) for name in insert[1].split(",")], insert.end()
        while any(levels) and (row := compiled(_VALUES).match(text, at)):
            values = compiled(r"(?:'[^']*+'|\([^()]*+\)|[^,])++").finditer(text, *row.span(1))
            cells = [_trimmed(text, *value.span()) for value in values]
            yield from _secret_cells(text, cells, levels, True)
            at = row.end()


def _secret_cells(
    text: str, cells: list[Span], levels: list[Suspicion], sure: bool
) -> Iterator[Span]:
    for (start, end), level in zip(cells, levels, strict=False):
        value = text[start:end][:JUDGED_CHARACTERS]
        if level and " " not in value and could_be_a_password(value):
            least = Look.LABEL if sure and level > Suspicion.TOKEN else Look.WEAK
            least = Look.HEX if level == Suspicion.LOW else least
            if (sure and level == Suspicion.PASSWORD) or look_of(value) >= least:
                yield start, end


def _cells(text: str, start: int, end: int, divider: str) -> list[Span]:
    start += text.startswith(("+", "-"), start)  # a diff's sign
    if divider == "  ":
        return [cell.span() for cell in compiled(r"\S++(?: \S++)*+").finditer(text, start, end)]
    cells = []
    for cell in text[start:end].split(divider):
        cells.append(_trimmed(text, start, start + len(cell)))
        start += len(cell) + 1
    return cells


def _trimmed(text: str, start: int, end: int) -> Span:
    cell = text[start:end]
    start += len(cell) - len(cell.lstrip(" \n\"'`"))
    return start, start + len(cell.strip(" \n\"'`"))


def _line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return end if end >= 0 else len(text)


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
