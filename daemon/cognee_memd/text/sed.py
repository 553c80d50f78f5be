"""Works out what a plain `sed -i` or `perl -pi` would do to a file, without running it."""

import re
from typing import NamedTuple

import regex

MATCH_SECONDS = 0.02
ADDRESS = r"\d{1,9}|/(?:[^/\\]|\\.)++/"
STEP = re.compile(
    rf"[\s;]*(?:(?P<first>{ADDRESS})(?:,(?P<last>\d{{1,9}}))?)? *(?:d|s(?P<mark>[/|#@:,!])"
    r"(?P<old>(?:(?!(?P=mark))[^\\]|\\.)++)(?P=mark)(?P<new>(?:(?!(?P=mark))[^\\]|\\.)*+)(?P=mark)"
    r"[gI]*)(?=\s*(?:;|$))"
)
# In sed's basic syntax, these are special only after a backslash.
BASIC = re.compile(r"\\([(){}+?|])|([(){}+?|])|(\\.)")


class Instruction(NamedTuple):
    first: str  # a line's number, a pattern between slashes, or nothing
    last: str
    old: str  # empty if it deletes the line
    new: str
    extended: bool


def instructions(script: str, extended: bool) -> list[Instruction]:
    """Its substitutions and deletions, up to the first step of another kind."""
    found, at = [], 0
    while step := STEP.match(script, at):
        first, last, old, new = (step[name] or "" for name in ("first", "last", "old", "new"))
        found.append(Instruction(first, last, old, new, extended))
        at = step.end()
    return found


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


def applied(steps: list[Instruction], lines: list[str]) -> list[str]:
    """The lines as they would be. Unchanged if a pattern is malformed or slow."""
    numbered = dict(enumerate(lines, 1))
    try:
        for step in steps:
            for number in addressed(step, numbered):
                if step.old:
                    numbered[number] = substituted(step, numbered[number])
                else:
                    del numbered[number]
    except (regex.error, TimeoutError):
        return lines
    return list(numbered.values())


def addressed(step: Instruction, numbered: dict[int, str]) -> list[int]:
    if step.first.isdigit():
        return [n for n in numbered if int(step.first) <= n <= int(step.last or step.first)]
    wanted = compiled(step.first[1:-1] or step.old, step.extended)
    return [n for n, line in numbered.items() if wanted.search(line, timeout=MATCH_SECONDS)]


def substituted(step: Instruction, line: str) -> str:
    new = unescaped(step.new)
    return str(compiled(step.old, step.extended).sub(lambda _: new, line, timeout=MATCH_SECONDS))


def compiled(pattern: str, extended: bool) -> "regex.Pattern[str]":
    if not extended:
        pattern = BASIC.sub(lambda match: match[1] or match[3] or f"\\{match[2]}", pattern)
    return regex.compile(pattern)
