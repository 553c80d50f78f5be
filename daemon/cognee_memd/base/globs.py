"""The paths that a lesson names: files, folders, and patterns as agents' rule files have them."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

WILDCARD = re.compile(r"[*?{]|^!")


@lru_cache(maxsize=4096)
def is_pattern(name: str) -> bool:
    return bool(WILDCARD.search(name))


def covers(names: Sequence[str], *paths: str) -> bool:
    """Any of them. A pattern with no slash holds in every folder, and "!" makes an exception."""
    for name in names:
        for path in paths:
            if is_in(path, name) and not any(is_in(path, x[1:]) for x in names if x[:1] == "!"):
                return True
    return False


def is_in(path: str, name: str) -> bool:
    name = name.rstrip("/")
    return f"{path}/".startswith(f"{name}/") or (is_pattern(name) and matcher(name)(path))


@lru_cache(maxsize=1024)
def matcher(pattern: str) -> Callable[[str], bool]:
    from wcmatch import glob  # most projects never need it

    flags = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.DOTGLOB | glob.MATCHBASE
    try:
        return glob.compile([pattern, f"{pattern}/**"], flags=flags).match
    except Exception:  # its error for braces with too many expansions has no public name
        return lambda path: False
