"""What is kept of a source file: names and line numbers, never its text."""

from posixpath import basename, splitext
from typing import Literal

from msgspec import Struct, field

Kind = Literal["function", "class", "type", "module", "macro", "value"]

GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
MANIFESTS = ("go.mod", "Cargo.toml", "package.json", "pyproject.toml", "setup.cfg")
EVERYTHING = "*"


class Symbol(Struct, array_like=True, frozen=True):
    name: str  # a member is named with its owner: Cart.add
    kind: Kind
    line: int


class Import(Struct, array_like=True, frozen=True):
    """Binds `alias` to `name` inside `module`."""

    module: str  # as written; empty for the file itself
    name: str = ""  # dotted; empty for the whole module
    alias: str = ""  # EVERYTHING brings in all of its names
    inside: bool = True  # the file's own code sees the alias
    outside: bool = True  # its importers do


class References(Struct, array_like=True):
    imports: list[Import] = []
    calls: list[str] = []  # dotted, as written
    uses: list[str] = []  # named without a call, such as a base class
    package: str = ""


class Facts(Struct):
    symbols: list[Symbol] = []
    references: References = field(default_factory=References)

    def interface(self) -> object:
        """All that other files' links depend on."""
        names = {symbol.name for symbol in self.symbols}
        return names, self.references.imports, self.references.package


class Link(Struct, array_like=True):
    """One file's dependence on another, with the other's symbols that it names."""

    path: str
    calls: list[str]
    uses: list[str]


def grammar_of(path: str) -> str | None:
    return GRAMMARS.get(splitext(path)[1])


def is_manifest(path: str) -> bool:
    """Whether the file says how imports are resolved."""
    name = basename(path)
    is_typescript_config = name.startswith(("tsconfig", "jsconfig")) and name.endswith(".json")
    return name in MANIFESTS or is_typescript_config
