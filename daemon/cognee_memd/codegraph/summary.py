"""A file's place in the graph, as a few plain lines."""

from collections.abc import Callable

from cognee_memd.domain.code_graph import Link, Symbol
from cognee_memd.store.codegraph import Neighbourhood

MAX_CHARS = 2_000
CALLS_CHARS = 500
IMPORTS_CHARS = 200
DEPENDENTS_CHARS = 450
NAMES_PER_FILE = 4
MORE_CHARS = len("; and 99,999 more")


def summarise(file: Neighbourhood, is_allowed: Callable[[str], bool]) -> str:
    targets = [link for link in file.targets if is_allowed(link.path)]
    called = [called_in(link, file.lines.get(link.path, {})) for link in targets if link.calls]
    imported = [with_names(link) for link in targets if not link.calls]
    dependents = [with_names(link) for link in file.dependents if is_allowed(link.path)]
    unlisted = file.dependent_count - len(file.dependents)
    lines = [
        listing("Calls: ", called, CALLS_CHARS),
        listing("Also depends on: " if called else "Depends on: ", imported, IMPORTS_CHARS),
        listing("Used by: ", dependents, DEPENDENTS_CHARS, unlisted),
    ]
    room = MAX_CHARS - sum(len(line) + 1 for line in lines)
    return "\n".join(filter(None, [definitions(file.symbols, room), *lines]))


def definitions(symbols: list[Symbol], room: int) -> str:
    """In the file's order. When they do not all fit, the outline is kept and details go."""
    title = "Defines (name:line): "
    first = {symbol.name: symbol for symbol in reversed(symbols)}  # overloads share a name
    ranked = sorted(first.values(), key=detail)
    kept = ranked[: fitting(list(map(label, ranked)), room - len(title))]
    labels = [label(symbol) for symbol in sorted(kept, key=lambda symbol: symbol.line)]
    return title + joined(labels, len(ranked), ", ") if labels else ""


def detail(symbol: Symbol) -> tuple[bool, bool, int, int]:
    is_private = symbol.name.rpartition(".")[2].startswith(("_", "#"))
    return symbol.kind == "value", is_private, symbol.name.count("."), symbol.line


def label(symbol: Symbol) -> str:
    place = f"{symbol.name}:{symbol.line}"
    return place if symbol.kind in ("function", "value") else f"{symbol.kind} {place}"


def called_in(link: Link, lines: dict[str, int]) -> str:
    shown = [f"{name}:{lines[name]}" if name in lines else name for name in link.calls]
    return f"{few(shown)} in {link.path}"


def with_names(link: Link) -> str:
    names = link.calls + link.uses
    return f"{link.path} ({few(names)})" if names else link.path


def few(names: list[str]) -> str:
    return ", ".join(names[:NAMES_PER_FILE] + ["…"] * (len(names) > NAMES_PER_FILE))


def listing(title: str, items: list[str], room: int, unlisted: int = 0) -> str:
    if not items:
        return ""
    kept = items[: fitting(items, room - len(title))] or [items[0][: room // 2] + "…"]
    return title + joined(kept, len(items) + unlisted, "; ")


def fitting(items: list[str], room: int) -> int:
    for number, item in enumerate(items):
        room -= len(item) + 2
        if room < MORE_CHARS:
            return number
    return len(items)


def joined(items: list[str], total: int, separator: str) -> str:
    more = [f"and {total - len(items):,} more"] if total > len(items) else []
    return separator.join(items + more)
