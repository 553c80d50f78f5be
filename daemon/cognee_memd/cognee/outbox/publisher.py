"""Keeps a server's copy of each lesson up to date.

A lesson is a document of its own, since the server can delete a document but never an entry.
"""

import anyio

from cognee_memd.base.git import user_name
from cognee_memd.cognee.api import records
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.api.records import Library
from cognee_memd.cognee.outbox.sender import Sender, Target
from cognee_memd.domain.lessons import UNNAMED_AUTHOR
from cognee_memd.domain.turns import make_id
from cognee_memd.store import projects, sharing
from cognee_memd.store.database import Store
from cognee_memd.store.sharing import Change


class Publisher:
    def __init__(self, store: Store, sender: Sender, library: Library) -> None:
        self._store = store
        self._sender = sender
        self._library = library

    async def publish(self, session: int) -> None:
        """A lesson that is stuck holds up no other."""
        locks, stuck = self._sender.locks(session), None
        for change in await self._store.read(sharing.changes, session):
            try:
                async with locks.improving:
                    digest = await self._update(change)
                    await self._store.write(sharing.settle, change, digest)
            except ServerFailure as failure:
                if failure.kind not in ("refused", "too_large"):
                    raise
                stuck = failure
        if stuck:
            raise stuck

    async def _update(self, change: Change) -> str:
        """Return the digest of what the server then holds."""
        server = (await self._sender.delivery(change.session)).server
        found = await self._store.read(sharing.to_hold, change, server)
        if found is None:
            if change.digest:
                await self._replace(await self._sender.target(change.session), change.id, "", [])
            return ""
        lesson, turn = found
        author = await anyio.to_thread.run_sync(user_name, turn.root) or UNNAMED_AUTHOR
        digest = make_id("lesson", records.lesson_text(lesson, author))
        if digest != change.digest:  # one that was only said again costs no model call
            repository = await self._store.read(projects.traits_of, turn.project)
            text = records.lesson_document(lesson, author, turn, change.version, repository)
            target = await self._sender.target(change.session)
            await self._store.write(sharing.begin, change)
            await self._replace(target, lesson.id, text, lesson.turns)
        return digest

    async def _replace(self, target: Target, id: str, text: str, turns: list[str]) -> None:
        client, dataset = target.client, target.dataset
        held = records.lessons_of(await client.documents(dataset), {id})
        old = [each for each in held if await self._library.text(client, dataset, each.id) != text]
        if text:
            async with target.link.improving():
                await client.add_document(dataset, text, [*map(records.lesson_tag, [id, *turns])])
        try:
            for document in old:
                await client.delete_document(dataset, document.id)
        except ServerFailure as failure:
            if failure.kind != "forbidden" or not text:  # of two versions, recall takes the later
                raise
