"""What is wrong right now, for `status`, `doctor` and the start of a session."""

import logging

from msgspec import Struct

log = logging.getLogger(__name__)


class Problem(Struct, frozen=True):
    code: str  # stable, for programs
    message: str
    fix: str


class Problems:
    """Whoever reports a problem clears it when its cause has gone."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Problem] = {}

    def report(self, code: str, message: str, fix: str, subject: str = "") -> None:
        problem = Problem(code, message, fix)
        if self._open.get((code, subject)) != problem:
            log.warning("%s; %s", message, fix)
        self._open[code, subject] = problem

    def clear(self, code: str, subject: str = "") -> None:
        self._open.pop((code, subject), None)

    def current(self) -> list[Problem]:
        return list(dict.fromkeys(self._open.values()))
