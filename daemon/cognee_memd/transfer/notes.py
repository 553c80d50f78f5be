"""Cuts a file such as MEMORY.md into notes, each of which means alone what it meant there."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cognee_memd.transfer import markdown
from cognee_memd.transfer.markdown import CODE, Block

ITEMS = ("bullet", "numbered")
MARKER = re.compile(r"^\s*(?:[-*+•]|\d{1,9}[.)])(?:\s+|$)")
EXPLAINS = re.compile(r"\W*(?:why|reason|rationale|because|how to apply)\b", re.IGNORECASE)
POINTS_AHEAD = re.compile(r"\b(?:the following|these|below)\b", re.IGNORECASE)
BOLD_LINE = re.compile(r"(\*\*|__)[^*_\n]+\1")
COMMENT = re.compile(r"<!--(?:(?!-->).)*-->", re.DOTALL)


class Note(NamedTuple):
    number: int
    context: str  # its headings, and the words that lead into its list
    text: str
    whole: str = ""  # the list that it is an item of, with those words


def split(text: str) -> Iterator[Note]:
    front, text = markdown.front_matter(text)
    # Claude Code keeps one memory to a file, under a description, and lists them in MEMORY.md.
    if description := markdown.front_field(front, "description"):
        yield Note(1, description, text.strip())
        return
    for headings, section in sections(markdown.blocks(text)):
        for group in groups(section):
            yield from notes_in(group, headings)


def sections(blocks: list[Block]) -> Iterator[tuple[list[str], list[Block]]]:
    has_title = sum(block.level == 1 for block in blocks) == 1
    above: dict[int, str] = {}
    section: list[Block] = []

    def headings() -> list[str]:
        names = list(above.values())
        return names[1:] if has_title and 1 in above and names[1:] else names

    for block in blocks:
        if block.type == "heading":
            yield headings(), section
            above = {level: name for level, name in above.items() if level < block.level}
            above[block.level], section = markdown.plain(block.inlines[0]), []
        elif block.type != "hr" and not COMMENT.fullmatch(block.source.strip()):
            section.append(block)
    yield headings(), section


def groups(section: list[Block]) -> list[list[Block]]:
    """An item or a paragraph, with whatever explains or completes it."""
    found: list[list[Block]] = []
    lead = None  # the paragraph before the present list
    for block in section:
        announced = block.type in ITEMS and lead is not None and leads_in(lead)
        if found and (announced or completes(block)):
            found[-1].append(block)
        else:
            found.append([block])
        if block.type == "paragraph":
            lead = block
    return found


def completes(block: Block) -> bool:
    return block.type in CODE or bool(EXPLAINS.match(block.source))


def leads_in(paragraph: Block) -> bool:
    words = markdown.plain(paragraph.inlines[0])
    is_bold = BOLD_LINE.fullmatch(paragraph.source)
    return bool(is_bold or POINTS_AHEAD.search(words)) or not words.endswith(tuple(".!`)。"))


def notes_in(group: list[Block], headings: list[str]) -> Iterator[Note]:
    first, *rest = group
    whole = text_of(group)
    if not (first.type == "paragraph" and rest and rest[0].type == "bullet") or completes(rest[0]):
        yield Note(first.number, joined(headings), whole)
        return
    lead = markdown.plain(first.inlines[0])
    if not lead.endswith(tuple(":：.!?")) and not BOLD_LINE.fullmatch(first.source):
        yield Note(first.number, joined(headings), whole)  # the items finish its sentence
        return
    items: list[list[Block]] = []
    for block in rest:
        if block.type in ITEMS and not completes(block):
            items.append([])
        items[-1].append(block)
    for item in items:
        yield Note(item[0].number, joined([*headings, lead]), text_of(item), whole)


def text_of(group: list[Block]) -> str:
    return MARKER.sub("", "\n".join(block.source for block in group)).strip()


def joined(names: list[str]) -> str:
    return ": ".join(filter(None, (name.rstrip(":：. ") for name in names)))
