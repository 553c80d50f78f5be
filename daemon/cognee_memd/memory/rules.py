"""Keeps the rules between prompts, and finds those that a project's own files already give."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from sqlite3 import Connection

import anyio
import msgspec

from cognee_memd.base.jobs import on_disk
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.rules import Rule
from cognee_memd.hosts import HOSTS
from cognee_memd.language import prose
from cognee_memd.language.demands import Demand, covers, demand_of
from cognee_memd.store import rules, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.rules import Place

MAX_KEPT = 8


@dataclass
class Kept:
    """Until the store changes."""

    said_before: dict[Place, list[Rule]] = field(default_factory=dict)
    books: dict[tuple[Place, bytes], list[Rule]] = field(default_factory=dict)


class Rulebooks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._changes = store.watch(*rules.CHANGED)
        self._kept = Kept()

    async def in_force(self, place: Place) -> list[Rule]:
        return rules.in_force(await self.listed(place))

    async def listed(self, place: Place) -> list[Rule]:
        """The rules are shared, so the caller must not change them."""
        if self._changes.take() or len(self._kept.books) >= MAX_KEPT:
            self._kept = Kept()  # a new one: a read that is under way may still add to the old
        return await self._store.read(kept_or_read, place, self._kept)


def kept_or_read(db: Connection, place: Place, kept: Kept) -> list[Rule]:
    """Open turns change with every prompt but seldom state a rule, so they are part of the key."""
    is_all = place.session == rules.LIVE_CHATS
    chats = [chat.name for chat in sessions.live(db)] if is_all else [place.session]
    with_tasks = [chat for chat in chats if rules.has_task_rules(db, chat)]
    shared = place if is_all or with_tasks else place._replace(session="")
    just_said = rules.just_said(db, place)
    key = shared, msgspec.msgpack.encode([with_tasks, just_said])
    if key not in kept.books:
        if is_all or shared not in kept.said_before:  # which chats are live may have changed
            kept.said_before[shared] = rules.said_before(db, place)
        kept.books[key] = rules.settled(kept.said_before[shared] + just_said, place)
    return kept.books[key]


NAMES = sorted({name for host in HOSTS.values() for name in host.instruction_files})
MAX_BYTES = 64_000
DISK_SECONDS = 0.3  # after which a rule is rather given twice than not at all


async def written_in(root: str, rules: Sequence[Rule | Lesson], host: str = "") -> dict[str, str]:
    """By a rule's id, the file that says it. With a host, only a file that this host reads."""
    names = HOSTS[host].instruction_files if host in HOSTS else NAMES
    if root and rules:
        with anyio.move_on_after(DISK_SECONDS):
            return await on_disk(compare, root, rules, names)
    return {}


def compare(root: str, rules: Sequence[Rule | Lesson], names: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in names:
        written = stances_in(text_of(os.path.join(root, name)))
        for rule in rules:
            stance = demand_of(rule.text if isinstance(rule, Rule) else rule.statement)
            if any(covers(each, stance) for each in written):
                found.setdefault(rule.id, name)
    return found


def text_of(path: str) -> str:
    if os.path.isfile(path):  # opening a pipe would never return
        with suppress(OSError), open(path, "rb") as file:
            return file.read(MAX_BYTES).decode("utf-8-sig", errors="replace")
    return ""


@lru_cache(maxsize=16)
def stances_in(markdown: str) -> list[Demand]:
    """Of each sentence, and of each item whole. A list under "Never:" forbids its items."""
    texts = []
    for sentence in prose.sentences(markdown):
        lead = sentence.lead.rstrip(":*") if len(sentence.lead.split()) <= 3 else ""
        texts += [f"{lead} {text}" for text in {sentence.text, *prose.runs(sentence.text)}]
    return [demand_of.__wrapped__(text) for text in texts]
