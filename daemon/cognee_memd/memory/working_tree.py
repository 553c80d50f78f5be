"""Looks in the working tree, and asks git, for what has become of an episode's files and lines."""

import hashlib
import os
import stat
import time
from collections.abc import Mapping, Sequence
from concurrent import futures
from contextlib import suppress
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from cognee_memd.actions.code_lines import bare
from cognee_memd.base.git import git_attempt, git_output
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project, find_project
from cognee_memd.episodes import standing
from cognee_memd.episodes.derivation import owner_of
from cognee_memd.episodes.episode import Episode, File, Story
from cognee_memd.episodes.standing import Sighting, Whereabouts

MAX_FILE_BYTES = 1 << 20
MAX_CHECKED_FILES = 8
DISK_SECONDS, PATIENT_SECONDS = 0.2, 4.0
ABSENT = "absent"
FRESH_SECONDS = 60  # for which git's answer is not asked for again
MAX_ANSWERS, MAX_QUESTIONS = 500, 20
CLOCK_SLACK_SECONDS = 24 * 3600
SEARCH = ("log", "-1", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--format=%h %s")

Removed = Mapping[str, Sequence[str]]  # by path, the lines that a call has only just taken out


class LostLine(NamedTuple):
    root: str
    branch: str  # the one that is checked out
    made_on: str
    since: float
    path: str
    line: str


class Look(NamedTuple):
    files: list[File]
    seen: Sighting | None = None  # None if the code cannot tell, or has no say
    lost: LostLine | None = None


class WorkingTrees:
    """One thread asks git, so a slow repository never has many gits running."""

    def __init__(self) -> None:
        self._asker = futures.ThreadPoolExecutor(1, "git")
        self._answers: dict[LostLine, tuple[Whereabouts, float]] = {}
        self._waiting: dict[LostLine, futures.Future[None]] = {}

    async def checked(
        self, episodes: list[Episode], here: Project, patient: bool, removed: Removed
    ) -> list[Episode]:
        """With the state of their files, and the standing that the code gives them.

        A stalled disk costs these labels, not the answer. Only a `patient` caller waits for git.
        """
        looks: dict[int, Look] = {}

        def look_at_all() -> None:
            code: dict[str, str | None] = {}
            for episode in episodes:
                looks[episode.key] = look(episode, here, removed, code)

        if any(episode.files for episode in episodes):
            with anyio.move_on_after(PATIENT_SECONDS if patient else DISK_SECONDS):
                await on_disk(look_at_all)
        done = looks.copy()  # an abandoned thread may still be adding to it
        jobs = [job for *_, lost in done.values() if lost and (job := self._ask(lost, patient))]
        if jobs and patient:
            await on_disk(futures.wait, jobs, PATIENT_SECONDS)
        return [self._weigh(each, done.get(each.key, Look(each.files))) for each in episodes]

    def _weigh(self, episode: Episode, look: Look) -> Episode:
        answer = look.lost and self._answers.get(look.lost)
        lines = answer[0] if answer else "unknown"
        # Of work whose branch was never known, only git can say that it is not on another.
        is_open = look.lost and look.lost.branch and not (look.lost.made_on or answer)
        seen = None if is_open else look.seen
        found = seen and standing.by_code(episode, episode.successor, seen, lines)
        successor = None if found and found.holds else episode.successor
        now = found or episode.standing
        return replace(episode, files=look.files, standing=now, successor=successor)

    def _ask(self, lost: LostLine, at_once: bool) -> futures.Future[None] | None:
        """Have git asked, unless its answer is recent and nobody is there to wait for a new one."""
        self._waiting = {each: job for each, job in self._waiting.items() if not job.done()}
        answer = self._answers.get(lost)
        is_fresh = answer and time.monotonic() - answer[1] < FRESH_SECONDS
        is_due = at_once or not (is_fresh or len(self._waiting) >= MAX_QUESTIONS)
        if is_due and lost not in self._waiting:
            self._waiting[lost] = self._asker.submit(self._note_answer, lost)
        return self._waiting.get(lost)

    def _note_answer(self, lost: LostLine) -> None:
        answer = whereabouts(lost)
        if len(self._answers) >= MAX_ANSWERS and lost not in self._answers:
            del self._answers[next(iter(self._answers))]
        self._answers[lost] = answer, time.monotonic()


def whereabouts(lost: LostLine) -> Whereabouts:
    root, _, made_on, since, path, line = lost
    refs = git_output(root, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
    if not refs:
        return "unknown"
    limits = (f"--max-age={max(int(since) - CLOCK_SLACK_SECONDS, 0)}", f"-S{line}")
    last, is_whole = git_attempt(root, *SEARCH, *limits, "HEAD", "--", path)
    if last:
        return "reverted" if last.partition(" ")[2].lower().startswith("revert") else "removed"
    if not is_whole:  # as in a partial clone, which lacks the file's older versions
        return "unknown"
    if made_on in (ref.split("/", 2 if "refs/heads/" in ref else 3)[-1] for ref in refs.split()):
        return "elsewhere"
    other, is_whole = git_attempt(root, *SEARCH, *limits, "--branches", "--remotes", "--", path)
    return "elsewhere" if other else "nowhere" if is_whole else "unknown"


def look(episode: Episode, here: Project, removed: Removed, read: dict[str, str | None]) -> Look:
    """`read` keeps the files that were read for other episodes. It blocks."""
    files = list(episode.files)
    for at, file in enumerate(files[:MAX_CHECKED_FILES]):
        root, name = place_now(file.path, episode, here)
        if os.path.isdir(root):
            then = episode.fingerprints.get(file.path)
            files[at] = File(file.path, state_of(os.path.join(root, name), then, episode.ended))
    first, sought = episode.first, standing.sought(episode)
    now = episode.standing
    was_taken_out = (now.state, now.evidence) == ("replaced", "code")  # and may be back since
    if not sought or (now.evidence in ("user", "lesson", "code") and not was_taken_out):
        return Look(files)
    tree = here if first.project == here.id else find_project(first.root)
    if (tree != here and tree.root != first.root) or not os.path.isdir(tree.root):
        return Look(files)
    code = {}
    for path, *_ in sought:
        if (whole := os.path.join(tree.root, path)) not in read:
            read[whole] = code_in(whole)
        if (text := read[whole]) is None:
            return Look(files)
        code[path] = text + bare(removed.get(path, ()))
    seen = standing.sighting(episode, code, tree.root, tree.branch)
    if tree.traits and not (tree.branch or seen.kept):  # any branch may be checked out
        return Look(files)
    if was_taken_out:
        return Look(files, seen if seen.kept == 1 else None)
    path, added, _ = sought[-1]
    lost = LostLine(tree.root, tree.branch, episode.branch, first.time, path, added[0])
    return Look(files, seen, None if seen.kept else lost)


def code_in(path: str) -> str | None:
    """Empty if the file is gone, and None if it cannot be read whole."""
    if not os.path.lexists(path):
        return ""
    lines = lines_of(path)
    return None if lines is None else bare(lines)


def lines_of(path: str) -> list[str] | None:
    """None for what is not a file of text, or is too large."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES:
            with open(path, "rb") as file:
                text = file.read(MAX_FILE_BYTES).decode("utf-8-sig", "replace")
            return None if "\0" in text else text.split("\n")
    return None


def fingerprints(root: str, paths: list[str]) -> dict[str, str]:
    return {path: fingerprint(os.path.join(root, path)) for path in paths}


def fingerprint(path: str) -> str:
    """By content, since a checkout or a new worktree changes the time of an unchanged file."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return "special"
        with open(path, "rb") as file:
            return f"{status.st_size}:{hashlib.sha256(file.read(MAX_FILE_BYTES)).hexdigest()[:16]}"
    except (OSError, ValueError):
        return ABSENT


def place_now(path: str, story: Story, here: Project) -> tuple[str, str]:
    """This working tree if the file is this project's, or else the one that the chat began in."""
    for turn in story.turns:
        project, name = owner_of(path, turn)
        if project == here.id != turn.project:
            return here.root, name
    return here.root if story.first.project == here.id else story.first.root, path


def state_of(path: str, then: str | None, ended: float) -> str:
    if then is not None:
        now = fingerprint(path)
        return "" if now == then else "gone" if now == ABSENT else "changed"
    try:
        # In whole seconds, which is all that a commit's time has.
        return "changed" if int(os.stat(path).st_mtime) > ended else ""
    except (OSError, ValueError):
        return "gone"
