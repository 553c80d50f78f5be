"""Loads lessons: those that were written, and those that code takes from the user's words."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from sqlite3 import Connection

import anyio
from msgspec.structs import replace

from cognee_memd.base.globs import covers, is_pattern
from cognee_memd.base.jobs import on_disk
from cognee_memd.domain.lessons import CHOICE, Lesson, Quote, has_fallen
from cognee_memd.domain.rules import Rule
from cognee_memd.episodes.rulebook import ended_by, is_lifting, is_theirs, paths_of
from cognee_memd.episodes.standing import same_words
from cognee_memd.language.terms import terms
from cognee_memd.memory import commands
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.rules import MAX_KEPT, Rulebooks
from cognee_memd.store import lessons, sessions, vectors
from cognee_memd.store.database import Store
from cognee_memd.store.rules import CHANGED, LIVE_CHATS, Place
from cognee_memd.store.turns import was_forgotten

DISK_SECONDS, PATIENT_SECONDS = 0.05, 4.0
FRESH_SECONDS = 30  # for which a hook does not look for the files again
MAX_ASKERS = 3
NO_CHAT = "\0none"
OUTDATING = (
    *CHANGED,
    *lessons.CHANGED,
    *lessons.GROUNDS_CHANGED,
    *lessons.HABITS_CHANGED,
    *vectors.LESSONS_EMBEDDED,
)


@dataclass
class Shelf:
    """A project's written lessons as one working tree has them, until the store changes."""

    written: list[Lesson]
    missing: frozenset[str] = frozenset()  # of their files
    looked: float = -FRESH_SECONDS
    # By the identity of a list of rules, which is kept so that no other can take that identity.
    joined: dict[int, tuple[list[Rule], list[Lesson]]] = field(default_factory=dict)

    async def look(self, root: str, patient: bool) -> None:
        """A stalled disk costs the label, not the answer."""
        if not patient and time.monotonic() - self.looked < FRESH_SECONDS:
            return
        self.looked = time.monotonic()
        if files := {file for each in self.written for file in each.files}:
            with anyio.move_on_after(PATIENT_SECONDS if patient else DISK_SECONDS):
                if (missing := await on_disk(missing_in, root, files)) != self.missing:
                    self.missing, self.joined = missing, {}

    def beside(self, rules: list[Rule], in_chat: bool) -> list[Lesson]:
        if id(rules) not in self.joined:
            if len(self.joined) >= MAX_KEPT:
                self.joined.clear()
            written = [
                replace(each, gone=True) if is_gone(each, self.missing) else each
                for each in self.written
            ]
            self.joined[id(rules)] = rules, together(rules, written, in_chat)
        return self.joined[id(rules)][1]


class Lessons:
    def __init__(self, store: Store, rules: Rulebooks) -> None:
        self._store = store
        self._rules = rules
        self._changes = store.watch(*lessons.CHANGED, *lessons.GROUNDS_CHANGED)
        self._shelves: dict[tuple[Place, str], Shelf] = {}
        self._runs = store.watch(*lessons.HABITS_CHANGED)
        self._commands: dict[Place, list[Lesson]] = {}
        self.outdated = store.watch(*OUTDATING)
        self.askers: dict[tuple[Place, str], Audience] = {}  # the latest chat in each working tree

    async def listed(self, audience: Audience) -> list[Lesson]:
        """Whatever their state. The user's choices and notes are episodes, and are not here."""
        if self._changes.take() or len(self._shelves) > MAX_KEPT:
            self._shelves = {}  # a new one: a read that is under way may still add to the old
        shelves, root = self._shelves, audience.project.root
        place = audience.place._replace(session="")
        if audience.session and not audience.patient:
            self._note(place, audience)
        if (shelf := shelves.get((place, root))) is None:
            shelf = shelves[place, root] = Shelf(await self._store.read(written_for, place))
        await shelf.look(root, audience.patient)
        in_chat = audience.place.session != LIVE_CHATS
        found = shelf.beside(await self._rules.listed(audience.place), in_chat)
        # A reader writes down the commands that matter, and says what they are for.
        is_read = any(each.writer == "reader" for each in shelf.written)
        if not is_read and (habits := await self._habits(audience, place)):
            marked = {each.id for each in shelf.written}
            found = [*found, *(each for each in habits if each.id not in marked)]
        chats = {audience.chat}
        if audience.chat == LIVE_CHATS:
            chats = {chat.name for chat in await self._store.read(sessions.live)}
        return [each for each in found if each.scope != "task" or each.session in chats]

    async def in_force(self, audience: Audience) -> list[Lesson]:
        return [each for each in await self.listed(audience) if each.state == "in force"]

    async def rules_as_said(self, audience: Audience) -> list[Rule]:
        """Code's rules in force, less those that were ended or reworded by way of a lesson."""
        held = {
            id: each
            for each in await self.in_force(audience)
            for id in (each.id, *(() if each.corrected else each.stands_for))
        }
        return [
            replace(rule, scope=lesson.scope, files=lesson.files) if lesson.scoped else rule
            for rule in await self._rules.in_force(audience.place)
            if (lesson := held.get(rule.id))
        ]

    def _note(self, place: Place, audience: Audience) -> None:
        key = place, audience.project.root
        if self.askers.pop(key, None) is None:
            self.outdated.notify()
        self.askers[key] = audience
        if len(self.askers) > MAX_ASKERS:
            del self.askers[next(iter(self.askers))]

    async def _habits(self, audience: Audience, place: Place) -> list[Lesson]:
        if self._runs.take() or len(self._commands) > MAX_KEPT:
            self._commands = {}
        if place not in (kept := self._commands):
            kept[place] = await self._store.read(habits_for, audience)
        return kept[place]


def habits_for(db: Connection, audience: Audience) -> list[Lesson]:
    return [each for each in commands.habits(db, audience) if not was_forgotten(db, each.id)]


def missing_in(root: str, files: Iterable[str]) -> frozenset[str]:
    """It blocks. Nothing is known of a pattern, or of a file outside the working tree."""
    plain = (file for file in files if not file.startswith(("/", "~")) and not is_pattern(file))
    there = plain if os.path.isdir(root) else ()
    return frozenset(file for file in there if not os.path.lexists(os.path.join(root, file)))


def is_gone(lesson: Lesson, missing: frozenset[str]) -> bool:
    return bool(lesson.files) and lesson.scope != "everywhere" and missing.issuperset(lesson.files)


def written_for(db: Connection, place: Place) -> list[Lesson]:
    found = lessons.reaching(db, place.dataset, place.project, place.server)
    # These speak for code's rule here too, and then hold in no chat.
    found += [
        replace(each, scope="task", session=NO_CHAT)
        for each in lessons.kept_home(db, place.dataset, place.project)
    ]
    turns = lessons.fallen_turns(db, place.dataset)
    fallen = {each.id for each in found if has_fallen(each, turns)}
    return [as_it_stands(each, fallen) for each in found if is_written(each)]


def is_written(lesson: Lesson) -> bool:
    """What code derives is stored only to hold a mark. A choice's mark goes to its episode."""
    is_derived = lesson.writer == "code" and not (lesson.pinned or lesson.ended or lesson.scoped)
    return not (is_derived or lesson.id.endswith(CHOICE))


def as_it_stands(lesson: Lesson, fallen: set[str]) -> Lesson:
    if lesson.id in fallen:
        return replace(lesson, state="retired")
    if lesson.state == "replaced" and lesson.replaced_by in fallen:
        return replace(lesson, state="suggested", replaced_by="")
    return replace(lesson, weight=3) if lesson.pinned else lesson


def together(rules: list[Rule], written: list[Lesson], in_chat: bool) -> list[Lesson]:
    """Each thing once, whether code found it, a model wrote it, or both."""
    by_id = {lesson.id: lesson for lesson in written}
    for rule in sorted(rules, key=lambda each: each.last_said):
        if rule.scope != "task" or in_chat:
            by_id |= {each.id: each for each in overruled(rule, by_id.values(), rules)}
    ending = {each.replaced_by for each in rules} | {each.replaced_by for each in by_id.values()}
    quoting: dict[str, list[str]] = {}
    for lesson in written:
        for turn in lesson.turns:
            quoting.setdefault(turn, []).append(lesson.id)
    replacing = {each.replaces: each for each in written if each.state in ("in force", "replaced")}
    own, hidden = [], set()
    for rule in rules:
        if is_lifting(rule) and rule.state == "replaced" and rule.id not in ending:
            continue  # it took nothing back
        successor = next((replacing[id] for id in rule.ids if id in replacing), None)
        if successor and gives_way(rule, successor):
            rule = replace(rule, state="replaced", replaced_by=successor.id)
        near = {
            id: by_id[id] for turn in map(rule.memory_of, rule.ids) for id in quoting.get(turn, ())
        }
        twins = [each for each in near.values() if each is not successor and restates(each, rule)]
        if rule.confirmed:  # the user's own wording speaks for both
            spoken_for = [each.id for each in twins if not each.confirmed and each.kind == "rule"]
            hidden.update(spoken_for)
            own.append(replace(as_lesson(rule), stands_for=[*rule.ids[1:], *spoken_for]))
            continue
        if rule.state == "in force":
            twins = [each for each in twins if each.state != "suggested"]
        elif rule.state != "suggested":  # that it is no rule says nothing of a decision
            twins = [each for each in twins if each.kind == "rule"]
        by_id |= {each.id: standing_in(each, rule) for each in twins}
        own += [] if twins else [as_lesson(rule)]
    return [*own, *(lesson for lesson in by_id.values() if lesson.id not in hidden)]


def overruled(rule: Rule, written: Iterable[Lesson], rules: list[Rule]) -> list[Lesson]:
    """The written rules that these later words of the user's end, as they then stand."""
    if not rule.learned_in or rule.state not in ("in force", "replaced") or is_theirs(rule):
        return []
    said, turns = rule.last_said, set(map(rule.memory_of, rule.ids))
    earlier = {
        each.id: each
        for each in written
        if each.kind == "rule" and each.state == "in force" and turns.isdisjoint(each.turns)
        if max(each.time, each.changed if each.confirmed else 0) < said
        if not (each.scoped and each.scope == "paths") or covers(paths_of(rule), *each.files)
    }
    # Words that have found their rule among code's do not go on to a merely similar one.
    texts = {each.id: each.text for each in rules if each.replaced_by == rule.id}
    texts |= {id: each.statement for id, each in earlier.items()}
    ended = (earlier[id] for id in ended_by(rule, texts) if id in earlier)
    return [replace(each, state="replaced", replaced_by=rule.id) for each in ended]


def gives_way(rule: Rule, successor: Lesson) -> bool:
    """Not if the user has confirmed it or said it again since, nor to a teammate's word."""
    is_open = rule.state in ("in force", "suggested") and not rule.confirmed
    may_end = not successor.author or rule.source == "import"
    return is_open and may_end and rule.last_said <= max(successor.time, successor.changed)


def restates(lesson: Lesson, rule: Rule) -> bool:
    return any(
        quote.turn == said.memory and is_about(lesson, quote, said.text)
        for said in (rule, *rule.repeats)
        for quote in lesson.quotes
    )


def is_about(lesson: Lesson, quote: Quote, words: str) -> bool:
    """A long quotation may hold other things besides the one that its lesson states."""
    if not same_words(quote.text, words):
        return False
    said, quoted = set(terms(words)), set(terms(quote.text))
    stated = set(terms(lesson.statement))
    return len(quoted - said) <= 2 or 2 * len(said & stated) >= len(said)


def standing_in(lesson: Lesson, rule: Rule) -> Lesson:
    """What ended the rule ends the lesson too, unless the user has since said that it holds."""
    lesson = replace(lesson, stands_for=[*lesson.stands_for, *rule.ids])
    is_over = rule.state == "retired" or (
        rule.state == "replaced"
        and rule.replaced_by != lesson.id
        and len(lesson.turns) <= rule.times
    )
    if is_over and not (lesson.pinned or lesson.corrected):
        return replace(lesson, state=rule.state, replaced_by=rule.replaced_by)
    return lesson


def as_lesson(rule: Rule) -> Lesson:
    said = sorted((rule, *rule.repeats), key=lambda each: each.time)
    return Lesson(
        id=rule.id,
        kind="rule",
        statement=rule.text,
        quotes=[Quote(each.memory, "user", (each.as_said or each).text) for each in said],
        weight=3,
        files=list(rule.files),
        scope=rule.scope,
        state=rule.state,
        writer="agent" if rule.by_agent else "user" if rule.is_note else "code",
        confirmed=rule.confirmed,
        corrected=rule.corrected,
        scoped=rule.scoped,
        replaced_by=rule.replaced_by,
        session=said[-1].session,
        time=rule.last_said,
        stands_for=rule.ids[1:],
    )
