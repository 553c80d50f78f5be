"""Secrets named by a heading: a table's column, an INSERT's, or a Kubernetes Secret's data."""

from collections.abc import Generator, Iterator

from cognee_memd.privacy.looks import JUDGED_CHARACTERS, Look, could_be_a_password, look_of
from cognee_memd.privacy.named import Suspicion, suspicion
from cognee_memd.privacy.patterns import Span, compiled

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
    divider = next((mark for mark in _DIVIDERS if mark in text[start:end].strip("+- ")), "")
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
    start += text.startswith(("+", "-"), start)  # a diff's mark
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
