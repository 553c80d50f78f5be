"""A rule: a standing instruction in the user's own words."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

MAX_MARKED_CHARS = 500  # of a rule that is saved or corrected by command

Scope = Literal["task", "paths", "project", "everywhere"]  # a task is one chat
Source = Literal["user", "pasted", "note", "agent", "import"]  # any but the user only suggests
State = Literal["in force", "suggested", "replaced", "retired"]


def reach_in_words(scope: str, files: Sequence[str], project: str = "its project") -> str:
    return {
        "task": "only in the chat in which it came up",
        "paths": f"only in {', '.join(files)} of {project}",
        "project": f"in {project} only",
        "everywhere": "in all projects",
    }[scope]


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
    files: tuple[str, ...] = ()  # where it holds, if the user named paths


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
    named_paths: tuple[str, ...] = ()  # those, if the user named them apart from its words
    as_said: RuleMark | None = None  # its words and scope before the user's mark, if it has one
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

    @property
    def corrected(self) -> bool:
        return self.as_said is not None and self.as_said.text != self.text

    @property
    def scoped(self) -> bool:
        """Whether the user has changed where it holds."""
        return bool(self.named_paths or (self.as_said and self.as_said.scope != self.scope))

    def mark(self, state: State) -> RuleMark:
        """One that changes nothing but its state."""
        return RuleMark(self.id, self.text, self.scope, state, self.by_agent, self.named_paths)

    def memory_of(self, id: str) -> str:
        """The turn in which the statement with this id was made."""
        return next(each.memory for each in (self, *self.repeats) if each.id == id)

    @property
    def ids(self) -> list[str]:
        return [self.id, *(each.id for each in self.repeats)]
