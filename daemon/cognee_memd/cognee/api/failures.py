"""The ways in which a server lets us down, each with its own name and fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problems

Kind = Literal[
    "missing_url",
    "bad_url",
    "starting",
    "busy",
    "not_started",
    "unreachable",
    "not_responding",
    "rate_limited",
    "server_error",
    "wrong_cognee_key",
    "key_unknown",
    "other_user",
    "wrong_llm_key",
    "budget_spent",
    "improve_failed",
    "forbidden",
    "bad_dataset",
    "not_found",
    "unsupported",
    "refused",
    "too_large",
]

# While one of these lasts, no other session would fare better.
OUTAGES: frozenset[Kind] = frozenset(
    ["starting", "not_started", "unreachable", "not_responding", "rate_limited", "wrong_cognee_key"]
)
# Any answer from the server shows that these are over, whoever met them.
SILENCES: tuple[Kind, ...] = ("unreachable", "not_responding", "not_started")

RETRY = "`cognee-memd server retry`"
FIXES: dict[Kind, str] = {
    "missing_url": "set COGNEE_BASE_URL, or unset COGNEE_BACKEND",
    "bad_url": "check COGNEE_BASE_URL",
    "starting": "writes wait until it is ready",
    "busy": "try again in a moment",
    "not_started": "run `cognee-memd server start` to try again and watch",
    "unreachable": "check the URL and that the server runs; writes wait meanwhile",
    "not_responding": "check the server's load; writes wait meanwhile",
    "rate_limited": "writes go on when it allows",
    "server_error": "see the server's log; writes wait meanwhile",
    "wrong_cognee_key": "correct COGNEE_API_KEY; writes wait meanwhile",
    "key_unknown": f"start an agent with it again, or send them with today's settings: {RETRY}",
    "other_user": f"use the earlier key, or send them as the new user: {RETRY}",
    "wrong_llm_key": "correct the server's LLM_API_KEY; the sync is retried",
    "budget_spent": "raise the budget or wait; the sync is retried",
    "improve_failed": "see the server's log; the sync is retried",
    "forbidden": "ask its owner for that permission, or use another dataset",
    "bad_dataset": "choose one from `cognee-memd datasets`",
    "not_found": f"check COGNEE_BASE_URL; if the dataset was deleted, run {RETRY}",
    "unsupported": "use cognee 1.5 or later, and have its proxy pass all of /api/v1",
    "refused": "see the server's log",
    "too_large": "raise the request limit of the server's proxy",
}


class ServerFailure(UserError):
    def __init__(self, kind: Kind, cause: str, fix: str = "", retry_after: float = 0) -> None:
        super().__init__(cause, fix or FIXES[kind])
        self.kind = kind
        self.retry_after = retry_after


def problem_code(kind: Kind) -> str:
    return kind if kind.startswith("server_") else f"server_{kind}"


@contextmanager
def watching(problems: Problems, server: str, work: str) -> Iterator[None]:
    """Keep the last failure of a piece of work among the problems, until that work succeeds."""
    try:
        yield
    except ServerFailure as failure:
        report(problems, server, work, failure)
        raise
    clear(problems, work)


def report(problems: Problems, server: str, work: str, failure: ServerFailure) -> None:
    code = problem_code(failure.kind)
    clear(problems, work, but=code)
    if failure.kind not in ("starting", "busy"):
        problems.report(code, failure.cause, failure.fix, work, server)


def clear(problems: Problems, work: str, but: str = "") -> None:
    problems.clear_if(lambda r: bool(r.server) and r.subject == work and r.problem.code != but)


def clear_server(problems: Problems, server: str, kinds: tuple[Kind, ...] = (*FIXES,)) -> bool:
    """Return whether there was anything to clear."""
    codes = set(map(problem_code, kinds))
    return problems.clear_if(lambda each: each.server == server and each.problem.code in codes)


def oldest_kind(problems: Problems, server: str) -> Kind | None:
    """Of the failures that this server still has."""
    kinds = {problem_code(kind): kind for kind in FIXES}
    return next((kinds[r.problem.code] for r in problems.reports() if r.server == server), None)
