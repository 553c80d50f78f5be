"""Parses captured Markdown into a tree from which the page builds elements. It makes no HTML."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

import msgspec
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from msgspec import Struct

from cognee_memd.base.errors import UserError
from cognee_memd.hosts.claude_code.words import REPORT_TRAILER
from cognee_memd.privacy.redact import OMITTED

MAX_DEPTH = 20  # the parser drops what is nested deeper

# These rules would hide or change characters of a path, a pattern or a pasted log.
AS_TYPED = ["reference", "entity", "escape", "newline", "lheading"]
# The line that stands for a text's middle, once we or an export's writer have cut that out.
CUT = re.compile(rf"{re.escape(OMITTED)}|\n\[…\]\n")
FENCE = re.compile(r"(?m)^ {0,3}```(.*)")
BORDER = re.compile(r"(?<!\\)\|")
RULER = re.compile(r"[-|: ]+")


class Node(Struct, omit_defaults=True):
    kind: str  # the parser's name for it; markdown.js says which element each becomes
    children: list["Node | str"] = []
    detail: str = ""  # a block's language, a list's first number, a link's address, an alignment


class Request(Struct):
    texts: list[str]


class Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        """An address is only ever read, so it needs no percent signs."""
        return url


@cache
def parser() -> MarkdownIt:
    options = {"html": False, "maxNesting": MAX_DEPTH}
    return Parser("commonmark", options).enable(["table", "strikethrough"]).disable(AS_TYPED)


def answer(request: bytes) -> list[list[Node | str]]:
    try:
        texts = msgspec.json.decode(request, type=Request).texts
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"the request holds no list of texts: {error}") from None
    return [parse(text) for text in texts]


def parse(text: str) -> list[Node | str]:
    """What was open where a text was cut does not swallow what follows the cut."""
    trailer = REPORT_TRAILER.search(text)
    head, *tails = CUT.split(text[: trailer.start()] if trailer else text)
    nodes = parse_whole(head)
    for tail in tails:
        nodes += [Node("aside", ["A part was left out here."]), *parse_whole(reopened(tail))]
    if trailer:
        nodes.append(Node("aside", [" · ".join(trailer[1].replace("_", " ").splitlines())]))
    return nodes


def reopened(tail: str) -> str:
    """With the start of the code or the table in which it begins."""
    fences = FENCE.findall(tail)
    if len(fences) % 2 and not fences[0].strip():
        return f"```\n{tail}"
    lines = tail.lstrip("\n").split("\n")
    rows = list(takewhile(lambda line: line.rstrip().endswith("|"), lines))
    borders = [len(BORDER.findall(row)) for row in rows]
    if (most := max(borders, default=0)) < 2:
        is_in_code = lines[0].count("`") % 2 and not FENCE.match(lines[0])
        return f"`{tail}" if is_in_code else tail
    rest = lines[len(rows) :]
    rows[0] = "|" * (most - borders[0]) + rows[0]  # the cut may have taken its first cells
    names = rows.pop(0) if rows[1:] and RULER.fullmatch(rows[1]) else "|" * most
    body = (row for row in rows if not RULER.fullmatch(row))
    return "\n".join([names, "|" + "-|" * (most - 1), *body, "", *rest])


def parse_whole(text: str) -> list[Node | str]:
    """What is nested too deeply comes back as typed."""
    tokens = parser().parse(text)
    inline = (child for token in tokens for child in token.children or ())
    if any(token.level >= MAX_DEPTH - 1 for token in (*tokens, *inline)):
        return [Node("paragraph", [text])]
    return children_of(SyntaxTreeNode(tokens))


def children_of(parent: SyntaxTreeNode) -> list[Node | str]:
    return [each for node in parent.children for each in converted(node) if each]


def converted(node: SyntaxTreeNode) -> Iterator[Node | str]:
    match node.type:
        case "text":
            yield node.content
        case "inline":
            yield from children_of(node)
        case "code_inline":
            yield Node("code", [node.content])
        case "fence" | "code_block":
            yield Node("block", [node.content.removesuffix("\n")], node.info.strip())
        case "em" | "strong":
            yield from emphasis(node)
        case "thead" if not any(cell.children[0].content for cell in node.children[0].children):
            pass  # the table has no names for its columns
        case "heading":
            yield Node("heading", children_of(node), node.tag)
        case _:
            yield Node(
                node.type, children_of(node), " ".join(map(str, node.attrs.values())).strip()
            )


def emphasis(node: SyntaxTreeNode) -> list[Node | str]:
    """There is none in `__init__.py` or in `src/*.py and lib/*.js`, typed without backticks."""
    inside = children_of(node)
    is_pattern = any(isinstance(first, str) and first[0] in "./" for first in inside[:1])
    if is_pattern or node.markup == "__":
        return [node.markup, *inside, node.markup]
    return [Node(node.type, inside)]
