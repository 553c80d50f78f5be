"""Markdown as a flat list of blocks, and as notes that each mean alone what they meant there."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import yaml
from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FRONT_MATTER = re.compile(r"\s*---\n((?:(?:(?:# .*)?\n)* *[a-z]|\w)[\w-]* *:(?s:.*?))\n---\n")
ENTRY = re.compile(r"(?m)^(\w[\w-]*) *:(.*(?:\n(?!\w[\w-]* *:).*)*)")
SENTENCES = ("title", "description")  # in "Fix #12", YAML would see a comment
TYPED_BULLET = re.compile(r"^( *)•(?= )", re.MULTILINE)  # as pasted from a word processor
CODE = ("fence", "code_block")


class Block(NamedTuple):
    type: str  # heading, paragraph, bullet, numbered, fence, code_block, html_block, table...
    number: int  # of its first line
    source: str
    level: int  # of a heading
    inlines: list[str]  # the source of each paragraph, heading or cell in it


def front_matter(text: str) -> tuple[str, str]:
    """The fields at the top, and the rest with its lines where they were."""
    if front := FRONT_MATTER.match(text):
        return front[1], "\n" * front[0].count("\n") + text[front.end() :]
    return "", text


def front_field(front: str, name: str) -> str:
    value = fields(front).get(name, "")
    return " ".join(value.split()).strip("\"'") if isinstance(value, str) else ", ".join(value)


def fields(front: str) -> dict[str, str | list[str]]:
    """By their names in lower case. Each is read alone, as people write some that are not YAML."""
    entries = ENTRY.findall(textwrap.dedent(front))
    return {name.lower(): value_of(name.lower(), typed) for name, typed in entries}


def value_of(name: str, typed: str) -> str | list[str]:
    """What YAML cannot read, such as Cursor's `globs: *.ts`, stays as it was typed."""
    if name in SENTENCES and not typed.strip().startswith(tuple("\"'>|")):
        return typed.partition("\n#")[0].strip()
    with suppress(yaml.YAMLError, RecursionError):
        value = yaml.load(typed, yaml.BaseLoader)
        items = value if isinstance(value, list) else [value]
        if all(item and isinstance(item, str) for item in items):  # "!dist" is a tag with no value
            return value if isinstance(value, str) else items
    return typed.strip()


def blocks(text: str) -> list[Block]:
    """Those at the top level, with a list's items in place of the list."""
    lines = text.split("\n")
    found: list[Block] = []
    # Text copied from a web page has no-break spaces, after which a "-" or "#" would mean nothing.
    for token in PARSER.parse(TYPED_BULLET.sub(r"\1-", text.replace("\xa0", " "))):
        type = token.type.removesuffix("_open")
        if type == "inline":
            found[-1].inlines.append(token.content)
        elif token.map and token.level == (type == "list_item") and not type.endswith("_list"):
            if type == "list_item":
                type = "numbered" if token.markup in ".)" else "bullet"
            source = "\n".join(lines[slice(*token.map)]).strip("\n")
            level = int(token.tag[1]) if type == "heading" else 0
            found.append(Block(type, token.map[0] + 1, source, level, []))
    return found


def plain(inline: str) -> str:
    """The words without emphasis, escapes or links' addresses. Code keeps its backticks."""

    def pieces() -> Iterator[str]:
        for token in PARSER.parseInline(inline)[0].children or []:
            if token.type == "code_inline":
                yield f"{token.markup}{token.content}{token.markup}"
            else:
                yield " " if token.type.endswith("break") else token.content

    return "".join(pieces()).strip()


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


def split_notes(text: str) -> Iterator[Note]:
    front, text = front_matter(text)
    # Claude Code keeps one memory to a file, under a description, and lists them in MEMORY.md.
    if description := front_field(front, "description"):
        yield Note(1, description, text.strip())
    else:
        yield from notes_in_body(text)


def notes_in_body(text: str) -> Iterator[Note]:
    for headings, section in sections(blocks(text)):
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
            above[block.level], section = plain(block.inlines[0]), []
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
    words = plain(paragraph.inlines[0])
    is_bold = BOLD_LINE.fullmatch(paragraph.source)
    return bool(is_bold or POINTS_AHEAD.search(words)) or not words.endswith(tuple(".!`)。"))


def notes_in(group: list[Block], headings: list[str]) -> Iterator[Note]:
    first, *rest = group
    whole = text_of(group)
    if not (first.type == "paragraph" and rest and rest[0].type == "bullet") or completes(rest[0]):
        yield Note(first.number, joined(headings), whole)
        return
    lead = plain(first.inlines[0])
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
