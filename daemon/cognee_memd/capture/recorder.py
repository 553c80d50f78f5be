"""Stores records, and holds on to them for as long as the database cannot."""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import anyio
import msgspec
from msgspec.structs import replace

from cognee_memd.base.problems import Problems
from cognee_memd.base.state import StateFolder
from cognee_memd.capture import scrub, spool
from cognee_memd.domain.records import Record
from cognee_memd.store import captures
from cognee_memd.store.captures import Stored
from cognee_memd.store.database import Store
from cognee_memd.store.schema import StoreUnavailable

log = logging.getLogger(__name__)

DRAIN_BATCH = 64
DRAIN_PASSES = 3  # each takes what came during the one before
MAX_HELD_IN_MEMORY = 10_000


class Recorder:
    def __init__(
        self,
        store: Store,
        state: StateFolder,
        problems: Problems,
        on_stored: Callable[[], None],
        on_drained: Callable[[], None],
    ) -> None:
        self._store = store
        self._state = state
        self._problems = problems
        self._on_stored = on_stored
        self._on_drained = on_drained
        self._held: deque[Record] = deque(maxlen=MAX_HELD_IN_MEMORY)
        self._pushed_out = 0
        self._draining = anyio.Lock()
        self.behind = True  # the spool may hold something
        self._queueing = False  # a write has failed, and later records must not overtake it

    @property
    def held(self) -> int:
        return len(self._held)

    async def record(self, record: Record, patience: float | None = None) -> Stored | None:
        """Return None when the record has to wait.

        A write that outlasts `patience` stays in the writer's queue, so nothing overtakes it. The
        spool's copy is in case the daemon dies first.
        """
        if not self._queueing:
            try:
                with anyio.move_on_after(patience):
                    return await self._write(record)
            except StoreUnavailable:
                self._queueing = True
        self.behind = True
        if len(self._held) == MAX_HELD_IN_MEMORY:
            self._pushed_out += 1
            message = f"{self._pushed_out:,} event(s) were lost while no disk would take them"
            self._problems.report(
                "events-lost",
                message,
                "free some disk space; after that, `cognee-memd stop` clears this",
            )
        self._held.append(record)
        self._spool_held()
        return None

    def close(self) -> None:
        self._spool_held()
        if self._held:
            log.error("%d event(s) are lost: no disk would take them", len(self._held))

    async def drain(self) -> None:
        async with self._draining:
            try:
                for _ in range(DRAIN_PASSES):
                    self.behind = False
                    await self._store_waiting()
                    if not self.behind:
                        break
                self._queueing = False
                spool.tidy(self._state)
                self._problems.clear("spool")
                self._on_drained()
            except* StoreUnavailable:
                self.behind = True
                self._spool_held()
            except* OSError as errors:
                # The database is sound, so new records need not wait for the spool.
                self.behind, self._queueing = True, False
                message = f"cannot empty the spool: {errors.exceptions[0]}"
                self._problems.report("spool", message, "check that file's owner and permissions")

    async def _store_waiting(self) -> None:
        paths = await anyio.to_thread.run_sync(spool.waiting, self._state)
        for start in range(0, len(paths), DRAIN_BATCH):
            # Tasks start in order, so their writes queue in order and share a commit.
            async with anyio.create_task_group() as batch:
                for path in paths[start : start + DRAIN_BATCH]:
                    batch.start_soon(self._drain_file, path)
        for record in list(self._held):
            await self._write(record)
            with suppress(ValueError):  # it was spooled meanwhile
                self._held.remove(record)

    async def _write(self, record: Record) -> Stored:
        stored = await self._store.write(captures.store_record, record)
        self._on_stored()
        return stored

    async def _drain_file(self, path: Path) -> None:
        try:
            if (record := spool.read(path)) is None:
                return
            await self._write(replace(record, event=scrub.masked(record.event)))
        except (msgspec.DecodeError, IsADirectoryError, PermissionError) as error:
            log.error("cannot read %s: %s", path.name, error)
            spool.set_aside(path)
        except (StoreUnavailable, OSError):
            raise
        except Exception:
            log.exception("cannot store %s", path.name)
            spool.set_aside(path)
        else:
            await anyio.Path(path).unlink()

    def _spool_held(self) -> None:
        try:
            while self._held:
                spool.put(self._state, self._held[0])
                self._held.popleft()
        except OSError as error:
            trouble = self._state.unwritable(error)
            message = f"{trouble.cause}, so the last {MAX_HELD_IN_MEMORY:,} events wait in memory"
            self._problems.report("spool", message, trouble.fix)
