"""Loads lessons: those that were written, and those that code takes from the user's words."""

from cognee_memd.domain.lessons import Lesson, Quote
from cognee_memd.domain.rules import Rule
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.rules import Rulebooks
from cognee_memd.store import lessons
from cognee_memd.store.database import Store


class Lessons:
    def __init__(self, store: Store, rules: Rulebooks) -> None:
        self._store = store
        self._rules = rules

    async def listed(self, audience: Audience) -> list[Lesson]:
        """Whatever their state."""
        scope = audience.dataset, audience.project.id, audience.server
        written = await self._store.read(lessons.reaching, *scope)
        own = [each for each in written if each.scope != "task" or each.session == audience.chat]
        return [*map(as_lesson, await self._rules.listed(audience.place)), *own]

    async def in_force(self, audience: Audience) -> list[Lesson]:
        return [each for each in await self.listed(audience) if each.state == "in force"]


def as_lesson(rule: Rule) -> Lesson:
    said = sorted((rule, *rule.repeats), key=lambda each: each.time)
    return Lesson(
        id=rule.id,
        kind="rule",
        statement=rule.text,
        quotes=[Quote(each.memory, "user", each.text) for each in said],
        weight=3,
        scope=rule.scope,
        state=rule.state,
        writer="agent" if rule.by_agent else "user" if rule.is_note else "code",
        confirmed=rule.confirmed,
        replaced_by=rule.replaced_by,
        session=said[-1].session,
        time=rule.last_said,
    )
