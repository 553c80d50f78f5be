"""A proposal: a change to a memory that an agent or an import asked for. It waits for the user."""

from typing import Literal

from msgspec import Struct

from cognee_memd.domain.turns import make_id

Change = Literal[
    "pin",
    "correct",
    "scope",
    "retire",
    "uphold",
    "dismiss",
    "forget",
    "replace",
    "replace with rule",
]
# Each change in words, and its undo.
VERBS = {
    "pin": ("pin or confirm", "unpin"),
    "correct": ("correct", "take the correction off"),
    "scope": ("set the scope “{}” for",) * 2,
    "retire": ("retire", "bring back"),
    "uphold": ("uphold the dispute of", "reopen the dispute of"),
    "dismiss": ("dismiss the dispute of", "reopen the dispute of"),
    "forget": ("delete for good",) * 2,
    "replace": ("replace",) * 2,
    "replace with rule": ("put a rule in the place of",) * 2,
}


class Proposal(Struct, frozen=True, kw_only=True):
    dataset: str
    memory: str  # the id of a turn or a rule
    change: Change
    # New words, the id of what holds in place of a retired memory, or lines: a scope and its paths.
    text: str = ""
    undo: bool = False
    source: Literal["agent", "import"]
    chat: str = ""  # the name of the agent's session
    time: float
    by_agent: bool = False  # an agent worded its text

    @property
    def verb(self) -> str:
        scope, *paths = self.text.split("\n")
        return VERBS[self.change][self.undo].format(", ".join(paths) or scope)

    @property
    def words(self) -> str:
        return "" if self.change in ("retire", "scope") else self.text

    @property
    def id(self) -> str:
        """The same request, made again, is the same proposal."""
        asked = self.dataset, self.memory, self.change, self.text, self.undo, self.source, self.chat
        return make_id("proposal", repr(asked))
