"""Whether a daemon that started on demand is still needed."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from sqlite3 import Connection
from typing import Any

import anyio
import psutil

from cognee_memd.capture.scrub import LIVE_CHATS
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.rpc.server import Method
from cognee_memd.store import derivations, outbox, reader, sessions, syncs
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.schema import StoreUnavailable


class Idleness:
    """Use is a request or a write, such as a batch of vectors. A silent connection is none."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._writes = daemon.store.watch()
        self._under_way = 0
        self._used = anyio.current_time()

    def counting(self, methods: Mapping[str, Method]) -> dict[str, Method]:
        return {
            name: method._replace(run=partial(self._count, method))
            for name, method in methods.items()
        }

    async def _count(self, method: Method, params: Any) -> Any:
        self._under_way += 1
        try:
            return await method.run(params)
        finally:
            self._under_way -= 1
            self._used = anyio.current_time()

    async def is_long(self) -> bool:
        if self._is_quiet() and await self._has_work():
            self._used = anyio.current_time()  # so the store is asked once a period
        return self._is_quiet()

    def _is_quiet(self) -> bool:
        if self._writes.take() or self._under_way:
            self._used = anyio.current_time()
        limit = self._daemon.launches.default().daemon_idle_seconds
        return 0 < limit <= anyio.current_time() - self._used

    async def _has_work(self) -> bool:
        daemon = self._daemon
        if LIVE_CHATS.is_still_needed():  # the next daemon would store what this one keeps hidden
            return True
        # A child is a download, an indexer, a reader or the local server, and each ends by itself.
        if daemon.recorder.behind or daemon.state.is_kept_awake() or psutil.Process().children():
            return True
        with suppress(StoreUnavailable):  # then staying would not get its queues done either
            return await daemon.store.read(is_anything_due) or await self._is_embedding()
        return False

    async def _is_embedding(self) -> bool:
        """It writes nothing while the model loads. A turn that failed waits for the next start."""
        if any(problem.code == "embedding" for problem in self._daemon.problems.current()):
            return False
        progress = await self._daemon.ranker.progress()
        return progress.state == "ready" and progress.waiting > 0


def is_anything_due(db: Connection) -> bool:
    """Also what waits out a failure: only this daemon may know the key that it is sent with."""
    watched = any(session.agent_pid or session.idle_limit for session in sessions.live(db))
    deriving = derivations.any_waits(db, Urgency.BACKLOG)
    return bool(watched or deriving or syncs.due(db) or reader.due(db) or outbox.due(db))
