"""What the user has said of a memory. `episodes/marks.py` joins the marks of an episode's turns."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["open", "upheld", "dismissed"]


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

    @property
    def casts_doubt(self) -> bool:
        return bool(self.retired or self.correction or self.dispute)


def correction_label(by_agent: bool) -> str:
    return "Agent's correction" if by_agent else "User's correction"


class Dispute(Struct, frozen=True):
    """A turn's prompt objects to the memory with this id."""

    memory: str
    verdict: Verdict = "open"
