"""Decides what to hand an agent at each moment of a session."""

from msgspec import Struct

from cognee_memd.cognee.remote import Remote
from cognee_memd.events import Event
from cognee_memd.project import Project
from cognee_memd.recall.ranking import Ranker
from cognee_memd.settings import Settings
from cognee_memd.store import turns
from cognee_memd.store.database import Store
from cognee_memd.store.sessions import Session


class Moment(Struct, frozen=True):
    event: Event  # redacted
    session: Session
    turn: int | None
    project: Project
    settings: Settings  # its dataset is the session's


class Context(Struct, frozen=True):
    text: str
    turns: list[int] = []


class Recall:
    def __init__(self, store: Store, ranker: Ranker, remote: Remote) -> None:
        self._store = store
        self._ranker = ranker
        self._remote = remote

    def wants(self, event: Event) -> bool:
        """Whether this event can have context at all. Most tool calls need not pay for a look."""
        return event.kind == "prompt" and bool(event.text)

    async def context(self, moment: Moment) -> Context | None:
        session = moment.session
        hits = await self._ranker.search(
            moment.event.text, session.dataset, moment.project.id, 5, session.seq
        )
        found = await self._store.read(turns.load, [hit.turn for hit in hits if hit.relevant])
        if not found:
            return None
        quotes = "\n".join(f"[{turn.id}] {turn.text[:600]!r}" for turn in found)
        return Context(f"<cognee-memory>\n{quotes}\n</cognee-memory>", [turn.seq for turn in found])

    async def delivered(self, moment: Moment, context: Context) -> None:
        """The context has gone to the model."""

    async def recalled_count(self, session: int) -> int:
        return 0

    async def distil(self, session: int) -> None:
        """The local half of a sync."""
