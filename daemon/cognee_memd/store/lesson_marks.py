"""The user's marks on a written lesson. Each saves a version, and an undo reads the older ones."""

from sqlite3 import Connection
from typing import Any

from msgspec.structs import replace

from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.rules import Scope, State
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.rules import scope_after
from cognee_memd.language.instructions import folders_in
from cognee_memd.store import curate, lessons, rules, statements


class Versions:
    """One lesson's, oldest first. One that code derived is stored when it is first marked."""

    def __init__(self, db: Connection, dataset: str, lesson: Lesson, time: float) -> None:
        self.db, self.dataset, self.time = db, dataset, time
        self.stored = lessons.history(db, lesson.id, dataset)
        # The rest of its standing is worked out anew each time, and must not be frozen here.
        bare = replace(lesson, state="in force", replaced_by="", gone=False, stands_for=[])
        self.all = self.stored or [bare]
        self.now = self.all[-1]

    def before(self, *marks: str) -> Lesson:
        """As it last was with none of these marks."""
        bare = (v for v in reversed(self.all) if not any(getattr(v, mark) for mark in marks))
        return next(bare, self.now)

    def save(self, change: str, **fields: Any) -> None:
        if (new := replace(self.now, **fields)) == self.now:
            return
        if not self.stored:
            lessons.save(self.db, self.dataset, self.now)
        lessons.save(self.db, self.dataset, replace(new, change=change, changed=self.time))

    def put_in_force(self, change: str, **fields: Any) -> None:
        """The yes to a suggestion is also a yes to the end of what it replaces."""
        if self.now.state == "suggested" and self.now.replaces:
            end(self.db, self.dataset, self.now.replaces, self.now.id, self.time)
        self.save(change, state="in force", confirmed=True, ended=False, replaced_by="", **fields)

    def placed(self, scope: Scope, paths: list[str]) -> dict[str, Any]:
        """Under any other scope, its files are those with which it came up."""
        wider = (each.files for each in reversed(self.all) if each.scope != "paths")
        return {"scope": scope, "files": paths if scope == "paths" else next(wider, [])}

    def unmarked(self, other_mark: bool) -> dict[str, Any]:
        """The standing that is left when a pin or a correction is taken off."""
        was = self.before("pinned", "corrected", "ended")
        if other_mark or self.now.state != "in force":
            return {"confirmed": other_mark or was.confirmed}
        for old in lessons.history(self.db, self.now.replaces, self.dataset)[-1:]:
            if was.state == "suggested" and old.replaced_by == self.now.id:
                restore(self.db, self.dataset, old, self.time)
        return {"confirmed": was.confirmed, "state": was.state, "replaced_by": was.replaced_by}


def pin(db: Connection, dataset: str, lesson: Lesson, time: float, pinned: bool) -> None:
    its = Versions(db, dataset, lesson, time)
    if pinned:
        its.put_in_force("pinned", pinned=True)
    elif its.now.pinned:
        its.save("unpinned", pinned=False, **its.unmarked(its.now.corrected))


def correct(
    db: Connection, dataset: str, lesson: Lesson, time: float, text: str, by_agent: bool
) -> None:
    """The reason goes with the old statement. With no text, both come back."""
    its = Versions(db, dataset, lesson, time)
    if text:
        writer = "agent" if by_agent else "user"
        words: dict[str, Any] = {"statement": text, "reason": "", "writer": writer}
        scope = scope_after(its.now.scope, its.now.statement, text)
        folders = folders_in(text)
        has_moved = scope == "paths" and folders not in ([], folders_in(its.now.statement))
        if lesson.kind == "rule" and (scope != its.now.scope or has_moved):
            words |= its.placed(scope, folders)
        its.put_in_force("corrected", corrected=True, **words)
    elif its.now.corrected:
        was = its.before("corrected")
        words = {"statement": was.statement, "reason": was.reason, "writer": was.writer}
        if not its.now.scoped:
            words |= {"scope": was.scope, "files": was.files}
        its.save("correction removed", corrected=False, **words, **its.unmarked(its.now.pinned))


def rescope(
    db: Connection, dataset: str, lesson: Lesson, time: float, scope: Scope, paths: list[str]
) -> None:
    its = Versions(db, dataset, lesson, time)
    its.save("scope changed", scoped=True, **its.placed(scope, paths))


def retire(db: Connection, dataset: str, lesson: Lesson, time: float, by: str = "") -> None:
    its = Versions(db, dataset, lesson, time)
    if by or not its.now.ended:
        state = "replaced" if by else "retired"
        its.save(state, state=state, replaced_by=by, ended=True)


def restore(db: Connection, dataset: str, lesson: Lesson, time: float) -> None:
    """Whoever ended it, and also where that was a mark on code's rule with the same words."""
    its = Versions(db, dataset, lesson, time)
    if its.now.ended:
        was = its.before("ended")
        its.save("restored", ended=False, state=was.state, replaced_by=was.replaced_by)
    elif its.now.state in ("retired", "replaced"):
        its.put_in_force("restored")
    for id in lesson.stands_for:
        if (rule := rules.named(db, id, dataset)) and rule.state == "retired":
            statements.unmark(db, [rule, *rule.repeats])


def in_place_of(db: Connection, turn: Turn, others: list[Lesson], time: float) -> None:
    """Take the retirement off a turn, and put it on these lessons of it."""
    curate.restore(db, turn.seq, time)
    for lesson in others:
        if rules.named(db, lesson.id, turn.dataset):
            mark_rule(db, turn.dataset, lesson.id, "retired")
        elif lesson.id != turn.id and lesson.state != "in force":
            retire(db, turn.dataset, lesson, time, turn.replaced_by)


def end(db: Connection, dataset: str, id: str, by: str, time: float) -> None:
    if versions := lessons.history(db, id, dataset):
        retire(db, dataset, versions[-1], time, by)
    else:
        mark_rule(db, dataset, id, "retired")


def mark_rule(db: Connection, dataset: str, id: str, state: State) -> None:
    if rule := rules.named(db, id, dataset):
        said = (rule, *rule.repeats)
        statements.mark(db, [(each.turn, each.mark(state)) for each in said])


def delete(db: Connection, doomed: list[tuple[str, str]], time: float) -> None:
    """By id and dataset. What only they had replaced comes back, but as a suggestion."""
    for id, dataset in doomed:
        versions = lessons.history(db, id, dataset)
        for last in versions[-1:]:
            named = {each.replaces for each in versions if each.state != "suggested"} - {""}
            replaced = lessons.replaced_by(db, id, dataset)
            for old in replaced:
                state = "replaced" if last.replaced_by else "suggested"
                Versions(db, dataset, old, time).save(
                    "its successor was forgotten",
                    state=state,
                    replaced_by=last.replaced_by,
                    ended=old.ended and state == "replaced",
                )
            for rule in filter(None, (rules.named(db, each, dataset) for each in named)):
                if rule.state == "in force" and not rule.confirmed and rule.last_said <= last.time:
                    mark_rule(db, dataset, rule.id, "retired" if last.replaced_by else "suggested")
        lessons.delete(db, id, dataset)
