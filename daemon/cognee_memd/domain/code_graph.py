"""What is kept of a source file, and what the daemon and its indexer tell each other of it.

Names and line numbers are kept, never the file's text.
"""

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


class Job(Struct):
    database: str
    repository: int
    root: str
    denied_paths: tuple[str, ...]
    redact_patterns: tuple[str, ...]
    in_background: bool


class Listed(Struct, tag=True):
    folders: list[str]  # to watch, most useful first
    changed: int  # files about to be read


class Reading(Struct, tag=True):
    """Sent before a file is parsed, so that a crash can be put down to it."""

    path: str
    stamp: str


class Parsed(Struct, tag=True):
    path: str
    stamp: str
    digest: str = ""
    symbols: str = "[]"  # JSON, which the daemon stores without decoding
    references: str = "[]"
    skipped: str = ""  # why it was not parsed


class Touched(Struct, tag=True):
    """The file was written, with the content that it had."""

    path: str
    stamp: str


class Removed(Struct, tag=True):
    path: str


class Linked(Struct, tag=True):
    path: str
    links: list[Link]


class Finished(Struct, tag=True):
    layout: str  # a digest of the paths and manifests that the links were made for


class Failed(Struct, tag=True):
    cause: str
    fix: str


Change = Parsed | Touched | Removed | Linked
Message = Listed | Reading | Change | Finished | Failed
