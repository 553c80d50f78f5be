"""Notices that the machine has slept, or that its clock was set."""

import time
from datetime import timedelta

from cognee_memd.base.problems import Problems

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
