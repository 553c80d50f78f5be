"""A rule: a standing instruction in the user's own words."""

from typing import Literal

from msgspec import Struct

MAX_MARKED_CHARS = 500  # of a rule that is saved or corrected by command

Scope = Literal["task", "paths", "project", "everywhere"]  # a task is one chat
Source = Literal["user", "pasted", "note", "agent", "import"]  # any but the user only suggests
State = Literal["in force", "suggested", "replaced", "retired"]


class Statement(Struct, frozen=True):
    """Words of one turn that read as a rule."""

    id: str
    text: str
    scope: Scope
    source: Source
    odds: float


class RuleMark(Struct, frozen=True, omit_defaults=True):
    """The user's word on a statement. It holds the text, so it outlasts a change of judgement."""

    id: str
    text: str
    scope: Scope = "project"
    state: State = "in force"
    by_agent: bool = False  # an agent worded it


class Rule(Struct, kw_only=True):
    id: str
    text: str
    scope: Scope
    source: Source
    state: State
    odds: float
    time: float
    turn: int
    memory: str  # that turn's id
    session: str
    confirmed: bool = False
    by_agent: bool = False
    replaced_by: str = ""
    learned_in: int = 0  # the turn with which it came into force
    files: list[str] = []  # the folders of one whose scope is "paths"
    repeats: list["Rule"] = []  # the other times that it was said

    @property
    def times(self) -> int:
        return len({self.turn, *(each.turn for each in self.repeats)})

    @property
    def last_said(self) -> float:
        return max(each.time for each in (self, *self.repeats))

    @property
    def is_note(self) -> bool:
        """Saved with `remember --rule`: a memory and a rule under one id."""
        return self.id == self.memory

    def memory_of(self, id: str) -> str:
        """The turn in which the statement with this id was made."""
        return next(each.memory for each in (self, *self.repeats) if each.id == id)

    @property
    def ids(self) -> list[str]:
        return [self.id, *(each.id for each in self.repeats)]
