"""Records which key each session was captured with. Only a fingerprint reaches the disk."""

import anyio

from cognee_memd.cognee.links import Links, identity
from cognee_memd.settings import Settings
from cognee_memd.store import outbox
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Route

MAX_KNOWN_SESSIONS = 1_000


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
