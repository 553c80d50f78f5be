"""Whether a memory still holds, and how that is known."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from cognee_memd.domain.marks import Marks

State = Literal["stands", "replaced", "dropped", "elsewhere", "disputed", "retired"]
Evidence = Literal["", "user", "code", "words"]  # the weightiest first

LABELS: dict[State, str] = {
    "stands": "stands",
    "replaced": "replaced",
    "dropped": "tried and dropped",
    "elsewhere": "not in this branch",
    "disputed": "disputed",
    "retired": "retired",
}


class Standing(Struct, frozen=True):
    state: State = "stands"
    evidence: Evidence = ""
    note: str = ""  # what happened, in our own words
    why: str = ""  # quoted from whoever ended it
    by: str = ""  # the id of the memory that ended it
    label: str = ""  # the state in words, the same on every surface

    def __post_init__(self) -> None:
        is_guess = self.state == "replaced" and self.evidence == "words"
        force_setattr(self, "label", "possibly " * is_guess + LABELS[self.state])

    @property
    def holds(self) -> bool:
        return self.state == "stands"

    def __str__(self) -> str:
        """One line, for a person."""
        by = f" by {self.by}" if self.by and self.state == "replaced" else ""
        note = f" ({self.note})" if self.note else ""
        return f"{self.label}{by}{note}" + (f": “{self.why}”" if self.why else "")


def marked(marks: Marks, taken_back: bool) -> Standing:
    """What the user's own acts say."""
    if marks.retired and marks.replaced_by:
        return Standing("replaced", "user", "the user says so", by=marks.replaced_by)
    if marks.retired:
        return Standing("retired", "user", "the user says that it no longer holds")
    if marks.dispute:
        return Standing("disputed", "user", "the user objected", marks.dispute, marks.disputed_by)
    if taken_back:
        return Standing("dropped", "user", "taken back: the user rewound the chat")
    return Standing("stands", "user" if marks.pinned else "")
