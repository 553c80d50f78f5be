"""The hook format that Claude Code defined and Codex adopted."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct

from cognee_memd.domain.events import Event, Kind, Saying, Step
from cognee_memd.hosts.adapter import Payload


class BaseHook(Struct):
    hook_event_name: str
    session_id: str
    cwd: str = ""
    agent_id: str | None = None
    source: str = ""
    prompt: str = ""
    last_assistant_message: str | None = None
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None
    tool_response: Any = None


SUBAGENTS_OWN = ("subagent_start", "before_tool", "tool")
H = TypeVar("H", bound=BaseHook)


def event_of(
    hook: H, kind: Kind, turn: str | None, typed: Callable[[str], str], step_of: Callable[[H], Step]
) -> Event:
    """`typed` gives the user's own part of a prompt. A prompt without one is a notice."""
    prompt = typed(hook.prompt)
    texts = {"prompt": prompt, "answer": hook.last_assistant_message}
    return Event(
        kind=kind,
        session=hook.session_id,
        cwd=hook.cwd,
        turn=turn or "",
        subagent=(hook.agent_id or "") if kind in SUBAGENTS_OWN else "",
        text=texts.get(kind) or "",
        step=step_of(hook) if kind in ("tool", "before_tool") else None,
        source=hook.source,
        notice=bool(hook.prompt.strip()) and not prompt.strip(),
    )


def with_report(event: Event, hook: BaseHook, tool: str) -> Event:
    """Add a subagent's last words. The capture rules for `tool`, which starts one, apply."""
    event.step = Step(tool=tool)
    event.sayings = [Saying("subagent", "report", hook.last_assistant_message or "")]
    return event


def carries_context(event: Event) -> bool:
    # Context on any other event restarts the model, or marks the hook as failed.
    return event.kind in ("start", "prompt", "passed_tool", *SUBAGENTS_OWN)


def reply(payload: Payload, context: str, notice: str) -> Payload | None:
    output: Payload = {"systemMessage": notice} if notice else {}
    if context:
        event = payload["hook_event_name"]
        output["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
    return output or None
