"""A turn as stored: a prompt, its tool calls, the answer and whatever was said in between."""

import hashlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.marks import Marks, joined

# A turn of a chat, a note, a decision record or a commit. The last three stand alone.
MemoryKind = Literal["chat", "note", "decision", "commit"]
AGENTS_NOTE = "agent"  # the host of a note that an agent saved
RULE_FILES = "rules"  # the host of a note from a rule file, and that kind of import
FRAMING_CHARS = 400  # what an agent says around a memory that it repeats


class Turn(Struct):
    seq: int
    id: str
    dataset: str
    time: float
    branch: str
    pinned: bool
    replaced: bool
    correction: str
    prompt: str
    answer: str
    session_seq: int
    session: str
    server: str
    host: str
    project: str
    project_name: str
    root: str
    kind: MemoryKind = "chat"
    taken_back: bool = False  # the user rewound the chat to before it
    corrected: float = 0.0  # when the correction was made
    replaced_by: str = ""
    revised: int = 0  # when a mark last changed; a server may hold older copies too
    theirs: bool = False  # it came in someone else's export, so its user is not ours
    scripted: bool = False  # a script or a template gave its prompt: the user did not type it
    corrected_by_agent: bool = False  # an agent worded the correction, and the user let it
    dispute: str = ""  # the user's words against it, in the turn with the id `disputed_by`
    disputed_by: str = ""
    retold: dict[str, list[str]] = {}  # by a memory's id, the answer's sentences that restate it
    followed: Marks | None = None  # the marks of such a memory, if they put it in doubt
    steps: list[Step] = []
    visited: list[Project] = []  # other projects in which it changed files
    sayings: list[Saying] = []  # in order; the first prompt and the answer are not among them

    @property
    def said(self) -> list[Saying]:
        """Everything that was said, in order."""
        last = max([len(self.steps), *(saying.place for saying in self.sayings)])
        prompt = Saying("user", "prompt", self.prompt)
        answer = Saying("agent", "answer", self.answer, last)
        return [saying for saying in (prompt, *self.sayings, answer) if saying.text]

    @property
    def marks(self) -> Marks:
        """Its own. What counts is its episode's: see `marks_of`."""
        return Marks(
            pinned=self.pinned,
            retired=self.replaced,
            replaced_by=self.replaced_by,
            correction=self.correction,
            corrected=self.corrected,
            dispute=self.dispute,
            disputed_by=self.disputed_by,
            corrected_by_agent=self.corrected_by_agent,
        )

    @property
    def mostly_retells(self) -> bool:
        """Whether the answer says little besides what it repeats."""
        repeated = len("".join({text for texts in self.retold.values() for text in texts}))
        return bool(self.retold) and len(self.answer) <= 2 * repeated + FRAMING_CHARS

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.correction, self.prompt, self.answer)))


class TurnText(NamedTuple):
    """What a turn is searched by."""

    said: list[str]  # the correction, the user's words, the answer, and then all other words
    done: list[str]  # the steps' inputs and outputs, failures first, and their files


def make_id(session: str, key: str) -> str:
    """The same on every machine and at every import, so a forgotten turn can be recognised."""
    return hashlib.sha256(f"{session}\0{key}".encode()).hexdigest()[:12]


def marks_of(turns: Sequence[Turn], stands_alone: bool = False) -> Marks:
    """The marks of an episode, whose turns come oldest first.

    One that changed files or made a decision `stands_alone`: it does not fall with what it retold.
    """
    own = joined([turn.marks for turn in turns])
    followed = None if stands_alone else retold_marks([t for t in turns if t.mostly_retells])
    if followed is None:
        return own
    return replace(joined([followed, own]), source="" if own.casts_doubt else followed.source)


def retold_marks(turns: Sequence[Turn]) -> Marks | None:
    """Those of a memory that these turns retold, and that has been put in doubt."""
    return next((turn.followed for turn in reversed(turns) if turn.followed), None)


def is_visible(captured_for: str, server: str) -> bool:
    """Datasets of one name on two servers are two memories. Embedded mode sees both."""
    return not server or captured_for in ("", server)
