"""Runs the queued syncs, and retries those that fail. The store decides when one is queued."""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

import anyio

from cognee_memd.base.errors import UserError
from cognee_memd.store import syncs
from cognee_memd.store.database import Store
from cognee_memd.store.syncs import Sync

log = logging.getLogger(__name__)

MAX_SERVER_SYNCS = 4
FIRST_RETRY_SECONDS = 5.0
LAST_RETRY_SECONDS = 6 * 3600.0  # a sync that keeps failing may spend tokens each time


@dataclass
class Outcome:
    known: anyio.Event = field(default_factory=anyio.Event)
    error: str = ""


class Scheduler:
    def __init__(self, store: Store, move: Callable[[int], Awaitable[None]]) -> None:
        self._store = store
        self._move = move
        self._queued = store.watch(*syncs.QUEUED)
        self._changed = anyio.Event()
        self._server_slots = anyio.Semaphore(MAX_SERVER_SYNCS)
        self._retry_at: dict[int, float] = {}
        self._awaited: dict[int, Outcome] = {}
        self.running: set[int] = set()  # sessions

    def retry_now(self) -> None:
        """A sync was queued. An exit is also the moment to try the failed ones again."""
        self._retry_at.clear()
        self._changed.set()

    async def sync_now(self, session: int) -> None:
        """Queue a manual sync and wait for it. If it fails, it stays queued."""
        sync = await self._store.write(syncs.queue, session, "manual", time.time())
        outcome = self._awaited[sync] = Outcome()
        try:
            await outcome.known.wait()
        finally:
            del self._awaited[sync]
        if outcome.error:
            raise UserError(f"{outcome.error}; the sync stays queued")

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._follow_queue)
            while True:
                self._changed = anyio.Event()
                for session, due in (await self._ready()).items():
                    self.running.add(session)
                    tasks.start_soon(self._sync_session, session, due)
                now = anyio.current_time()
                soonest = min((at for at in self._retry_at.values() if at > now), default=math.inf)
                with anyio.move_on_after(soonest - now):
                    await self._changed.wait()

    async def _follow_queue(self) -> None:
        while True:
            await self._queued.wait()
            self.retry_now()

    async def _ready(self) -> dict[int, list[Sync]]:
        # Taken before the read: a sync that ends meanwhile would look both idle and due.
        busy = set(self.running)
        ready: dict[int, list[Sync]] = {}
        for sync in await self._store.read(syncs.due):
            waiting = self._retry_at.get(sync.session, 0) > anyio.current_time()
            if sync.session not in busy and not waiting:
                ready.setdefault(sync.session, []).append(sync)
        return ready

    async def _sync_session(self, session: int, due: list[Sync]) -> None:
        """One run serves all that the session has queued."""
        error = "the daemon could not record the sync"
        try:
            error = await self.sync_once(session, due)
        finally:
            self._retry_at.pop(session, None)
            if error:
                delay = FIRST_RETRY_SECONDS * 2 ** min(due[0].attempts, 16)
                self._retry_at[session] = anyio.current_time() + min(delay, LAST_RETRY_SECONDS)
            for sync in due:
                if outcome := self._awaited.get(sync.seq):
                    outcome.error = error
                    outcome.known.set()
            self.running.discard(session)
            self._changed.set()

    async def sync_once(self, session: int, due: list[Sync]) -> str:
        """Return why it failed, or ''."""
        try:
            async with self._server_slots if due[0].server else nullcontext():
                await self._move(session)
        except Exception as error:
            expected = isinstance(error, UserError)
            cause = str(error) if expected else f"unexpected {type(error).__name__}; see the log"
            log.warning("sync of %s failed: %s", due[0].session_name, cause, exc_info=not expected)
            await self._store.write(syncs.fail, due, cause)
            return cause
        await self._store.write(syncs.finish, due, time.time())
        for sync in due:
            log.info("%s sync of %s done", sync.trigger, sync.session_name)
        return ""
