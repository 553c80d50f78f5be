"""What the daemon notices of itself: its clock, its hooks' times, and whether anything is new."""

import secrets
import time
from collections import deque
from datetime import timedelta

from msgspec import Struct

from cognee_memd.base.jobs import next_poll
from cognee_memd.base.problems import Problems
from cognee_memd.store.database import Store

TOLERANCE_SECONDS = 60.0


class Clock:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._lead = lead()

    def check(self) -> None:
        before, self._lead = self._lead, lead()
        if abs(self._lead - before) < TOLERANCE_SECONDS:
            return
        gap = timedelta(seconds=round(abs(self._lead - before)))
        if self._lead > before:
            message = (
                f"the machine slept, or its clock jumped ahead, for {gap};"
                " a session that this ended by idleness resumes with its next event"
            )
            self._problems.report_briefly("clock", message)
        else:
            message = f"the clock was set back by {gap}; each session keeps its order"
            self._problems.report_briefly("clock", message, "check the system's time")


def lead() -> float:
    """The monotonic clock stands still in sleep and is never set, so only those move this."""
    return time.time() - time.monotonic()


MAX_TIMINGS = 1_000


class Timing(Struct):
    time: float
    kind: str
    ms: float


class Latency:
    def __init__(self) -> None:
        self._timings: deque[Timing] = deque(maxlen=MAX_TIMINGS)

    def add(self, kind: str, seconds: float) -> None:
        self._timings.append(Timing(time.time(), kind, round(seconds * 1000, 2)))

    def recent(self) -> list[Timing]:
        return list(self._timings)


class Activity:
    def __init__(self, store: Store, problems: Problems) -> None:
        self._writes = store.watch()
        self._problems = problems
        self._run = secrets.token_hex(4)  # so that no stamp of an earlier daemon holds
        self._changes = 0

    def stamp(self) -> str:
        """It differs once something has been written, or a problem has come or gone."""
        self._changes += self._writes.take()
        return f"{self._run}.{self._changes}.{hash(frozenset(self._problems.current()))}"

    async def past(self, stamp: str) -> None:
        """It looks when the daemon wakes anyway, so a burst of hooks is one change."""
        while self.stamp() == stamp:
            await next_poll()
