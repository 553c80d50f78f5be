"""Stores records, and holds on to them for as long as the database cannot."""

import logging
from collections import deque
from collections.abc import Callable
from pathlib import Path

import anyio
import msgspec

from cognee_memd.capture import spool
from cognee_memd.capture.records import Record
from cognee_memd.problems import Problems
from cognee_memd.state import StateFolder
from cognee_memd.store import captures
from cognee_memd.store.captures import Stored
from cognee_memd.store.database import Store
from cognee_memd.store.schema import StoreUnavailable

log = logging.getLogger(__name__)

DRAIN_BATCH = 64
MAX_HELD_IN_MEMORY = 10_000


class Recorder:
    def __init__(
        self,
        store: Store,
        state: StateFolder,
        problems: Problems,
        on_stored: Callable[[Stored], None],
        on_drained: Callable[[], None],
    ) -> None:
        self._store = store
        self._state = state
        self._problems = problems
        self._on_stored = on_stored
        self._on_drained = on_drained
        self._held: deque[Record] = deque(maxlen=MAX_HELD_IN_MEMORY)
        self._draining = anyio.Lock()
        self.behind = True  # the spool may hold something

    @property
    def held(self) -> int:
        return len(self._held)

    async def record(self, record: Record) -> Stored | None:
        """Return None when the record has to wait."""
        try:
            return await self._write(record)
        except StoreUnavailable:
            self.behind = True
            self._held.append(record)
            self._spool_held()
            return None

    async def drain(self) -> None:
        async with self._draining:
            self.behind = False
            try:
                paths = await anyio.to_thread.run_sync(spool.waiting, self._state)
                for start in range(0, len(paths), DRAIN_BATCH):
                    # Tasks start in order, so their writes queue in order and share a commit.
                    async with anyio.create_task_group() as batch:
                        for path in paths[start : start + DRAIN_BATCH]:
                            batch.start_soon(self._drain_file, path)
                while self._held:
                    await self._write(self._held[0])
                    self._held.popleft()
                spool.tidy(self._state)
                self._problems.clear("spool")
                self._on_drained()
            except* (StoreUnavailable, OSError):
                self.behind = True
                self._spool_held()

    async def _write(self, record: Record) -> Stored:
        stored = await self._store.write(captures.store_record, record)
        self._on_stored(stored)
        return stored

    async def _drain_file(self, path: Path) -> None:
        try:
            if record := spool.read(path):
                await self._write(record)
                await anyio.Path(path).unlink()
        except (StoreUnavailable, OSError):
            raise
        except Exception as error:
            unexpected = not isinstance(error, msgspec.DecodeError)
            log.error("cannot store %s: %s", path.name, error, exc_info=unexpected)
            spool.set_aside(path)

    def _spool_held(self) -> None:
        try:
            while self._held:
                spool.put(self._state, self._held[0])
                self._held.popleft()
        except OSError as error:
            trouble = self._state.unwritable(error)
            message = f"{trouble.cause}, so the last {MAX_HELD_IN_MEMORY:,} events wait in memory"
            self._problems.report("spool", message, trouble.fix)
