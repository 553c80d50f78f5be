"""JavaScript and TypeScript: ES modules, CommonJS and JSX, tsconfig paths and workspaces."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from posixpath import dirname, join, normpath, splitext
from typing import Any, NamedTuple

from tree_sitter import Node

from cognee_memd.codegraph.languages import syntax
from cognee_memd.codegraph.linker import Layout, Module, Modules, folders_above
from cognee_memd.domain.code_graph import EVERYTHING, Facts, Import, Kind, References, Symbol

QUERY = """
[(import_statement) (export_statement)] @import
(call_expression function: [(identifier) (member_expression) (import)] @call)
(new_expression constructor: _ @call)
(decorator [(identifier) (member_expression)] @call)
(variable_declaration (variable_declarator name: _ @function))
(lexical_declaration (variable_declarator name: _ @block))
[(arrow_function parameter: _ @block) (catch_clause parameter: _ @block)]
(for_in_statement left: _ @block)
(_ parameters: (formal_parameters) @block body: _)
[(function_declaration name: _ @nested) (class_declaration name: (_) @nested)]
"""
JSX_QUERY = "[(jsx_opening_element name: _ @call) (jsx_self_closing_element name: _ @call)]"
UNTYPED_QUERY = "(class_heritage [(identifier) (member_expression)] @use)"
TYPES_QUERY = "(nested_type_identifier) @use (extends_clause value: _ @use)"

DECLARATIONS: dict[str, Kind] = {
    **dict.fromkeys(("function_declaration", "generator_function_declaration"), "function"),
    **dict.fromkeys(("function_signature", "method_definition"), "function"),
    "abstract_method_signature": "function",
    **dict.fromkeys(("class_declaration", "abstract_class_declaration"), "class"),
    **dict.fromkeys(("interface_declaration", "type_alias_declaration"), "type"),
    "enum_declaration": "type",
    **dict.fromkeys(("internal_module", "module"), "module"),
}
VALUES: dict[str, Kind] = {
    **dict.fromkeys(("arrow_function", "function_expression", "generator_function"), "function"),
    "class": "class",
}
TRANSPARENT = frozenset(
    {"export_statement", "ambient_declaration", "expression_statement", "ERROR"}
    | {"lexical_declaration", "variable_declaration"}
)
COMMONJS_EXPORTS = ("module.exports.", "exports.")


def extract(root: Node, captures: syntax.Captures) -> Facts:
    imports = [each for node in captures["import"] for each in declared(node)]
    loaders = [node for node in captures["call"] if syntax.text(node) in ("require", "import")]
    for node in sorted(loaders, key=lambda node: node.start_byte):
        imports += required(node.parent or node)
    imports += commonjs_exports(root)
    calls, uses = (
        syntax.through_imports(syntax.names(captures[kind]), imports) for kind in ("call", "use")
    )
    aliases = {each.alias for each in imports if each.inside}
    symbols = [each for each in defined(root.named_children) if each.name not in aliases]
    return Facts(symbols, References(imports, calls, uses))


def defined(nodes: list[Node], owner: str = "") -> Iterator[Symbol]:
    for node in nodes:
        if node.type in DECLARATIONS:
            yield from with_members(node.child_by_field_name("name"), node, owner)
        elif node.type in TRANSPARENT:
            yield from defined(node.named_children, owner)
        elif node.type in VALUES and node.parent and node.parent.type == "export_statement":
            yield Symbol("default", VALUES[node.type], node.start_point[0] + 1)
        elif node.type in ("variable_declarator", "field_definition", "public_field_definition"):
            name = node.child_by_field_name("name") or node.child_by_field_name("property")
            value = node.child_by_field_name("value") or node
            if value.type in VALUES or node.type == "variable_declarator":
                yield from with_members(name, value, owner)
        elif node.type == "pair":
            if (value := node.child_by_field_name("value") or node).type in VALUES:
                yield from with_members(node.child_by_field_name("key"), value, owner)
        elif node.type == "assignment_expression":
            yield from assigned(node)


def with_members(name: Node | None, body: Node, owner: str) -> Iterator[Symbol]:
    kind = DECLARATIONS.get(body.type) or VALUES.get(body.type, "value")
    found = syntax.symbol(name, kind, owner)
    yield found
    if found.name and kind in ("class", "module"):
        yield from defined(syntax.children(body, "body"), found.name)
    elif found.name and body.type == "object":
        yield from defined(body.named_children, found.name)


def assigned(node: Node) -> Iterator[Symbol]:
    """What `exports.a = …`, `module.exports = …` or `A.prototype.b = …` defines."""
    target, line = syntax.field(node, "left"), node.start_point[0] + 1
    value = node.child_by_field_name("right") or node
    if target == "module.exports":
        if value.type in VALUES:
            yield Symbol("default", VALUES[value.type], line)
        elif value.type == "object":
            yield from defined(value.named_children)
    elif target.startswith(COMMONJS_EXPORTS):
        if value.type != "identifier":
            yield Symbol(target.partition("exports.")[2], VALUES.get(value.type, "value"), line)
    elif "." in target and value.type in VALUES:
        yield Symbol(target.replace(".prototype.", "."), VALUES[value.type], line)


def declared(statement: Node) -> Iterator[Import]:
    """The bindings of an `import` or `export` statement."""
    is_import = statement.type == "import_statement"
    parts = statement.named_children
    if parts and parts[0].type == "import_require_clause":
        statement = parts[0]
        parts = statement.named_children
    literal = statement.child_by_field_name("source")
    source = syntax.module_path(literal)
    if literal and not source:
        return
    pairs = list(clause_bindings(parts))
    if statement.type == "import_require_clause":
        pairs = [("", syntax.name(parts[0]))]
    elif not is_import and not source:
        value = statement.child_by_field_name("value")
        declaration = statement.child_by_field_name("declaration")
        if any(child.type == "default" for child in statement.children):
            own = syntax.field(declaration) if declaration else syntax.name(value)
            pairs = [(own, "default")] if own else []
    elif not pairs:
        pairs = [("", EVERYTHING if any(c.type == "*" for c in statement.children) else "")]
    for name, alias in pairs:
        if source or name:
            yield Import(source, name, alias, inside=is_import, outside=not is_import)


def clause_bindings(nodes: list[Node]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        if node.type in ("import_specifier", "export_specifier"):
            if name := syntax.field(node):
                yield name, syntax.field(node, "alias") or name
        elif node.type in ("namespace_import", "namespace_export"):
            yield from (("", alias) for alias in syntax.names(node.named_children))
        elif node.type in ("import_clause", "named_imports", "export_clause"):
            defaults = [child for child in node.named_children if child.type == "identifier"]
            yield from (("default", alias) for alias in syntax.names(defaults))
            yield from clause_bindings(node.named_children)


def required(call: Node) -> Iterator[Import]:
    """The bindings that `require("…")` or `import("…")` is assigned to."""
    literals = [node for node in syntax.children(call, "arguments")[:1] if node.type == "string"]
    if not literals or not (source := syntax.module_path(literals[0])):
        return
    holder, name = call.parent or call, ""
    if holder.type == "await_expression":
        holder = holder.parent or holder
    elif holder.type == "member_expression":
        holder, name = holder.parent or holder, syntax.field(holder, "property")
    target = holder.child_by_field_name("name") if holder.type == "variable_declarator" else None
    if syntax.field(holder, "left") == "module.exports":
        yield Import(source, name, EVERYTHING, inside=False)
    elif target and target.type == "object_pattern" and not name:
        yield Import(source, outside=False)
        yield from (Import(source, *pair, outside=False) for pair in object_pairs(target))
    else:
        yield Import(source, name, syntax.name(target), outside=False)


def commonjs_exports(root: Node) -> Iterator[Import]:
    for statement in root.named_children:
        for node in statement.named_children if statement.type == "expression_statement" else []:
            target, value = syntax.field(node, "left"), node.child_by_field_name("right") or node
            own = syntax.name(value) if value.type == "identifier" else ""
            if target == "module.exports" and value.type == "object":
                yield from (Import("", own, key, inside=False) for key, own in object_pairs(value))
            elif target == "module.exports" and own:
                yield Import("", own, "default", inside=False)
            elif target.startswith(COMMONJS_EXPORTS) and own:
                yield Import("", own, target.partition("exports.")[2], inside=False)


def object_pairs(braces: Node) -> Iterator[tuple[str, str]]:
    """Each key of `{a, b: c}` with the name that stands for it."""
    for node in braces.named_children:
        key = syntax.name(node) or syntax.field(node, "key")
        value = syntax.name(node) or syntax.field(node, "value")
        if key and value:
            yield key, value


EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".d.ts")
# TypeScript imports a source file by the name that it will have when compiled.
SOURCES = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}
MAX_EXTENDS = 8
STRING = r'("(?:[^"\\]|\\.)*+")'
COMMENT = re.compile(rf"{STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
TRAILING_COMMA = re.compile(rf"{STRING}|,(?=\s*+[}}\]])")


class Aliases(NamedTuple):
    """A tsconfig's `baseUrl` and `paths`, and the folder of the file that set `paths`."""

    base: str | None = None
    paths: object = None
    folder: str = ""


class Packages(Modules):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._manifest = cache(self._read_manifest)
        self._aliases = cache(self._read_aliases)
        self._workspaces = defaultdict(list)
        for path in layout.named("package.json"):
            self._workspaces[str(self._manifest(path).get("name", ""))].append(dirname(path))

    def own(self, path: str) -> Module:
        return Module((path,), callable=True)

    def locate(self, path: str, written: str) -> Module | None:
        if not written:
            return self.own(path)
        if written.startswith("."):
            places = [join(dirname(path), written)]
        else:
            places = [*self._aliased(path, written), *self._in_workspace(path, written)]
        for place in places:
            for file in spellings(place):
                if file in self.layout.paths:
                    return self.own(file)
        return None

    def _aliased(self, path: str, written: str) -> Iterator[str]:
        names = ("tsconfig.json", "tsconfig.app.json", "jsconfig.json")
        configs = (join(folder, name) for folder in folders_above(path) for name in names)
        found = (self._aliases(config, 0) for config in configs if config in self.layout.paths)
        aliases = next((each for each in found if each != Aliases()), Aliases())
        base = aliases.folder if aliases.base is None else aliases.base
        yield from (join(base, target) for target in mapped(aliases.paths, written))
        if aliases.base is not None:
            yield join(aliases.base, written)

    def _in_workspace(self, path: str, written: str) -> Iterator[str]:
        if written.startswith("#"):
            for folder in folders_above(path):
                imports = self._manifest(join(folder, "package.json")).get("imports")
                yield from (join(folder, target) for target in mapped(imports, written))
            return
        parts = written.split("/")
        length = 2 if written.startswith("@") else 1
        folders, inner = self._workspaces.get("/".join(parts[:length]), []), parts[length:]
        if len(folders) != 1:
            return
        manifest = self._manifest(join(folders[0], "package.json"))
        targets = list(mapped(manifest.get("exports"), "/".join([".", *inner])))
        if not inner:
            targets += strings([manifest.get(key) for key in ("source", "module", "main")])
            targets += strings(manifest["exports"]) if is_one_export(manifest) else []
        # The entry point is often a build product, which is ignored, so its source stands in.
        targets += ["/".join(inner), "/".join(["src", *inner])]
        yield from (join(folders[0], target) for target in targets)

    def _read_aliases(self, config: str, depth: int) -> Aliases:
        manifest, folder, aliases = self._manifest(config), dirname(config), Aliases()
        for parent in strings(manifest.get("extends")) if depth < MAX_EXTENDS else []:
            file = normpath(join(folder, parent.removesuffix(".json") + ".json"))
            if (inherited := self._aliases(file, depth + 1)) != Aliases():
                aliases = inherited
        if isinstance(options := manifest.get("compilerOptions"), dict):
            if "baseUrl" in options:
                aliases = aliases._replace(base=join(folder, str(options["baseUrl"])))
            if "paths" in options:
                aliases = aliases._replace(paths=options["paths"], folder=folder)
        return aliases

    def _read_manifest(self, path: str) -> dict[str, Any]:
        text = self.layout.text(path) if path in self.layout.paths else ""
        try:
            manifest = json.loads(TRAILING_COMMA.sub(r"\1", COMMENT.sub(r"\1", text)))
        except (ValueError, RecursionError):
            return {}  # perhaps half-way through an edit
        return manifest if isinstance(manifest, dict) else {}


def spellings(place: str) -> Iterator[str]:
    path = normpath(place)
    if not place.endswith(("/", ".")):
        stem, extension = splitext(path)
        yield from (stem + source for source in SOURCES.get(extension, ()))
        if extension in (*EXTENSIONS, ".mts", ".cts"):
            yield from (path, f"{stem}.d.ts")
        yield from (path + extension for extension in EXTENSIONS)
    yield from (normpath(join(path, f"index{extension}")) for extension in EXTENSIONS)


def mapped(patterns: object, written: str) -> Iterator[str]:
    """The targets in a map such as `{"@/*": ["src/*"]}`, the most exact pattern's first."""
    if not isinstance(patterns, dict):
        return
    for pattern in sorted(patterns, key=lambda each: ("*" in each, -each.find("*"))):
        head, star, tail = pattern.partition("*")
        if written == pattern or (star and written.startswith(head) and written.endswith(tail)):
            middle = written.removeprefix(head).removesuffix(tail)
            yield from (target.replace("*", middle) for target in strings(patterns[pattern]))


def is_one_export(manifest: dict[str, Any]) -> bool:
    """Whether `exports` gives the entry point itself, and is not a map of subpaths."""
    exports = manifest.get("exports")
    return bool(exports) and not (isinstance(exports, dict) and min(exports).startswith("."))


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
