"""Keeps the last failure of each piece of work in view, until that work succeeds."""

from collections.abc import Iterator
from contextlib import contextmanager

from cognee_memd.base.problems import Problems
from cognee_memd.cognee.api.failures import Kind, ServerFailure, problem_code

# Any answer from the server shows that these are over, whoever met them.
SILENCES: tuple[Kind, ...] = ("unreachable", "not_responding", "not_started")


class Troubles:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._open: dict[str, tuple[str, ServerFailure]] = {}

    @contextmanager
    def watching(self, server: str, work: str) -> Iterator[None]:
        try:
            yield
        except ServerFailure as failure:
            self.report(server, work, failure)
            raise
        self.clear(work)

    def report(self, server: str, work: str, failure: ServerFailure) -> None:
        if work in self._open and self._open[work][1].kind != failure.kind:
            self.clear(work)
        if failure.kind not in ("starting", "busy"):
            self._open[work] = server, failure
            self._problems.report(problem_code(failure.kind), failure.cause, failure.fix, work)

    def clear(self, work: str) -> None:
        if known := self._open.pop(work, None):
            self._problems.clear(problem_code(known[1].kind), work)

    def clear_server(self, server: str, kinds: tuple[Kind, ...] = ()) -> bool:
        """Return whether there was anything to clear."""
        over = [
            work
            for work, (url, failure) in self._open.items()
            if url == server and (not kinds or failure.kind in kinds)
        ]
        for work in over:
            self.clear(work)
        return bool(over)

    def of(self, server: str) -> list[ServerFailure]:
        return [failure for url, failure in self._open.values() if url == server]

    def failure_of(self, work: str) -> ServerFailure | None:
        return self._open[work][1] if work in self._open else None

    def clear_named(self, prefix: str) -> None:
        for work in [work for work in self._open if work.startswith(prefix)]:
            self.clear(work)
