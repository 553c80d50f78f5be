"""Judges whether a repository's file may open the dataset that it names without being asked."""

import os
import time

import anyio

from cognee_memd.base.disk import on_disk
from cognee_memd.base.errors import UserError
from cognee_memd.base.project import find_project
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.projects import Projects
from cognee_memd.settings.grants import Claim, Grants
from cognee_memd.store import projects as stored
from cognee_memd.store.database import Store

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
            below = "" if found.marks else folder  # a plain folder's file is for all below it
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
