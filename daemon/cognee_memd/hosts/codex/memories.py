"""Codex's own memories, in ~/.codex/memories: one MEMORY.md for all projects, in task groups."""

import os
import re
from pathlib import Path

from cognee_memd.base.project import Project, find_project
from cognee_memd.hosts.transcript import no_project

GROUP = re.compile(r"(?im)^(?=# Task Group\b)")
APPLIES_TO = re.compile(r"(?im)^\W*(?:applies_to\W+cwd ?=|cwd:)([^;\n]*)")
LISTED = re.compile(r",|\s(?:and|or|\+|\|)\s|\s(?=`?[/~])")
# What only leads Codex to its other files.
BOOKKEEPING = re.compile(
    r"(?im)^### (?:rollout_summary_files|keywords)\n(?:(?!#).*\n)*|^(?:scope|applies_to):.*"
)
UNKNOWN = no_project("Codex's memories")


def by_project(path: Path, text: str) -> list[tuple[Project, str]]:
    """Each part keeps the numbers of its lines."""
    is_kept_there = any((folder / "memory_summary.md").exists() for folder in path.parents[:3])
    if not (is_kept_there or (GROUP.search(text) and APPLIES_TO.search(text))):
        return []
    parts, lines = [], 0
    for group in GROUP.split(text):
        notes = BOOKKEEPING.sub(lambda found: "\n" * found[0].count("\n"), group)
        parts.append((project_of(group), "\n" * lines + notes))
        lines += group.count("\n")
    return parts


def project_of(group: str) -> Project:
    """A model words the place, which may be several folders, or a kind of work."""
    places = (place for line in APPLIES_TO.findall(group) for place in LISTED.split(line))
    paths = {os.path.expanduser(each.strip(" `\"'")) for each in places if each.strip()}
    found = {project.id: project for project in map(find_project, paths)}
    return next(iter(found.values())) if len(found) == 1 and "" not in found else UNKNOWN
