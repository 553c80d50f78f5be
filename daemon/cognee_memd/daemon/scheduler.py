"""Ends the sessions whose agent has gone, and runs the queued syncs a session at a time."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache

import anyio

from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import Backoff, JobRunner, next_poll
from cognee_memd.base.problems import Problems
from cognee_memd.capture.agents import Liveness, liveness_of
from cognee_memd.daemon.monitors import Clock
from cognee_memd.domain.records import Agent
from cognee_memd.store import sessions, syncs
from cognee_memd.store.database import Store
from cognee_memd.store.sessions import Session
from cognee_memd.store.syncs import Sync


class ExitWatcher:
    def __init__(self, store: Store, problems: Problems, clock: Clock) -> None:
        self._store = store
        self._problems = problems
        self._clock = clock
        self._live: list[Session] = []
        self._writes = store.watch()

    async def run(self) -> None:
        self._writes.notify()
        while True:
            await self.check_once()
            await next_poll()

    async def check_once(self) -> None:
        if self._writes.take():
            self._live = await self._store.read(sessions.live)
        self._clock.check()
        now = time.time()
        ask_once = cache(liveness_of)  # one process may hold many chats
        if over := [session for session in self._live if self._is_over(session, now, ask_once)]:
            await self._store.write(sessions.end_unless_active, over, now)

    def _is_over(
        self, session: Session, now: float, liveness_of: Callable[[Agent], Liveness]
    ) -> bool:
        if session.is_idle(now):
            return True
        if session.agent_pid is None or session.agent_created is None:
            return False
        liveness = liveness_of(Agent(session.agent_pid, session.agent_created))
        if liveness == "replaced":
            message = (
                f"pid {session.agent_pid} was the agent of session {session.name[:8]} and is now"
                " another program, which was left alone; the session was ended"
            )
            self._problems.report_briefly("reused-pid", message)
        return liveness != "running"


log = logging.getLogger(__name__)

MAX_SERVER_SYNCS = 4
FIRST_RETRY_SECONDS = 5.0
LAST_RETRY_SECONDS = 6 * 3600.0  # a sync that keeps failing may spend tokens each time


@dataclass
class Outcome:
    session: int
    known: anyio.Event = field(default_factory=anyio.Event)
    error: str = ""


class Scheduler(JobRunner[int, list[Sync]]):
    """A job is a session, and one attempt serves all the syncs that it has queued."""

    def __init__(self, store: Store, move: Callable[[int], Awaitable[None]]) -> None:
        super().__init__(store.watch(*syncs.QUEUED))
        self._store = store
        self._move = move
        self._newly_queued = store.watch(*syncs.QUEUED)
        self._server_slots = anyio.Semaphore(MAX_SERVER_SYNCS)
        self._awaited: dict[int, Outcome] = {}

    async def sync_now(self, session: int) -> None:
        """Queue a manual sync and wait for it. If it fails, it stays queued."""
        sync = await self._store.write(syncs.queue, session, "manual", time.time())
        outcome = self._awaited[sync] = Outcome(session)
        try:
            await outcome.known.wait()
        finally:
            del self._awaited[sync]
        if outcome.error:
            raise UserError(f"{outcome.error}; the sync stays queued")

    async def _due(self) -> dict[int, list[Sync]]:
        if self._newly_queued.take():  # as at an exit: the moment to try the failed ones again
            self.retry_now()
        by_session: dict[int, list[Sync]] = {}
        for sync in await self._store.read(syncs.due):
            by_session.setdefault(sync.session, []).append(sync)
        return by_session

    async def _attempt(self, job: int, work: list[Sync]) -> None:
        try:
            async with self._server_slots if work[0].server else nullcontext():
                await self._move(job)
            await self._store.write(syncs.finish, work, time.time())
        except Exception as error:
            expected = isinstance(error, UserError)
            cause = str(error) if expected else f"unexpected {type(error).__name__}; see the log"
            log.warning("sync of %s failed: %s", work[0].session_name, cause)
            try:
                await self._store.write(syncs.fail, work, cause)
            finally:
                self._tell(job, work, cause)
            raise
        for sync in work:
            log.info("%s sync of %s done", sync.trigger, sync.session_name)
        self._tell(job, work, "")

    def _tell(self, session: int, attempted: list[Sync], error: str) -> None:
        for seq, outcome in self._awaited.items():
            if any(sync.seq == seq for sync in attempted):
                outcome.error = error
                outcome.known.set()
            elif outcome.session == session:  # asked for meanwhile: it must not wait out a pause
                self._newly_queued.notify()

    def _back_off(
        self, job: int, work: list[Sync], error: Exception, earlier_failures: int
    ) -> Backoff:
        failures = max(earlier_failures, work[0].attempts)  # the stored count outlives a restart
        backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, failures)
        backoff.fail()
        return backoff
