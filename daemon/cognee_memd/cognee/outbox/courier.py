"""Works off the outbox in the background: one job for each action, server, key and dataset.

Of the key that a session is sent with, only a fingerprint reaches the disk.
"""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio

from cognee_memd.base.jobs import Backoff, JobRunner
from cognee_memd.base.problems import Problems
from cognee_memd.cognee.api import failures
from cognee_memd.cognee.api.failures import OUTAGES, ServerFailure
from cognee_memd.cognee.api.links import Links, identity
from cognee_memd.cognee.api.records import Library
from cognee_memd.cognee.outbox.eraser import Eraser
from cognee_memd.cognee.outbox.publisher import Publisher
from cognee_memd.cognee.outbox.sender import Sender
from cognee_memd.settings import Settings
from cognee_memd.store import outbox, servers
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Action, Route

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
            accounts = "", link.account, client.stand_in
            if delivery.account not in accounts or delivery.dataset_id not in datasets:
                blocked.append(delivery.session)
        return blocked


log = logging.getLogger(__name__)

Job = tuple[Action, Route]
FORGET_SECONDS = 20
FIRST_RETRY_SECONDS = 1
# An improve that fails may have spent tokens, and would again each time.
LAST_RETRY_SECONDS: dict[Action, int] = {
    "send": 60,
    "erase": 300,
    "improve": 6 * 3600,
    "share": 300,
}


class Courier(JobRunner[Job, list[int]]):
    gather_seconds = 0.2

    def __init__(
        self, store: Store, problems: Problems, links: Links, keyring: Keyring, library: Library
    ) -> None:
        super().__init__(store.watch(*outbox.CHANGED))
        self._store = store
        self._problems = problems
        self._links = links
        self._keyring = keyring
        self._sender = Sender(store, links)
        self._eraser = Eraser(store, links, self._sender, library)
        self._publisher = Publisher(store, self._sender, library)

    def note_key(self, session: int | None, settings: Settings) -> None:
        """Keys never reach the store, so it cannot give notice of them."""
        if self._keyring.note(session, settings):
            self.retry_now()
        elif self._keyring.has_unsaved:
            self._changes.notify()

    def note_spool_drained(self) -> None:
        self._keyring.spool_drained = True
        self._changes.notify()

    async def sync(self, session: int) -> None:
        await self._keyring.save()
        await self._store.write(outbox.register, [session])
        route = (await self._sender.delivery(session)).route
        with failures.watching(self._problems, route.server, f"sync {session}"):
            async with self._using(route):
                await self._sender.improve(session)

    async def await_deletions(self, ids: set[str]) -> list[str]:
        """Return, in words, those that have failed or are taking long, and what had to stay."""
        self._problems.clear_if(
            lambda each: bool(each.server) and each.subject.startswith("erase ")
        )
        self.retry_now()
        until = anyio.current_time() + FORGET_SECONDS
        while True:
            progress = self.next_finish
            owed = [d for d in await self._store.read(servers.deletions) if d.id in ids]
            causes = {each.subject: each.problem.message for each in self._problems.reports()}
            why = [causes.get(work_name("erase", deletion.route)) for deletion in owed]
            if all(why) or anyio.current_time() >= until:
                remains = [line for id in ids for line in self._eraser.remains.pop(id, [])]
                return list(dict.fromkeys(remains)) + [
                    f"{deletion.id} is not deleted from {deletion.server} yet"
                    f" ({cause or 'it is under way'}); the daemon keeps at it"
                    for deletion, cause in zip(owed, why, strict=True)
                ]
            with anyio.move_on_after(until - anyio.current_time()):
                await progress.wait()

    async def _due(self) -> dict[Job, list[int]]:
        await self._keyring.save()
        return await self._store.read(outbox.due)

    async def _attempt(self, job: Job, work: list[int]) -> None:
        action, route = job
        with failures.watching(self._problems, route.server, work_name(action, route)):
            await self._each_session(job, [*work, None] if action == "erase" else [*work])
        if action == "send":
            failures.clear(self._problems, write_check(route.server))

    def _back_off(
        self, job: Job, work: list[int], error: Exception, earlier_failures: int
    ) -> Backoff:
        return backoff_after(job[0], error, earlier_failures)

    def _withdrawn(self, job: Job) -> None:
        failures.clear(self._problems, work_name(*job))

    async def _each_session(self, job: Job, sessions: list[int | None]) -> None:
        """A session that is stuck holds up no other."""
        stuck = None
        for session in sessions:
            try:
                await self._do(*job, session)
            except ServerFailure as failure:
                if failure.kind in OUTAGES:
                    raise
                stuck = failure
            except Exception as error:
                log.exception("cannot %s session %s", job[0], session)
                cause = f"cannot {job[0]} a session: unexpected {type(error).__name__}"
                stuck = ServerFailure("server_error", cause, "see the daemon's log")
        if stuck:
            raise stuck

    async def _do(self, action: Action, route: Route, session: int | None) -> None:
        async with self._using(route):
            if session is None:
                await self._eraser.rewrite(route)
            elif action == "erase":
                await self._eraser.rebuild(session)
            elif action == "improve":
                await self._sender.improve(session)
            elif action == "share":
                await self._publisher.publish(session)
            else:
                await self._sender.send(session)

    @asynccontextmanager
    async def _using(self, route: Route) -> AsyncIterator[None]:
        try:
            yield
        except ServerFailure as failure:
            if failure.kind == "wrong_cognee_key":
                await self._store.write(outbox.note_key_refused, route)
            with suppress(ServerFailure):
                self._links.along(route).doubt()
            raise


def backoff_after(action: Action, error: Exception, earlier_failures: int) -> Backoff:
    failure = error if isinstance(error, ServerFailure) else None
    was_built = action == "share" and failure and failure.kind in ("server_error", "refused")
    if was_built or (failure and failure.kind == "improve_failed"):
        action = "improve"  # a lesson, and the rest of an erased turn's document, are built too
    backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS[action], earlier_failures)
    backoff.fail(at_least=failure.retry_after if failure else 0)
    return backoff


def write_check(server: str) -> str:
    """Names the test write of `server check`. A real write that lands overrules its failure."""
    return f"write {server}"


def work_name(action: Action, route: Route) -> str:
    return f"{action} {route.server} {route.dataset} {route.key}"
