"""Reads a tool call for the lines that it takes out of each file, and those that it puts in."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cognee_memd.domain.events import MOVED_TO, Step
from cognee_memd.text import code_lines, sed
from cognee_memd.text.code_lines import bare
from cognee_memd.text.shell_commands import changed_by, sed_scripts, with_folders
from cognee_memd.text.shell_syntax import Command

MAX_LINES = 5_000
MAX_PAIRS = 64  # of a turn, by which its lines are found in a file of another name
PATCH_HEADING = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: ")


@dataclass
class Edit:
    path: str
    old: list[str] = field(default_factory=list)  # both with the lines that it quotes for context
    new: list[str] = field(default_factory=list)
    whole: bool = False  # it replaces or removes all of the file, so `old` is not in the call
    script: list[sed.Instruction] = field(default_factory=list)

    @cached_property
    def removed(self) -> list[str]:
        return only_in(self.old, self.new)

    @cached_property
    def added(self) -> list[str]:
        return only_in(self.new, self.old)

    def on(self, lines: list[str]) -> "Edit":
        """With its real lines, given those of the file before it."""
        if self.script:
            return Edit(self.path, lines, sed.applied(self.script, lines))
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
        if edits and line.startswith((" ", "-", "+")):
            edits[-1].old += [line[1:]] * (line[0] != "+")
            edits[-1].new += [line[1:]] * (line[0] != "-")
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
        script = [s for text in sed_scripts(arguments) for s in sed.instructions(text, extended)]
        old = [sed.unescaped(step.old or step.first[1:-1]) for step in script]
        new = [line for step in script for line in sed.unescaped(step.new).split("\n")]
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
