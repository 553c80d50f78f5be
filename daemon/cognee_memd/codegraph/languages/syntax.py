"""Reads names out of a syntax tree, and drops those of local variables, which lead to no file.

Whatever is not a plain name comes back empty. A language's query captures the patterns that bind
names, and a capture's name says how far they reach.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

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


FUNCTIONS = frozenset(
    {"function_definition", "lambda", "function_item", "closure_expression", "func_literal"}
    | {"function_declaration", "function_expression", "arrow_function", "method_definition"}
    | {"generator_function", "generator_function_declaration", "method_declaration"}
)
BLOCKS = FUNCTIONS | (
    {"block", "statement_block", "catch_clause", "switch_body", "match_arm"}
    | {"for_statement", "for_in_statement", "if_statement", "type_switch_statement"}
    | {"expression_switch_statement", "for_expression", "if_expression", "while_expression"}
    | {"list_comprehension", "set_comprehension", "dictionary_comprehension"}
    | {"generator_expression"}
)
# `onward` is a block from the declaration's end: `store := store.New()` still means the package.
# `nested` is the name of a definition, which is known in the function around that definition.
BODIES = FUNCTIONS | {"class_definition"}
REACH = {"function": BODIES, "nested": BODIES, "block": BLOCKS, "onward": BLOCKS}
NAMES = ("identifier", "shorthand_property_identifier_pattern", "shorthand_field_identifier")
NOT_BINDING = ("attribute", "subscript", "member_expression", "scoped_identifier")


def drop_shadowed(captures: Captures) -> None:
    # `const a = require("a")` binds the import itself.
    loads = [node for node in captures["call"] if text(node) in ("require", "import")]
    loaded = {around(node, {"variable_declarator"}) for node in loads}
    spans = defaultdict(list)
    for reach, scopes in REACH.items():
        for pattern in captures[reach]:
            declaration = pattern.parent or pattern
            scope = around(declaration if reach == "nested" else pattern, scopes)
            if scope and scope.type != "class_definition" and declaration not in loaded:
                start = declared_at(pattern, declaration) if reach == "onward" else scope.start_byte
                for name in bound(pattern):
                    spans[name].append(range(start, scope.end_byte))
    for kind in ("call", "use"):
        captures[kind] = [
            node
            for node in captures[kind]
            if not any(node.start_byte in span for span in spans.get(variable_in(node), ()))
        ]


def declared_at(pattern: Node, declaration: Node) -> int:
    value = declaration.child_by_field_name("value") or declaration.child_by_field_name("right")
    return (value if value and declaration.type != "match_arm" else pattern).end_byte


def variable_in(node: Node) -> str:
    """A variable cannot stand in a Rust path, so `a::b` gives a name that none has."""
    in_path = node.prev_sibling and node.prev_sibling.type == "::"
    return "" if in_path else text(node).partition(".")[0].removesuffix("?")


def around(node: Node, kinds: set[str] | frozenset[str]) -> Node | None:
    parent = node.parent
    while parent and parent.type not in kinds:
        parent = parent.parent
    return parent


def bound(pattern: Node) -> Iterator[str]:
    if pattern.type in NAMES:
        yield text(pattern)
    elif pattern.type not in NOT_BINDING:
        for index, child in enumerate(pattern.children):
            field = pattern.field_name_for_child(index)
            is_default = field in ("value", "right") and pattern.type != "pair_pattern"
            if not is_default and field not in ("type", "key", "condition", "decorator"):
                yield from bound(child)
