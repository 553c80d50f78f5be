"""What an agent did, in our words. Each host's adapter reduces its payloads to these."""

from typing import Literal

from msgspec import Struct

Kind = Literal[
    "start",
    "prompt",
    "before_tool",
    "tool",
    "passed_tool",  # a call that capture passes over; no adapter makes one
    "answer",
    "interrupt",
    "compact",
    "end",
]
Action = Literal["shell", "read", "search", "edit", "other"]


class Step(Struct, kw_only=True, omit_defaults=True):
    """One tool call."""

    tool: str  # the host's own name for it
    action: Action = "other"
    input: str = ""  # the command, the path and change, or the arguments as JSON
    output: str = ""
    ok: bool = True
    files: list[str] = []  # relative to the project's root once captured, when inside it
    call_id: str = ""


class Event(Struct, kw_only=True, omit_defaults=True):
    kind: Kind
    session: str
    cwd: str = ""
    turn: str = ""  # the host's key that ties a prompt to its tools and answer
    text: str = ""  # the prompt or the answer
    step: Step | None = None
    source: str = ""  # of a start: startup, resume, compact, clear or fork
    # The host itself spoke (a subagent finished, say): what follows belongs to the turn before.
    notice: bool = False
