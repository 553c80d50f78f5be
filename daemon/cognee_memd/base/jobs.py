"""Work beside the event loop: on a disk that may stall, at each poll, or in retried jobs."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar, TypeVarTuple

import anyio
from anyio.abc import TaskGroup

from cognee_memd.base.errors import UserError

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
MAX_THREADS = 256


@cache
def threads() -> anyio.CapacityLimiter:
    """Apart from the daemon's other threads, which stalled calls must not use up."""
    return anyio.CapacityLimiter(MAX_THREADS)


async def on_disk(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    return await anyio.to_thread.run_sync(
        work, *arguments, abandon_on_cancel=True, limiter=threads()
    )


POLL_SECONDS = 2.0
EARLY_SECONDS = 0.1  # a timer that fires this early must not count its own poll as the next


async def next_poll(every: int = 1) -> None:
    period = every * POLL_SECONDS
    await anyio.sleep_until(((anyio.current_time() + EARLY_SECONDS) // period + 1) * period)


MAX_DOUBLINGS = 32


@dataclass
class Backoff:
    """A pause of `first` seconds after a failure, doubled by each further one up to `longest`."""

    first: float
    longest: float
    failures: int = 0
    _until: float = 0.0

    @property
    def remaining(self) -> float:
        """Seconds until the next try. Zero means now."""
        return max(0.0, self._until - time.monotonic())

    def fail(self, at_least: float = 0.0) -> float:
        """Begin the next pause, and return its length."""
        doubled = self.first * (1 << min(self.failures, MAX_DOUBLINGS))
        pause = max(min(doubled, self.longest), at_least)
        self.failures += 1
        self._until = time.monotonic() + pause
        return pause

    def skip(self) -> None:
        """End this pause early. If the next try fails too, the pauses go on growing."""
        self._until = 0.0

    def reset(self) -> None:
        self.failures, self._until = 0, 0.0


log = logging.getLogger(__name__)

Job = TypeVar("Job", bound=Hashable)
Work = TypeVar("Work")

FIRST_REREAD_SECONDS = 2.0
LAST_REREAD_SECONDS = 60.0


class Changes:
    """Tells one reader that something it watches has been committed. Notices merge."""

    def __init__(self) -> None:
        self._noticed = anyio.Event()

    def notify(self) -> None:
        self._noticed.set()

    def take(self) -> bool:
        """Whether there was a notice since the last one was taken."""
        if noticed := self._noticed.is_set():
            self._noticed = anyio.Event()
        return noticed

    async def wait(self) -> None:
        """Take the next notice. One that came while the reader was busy counts."""
        await self._noticed.wait()
        self.take()


class JobRunner(ABC, Generic[Job, Work]):
    """Runs each job that is due in a task of its own, and backs off from those that fail.

    The queue is in the store. A job stays due until its attempt has recorded that it is done, so
    nothing is lost with this object.
    """

    gather_seconds = 0.0  # after a change, so that a burst costs one look at the queue

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._backoffs: dict[Job, Backoff] = {}
        self.running: set[Job] = set()
        self.next_finish = anyio.Event()

    @abstractmethod
    async def _due(self) -> Mapping[Job, Work]: ...

    @abstractmethod
    async def _attempt(self, job: Job, work: Work) -> None:
        """Raise to have it tried again, after telling the user why."""

    @abstractmethod
    def _back_off(self, job: Job, work: Work, error: Exception, earlier_failures: int) -> Backoff:
        """The pause that begins with this failure."""

    def _withdrawn(self, job: Job) -> None:
        """A job that had failed is no longer due."""

    def retry_now(self) -> None:
        for backoff in self._backoffs.values():
            backoff.skip()
        self._changes.notify()

    async def run(self, workers: TaskGroup) -> None:
        """Attempts belong to `workers`, so that a crash of this loop need not cut them short."""
        unreadable = Backoff(FIRST_REREAD_SECONDS, LAST_REREAD_SECONDS)
        while True:
            self._changes.take()
            try:
                idle_seconds = await self._start_due(workers)
                unreadable.reset()
            except UserError:  # the store has reported it
                idle_seconds = unreadable.fail()
            with anyio.move_on_after(idle_seconds):
                await self._changes.wait()
            await anyio.sleep(self.gather_seconds)

    async def _start_due(self, workers: TaskGroup) -> float:
        """Return the seconds until the first pause is over."""
        busy = set(self.running)  # before the read, or a job that ends meanwhile would run twice
        due = await self._due()
        for job in self._backoffs.keys() - due.keys() - busy:
            del self._backoffs[job]
            self._withdrawn(job)
        pauses = {job: backoff.remaining for job, backoff in self._backoffs.items()}
        for job, work in due.items():
            if job not in busy and not pauses.get(job):
                self.running.add(job)
                workers.start_soon(self._work, job, work)
        return min(filter(None, pauses.values()), default=math.inf)

    async def _work(self, job: Job, work: Work) -> None:
        try:
            await self._attempt(job, work)
            self._backoffs.pop(job, None)
        except Exception as error:
            if not isinstance(error, UserError):
                log.exception("a background job failed")
            earlier = self._backoffs[job].failures if job in self._backoffs else 0
            self._backoffs[job] = self._back_off(job, work, error, earlier)
        finally:
            self.running.discard(job)
            self.next_finish.set()
            self.next_finish = anyio.Event()
            self._changes.notify()
