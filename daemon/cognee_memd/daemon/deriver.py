"""Derives the turns that the store has queued, off the writer's thread."""

import logging
import time
from contextlib import suppress
from sqlite3 import Connection

import anyio

from cognee_memd.daemon.backlog import Backlog
from cognee_memd.episodes import derivation
from cognee_memd.episodes.derivation import Derived
from cognee_memd.store import derivations, episodes, turns
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Job, Urgency
from cognee_memd.store.schema import StoreUnavailable

log = logging.getLogger(__name__)

LATE_SECONDS = 2.0  # a closed turn's late steps gather for so long, unless a reader asks
QUIET_SECONDS = 0.25
LONG_TURN_STEPS = 40  # deriving more would hold the interpreter for as long as several hooks take
PATIENCE_SECONDS = 5.0
RETRY_SECONDS = 2.0
MAX_REST_SECONDS = 0.05


class Deriver:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._work = store.watch(*derivations.QUEUED)
        self._late_steps = store.watch(*derivations.QUEUED_LATE)
        self._late_due = True  # the last daemon may have left some
        self._waiters: dict[anyio.Event, Urgency] = {}
        self._idle = False  # nothing is queued, but perhaps for late steps or for the workers
        self._last_turn = 0
        self.backlog = Backlog(store, self._work)

    async def caught_up(
        self, patience: float = PATIENCE_SECONDS, urgency: Urgency = Urgency.LATE, but_for: int = 0
    ) -> bool:
        """Wait so many seconds for the turns that are at least so urgent. False if some remain.

        Those of the session `but_for` are no cause to wait.
        """
        if self._idle and urgency > Urgency.LATE:
            return True
        if not await self._store.read(derivations.any_waits, urgency, but_for):
            return True
        done = anyio.Event()
        self._waiters[done] = urgency
        self._work.notify()
        try:
            with anyio.move_on_after(patience):
                await done.wait()
        finally:
            del self._waiters[done]
        return done.is_set()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._gather_late_steps)
            tasks.start_soon(self.backlog.workers.run)
            while True:
                with suppress(StoreUnavailable):  # the store has reported it
                    await self._work_through()
                # A reader ends this pause, so nobody waits it out once the store is back.
                with anyio.move_on_after(RETRY_SECONDS):
                    await self._work.wait()

    async def _work_through(self) -> None:
        while await self._store.write(derivations.queue_outdated):
            pass
        while True:
            self._work.take()
            job = await self._next_job()
            if job and await self._may_go_on(job):
                await self._until_quiet()
                job = await self._next_job()
            if job is None or await self._is_left_to_workers(job):
                self._idle = not self._work.take()
                if self._idle:
                    await self._work.wait()
                self._idle = False
            elif not (job.urgency == Urgency.IMPORTED and await self._do_imported()):
                await self._do(job)

    async def _may_go_on(self, job: Job) -> bool:
        """Whether to hold it back for late steps. The work slows each, and each undoes the work."""
        if job.urgency != Urgency.FRESH or self._waiters:
            return False
        is_again, self._last_turn = job.turn == self._last_turn, job.turn
        return is_again or await self._store.read(turns.count_steps, job.turn) > LONG_TURN_STEPS

    async def _until_quiet(self) -> None:
        """Or until a reader asks."""
        with anyio.move_on_after(LATE_SECONDS):
            while not self._waiters:
                with anyio.move_on_after(QUIET_SECONDS) as quiet:
                    await self._work.wait()
                if quiet.cancelled_caught:
                    return

    async def _is_left_to_workers(self, job: Job) -> bool:
        """Not if somebody waits for it: on a busy machine, workers get little time."""
        if job.urgency > Urgency.IMPORTED:
            return False
        await self.backlog.share_if_long()
        is_awaited = any(wanted <= job.urgency for wanted in self._waiters.values())
        return self.backlog.workers.at_work and not is_awaited

    async def _gather_late_steps(self) -> None:
        while True:
            await self._late_steps.wait()
            await anyio.sleep(LATE_SECONDS)
            self._late_due = True
            self._work.notify()

    async def _next_job(self) -> Job | None:
        # Taken before the read, which may miss the turn that a later waiter is waiting for.
        waiters = {done: wanted for done, wanted in self._waiters.items() if not done.is_set()}
        late_due = self._late_due
        with_late = late_due or any(wanted <= Urgency.LATE for wanted in waiters.values())
        job = await self._store.read(derivations.next_job, with_late)
        urgency = job.urgency if job else 0
        if late_due and urgency < Urgency.LATE:
            self._late_due = False
        for done, wanted in waiters.items():
            if urgency < wanted:
                done.set()
        return job

    async def _do_imported(self) -> bool:
        """Many turns share one read and one commit. False if the next must be taken alone."""
        try:
            return await self.backlog.do_imported()
        except StoreUnavailable:
            raise
        except Exception:  # it is logged when the turn that caused it is taken alone
            return False

    async def _do(self, job: Job) -> None:
        began = time.monotonic()
        try:
            if derived := await self._store.read(derive, job.turn):
                await self._store.write(derivations.save, job, derived)
            else:
                await self._store.write(derivations.save_failure, job, None)
        except StoreUnavailable:
            raise
        except Exception:
            log.exception("cannot derive turn %d", job.turn)
            terms = await self._store.read(terms_alone, job.turn)
            await self._store.write(derivations.save_failure, job, terms)
        if job.urgency == Urgency.BACKLOG:
            # Hooks share the interpreter with us. New work ends the rest.
            with anyio.move_on_after(min(time.monotonic() - began, MAX_REST_SECONDS)):
                await self._work.wait()


def derive(db: Connection, turn: int) -> Derived | None:
    source = turns.source(db, turn)
    return source and derivation.derive(source, episodes.recent(db, source.turn))


def terms_alone(db: Connection, turn: int) -> list[int] | None:
    with suppress(Exception):  # the fault that is already logged may lie here
        source = turns.source(db, turn)
        return source and derivation.terms_of(source)
    return None
