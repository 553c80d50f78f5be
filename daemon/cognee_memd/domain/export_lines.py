"""The lines of an export. Every reader reduces its source to them, so they are also the RPC's."""

from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.marks import Dispute
from cognee_memd.domain.rules import RuleMark
from cognee_memd.domain.turns import RULE_FILES, MemoryKind, make_id

FORMAT = "cognee-memd"
VERSION = 2
MARKDOWN = (".md", ".markdown")
RECORD_HEADER = "<!-- Written by cognee-memd export."  # begins each Markdown file of ours
MAX_BATCH = 200  # lines in one `import` call

Kind = str  # what an import reads: one of transfer.KINDS
DOCUMENTS: tuple[Kind, ...] = ("notes", "decisions", RULE_FILES)
INDEXED = "git-log"  # the host of a commit that was indexed unasked; an imported one has "git"
KIND_BY_HOST: dict[str, MemoryKind] = {
    "remember": "note",
    "agent": "note",
    "notes": "note",
    "decisions": "decision",
    "git": "commit",
}
Outcome = Literal[
    "added", "updated", "known", "forgotten", "empty", "deleted", "proposed", "refused"
]
Name = Annotated[str, Meta(min_length=1, max_length=300)]
Time = Annotated[datetime, Meta(tz=True)]


class Header(Struct, tag="header"):
    format: str
    version: int


class Tombstone(Struct, tag="forgotten"):
    id: Name
    dataset: str
    time: Time


class FileRule(Struct):
    """What a note from a rule file lays down."""

    lesson: Lesson | None  # None: it is too long for a rule
    file: str  # the `session` of all that file's lessons
    whole_file: list[str] | None = None  # with its last note, the ids of all its rules


class TurnLine(Struct, tag="turn", kw_only=True, omit_defaults=True):
    id: Name
    dataset: str = ""
    session: Name
    host: str = ""
    kind: MemoryKind | None = None
    project: Project = Project()  # with the branch that this turn was on
    visited: list[Project] = []  # other working trees in which it changed files
    key: str = ""  # a transcript's own name for the turn
    original: str = ""  # a memory that it repeats: if that is here or forgotten, it is not added
    cwd: str = ""  # where the steps' paths start, if not at the project's root
    time: Time
    prompt: str = ""
    answer: str = ""
    steps: list[Step] = []
    sayings: list[Saying] = []  # besides the prompt and the answer
    taken_back: bool = False
    theirs: bool = False  # it had come in someone else's export
    scripted: bool = False  # a script or a template gave its prompt
    read: bool = False  # a model has read it for lessons
    open: bool = False
    pinned: bool = False
    replaced: bool = False
    correction: str = ""
    corrected: Time | None = None
    corrected_by_agent: bool = False
    replaced_by: str = ""
    rules: list[RuleMark] = []  # the user's marks on the rules that it states
    retold: dict[str, list[str]] = {}  # by a memory's id, the sentences that restate it
    disputes: list[Dispute] = []  # those that its prompt raises
    file_rule: FileRule | None = None

    @property
    def memory_kind(self) -> MemoryKind:
        """Format 1 had no `kind`, and said it in `host`."""
        return self.kind or KIND_BY_HOST.get(self.host, "chat")

    def commit_key(self, count: int = 1) -> str:
        """What a rebase leaves of a commit. `count` tells apart those that share it."""
        return make_id(self.time.isoformat(), f"{self.prompt}\n{self.answer}") + f"#{count}"


class LessonLine(Struct, tag="lesson", kw_only=True):
    id: Name
    dataset: str = ""
    exported_by: str = ""  # to a teammate, the author of a lesson that names none
    versions: Annotated[list[Lesson], Meta(min_length=1)]  # the oldest first


Line = TurnLine | Tombstone | LessonLine


class Fault(NamedTuple):
    cause: str


class Item(NamedTuple):
    """What a reader found, and on which line of its file (0 where lines mean nothing)."""

    number: int
    value: Line | Fault


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
