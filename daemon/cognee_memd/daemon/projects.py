"""Tells which stored project a folder is, and learns in the background what git knows of it."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from cognee_memd.base import lineage
from cognee_memd.base.disk import on_disk
from cognee_memd.base.lineage import Lineage
from cognee_memd.base.project import Project, birth, find_project, git_folders, has_history
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.store import projects
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.projects import Unclaimed
from cognee_memd.store.schema import StoreUnavailable

PATIENCE_SECONDS = 3.0
RECENT_SECONDS = 600.0
REST_SECONDS = 5.0
LONG_HISTORY_SECONDS = 2.0  # one that takes so long to walk will not get another first commit


class Asked(NamedTuple):
    version: tuple[int, ...] | None  # None: for good
    lineage: Lineage
    born: float


class Projects:
    def __init__(self, store: Store, deriver: Deriver) -> None:
        self._store = store
        self._deriver = deriver
        self._worked = store.watch(*projects.WORKED_IN)
        self._asked: dict[str, Asked] = {}  # by checkout
        self._waited_for: set[str] = set()

    async def identify(self, found: Project, patience: float = PATIENCE_SECONDS) -> Project:
        """Give what `find_project` found its stored id. Only a stranger is waited for."""
        if not found.id:
            return found
        known = await self._store.read(projects.look_up, found)
        if patience and found.marks and not has_history(known.marks):
            with anyio.move_on_after(patience):
                if await self._learn(found):
                    await self._deriver.caught_up(patience, Urgency.IMPORTED)
            if asked := self._asked.get(found.marks[0]):
                found = replace(found, marks=found.marks + asked.lineage.marks)
            known = await self._store.read(projects.look_up, found)
        return replace(found, id=known.id, marks=projects.own_marks(found))

    async def identify_for_hook(self, found: Project, patience: float) -> Project:
        """An agent waits for git once for each new checkout, so that its first brief is right."""
        first = bool(patience and found.marks) and found.marks[0] not in self._waited_for
        self._waited_for.update(found.marks if first else ())
        return await self.identify(found, patience if first else 0)

    async def run(self) -> None:
        while True:
            with suppress(StoreUnavailable):  # the store has reported it
                await self._survey()
            await anyio.sleep(REST_SECONDS)
            await self._worked.wait()

    async def catch_up(self) -> None:
        with anyio.move_on_after(PATIENCE_SECONDS):
            await self._survey()

    async def _survey(self) -> None:
        """Look at each working tree that may have news, such as a first commit."""
        roots = await self._store.read(projects.roots_to_survey, time.time() - RECENT_SECONDS)
        for found in await on_disk(repositories_at, roots):
            await self._note(found)

    async def _learn(self, found: Project) -> bool:
        """Return whether the store has changed."""
        stranger = found.marks[0] not in self._asked
        changed = await self._note(found)
        if stranger:  # it may be a clone of a project that had no commit when last seen
            await self._survey()
            changed |= await self._note(found)
        return changed

    async def _note(self, found: Project) -> bool:
        asked = await on_disk(self._ask, found)
        if asked is None:
            return False
        found = replace(found, marks=found.marks + asked.lineage.marks)
        earlier = await self._store.read(projects.unclaimed, found.id)
        if earlier is not None and await on_disk(is_heir, found.root, asked, earlier):
            await self._store.write(projects.claim, found)
        elif (await self._store.read(projects.look_up, found)).lacks:
            await self._store.write(projects.settle, found)
        else:
            return False
        return True

    def _ask(self, found: Project) -> Asked | None:
        """It blocks. The answer is kept even if nobody waits for it any longer."""
        git = git_folders(found.root)
        if not (git and (born := birth(git))):
            return None
        version = lineage.version_of(found, git)
        asked = self._asked.get(found.marks[0])
        if asked is None or asked.version not in (version, None):
            began = time.monotonic()
            answer = lineage.lineage_of(found.root)
            final = has_history(answer.marks) and time.monotonic() - began > LONG_HISTORY_SECONDS
            asked = Asked(None if final else version, answer, born.st_mtime)
            self._asked[found.marks[0]] = asked
        return asked


def repositories_at(roots: list[str]) -> list[Project]:
    found = (find_project(root) for root in roots if os.path.isdir(root))
    return list({each.marks: each for each in found if each.marks}.values())


def is_heir(root: str, asked: Asked, earlier: Unclaimed) -> bool:
    """Whether this is the repository that had the path, and not a later one in its place."""
    if earlier.last_in_git is None or asked.born <= earlier.last_in_git:
        return True
    present = sum(os.path.exists(os.path.join(root, file)) for file in earlier.files)
    return asked.lineage.began <= earlier.last_in_git and 2 * present > len(earlier.files)
