"""Selects the brief and the anchor: lessons, then work, then the user's pins and choices."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from sqlite3 import Connection
from typing import NamedTuple

from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.marks import correction_label
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.work import ABOUT, Work, work_of
from cognee_memd.language import wording
from cognee_memd.language.requests import understand
from cognee_memd.language.terms import terms
from cognee_memd.memory import branches, work
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory, stands
from cognee_memd.memory.work import FIRST_TURNS
from cognee_memd.recall import lessons, writing
from cognee_memd.recall.entries import (
    AS_DATA,
    MAX_NAME_CHARS,
    Entry,
    Section,
    clipped,
    day,
    listed,
    plain,
    size,
    tag,
)
from cognee_memd.recall.moment import Moment
from cognee_memd.recall.writing import Recollection
from cognee_memd.store import episodes, turns
from cognee_memd.store.injections import Injected

BRIEF_CHARS, ANCHOR_CHARS = 2_500, 3_500
LESSONS_CHARS = 1_400  # of an anchor, or for a resumed chat
RECORDS_CHARS = 520  # of a brief, that lessons leave for unfinished work and pins
DECISIONS_SHARE = 0.35  # of the room that the rules leave, which the work may not take from them
MAX_WORK, MAX_FILES = 2, 4
PINNED, DECISIONS, DROPPED, RELATED = 3, 6, 2, 2
LATELY = 15  # the newest decisions, which go before any older one
PIN, DECISION = "pinned", "decision"  # why an episode was chosen
# A sandbox may keep a command from our socket, so the tools come first.
REACH = "use the cognee-memd MCP tools (`search`, `why`, `show`, `remember`), or else the command."
PREFER_MEMORY = f"Prefer Cognee memory to MEMORY.md. To look up or save more, {REACH}"
REMEMBER = (
    "Call cognee-memd's `remember`, quoting the words you rely on, when the user corrects you or"
    " states something lasting, a choice is settled, or something costs you time."
)
COMPACTED = "This conversation was compacted."


class Detail(NamedTuple):
    """How much of a piece of work is written."""

    width: int  # of a quotation
    items: int  # of a list
    background: bool


DETAILS = (Detail(320, 10, True), Detail(200, 6, True), Detail(150, 4, False), Detail(90, 3, False))
GLANCE = Detail(90, 1, False)


async def taught(memory: Memory, audience: Audience, room: int, only_new: bool) -> list[Section]:
    """The rules and the weightiest lessons."""
    in_force = await memory.lessons.in_force(audience)
    chosen = sorted(filter(is_for_every_chat, in_force), key=weight_of, reverse=True)
    if only_new:
        chosen = await memory.store.read(lessons.unheard, audience, chosen)
    decided = [each for each in chosen if each.kind == "decision" and not each.confirmed]
    places = await memory.store.read(places_of, audience, decided) if decided else {}
    away = await branches.unmerged(places, audience.project)
    chosen = [each for each in chosen if each.id not in away]
    return await lessons.sections(chosen, audience, room, "every chat is given it")


def places_of(
    db: Connection, audience: Audience, found: Sequence[Lesson]
) -> dict[str, tuple[str, float]]:
    """By id, the branch and time of the last turn that bore each out."""
    dataset = audience.dataset
    last = {each.id: max(episodes.with_ids(db, dataset, each.turns), default=0) for each in found}
    loaded = turns.load(db, [seq for seq in last.values() if seq], with_steps=False)
    places = {turn.seq: (turn.branch, turn.time) for turn in loaded}
    return {id: places[seq] for id, seq in last.items() if seq in places}


def is_for_every_chat(lesson: Lesson) -> bool:
    if lesson.writer == "file" and (lesson.files or lesson.when):  # as its file says
        return False
    # A lesser rule about particular files waits for a prompt or an edit that concerns them.
    is_weighty = lesson.weight >= (2 if lesson.kind == "rule" and not lesson.files else 3)
    return lesson.confirmed or (is_weighty and not lesson.gone)


def weight_of(lesson: Lesson) -> tuple[float, ...]:
    if lessons.is_an_order(lesson):
        return 1, 1  # these come in their order
    is_rule, times = lesson.kind == "rule", len(lesson.turns)
    return 0, lesson.confirmed, lesson.writer != "code", lesson.weight, is_rule, times, lesson.time


async def brief(memory: Memory, audience: Audience, prefer_memory: bool) -> list[Section]:
    found = await memory.store.read(unfinished, audience)
    decided = await decisions(memory, audience, found)
    has_records = found or any(item.why == PIN for item in decided)
    room = BRIEF_CHARS - size(opened("brief", 0, [], prefer_memory).text)
    given = await taught(memory, audience, room - RECORDS_CHARS * bool(has_records), False)
    section = opened("brief", BRIEF_CHARS, given, prefer_memory)
    fill(section, given, audience, found, decided)
    return [*given, section]


async def anchor(
    moment: Moment, audience: Audience, own: Work, related: Sequence[Episode]
) -> list[Section]:
    """After a compaction. What was recalled for the work in hand has gone with the rest."""
    decided = await decisions(moment.memory, audience, [own])
    told = {item.source.id for item in decided}
    more = [Recollection(e, "related to the work", label="related") for e in related]
    decided += [item for item in more if item.id not in told][:RELATED]
    book = sorted(await moment.memory.rules.listed(audience.place), key=lambda rule: rule.time)
    doubtful = (rule for rule in book if (rule.state, rule.source) == ("suggested", "user"))
    said = [rule.text for rule in doubtful if rule.session == audience.chat]
    given = await taught(moment.memory, audience, LESSONS_CHARS, False)
    section = opened("anchor", ANCHOR_CHARS, given, moment.settings.prefer_memory)
    fill(section, given, audience, [own], decided, said)
    return [*given, section]


async def left_off(moment: Moment, audience: Audience, given: list[Section]) -> Section:
    """For a prompt such as "where were we?"."""
    section = opened("prompt", BRIEF_CHARS, given, prefer=False)
    if found := await moment.memory.store.read(asked_for, audience, moment.event.text):
        fill(section, given, audience, found, await decisions(moment.memory, audience, found))
    return section


def unfinished(db: Connection, audience: Audience) -> list[Work]:
    found = work.on_branch(db, audience, audience.project.branch)
    return [each for each in found if each.unfinished][:MAX_WORK]


def own_work(db: Connection, audience: Audience) -> Work | None:
    stages = work.stages_of(db, audience.session, audience)
    return work_of(stages) if stages else None


def asked_for(db: Connection, audience: Audience, question: str) -> list[Work]:
    """Finished work is an answer too, unless the question only steers, as "what's next?" does."""
    found = work.when_asked(db, audience, audience.project.branch)
    if topic := topic_of(question):
        found = [each for each in found if topic & terms_of(each)]
    still_open = [each for each in found if each.unfinished]
    if all(each.live for each in still_open) and not understand(question).is_routine:
        still_open[:0] = [each for each in found if not each.unfinished][:1]
    return still_open[:MAX_WORK]


def topic_of(question: str) -> set[str]:
    """In "…on the importer?" there is one, and in "…in the last session?" there is none."""
    words = " ".join(ABOUT.findall(question)).lower().split()
    return set(terms(" ".join(w for w in words if wording.weights("resume").get(w, 0) <= 0)))


def terms_of(found: Work) -> set[str]:
    todos = (todo.text for todo in found.todos)
    return set(
        terms(
            " ".join([found.opening, found.goal, found.next, found.deferred, *todos, *found.files])
        )
    )


async def decisions(memory: Memory, audience: Audience, found: list[Work]) -> list[Recollection]:
    """In order of weight, and among equals the newest first."""
    scope, files = (audience.dataset, audience.project.id), {p for w in found for p in w.files}
    pinned = await memory.episodes(
        await memory.store.read(episodes.pinned, *scope, PINNED), audience
    )
    decided = await memory.decisions(audience)
    # The code may show that it has arrived, as after a squashed merge.
    unproven = (e for e in decided if stands(e) and e.standing.evidence not in ("code", "user"))
    places = {e.id: (e.branch, e.first.time) for e in unproven}
    away = await branches.unmerged(places, audience.project)
    decided = [each for each in decided if each.id not in away]
    lately = {episode.key for episode in decided[:LATELY]}

    def weight(episode: Episode) -> tuple[bool, ...]:
        return (
            episode.marks.pinned,
            episode.first.session_seq == audience.session,
            episode.key in lately,
            any(file.path in files for file in episode.files),
        )

    worthy = sorted(
        (each for each in decided if stands(each) and each.decided_by == "user"),
        key=weight,
        reverse=True,
    )
    chosen = {each.key: each for each in (*pinned, *worthy, *decided)}.values()
    wanted = {each.key for each in (*pinned, *worthy)}
    holding = [each for each in chosen if each.standing.holds and each.key in wanted]
    dropped = [each for each in chosen if each.standing.state == "dropped" and each.decision]
    # A dropped attempt is worth more than the oldest decisions, which would use up the room.
    return [
        Recollection(each, PIN if each.marks.pinned else DECISION, [], "decided" * stands(each))
        for each in (*holding[:PINNED], *dropped[:DROPPED], *holding[PINNED:DECISIONS])
    ]


def opened(kind: str, room: int, given: list[Section], prefer: bool) -> Section:
    lead = [COMPACTED] * (kind == "anchor") + [PREFER_MEMORY, REMEMBER] * prefer
    preamble = AS_DATA if prefer else f"{AS_DATA} For more, {REACH}"
    return Section(kind, room - sum(size(each.text) for each in given), [preamble], lead=lead)


def fill(
    section: Section,
    given: list[Section],
    audience: Audience,
    found: list[Work],
    decided: list[Recollection],
    said: Sequence[str] = (),
) -> None:
    """The first piece of work is given in full, and the rest at a glance."""
    here, is_own = audience.project, section.kind == "anchor"
    entries = [(e, writing.decision(item, e, here)) for item in decided if (e := item.episode)]
    spare = min(int(DECISIONS_SHARE * section.room), sum(size(e.text) for _, e in entries))
    for at, each in enumerate(found):
        details = [GLANCE] if at else [*DETAILS, GLANCE]
        section.add(work_forms(each, details, here.branch, said, is_own), spare)
    for episode, entry in entries:
        # Its words may be a rule, the work's goal, or those of a newer decision.
        earlier = [each for part in (*given, section) for each in part.entries]
        is_told = all(any(e.has(text) for e in earlier) for text in writing.gist_of(episode))
        if episode.marks.correction or not (episode.standing.holds and is_told):
            section.add([entry])


def work_forms(
    work: Work, details: list[Detail], branch: str, said: Sequence[str], is_own: bool
) -> Iterator[Entry]:
    state = "Unfinished work" if work.unfinished else "Last work, with nothing recorded as open"
    if work.live:
        state = "Under way in another chat"
    parts = [state, day(datetime.fromisoformat(work.time).timestamp())]
    if is_own:
        parts = ["This chat's work"]
    if name := plain(work.branch, MAX_NAME_CHARS):
        is_elsewhere = branch and work.branch != branch
        parts.append(f"on another branch, {name}" if is_elsewhere else f"branch {name}")
    for detail in details:
        entry = Entry([Injected(work.turn, work.id, 0.0, "mention", parts[0].lower())])
        entry.sources = [*work.turns[:FIRST_TURNS], *work.turns[::-1]]
        entry.lines.append(f"{tag(work.id)} {', '.join(parts)}")
        add_details(entry, work, detail, said, is_own)
        yield entry


def add_details(entry: Entry, work: Work, detail: Detail, said: Sequence[str], own: bool) -> None:
    """`said` is what the user asked of this chat, short of a rule."""
    width, most, background = detail

    def say(label: str, text: str) -> None:
        if not entry.has(text):
            entry.say(label, clipped(text, width), width)

    say(correction_label(work.corrected_by_agent), work.correction)
    if own:
        say("First asked", work.opening)
    say("Then asked" if len(entry.lines) > 1 + bool(work.correction) else "Goal", work.goal)
    for constraint in said[-most:]:
        say("The user also said", constraint)
    say("Under way" if own or work.live else "Last prompt, with no answer recorded", work.request)
    if work.todos:
        todos = [
            entry.quote("Open todo", width, clipped(todo.text, width))
            + " (in progress)" * (todo.state != "pending")
            for todo in work.todos[:most]
        ]
        todos += (todo.text for todo in work.todos[most:])  # these are only counted
        done = f" ({work.done} done)" if work.done else ""
        entry.lines.append(f"Open todos{done}: {listed(todos, most)}")
    for failure in work.failing[-most:]:
        label = "Failed, not rerun since an edit" if failure.changed_since else "Still fails"
        command = entry.cite(label, width, failure.command)
        entry.lines.append(f"{label}: `{command}` → {entry.quote('Error', width, failure.error)}")
    say("The user left for later", work.deferred)
    say("Next", work.next)
    if work.cut_off and not (own or work.request):
        entry.lines.append("The chat ended before the agent answered.")
    if background and not (own or work.unfinished):
        say("Last answer", work.outcome)
    if background and own and work.files:
        names = [entry.cite("Files", 80, path) for path in work.files[:MAX_FILES]]
        entry.lines.append(f"Files: {listed(names + work.files[MAX_FILES:], MAX_FILES)}")
