"""Says what a change did, from how things stood before it and how they stand after."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from cognee_memd.base.display import one_line
from cognee_memd.base.project import Project
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.consent import WISHES, Wish
from cognee_memd.daemon.methods.lesson_marks import LessonMarks
from cognee_memd.daemon.methods.lessons import known_to
from cognee_memd.daemon.methods.memories import Remembered, stored_project
from cognee_memd.domain.lessons import CHOICE, Lesson
from cognee_memd.domain.rules import reach_in_words
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.rules import scope_of
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory
from cognee_memd.recall.at_start import PINNED
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import episodes, projects, proposals, turns
from cognee_memd.store.database import Store

QUOTED_CHARS = 120
MAX_LOOKED_UP = 20  # of a long list of ids, for their projects
MAX_TOLD = 6
# Each change in words, and its undo.
DONE = {
    "pin": ("Pinned.", "Unpinned."),
    "correct": ("Correction saved.", "Correction removed."),
    "scope": ("Scope changed.",) * 2,
    "retire": ("Retired.", "Brought back."),
    "uphold": ("The dispute is upheld.", "The dispute is open again."),
    "dismiss": ("The dispute is dismissed.", "The dispute is open again."),
}

Books = dict[Project, dict[str, Lesson]]  # each project's lessons by id, whatever their state


class Subject(NamedTuple):
    """The thing that a change names. A note or a choice is both a lesson and an episode."""

    lesson: Lesson | None = None
    episode: Episode | None = None
    project: Project = Project()

    @property
    def ids(self) -> set[str]:
        if self.lesson:
            return {self.lesson.id, *self.lesson.stands_for}
        return {turn.id for turn in self.episode.turns} if self.episode else set()

    @property
    def marks(self) -> object:
        """All that a change can alter."""
        return (self.episode.marks, self.episode.standing) if self.episode else self.lesson

    @property
    def state(self) -> str:
        if self.episode:
            return "in force" if self.episode.standing.holds else self.episode.standing.label
        return self.lesson.state if self.lesson else ""

    @property
    def successor(self) -> str:
        if self.episode:
            return self.episode.standing.by * (self.episode.standing.state == "replaced")
        return self.lesson.replaced_by if self.lesson else ""

    @property
    def reach(self) -> str:
        if self.episode or not self.lesson:
            return ""
        return reach_in_words(self.lesson.scope, self.lesson.files, self.project.name)


@dataclass
class Witness:
    callers: Callers
    store: Store
    memory: Memory
    deriver: Deriver
    lessons: LessonMarks

    async def of_call(self, method: str, run: Callable[[Any], Awaitable[Any]], params: Any) -> Any:
        wishes = WISHES[method](params)
        if not method.endswith("remember"):
            return await self.of_change(wishes, params, lambda: run(params))
        audience = (await self.callers.identify(params)).by_id
        here = audience.project
        if id := getattr(params, "project", ""):
            here = await stored_project(id, audience.dataset, self.store)
        wish = Wish(params.replaces, "replace", params.scope or params.text)
        return await self.of_change([wish], params, lambda: run(params), here)

    async def of_change(
        self,
        wishes: Sequence[Wish],
        params: CallerParams,
        make: Callable[[], Awaitable[Any]],
        *also_in: Project,
    ) -> Any:
        """Return what `make` does, with the fields of an `Outcome` filled in."""
        wish, audience = wishes[0], (await self.callers.identify(params)).by_id
        named = [await self._subject(each.memory, params) for each in wishes[:MAX_LOOKED_UP]]
        before = named[0]
        near = {each.id: each for each in (*also_in, *(each.project for each in named)) if each.id}
        scopes = (wish.text, scope_of(wish.text), before.lesson and before.lesson.scope)
        known = await self.store.read(projects.by_name) if "everywhere" in scopes else {}
        far = {p.id: Project(p.id, p.name) for ps in known.values() for p in ps if p.id not in near}
        places = [*near.values(), *far.values()]
        old = await self._books(places, audience)
        result = await make()
        await self.deriver.caught_up()
        new = await self._books(places, audience)
        if wish.change == "forget":
            lost = lost_rules(old, new, {*result.forgotten, *result.lessons})
            return replace(result, also=[*result.also, *lost, *side_effects(old, new, set())])
        is_new = isinstance(result, Remembered)
        after = await self._subject(result.id if is_new else wish.memory, params)
        also = side_effects(old, new, after.ids)
        if is_new:
            before, done = Subject(), saved(after)
        else:
            is_same = before.marks == after.marks and not also
            done = "Nothing changed." if is_same else done_in_words(wish, before, after)
        standing = await self._standing(wish, before, after, audience)
        also += remarks(wish, before, after, new)
        if wish.change == "pin" and not wish.undo and after.episode:
            also += await self._crowded_out(after, audience)
        return replace(result, message=f"{done} {standing}".strip(), also=also)

    async def _subject(self, id: str, params: CallerParams) -> Subject:
        if not id or (turn := await self.lessons.turn_holding(id, params)) is None:
            return Subject()
        audience = await self.lessons.audience(turn, params)
        if named := await self.lessons.named(id, params):
            lesson: Lesson | None = named.lesson
        else:  # a note may have been saved as a rule
            listed = await self.memory.lessons.listed(audience)
            lesson = next((each for each in listed if id in (each.id, *each.stands_for)), None)
        is_episode = lesson is None or lesson.id.endswith(CHOICE)
        found = await self.memory.episodes([turn.seq], audience) if is_episode else []
        return Subject(lesson, next(iter(found), None), audience.project)

    async def _books(self, places: list[Project], audience: Audience) -> Books:
        """With no folder, only a rule for everywhere reaches it, and that ends only rules."""
        books: Books = {}
        for project in places:
            there = replace(audience, project=project)
            if project.root:
                found = [each.lesson for each in await known_to(there, self.memory)]
            else:
                found = await self.memory.lessons.listed(there)
            books[project] = {each.id: each for each in found}
        return books

    async def _standing(self, wish: Wish, before: Subject, now: Subject, asker: Audience) -> str:
        """Said unless it holds just as it did."""
        if now.state == "in force":
            if now.reach:
                is_news = (before.state, before.reach) != (now.state, now.reach)
                return f"It holds {now.reach}." * (is_news or wish.change == "scope")
            return "It holds again." * (before.state not in ("", now.state))
        if now.state == "suggested":
            return "It is not in force, and waits for the user's yes."
        if now.state == "retired" and before.state != now.state:
            if now.episode:
                return "Agents are told that it no longer holds."
            return "Agents are no longer given it."
        words = await self.store.read(proposals.words_at, now.successor, asker.dataset)
        by = f" by {quoted(words, now.successor)}" * bool(words)
        return f"It is {'still ' * (before.state == now.state)}{now.state}{by}." * bool(now.state)

    async def _crowded_out(self, pinned: Subject, audience: Audience) -> list[str]:
        where = audience.dataset, pinned.project.id
        seqs = await self.store.read(episodes.pinned, *where, PINNED + 1)
        limit = f"Only a project's {PINNED} newest pinned turns get a place at the start of a chat."
        own = [turn.seq for turn in pinned.episode.turns] if pinned.episode else []
        return [
            f"{limit} {older} is older than those."
            for turn in await self.store.read(turns.load_bare, seqs[PINNED:])
            for is_in in [not set(own).isdisjoint(seqs[:PINNED])]
            for older in [quoted(turn.prompt or turn.answer) if is_in else "This one"]
        ]


def quoted(words: str, id: str = "") -> str:
    return f"“{one_line(words, QUOTED_CHARS)}”" + f" ({id})" * bool(id)


def saved(new: Subject) -> str:
    if new.lesson is None:
        return "Note saved."
    return "Rule saved." if new.lesson.kind == "rule" else "Lesson saved."


def done_in_words(wish: Wish, before: Subject, after: Subject) -> str:
    is_rule = bool(after.lesson and after.lesson.kind == "rule")
    if wish.change == "pin" and (is_rule or before.state == "suggested"):
        return "The confirmation is taken back." if wish.undo else "Confirmed."
    if wish.change == "retire" and not wish.undo and before.state == "suggested":
        return "Turned down."
    return DONE[wish.change][wish.undo]


def side_effects(old: Books, new: Books, but: set[str]) -> list[str]:
    """The other lessons that went out of force, or came back."""
    told: dict[str, str] = {}
    for at, (project, book) in enumerate(new.items()):
        for id, now in book.items():
            was = old[project].get(id, now).state
            if id in but or was == now.state:
                continue
            is_local = at > 0 or (now.scope == "everywhere" and not now.ended)
            where = f" in {project.name}" * is_local
            if now.state == "in force":
                news = f"In force{' again' * (was != 'suggested')}{where}"
            elif was == "in force":
                news = f"No longer in force{where}"
            elif now.state == "suggested":
                news = "Back as a suggestion"
            else:
                continue
            told.setdefault(id, f"{news}: {quoted(now.statement, id)}.")
    lines = list(told.values())[:MAX_TOLD]
    if more := list(told)[MAX_TOLD:]:
        lines.append(f"Also changed: {', '.join(more)}.")
    return lines


def lost_rules(old: Books, new: Books, told: set[str]) -> list[str]:
    """Those that code had taken from forgotten words. So they are not quoted."""
    left = {id for book in new.values() for e in book.values() for id in (e.id, *e.stands_for)}
    lost = dict.fromkeys(
        each.id
        for book in old.values()
        for each in book.values()
        if each.kind == "rule" and each.state == "in force" and each.id not in told
        if left.isdisjoint((each.id, *each.stands_for))
    )
    return [f"The rules in those words went too: {', '.join(lost)}."] * bool(lost)


def remarks(wish: Wish, before: Subject, after: Subject, books: Books) -> Iterator[str]:
    if (was := before.episode) and (now := after.episode):
        if wish.change == "correct" and was.marks.dispute != now.marks.dispute:
            yield "The dispute is open again." if now.marks.dispute else "That settles its dispute."
        if was.marks.retired != now.marks.retired and len(now.turns) > 1:
            yield f"That goes for all {len(now.turns)} turns of its episode."
        if now.marks.pinned > was.marks.pinned and wish.change != "pin":
            yield "It is pinned, which outweighs what ended it."
    if after.episode or not (lesson := after.lesson) or lesson.state != "in force":
        return
    if lesson.gone:
        yield "None of its paths is in the project's folder."
    if wish.change == "scope" and scope_of(lesson.statement) not in ("project", lesson.scope):
        yield "Its words still say otherwise, so you may want to edit them."
    for project, book in books.items():
        if (there := book.get(lesson.id)) and (later := book.get(there.replaced_by)):
            yield f"In {project.name}, {quoted(later.statement, later.id)} holds in its place."
