"""Deletes forgotten turns from a server, with the graph knowledge and lessons made from them.

The server can delete a whole session or a whole document, never one entry.
"""

import uuid
from typing import TYPE_CHECKING

from cognee_memd.cognee.api import records, replies
from cognee_memd.cognee.api.links import Links
from cognee_memd.cognee.api.records import DOCUMENT_ID, LESSONS_TAG, Library
from cognee_memd.cognee.api.replies import Dataset
from cognee_memd.cognee.outbox.sender import Sender
from cognee_memd.store import outbox, servers, sharing
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Route
from cognee_memd.store.servers import Deletion

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client


class Eraser:
    def __init__(self, store: Store, links: Links, sender: Sender, library: Library) -> None:
        self._store = store
        self._links = links
        self._sender = sender
        self._library = library
        self.remains: dict[str, list[str]] = {}  # by id: what its server had no way to delete

    async def rebuild(self, session: int) -> None:
        """Delete all of one of our sessions, and queue the turns that remain."""
        locks = self._sender.locks(session)
        async with locks.improving, locks.sending:
            owed = [d for d in await self._store.read(servers.deletions) if d.session == session]
            target = await self._sender.target(session)
            client, names = target.client, {target.delivery.remote}
            if await self._library.made_from(client, target.dataset, names):
                await require_delete_permission(client, target.dataset)
            ids = {deletion.id for deletion in owed}
            await delete_lessons(client, target.dataset, ids)
            await self._store.write(sharing.note_erased, target.delivery.dataset, sorted(ids))
            # This also waits for an improve that outlived its caller, so list again after it.
            await self._sender.empty_cache(target)
            documents = await self._library.made_from(client, target.dataset, names)
            held: set[tuple[str, bool]] = set()
            for document in documents:
                text = await self._library.text(client, target.dataset, document.id)
                held |= {(record.id, record.is_step) for record in records.records_in(text)}
            await self._store.write(outbox.start_over, session, bool(documents), held)
            for document in documents:
                await client.delete_document(target.dataset, document.id)
            await client.clear_history()
            await self._finish(client, owed)

    async def rewrite(self, route: Route) -> None:
        """Take turns that this machine did not send out of the documents that hold them."""
        pending = await self._store.read(servers.deletions)
        owed = [d for d in pending if d.session is None and d.route == route]
        if not owed:
            return
        link = self._links.along(route)
        client = await link.connect()
        if dataset := await link.dataset(client, route.dataset):
            await self._rewrite(client, dataset, {deletion.id for deletion in owed})
        await self._finish(client, owed)

    async def _finish(self, client: "Client", owed: list[Deletion]) -> None:
        lacking = [ability for ability in replies.SINCE if ability in client.lacks]
        if remains := [f"{client.url} {replies.WITHOUT[ability]}" for ability in lacking]:
            self.remains |= {deletion.id: remains for deletion in owed}
        await self._store.write(servers.finish_deletions, owed)
        self._library.clear()

    async def _rewrite(self, client: "Client", dataset: Dataset, ids: set[str]) -> None:
        if await delete_lessons(client, dataset, ids):
            await client.clear_history()
        documents = await client.documents(dataset)
        holders = await self._library.holders(client, dataset, documents, ids)
        if not holders:
            return
        await require_delete_permission(client, dataset)
        turn_holders = [d for d, _ in holders if DOCUMENT_ID + d.id not in ids]
        sessions = {await self._library.session_of(client, dataset, d) for d in turn_holders} - {""}
        # The holders go last: they are how an interrupted run finds the rest again.
        for session in sessions:
            await client.delete_session(session)  # takes effect for its owner only
        for document in await self._library.made_from(client, dataset, sessions):
            if LESSONS_TAG in document.tags:
                await client.delete_document(dataset, document.id)
        await client.clear_history()
        for document, text in holders:
            if DOCUMENT_ID + document.id not in ids and (kept := records.without(text, ids)):
                await client.add_document(dataset, kept, document.tags)
            await client.delete_document(dataset, document.id)


async def delete_lessons(client: "Client", dataset: Dataset, ids: set[str]) -> bool:
    """Return whether there were any."""
    documents = records.lessons_of(await client.documents(dataset), ids)
    for document in documents:
        await client.delete_document(dataset, document.id)
    return bool(documents)


async def require_delete_permission(client: "Client", dataset: Dataset) -> None:
    """Find out before anything is taken apart, by deleting a document that does not exist."""
    await client.delete_document(dataset, str(uuid.uuid4()))
