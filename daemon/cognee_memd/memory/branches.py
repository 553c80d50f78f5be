"""Tells what was said on a branch whose work has yet to arrive in this one."""

import math
from collections.abc import Mapping

import anyio

from cognee_memd.base.git import git_output
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project

GIT_SECONDS = 0.25
TRUNKS = ("main", "master")


async def unmerged(said: Mapping[str, tuple[str, float]], here: Project) -> set[str]:
    """Of these ids, each with its branch and time. If git is slow, all of another branch."""
    near = ("", here.branch, *TRUNKS)
    others = {id: place for id, place in said.items() if place[0] not in near}
    if not (others and here.root):
        return set()
    with anyio.move_on_after(GIT_SECONDS):
        until = await on_disk(merged_until, here.root)
        return {id for id, (branch, time) in others.items() if time > until.get(branch, math.inf)}
    return set(others)


def merged_until(root: str) -> dict[str, float]:
    """A branch with no commit of its own counts as merged to git, hence the times. It blocks."""
    listing = "for-each-ref", "--format=%(refname:lstrip=2) %(committerdate:unix)", "refs/heads"
    until = dict.fromkeys(git_output(root, *listing).split()[::2], 0.0)
    for line in git_output(root, *listing, "--merged=HEAD").splitlines():
        branch, _, time = line.partition(" ")
        until[branch] = float(time)
    default = git_output(root, "symbolic-ref", "-q", "refs/remotes/origin/HEAD").strip()
    return until | {default.removeprefix("refs/remotes/origin/"): math.inf}
