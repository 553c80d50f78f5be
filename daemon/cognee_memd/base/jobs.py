"""Background work: being told that there is some, running it, and trying it again."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Generic, TypeVar

import anyio
from anyio.abc import TaskGroup

from cognee_memd.base.backoff import Backoff
from cognee_memd.base.errors import UserError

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
