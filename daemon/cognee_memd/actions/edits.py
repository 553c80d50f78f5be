"""Reads a tool call for the lines that it takes out of each file, and those that it puts in.

A plain `sed -i` or `perl -pi` is worked out without running it.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import regex

from cognee_memd.actions import code_lines
from cognee_memd.actions.code_lines import bare
from cognee_memd.actions.shell_commands import changed_by, sed_scripts, with_folders
from cognee_memd.actions.shell_syntax import Command
from cognee_memd.domain.events import MOVED_TO, Step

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


MAX_LINES = 5_000
MAX_PAIRS = 64  # of a turn, by which its lines are found in a file of another name
PATCH_HEADING = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: ")


@dataclass
class Edit:
    path: str
    old: list[str] = field(default_factory=list)  # both with the lines that it quotes for context
    new: list[str] = field(default_factory=list)
    whole: bool = False  # it replaces or removes all of the file, so `old` is not in the call
    script: list[Instruction] = field(default_factory=list)

    @cached_property
    def removed(self) -> list[str]:
        return only_in(self.old, self.new)

    @cached_property
    def added(self) -> list[str]:
        return only_in(self.new, self.old)

    def on(self, lines: list[str]) -> "Edit":
        """With its real lines, given those of the file before it."""
        if self.script:
            return Edit(self.path, lines, applied(self.script, lines))
        if self.whole:
            return Edit(self.path, lines, self.new)
        if len(self.old) == 1:  # it may quote only part of a line
            holding = [line for line in lines if self.old[0] in line]
            if len(holding) == 1:
                changed = holding[0].replace(self.old[0], "\n".join(self.new))
                return Edit(self.path, holding, changed.split("\n"))
        return self


def only_in(some: list[str], others: list[str]) -> list[str]:
    """Lines that were merely moved, indented or wrapped anew are in both."""
    same = {line.strip() for line in others}
    differing = [line.strip() for line in some if line.strip() not in same]
    if not differing:
        return []
    own = {line.strip() for line in some}
    rest = [bare([line]) for line in others if line.strip() not in own]
    if bare(differing) == bare(rest):
        return []
    kept = {*rest, " "}
    return [line for line in differing if bare([line]) not in kept]


def edits_of(step: Step) -> list[Edit]:
    """Their paths are as in `step.files`, or from the starting folder for a command."""
    if step.action == "shell":
        return [edit for each in with_folders(step.input) for edit in shell_edits(*each)]
    if step.action != "edit" or not step.files:
        return []
    edits = patch_edits(step.input.split("\n", MAX_LINES), step.files)
    for edit in edits:
        edit.whole |= step.overwrites
    return edits


def patch_edits(lines: list[str], files: Sequence[str]) -> list[Edit]:
    """Each file's name is on a line of its own, and its signed lines follow."""
    edits: list[Edit] = []
    for line in lines:
        if edits and (sign := line[:1]) in (" ", "-", "+"):
            if sign != "+":
                edits[-1].old.append(line[1:])
            if sign != "-":
                edits[-1].new.append(line[1:])
        elif line.startswith(MOVED_TO) and edits:
            edits[-1].new.append("")  # it is not removed
        elif path := named(line.strip(), files) or (files[0] if not edits else ""):
            edits.append(Edit(path))
    for edit in edits:
        edit.whole = not (edit.old or edit.new)
    return edits


def named(name: str, files: Sequence[str]) -> str:
    """A stored path is from the project's root, and the call's from anywhere."""
    tail = "/" + posixpath.normpath(name).lstrip("./")
    alike = (p for p in files if p == name or tail.endswith(f"/{p}") or f"/{p}".endswith(tail))
    return max(alike, key=lambda path: (f"/{path}" == tail, len(path)), default="") if name else ""


def shell_edits(folder: str, command: Command) -> Iterator[Edit]:
    program, arguments = command.program, command.arguments
    paths = changed_by(folder, command)
    if program == "rm" or (program == "git" and arguments[:1] == ["rm"]):
        yield from (Edit(path, whole=True) for path in paths if "--cached" not in arguments)
    elif program in ("sed", "perl"):
        extended = program == "perl" or any(re.match(r"-[a-z]*[Er]", word) for word in arguments)
        script = [s for text in sed_scripts(arguments) for s in instructions(text, extended)]
        old = [unescaped(step.old or step.first[1:-1]) for step in script]
        new = [line for step in script for line in unescaped(step.new).split("\n")]
        yield from (Edit(path, old, new, script=script) for path in paths if script)
    elif program == "apply_patch" and paths:
        lines = "\n".join([command.stdin, *arguments]).split("\n", MAX_LINES)
        start = next((at for at, line in enumerate(lines) if PATCH_HEADING.match(line)), 0)
        yield from patch_edits([PATCH_HEADING.sub("", line) for line in lines[start:]], paths)
    elif program == "echo" or (program in ("cat", "tee") and command.stdin):
        lines = (command.stdin or " ".join(arguments)).split("\n", MAX_LINES)
        adds = command.appends or (program == "tee" and "-a" in arguments)
        yield from (Edit(path, new=lines, whole=not adds) for path in paths)


def written_by(step: Step) -> list[Edit]:
    """The edits of a stored step that put something in, each with its path as stored."""
    edits = edits_of(step) if step.ok and step.files else []
    for edit in edits if step.action == "shell" else ():
        edit.path = named(edit.path, step.files)
    return [edit for edit in edits if edit.path and edit.new]


def pairs_written(steps: Sequence[Step]) -> list[str]:
    """The smallest edits first, as a reason is most often about one of those."""
    edits = sorted((e for step in steps for e in written_by(step)), key=lambda e: len(e.new))
    return code_lines.pairs((line for edit in edits for line in edit.added), MAX_PAIRS)
