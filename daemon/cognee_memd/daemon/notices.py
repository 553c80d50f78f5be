"""The few lines that the user, not the model, sees inside an agent."""

from cognee_memd.base.problems import Problem
from cognee_memd.settings import Settings
from cognee_memd.store.sessions import Session
from cognee_memd.store.syncs import Sync
from cognee_memd.text.terminal import one_line

MAX_PROBLEMS = 3
MAX_PROBLEM_CHARS = 400
MAX_STATUS_PROBLEM_CHARS = 70


def connected(
    settings: Settings, dataset: str, last_final: Sync | None, problems: list[Problem]
) -> str:
    # Others, such as a model that is not downloaded yet, are told without calling memory broken.
    serious = ("database", "server_") if settings.server else ("database",)
    broken = settings.problems or any(problem.code.startswith(serious) for problem in problems)
    state = "needs attention" if broken else "Connected"
    lines = [f"Cognee Memory {state} (mode: {settings.mode}, dataset: {dataset})"]
    if not settings.capture.enabled and settings.capture.readable:
        lines.append("Capture is off; recall goes on.")
    if last_final and not last_final.requests:
        lines.append("This chat's last final sync was sent.")
    elif last_final:
        why = one_line(last_final.error, MAX_PROBLEM_CHARS) or "it is under way"
        lines.append(f"This chat's last final sync has not been sent yet: {why}")
    return "\n".join(lines + describe(problems))


def not_connected(problems: list[Problem]) -> str:
    return "\n".join(["Cognee Memory cannot use its database; events wait.", *describe(problems)])


def describe(problems: list[Problem]) -> list[str]:
    lines = [one_line(f"{each.message}; {each.fix}", MAX_PROBLEM_CHARS) for each in problems]
    if len(lines) > MAX_PROBLEMS:
        lines[MAX_PROBLEMS:] = ["`cognee-memd status` lists the rest."]
    return lines


def status_line(
    settings: Settings, session: Session | None, recalled: int, problems: list[Problem]
) -> str:
    parts = [
        f"cognee: {session.dataset if session else settings.dataset}",
        settings.mode,
        f"{recalled} recalled",
        f"{session.entries if session else 0} saved" if settings.capture.enabled else "capture off",
    ]
    if problems:
        parts.append(f"! {one_line(problems[0].message, MAX_STATUS_PROBLEM_CHARS)}")
    return " · ".join(parts)
