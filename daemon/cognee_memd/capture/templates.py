"""Recognises a command's or a skill's template, which some hosts send as if it had been typed."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

MAX_FILES = 200  # for each pattern
MAX_BYTES = 64_000
MIN_FIXED_CHARS = 20
FRONT_MATTER = re.compile(r"(?s)\A---\n.*?\n---\n")
# What the host fills in: arguments, a command's output or a file.
PLACEHOLDER = re.compile(r"\{\{args\}\}|\$ARGUMENTS|\$\d|[!@]\{.*\}|!`[^`]*`|@\S+")


def is_template(prompt: str, patterns: Sequence[str], folders: Sequence[str]) -> bool:
    """Whether it holds the longest fixed part of a file that these patterns find."""
    return holds_any(prompt, fixed_parts(patterns, folders))


def holds_any(prompt: str, parts: Iterable[str]) -> bool:
    said = " ".join(prompt.split())
    return any(part in said for part in parts)


def fixed_parts(patterns: Sequence[str], folders: Sequence[str]) -> Iterator[str]:
    for folder in dict.fromkeys(filter(None, folders)):
        for pattern in patterns:
            for path in islice(Path(folder).glob(pattern), MAX_FILES):
                fixed = (" ".join(part.split()) for part in PLACEHOLDER.split(template_in(path)))
                if len(longest := max(fixed, key=len)) >= MIN_FIXED_CHARS:
                    yield longest


def template_in(path: Path) -> str:
    with suppress(OSError, ValueError, RecursionError):  # the host cannot use such a file either
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            text = path.read_text("utf-8-sig")
            if path.suffix == ".toml":
                return str(tomllib.loads(text).get("prompt", ""))
            return FRONT_MATTER.sub("", text)
    return ""
