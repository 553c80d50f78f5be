"""Reads names out of a syntax tree. Whatever is not a plain name comes back empty."""

import re
from collections import defaultdict
from collections.abc import Iterable

from tree_sitter import Node

from cognee_memd.domain.code_graph import EVERYTHING, Import, Kind, Symbol

MAX_NAME_BYTES = 200
DOTTED_NAME = re.compile(r"(?:[^\W\d]|[$#])[\w$]*(?:\.(?:[^\W\d]|[$#])[\w$]*)*")
# An import's string is the only literal that is kept, so a URL, which may hold a token, is not.
MODULE_PATH = re.compile(r"[\w@#$~.][\w@$~./+()\[\] -]*")

Captures = defaultdict[str, list[Node]]


def text(node: Node | None) -> str:
    if node is None or node.end_byte - node.start_byte > MAX_NAME_BYTES:
        return ""
    return (node.text or b"").decode(errors="replace")


def name(node: Node | None) -> str:
    """`a`, `a.b` or `a::b`, always with dots."""
    written = text(node).replace("::", ".").replace("?.", ".")
    return written if DOTTED_NAME.fullmatch(written) else ""


def field(node: Node, field_name: str = "name") -> str:
    return name(node.child_by_field_name(field_name))


def children(node: Node | None, field_name: str = "") -> list[Node]:
    """The named children of the node, or of one of its fields."""
    if node and field_name:
        node = node.child_by_field_name(field_name)
    return node.named_children if node else []


def module_path(literal: Node | None) -> str:
    path = text(literal)[1:-1]
    return path if MODULE_PATH.fullmatch(path) else ""


def names(nodes: Iterable[Node]) -> list[str]:
    return sorted({name(node) for node in nodes} - {""})


def symbol(node: Node | None, kind: Kind, owner: str = "") -> Symbol:
    """The symbol that this node names."""
    own = name(node)
    line = node.start_point[0] + 1 if node else 0
    return Symbol(f"{owner}.{own}" if owner and own else own, kind, line)


def through_imports(written: list[str], imports: list[Import]) -> list[str]:
    """The names that can lead to another file, in a language where only an import does."""
    aliases = {each.alias for each in imports if each.inside}
    if EVERYTHING in aliases:
        return written
    return [each for each in written if each.partition(".")[0] in aliases]
