"""Tells whether an episode's files have changed or gone since. All of it blocks: use a thread."""

import hashlib
import os
import stat
from collections.abc import Iterable

from cognee_memd.base.project import Project
from cognee_memd.episodes.cases import Case

MAX_HASHED_BYTES = 1 << 20
MAX_CHECKED_FILES = 8
ABSENT = "absent"


def fingerprints(root: str, paths: list[str]) -> dict[str, str]:
    return {path: fingerprint(os.path.join(root, path)) for path in paths}


def fingerprint(path: str) -> str:
    """By content, since a checkout or a new worktree changes the time of an unchanged file."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return "special"
        with open(path, "rb") as file:
            return (
                f"{status.st_size}:{hashlib.sha256(file.read(MAX_HASHED_BYTES)).hexdigest()[:16]}"
            )
    except (OSError, ValueError):
        return ABSENT


def mark_files(cases: Iterable[Case], here: Project) -> None:
    for case in cases:
        root = here.root if case.first.project == here.id else case.first.root
        if os.path.isdir(root):
            for file in case.episode.files[:MAX_CHECKED_FILES]:
                then = case.fingerprints.get(file.path)
                file.state = state_of(os.path.join(root, file.path), then, case.ended)


def state_of(path: str, then: str | None, ended: float) -> str:
    if then is not None:
        now = fingerprint(path)
        return "" if now == then else "gone" if now == ABSENT else "changed"
    try:
        # In whole seconds, which is all that a commit's time has.
        return "changed" if int(os.stat(path).st_mtime) > ended else ""
    except (OSError, ValueError):
        return "gone"
