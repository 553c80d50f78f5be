"""Tells which stored project a folder is, and learns in the background what git knows of it."""

import os
import time
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from cognee_memd.base import lineage
from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.lineage import Lineage
from cognee_memd.base.project import Project, birth, find_project, git_folders, has_history, of_kind
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.settings.launches import Claim, Grants
from cognee_memd.store import projects
from cognee_memd.store import projects as stored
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
        is_stranger = asks_again and not has_history(known.traits)
        if (
            patience
            and found.traits
            and (is_stranger or len(of_kind(known.traits, "checkout")) > 1)
        ):
            with anyio.move_on_after(patience):
                if await self._learn(found):
                    await self._deriver.caught_up(patience, Urgency.IMPORTED)
            if asked := self._asked.get(found.traits[0]):
                found = replace(found, traits=found.traits + asked.lineage.traits)
            known = await self._store.read(projects.look_up, found)
        return replace(found, id=known.id, traits=projects.own_traits(found))

    async def identify_for_hook(self, found: Project, patience: float) -> Project:
        """An agent waits for git once for each new checkout, so that its first brief is right."""
        first = bool(patience and found.traits) and found.traits[0] not in self._waited_for
        self._waited_for.update(found.traits if first else ())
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
        stranger = found.traits[0] not in self._asked
        changed = await self._note(found)
        if stranger:  # it may be a clone of a project that had no commit when last seen
            await self._survey()
            changed |= await self._note(found)
        return changed

    async def _note(self, found: Project) -> bool:
        asked = await on_disk(self._ask, found)
        if asked is None:
            return False
        found = replace(found, traits=found.traits + asked.lineage.traits)
        changed = False
        if self._compared.get(found.traits[0]) != asked:
            for kin in await self._store.read(projects.kin_of, found):
                changed |= await self._compare(found, kin)
            self._compared[found.traits[0]] = asked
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
        histories = of_kind(found.traits, "history")
        if projects.JOINED in kin.traits or of_kind(kin.traits, "history") != histories:
            return False
        by_remote = await on_disk(self._published, kin, found)
        groups = list(by_remote.values())
        if parted := await on_disk(have_parted, [group[0].root for group in groups]):
            for remote in list(by_remote)[1:]:
                await self._store.write(projects.split_off, kin.id, by_remote.pop(remote))
        current, own = set(by_remote), of_kind(found.traits, "remote")
        if current and current != of_kind(kin.traits, "remote"):
            await self._store.write(projects.note_remotes, kin.id, current)
        # A clone from its address before a rename has all of its work. One of a starter has not.
        if (
            len(groups) == 1
            and own & of_kind(kin.traits, "remote", "former") - current
            and not await on_disk(lineage.lacks_work_of, found.root, groups[0][0].root)
        ):
            await self._store.write(projects.note_remotes, kin.id, current | own)
        return parted

    def _published(self, kin: Kin, found: Project) -> dict[str, list[Project]]:
        """The project's working trees that have a remote, by that remote. It blocks."""
        roots = [root for root in dict.fromkeys([*kin.roots, found.root]) if os.path.isdir(root)]
        by_remote: dict[str, list[Project]] = {}
        for tree in map(find_project, sorted(roots, key=lambda root: root != kin.id)):
            if tree.traits and tree.traits[0] in kin.traits and (asked := self._ask(tree)):
                traits = tree.traits + asked.lineage.traits
                for remote in of_kind(traits, "remote"):
                    by_remote.setdefault(remote, []).append(replace(tree, traits=traits))
        return by_remote

    def _ask(self, found: Project) -> Asked | None:
        """It blocks. The answer is kept even if nobody waits for it any longer."""
        git = git_folders(found.root)
        if not (git and (born := birth(git))):
            return None
        version = lineage.version_of(found, git)
        asked = self._asked.get(found.traits[0])
        if asked is None or asked.version != version:
            began = time.monotonic()
            known = asked.lineage if asked and asked.is_long else None
            answer = lineage.lineage_of(found.root, known)
            is_long = has_history(answer.traits) and time.monotonic() - began > LONG_HISTORY_SECONDS
            asked = Asked(version, answer, born.st_mtime, is_long or bool(known))
            self._asked[found.traits[0]] = asked
        return asked


def repositories_at(roots: list[str]) -> list[Project]:
    found = (find_project(root) for root in roots if os.path.isdir(root))
    return list({each.traits: each for each in found if each.traits}.values())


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


GIT_SECONDS = 0.5
LOOK_SECONDS = 1.5
REFUSAL_SECONDS = 60.0  # so that a chat's many events do not each ask again


class Claims:
    def __init__(self, grants: Grants, store: Store, projects: Projects, remote: Remote) -> None:
        self.grants = grants
        self._store = store
        self._projects = projects
        self._remote = remote
        self._refused: dict[str, tuple[str, float]] = {}

    def refusal(self, claim: Claim) -> str:
        """Why the dataset stays shut, or ''. It blocks, so it runs under `on_disk`."""
        if self.grants.has(key := claim.key):
            return ""
        why, until = self._refused.get(key, ("", 0.0))
        if time.monotonic() < until:
            return why
        if why := anyio.from_thread.run(self._judge, claim):
            self._refused[key] = why, time.monotonic() + REFUSAL_SECONDS
        else:
            self.grants.add_if_possible(key)
        return why

    async def _judge(self, claim: Claim) -> str:
        try:
            with anyio.fail_after(LOOK_SECONDS):
                return "holds others' memories" if await self._is_others(claim) else ""
        except (UserError, TimeoutError):
            return "could not be checked for others' memories"

    async def _is_others(self, claim: Claim) -> bool:
        settings, folder = claim.settings, os.path.dirname(claim.file)
        ids, below = [], ""
        for place in dict.fromkeys((claim.root, folder)):
            found = await on_disk(find_project, place)
            ids.append((await self._projects.identify(found, GIT_SECONDS)).id)
            below = "" if found.traits else folder  # a plain folder's file is for all below it
        users = await self._store.read(stored.users_of, settings.dataset)
        is_cloud = settings.mode == "cloud"
        own = [
            user
            for user in users
            if user.project in ids or (below and user.root.startswith(f"{below}/"))
        ]
        if any(user.server == settings.server or not is_cloud for user in own):
            return False
        if users and not own:
            return True
        return is_cloud and await self._remote.holds_memories(settings)
