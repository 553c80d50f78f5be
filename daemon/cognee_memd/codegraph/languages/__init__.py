"""One module for each language: what to take from its syntax tree, and how its imports resolve.

Only the indexer process imports these.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import tree_sitter
import tree_sitter_go
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript

from cognee_memd.codegraph.languages import go, javascript, python, rust, syntax
from cognee_memd.codegraph.languages.syntax import Captures
from cognee_memd.codegraph.linker import Modules
from cognee_memd.domain.code_graph import Facts, grammar_of


class Language(NamedTuple):
    grammar: Callable[[], object]
    query: str
    extract: Callable[[tree_sitter.Node, Captures], Facts]
    modules: type[Modules]


def script(grammar: Callable[[], object], *queries: str) -> Language:
    query = "".join((javascript.QUERY, *queries))
    return Language(grammar, query, javascript.extract, javascript.Packages)


LANGUAGES = {
    "python": Language(tree_sitter_python.language, python.QUERY, python.extract, python.Packages),
    "javascript": script(
        tree_sitter_javascript.language, javascript.UNTYPED_QUERY, javascript.JSX_QUERY
    ),
    "typescript": script(tree_sitter_typescript.language_typescript, javascript.TYPES_QUERY),
    "tsx": script(
        tree_sitter_typescript.language_tsx, javascript.TYPES_QUERY, javascript.JSX_QUERY
    ),
    "go": Language(tree_sitter_go.language, go.QUERY, go.extract, go.Packages),
    "rust": Language(tree_sitter_rust.language, rust.QUERY, rust.extract, rust.Crates),
}


def language_of(path: str) -> Language:
    return LANGUAGES[grammar_of(path) or ""]


def extract(path: str, source: bytes) -> Facts:
    language = language_of(path)
    parser, query = load(language)
    root = parser.parse(source).root_node
    # Captures come in no fixed order, and equal files must give equal facts.
    captures = Captures(list, tree_sitter.QueryCursor(query).captures(root))
    captures["import"].sort(key=lambda node: node.start_byte)
    syntax.drop_shadowed(captures)
    facts = language.extract(root, captures)
    facts.symbols = [symbol for symbol in facts.symbols if symbol.name]
    facts.references.imports = list(dict.fromkeys(facts.references.imports))
    return facts


@cache
def load(language: Language) -> tuple[tree_sitter.Parser, tree_sitter.Query]:
    grammar = tree_sitter.Language(language.grammar())
    return tree_sitter.Parser(grammar), tree_sitter.Query(grammar, language.query)
