"""Says which repositories have changed. One watch serves them all, to keep idle cost flat."""

import os
import sys
from collections.abc import Callable
from posixpath import basename, dirname
from typing import NamedTuple

import anyio
import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from cognee_memd.base.jobs import on_disk
from cognee_memd.base.problems import Problems
from cognee_memd.domain.code_graph import grammar_of, is_manifest

STEP_MS = 500  # watchfiles wakes this often, and reports after one quiet step
DEBOUNCE_MS = 1_000  # or after this long
OVERLAP_SECONDS = 2.5  # an old watch reports what it has seen before it ends
RETRY_SECONDS = 1.0
# inotify watches single folders, which keeps it out of ignored trees. FSEvents takes a whole
# tree for the price of one folder, and cannot take thousands of them.
WHOLE_TREES = sys.platform == "darwin"


class Watched(NamedTuple):
    folders: frozenset[str]  # of the working tree
    rule_files: frozenset[str]  # settings and ignore rules, wherever they are

    def is_affected_by(self, path: str) -> bool:
        if path in self.folders or path in self.rule_files:
            return True
        if dirname(path) not in self.folders:
            return False
        if grammar_of(path) or is_manifest(path) or basename(path) == ".gitignore":
            return True
        return not os.path.lexists(path) if basename(path) == ".git" else os.path.isdir(path)


class Watcher:
    def __init__(self, problems: Problems, on_change: Callable[[str], None]) -> None:
        self._problems = problems
        self._on_change = on_change
        self._watched: dict[str, Watched] = {}
        self._unwatched: set[str] = set()  # roots with a folder that the present watch lacks
        self._outdated = anyio.Event()

    def watch(self, root: str, watched: Watched) -> None:
        if self._watched.get(root) != watched or root in self._unwatched:
            self._watched[root] = watched
            self._unwatched.add(root)
            self._outdated.set()

    def watches(self, root: str) -> bool:
        return root in self._watched

    def drop(self, root: str) -> None:
        if self._watched.pop(root, None):
            self._outdated.set()

    async def run(self) -> None:
        stops: list[anyio.Event] = []
        async with anyio.create_task_group() as watches:
            try:
                while True:
                    self._outdated = anyio.Event()
                    stops.append(anyio.Event())
                    watches.start_soon(self._watch, stops[-1])
                    if len(stops) > 1:
                        await anyio.sleep(OVERLAP_SECONDS)
                        stops.pop(0).set()
                    await self._outdated.wait()
            finally:
                for stop in stops:
                    stop.set()  # a watch's thread does not notice cancellation

    async def _watch(self, stop: anyio.Event) -> None:
        self._problems.clear("code-watch")
        new, self._unwatched = self._unwatched, set()
        # watchfiles opens the folders on the event loop, so each must first answer a thread.
        if not (paths := await on_disk(readable, self._folders())):
            self._unwatched |= new
            return
        # What changed before its folder was watched is found by looking again. Nothing is
        # awaited between here and the start of the watch.
        for root in new:
            self._on_change(root)
        try:
            async for changes in watchfiles.awatch(
                *paths,
                watch_filter=None,
                recursive=WHOLE_TREES,
                step=STEP_MS,
                debounce=DEBOUNCE_MS,
                rust_timeout=0,
                stop_event=stop,
            ):
                await self._notice([path for _, path in changes])
        except* (FileNotFoundError, WatchfilesRustInternalError):
            # A folder has just gone, or a file has a name that is not UTF-8.
            await anyio.sleep(RETRY_SECONDS)
            self._unwatched |= self._watched.keys()
            self._outdated.set()
        except* OSError as errors:
            message = f"indexed repositories cannot be watched: {errors.exceptions[0]}"
            fix = "raise fs.inotify.max_user_watches, then run `cognee-memd stop`"
            self._problems.report("code-watch", message, fix)

    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for root, watched in self._watched.items():
            singly = watched.folders.union(map(dirname, watched.rule_files))
            folders |= {root} if WHOLE_TREES else singly
        return folders

    async def _notice(self, paths: list[str]) -> None:
        for root, watched in list(self._watched.items()):
            # A folder that is deleted and made again has the same name, but no watch.
            if not watched.folders.isdisjoint(paths):
                self._unwatched.add(root)
            if await on_disk(any, map(watched.is_affected_by, paths)):
                self._on_change(root)


def readable(folders: set[str]) -> list[str]:
    return [folder for folder in folders if os.access(folder, os.R_OK)]
