"""Works off the outbox in the background: one worker for each chore, server, key and dataset."""

import logging
import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import anyio

from cognee_memd.cognee.api.failures import OUTAGES, ServerFailure
from cognee_memd.cognee.troubles import Troubles
from cognee_memd.store import outbox
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Chore, Route
from cognee_memd.store.schema import StoreUnavailable

log = logging.getLogger(__name__)

Job = tuple[Chore, Route]
GATHER_SECONDS = 0.2  # a burst of events costs one look at the queue
FIRST_RETRY_SECONDS = 1
# An improve that fails may have spent tokens, and would again each time.
LAST_RETRY_SECONDS: dict[Chore, int] = {"send": 60, "erase": 300, "improve": 6 * 3600}


@dataclass
class Backoff:
    failures: int = 0
    until: float = 0


class Chores:
    def __init__(
        self,
        store: Store,
        troubles: Troubles,
        prepare: Callable[[], Awaitable[None]],
        do: Callable[[Chore, Route, int | None], Awaitable[None]],
    ) -> None:
        self._store = store
        self._troubles = troubles
        self._prepare = prepare
        self._do = do
        self._changes = store.watch(*outbox.CHANGED)
        self._running: set[Job] = set()
        self._backoffs: dict[Job, Backoff] = {}
        self.finished_one = anyio.Event()

    def wake(self) -> None:
        self._changes.notify()

    def retry_now(self) -> None:
        for backoff in self._backoffs.values():
            backoff.until = 0
        self.wake()

    async def run(self) -> None:
        async with anyio.create_task_group() as workers:
            while True:
                self._changes.take()
                busy = set(self._running)  # before the read, or a job could be seen done and due
                try:
                    await self._prepare()
                    due = await self._store.read(outbox.chores)
                except StoreUnavailable:  # the store has reported it
                    await anyio.sleep(LAST_RETRY_SECONDS["send"])
                    continue
                self._forget_failures(due)
                now = anyio.current_time()
                for job, sessions in due.items():
                    if job not in busy and self._backoffs.get(job, Backoff()).until <= now:
                        self._running.add(job)
                        workers.start_soon(self._work, job, sessions)
                waits = (b.until - now for b in self._backoffs.values() if b.until > now)
                with anyio.move_on_after(min(waits, default=math.inf)):
                    await self._changes.wait()
                await anyio.sleep(GATHER_SECONDS)

    def _forget_failures(self, due: Mapping[Job, object]) -> None:
        for job in self._backoffs.keys() - due.keys():
            del self._backoffs[job]
            self._troubles.clear(work_name(*job))

    async def _work(self, job: Job, sessions: list[int]) -> None:
        chore, route = job
        try:
            with self._troubles.watching(route.server, work_name(chore, route)):
                await self._each_session(
                    job, [*sessions, None] if chore == "erase" else [*sessions]
                )
            self._backoffs.pop(job, None)
        except ServerFailure as failure:
            backoff = self._backoffs.setdefault(job, Backoff())
            delay = retry_delay(chore, failure, backoff.failures)
            backoff.failures, backoff.until = backoff.failures + 1, anyio.current_time() + delay
        finally:
            self._running.discard(job)
            self.finished_one.set()
            self.finished_one = anyio.Event()
            self.wake()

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


def retry_delay(chore: Chore, failure: ServerFailure, earlier_failures: int) -> float:
    # Erasing someone else's turn builds the rest of its document into the graph again.
    longest = LAST_RETRY_SECONDS["improve" if failure.kind == "improve_failed" else chore]
    return max(min(FIRST_RETRY_SECONDS << min(earlier_failures, 16), longest), failure.retry_after)


def work_name(chore: str, route: Route) -> str:
    return f"{chore} {route.server} {route.dataset} {route.key}"
