"""The moment at which a hook asks."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project
from cognee_memd.cognee.remote import Answer
from cognee_memd.domain.events import Event
from cognee_memd.language.requests import Request
from cognee_memd.memory.audience import Audience, Scope, not_folders, of_chat, typed_names
from cognee_memd.memory.episodes import Memory
from cognee_memd.settings import Settings
from cognee_memd.settings.launches import shares_projects
from cognee_memd.store import injections, projects
from cognee_memd.store.sessions import Session


class Question(NamedTuple):
    """A prompt that went on without the server's answer. See recall/late_answers.py."""

    prompt: str
    time: float
    asker: tuple[str, ...]
    answer: Answer


@dataclass
class Moment:
    event: Event  # redacted
    session: Session
    turn: int | None
    project: Project
    settings: Settings  # its dataset is the session's
    memory: Memory
    unwritten: injections.Unwritten  # what the chat has been handed, and the store lacks
    questions: list[Question] = field(default_factory=list)  # the chat's own list

    @property
    def newcomer(self) -> Audience:
        """The chat as if it had been told nothing, which takes no trip to the store."""
        session, server = self.session, self.settings.server
        chat = Audience(
            session.dataset, self.project, server, False, session.seq, session.name, session.host
        )
        # A subagent was there for none of its chat's turns.
        subagent = self.event.subagent
        return replace(chat, subagent=subagent, horizon=math.inf) if subagent else chat

    async def audience(self) -> Audience:
        if self.event.subagent:
            return replace(self.newcomer, unwritten=self.unwritten)
        horizon = await self.memory.store.read(injections.horizon, self.session.seq, self.unwritten)
        return replace(self.newcomer, horizon=horizon, unwritten=self.unwritten)

    async def scope(self, request: Request | None = None) -> Scope:
        event, read = self.event, self.memory.store.read
        if shares_projects(self.settings):
            return Scope()
        names: list[str] = []
        if request and event.kind == "prompt" and not event.notice:
            names, places = typed_names(event.text)
            known = await read(projects.by_name) if places and request.asks_about_past else {}
            if places := [name for name in places if name.casefold() in known]:
                names += await on_disk(not_folders, self.project.root, places)
        # Under a fixed name, chats that have nothing in common are one session.
        began_in = "" if self.settings.session_name else self.session.project
        return await read(of_chat, self.project, began_in, names)
