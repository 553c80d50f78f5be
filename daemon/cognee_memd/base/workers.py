"""Processes that work through a backlog on idle cores, at low priority, and go when it is done.

They are not threads, since one that the system set aside could hold the interpreter's lock against
a hook. They run pure functions, and never open the database. Their owner must be able to do all
the work itself: after a failure they rest, and on a busy machine they get little time.
"""

import logging
import os
import pickle
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar, TypeVarTuple, cast

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from cognee_memd.base import worker
from cognee_memd.base.children import child
from cognee_memd.base.jobs import Backoff, Changes

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

MAX_WORKERS = 4  # one that embeds takes about 120 MB
STEPS_AT_ONCE = 2  # for each worker, so that it has a batch while the last one is saved
POLL_SECONDS = 0.05
LINGER_SECONDS = 1.0  # an import's next batch may be on its way
CALL_SECONDS = 120
FIRST_REST_SECONDS = 30
LAST_REST_SECONDS = 600


class WorkerFailed(Exception):
    pass


class Worker:
    def __init__(self, process: Process) -> None:
        assert process.stdin
        assert process.stdout
        self._calls, self._replies = process.stdin, BufferedByteReceiveStream(process.stdout)
        self.in_call = anyio.Lock()

    async def call(
        self, function: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        call = pickle.dumps((function, arguments))
        async with self.in_call:
            with anyio.fail_after(CALL_SECONDS):
                await self._calls.send(call)
                size = int.from_bytes(await self._replies.receive_exactly(worker.SIZE_BYTES))
                result, failure = pickle.loads(await self._replies.receive_exactly(size))
        if failure:
            raise WorkerFailed(failure)
        return cast(Result, result)


class Workers:
    def __init__(
        self, step: Callable[[Worker], Awaitable[bool]], niceness: int, folder: Path, gone: Changes
    ) -> None:
        """`step` has a worker do one batch, and returns False if there was none."""
        self._step, self._folder, self._gone = step, folder, gone
        self._command = [sys.executable, "-I", "-m", worker.__name__, str(niceness)]
        self._called = Changes()
        self._rest = Backoff(FIRST_REST_SECONDS, LAST_REST_SECONDS)
        self._last_work = 0.0
        self._employed: list[Worker] = []
        self.at_work = False

    def start(self) -> None:
        if not (self.at_work or self._rest.remaining):
            self.at_work = True
            self._called.notify()

    async def run(self) -> None:
        while True:
            await self._called.wait()
            self._last_work = anyio.current_time()
            try:
                async with anyio.create_task_group() as tasks:
                    for _ in range(min(MAX_WORKERS, max(1, cores() - 1))):
                        tasks.start_soon(self._employ)
                self._rest.reset()
            except Exception:
                log.warning("a worker failed, so the daemon goes on alone", exc_info=True)
                self._rest.fail()
            finally:
                self.at_work, self._employed = False, []
                self._gone.notify()

    async def _employ(self) -> None:
        async with (
            child(self._command, self._folder, {"OPENBLAS_NUM_THREADS": "1"}) as process,
            anyio.create_task_group() as tasks,
        ):
            self._employed.append(employed := Worker(process))
            for _ in range(STEPS_AT_ONCE):
                tasks.start_soon(self._keep_busy, employed)

    async def _keep_busy(self, employed: Worker) -> None:
        while self._is_calling() or anyio.current_time() < self._last_work + LINGER_SECONDS:
            if await self._step(employed):
                self._last_work = anyio.current_time()
            else:
                await anyio.sleep(POLL_SECONDS)

    def _is_calling(self) -> bool:
        """All stay until the last is done, or a long batch would leave one worker with the rest."""
        return any(each.in_call.locked() for each in self._employed)


def cores() -> int:
    """Those that this process may use, where the system says."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
