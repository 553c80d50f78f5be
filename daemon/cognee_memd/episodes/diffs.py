"""What a turn did to each file, as diffs for a person to read."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct

from cognee_memd.actions.edits import Edit, edits_of
from cognee_memd.domain.events import Step
from cognee_memd.privacy.redact import OMITTED


class Change(Struct):
    # A "call" is an edit as it was stored: one that was cut short, or that gives no lines.
    form: Literal["diff", "call", "command"]
    text: str


class FileChanges(Struct):
    path: str
    changes: list[Change]


def changes_by_file(steps: Sequence[Step]) -> list[FileChanges]:
    """In the order in which the files were first changed."""
    found: dict[str, list[Change]] = {}
    for step in steps:
        if step.ok and step.action in ("edit", "shell"):
            for path, change in changes_in(step):
                found.setdefault(path, []).append(change)
    return [FileChanges(path, changes) for path, changes in found.items()]


def changes_in(step: Step) -> Iterator[tuple[str, Change]]:
    is_command = step.action == "shell"
    # With its middle missing, lines that stayed would seem to have been added or removed.
    edits = [] if is_command or OMITTED in step.input else edits_of(step)
    for path in step.files:
        diffs = [Change("diff", diff(e)) for e in edits if e.path == path and e.old != e.new]
        for change in diffs or [Change("command" if is_command else "call", step.input)]:
            yield path, change


def diff(edit: Edit) -> str:
    """An edit quotes the lines around its change, both as old and as new. Those get no sign."""
    lines = []
    stretches = SequenceMatcher(None, edit.old, edit.new).get_opcodes()
    for kind, start, end, new_start, new_end in stretches:
        old, new = edit.old[start:end], edit.new[new_start:new_end]
        signed = [(" ", old)] if kind == "equal" else [("-", old), ("+", new)]
        lines += [sign + line for sign, group in signed for line in group]
    return "\n".join(lines)
