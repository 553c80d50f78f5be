"""Runs the store's functions off the event loop, and group-commits the writes.

A store function is plain and synchronous, and takes the connection first:
`await store.write(turns.forget, ids)`. It must touch nothing but the database, because it runs
again if another function in its batch fails.

Background work learns of writes through `Store.watch`, so no writer needs to know who cares.
"""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import anyio

from cognee_memd.base.jobs import Changes
from cognee_memd.base.problems import Problems
from cognee_memd.store import schema
from cognee_memd.store.schema import DAMAGED, FIXES, StoreUnavailable, result_code, storage_fix

P = ParamSpec("P")
T = TypeVar("T")

MAX_BATCH = 256
READERS = 3


@dataclass(frozen=True)
class Connection:
    db: sqlite3.Connection
    thread: ThreadPoolExecutor  # of one worker, since a connection stays with its thread

    async def call(self, function: Callable[[sqlite3.Connection], T]) -> T:
        """Run a whole function on the connection's thread: one hop, not one per statement."""
        return await asyncio.wrap_future(self.thread.submit(function, self.db))

    async def close(self) -> None:
        closing = self.thread.submit(self.db.close)
        self.thread.shutdown(wait=False)
        await asyncio.wrap_future(closing)


@dataclass
class Write:
    function: Callable[[sqlite3.Connection], Any]
    done: anyio.Event = field(default_factory=anyio.Event)
    result: Any = None
    error: Exception | None = None


class Watches:
    """Temporary triggers on the writer's connection, which tell what a batch has changed."""

    def __init__(self) -> None:
        self.on_events: list[tuple[str, Changes]] = []
        self.on_any_write: list[Changes] = []
        self._db: sqlite3.Connection | None = None
        self._installed = 0
        self._fired: set[int] = set()

    def install(self, db: sqlite3.Connection) -> None:
        if db is not self._db:
            db.create_function("notice", 1, self._fired.add)
            self._db, self._installed = db, 0
        while (at := self._installed) < len(self.on_events):
            event = self.on_events[at][0]
            db.execute(f"CREATE TEMP TRIGGER w{at} AFTER {event} BEGIN SELECT notice({at}); END")
            self._installed += 1

    def notify(self) -> None:
        while self._fired:
            self.on_events[self._fired.pop()][1].notify()
        for changes in self.on_any_write:
            changes.notify()


class Store:
    def __init__(self, path: Path, problems: Problems, max_batch: int = MAX_BATCH) -> None:
        self.path = path
        self._problems = problems
        self._max_batch = max_batch
        self.damaged = anyio.Event()
        self._writer: Connection | None = None
        self._inode = 0
        self._readers: list[Connection] = []
        self._opening = anyio.Lock()
        self._writes: deque[Write] = deque()
        self._arrived = anyio.Event()
        self._idle_readers: list[Connection] = []
        self._reader_slots = anyio.Semaphore(READERS, fast_acquire=True)
        self._watches = Watches()

    def watch(self, *events: str) -> Changes:
        """Give notice of each commit with one of these events; with none named, of every commit.

        An event is written as for a trigger: "UPDATE OF closed ON turns WHEN new.closed". Keep it
        narrow, beside the SQL that it concerns. A watch lasts as long as the store.
        """
        changes = Changes()
        self._watches.on_events += [(event, changes) for event in events]
        if not events:
            self._watches.on_any_write.append(changes)
        return changes

    async def write(
        self,
        function: Callable[Concatenate[sqlite3.Connection, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Return once the function's batch has committed. Keep it short: hooks queue behind it."""
        write = Write(lambda db: function(db, *args, **kwargs))
        self._writes.append(write)
        self._arrived.set()
        await write.done.wait()
        if write.error:
            raise write.error
        return cast(T, write.result)

    async def read(
        self,
        function: Callable[Concatenate[sqlite3.Connection, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        async with self._reader_slots:
            self._refuse_if_unsound()
            try:
                reader = self._idle_readers.pop() if self._idle_readers else await self._reader()
                try:
                    return await reader.call(lambda db: function(db, *args, **kwargs))
                finally:
                    self._idle_readers.append(reader)
            except sqlite3.Error as error:
                raise self._explain(error) from error

    async def run(self) -> None:
        """Commit whatever has arrived, never waiting for a batch to fill."""
        while True:
            await self._arrived.wait()
            self._arrived = anyio.Event()
            while self._writes:
                size = min(len(self._writes), self._max_batch)
                await self._commit([self._writes.popleft() for _ in range(size)])

    async def check(self) -> None:
        """Read every page, to find damage before a query does."""
        if not await self.read(schema.is_sound):
            self.damaged.set()
            self._problems.report("database", f"{self.path} is damaged", FIXES[DAMAGED[0]])

    def is_replaced(self) -> bool:
        """Whether the file that is open has been deleted, or another moved into its place."""
        try:
            return self._writer is not None and self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    async def checkpoint(self) -> bool:
        """Move the WAL into the database and empty it. False if a reader prevents it."""
        writer = self._writer or await self._open()
        try:
            query = "PRAGMA wal_checkpoint(TRUNCATE)"
            return not await writer.call(lambda db: db.execute(query).fetchall()[0]["busy"])
        except sqlite3.Error as error:
            raise self._explain(error) from error

    async def release_memory(self) -> None:
        for connection in [*self._readers, *filter(None, [self._writer])]:
            await connection.call(lambda db: db.execute("PRAGMA shrink_memory").fetchall())

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            for reader in self._readers:
                reader.db.interrupt()
            connections = [*self._readers, *filter(None, [self._writer])]
            self._readers, self._idle_readers, self._writer = [], [], None
            for connection in connections:
                await connection.close()

    async def _commit(self, batch: list[Write]) -> None:
        try:
            writer = await self._open()
            await writer.call(lambda db: commit(db, batch, self._watches))
            self._watches.notify()
            if not self.damaged.is_set():
                self._problems.clear("database")
        except Exception as error:
            explained = self._explain(error)
            for write in batch:
                write.error = explained
        for write in batch:
            write.done.set()

    async def _open(self) -> Connection:
        self._refuse_if_unsound()
        if self._writer is None:
            async with self._opening:
                if self._writer is None:
                    try:
                        self._writer = await connect(schema.open_for_writing, self.path)
                    except (sqlite3.Error, OSError, StoreUnavailable) as error:
                        raise self._explain(error) from error
                    self._inode = self.path.stat().st_ino
                    self._problems.clear("database")
        return self._writer

    async def _reader(self) -> Connection:
        await self._open()
        self._readers.append(await connect(schema.open_for_reading, self.path))
        return self._readers[-1]

    def _refuse_if_unsound(self) -> None:
        if self.damaged.is_set():
            raise StoreUnavailable(f"{self.path} is damaged", FIXES[sqlite3.SQLITE_CORRUPT])
        if self.is_replaced():
            raise StoreUnavailable(f"{self.path} was removed or replaced", "try again in a moment")

    def _explain(self, error: Exception) -> Exception:
        """Turn a fault of the disk or the file into a problem. Anything else is our own bug."""
        if isinstance(error, OSError):
            cause = f"cannot open {self.path}: {error.strerror}"
            error = StoreUnavailable(cause, FIXES[sqlite3.SQLITE_CANTOPEN])
        elif fix := storage_fix(error):
            if result_code(error) in DAMAGED:
                self.damaged.set()
            error = StoreUnavailable(f"cannot use {self.path}: {error}", fix)
        if isinstance(error, StoreUnavailable):
            self._problems.report("database", error.cause, error.fix)
        return error


async def connect(opener: Callable[[Path], sqlite3.Connection], path: Path) -> Connection:
    thread = ThreadPoolExecutor(1, "store")
    try:
        with anyio.CancelScope(shield=True):
            db = await asyncio.wrap_future(thread.submit(opener, path))
    except BaseException:
        thread.shutdown(wait=False)
        raise
    return Connection(db, thread)


def commit(db: sqlite3.Connection, batch: list[Write], watches: Watches) -> None:
    """Commit the batch as one transaction, without the writes that raise."""
    watches.install(db)
    while remaining := [write for write in batch if write.error is None]:
        db.execute("BEGIN IMMEDIATE")
        try:
            # Starting again after a rare failure costs less than a savepoint for every write.
            if all(attempt(db, write) for write in remaining):
                db.execute("COMMIT")
                return
        finally:
            db.rollback()


def attempt(db: sqlite3.Connection, write: Write) -> bool:
    try:
        write.result = write.function(db)
    except Exception as error:
        if storage_fix(error):
            raise
        write.error = error
    return write.error is None
