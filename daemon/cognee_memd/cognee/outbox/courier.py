"""Works off the outbox in the background: one job for each action, server, key and dataset."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio

from cognee_memd.base.jobs import Backoff, JobRunner
from cognee_memd.base.problems import Problems
from cognee_memd.cognee.api import failures
from cognee_memd.cognee.api.documents import Library
from cognee_memd.cognee.api.failures import OUTAGES, ServerFailure
from cognee_memd.cognee.api.links import Links
from cognee_memd.cognee.outbox.eraser import Eraser
from cognee_memd.cognee.outbox.keyring import Keyring
from cognee_memd.cognee.outbox.sender import Sender
from cognee_memd.settings import Settings
from cognee_memd.store import outbox, servers
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Action, Route

log = logging.getLogger(__name__)

Job = tuple[Action, Route]
FORGET_SECONDS = 20
FIRST_RETRY_SECONDS = 1
# An improve that fails may have spent tokens, and would again each time.
LAST_RETRY_SECONDS: dict[Action, int] = {"send": 60, "erase": 300, "improve": 6 * 3600}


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
    if failure and failure.kind == "improve_failed":
        action = "improve"  # erasing someone else's turn builds the rest of its document again
    backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS[action], earlier_failures)
    backoff.fail(at_least=failure.retry_after if failure else 0)
    return backoff


def write_check(server: str) -> str:
    """Names the test write of `server check`. A real write that lands overrules its failure."""
    return f"write {server}"


def work_name(action: Action, route: Route) -> str:
    return f"{action} {route.server} {route.dataset} {route.key}"
