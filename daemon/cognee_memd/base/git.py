"""Asks git, in such a way that a repository's own config cannot start a program."""

import os
import subprocess

# That config can name a file monitor, hooks, and a way to fetch.
GIT = ("git", "--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
NO_SIDE_EFFECTS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
PATIENCE_SECONDS = 8


def git_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return inherited | NO_SIDE_EFFECTS


def run_git(
    root: str, *arguments: str, seconds: float, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """In exactly this working tree, never one above it."""
    return subprocess.run(
        [*GIT, "-C", root, "--work-tree=.", *arguments],
        input=stdin,
        env=git_environment() | {"GIT_CEILING_DIRECTORIES": os.path.dirname(root)},
        capture_output=True,
        timeout=seconds,
    )


def user_name(root: str) -> str:
    """Who the user is to their team: the name on their commits."""
    return git_output(root if os.path.isdir(root) else os.sep, "config", "user.name").strip()


def git_output(root: str, *arguments: str) -> str:
    """Empty if git is missing, slow or has nothing to say: memory still answers without it."""
    text, is_whole = git_attempt(root, *arguments)
    return text if is_whole else ""


def git_attempt(root: str, *arguments: str, seconds: float = PATIENCE_SECONDS) -> tuple[str, bool]:
    """What git printed, and whether it got to the end. In a partial clone it may stop half way."""
    try:
        done = run_git(root, "--literal-pathspecs", *arguments, seconds=seconds)
    except (OSError, subprocess.TimeoutExpired):
        return "", False
    return done.stdout.decode(errors="replace"), done.returncode == 0
