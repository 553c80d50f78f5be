"""Rust: `mod` declarations, `crate`, `super` and `self` paths, and a workspace's crates."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from posixpath import basename, dirname, join, normpath

from tree_sitter import Node

from cognee_memd.codegraph.languages import syntax
from cognee_memd.codegraph.linker import Layout, Module, Modules
from cognee_memd.domain.code_graph import EVERYTHING, Facts, Import, Kind, References, Symbol

QUERY = """
[(use_declaration) (mod_item !body)] @import
(mod_item body: (_)) @inline
(call_expression function: [(identifier) (scoped_identifier)] @call)
(generic_function function: [(identifier) (scoped_identifier)] @call)
(macro_invocation macro: _ @call)
(token_tree (identifier) @call . (token_tree . "("))
(scoped_type_identifier) @use
[(function_item parameters: _ @onward) (closure_parameters) @onward (match_pattern) @onward]
[(let_declaration pattern: _ @onward) (let_condition pattern: _ @onward)]
(for_expression pattern: _ @onward)
"""
ITEMS: dict[str, Kind] = {
    **dict.fromkeys(("function_item", "function_signature_item"), "function"),
    **dict.fromkeys(("struct_item", "enum_item", "union_item", "type_item"), "type"),
    **dict.fromkeys(("const_item", "static_item"), "value"),
    "trait_item": "type",
    "macro_definition": "macro",
}
DECLARED = "./"  # how the module of `mod name;` is written
ROOT_FILES = ("lib.rs", "main.rs")


def extract(root: Node, captures: syntax.Captures) -> Facts:
    inline = [(node.byte_range, syntax.field(node)) for node in captures["inline"]]

    def enclosing(node: Node) -> list[str]:
        return [name for (start, end), name in sorted(inline) if start < node.start_byte < end]

    def from_file(name: str, node: Node) -> str:
        """Inside an inline module, `super` does not yet leave the file."""
        for _ in enclosing(node) if name.startswith("super") else []:
            name = "" if name == "super" else name.removeprefix("super.")
        return name

    imports = []
    for node in captures["import"]:
        if node.type == "use_declaration":
            for written, alias in used(node.child_by_field_name("argument"), ""):
                if name := from_file(written, node):
                    imports.append(Import("", name, alias))
        elif name := syntax.field(node):
            imports.append(Import(DECLARED + "/".join([*enclosing(node), name]), alias=name))
    calls, uses = (
        sorted({from_file(written_path(node), node) for node in captures[kind]} - {""})
        for kind in ("call", "use")
    )
    return Facts(list(defined(root.named_children)), References(imports, calls, uses))


def written_path(node: Node) -> str:
    """A macro's arguments are bare tokens, so a path there is put together again."""
    if node.parent is None or node.parent.type != "token_tree":
        return syntax.name(node)
    parts = [syntax.name(node)]
    while (joint := node.prev_sibling) and joint.type in ("::", "."):
        node = joint.prev_sibling or joint
        if joint.type == "." or not syntax.name(node):
            return ""
        parts.insert(0, syntax.name(node))
    return ".".join(parts)


def defined(nodes: list[Node], owner: str = "") -> Iterator[Symbol]:
    for node in nodes:
        name = node.child_by_field_name("name")
        members = syntax.children(node, "body")
        if node.type in ITEMS:
            found = syntax.symbol(name, ITEMS[node.type], owner)
            yield found
            if node.type == "trait_item":
                yield from defined(members, found.name)
        elif node.type == "mod_item" and members:
            found = syntax.symbol(name, "module", owner)
            yield found
            yield from defined(members, found.name)
        elif node.type == "impl_item":
            kind = node.child_by_field_name("type") or node
            if subject := (syntax.name(kind) or syntax.field(kind, "type")).rpartition(".")[2]:
                yield from defined(members, f"{owner}.{subject}".lstrip("."))
        elif node.type == "ERROR":
            yield from defined(node.named_children, owner)


def used(node: Node | None, prefix: str) -> Iterator[tuple[str, str]]:
    """Each path of a `use` tree, and the name that it is bound to."""

    def below(path: Node | None) -> str:
        return f"{prefix}.{syntax.name(path)}".strip(".").removesuffix(".self")

    if node is None:
        return
    if node.type == "use_list":
        for item in node.named_children:
            yield from used(item, prefix)
    elif node.type == "scoped_use_list":
        yield from used(node.child_by_field_name("list"), below(node.child_by_field_name("path")))
    elif node.type == "use_as_clause":
        yield below(node.child_by_field_name("path")), syntax.field(node, "alias")
    elif node.type == "use_wildcard":
        yield below(next(iter(node.named_children), None)), EVERYTHING
    elif syntax.name(node):
        yield below(node), below(node).rpartition(".")[2]


class Crates(Modules):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._parent = cache(self._find_parent)
        self._libraries = defaultdict(list)
        for path in layout.named("Cargo.toml"):
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                manifest = tomllib.loads(layout.text(path))
                library = manifest.get("lib", {})
                name = library.get("name") or manifest["package"]["name"]
                file = normpath(join(dirname(path), library.get("path", "src/lib.rs")))
                if file in layout.paths:
                    self._libraries[name.replace("-", "_")].append(file)

    def locate(self, path: str, written: str) -> Module | None:
        if not written:
            return self.own(path)
        has_own_folder = basename(path) != "mod.rs" and self._parent(path)
        folder = path.removesuffix(".rs") if has_own_folder else dirname(path)
        stem = join(folder, written.removeprefix(DECLARED))
        files = (file for file in (f"{stem}.rs", f"{stem}/mod.rs") if file in self.layout.paths)
        return next(map(self.own, files), None)

    def child(self, module: Module, name: str) -> Module | None:
        path = module.files[0]
        if name == "self":
            return module
        if name == "super":
            return self.own(parent) if (parent := self._parent(path)) else None
        if name == "crate":
            while parent := self._parent(path):
                path = parent
            return self.own(path)
        libraries = self._libraries.get(name, [])
        return self.own(libraries[0]) if len(libraries) == 1 else None

    def _find_parent(self, path: str) -> str | None:
        """The file that declares this one with `mod`."""
        stem = dirname(path) if basename(path) == "mod.rs" else path.removesuffix(".rs")
        if basename(path) in ROOT_FILES:
            return None
        folder, declaration = dirname(stem), DECLARED + basename(stem)
        for file in (f"{folder}.rs", *(join(folder, name) for name in ("mod.rs", *ROOT_FILES))):
            if file != path and file in self.layout.paths:
                imports = self.layout.facts(file).references.imports
                if any(each.module == declaration for each in imports):
                    return file
        return None
