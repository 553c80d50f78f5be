"""Why git cannot give all of a repository's history, and what the user can do about it."""

import shlex
import subprocess
from contextlib import suppress
from os.path import join
from typing import NamedTuple

from cognee_memd.base.git import PATIENCE_SECONDS, git_output, run_git
from cognee_memd.base.project import git_folders

MAX_COMPLAINT_CHARS = 200


class Gap(NamedTuple):
    cause: str
    fix: str
    is_fault: bool = True  # a clone that leaves history out was asked to

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}"


def gaps_in(root: str) -> list[Gap]:
    """Empty outside a repository. It blocks."""
    if not (root and git_folders(root)):
        return []
    if refusal := refusal_of(root):
        return [refusal]
    gaps = []
    if cut_off_at(root):
        cause = f"{root} is a shallow clone, so its older commits are not known"
        gaps.append(Gap(cause, "get them with `git fetch --unshallow`", False))
    for remote in clone_filters(root):
        cause = f"{root} is a partial clone, so a file's or a line's commits may not be found"
        key, name = map(shlex.quote, (f"remote.{remote}.partialclonefilter", remote))
        fix = f"get the rest with `git config --unset {key} && git fetch --refetch {name}`"
        gaps.append(Gap(cause, fix, False))
    return gaps


def refusal_of(root: str) -> Gap | None:
    lost = "so its commits are not known"
    try:
        done = run_git(root, "rev-parse", "--git-dir", seconds=PATIENCE_SECONDS)
    except OSError:
        fix = "install git, or put it on the PATH and run `cognee-memd stop`"
        return Gap(f"the daemon finds no git to read {root} with, {lost}", fix)
    except subprocess.TimeoutExpired:
        cause = f"git took over {PATIENCE_SECONDS} s to open {root}, {lost}"
        return Gap(cause, "see whether `git status` works there")
    if not done.returncode:
        return None
    complaint = " ".join(done.stderr.decode(errors="replace").split())
    if "safe.directory" in complaint:  # in every language
        trust = f"git config --global --add safe.directory {shlex.quote(root)}"
        cause = f"git refuses {root} because another user owns it, {lost}"
        return Gap(cause, f"if you trust that user, run `{trust}`")
    cause = f"git cannot read {root} ({complaint[:MAX_COMPLAINT_CHARS]}), {lost}"
    fix = "see whether `git status` works there; if so, put that git first on the daemon's PATH"
    return Gap(cause, fix)


def cut_off_at(root: str) -> set[str]:
    """A shallow clone's oldest commits. To git, they wrote all that came before them."""
    if git := git_folders(root):
        with suppress(OSError), open(join(git.shared, "shallow"), errors="replace") as file:
            return set(file.read().split())
    return set()


def clone_filters(root: str) -> dict[str, str]:
    """By remote, what a partial clone leaves out."""
    listed = git_output(root, "config", "--get-regexp", r"^remote\..*\.partialclonefilter$")
    pairs = (line.partition(" ")[::2] for line in listed.splitlines())
    return {key.removeprefix("remote.").rpartition(".")[0]: value for key, value in pairs}


def lacks_trees(root: str) -> bool:
    """Then git cannot say which files its older commits changed."""
    return any("tree:" in each or "object:" in each for each in clone_filters(root).values())
