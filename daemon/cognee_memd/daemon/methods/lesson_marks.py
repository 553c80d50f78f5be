"""What the methods that mark, show or forget do when an id names a lesson."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Marked
from cognee_memd.domain.lessons import CHOICE, Lesson
from cognee_memd.domain.turns import Turn
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.choices import choice_in
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import browse, lesson_marks, lessons, proposals
from cognee_memd.store.database import Store


class Named(NamedTuple):
    lesson: Lesson  # as it stands
    turn: Turn  # one that it quotes
    is_derived_rule: bool = False  # then its marks are kept with its turns


@dataclass
class LessonMarks:
    callers: Callers
    store: Store
    chats: Chats

    async def named(self, id: str, params: CallerParams) -> Named | None:
        """The lesson with this id, or the one that speaks for it. None for a turn or a note."""
        dataset = (await self.callers.identify(params)).settings.dataset
        turn = await self.turn_holding(id, params)
        if turn is None or turn.id == id:
            return None
        audience, memory = await self.audience(turn, params), self.callers.memory
        stored = (await self.store.read(lessons.history, id, dataset))[-1:]
        if id.endswith(CHOICE):
            made = map(choice_in, await memory.episodes([turn.seq], audience))
            found = stored or [each for each in made if each and each.id == id]
            return Named(found[0], turn) if found else None
        listed = await memory.lessons.listed(audience)
        found = [each for each in listed if id in (each.id, *each.stands_for)]
        found.sort(key=lambda each: (each.id != id, each.kind != "rule"))
        if not (found := found or stored):
            return None
        derived = {rule.id for rule in await memory.rules.listed(audience.place)}
        return Named(found[0], turn, found[0].id in derived)

    async def turn_holding(self, id: str, params: CallerParams) -> Turn | None:
        """A command that chats keep running is stored nowhere, and is known only in its project."""
        audience = (await self.callers.identify(params)).by_id
        if turn := await self.store.read(proposals.turn_holding, id, audience.dataset):
            return turn
        for lesson in await self.callers.memory.lessons.listed(audience):
            if lesson.id == id:
                return await self.store.read(
                    proposals.turn_holding, lesson.turns[0], audience.dataset
                )
        return None

    async def written(self, id: str, params: CallerParams) -> Named | None:
        named = await self.named(id, params) if id else None
        return None if named is None or named.is_derived_rule else named

    async def from_turn(self, turn: Turn, params: CallerParams) -> list[Lesson]:
        """Those that quote it, but for a note, which is its own lesson."""
        listed = await self.callers.memory.lessons.listed(await self.audience(turn, params))
        return [each for each in listed if turn.id in each.turns and each.id != turn.id]

    async def mark(
        self, named: Named, params: CallerParams, mark: Callable[..., None], *arguments: Any
    ) -> Marked:
        """`mark` is one of the store's `lesson_marks`."""
        await self.store.write(mark, named.turn.dataset, named.lesson, time.time(), *arguments)
        self.chats.drop_undelivered()
        now = (await self.named(named.lesson.id, params) or named).lesson
        is_over = now.state in ("retired", "replaced")
        correction = now.statement * now.corrected
        return Marked(now.id, now.pinned, is_over, correction, now.replaced_by, "", "", [])

    async def retire(self, named: Named, params: CallerParams, by: str = "") -> Marked:
        if by in (named.lesson.id, *named.lesson.stands_for):
            raise UserError("a lesson cannot replace itself", "use `cognee-memd correct`")
        return await self.mark(named, params, lesson_marks.retire, by)

    async def audience(self, turn: Turn, params: CallerParams) -> Audience:
        """As in the chat where it was said."""
        audience = (await self.callers.identify(params)).by_id
        project = audience.project
        if project.id != turn.project:
            stored = await self.store.read(browse.find, turn.dataset, turn.project)
            project = stored or Project(turn.project)
        return replace(audience, project=project, chat=turn.session)
