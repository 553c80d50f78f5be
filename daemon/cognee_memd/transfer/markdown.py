"""Markdown as a flat list of blocks, each with the lines that it was written on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FRONT_MATTER = re.compile(r"\s*---\n(\w[\w-]*:.*?)\n---\n", re.DOTALL)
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
    """Its value may be quoted, or go on over indented lines."""
    field = re.search(rf"^{name}: *(?:[>|][-+]?\n)?(.*(?:\n +.*)*)", front, re.MULTILINE)
    return " ".join(field[1].split()).strip("\"'") if field else ""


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
