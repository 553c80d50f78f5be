"""Which project a folder belongs to.

It reads git's own files, since a subprocess costs a whole hook. Only a reftable takes git itself.
"""

import hashlib
import math
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from os.path import basename, dirname, isfile, join, lexists, realpath
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, field

from cognee_memd.base.git import git_attempt

REPOSITORY_SETTINGS = ".cognee-memd.conf"
# git writes these when it makes a repository, and then leaves them alone.
MADE_AT_BIRTH = ("description", "objects/info", "objects")
# What the file HEAD names when the refs are in a reftable. Earlier releases stored it as a branch.
NO_BRANCH = ".invalid"
COMMIT_DIGITS = 12
HEAD_SECONDS, RETRY_SECONDS, MAX_HEADS = 2.0, 60.0, 256

Trait = Annotated[str, Meta(pattern=r"^[a-z]{1,16}:[0-9a-f]{16}\Z")]


class Project(Struct, frozen=True):
    id: str = ""  # the main working tree's path, until the store has said which project that is
    name: str = ""
    root: str = ""  # this working tree
    branch: str = ""
    # What the repository is recognised by, wherever it lies. Exports and the spool say "marks".
    traits: tuple[Trait, ...] = field(default=(), name="marks")

    def holds(self, whole: str) -> bool:
        return bool(self.root) and whole.startswith(self.root.rstrip("/") + "/")

    def relative(self, path: str, cwd: str) -> str:
        """The path as stored: from the root when it is inside the project, else absolute."""
        whole = os.path.normpath(join(cwd, path))
        if not self.root:
            return whole
        inside = self.root.rstrip("/") + "/"
        return (whole if whole.startswith(inside) else realpath(whole)).removeprefix(inside)


class GitFolders(NamedTuple):
    own: str  # this working tree's
    shared: str  # the repository's


def trait(kind: Literal["checkout", "history", "remote"], value: str) -> str:
    """A digest, so that a trait gives away nothing of a path or a URL."""
    return f"{kind}:{hashlib.sha256(os.fsencode(value)).hexdigest()[:16]}"


def has_history(traits: Iterable[str]) -> bool:
    return any(each.startswith("history:") for each in traits)


def of_kind(traits: Iterable[str], *kinds: str) -> set[str]:
    """The digests of the traits of these kinds."""
    return {digest for kind, _, digest in (m.partition(":") for m in traits) if kind in kinds}


def is_same_repository(theirs: Project, ours: Project) -> bool:
    """Judge by what another machine said of its project. Release 0.2.0 said only the name."""
    histories = [of_kind(each.traits, "history") for each in (theirs, ours)]
    remotes = [of_kind(theirs.traits, "remote"), of_kind(ours.traits, "remote", "former")]
    if comparable := [pair for pair in (histories, remotes) if all(pair)]:
        return all(one & other for one, other in comparable)
    is_comparable = theirs.traits and any(histories + remotes)
    return not is_comparable and bool(ours.name) and theirs.name == ours.name


def find_project(cwd: str) -> Project:
    if not os.path.isabs(cwd):
        return Project()
    start = folder = realpath(cwd)
    marked = ""
    while folder != "/":
        if git := git_folders(folder):
            return git_project(folder, git)
        if not marked and lexists(join(folder, REPOSITORY_SETTINGS)):
            marked = folder
        folder = dirname(folder)
    root = marked or start
    return Project(root, basename(root), root)


def other_repositories(folders: Iterable[str], here: Project) -> list[Project]:
    """The working trees that hold these folders, but for this one."""
    found = {each.root: each for each in map(find_project, folders) if each.traits}
    return [
        Project(each.id, each.name, root, traits=each.traits)
        for root, each in found.items()
        if root != here.root
    ]


def git_folders(root: str) -> GitFolders | None:
    """None where `.git` is missing, or is the empty folder or file that a sandbox leaves."""
    own = join(root, ".git")
    if not lexists(own):
        return None
    if (link := first_line(own)).startswith("gitdir: "):
        own = join(root, link.removeprefix("gitdir: "))
    elif not isfile(join(own, "HEAD")):
        return None
    common = first_line(join(own, "commondir"))
    return GitFolders(own, realpath(join(own, common)) if common else own)


def git_project(root: str, git: GitFolders) -> Project:
    main = root if git.own == git.shared else git.shared.removesuffix("/.git")
    branch = branch_of(root, git)
    # A move keeps both numbers. A new repository may get the inode again, but not the time.
    born = birth(git)
    traits = (trait("checkout", f"{born.st_ino} {born.st_mtime_ns}"),) if born else ()
    return Project(main, basename(main).removesuffix(".git"), root, branch, traits)


def branch_of(root: str, git: GitFolders) -> str:
    """Or the commit, if none is checked out. Empty if git would have to say, and does not."""
    head = first_line(join(git.own, "HEAD"))
    if head == f"ref: refs/heads/{NO_BRANCH}":
        head = reftable_head(root, git)
    is_branch = head.startswith("ref: ")
    return head.removeprefix("ref: refs/heads/") if is_branch else head[:COMMIT_DIGITS]


class Head(NamedTuple):
    tables: bytes
    line: str
    until: float


HEADS: dict[str, Head] = {}  # by working tree


def reftable_head(root: str, git: GitFolders) -> str:
    """What the file HEAD would say. Each change of a ref renames a table, so git is asked once."""
    try:
        with open(join(git.own, "reftable/tables.list"), "rb", opener=without_waiting) as file:
            tables = file.read(1 << 16) or b""
    except OSError:
        return ""
    known = HEADS.get(root)
    if known and known.tables == tables and time.monotonic() < known.until:
        return known.line
    line = ""
    for prefix, command in (("ref: ", "symbolic-ref"), ("", "rev-parse")):
        said, is_whole = git_attempt(root, command, "HEAD", seconds=HEAD_SECONDS)
        if is_whole:
            line = prefix + said.strip()
            break
    if len(HEADS) >= MAX_HEADS:
        HEADS.clear()
    HEADS[root] = Head(tables, line, math.inf if line else time.monotonic() + RETRY_SECONDS)
    return line


def without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)


def birth(git: GitFolders) -> os.stat_result | None:
    for name in MADE_AT_BIRTH:
        with suppress(OSError, ValueError):
            return os.stat(join(git.shared, name))
    return None


def first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return file.readline(4096).decode(errors="replace").strip()
    except OSError:
        return ""
