"""Cuts Markdown into whole sentences, each with the words that lead in to its list."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from cognee_memd.domain.events import Passage, Shape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_SCANNED_CHARS = 30_000  # a longer text keeps its head and tail
SHORT_CHARS, SCRAP_CHARS = 45, 25  # "Reverted." says little without its neighbour
LONG_CHARS = 450  # a longer run with no full stop is pasted lines
MAX_SENTENCE_CHARS = 700
MAX_LEAD_CHARS = 160
MAX_CODE_SPAN_CHARS = 300

SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[ei]\.[ge]\.)(?<!\bvs\.)(?<!\betc\.)(?<!^\d\.)[*_\"”)]{0,3}"
    r"(?! [—–] )\s+|(?<=[。！？])"
)
FINISHED = re.compile(r"[.!?。！？][*_\"”)`]*$")
# A drawn divider, perhaps with a title in it, is layout.
DIVIDER = re.compile(r"(?m)^.{0,40}?[─━═]{8}.{0,80}$")
BLOCK_START = re.compile(r"\n\s*\n|\n(?=[-*#\d])")
MAX_COMMAND_LINES = 3
SHELLS = ("", "sh", "bash", "zsh", "fish", "shell", "console", "powershell", "text")
LISTS = ("bullet_list", "ordered_list", "table")


class Sentence(NamedTuple):
    text: str  # on one line
    shape: Shape = "prose"
    lead: str = ""  # "Never:" or "We picked Huey, because", without which an item may mislead
    quoted: bool = False  # in a blockquote
    command: str = ""  # the short code block that it introduces


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # the idle daemon need not hold it

    # Blocks only. People indent prose far more often than they mean code by it.
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "code"])


def sentences(markdown: str) -> list[Sentence]:
    """In reading order. Code blocks are left out, and a heading counts only as a list's lead."""
    if len(markdown) > MAX_SCANNED_CHARS:
        half = MAX_SCANNED_CHARS // 2
        return sentences(markdown[:half])[:-1] + sentences(markdown[-half:])[1:]
    found: list[Sentence] = []
    leads: list[str] = []
    cells: list[str] = []
    last = opened = heading = ""
    quotes = 0
    for token in parser().parse(markdown):
        name, _, edge = token.type.rpartition("_")
        if name in LISTS and edge == "open":
            leads.append("" if FINISHED.search(last) or len(last) > MAX_LEAD_CHARS else last)
        elif name in LISTS:
            last = leads.pop()
        elif name == "blockquote":
            quotes += token.nesting
        elif token.type == "tr_close" and cells:
            found += (Sentence(row, "row", "", quotes > 0) for row in bounded(" | ".join(cells)))
            cells = []
        elif token.type == "fence":
            if found and found[-1].text == last and last.rstrip("*_").endswith((":", "：")):
                found[-1] = found[-1]._replace(command=command_in(token.info, token.content))
            last = ""
        elif token.type == "inline" and opened == "td_open":
            cells.append(token.content)
        elif token.type == "inline" and opened == "heading_open":
            last = heading = " ".join(token.content.split())
        elif token.type == "inline" and opened != "th_open":
            for last in paragraph(DIVIDER.sub("", token.content)):
                lead = leads[-1] if leads else ""
                found.append(Sentence(last, "item" if leads else "prose", lead, quotes > 0))
        opened = token.type
    return found or [Sentence(text) for text in bounded(heading)]


def command_in(language: str, code: str) -> str:
    """Each line as a code span. Half a command is worse than none, so a long one is left out."""
    lines = [" ".join(line.split()) for line in code.replace("\\\n", " ").split("\n")]
    spans = [f"`{line}`" for line in lines if line and not line.startswith("#")]
    is_short = len(spans) <= MAX_COMMAND_LINES and sum(map(len, spans)) <= MAX_CODE_SPAN_CHARS
    return " ".join(spans) if is_short and language.strip().lower() in SHELLS else ""


def with_list(said: Sequence[Sentence | Passage], at: int) -> str:
    """The sentence at this place, and as much as fits of the list that it leads in to."""
    first = said[at]
    own = first.text if len(first.text) <= MAX_LEAD_CHARS else ""
    items: list[str] = []
    if not FINISHED.search(first.text) and (own or first.shape == "prose"):
        for each in map(said.__getitem__, range(at + 1, len(said))):
            is_nested = items and first.shape == "prose" and each.lead in items
            if each.shape != "item" or not (each.lead == own or is_nested):
                break
            items.append(each.text)
    if not items:
        return first.text
    listed = fitting([*map(parted, items)], MAX_SENTENCE_CHARS - len(first.text))
    return f"{first.text} {listed.rstrip(';')}"


def parted(item: str) -> str:
    """Ready to be followed by the next item on the same line."""
    return item + ";" * (item[-1] not in ".,;:!?")


def paragraph(text: str) -> list[str]:
    found: list[str] = []
    for run in runs(text):
        for line in run.split("\n") if len(run) > LONG_CHARS and not is_wrapped(run) else [run]:
            for piece in bounded(line):
                if found and belong_together(found[-1], piece):
                    gap = "" if found[-1].endswith(("。", "！", "？")) else " "
                    piece = found.pop() + gap + piece
                found.append(piece)
    return found


def belong_together(before: str, piece: str) -> bool:
    return len(before) < SHORT_CHARS or (len(piece) < SCRAP_CHARS and len(before) < LONG_CHARS)


def runs(text: str) -> Iterator[str]:
    """The text between full stops. One inside backticks ends nothing."""
    start = 0
    for end in SENTENCE_END.finditer(text):
        if end.start() - start > MAX_CODE_SPAN_CHARS or not text.count("`", start, end.start()) % 2:
            yield text[start : end.end()]
            start = end.end()
    yield text[start:]


def ends(text: str) -> list[int]:
    """Where its sentences and blocks end, for a caller that cuts the text as it is written."""
    blocks = (start.end() for start in BLOCK_START.finditer(text))
    return sorted({*accumulate(map(len, runs(text))), *blocks})


def is_wrapped(run: str) -> bool:
    """Whether these lines are one long sentence, broken at a margin as in a commit message."""
    lines = run.strip().split("\n")[1:]
    return len(run) <= MAX_SENTENCE_CHARS and 2 * sum(n[:1].islower() for n in lines) > len(lines)


def bounded(text: str) -> Iterator[str]:
    line, start = " ".join(text.split()), 0
    while len(line) - start > MAX_SENTENCE_CHARS:
        limit = start + LONG_CHARS
        cut = line.rfind(" ", start + LONG_CHARS // 2, limit) + 1 or limit
        yield line[start:cut].rstrip()
        start = cut
    if line:
        yield line[start:]


RULED_LINE = re.compile(r"(?m)^.*[─━═]{4}.*$")


def gist(answer: str, room: int) -> str:
    """Its opening, with a list's items kept apart and without tables."""
    return gist_of_start(answer[: 10 * room], room)


@lru_cache(maxsize=64)
def gist_of_start(start: str, room: int) -> str:
    found = sentences(RULED_LINE.sub("", start))
    said = [
        parted(each.text) if each.shape == "item" else each.text
        for each in found
        if each.shape != "row"
    ]
    return fitting(said, room).rstrip(";")


def opening(text: str, room: int) -> str:
    return opening_of_start(text[: 10 * room], room)


@lru_cache(maxsize=256)  # each brief tells of much the same turns as the last
def opening_of_start(start: str, room: int) -> str:
    return fitting([sentence.text for sentence in sentences(start)], room)


def fitting(sentences: Sequence[str], room: int) -> str:
    """The first, and as many more as fit. One that only introduces the rest is not left last."""
    kept = list(sentences[:1])
    for sentence in sentences[1:]:
        if len(" ".join([*kept, sentence])) > room and (kept[1:] or kept[0][-1:] != ":"):
            break
        kept.append(sentence)
    return " ".join(kept[:-1] if len(kept) > 1 and kept[-1].rstrip("*").endswith(":") else kept)
