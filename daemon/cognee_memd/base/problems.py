"""What is wrong right now, for `status`, `doctor` and the start of a session."""

import logging
import math
import time
from collections.abc import Callable

from msgspec import Struct

log = logging.getLogger(__name__)

BRIEF_SECONDS = 300.0


class Problem(Struct, frozen=True):
    code: str  # stable, for programs
    message: str
    fix: str


class Report(Struct, frozen=True):
    problem: Problem
    subject: str = ""  # tells apart the reports that share a code
    server: str = ""  # the URL, if a server let us down
    needs_action: bool = True
    expires: float = math.inf


class Problems:
    """Whoever reports a problem clears it when its cause has gone."""

    def __init__(self) -> None:
        self._reports: dict[tuple[str, str], Report] = {}

    def report(
        self, code: str, message: str, fix: str, subject: str = "", server: str = ""
    ) -> None:
        report = Report(Problem(code, message, fix), subject, server)
        if self._reports.get((code, subject)) != report:
            log.warning("%s; %s", message, fix)
        self._reports[code, subject] = report

    def report_briefly(self, code: str, message: str, fix: str = "") -> None:
        """For something that happened once. Without a fix it is a note, and fails no check."""
        log.log(logging.WARNING if fix else logging.INFO, "; ".join(filter(None, [message, fix])))
        expires = time.monotonic() + BRIEF_SECONDS
        report = Report(Problem(code, message, fix), needs_action=bool(fix), expires=expires)
        self._reports[code, ""] = report

    def clear(self, code: str, subject: str = "") -> None:
        self._reports.pop((code, subject), None)

    def clear_if(self, is_over: Callable[[Report], bool]) -> bool:
        """Return whether there was anything to clear."""
        over = [key for key, report in self._reports.items() if is_over(report)]
        for key in over:
            del self._reports[key]
        return bool(over)

    def clear_brief(self) -> None:
        self.clear_if(lambda report: report.expires < math.inf)

    def reports(self) -> list[Report]:
        return [report for report in self._reports.values() if time.monotonic() < report.expires]

    def current(self) -> list[Problem]:
        return list(dict.fromkeys(each.problem for each in self.reports() if each.needs_action))

    def notes(self) -> list[str]:
        return [each.problem.message for each in self.reports() if not each.needs_action]
