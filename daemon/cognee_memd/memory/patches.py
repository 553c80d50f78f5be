"""Finds the remembered commits that wrote some lines.

Only commits are read of git, never the working tree, so none of the repository's filters can run.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from sqlite3 import Connection
from typing import NamedTuple

from cognee_memd.actions.edits import Edit
from cognee_memd.base.git import git_attempt
from cognee_memd.domain.turns import Turn
from cognee_memd.store import episodes, turns

FILE_COMMITS = 20
FEW_FILES = 4  # a commit with more is no small change, so its other files are not read
MAX_PATCH_LINES = 400  # of each kind, in each file
HASH = re.compile(r"[0-9a-f]{12}")
LOG = (
    *("-c", "core.quotePath=false", "-c", "log.showRoot=true", "log", "--no-walk=unsorted"),
    *("--ignore-missing", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-notes"),
    *("--no-color", "--no-renames", "--no-prefix", "--no-follow", "-U0", "--format=%x00%H"),
)


class Patch(NamedTuple):
    turn: Turn
    edits: list[Edit]
    is_whole: bool  # it changed no other files than these


def commits_of(db: Connection, dataset: str, project: str, path: str) -> list[Turn]:
    """Newest first."""
    seqs = episodes.touching_as(db, dataset, project, path, FILE_COMMITS, commits=True)
    found = [turn for turn in turns.load(db, seqs) if HASH.fullmatch(turn.id)] if seqs else []
    return sorted(found, key=lambda turn: seqs.index(turn.seq))


def patches(root: str, path: str, commits: Sequence[Turn]) -> list[Patch]:
    """It blocks."""
    files = {turn.id: [file for step in turn.steps for file in step.files] for turn in commits}
    few = {file for own in files.values() if len(own) <= FEW_FILES for file in own}
    edits = edits_in(root, tuple(files), tuple(sorted({path, *few})))
    return [
        Patch(turn, edits.get(turn.id, []), len(files[turn.id]) <= FEW_FILES) for turn in commits
    ]


@lru_cache(maxsize=32)  # a commit never changes, so a file's next edit does not wait for git
def edits_in(root: str, ids: tuple[str, ...], paths: tuple[str, ...]) -> dict[str, list[Edit]]:
    found: dict[str, list[Edit]] = {}
    log, _ = git_attempt(root, *LOG, *ids, "--", *paths)  # a partial clone has only the newest
    for commit in f"\n{log}".split("\n\0")[1:]:
        for diff in commit.split("\ndiff --git ")[1:]:
            head, _, hunks = diff.partition("\n@@")
            lines = hunks.split("\n")
            old, new = ([line[1:] for line in lines if line[:1] == sign] for sign in "-+")
            path = head.rpartition("\n+++ ")[2].rstrip("\t")
            edit = Edit(path, old[:MAX_PATCH_LINES], new[:MAX_PATCH_LINES])
            found.setdefault(commit[:12], []).append(edit)
    return found
