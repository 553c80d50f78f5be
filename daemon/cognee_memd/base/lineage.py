"""What all clones of a repository share: its first commit and its remote. This asks git."""

import os
import re
import subprocess
from contextlib import suppress
from os.path import isdir, join, realpath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from cognee_memd.base.git import run_git
from cognee_memd.base.project import GitFolders, Project, git_folders, trait

GIT_SECONDS = 60.0
MAX_LOCAL_HOPS = 4
SCP_STYLE = re.compile(r"(?:[^/]*@)?([^/:@]+):(?!//)(.+)")


class Lineage(NamedTuple):
    traits: tuple[str, ...] = ()
    began: float = float("inf")  # the time of its first commit


def lineage_of(root: str, known: Lineage | None = None) -> Lineage:
    """`known` spares walking a long history again."""
    remote = remote_url(root)
    address = published_at(root, remote)
    traits = (trait("remote", address),) if address else ()
    if known:
        return Lineage((*traits, known.traits[-1]), known.began)
    first = first_commit(root, "HEAD")
    if not first and remote and not address_of(remote) and (head := ask(root, "rev-parse", "HEAD")):
        # A shallow clone of a folder. Only the right repository there has our commit.
        first = first_commit(folder_of(root, remote), head)
    if not first:
        return Lineage(traits)
    time, commit = first.split()[:2]
    return Lineage((*traits, trait("history", commit)), float(time) + 1)  # git keeps whole seconds


def published_at(root: str, remote: str) -> str:
    """A clone of a working tree is published where that one is. A bare folder is an address."""
    for _ in range(MAX_LOCAL_HOPS):
        if not remote or address_of(remote):
            return address_of(remote)
        root = folder_of(root, remote)
        if not git_folders(root):
            return root.removesuffix(".git") if isdir(root) or root.endswith(".git") else ""
        remote = remote_url(root)
    return ""


def folder_of(root: str, remote: str) -> str:
    path = unquote(remote.removeprefix("file://")).replace("\0", "")
    return realpath(join(root, path)).removesuffix("/.git")


def lacks_work_of(root: str, other: str) -> bool:
    """Whether the other's main branch has a commit that this repository has never fetched."""
    main = ask(other, "symbolic-ref", "-q", "refs/remotes/origin/HEAD")
    branch = main.replace("refs/remotes/origin/", "refs/heads/", 1)
    tip = (branch and commit_at(other, branch)) or commit_at(other, "HEAD")
    return bool(tip) and not commit_at(root, tip)


def commit_at(root: str, name: str) -> str:
    return ask(root, "rev-parse", "-q", "--verify", f"{name}^{{commit}}")


def first_commit(root: str, tip: str) -> str:
    """Its time and id. A history that was merged in is another repository's, and is left out."""
    if ask(root, "rev-parse", "--is-shallow-repository") != "false":
        return ""
    return ask(root, "rev-list", "--timestamp", "--first-parent", "--max-parents=0", tip, "--")


def remote_url(root: str) -> str:
    """That of `origin`, or of the only remote."""
    listed = ask(root, "config", "--local", "--get-regexp", r"^remote\..*\.url$")
    urls = dict(line.partition(" ")[::2] for line in reversed(listed.splitlines()))
    return next(iter(urls.values())) if len(urls) == 1 else urls.get("remote.origin.url", "")


def address_of(url: str) -> str:
    """The host and path, without protocol, port or credentials. Empty for a local folder."""
    if scp := SCP_STYLE.fullmatch(url):
        host, path = scp.groups()
    else:
        try:
            parts = urlsplit(url)
        except ValueError:
            return ""
        host, path = parts.hostname, parts.path
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower() if host else ""


def version_of(project: Project, git: GitFolders) -> tuple[int, ...]:
    """It changes with a commit, a new remote or a deeper fetch, and so says when to ask again."""
    watched = ("config", "shallow", "reftable", f"refs/heads/{project.branch}")
    times = []
    for name in watched:
        with suppress(OSError, ValueError):
            times.append(os.stat(join(git.shared, name)).st_mtime_ns)
    return tuple(times)


def ask(root: str, *arguments: str) -> str:
    try:
        done = run_git(root, *arguments, seconds=GIT_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout).strip()
