"""Follows a file's imports and calls to the files that define them, by its language's modules."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from operator import attrgetter
from posixpath import basename, dirname
from typing import NamedTuple

from cognee_memd.domain.code_graph import EVERYTHING, Facts, Import, Link


class Layout(NamedTuple):
    """The repository, with paths from its root."""

    paths: Collection[str]  # source files and manifests
    facts: Callable[[str], Facts]
    text: Callable[[str], str]  # of a manifest

    def named(self, *names: str) -> list[str]:
        return [path for path in self.paths if basename(path) in names]


class Module(NamedTuple):
    files: tuple[str, ...]
    folder: str | None = None  # where its submodules are
    callable: bool = False  # calling it calls its default export


class Modules(ABC):
    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @abstractmethod
    def locate(self, path: str, written: str) -> Module | None:
        """The module that an import in this file means, if it is in the repository."""

    def own(self, path: str) -> Module:
        """The module whose names the file sees without an import."""
        return Module((path,))

    def child(self, module: Module, name: str) -> Module | None:
        """The module that `module.name` means when nothing defines or imports that name."""
        return None

    def alias(self, path: str, each: Import) -> str:
        return each.alias

    def depends_on_whole(self, each: Import) -> bool:
        """Whether the import alone makes the file depend on all of the module's files."""
        return True


def folders_above(path: str) -> Iterator[str]:
    """Nearest first, ending with the root, which is the empty string."""
    while path:
        path = dirname(path)
        yield path


MAX_LOOK_UPS = 250  # for one name, through modules and re-exports; each is three stack frames

Name = tuple[str, ...]
Asked = set[tuple[Module, Name]]  # imports can form a cycle


class Target(NamedTuple):
    path: str
    symbol: str = ""  # empty for the file as a whole


class Scope(NamedTuple):
    """The names that a file can see, or that a module shows to its importers."""

    defined: dict[str, list[str]]  # symbol: the files that define it
    bound: dict[str, list[tuple[str, Import]]]  # alias: the importing files and their imports


class Linker:
    """Links the files of one language."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._locate = cache(modules.locate)
        self._definitions = cache(self._find_definitions)
        self._exports = cache(self._find_exports)

    def links(self, path: str) -> list[Link]:
        references = self._modules.layout.facts(path).references
        own, scope = self._modules.own(path), self._own_scope(path)
        calls: dict[str, set[str]] = defaultdict(set)
        uses: dict[str, set[str]] = defaultdict(set)
        for each in references.imports:
            for target in self._imported(path, each):
                uses[target.path].add(target.symbol)
        for names, found in ((references.calls, calls), (references.uses, uses)):
            for name in names:
                for target in self._search(own, scope, tuple(name.split(".")), set()):
                    found[target.path].add(target.symbol)
        return [
            Link(other, sorted(calls[other] - {""}), sorted(uses[other] - calls[other] - {""}))
            for other in sorted({*calls, *uses} - {path})
        ]

    def _imported(self, path: str, each: Import) -> Iterator[Target]:
        if (module := self._locate(path, each.module)) is None:
            return
        targets = self._follow(path, each, (), set()) if each.name else []
        yield from targets
        # `from package import module` depends on the module, not on the package's own file.
        only_modules = targets and not any(target.symbol for target in targets)
        if each.module and not only_modules and self._modules.depends_on_whole(each):
            yield from map(Target, module.files)

    def _follow(self, path: str, each: Import, rest: Name, asked: Asked) -> list[Target]:
        name = (*filter(None, each.name.split(".")), *rest)
        if (module := self._locate(path, each.module)) is None:
            return []
        if each.module or each.inside:
            return self._look_up(module, name, asked)
        # The file exports one of its own names, perhaps an imported one.
        return self._search(module, self._own_scope(path), name, asked)

    def _look_up(self, module: Module, name: Name, asked: Asked) -> list[Target]:
        if (module, name) in asked or len(asked) > MAX_LOOK_UPS:
            return []
        asked.add((module, name))
        scope = self._exports(module)
        if name:
            return self._search(module, scope, name, asked)
        default = self._search(module, scope, ("default",), asked) if module.callable else []
        return default or list(map(Target, module.files))

    def _search(self, module: Module, scope: Scope, name: Name, asked: Asked) -> list[Target]:
        head, rest = name[0], name[1:]
        if head in scope.defined:
            longest = (".".join(name[:length]) for length in range(len(name), 0, -1))
            symbol = next(filter(scope.defined.__contains__, longest))
            return [Target(path, symbol) for path in scope.defined[symbol]]
        for path, each in scope.bound.get(head, ()):
            if targets := self._follow(path, each, rest, asked):
                return targets
        if child := self._modules.child(module, head):
            return self._look_up(child, rest, asked)
        if head not in scope.bound:  # else it comes from outside the repository
            for path, each in scope.bound.get(EVERYTHING, ()):
                if targets := self._follow(path, each, name, asked):
                    return targets
        return []

    def _find_definitions(self, module: Module) -> dict[str, list[str]]:
        defined = defaultdict(list)
        for path in module.files:
            for name in {symbol.name for symbol in self._modules.layout.facts(path).symbols}:
                defined[name].append(path)
        return dict(defined)

    def _find_exports(self, module: Module) -> Scope:
        return self._scope(module, module.files, attrgetter("outside"))

    def _own_scope(self, path: str) -> Scope:
        return self._scope(self._modules.own(path), (path,), attrgetter("inside"))

    def _scope(
        self, module: Module, paths: Iterable[str], is_visible: Callable[[Import], bool]
    ) -> Scope:
        bound = defaultdict(list)
        for path in paths:
            for each in filter(is_visible, self._modules.layout.facts(path).references.imports):
                bound[self._modules.alias(path, each)].append((path, each))
        return Scope(self._definitions(module), dict(bound))
