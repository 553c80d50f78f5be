"""Which key each queued session is sent with. Only a fingerprint reaches the disk."""

import anyio

from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.api.links import Links, identity
from cognee_memd.settings import Settings
from cognee_memd.store import outbox, servers
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Route

MAX_KNOWN_SESSIONS = 1_000
KEY_FAULTS = ("key_unknown", "wrong_cognee_key")


class Keyring:
    def __init__(self, store: Store, links: Links) -> None:
        self._store = store
        self._links = links
        self._seen: set[tuple[str, str]] = set()
        self._known: dict[int, Route] = {}
        self._unsaved: dict[int, Route] = {}
        self._new_keys: list[Route] = []
        self._saving = anyio.Lock()
        self.spool_drained = True  # its sessions come with no launch, and so with the file's key

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    def expect(self, settings: Settings) -> None:
        """A key that was there from the start is no one's correction."""
        self._seen.add(identity(settings))

    def note(self, session: int | None, settings: Settings) -> bool:
        """Return whether the key is a new one."""
        route = self._links.route(settings)
        if session is not None and self._known.get(session) != route:
            if len(self._known) >= MAX_KNOWN_SESSIONS:
                self._known.clear()
            self._known[session] = self._unsaved[session] = route
        if identity(settings) in self._seen:
            return False
        self._seen.add(identity(settings))
        self._new_keys.append(route)
        return True

    async def save(self) -> None:
        async with self._saving:
            drained, self.spool_drained = self.spool_drained, False
            # Read first: a session that a launch does vouch for is then among the unsaved.
            keyless = await self._store.read(outbox.unregistered) if drained else []
            while self._unsaved:
                session, route = next(iter(self._unsaved.items()))
                await self._store.write(outbox.assign_key, session, route.server, route.key)
                if self._unsaved[session] == route:
                    del self._unsaved[session]
            while self._new_keys:
                route = self._new_keys.pop(0)
                await self._store.write(outbox.replace_refused_keys, route.server, route.key)
            if keyless:
                await self._store.write(outbox.register, keyless)

    async def take_over(self, settings: Settings) -> None:
        """Give this launch's key to all that waits for its server and cannot go with its own."""
        link, key = self._links.of(settings), self._links.route(settings).key
        if blocked := await self._blocked_sessions(settings.server):
            link.doubt()
            client = await link.connect(wait=False)
            account, datasets = await client.user(), [d.id for d in await client.datasets()]
            for session in blocked:
                await self._store.write(outbox.hand_over, session, key, account, datasets)
        for old in {deletion.route for deletion in await self._store.read(servers.deletions)}:
            if old.server == settings.server and await self._lacks_key(old):
                await self._store.write(servers.rekey_deletions, old, key)

    async def _lacks_key(self, route: Route) -> bool:
        try:
            await (await self._links.along(route).connect(wait=False)).user()
        except ServerFailure as failure:
            return failure.kind in KEY_FAULTS
        return False

    async def _blocked_sessions(self, server: str) -> list[int]:
        await self.save()
        blocked = []
        for delivery in await self._store.read(outbox.unfinished, server):
            try:
                link = self._links.along(delivery.route)
                client = await link.connect(wait=False)
                datasets = ["", *(dataset.id for dataset in await client.datasets())]
            except ServerFailure as failure:
                if failure.kind not in KEY_FAULTS:
                    raise
                blocked.append(delivery.session)
                continue
            if delivery.account not in ("", link.account) or delivery.dataset_id not in datasets:
                blocked.append(delivery.session)
        return blocked
