"""What an agent did, in our words. Each host's adapter reduces its payloads to these."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

Kind = Literal[
    "start",
    "subagent_start",
    "prompt",
    "before_tool",
    "tool",
    "passed_tool",  # a call that capture passes over; no adapter makes one
    "said",  # words, and no call that ran
    "answer",
    "interrupt",
    "compact",
    "end",
]
Action = Literal["shell", "read", "search", "edit", "other"]
Speaker = Literal["user", "agent", "subagent"]
Occasion = Literal[
    "prompt",  # also a message typed while the agent works
    "refusal",  # what the user typed when refusing a call or a plan
    "dialog",  # the agent's question, or the user's answer to it
    "plan",
    "remark",  # the agent's words before its answer
    "report",  # a subagent's last words
    "commit",  # a commit's message
    "answer",
]
MOVED_TO = "*** Move to: "  # in a patch, after the name of a file that it renames


class Step(Struct, kw_only=True, omit_defaults=True):
    """One tool call."""

    tool: str  # the host's own name for it
    action: Action = "other"
    input: str = ""  # the command, the path and change, or the arguments as JSON
    output: str = ""
    ok: bool = True
    files: list[str] = []  # relative to its chat's project once stored, when inside it
    call_id: str = ""
    refused: bool = False  # the user refused it or cut it short, so it is not `ok` either
    overwrites: bool = False  # it writes its file whole. Only the guard asks, so it is not stored.

    @property
    def failed(self) -> bool:
        return not (self.ok or self.refused)


class Saying(Struct, omit_defaults=True):
    """Something that was said in a turn."""

    speaker: Speaker
    occasion: Occasion
    text: str
    place: int = 0  # how many of the turn's steps come before it
    refused: bool = False  # a plan that the user turned down

    @property
    def label(self) -> str:
        return f"{self.speaker.title()} ({'refused ' * self.refused}{self.occasion})"


class Refusal(Struct, omit_defaults=True):
    """A call that never ran, and what was said with it."""

    step: Step | None = None  # None if capture passes it over
    sayings: list[Saying] = []


class Piece(Struct):
    """Part of a remark that the host streams."""

    message: str
    index: int
    last: bool
    text: str

    @property
    def is_whole(self) -> bool:
        return self.index == 0 and self.last


class Event(Struct, kw_only=True, omit_defaults=True):
    kind: Kind
    session: str
    cwd: str = ""
    turn: str = ""  # the host's key that ties a prompt to its tools and answer
    subagent: str = ""  # the host's key for the subagent that acts. Empty: the chat itself.
    text: str = ""  # the prompt or the answer
    step: Step | None = None
    source: str = ""  # of a start: startup, resume, compact, clear or fork
    # The host itself spoke (a subagent finished, say): what follows belongs to the turn before.
    notice: bool = False
    scripted: bool = False  # of a prompt: its form shows that a script sent it
    # If the event has a step, these came through that tool and are kept only if it may be.
    sayings: list[Saying] = []
    refusals: list[Refusal] = []
    piece: Piece | None = None  # never in a record
    credits: list[str] = []  # of an answer: the ids that its credit line names
    scheduled: list[str] = []  # of an answer: the prompts that the model has set for later


class Todo(Struct, frozen=True):
    text: str
    state: Literal["pending", "in progress", "done"] = "pending"


Todos = dict[str, Todo]  # in order, by the host's key for each
TodoTool = Callable[[Todos, Step], Todos]  # the list after one stored call


Shape = Literal["prose", "item", "row"]


class Passage(Struct, frozen=True, array_like=True, gc=False):
    text: str
    lead: str  # the words that open its list, if it is an item
    shape: Shape
    speaker: str
    occasion: str
    saying: int  # passages of one saying share this number
    reason: float  # log-odds that it gives one, by its wording
    terms: int  # how many of the turn's passage terms are its own
    routine: float = 0.0  # log-odds that it speaks of a chore, such as a commit or a merge
    quoted: bool = False  # its speaker pasted or quoted it
    explains: bool = False  # it gives a reason
    command: str = ""  # the short code block that it introduces, on one line

    @property
    def asks(self) -> bool:
        return self.text.endswith(("?", "？"))

    @property
    def by_user(self) -> bool:
        """Ours, or the one of someone else's export."""
        return self.speaker not in ("agent", "subagent")
