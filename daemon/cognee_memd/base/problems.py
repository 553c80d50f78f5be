"""What is wrong right now, for `status`, `doctor` and the start of a session."""

import logging
import time

from msgspec import Struct

log = logging.getLogger(__name__)

PASSING_SECONDS = 300.0


class Problem(Struct, frozen=True):
    code: str  # stable, for programs
    message: str
    fix: str


class Problems:
    """Whoever reports a problem clears it when its cause has gone."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Problem] = {}
        self._passing: dict[str, tuple[Problem, float]] = {}

    def report(self, code: str, message: str, fix: str, subject: str = "") -> None:
        problem = Problem(code, message, fix)
        if self._open.get((code, subject)) != problem:
            log.warning("%s; %s", message, fix)
        self._open[code, subject] = problem

    def clear(self, code: str, subject: str = "") -> None:
        self._open.pop((code, subject), None)

    def report_passing(self, code: str, message: str, fix: str) -> None:
        """For a fault that is over once seen. It shows until work goes on, or for a while."""
        log.warning("%s; %s", message, fix)
        self._passing[code] = Problem(code, message, fix), time.monotonic() + PASSING_SECONDS

    def clear_passing(self) -> None:
        self._passing.clear()

    def current(self) -> list[Problem]:
        passing = (problem for problem, end in self._passing.values() if time.monotonic() < end)
        return list(dict.fromkeys([*self._open.values(), *passing]))
