"""Lists and reads a working tree by git's ignore rules, without following a link."""

import os
import stat
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from posixpath import dirname, join

from cognee_memd.base.errors import UserError
from cognee_memd.base.git import run_git
from cognee_memd.domain.code_graph import grammar_of, is_manifest
from cognee_memd.privacy.paths import is_denied_name

MAX_FILES = 100_000
MAX_FILE_BYTES = 1 << 20
MAX_FOLDERS = 4_000  # adding a watch holds up the daemon's event loop
GIT_SECONDS = 120
MINIFIED_BYTES = 2_000
MINIFIED_LINE_BYTES = 500  # on average
NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__"})


class Skipped(Exception):
    """A file that is not worth parsing, and why."""


def is_repository(folder: str) -> bool:
    return os.path.lexists(join(folder, ".git"))


def stamp_of(path: str) -> str:
    """Changes whenever the file does. Empty unless it is a regular file."""
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    if not stat.S_ISREG(status.st_mode):
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


class Worktree:
    def __init__(self, root: str, denied_paths: tuple[str, ...]) -> None:
        self._root = root
        self._denied_paths = denied_paths

    def files(self) -> dict[str, str]:
        """Each source file and manifest, with its stamp."""
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = sorted({path for path in listed if grammar_of(path) or is_manifest(path)})
        paths = list(filter(self._allows, paths))
        if len(paths) > MAX_FILES:
            cause = f"{self._root} has over {MAX_FILES:,} source files"
            raise UserError(cause, "leave some out with COGNEE_CAPTURE_DENY_PATHS")
        is_real: Callable[[str], bool] = cache(lambda folder: os.path.realpath(folder) == folder)
        wholes = {path: join(self._root, path) for path in paths}
        stamps = {
            path: stamp_of(whole) for path, whole in wholes.items() if is_real(dirname(whole))
        }
        return {path: stamp for path, stamp in stamps.items() if stamp}

    def folders(self, files: list[str]) -> list[str]:
        """Those that hold the files, then any other where git would notice a new one."""
        holding = sorted({"", *map(dirname, files)}, key=lambda folder: folder.count("/"))
        found = dict.fromkeys(["", *holding])
        level = [""]
        while level and len(found) < MAX_FOLDERS:
            below = [folder for parent in level for folder in self._subfolders(parent)]
            # The prefix keeps a name that starts with a colon from being read as a pathspec.
            asked = "".join(f"./{folder}\0" for folder in below)
            ignored = set(self._git("check-ignore", "-z", "--no-index", "--stdin", stdin=asked))
            level = [folder for folder in below if f"./{folder}" not in ignored]
            found |= dict.fromkeys(level)
        wholes = (join(self._root, folder).rstrip("/") for folder in found)
        return [folder for folder in wholes if os.access(folder, os.R_OK)][:MAX_FOLDERS]

    def read(self, path: str) -> bytes:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        try:
            with open(os.open(join(self._root, path), flags), "rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError:
            raise Skipped("unreadable") from None
        if len(content) > MAX_FILE_BYTES:
            raise Skipped("too large")
        if b"\0" in content:
            raise Skipped("binary")
        return content

    def read_source(self, path: str) -> bytes:
        content = self.read(path)
        most = max(MINIFIED_BYTES, MINIFIED_LINE_BYTES * (content.count(b"\n") + 1))
        if len(content) > most or path.endswith((".min.js", ".min.mjs")):
            raise Skipped("minified")
        return content

    def _allows(self, path: str) -> bool:
        return (
            path.isprintable()  # which a name that is not UTF-8 is not
            and NEVER_ENTERED.isdisjoint(path.split("/"))
            and not is_denied_name(join(self._root, path), self._denied_paths)
        )

    def _subfolders(self, parent: str) -> list[str]:
        with suppress(OSError), os.scandir(join(self._root, parent)) as entries:
            return [
                join(parent, entry.name)
                for entry in entries
                if entry.is_dir(follow_symlinks=False)
                and self._allows(join(parent, entry.name))
                and not is_repository(entry.path)
            ]
        return []

    def _git(self, *arguments: str, stdin: str = "") -> list[str]:
        try:
            done = run_git(self._root, *arguments, seconds=GIT_SECONDS, stdin=os.fsencode(stdin))
        except FileNotFoundError:
            raise UserError("git is not on the daemon's PATH", "install git") from None
        except subprocess.TimeoutExpired:
            cause = f"git took over {GIT_SECONDS} s to list {self._root}"
            raise UserError(cause, "see whether `git status` works there") from None
        if done.returncode not in (0, 1):  # check-ignore gives 1 when nothing is ignored
            complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            cause = f"git cannot list {self._root}: {complaint}"
            raise UserError(cause, "see whether `git status` works there")
        return os.fsdecode(done.stdout).split("\0")[:-1]
