"""Asks git where a file and its lines came from. It blocks: use a thread.

Only commits are read, never the working tree, so none of the repository's filters can run.
"""

import subprocess
from dataclasses import dataclass

from cognee_memd.base.git import run_git

GIT_SECONDS = 8
MAX_COMMITS = 200
LOG_OPTIONS = (
    *("--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-notes", "--no-color"),
    *("--follow", "--name-only", "-z", "--encoding=UTF-8"),
    "--format=%x00%x00%x00%H%x00%ct%x00%an %x00%<(200,trunc)%s",
)


@dataclass
class Commit:
    id: str
    time: float
    author: str
    subject: str
    path: str  # the file's name then


def git(root: str, *arguments: str) -> str:
    """Empty if git is missing, slow or has nothing to say: memory still answers without it."""
    try:
        done = run_git(root, "--literal-pathspecs", *arguments, seconds=GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace") if done.returncode == 0 else ""


def commits(root: str, path: str) -> list[Commit]:
    """Newest first, across renames."""
    log = git(root, "log", *LOG_OPTIONS, f"-{MAX_COMMITS}", "HEAD", "--", path)
    found = []
    for record in log.split("\0\0\0"):
        if len(fields := record.strip("\0").split("\0")) >= 4:
            id, time, author, subject, *names = fields
            name = names[-1].removeprefix("\n") if names else path
            found.append(Commit(id, float(time), author.strip(), subject.strip(), name))
    return found


def blame(root: str, path: str, number: int, text: str) -> Commit | None:
    """The commit that wrote a line of the working file, or None if it is not committed yet."""
    committed = git(root, "cat-file", "blob", f"HEAD:./{path}").removeprefix("\ufeff").split("\n")
    same = [at for at, line in enumerate(committed, 1) if line.strip() == text.strip()]
    if not same:
        return None
    line = min(same, key=lambda at: abs(at - number))
    options = ("--porcelain", "--no-textconv", "--no-ignore-revs-file", "--encoding=UTF-8", "-w")
    found = git(root, "blame", *options, "-M", "-C", f"-L{line},{line}", "HEAD", "--", path)
    if not found:
        return None
    first, *rest = found.split("\n")
    fields = {name: value for name, _, value in (line.partition(" ") for line in rest)}
    time = float(fields["committer-time"])
    return Commit(first.split()[0], time, fields["author"], fields["summary"], fields["filename"])
