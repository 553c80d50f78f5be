"""Reads a model's reply into drafts: lessons as they were written, before the check."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.domain.lessons import Kind
from cognee_memd.domain.rules import Scope

MAX_REPLY_CHARS = 2_000_000
# JSON opens a line, or follows a fence or another value, so a model's words around it do no harm.
OPENING = re.compile(r"(?m)(?:^|```\w*|(?<=[}\]]))[ \t,]*(?=\{|\[\s*[{\]])")
THINKING = re.compile(r"(?s)\A\s*<think>.*?</think>")


class Cited(Struct, frozen=True):
    text: str
    turn: str = ""
    speaker: str = ""  # anyone, if empty


class Draft(Struct, kw_only=True, frozen=True):
    id: str = ""  # means something only within its reply
    kind: Kind | None = None  # as for the statement, one that confirms needs none
    statement: str = ""
    reason: str = ""
    quotes: list[Cited] = []
    weight: int = 2
    when: list[str] = []
    files: list[str] = []
    scope: Scope | None = None
    confirms: str = ""
    amends: str = ""
    replaces: str = ""

    @property
    def target(self) -> str:
        return self.replaces or self.amends or self.confirms

    def cleaned(self, clean: Callable[[str], str]) -> "Draft":
        def line(text: str) -> str:
            return " ".join(clean(text).split())

        return replace(
            self,
            statement=line(self.statement),
            reason=line(self.reason),
            quotes=[replace(quote, text=clean(quote.text).strip()) for quote in self.quotes],
            when=list(filter(None, map(line, self.when))),
            files=list(filter(None, map(line, self.files))),
        )


def drafts_in(reply: str) -> tuple[list[Draft], list[str]]:
    """The drafts, and what is wrong with each entry that is none."""
    if len(reply) > MAX_REPLY_CHARS:
        raise UserError(f"the reply is over {MAX_REPLY_CHARS:,} characters", "split it up")
    drafts, faults = [], []
    values = list(values_in(THINKING.sub("", reply.removeprefix("\ufeff"))))
    if reply.strip("`json \t\r\n\ufeff") and all(value is None for _, value in values):
        fix = 'give one JSON object for each lesson, or {"lessons": []} for none'
        raise UserError("the reply holds no JSON that can be read", fix)
    for line, value in values:
        if value is None:
            faults.append(f"line {line}: it is not valid JSON")
            continue
        entries = value.get("lessons", value) if isinstance(value, dict) else value
        for entry in entries if isinstance(entries, list) else filter(None, [entries]):
            try:
                drafts.append(msgspec.convert(tidied(entry), Draft, strict=False))
            except (msgspec.ValidationError, UnicodeError) as error:
                faults.append(f"line {line}: {error}")
    return drafts, faults


def values_in(text: str) -> Iterator[tuple[int, Any]]:
    """Each with its line's number. None stands for one that is broken."""
    at, line, counted = 0, 1, 0
    while opening := OPENING.search(text, at):
        start = opening.end()
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            value, at = None, text.find("\n", start) + 1 or len(text)
        yield line, value


def tidied(entry: Any) -> Any:
    """Models write null for a field that they leave out, and numbers for ids."""
    if not isinstance(entry, dict):
        return entry
    given = {name: value for name, value in entry.items() if value not in (None, "", [])}
    for name in given.keys() & {"id", "confirms", "amends", "replaces"}:
        given[name] = str(given[name]) if isinstance(given[name], int) else given[name]
    if isinstance(quotes := given.get("quotes"), list):  # a broken one costs only itself
        whole = (each for each in quotes if isinstance(each, dict) and each.get("text"))
        given["quotes"] = list(map(tidied, whole))
    return given
