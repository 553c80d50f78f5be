"""Adds and removes whole TOML tables, leaving every other byte alone.

tomlkit cannot do the removal: it drops the comments that follow a table along with the table.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

Name = tuple[str, ...]

HEADER = re.compile(r"^\ufeff?[ \t]*(\[.*)", re.MULTILINE)
TRAILING_COMMENTS = re.compile(r"(?<=\n)(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*(?:#.*)?\Z")


@dataclass(frozen=True)
class Table:
    name: Name
    start: int
    end: int


def parse(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix("\ufeff"))


def get(text: str, name: Name) -> Any:
    value: Any = parse(text)
    for key in name:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def tables(text: str) -> Iterator[Table]:
    """Each table that has a header, without the comments and blank lines after it."""
    headers: list[tuple[Name, int]] = []
    for line in HEADER.finditer(text):
        # A line of a long string or array can look like a header: then what precedes it is open.
        with suppress(tomllib.TOMLDecodeError):
            name: Name = ()
            inner = tomllib.loads(line[1].rstrip())
            while isinstance(inner, dict) and inner:
                key, inner = inner.popitem()
                name += (key,)
            parse(text[headers[-1][1] if headers else 0 : line.start(1)])
            headers.append((name, line.start(1)))
    for index, (name, start) in enumerate(headers, 1):
        end = headers[index][1] if index < len(headers) else len(text)
        trailing = TRAILING_COMMENTS.search(text, start, end)
        yield Table(name, start, trailing.start() if trailing else end)


def append_table(text: str, name: Name, values: dict[str, Any]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = [f"[{tomlkit.key(name).as_string()}]"]
    for key, value in values.items():
        item = tomlkit.inline_table() if isinstance(value, dict) else tomlkit.item(value)
        if isinstance(item, InlineTable):
            item.update(value)
        lines.append(f"{tomlkit.key(key).as_string()} = {item.as_string()}")
    return text + newline * bool(text) + newline.join(lines) + newline


def remove_table(text: str, name: Name) -> str:
    """Without that table and those inside it."""
    for table in reversed(list(tables(text))):
        if table.name[: len(name)] == name:
            before, after = text[: table.start], text[table.end :]
            # The line break that set the table apart goes with it.
            if before.endswith(("\n\n", "\n\r\n")) or not after:
                before = re.sub(r"\r?\n\Z", "", before)
            elif table.name == name:
                after = re.sub(r"\A\r?\n", "", after)
            text = before + after
    return text
