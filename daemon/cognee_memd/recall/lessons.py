"""Writes lessons for an agent, apart from the quoted records: a rule is there to be followed."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.turns import make_id
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.rules import written_in
from cognee_memd.recall.entries import Entry, Quotation, Section, day, listed, plain, size, tag
from cognee_memd.recall.moment import Moment
from cognee_memd.store.injections import Injected

MAX_LINE_CHARS = 600
MAX_PATHS = 3
ACTION_CHARS = 1_200
FOLLOW = "The user's standing instructions. Follow them; of two that conflict, the later:"
LEARNED = "Learned in earlier chats. Follow the user's rules; the rest is experience, not orders:"
BY_A_MODEL = (
    "Lessons that a model drew from earlier chats. Follow the user's rules; the rest is advice:"
)
KINDS = {
    "rule": "Rule",
    "decision": "Decided",
    "pitfall": "Pitfall",
    "dead_end": "Dead end",
    "procedure": "How to",
}


async def sections(
    lessons: Sequence[Lesson], audience: Audience, room: int, why: str, reasons: bool = False
) -> list[Section]:
    """As many as fit, in their order, less those in a file that this agent reads by itself.

    Rules in the user's own words have a section, and all else has another.
    """
    written = await written_in(audience.project.root, lessons, audience.host)
    wanted = [lesson for lesson in lessons if lesson.id not in written]
    own = Section("rules", room, [FOLLOW], [])
    for lesson in filter(is_an_order, wanted):
        own.add(forms(lesson, why, reasons))
    others = [lesson for lesson in wanted if not is_an_order(lesson)]
    head = BY_A_MODEL if any(each.writer in ("agent", "reader") for each in others) else LEARNED
    learned = Section("lessons", room - size(own.text), [head], [])
    for lesson in others:
        learned.add(forms(lesson, why, reasons))
    return [own, learned]


async def at_action(lessons: Sequence[Lesson], moment: Moment, why: str) -> list[Section]:
    """Each once more, whatever the brief gave: by now, that may be far behind."""
    if not lessons:
        return []
    audience = await moment.audience()
    # A rule in the user's words adds nothing to a lesson that was drawn from them.
    drawn_on = {turn for each in lessons if each.writer != "code" for turn in each.turns}
    kept = (each for each in lessons if each.writer != "code" or drawn_on.isdisjoint(each.turns))
    by_key = {action_key(lesson): lesson for lesson in kept}
    seen = await moment.memory.store.read(audience.seen, list(by_key))
    new = [lesson for own, lesson in by_key.items() if own not in seen]
    new.sort(key=lambda lesson: (-lesson.weight, -lesson.time))
    found = await sections(new, audience, ACTION_CHARS, why, reasons=True) if new else []
    for entry in (entry for section in found for entry in section.entries):
        entry.keys += [action_key(entry.lesson)] if entry.lesson else []
    return found


def action_key(lesson: Lesson) -> str:
    return f"action:{key(lesson)}"


def is_an_order(lesson: Lesson) -> bool:
    is_the_users = lesson.confirmed or lesson.writer in ("user", "code")
    return lesson.kind == "rule" and is_the_users and not lesson.author


def forms(lesson: Lesson, why: str, with_reason: bool) -> Iterator[Entry]:
    label, end = KINDS[lesson.kind], tag(lesson.id)
    if lesson.author:
        label = f"A teammate's {lesson.kind.replace('_', ' ')}, not your user's"
    elif is_an_order(lesson):
        label, end = "", f"{end} {day(lesson.time)}"
    paths = listed([plain(path, 80) for path in lesson.files], MAX_PATHS)
    notes = {
        f"only in {paths}": lesson.scope == "paths",
        "its files are gone": lesson.gone,
        "an agent's words, which the user accepted": not label and lesson.writer == "agent",
        "a model's words, which the user accepted": not label and lesson.writer == "reader",
    }
    end = "".join(f" ({note})" for note, holds in notes.items() if holds) + f" {end}"
    statement, reason = (plain(text, MAX_LINE_CHARS) for text in (lesson.statement, lesson.reason))
    for said in [reason] * bool(with_reason and reason) + [""]:
        line = f"- {label}{': ' * bool(label)}{statement}{f' Why: {said}' * bool(said)}{end}"
        entry = Entry(keys=[key(lesson), *[key(lesson, said)] * bool(said)], lines=[line])
        entry.lesson, entry.sources = lesson, lesson.turns[::-1]
        entry.memories = [Injected(None, lesson.id, 0.0, "passage" if label else "rule", why)]
        entry.quotations = [Quotation(label or KINDS["rule"], statement)]
        entry.quotations += [Quotation("Why", said)] * bool(said)
        for path in lesson.files[:MAX_PATHS] if lesson.scope == "paths" else ():
            entry.cite("Only in", 80, path)
        entry.labels = ["its files are gone"] * lesson.gone
        yield entry


def unheard(
    db: Connection, audience: Audience, lessons: Sequence[Lesson], reasons: bool = False
) -> list[Lesson]:
    """With `reasons`, a lesson that was given without its own counts as not heard."""
    keys = [key(lesson, plain(lesson.reason, MAX_LINE_CHARS) * reasons) for lesson in lessons]
    seen = audience.seen(db, keys)
    return [
        lesson
        for lesson, own in zip(lessons, keys, strict=True)
        if own not in seen
        and not (lesson.session == audience.chat and lesson.time > audience.horizon)
    ]


def key(lesson: Lesson, reason: str = "") -> str:
    """A lesson in new words keeps its id, and must be given again."""
    return f"rule:{make_id(lesson.id, lesson.statement + reason)}"
