"""Keeps the rules between prompts. Working them out reads every statement of a project."""

from sqlite3 import Connection

import msgspec

from cognee_memd.domain.rules import Rule
from cognee_memd.store import rules, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.rules import Place

MAX_KEPT = 8

Kept = dict[tuple[Place, bytes], list[Rule]]


class Rulebooks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._changes = store.watch(*rules.CHANGED)
        self._kept: Kept = {}

    async def in_force(self, place: Place) -> list[Rule]:
        return rules.in_force(await self.listed(place))

    async def listed(self, place: Place) -> list[Rule]:
        """The rules are shared, so the caller must not change them."""
        if self._changes.take() or len(self._kept) >= MAX_KEPT:
            self._kept = {}  # a new one: a read that is under way may still add to the old
        return await self._store.read(kept_or_read, place, self._kept)


def kept_or_read(db: Connection, place: Place, kept: Kept) -> list[Rule]:
    """Open turns change with every prompt but seldom state a rule, so they are part of the key."""
    is_all = place.session == rules.LIVE_CHATS
    chats = [chat.name for chat in sessions.live(db)] if is_all else [place.session]
    with_tasks = [chat for chat in chats if rules.has_task_rules(db, chat)]
    shared = place if is_all or with_tasks else place._replace(session="")
    key = shared, msgspec.msgpack.encode([with_tasks, rules.just_said(db, place)])
    if key not in kept:
        kept[key] = rules.listed(db, place)
    return kept[key]
