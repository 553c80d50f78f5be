"""Edits JSON in place, leaving every other byte alone: layout, comments, line ends, a BOM.

`remove` is the exact inverse of inserting beside other members, so uninstalling needs no backup
of a config, which may hold the user's keys.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

Keys = tuple[str | int, ...]

STRING = r'"(?:[^"\\\n]|\\.)*"'
STRING_OR_COMMENT = re.compile(rf"({STRING})|//[^\r\n]*|/\*[\s\S]*?\*/")
STRING_OR_LAST_COMMA = re.compile(rf"({STRING})|(?<=[^\s,\[{{])\s*,(?=\s*[\]}}])")
SEPARATOR = re.compile(r"[\s,:]*")
DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class Span:
    start: int  # of the key, in an object
    value: int
    end: int


def blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)


class JsonText:
    """Raises json.JSONDecodeError for text that does not parse or has the wrong shape."""

    def __init__(self, text: str, *, comments: bool = False) -> None:
        self._comments = comments
        self._load(text)

    def _load(self, text: str) -> None:
        # Both copies keep the offsets of the text, with spaces where `json` would stumble.
        self.text = text
        self._code = self._strict = re.sub("^\ufeff", " ", text)
        if self._comments:
            self._code = blank(STRING_OR_COMMENT, self._code)
            self._strict = blank(STRING_OR_LAST_COMMA, self._code)
        self.is_blank = not self._strict.strip()
        self._root = None if self.is_blank else json.loads(self._strict)

    def get(self, keys: Keys) -> Any:
        """The value at `keys`, or None."""
        value = self._root
        for key in keys:
            if isinstance(value, dict):
                value = value.get(key)
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                return None
        return value

    def source(self, keys: Keys) -> str | None:
        """The value at `keys` as it is written, or None when there is none."""
        span = self._find(keys)
        return self.text[span.value : span.end] if span else None

    def expect(self, keys: Keys, kind: type) -> None:
        span = self._find(keys)
        if span and not isinstance(self.get(keys), kind):
            name = ".".join(map(str, keys)) or "the top level"
            shape = "an object" if kind is dict else "a list"
            raise json.JSONDecodeError(f"{name} is not {shape}", self.text, span.value)

    def rewrite(self, keys: Keys, source: str) -> None:
        span = self._span(keys)
        self._splice((span.value, span.end, source))

    def set(self, keys: Keys, value: Any) -> None:
        """Replace a value, or add it to its object or to the end of its list."""
        if span := self._find(keys):
            if self.get(keys) != value:
                self.rewrite(keys, self._render(value, self._margin(span.start)))
        elif keys:
            self._insert(keys[:-1], keys[-1], value)
        else:
            start = self.text.startswith("\ufeff")
            self._splice((start, start, self._render(value, "") + self._newline))

    def remove(self, keys: Keys) -> None:
        span = self._span(keys)
        if not keys:
            end = span.end + len(self._newline) * self.text.startswith(self._newline, span.end)
            self._splice((span.start, end, ""))
            return
        start = len(self.text[: span.start].rstrip())
        in_comment = blank(STRING_OR_COMMENT, self.text[:start] + "x").endswith(" ")
        if in_comment and self.text[span.end :].lstrip(" \t,")[0] not in "\r\n":
            start = span.start  # keep the line break that ends the comment
        cuts = [(start, span.end, "")]
        before = len(self._code[: span.start].rstrip()) - 1
        after = len(self._code) - len(self._code[span.end :].lstrip())
        if commas := [at for at in (after, before) if self._code[at] == ","]:
            cuts.append((commas[0], commas[0] + 1, ""))
        self._splice(*cuts)

    def _insert(self, keys: Keys, key: str | int, value: Any) -> None:
        parent = self._span(keys)
        siblings = list(self._members(parent).values())
        outer = self._margin(parent.start)
        margin = outer + self._indent
        at = len(self.text[: parent.end - 1].rstrip())
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        member = self._newline + margin + label + self._render(value, margin)
        if not siblings:
            bare = at == parent.value + 1 and "\n" not in self.text[at : parent.end]
            self._splice((at, at, member + (self._newline + outer) * bare))
        elif "," in self._code[siblings[-1].end : parent.end]:
            self._splice((at, at, member + ","))
        else:
            end = siblings[-1].end
            self._splice((end, at, "," + self.text[end:at] + member))

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _find(self, keys: Keys) -> Span | None:
        if self.is_blank:
            return None
        start = self._skip(0)
        span: Span | None = Span(start, start, len(self._strict.rstrip()))
        for key in keys:
            span = span and self._members(span).get(key)
        return span

    def _span(self, keys: Keys) -> Span:
        span = self._find(keys)
        if span is None:
            raise KeyError(keys)
        return span

    def _members(self, parent: Span) -> dict[str | int, Span]:
        members: dict[str | int, Span] = {}
        opening = self._strict[parent.value]
        at = self._skip(parent.value + 1)
        while opening in "{[" and at < parent.end - 1:
            key: str | int = len(members)
            value = at
            if opening == "{":
                key, colon = DECODER.raw_decode(self._strict, at)
                value = self._skip(colon)
            end = DECODER.raw_decode(self._strict, value)[1]
            members.pop(key, None)  # of a repeated key, the last counts
            members[key] = Span(at, value, end)
            at = self._skip(end)
        return members

    def _skip(self, at: int) -> int:
        separator = SEPARATOR.match(self._strict, at)
        return separator.end() if separator else at

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _render(self, value: Any, margin: str) -> str:
        source = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return source.replace("\n", self._newline + margin)

    @property
    def _indent(self) -> str:
        found = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return found[1] if found else "  "

    @property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"
