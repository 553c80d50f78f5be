"""Which project a folder belongs to. It reads git's own files: a subprocess costs a whole hook."""

import os
from os.path import basename, dirname, join, lexists, realpath

from msgspec import Struct

REPOSITORY_SETTINGS = ".cognee-memd.conf"


class Project(Struct, frozen=True):
    id: str = ""  # shared by a repository's worktrees
    name: str = ""
    root: str = ""  # this working tree
    branch: str = ""

    def relative(self, path: str, cwd: str) -> str:
        """The path as stored: from the root when it is inside the project, else absolute."""
        whole = os.path.normpath(join(cwd, path))
        if not self.root:
            return whole
        inside = self.root.rstrip("/") + "/"
        return (whole if whole.startswith(inside) else realpath(whole)).removeprefix(inside)


def find_project(cwd: str) -> Project:
    if not os.path.isabs(cwd):
        return Project()
    start = folder = realpath(cwd)
    marked = ""
    while folder != "/":
        if lexists(join(folder, ".git")):
            return git_project(folder)
        if not marked and lexists(join(folder, REPOSITORY_SETTINGS)):
            marked = folder
        folder = dirname(folder)
    root = marked or start
    return Project(root, basename(root), root)


def git_project(root: str) -> Project:
    git_dir = join(root, ".git")
    shared = root
    if link := first_line(git_dir).removeprefix("gitdir: "):
        git_dir = join(root, link)
        if common := first_line(join(git_dir, "commondir")):
            shared = realpath(join(git_dir, common)).removesuffix("/.git")
    head = first_line(join(git_dir, "HEAD"))
    branch = head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:12]
    return Project(shared, basename(shared).removesuffix(".git"), root, branch)


def first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return file.readline(4096).decode(errors="replace").strip()
    except OSError:
        return ""
