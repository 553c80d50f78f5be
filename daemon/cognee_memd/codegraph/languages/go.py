"""Go: a package is a folder, found through the nearest or longest-named go.mod."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import dirname, join

from tree_sitter import Node

from cognee_memd.codegraph.languages import syntax
from cognee_memd.codegraph.linker import Layout, Module, Modules, folders_above
from cognee_memd.domain.code_graph import EVERYTHING, Facts, Import, Kind, References, Symbol

QUERY = """
(package_clause (package_identifier) @package)
(import_spec) @import
(call_expression function: [(identifier) (selector_expression)] @call)
(selector_expression operand: (identifier)) @use
(qualified_type name: (type_identifier) @foreign) @use
(type_identifier) @type
[(function_declaration (parameter_list) @onward) (func_literal (parameter_list) @onward)]
(method_declaration (parameter_list) @onward)
[(short_var_declaration left: _ @onward) (range_clause left: _ @onward)]
[(var_spec name: (identifier) @onward) (const_spec name: (identifier) @onward)]
(type_switch_statement alias: _ @onward)
"""
SPECIFICATIONS: dict[str, Kind] = {
    **dict.fromkeys(("type_spec", "type_alias"), "type"),
    **dict.fromkeys(("const_spec", "var_spec"), "value"),
    "function_declaration": "function",
}
GROUPS = ("type_declaration", "const_declaration", "var_declaration", "var_spec_list", "ERROR")
FOR_SIDE_EFFECTS = "_"
MODULE_LINE = re.compile(r'^[ \t]*module[ \t]+"?([^\s"]+)', re.MULTILINE)


def extract(root: Node, captures: syntax.Captures) -> Facts:
    imports = [
        Import(path, alias=EVERYTHING if alias == "." else alias, outside=False)
        for node in captures["import"]
        if (path := syntax.module_path(node.child_by_field_name("path")))
        for alias in [syntax.text(node.child_by_field_name("name"))]
    ]
    own_types = set(captures["type"]) - set(captures["foreign"])
    calls, uses = syntax.names(captures["call"]), syntax.names([*captures["use"], *own_types])
    package = "".join(syntax.names(captures["package"])[:1])
    references = References(imports, calls, sorted({*uses} - {*calls}), package)
    return Facts([each for each in defined(root) if each.name != "_"], references)


def defined(parent: Node) -> Iterator[Symbol]:
    for node in parent.named_children:
        if node.type in GROUPS:
            yield from defined(node)
        elif node.type in SPECIFICATIONS:
            for name in node.children_by_field_name("name"):
                yield syntax.symbol(name, SPECIFICATIONS[node.type])
        elif node.type == "method_declaration":
            for receiver in syntax.children(node, "receiver")[:1]:
                written = syntax.text(receiver.child_by_field_name("type"))
                if owner := re.match(r"[*\s]*(\w+)", written):
                    yield syntax.symbol(node.child_by_field_name("name"), "function", owner[1])


class Packages(Modules):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._folders = defaultdict(list)
        for path in layout.paths:
            if path.endswith(".go"):
                self._folders[dirname(path)].append(path)
        self._module_names = {
            dirname(path): found[1]
            for path in layout.named("go.mod")
            if (found := MODULE_LINE.search(layout.text(path)))
        }

    def own(self, path: str) -> Module:
        siblings = (file for file in self._folders[dirname(path)] if is_test(path) >= is_test(file))
        return Module(tuple(file for file in siblings if self._name(file) == self._name(path)))

    def locate(self, path: str, written: str) -> Module | None:
        above = set(folders_above(path))
        matches = [
            (len(name), folder in above, join(folder, written[len(name) + 1 :]).rstrip("/"))
            for folder, name in self._module_names.items()
            if f"{written}/".startswith(f"{name}/")
        ]
        files = self._folders.get(max(matches)[2], []) if matches else []
        # A `package main` beside a library is a generator that the build leaves out.
        library = [file for file in files if not is_test(file) and self._name(file) != "main"]
        return Module(tuple(library)) if library else None

    def alias(self, path: str, each: Import) -> str:
        if each.alias:
            return each.alias
        module = self.locate(path, each.module)
        return max(map(self._name, module.files)) if module else each.module.rpartition("/")[2]

    def depends_on_whole(self, each: Import) -> bool:
        return each.alias == FOR_SIDE_EFFECTS

    def _name(self, path: str) -> str:
        return self.layout.facts(path).references.package


def is_test(path: str) -> bool:
    return path.endswith("_test.go")
