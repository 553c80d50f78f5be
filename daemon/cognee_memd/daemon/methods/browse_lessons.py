"""A project's lessons as its page shows them: with whose words, and with what a new chat gets."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from cognee_memd.base.display import iso_time
from cognee_memd.daemon.methods.lessons import Known, LessonJson, as_json, known_to
from cognee_memd.domain.lessons import Lesson, Quote
from cognee_memd.domain.marks import Standing
from cognee_memd.domain.turns import AGENTS_NOTE, RULE_FILES, Turn, make_id
from cognee_memd.episodes.episode import Episode
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.choices import standing_of, states_decision
from cognee_memd.memory.episodes import Memory
from cognee_memd.memory.rules import written_in
from cognee_memd.recall.at_start import DECISION, PIN
from cognee_memd.recall.entries import Entry
from cognee_memd.store import episodes, turns

Part = Literal["holds", "waits", "disputed", "over"]
Voice = Literal["user", "agent", "tool", "teammate", "script", "pasted", "file"]


class Words(Struct):
    turn: str
    voice: Voice
    text: str
    time: str


class Other(Struct):
    id: str
    statement: str


class ShownLesson(LessonJson, kw_only=True):
    part: Part  # of the page
    version: str  # it changes with the statement
    standing: Standing  # for a choice it says more than `state`
    words: list[Words]  # oldest first
    briefed: bool  # a new chat would be handed it
    written_in: str  # the project's own file that says it, which the agent reads by itself
    predecessors: list[Other]  # what it replaced, or would with a yes
    successor: Other | None


async def shown_lessons(
    newcomer: Audience, memory: Memory, brief: Sequence[Entry]
) -> list[ShownLesson]:
    """The weightiest first. Among equals, what a new chat gets, then what came up most."""
    known = [each for each in await known_to(newcomer, memory) if not each.is_unlikely]
    holding = [
        each.lesson for each in known if each.lesson.state == "in force" and not each.episode
    ]
    written = await written_in(newcomer.project.root, holding, newcomer.host)
    words = await memory.store.read(words_behind, known, newcomer.dataset)
    given = {entry.lesson.id for entry in brief if entry.lesson}
    told = (each for entry in brief for each in entry.memories if each.why in (PIN, DECISION))
    seqs = [each.turn for each in told if each.turn]
    recorded = [each for each in await memory.episodes(seqs, newcomer) if each.standing.holds]
    named = {name: each.lesson for each in known for name in names_of(each)}
    named |= {each.lesson.id: each.lesson for each in known}
    before = predecessors([each.lesson for each in known], named)
    found = [
        ShownLesson(
            **asdict(as_json(lesson)),
            part=part_of(each),
            version=make_id(lesson.id, lesson.statement),
            standing=each.episode.standing if each.episode else standing_of(lesson),
            words=words[lesson.id],
            briefed=lesson.id in given or any(tells_of(episode, each) for episode in recorded),
            written_in=written.get(lesson.id, ""),
            predecessors=before.get(lesson.id, []),
            successor=other(named[lesson.replaced_by]) if lesson.replaced_by in named else None,
        )
        for each in known
        for lesson in [each.lesson]
    ]
    return sorted(found, key=lambda each: (-each.weight, not each.briefed, -each.times))


def part_of(known: Known) -> Part:
    if known.lesson.state == "in force":
        return "holds"
    if known.episode and known.episode.standing.state == "disputed":
        return "disputed"
    return "waits" if known.is_offered else "over"


def tells_of(episode: Episode, known: Known) -> bool:
    """A brief gives a choice as its episode, also when a model has put it in other words."""
    if known.episode:
        return known.episode.key == episode.key
    lesson = known.lesson
    return lesson.state == "in force" and not known.rule and states_decision(lesson, episode)


def names_of(known: Known) -> list[str]:
    """The other ids by which it can be given as a successor."""
    return [*known.lesson.stands_for, *([known.episode.id] if known.episode else [])]


def other(lesson: Lesson) -> Other:
    return Other(lesson.id, lesson.statement)


def predecessors(lessons: list[Lesson], named: dict[str, Lesson]) -> dict[str, list[Other]]:
    found: dict[str, list[Other]] = {}
    for lesson in lessons:
        if later := named.get(lesson.replaced_by):
            found.setdefault(later.id, []).append(other(lesson))
        if lesson.state == "suggested" and (earlier := named.get(lesson.replaces)):
            found.setdefault(lesson.id, []).append(other(earlier))
    return found


def words_behind(db: Connection, known: list[Known], dataset: str) -> dict[str, list[Words]]:
    ids = list({id for each in known for id in each.lesson.turns})
    quoted = {turn.id: turn for turn in turns.load_bare(db, episodes.with_ids(db, dataset, ids))}
    found: dict[str, list[Words]] = {}
    for each in known:
        words = (
            Words(turn.id, voice_of(quote, turn), quote.text, iso_time(turn.time))
            for quote in as_said(each)
            if (turn := quoted.get(quote.turn))
        )
        found[each.lesson.id] = sorted(words, key=lambda said: said.time)
    return found


def as_said(known: Known) -> Iterator[Quote]:
    """Code's rule quotes its own text as the user's, even if that was pasted."""
    if known.rule is None:
        yield from known.lesson.quotes
        return
    for each in (known.rule, *known.rule.repeats):
        text = (each.as_said or each).text
        yield Quote(each.memory, "pasted" if each.source == "pasted" else "user", text)


def voice_of(quote: Quote, turn: Turn) -> Voice:
    if quote.speaker == "tool":
        return "tool"
    if turn.host == RULE_FILES or turn.kind == "decision":
        return "file"
    if quote.speaker == "agent" or turn.host == AGENTS_NOTE:
        return "agent"
    if turn.theirs:
        return "teammate"
    return "script" if turn.scripted else "pasted" if quote.speaker == "pasted" else "user"
