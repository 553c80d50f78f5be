"""Resolves JavaScript and TypeScript imports: index files, tsconfig paths and workspaces."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from posixpath import dirname, join, normpath, splitext
from typing import Any, NamedTuple

from cognee_memd.codegraph.languages.modules import Layout, Module, Modules, folders_above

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
