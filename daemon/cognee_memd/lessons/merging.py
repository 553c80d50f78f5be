"""Joins checked lessons to those that a project has: it adds, confirms, amends and replaces."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from cognee_memd.domain.lessons import Lesson, Quote
from cognee_memd.language.demands import MEANS, SAME_SHARE, demand_of, mostly_in, subject
from cognee_memd.language.terms import terms
from cognee_memd.lessons.check import Checked, Failed
from cognee_memd.lessons.evidence import folded

Effect = Literal["added", "confirmed", "amended", "replaced", "known"]
ALIKE = 0.5  # the share of their terms that two wordings of one lesson have in common


class Merged(NamedTuple):
    effect: Effect
    lesson: Lesson  # as it now stands
    waits: str = ""  # why it is only suggested
    is_news: bool = False  # a model has made, changed or lifted a rule


class Book:
    """One project's lessons while one reply is merged. `versions` is what there is to save."""

    def __init__(self, written: Iterable[Lesson], derived: Iterable[Lesson], now: float) -> None:
        own = {lesson.id: lesson for lesson in written}
        self._lessons = {lesson.id: lesson for lesson in derived} | own
        self._written = set(own)
        self._now = now
        self._named: dict[str, str] = {}  # by the reply's own ids
        self._touched: set[str] = set()
        self.versions: list[Lesson] = []

    def merge(self, checked: Checked) -> Merged:
        old = self._lessons.get(self._named.get(checked.draft.target, checked.draft.target))
        merged = self._merge(checked, old)
        self._named[checked.draft.id or checked.lesson.id] = merged.lesson.id
        self._touched.add(merged.lesson.id)
        is_change = merged.effect not in ("confirmed", "known") and not checked.lesson.confirmed
        is_rule = merged.lesson.kind == "rule" or bool(old and old.kind == "rule")
        return merged._replace(is_news=is_change and is_rule)

    def _merge(self, checked: Checked, old: Lesson | None) -> Merged:
        draft, new = checked.draft, checked.lesson
        if same := self._lessons.get(new.id):
            return self._confirm(same, new)
        if draft.amends and old is None:  # it may have been forgotten, with its words
            raise Failed("the lesson that it amends is not here")
        if old and draft.target == draft.confirms and is_open(old):
            return self._confirm(old, new)
        if old and draft.amends and old.id in self._written and not fresh(new, old):
            return Merged("known", old)  # or an old reply would undo a later one
        old = old if old and is_open(old) and draft.target != draft.confirms else None
        twin = next((each for each in self._twins(new) if each is not old), None)
        if twin and (old is None or not is_open(twin)):
            return self._confirm(twin, new)
        if old is None:
            return self._add(new, self._wait(checked))
        if old.kind == "rule" and not checked.by_user:
            raise Failed("only the user's own words about a rule can change it")
        if new.time < old.time and old.id not in self._touched:
            raise Failed("the lesson that it would change has come up since")
        if waits := self._wait(checked, old):
            return self._add(replace(new, replaces=old.id), waits)
        if draft.target == draft.amends and self._is_ours(old) and old.kind == new.kind:
            return self._amend(old, checked)
        if old.id in self._written:
            self._save(replace(old, state="replaced", replaced_by=twin.id if twin else new.id))
        if twin:
            return Merged("replaced", self._confirm(twin, new).lesson)
        return Merged("replaced", self._save(replace(new, replaces=old.id), "written"))

    def _twins(self, new: Lesson) -> Iterable[Lesson]:
        """The same statement, or another writer's wording of the same words."""
        for each in map(self._lessons.__getitem__, self._written):
            if each.kind != new.kind or each.author != new.author:
                continue
            if each.scope == "task" and (new.scope, new.session) != ("task", each.session):
                continue
            is_retold = each.id not in self._touched and overlaps(new, each) and alike(new, each)
            is_same = is_retold or wording(each) == wording(new)
            if is_same and (is_open(each) or new.time <= each.time):
                yield each

    def _wait(self, checked: Checked, old: Lesson | None = None) -> str:
        """What a model may not do without the user's yes."""
        new = checked.lesson
        if new.confirmed:
            return ""
        if new.scope == "everywhere":
            return "it would hold in every project"
        if old and (old.confirmed or old.scoped or old.scope == "everywhere"):
            return "it would replace what the user confirmed"
        if old and new.author and not old.author:
            return "it is a teammate's, and would replace one of the user's"
        if old and old.kind == "rule" and not bears_on(checked, old):
            return "the user's words that it quotes do not speak of the rule that it would end"
        marked = (e for e in self._lessons.values() if e.state == "retired" or e.confirmed)
        if checked.is_marked or any(undoes(new, each) for each in marked):
            return "the user has retired or corrected what it says"
        return ""

    def _add(self, new: Lesson, waits: str) -> Merged:
        state = "suggested" if waits else new.state
        return Merged("added", self._save(replace(new, state=state), "written"), waits)

    def _confirm(self, old: Lesson, new: Lesson) -> Merged:
        if not (self._is_ours(old) and is_open(old) and fresh(new, old)):
            return Merged("known", old)
        last = max(old, new, key=lambda lesson: lesson.time)
        again = replace(
            old,
            quotes=old.quotes + fresh(new, old),
            reason=old.reason if old.confirmed else old.reason or new.reason,
            session=old.session if old.scope == "task" else last.session,
            time=last.time,
        )
        return Merged("confirmed", self._save(again, "came up again"))

    def _amend(self, old: Lesson, checked: Checked) -> Merged:
        new = checked.lesson
        amended = replace(
            new,
            id=old.id,
            quotes=old.quotes + fresh(new, old),
            when=new.when or old.when,
            files=new.files or old.files,
            scope=new.scope if checked.draft.scope else old.scope,
            state=old.state,
            replaces=old.replaces,
        )
        return Merged("amended", self._save(amended, "amended"))

    def _is_ours(self, lesson: Lesson) -> bool:
        return lesson.id in self._written and not lesson.author

    def _save(self, lesson: Lesson, change: str = "replaced") -> Lesson:
        lesson = replace(lesson, change=change, changed=self._now)
        self._lessons[lesson.id] = lesson
        self._written.add(lesson.id)
        self.versions.append(lesson)
        return lesson


def is_open(lesson: Lesson) -> bool:
    return lesson.state in ("in force", "suggested")


def is_same_place(one: Quote, other: Quote) -> bool:
    if one.turn != other.turn:
        return False
    shorter, longer = sorted((folded(one.text), folded(other.text)), key=len)
    return shorter in longer


def fresh(new: Lesson, old: Lesson) -> list[Quote]:
    return [q for q in new.quotes if not any(is_same_place(q, each) for each in old.quotes)]


def wording(lesson: Lesson) -> tuple[str, list[str]]:
    """Punctuation counts only between digits: 1.12 is not 11.2."""
    return folded(lesson.statement), re.findall(r"\d+", lesson.statement)


def overlaps(new: Lesson, old: Lesson) -> bool:
    return len(fresh(new, old)) < len(new.quotes)


def alike(one: Lesson, other: Lesson) -> bool:
    first, second = set(terms(one.statement)), set(terms(other.statement))
    return len(first & second) >= ALIKE * len(first | second)


def bears_on(checked: Checked, rule: Lesson) -> bool:
    """Whether the user's new words, and the lesson made of them, speak of what the rule says."""
    new = checked.lesson
    said = subject(" ".join(q.text for q in fresh(new, rule) if q in checked.typed))
    was, now = demand_of(rule.statement), demand_of(new.statement)
    purpose = was.terms - was.means
    if was.means and purpose and purpose <= now.terms and MEANS.search(new.statement):
        return bool(said & now.terms) and not was.means <= now.wanted  # another means to its end
    # A rule opens with its verb, which other orders share: "push" says nothing of main.
    verb = frozenset([term for term in terms(rule.statement) if term in was.terms][:1]) - was.means
    if not (named := said & (was.terms - verb or was.terms)):
        return False
    if was.banned and was.wanted <= verb:
        return mostly_in(was.banned, now.terms | said, SAME_SHARE)
    is_turned = named & (was.wanted & now.banned | was.banned & now.wanted)
    return bool(is_turned) or len(was.terms & now.terms) >= min(2, len(was.terms))


def undoes(new: Lesson, marked: Lesson) -> bool:
    """Whether it brings back what the user retired, or the words that they corrected."""
    if marked.state == "retired":
        return alike(new, marked) or (new.kind == marked.kind and overlaps(new, marked))
    return marked.corrected and new.kind == marked.kind and overlaps(new, marked)
