"""Drains the spool, follows the settings file, and keeps the database small."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from sqlite3 import Row

import anyio
import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from cognee_memd.actions.error_lines import gist
from cognee_memd.base import heap
from cognee_memd.base.jobs import next_poll
from cognee_memd.base.state import StateFolder
from cognee_memd.capture import chats
from cognee_memd.capture.recorder import Recorder
from cognee_memd.settings import Launches
from cognee_memd.store import schema, sessions
from cognee_memd.store.database import Store

log = logging.getLogger(__name__)

POLLS_A_ROUND = 2
WATCH_STEP_MS = 500  # watchfiles wakes this often, even when idle
PRUNE_EVERY_SECONDS = 6 * 3600.0
DAY_SECONDS = 86_400
BOOKKEEPING_DAYS = 30
ROUTINE_CHECK_BYTES = 64 << 20  # a larger database is read whole only by `doctor`


class Upkeep:
    def __init__(
        self,
        store: Store,
        state: StateFolder,
        recorder: Recorder,
        launches: Launches,
    ) -> None:
        self._store = store
        self._state = state
        self._recorder = recorder
        self._launches = launches
        self._writes = store.watch()
        self._prune_at = 0.0
        self._polling = False

    async def watch_files(self, stopping: anyio.Event, on_settings: Callable[[], None]) -> None:
        if not self._polling:
            try:
                await self._watch(stopping, on_settings)
            except* (OSError, WatchfilesRustInternalError) as errors:
                # Editors and bundlers can use up all of a user's inotify instances or watches.
                log.warning("cannot watch the spool, so it is polled: %s", errors.exceptions[0])
                self._polling = True
                await self._recorder.drain()
        if self._polling:
            await self._watch(stopping, on_settings)

    async def _watch(self, stopping: anyio.Event, on_settings: Callable[[], None]) -> None:
        env_file = self._launches.default().env_file
        folders = [folder for folder in (self._state.spool, env_file.parent) if folder.is_dir()]
        async for changes in watchfiles.awatch(
            *folders,
            watch_filter=lambda _, path: path.endswith((".json", env_file.name)),
            recursive=False,
            step=WATCH_STEP_MS,
            debounce=WATCH_STEP_MS,
            rust_timeout=0,
            force_polling=self._polling or None,
            poll_delay_ms=WATCH_STEP_MS,
            stop_event=stopping,  # its thread does not notice cancellation
        ):
            if any(Path(path).name == env_file.name for _, path in changes):
                self._prune_at = 0.0
                on_settings()
            await self._recorder.drain()

    async def run(self) -> None:
        while True:
            self._writes.take()
            await next_poll(POLLS_A_ROUND)
            if self._recorder.behind:
                await self._recorder.drain()
            elif time.monotonic() >= self._prune_at:
                await self._prune()
            elif not self._writes.take() and schema.wal_bytes(self._store.path):
                await self._store.checkpoint()
                await self._store.release_memory()
                heap.trim()

    async def _prune(self) -> None:
        self._prune_at = time.monotonic() + PRUNE_EVERY_SECONDS
        # Anything spooled goes first: its id must still be known.
        await self._recorder.drain()
        now = time.time()
        long_ago = now - BOOKKEEPING_DAYS * DAY_SECONDS
        while await self._store.write(sessions.drop_event_ids, long_ago):
            pass
        await anyio.to_thread.run_sync(chats.drop_older, self._state, long_ago)
        if days := self._launches.default().retention_days:
            before, at = now - days * DAY_SECONDS, 0
            while await self._store.write(sessions.drop_injections, before):
                pass
            while rows := await self._store.read(sessions.outputs_after, at):
                if short := await anyio.to_thread.run_sync(shortened, rows, before):
                    await self._store.write(sessions.replace_outputs, short)
                at = rows[-1]["seq"]
        if self._state.database.stat().st_size <= ROUTINE_CHECK_BYTES:
            await self._store.check()


def shortened(steps: list[Row], before: float) -> dict[int, str]:
    """Old tool output, cut down to what episodes are made from."""
    return {
        seq: kept
        for seq, output, at in steps
        if output and at < before and (kept := gist(output)) != output
    }
