"""Tells which stored project a folder is, and learns in the background what git knows of it."""

import os
import time
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from cognee_memd.base import lineage
from cognee_memd.base.disk import on_disk
from cognee_memd.base.lineage import Lineage
from cognee_memd.base.project import Project, birth, find_project, git_folders, has_history, of_kind
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.store import projects
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.projects import Kin, Unclaimed
from cognee_memd.store.schema import StoreUnavailable

PATIENCE_SECONDS = 3.0
RECENT_SECONDS = 600.0
REST_SECONDS = 5.0
LONG_HISTORY_SECONDS = 2.0  # one that takes so long to walk will not get another first commit


class Asked(NamedTuple):
    version: tuple[int, ...]
    lineage: Lineage
    born: float
    is_long: bool


class Projects:
    def __init__(self, store: Store, deriver: Deriver) -> None:
        self._store = store
        self._deriver = deriver
        self._worked = store.watch(*projects.WORKED_IN)
        self._asked: dict[str, Asked] = {}  # by checkout
        self._compared: dict[str, Asked] = {}  # as each was when last compared with its kin
        self._waited_for: set[str] = set()

    async def identify(
        self, found: Project, patience: float = PATIENCE_SECONDS, asks_again: bool = True
    ) -> Project:
        """Give what `find_project` found its stored id.

        Git is waited for only for a stranger, or for one of several clones, which may have parted.
        """
        if not found.id:
            return found
        known = await self._store.read(projects.look_up, found)
        is_stranger = asks_again and not has_history(known.marks)
        if patience and found.marks and (is_stranger or len(of_kind(known.marks, "checkout")) > 1):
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
        return await self.identify(found, patience, asks_again=first)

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
        changed = False
        if self._compared.get(found.marks[0]) != asked:
            for kin in await self._store.read(projects.kin_of, found):
                changed |= await self._compare(found, kin)
            self._compared[found.marks[0]] = asked
        earlier = await self._store.read(projects.unclaimed, found.id)
        if earlier is not None and await on_disk(is_heir, found.root, asked, earlier):
            await self._store.write(projects.claim, found)
        elif (await self._store.read(projects.look_up, found)).lacks:
            await self._store.write(projects.settle, found)
        else:
            return changed
        return True

    async def _compare(self, found: Project, kin: Kin) -> bool:
        """Follow a project's remotes, and part its clones if they have become several products."""
        histories = of_kind(found.marks, "history")
        if projects.JOINED in kin.marks or of_kind(kin.marks, "history") != histories:
            return False
        by_remote = await on_disk(self._published, kin, found)
        groups = list(by_remote.values())
        if parted := await on_disk(have_parted, [group[0].root for group in groups]):
            for remote in list(by_remote)[1:]:
                await self._store.write(projects.split_off, kin.id, by_remote.pop(remote))
        current, own = set(by_remote), of_kind(found.marks, "remote")
        if current and current != of_kind(kin.marks, "remote"):
            await self._store.write(projects.note_remotes, kin.id, current)
        # A clone from its address before a rename has all of its work. One of a starter has not.
        if (
            len(groups) == 1
            and own & of_kind(kin.marks, "remote", "former") - current
            and not await on_disk(lineage.lacks_work_of, found.root, groups[0][0].root)
        ):
            await self._store.write(projects.note_remotes, kin.id, current | own)
        return parted

    def _published(self, kin: Kin, found: Project) -> dict[str, list[Project]]:
        """The project's working trees that have a remote, by that remote. It blocks."""
        roots = [root for root in dict.fromkeys([*kin.roots, found.root]) if os.path.isdir(root)]
        by_remote: dict[str, list[Project]] = {}
        for tree in map(find_project, sorted(roots, key=lambda root: root != kin.id)):
            if tree.marks and tree.marks[0] in kin.marks and (asked := self._ask(tree)):
                marks = tree.marks + asked.lineage.marks
                for remote in of_kind(marks, "remote"):
                    by_remote.setdefault(remote, []).append(replace(tree, marks=marks))
        return by_remote

    def _ask(self, found: Project) -> Asked | None:
        """It blocks. The answer is kept even if nobody waits for it any longer."""
        git = git_folders(found.root)
        if not (git and (born := birth(git))):
            return None
        version = lineage.version_of(found, git)
        asked = self._asked.get(found.marks[0])
        if asked is None or asked.version != version:
            began = time.monotonic()
            known = asked.lineage if asked and asked.is_long else None
            answer = lineage.lineage_of(found.root, known)
            is_long = has_history(answer.marks) and time.monotonic() - began > LONG_HISTORY_SECONDS
            asked = Asked(version, answer, born.st_mtime, is_long or bool(known))
            self._asked[found.marks[0]] = asked
        return asked


def repositories_at(roots: list[str]) -> list[Project]:
    found = (find_project(root) for root in roots if os.path.isdir(root))
    return list({each.marks: each for each in found if each.marks}.values())


def have_parted(roots: list[str]) -> bool:
    """Whether any two each have commits of their own. A renamed remote alone parts nothing."""
    return any(
        lineage.lacks_work_of(one, other) and lineage.lacks_work_of(other, one)
        for one, other in combinations(roots, 2)
    )


def is_heir(root: str, asked: Asked, earlier: Unclaimed) -> bool:
    """Whether this is the repository that had the path, and not a later one in its place."""
    if earlier.last_in_git is None or asked.born <= earlier.last_in_git:
        return True
    present = sum(os.path.exists(os.path.join(root, file)) for file in earlier.files)
    return asked.lineage.began <= earlier.last_in_git and 2 * present > len(earlier.files)
