"""Derives imported and outdated turns in batches: in workers, and in the daemon."""

from collections.abc import Awaitable, Callable, Sequence
from sqlite3 import Connection

import anyio
from anyio import to_thread

from cognee_memd.base.jobs import Changes
from cognee_memd.base.workers import Worker, Workers
from cognee_memd.episodes.derivation import Derived, Source, derive_each
from cognee_memd.store import derivations, turns
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Job, Made, Urgency

MANY_TURNS = 300  # fewer are not worth starting a process for
NICENESS = 10  # ahead of the workers that embed: keywords come first
WORKER_TURNS = 24
OWN_TURNS = 8  # few, since a turn that has just closed waits for them


class Backlog:
    def __init__(self, store: Store, workers_gone: Changes) -> None:
        self._store = store
        self.workers = Workers(self._lend, NICENESS, store.path.parent, workers_gone)
        # A turn that is saved before those that it follows has to be derived again.
        self._taken: list[int] = []  # so a session is in one batch at a time
        self._taking = anyio.Lock()

    async def share_if_long(self) -> None:
        if not self.workers.at_work and await self._store.read(
            derivations.more_wait_than, MANY_TURNS, Urgency.BACKLOG
        ):
            self.workers.start()

    async def do_imported(self) -> bool:
        """Derive some in this process. False if every session that waits is with a worker."""
        return await self._do(
            Urgency.IMPORTED, OWN_TURNS, lambda sources: to_thread.run_sync(derive_each, sources)
        )

    async def _lend(self, worker: Worker) -> bool:
        for urgency in (Urgency.IMPORTED, Urgency.BACKLOG):
            if await self._do(urgency, WORKER_TURNS, lambda each: worker.call(derive_each, each)):
                return True
        return False

    async def _do(
        self,
        urgency: Urgency,
        limit: int,
        derive: Callable[[list[Source]], Awaitable[list[Derived]]],
    ) -> bool:
        async with self._taking:
            batch = await self._store.read(next_sources, urgency, limit, list(self._taken))
            sessions = {job.session for job in batch}
            self._taken += sessions
        if not batch:
            return False
        try:
            derived = zip(batch.items(), await derive(list(batch.values())), strict=True)
            unsaved: Sequence[Made] = [Made(job, of.turn, each) for (job, of), each in derived]
            while unsaved:
                unsaved = await self._store.write(derivations.save_some, unsaved)
        finally:
            self._taken = [each for each in self._taken if each not in sessions]
        return True


def next_sources(
    db: Connection, urgency: Urgency, limit: int, skip: Sequence[int]
) -> dict[Job, Source]:
    jobs = derivations.next_jobs(db, urgency, limit, skip)
    return {job: source for job in jobs if (source := turns.source(db, job.turn))}
