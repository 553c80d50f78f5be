"""Whether a memory still holds, and how that is known."""

from typing import Literal

from msgspec import Struct

State = Literal["stands", "replaced", "dropped", "disputed", "retired"]
Evidence = Literal["", "user", "code", "words"]  # the weightiest first

LABELS: dict[State, str] = {
    "stands": "stands",
    "replaced": "replaced",
    "dropped": "tried and dropped",
    "disputed": "disputed",
    "retired": "retired",
}


class Standing(Struct, frozen=True):
    state: State = "stands"
    evidence: Evidence = ""
    note: str = ""  # what happened, in our own words
    why: str = ""  # quoted from whoever ended it
    by: str = ""  # the id of the memory that ended it

    @property
    def holds(self) -> bool:
        return self.state == "stands"

    @property
    def label(self) -> str:
        is_guess = self.state == "replaced" and self.evidence == "words"
        return "possibly " * is_guess + LABELS[self.state]


def marked(replaced: bool, taken_back: bool) -> Standing:
    """What the user's own acts say."""
    if replaced:
        return Standing("replaced", "user", "the user says that it no longer holds")
    if taken_back:
        return Standing("dropped", "user", "taken back: the user rewound the chat")
    return Standing()
