"""The lessons of an export or a rule file. The user's own hold; another's only suggest rules."""

import time
from functools import cache
from sqlite3 import Connection

import anyio
from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.domain.export_lines import LessonLine, Outcome, TurnLine
from cognee_memd.domain.lessons import CHOICE, UNNAMED_AUTHOR, Lesson
from cognee_memd.domain.turns import Turn
from cognee_memd.lessons.check import Evidence, Failed
from cognee_memd.lessons.evidence import Chat
from cognee_memd.lessons.reply import Cited, Draft
from cognee_memd.store import lessons, projects, readings, transfer
from cognee_memd.store.database import Store
from cognee_memd.store.transfer import Terms


async def bring_in(store: Store, line: LessonLine, terms: Terms) -> Outcome:
    dataset = terms.into or line.dataset
    ids = [line.id, *(turn for version in line.versions for turn in version.turns)]
    if await store.read(transfer.any_forgotten, ids, dataset):
        return "forgotten"
    if terms.mine:
        return await store.write(restore, line.versions, dataset)
    last = line.versions[-1]
    chats = await store.read(their_chats, last, dataset)
    lesson = await anyio.to_thread.run_sync(as_theirs, last, line.exported_by, chats)
    return await store.write(adopt, lesson, dataset) if lesson else "empty"


def restore(db: Connection, versions: list[Lesson], dataset: str) -> Outcome:
    held = lessons.history(db, versions[-1].id, dataset)
    if held and versions[-1].author and not held[-1].author:  # it has since proved to be ours
        return "known"
    if not all(transfer.has_turns(db, version.turns, dataset) for version in versions):
        return "empty"
    news = later(versions, held)
    for version in news:
        lessons.save(db, dataset, version)
    return "known" if not news else "updated" if held else "added"


def later(versions: list[Lesson], held: list[Lesson]) -> list[Lesson]:
    """Those that came after what is here. Where the two have parted, a mark outlasts a model."""
    if not held:
        return versions
    stamps = [(each.changed, each.change, each.state) for each in versions]
    last = held[-1]
    if (stamp := (last.changed, last.change, last.state)) in stamps:
        return versions[len(stamps) - stamps[::-1].index(stamp) :]
    if is_marked(last) and not is_marked(versions[-1]):
        return []
    return [each for each in versions if each.changed > last.changed]


def is_marked(lesson: Lesson) -> bool:
    return lesson.confirmed or lesson.ended or lesson.scoped


def their_chats(db: Connection, lesson: Lesson, dataset: str) -> list[list[Turn]]:
    """The teammates' turns in the chats that it quotes. It may not pass for another memory."""
    if lesson.scope == "task" or transfer.names_a_memory(db, lesson.id, dataset):
        return []
    sessions = readings.chats_holding(db, dataset, "", lesson.turns)
    return [[turn for turn in readings.whole_chat(db, seq) if turn.theirs] for seq in sessions]


def as_theirs(lesson: Lesson, exported_by: str, chats: list[list[Turn]]) -> Lesson | None:
    """Checked as it would be on its author's machine, and then stripped of their authority."""
    evidence = Evidence([Chat([replace(turn, theirs=False) for turn in chat]) for chat in chats])
    draft = Draft(
        kind=lesson.kind,
        statement=lesson.statement,
        reason=lesson.reason,
        quotes=[Cited(each.text, each.turn, each.speaker) for each in lesson.quotes],
        weight=lesson.weight,
        when=lesson.when,
        files=lesson.files,
        scope="paths" if lesson.scope == "paths" else "project",
    )
    try:
        checked = evidence.check(draft, lesson.writer).lesson
    except Failed:
        return None
    is_order = lesson.kind == "rule" and lesson.state == "in force"
    return replace(
        checked,
        id=lesson.id,
        author=lesson.author or exported_by or UNNAMED_AUTHOR,
        state="suggested" if is_order else lesson.state,
        confirmed=False,
        replaced_by=lesson.replaced_by,
        change=lesson.change,
        changed=lesson.changed,
    )


def adopt(db: Connection, lesson: Lesson, dataset: str) -> Outcome:
    held = lessons.history(db, lesson.id, dataset)
    if held and (not held[-1].author or is_marked(held[-1]) or held[-1].changed >= lesson.changed):
        return "known"
    return "empty" if not lessons.save(db, dataset, lesson) else "updated" if held else "added"


def lay_down(
    db: Connection, notes: list[TurnLine], done: list[Outcome], into: str, mine: bool
) -> list[Outcome]:
    """Give the notes from rule files their rules. Return what has then become of each."""
    outcomes: list[Outcome] = []

    @cache
    def given_before(dataset: str, file: str, project: Project) -> dict[str, Lesson]:
        found = lessons.of_file(db, dataset, file, projects.settle(db, project))
        return {each.id: each for each in found}

    for note, outcome in zip(notes, done, strict=True):
        dataset, rule = into or note.dataset, note.file_rule
        own = given_before(dataset, rule.file, note.project) if rule else {}
        if rule and rule.lesson and outcome in ("added", "updated", "known"):
            is_own = rule.lesson.id in own or not lessons.history(db, rule.lesson.id, dataset)
            is_new = is_own and follow_file(db, dataset, rule.lesson, mine)
            outcome = "updated" if is_new and outcome == "known" else outcome
        if rule and rule.whole_file is not None:
            for old in own.values():
                is_out = old.id not in rule.whole_file and old.state in ("in force", "suggested")
                if is_out and not old.corrected and (mine or not old.confirmed):
                    gone = replace(old, state="retired", confirmed=False, pinned=False)
                    lessons.save(db, dataset, replace(gone, change="removed", changed=time.time()))
        outcomes.append(outcome)
    return outcomes


def follow_file(db: Connection, dataset: str, rule: Lesson, mine: bool) -> bool:
    """Only the user's own file puts a rule in force, or moves one that they have confirmed."""
    if transfer.any_forgotten(db, [rule.id], dataset):
        return False
    rule = replace(rule, state="in force" if mine else "suggested", confirmed=mine, writer="file")
    for held in lessons.history(db, rule.id, dataset)[-1:]:
        if held.ended or held.state == "replaced" or (held.confirmed and not mine):
            return False
        scope = {
            name: getattr(rule, name) for name in ("scope", "files", "when") if not held.scoped
        }
        rule = replace(held, state=rule.state, confirmed=mine, **scope)
        if rule == held:
            return False
    return lessons.save(db, dataset, replace(rule, change="imported", changed=time.time()))


def makes_a_record(lesson: Lesson) -> bool:
    """Whether `export --format markdown` writes it. A teammate's is theirs to write."""
    is_lasting = lesson.scope != "task" and lesson.state != "suggested"
    is_own = not lesson.author and not lesson.id.endswith(CHOICE)
    return lesson.kind == "decision" and is_lasting and is_own
