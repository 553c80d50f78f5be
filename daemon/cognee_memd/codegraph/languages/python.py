"""Python: relative imports, packages, namespace packages and src layouts."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename, dirname, join

from tree_sitter import Node

from cognee_memd.codegraph.languages import syntax
from cognee_memd.codegraph.linker import Layout, Module, Modules, folders_above
from cognee_memd.domain.code_graph import EVERYTHING, Facts, Import, References, Symbol

QUERY = """
[(import_statement) (import_from_statement)] @import
(call function: _ @call)
(decorator [(identifier) (attribute)] @call)
(class_definition superclasses: (argument_list [(identifier) (attribute)] @use))
[(parameters) (lambda_parameters) (as_pattern_target)] @function
[(assignment left: _ @function) (for_statement left: _ @function)]
[(named_expression name: _ @function) (function_definition name: _ @nested)]
(class_definition name: _ @nested)
(case_pattern (dotted_name . (identifier) @function .))
(for_in_clause left: _ @block)
"""
# A definition inside one of these still belongs to the module or class around it.
TRANSPARENT = frozenset(
    {"block", "decorated_definition", "expression_statement", "ERROR"}
    | {"if_statement", "elif_clause", "else_clause", "with_statement"}
    | {"try_statement", "except_clause", "finally_clause"}
)
MODULE_FILES = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")


def extract(root: Node, captures: syntax.Captures) -> Facts:
    imports = [each for node in captures["import"] for each in imported(node)]
    calls, uses = (
        syntax.through_imports(syntax.names(captures[kind]), imports) for kind in ("call", "use")
    )
    # `except ImportError: thing = None` stands in for the import and defines nothing.
    aliases = {each.alias for each in imports}
    symbols = [each for each in defined(root) if each.kind != "value" or each.name not in aliases]
    return Facts(symbols, References(imports, calls, uses))


def defined(parent: Node, owner: str = "") -> Iterator[Symbol]:
    for node in parent.named_children:
        kind = node.type
        if kind == "function_definition":
            yield syntax.symbol(node.child_by_field_name("name"), "function", owner)
        elif kind == "class_definition":
            found = syntax.symbol(node.child_by_field_name("name"), "class", owner)
            yield found
            if body := node.child_by_field_name("body"):
                yield from defined(body, found.name)
        elif kind in TRANSPARENT:
            yield from defined(node, owner)
        elif kind in ("assignment", "type_alias_statement") and not owner:
            left = node.child_by_field_name("left")
            if left and left.type in ("identifier", "type", "pattern_list"):
                for target in left.named_children or [left]:
                    if target.type == "identifier":
                        yield syntax.symbol(target, "value")


def imported(statement: Node) -> Iterator[Import]:
    source = "".join(syntax.text(statement.child_by_field_name("module_name")).split())
    if source and statement.named_children[-1].type == "wildcard_import":
        yield Import(source, alias=EVERYTHING)
    for node in statement.children_by_field_name("name"):
        renamed = node.type == "aliased_import"
        name = syntax.field(node) if renamed else syntax.name(node)
        alias = syntax.field(node, "alias") if renamed else name
        if not name:
            continue
        if source:
            yield Import(source, name, alias)
        elif "." in alias:  # `import a.b` binds `a`
            yield Import(name)
            yield Import(name.partition(".")[0], alias=name.partition(".")[0])
        else:
            yield Import(name, alias=alias)


class Packages(Modules):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        sources = [path for path in layout.paths if path.endswith((".py", ".pyi"))]
        self._folders = {folder for path in sources for folder in folders_above(path)}
        self._packages = set(map(dirname, layout.named("__init__.py", "__init__.pyi"))) - {""}
        projects = {"", *map(dirname, layout.named("pyproject.toml", "setup.py", "setup.cfg"))}
        # Where a project's installable packages are: beside its manifest, or one folder down.
        self._homes = defaultdict(list)
        for folder in self._folders - {""}:
            home = dirname(folder)
            is_package = folder in self._packages or basename(home) == "src"
            if is_package and home not in self._packages and projects & {home, dirname(home)}:
                self._homes[basename(folder)].append(home)

    def locate(self, path: str, written: str) -> Module | None:
        stem = written.lstrip(".").replace(".", "/")
        if dots := len(written) - len(stem):
            above = list(folders_above(path))
            return self._at(join(above[dots - 1], stem).rstrip("/")) if dots <= len(above) else None
        top = stem.partition("/")[0]
        roots = [
            root
            for folder in folders_above(path)
            if folder not in self._packages
            for root in (folder, join(folder, "src"))
        ]
        if len(self._homes.get(top, ())) == 1:
            roots += self._homes[top]
        if top in sys.stdlib_module_names:  # a stray json.py is not what `import json` means
            roots = [root for root in roots if not root or join(root, "os.py") in self.layout.paths]
        found = list(filter(None, (self._at(join(root, stem)) for root in roots)))
        return min(found, key=lambda module: not module.files, default=None)

    def child(self, module: Module, name: str) -> Module | None:
        return None if module.folder is None else self._at(join(module.folder, name))

    def _at(self, stem: str) -> Module | None:
        for ending in MODULE_FILES:
            if (path := f"{stem}{ending}".lstrip("/")) in self.layout.paths:
                return Module((path,), stem if ending.startswith("/") else None)
        return Module((), stem) if stem in self._folders else None
