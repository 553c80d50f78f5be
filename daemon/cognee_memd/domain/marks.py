"""What the user has said of a memory, and whether it still holds."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, force_setattr

from cognee_memd.base.display import standing_line

Verdict = Literal["open", "upheld", "dismissed"]
Settlement = Literal[Verdict, "corrected"]  # a correction answers a dispute while it is there
State = Literal["stands", "replaced", "dropped", "elsewhere", "disputed", "retired"]
Evidence = Literal["", "user", "lesson", "code", "words"]  # the weightiest first

LABELS: dict[State, str] = {
    "stands": "stands",
    "replaced": "replaced",
    "dropped": "tried and dropped",
    "elsewhere": "not in this branch",
    "disputed": "disputed",
    "retired": "retired",
}


class Marks(Struct, frozen=True):
    pinned: bool = False
    retired: bool = False  # it no longer holds; the store and clients call this `replaced`
    replaced_by: str = ""  # the id of the memory that holds instead, if the user named one
    correction: str = ""
    corrected: float = 0.0  # when
    dispute: str = ""  # the user's words against it, unless they have dismissed them
    disputed_by: str = ""  # the id of the turn in which they said so
    source: str = ""  # if the marks are those of a memory that this one retold: its id
    corrected_by_agent: bool = False
    withdrawn: tuple[str, ...] = ()  # its sentences whose lessons were retired or corrected
    succeeded_by: str = ""  # the id of a later lesson that replaces its decision

    @property
    def casts_doubt(self) -> bool:
        return bool(self.retired or self.correction or self.dispute)


def correction_label(by_agent: bool) -> str:
    return "Agent's correction" if by_agent else "User's correction"


class Dispute(Struct, frozen=True):
    """A turn's prompt objects to the memory with this id."""

    memory: str
    verdict: Settlement = "open"


def joined(marks: Sequence[Marks]) -> Marks:
    """The newest correction wins. Of two with no time, the later turn's does."""
    latest_first = list(reversed(marks))
    corrections = (each for each in latest_first if each.correction)
    corrected = max(corrections, key=lambda each: each.corrected, default=Marks())
    disputed = next((each for each in latest_first if each.dispute), Marks())
    return Marks(
        pinned=any(each.pinned for each in marks),
        retired=any(each.retired for each in marks),
        replaced_by=next((each.replaced_by for each in latest_first if each.replaced_by), ""),
        correction=corrected.correction,
        corrected=corrected.corrected,
        corrected_by_agent=corrected.corrected_by_agent,
        dispute=disputed.dispute,
        disputed_by=disputed.disputed_by,
    )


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
        return standing_line(asdict(self))
