"""Moves one session to its server: entries to the session cache, then the cache to the graph."""

import logging
import secrets
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import anyio

from cognee_memd.cognee.api import records
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.api.links import Link, Links
from cognee_memd.cognee.api.replies import Dataset
from cognee_memd.store import outbox, projects, servers
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Delivery
from cognee_memd.store.servers import Outgoing

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client

log = logging.getLogger(__name__)

BATCH = 25  # then the next session has its turn
MAX_TRIES = 3  # of one entry, on a server that takes others


@dataclass(eq=False)
class Locks:
    """Take `improving` first. An improve is long, and writes go on meanwhile."""

    improving: anyio.Lock = field(default_factory=anyio.Lock)
    sending: anyio.Lock = field(default_factory=anyio.Lock)


@dataclass
class Target:
    link: Link
    client: "Client"
    dataset: Dataset
    delivery: Delivery


class Sender:
    def __init__(self, store: Store, links: Links) -> None:
        self._store = store
        self._links = links
        self._locks: WeakValueDictionary[int, Locks] = WeakValueDictionary()
        self._settled: set[int] = set()  # sessions whose last write is known to have been answered

    def locks(self, session: int) -> Locks:
        return self._locks.setdefault(session, Locks())

    async def target(self, session: int) -> Target:
        """Connect, as the user and to the dataset that the session first went to."""
        delivery = await self.delivery(session)
        link = self._links.along(delivery.route)
        client = await link.connect()
        account = link.account or await client.user()
        if not delivery.account:
            dataset = await link.dataset_to_write(client, delivery.dataset)
            await self._store.write(outbox.bind, session, account, dataset.id)
        elif delivery.account in (account, client.stand_in):
            dataset = Dataset(delivery.dataset_id, delivery.dataset)
        else:
            cause = f"writes for {link.url} were captured for another of its users than today's key"
            raise ServerFailure("other_user", cause)
        return Target(link, client, dataset, delivery)

    async def send(self, session: int, limit: int = BATCH) -> None:
        locks = self.locks(session)
        async with locks.sending:
            await self._send(await self.target(session), limit)

    async def improve(self, session: int) -> None:
        locks = self.locks(session)
        async with locks.improving:
            async with locks.sending:
                delivery = await self.delivery(session)
                unsent = await self._store.read(outbox.count_unsent, session)
                if unsent or delivery.stale or delivery.sent > delivery.improved:
                    target = await self.target(session)
                    await self._fill_cache(target)
                    delivery = await self.delivery(session)
            if delivery.sent > delivery.improved and delivery.cached:
                async with target.link.improving():
                    await target.client.improve(target.dataset, delivery.remote)
            await self._store.write(outbox.note_improved, session, delivery.sent)

    async def empty_cache(self, target: Target) -> None:
        """Where the server cannot, the old cache is left to expire, and is never built again."""
        delivery = target.delivery
        if not await target.client.delete_session(delivery.remote):
            delivery.remote = await self._store.write(outbox.rename, delivery.session)

    async def _fill_cache(self, target: Target) -> None:
        """The cache expires, and an improve of what is left of it would report success."""
        session = target.delivery.session
        for _ in range(2):
            await self._send(target)
            target.delivery = await self.delivery(session)
            if (await target.client.session(target.delivery.remote)).size == target.delivery.cached:
                return
            log.info("%s lost part of a session from its cache; sending it again", target.link.url)
            await self._store.write(outbox.set_stale, session)
            target.delivery.stale = True
        raise ServerFailure("server_error", f"{target.link.url} does not keep what it is sent")

    async def _send(self, target: Target, limit: int | None = None) -> None:
        """Without a limit, send all that is queued now."""
        session = target.delivery.session
        if target.delivery.stale:
            await self.empty_cache(target)
            await self._store.write(outbox.rewind, session)
            self._settled.add(session)
        # One at a time: the entry next in line is then the only one that can be in doubt.
        for _ in range(limit or await self._store.read(outbox.count_unsent, session)):
            outgoing = await self._store.read(servers.next_outgoing, session)
            if outgoing is None:
                return
            in_doubt = session not in self._settled
            self._settled.discard(session)
            landed = in_doubt and await self._landed(target, outgoing)
            refusal = "" if landed else await self._write(target, outgoing)
            await self._store.write(outbox.advance, session, outgoing.seq, refusal)
            self._settled.add(session)

    async def _write(self, target: Target, outgoing: Outgoing) -> str:
        """Return why the entry must be set aside, or ''. Raise if the fault is the server's."""
        short = False
        repository = await self._store.read(projects.traits_of, outgoing.turn.project)
        for _ in range(MAX_TRIES):
            entry = records.entry(
                outgoing.turn, outgoing.step, marker(outgoing), short, outgoing.marks, repository
            )
            try:
                remote = target.delivery.remote
                await target.client.write(target.dataset, remote, entry | {"node_set": [remote]})
                return ""
            except ServerFailure as failure:
                refusal = failure.cause
                if failure.kind == "too_large" and not short:
                    short = True
                elif failure.kind in ("refused", "too_large"):
                    break
                elif failure.kind != "server_error":
                    raise
                elif await self._landed(target, outgoing):
                    return ""
                else:
                    # The fault can be the entry's or the server's. A harmless entry tells which.
                    await prove_write(target.client, target.dataset, entry["type"])
        log.warning("an entry of turn %s is set aside: %s", outgoing.turn.id, refusal)
        return refusal

    async def _landed(self, target: Target, outgoing: Outgoing) -> bool:
        return (await target.client.session(target.delivery.remote)).holds(marker(outgoing))

    async def delivery(self, session: int) -> Delivery:
        delivery = await self._store.read(outbox.delivery, session)
        assert delivery, "a delivery is never deleted"
        return delivery


async def prove_write(client: "Client", dataset: Dataset, entry_type: str = "trace") -> None:
    """Write to a scratch session and read it back. A trace costs no model call."""
    scratch = f"probe-{secrets.token_hex(8)}"
    entry = {"question": "probe", "answer": "probe", "origin_function": "probe"}
    await client.write(dataset, scratch, entry | {"type": entry_type})
    kept = (await client.session(scratch)).size
    await client.delete_session(scratch)
    if not kept:
        raise ServerFailure("server_error", f"{client.url} does not keep what it is sent")


def marker(outgoing: Outgoing) -> str:
    return f"memd-entry-{outgoing.seq}"
