"""The ways in which a server lets us down, each with its own name and fix."""

from typing import Literal

from cognee_memd.base.errors import UserError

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
    "refused",
    "too_large",
]

# While one of these lasts, no other session would fare better.
OUTAGES: frozenset[Kind] = frozenset(
    ["starting", "not_started", "unreachable", "not_responding", "rate_limited", "wrong_cognee_key"]
)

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
