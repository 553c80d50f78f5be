"""What the linker needs to know about a language's modules."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from posixpath import basename, dirname
from typing import NamedTuple

from cognee_memd.domain.code_graph import Facts, Import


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
