"""A turn as stored: a prompt, its tool calls and the answer."""

import hashlib
from typing import Literal, NamedTuple

from msgspec import Struct

from cognee_memd.domain.events import Step

# A turn of a chat, a note, a decision record or a commit. The last three stand alone.
MemoryKind = Literal["chat", "note", "decision", "commit"]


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
    steps: list[Step] = []

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.correction, self.prompt, self.answer)))

    def is_visible_from(self, server: str) -> bool:
        """Datasets of one name on two servers are two memories. Embedded mode sees both."""
        return not server or self.server in ("", server)


class TurnText(NamedTuple):
    """What a turn is searched by."""

    said: list[str]  # the correction, the prompt and the answer
    done: list[str]  # the steps' inputs and outputs, failures first, and their files


def make_id(session: str, key: str) -> str:
    """The same on every machine and at every import, so a forgotten turn can be recognised."""
    return hashlib.sha256(f"{session}\0{key}".encode()).hexdigest()[:12]
