"""Asks git what became of lines that are not in the working tree. No hook waits for an answer."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal, NamedTuple

from cognee_memd.recall.history import git

Fate = Literal["unknown", "removed", "reverted", "elsewhere", "nowhere"]

FRESH_SECONDS = 60
MAX_REMEMBERED = 500
MAX_WAITING = 20
CLOCK_SLACK_SECONDS = 24 * 3600
SEARCH = ("log", "-1", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--format=%h %s")


class Question(NamedTuple):
    root: str
    branch: str  # the one that is checked out
    made_on: str
    since: float
    path: str
    line: str


def ask(question: Question) -> Fate:
    root, _, made_on, since, path, line = question
    branches = git(root, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
    if not branches:
        return "unknown"
    limits = (f"--max-age={max(int(since) - CLOCK_SLACK_SECONDS, 0)}", f"-S{line}")
    if last := git(root, *SEARCH, *limits, "HEAD", "--", path):
        return "reverted" if last.partition(" ")[2].lower().startswith("revert") else "removed"
    if any(name.endswith(f"/{made_on}") for name in branches.splitlines()):
        return "elsewhere"
    elsewhere = git(root, *SEARCH, *limits, "--branches", "--remotes", "--", path)
    return "elsewhere" if elsewhere else "nowhere"


class Fates:
    """The latest answers. One thread asks, so a slow repository never has many gits running."""

    def __init__(self) -> None:
        self._asker = ThreadPoolExecutor(1, "fates")
        self._answers: dict[Question, tuple[Fate, float]] = {}
        self._waiting: dict[Question, Future[None]] = {}

    def known(self, question: Question) -> Fate:
        return self._answers.get(question, ("unknown", 0.0))[0]

    def refresh(self, question: Question, at_once: bool) -> Future[None] | None:
        """Have it asked, unless the answer is recent and nobody is there to wait for a new one."""
        self._waiting = {each: job for each, job in self._waiting.items() if not job.done()}
        answer = self._answers.get(question)
        is_fresh = answer and time.monotonic() - answer[1] < FRESH_SECONDS
        is_due = at_once or not (is_fresh or len(self._waiting) >= MAX_WAITING)
        if is_due and question not in self._waiting:
            self._waiting[question] = self._asker.submit(self._ask, question)
        return self._waiting.get(question)

    def _ask(self, question: Question) -> None:
        fate = ask(question)
        if len(self._answers) >= MAX_REMEMBERED and question not in self._answers:
            del self._answers[next(iter(self._answers))]
        self._answers[question] = fate, time.monotonic()


FATES = Fates()
