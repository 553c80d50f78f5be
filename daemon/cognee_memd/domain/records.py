"""An event made safe to keep. This is also the spool's format, so fields are only ever added."""

from msgspec import Struct

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Event

RECORD_FORMAT = 1


class Agent(Struct, frozen=True):
    """An agent's process."""

    pid: int
    created: float
    shared: bool = False  # it holds many chats, so it may outlive this one
    scripted: bool = False  # a script gave it its prompt, as with `claude -p`


class Origin(Struct, kw_only=True):
    """Whose session it is and where it belongs. It holds no key."""

    host: str
    dataset: str
    server: str = ""
    project: Project = Project()


class ReaderChoice(Struct):
    """What a launch says of the background reader. It holds no key."""

    recipient: str = ""  # empty: it has none
    launch: dict[str, str] = {}  # its own variables, with which its settings can be read again
    barred: bool = False  # by a repository's file


class Record(Struct, kw_only=True):
    format: int = RECORD_FORMAT
    id: str
    time: float
    event: Event
    origin: Origin
    visited: list[Project] = []  # other working trees that hold files of its step
    captured: bool = True  # False: only that the session is active may be stored
    agent: Agent | None = None
    scripted: bool = False  # a prompt that a script or a template gave
    sync_every: int = 0
    sync_cooldown: int = 0
    idle_seconds: int = 0
    reader: ReaderChoice | None = None

    @property
    def matters(self) -> bool:
        """Whether storing it would change anything."""
        if self.event.kind == "said":
            return bool(self.event.sayings or self.event.refusals)
        if self.event.kind == "tool":
            return self.captured
        return self.event.kind not in ("subagent_start", "before_tool", "passed_tool", "compact")
