"""`lessons`, and a lesson as the other methods present it."""

from sqlite3 import Connection
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from cognee_memd.base.display import iso_time
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.lesson_marks import LessonMarks
from cognee_memd.domain.lessons import CHOICE, Kind, Lesson, Quote, Writer
from cognee_memd.domain.rules import Rule, Scope, State
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.episode import Episode, EpisodeJson, File
from cognee_memd.episodes.outlines import Reason
from cognee_memd.episodes.rules import OFFERED_ODDS
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.choices import (
    choice_in,
    deciding_turn,
    is_choice,
    standing_of,
    states_decision,
)
from cognee_memd.memory.episodes import Memory
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import episodes, lessons, turns
from cognee_memd.store.curate import NOTE_SESSION
from cognee_memd.store.rules import LIVE_CHATS

MAX_CHOICES = 1_000


class ListParams(CallerParams, kw_only=True):
    all: bool = False  # also the replaced, the retired and the unlikely suggestions


class Version(Struct):
    change: str
    time: str
    statement: str
    writer: Writer


class LessonJson(Struct, kw_only=True):
    """A lesson as clients receive it. docs/reference.md promises these fields."""

    id: str
    kind: Kind
    statement: str
    reason: str
    quotes: list[Quote]
    weight: int
    when: list[str]
    files: list[str]
    scope: Scope
    scopes: list[Scope]  # those that it can be given
    state: State
    writer: Writer
    author: str
    confirmed: bool
    pinned: bool
    corrected: bool
    gone: bool
    replaces: str
    replaced_by: str
    session: str
    times: int
    time: str
    history: list[Version] = []  # oldest first; only `show` gives it


def as_json(lesson: Lesson) -> LessonJson:
    fields = {k: v for k, v in asdict(lesson).items() if k in LessonJson.__struct_fields__}
    fields.update(time=iso_time(lesson.time), times=len(lesson.turns), scopes=scopes_for(lesson))
    return LessonJson(**fields)


def scopes_for(lesson: Lesson) -> list[Scope]:
    """A choice or a note is recalled as an episode, which belongs to its project."""
    is_episode = lesson.id.endswith(CHOICE) or (lesson.kind != "rule" and lesson.id in lesson.turns)
    if is_episode or lesson.state != "in force":
        return []
    offered: dict[Scope, bool] = {
        "task": lesson.writer != "file" and not lesson.session.startswith(NOTE_SESSION),
        "paths": True,
        "project": True,
        "everywhere": lesson.kind == "rule",
    }
    return [scope for scope, is_offered in offered.items() if is_offered]


def is_current(rule: Rule) -> bool:
    return rule.state == "in force" or (rule.state == "suggested" and rule.odds >= OFFERED_ODDS)


class Known(NamedTuple):
    lesson: Lesson
    rule: Rule | None = None  # the same thing as code has it, if it is one of code's rules
    episode: Episode | None = None  # if it is a choice of the user's, or a note

    @property
    def is_unlikely(self) -> bool:
        return self.lesson.state == "suggested" and bool(self.rule and not is_current(self.rule))

    @property
    def is_offered(self) -> bool:
        """A choice is "suggested" while it is in doubt, and no yes is asked for that."""
        return self.lesson.state == "suggested" and not (self.episode or self.is_unlikely)


async def known_to(audience: Audience, memory: Memory) -> list[Known]:
    """All of a project and its live chats, whatever their state. The weightiest come first."""
    audience = replace(audience, chat=LIVE_CHATS)
    listed = await memory.lessons.listed(audience)
    scope = audience.dataset, audience.project.id
    seqs = await memory.store.read(episodes.recent_decisions, *scope, MAX_CHOICES)
    seqs = await memory.store.read(episodes.not_the_agents, seqs)
    seqs += await memory.store.read(lessons.notes, *scope, MAX_CHOICES)
    ids = {id for each in listed for id in (each.id, *each.stands_for)}
    rules = {rule.id: rule for rule in await memory.rules.listed(audience.place)}
    found = [Known(each, rules.get(each.id)) for each in listed]
    found += [
        Known(replace(choice, corrected=bool(each.marks.correction)), episode=each)
        for each in await memory.episodes(seqs, audience, is_choice)
        if (choice := choice_in(each)) and choice.id not in ids and not is_restated(each, listed)
    ]
    return sorted(found, key=lambda each: (-each.lesson.weight, -each.lesson.time))


async def list_lessons(params: ListParams, callers: Callers, memory: Memory) -> list[LessonJson]:
    return [
        as_json(each.lesson)
        for each in await known_to((await callers.identify(params)).audience, memory)
        if params.all or each.lesson.state == "in force" or each.is_offered
    ]


def is_restated(episode: Episode, written: list[Lesson]) -> bool:
    """Whether a written lesson speaks for it. One that the user marked speaks for itself."""
    turn = deciding_turn(episode)
    is_marked = any(each.pinned or each.correction for each in episode.turns)
    quoting = (each for each in written if each.state != "suggested" and turn.id in each.turns)
    return not is_marked and any(states_decision(each, episode) for each in quoting)


async def beside_written(
    found: list[Episode], audience: Audience, memory: Memory
) -> tuple[list[tuple[Episode, str]], list[tuple[Lesson, EpisodeJson]]]:
    """A project's decisions, each once: episodes with the id to mark them by, and written ones."""
    listed = await memory.lessons.listed(audience)
    written = [each for each in listed if each.kind == "decision" and each.state != "suggested"]
    # Where a turn holds more than its decision, a mark on the turn's id would touch it all.
    shared = {id for each in listed if each.state != "suggested" for id in each.turns}
    own = []
    for episode in found:
        if not is_restated(episode, written):
            id = choice.id if (choice := choice_in(episode)) else episode.id
            marks = await memory.store.read(lessons.history, id, audience.dataset)
            is_apart = marks or not shared.isdisjoint(turn.id for turn in episode.turns)
            own.append((episode, id if is_apart else episode.id))
    return own, await memory.store.read(as_episodes, written, audience.dataset)


def as_episodes(
    db: Connection, written: list[Lesson], dataset: str
) -> list[tuple[Lesson, EpisodeJson]]:
    return [
        (lesson, as_episode(lesson, turn))
        for lesson in written
        for turn in turns.load_bare(db, episodes.with_ids(db, dataset, lesson.turns[-1:]))
    ]


def as_episode(lesson: Lesson, turn: Turn) -> EpisodeJson:
    """For the lists that gave only episodes before there were lessons."""
    return EpisodeJson(
        id=lesson.id,
        turns=lesson.turns,
        session=turn.session,
        time=iso_time(lesson.time or turn.time),
        host=turn.host,
        kind=turn.kind,
        project=turn.project_name,
        branch=turn.branch,
        dataset=turn.dataset,
        trigger=lesson.quotes[0].text,
        title=lesson.statement,
        decision=lesson.statement,
        decision_reason=lesson.reason,
        attempts=[],
        fixes=[],
        changes=[],
        reasons=[Reason(lesson.reason, "agent", turn.id)] if lesson.reason else [],
        outcome="",
        files=[File(path, "gone" * lesson.gone) for path in lesson.files],
        pinned=lesson.pinned,
        replaced=lesson.state in ("retired", "replaced"),
        correction=lesson.statement * lesson.corrected,
        corrected_by_agent=lesson.corrected and lesson.writer == "agent",
        standing=standing_of(lesson),
        writer=lesson.writer,
    )


async def with_history(lesson: Lesson, dataset: str, marks: LessonMarks) -> LessonJson:
    history = [
        Version(each.change, iso_time(each.changed or each.time), each.statement, each.writer)
        for each in await marks.store.read(lessons.history, lesson.id, dataset)
    ]
    return replace(as_json(lesson), history=history)


READ_DERIVED = (list_lessons,)
METHODS = {"lessons": list_lessons}
