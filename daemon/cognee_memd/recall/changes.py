"""Tells whether an episode's files have changed or gone since, and what that means for it."""

import hashlib
import os
import stat
from collections.abc import Iterable
from concurrent import futures

import anyio

from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project
from cognee_memd.episodes.derivation import owner_of
from cognee_memd.episodes.episode import Episode
from cognee_memd.recall import survival
from cognee_memd.recall.fates import FATES
from cognee_memd.recall.survival import Sighting

MAX_HASHED_BYTES = 1 << 20
MAX_CHECKED_FILES = 8
DISK_SECONDS = 0.2
PATIENT_SECONDS = 4.0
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


async def mark_files(
    episodes: Iterable[Episode | None], here: Project, patient: bool = False
) -> None:
    """Set the state of their files, and the standing that the code gives them.

    A stalled disk costs these marks, not the answer. Only a `patient` caller waits for git.
    """
    seen: dict[Episode, Sighting] = {}
    if with_files := list(dict.fromkeys(each for each in episodes if each and each.files)):
        with anyio.move_on_after(PATIENT_SECONDS if patient else DISK_SECONDS):
            await on_disk(read_states, with_files, here, seen)
    seen = seen.copy()  # an abandoned thread may still be adding to it
    missing = [each.question for each in seen.values() if not each.kept]
    jobs = [job for question in missing if (job := FATES.refresh(question, at_once=patient))]
    if jobs and patient:
        await on_disk(futures.wait, jobs, PATIENT_SECONDS)
    for episode, sighting in seen.items():
        survival.weigh(episode, sighting, FATES.known(sighting.question))


def read_states(episodes: list[Episode], here: Project, seen: dict[Episode, Sighting]) -> None:
    for episode in episodes:
        if sighting := survival.look(episode, here):
            seen[episode] = sighting
        for file in episode.files[:MAX_CHECKED_FILES]:
            root, name = place_now(file.path, episode, here)
            if os.path.isdir(root):
                then = episode.fingerprints.get(file.path)
                file.state = state_of(os.path.join(root, name), then, episode.ended)


def place_now(path: str, episode: Episode, here: Project) -> tuple[str, str]:
    """This working tree if the file is this project's, or else the one that the chat began in."""
    for turn in episode.turns:
        project, name = owner_of(path, turn)
        if project == here.id != turn.project:
            return here.root, name
    return here.root if episode.first.project == here.id else episode.first.root, path


def state_of(path: str, then: str | None, ended: float) -> str:
    if then is not None:
        now = fingerprint(path)
        return "" if now == then else "gone" if now == ABSENT else "changed"
    try:
        # In whole seconds, which is all that a commit's time has.
        return "changed" if int(os.stat(path).st_mtime) > ended else ""
    except (OSError, ValueError):
        return "gone"
