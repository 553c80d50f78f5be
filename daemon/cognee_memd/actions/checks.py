"""Picks out the commands that test, lint or build a project."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from cognee_memd.actions.shell_commands import is_inspection, with_folders
from cognee_memd.actions.shell_syntax import operands

MAX_CHARS = 80
# By the program's name, or by the task that it is given: `pytest`, `make test`, `npm run test:e2e`.
PURPOSES = {
    "test": re.compile(r"(?:py|vi|unit)?tests?|jest|rspec"),
    "lint": re.compile(r"\w*lint|(?:type-?)?check|vet|clippy|mypy|tsc"),
    "build": re.compile(r"build"),
}
RUNNERS = re.compile(
    r"(?:p?np[mx]|yarn|bunx?|deno|turbo|make|just|mise|task|go|cargo|dotnet|swift|mix|rake|bundle"
    r"|mvnw?|gradlew?|composer|ruff|python[\d.]*)"
)
NEEDS_A_SHELL = re.compile(r"[$`~*\n]|(?:^|[ =':])/")  # or names a place on one machine


def checks_in(command: str, root: str) -> Iterator[str]:
    """Each as `purpose: command`, to be run from the project's root."""
    for folder, part in with_folders(command):
        line = shlex.join(part.words)
        if part.substituted or is_inspection(line):
            continue
        names = operands(part.arguments)[:3] if RUNNERS.fullmatch(part.program) else [part.program]
        tasks = [name.partition(":")[0] for name in names]
        if tasks[:1] in (["add"], ["install"], ["remove"]):
            continue
        if root and f"{folder}/".startswith(f"{root}/"):
            folder = posixpath.relpath(folder, root)
        if (folder := posixpath.normpath(folder)) != ".":
            line = f"cd {shlex.quote(folder)} && {line}"
        if len(line) <= MAX_CHARS and not NEEDS_A_SHELL.search(line) and ".." not in folder:
            found = (name for task in tasks for name, by in PURPOSES.items() if by.fullmatch(task))
            if purpose := next(found, ""):
                yield f"{purpose}: {line}"
