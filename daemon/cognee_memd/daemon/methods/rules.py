"""`rules` and `rules.decide`, and what the other methods do when an id names a rule."""

import time
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import asdict, replace

from cognee_memd.base.display import iso_time
from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Marked
from cognee_memd.daemon.methods.lesson_marks import LessonMarks
from cognee_memd.daemon.methods.lessons import ListParams, is_current
from cognee_memd.domain.lessons import Lesson, Writer
from cognee_memd.domain.rules import MAX_MARKED_CHARS, Rule, RuleMark, Scope, Source, State
from cognee_memd.episodes.rules import has_typed, scope_after, scope_of_note
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.choices import choice_in
from cognee_memd.memory.episodes import Memory
from cognee_memd.memory.lessons import as_lesson
from cognee_memd.memory.rules import written_in
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import lesson_marks, rules, statements, turns
from cognee_memd.store.database import Store


class DecideParams(CallerParams, kw_only=True):
    id: str
    confirm: bool  # False rejects it


class Listed(Struct, kw_only=True):
    id: str
    text: str
    scope: Scope
    state: State
    source: Source
    confirmed: bool
    times: int
    time: str
    memory: str
    replaced_by: str
    written_in: str  # the project's own file that says it too
    writer: Writer
    files: list[str]  # where it holds, if its scope is "paths"


class Decided(Listed, kw_only=True):
    message: str = ""  # these two as in `Outcome`
    also: list[str] = []


@dataclass
class Rules:
    callers: Callers
    store: Store
    chats: Chats
    lessons: LessonMarks

    async def named(self, id: str, params: CallerParams) -> Rule | None:
        dataset = (await self.callers.identify(params)).settings.dataset
        named = await self.lessons.named(id, params)
        own = named.lesson.id if named and named.is_derived_rule else id
        return await self.store.read(rules.named, own, dataset)

    async def saving(
        self, id: str, text: str, params: CallerParams, by_agent: bool, accepted: bool
    ) -> RuleMark:
        """The mark that makes a note a rule. An agent's own words only suggest one."""
        check_length(text)
        by_agent = by_agent and not await self._was_just_typed(text, params)
        state: State = "suggested" if by_agent and not accepted else "in force"
        return RuleMark(id, text, scope_of_note(text), state, by_agent)

    async def confirm(self, rule: Rule, text: str = "", by_agent: bool = False) -> None:
        """Put it in force, in new words if there are any."""
        check_length(text)
        mark = rule.mark("in force")
        if text:
            scope = scope_after(rule.scope, rule.text, text)
            mark = replace(mark, text=text, scope=scope, by_agent=by_agent)
        if rule.state == "retired":
            await self._free_from_its_turn(rule)
            await self.store.write(statements.unmark, rule.repeats)
        marks = [(rule.turn, mark), *(retiring(rule.repeats) if text else [])]
        await self.store.write(statements.mark, marks)
        self.chats.drop_undelivered()

    async def rescope(self, rule: Rule, scope: Scope, paths: list[str]) -> None:
        """Each time that it was said, or another of them would hold where this one does not."""
        marks = [
            (each.turn, replace(each.mark("in force"), scope=scope, files=tuple(paths)))
            for each in (rule, *rule.repeats)
        ]
        await self.store.write(statements.mark, marks)
        self.chats.drop_undelivered()

    async def unword(self, rule: Rule) -> None:
        await self.store.write(statements.unword, rule)
        self.chats.drop_undelivered()

    async def retire(self, rule: Rule) -> None:
        await self.store.write(statements.mark, retiring([rule, *rule.repeats]))
        self.chats.drop_undelivered()

    async def restore(self, rule: Rule) -> None:
        """Take back a confirmation or a retirement."""
        await self.store.write(statements.unmark, [rule, *rule.repeats])
        self.chats.drop_undelivered()

    async def marked(self, id: str, params: CallerParams, correction: str = "") -> Marked:
        rule = await self.named(id, params)
        if rule is None:  # its words no longer read as a rule, and only its mark had kept it
            return Marked(id, False, False, "", "", "", "", [])
        is_over = rule.state in ("retired", "replaced")
        return Marked(id, rule.confirmed, is_over, correction, rule.replaced_by, "", "", [])

    async def _free_from_its_turn(self, rule: Rule) -> None:
        """It cannot hold in a retired turn, so that mark moves to the turn's other lessons."""
        for turn in await self.store.read(turns.load_bare, [rule.turn]):
            if turn.replaced:
                here = Audience(turn.dataset, Project(turn.project), chat=turn.session)
                memory = self.callers.memory
                made = map(choice_in, await memory.episodes([turn.seq], here))
                held = [*await memory.lessons.listed(here), *filter(None, made)]
                others = [each for each in held if each.turns == [turn.id] and each.id != rule.id]
                await self.store.write(lesson_marks.in_place_of, turn, others, time.time())

    async def _was_just_typed(self, text: str, params: CallerParams) -> bool:
        session = (await self.callers.identify(params)).session
        under_way = await self.store.read(rules.under_way, session.seq) if session else []
        return any(has_typed(turn, text) for turn in under_way)


def retiring(said: list[Rule]) -> list[tuple[int, RuleMark]]:
    return [(each.turn, each.mark("retired")) for each in said]


def check_length(text: str) -> None:
    if len(text) > MAX_MARKED_CHARS:
        cause = f"the rule is over {MAX_MARKED_CHARS} characters"
        raise UserError(cause, "shorten it, or save each instruction as a rule of its own")


def described(lesson: Lesson, rule: Rule | None, written_in: str = "") -> Listed:
    """`rule` is the same thing as code has it, unless it is a written one."""
    source: Source = rule.source if rule else "import" if lesson.author else "user"
    source = "note" if lesson.writer == "file" else source
    is_a_models = lesson.writer in ("agent", "reader") and (rule or not lesson.author)
    return Listed(
        id=lesson.id,
        text=lesson.statement,
        scope=lesson.scope,
        state=lesson.state,
        source="agent" if is_a_models else source,
        confirmed=lesson.confirmed,
        times=len(lesson.turns),
        time=iso_time(rule.time if rule else lesson.time),
        memory=rule.memory if rule else lesson.turns[0],
        replaced_by=lesson.replaced_by,
        written_in=written_in,
        writer=lesson.writer,
        files=lesson.files if lesson.scope == "paths" else [],
    )


async def stated(audience: Audience, memory: Memory, unlikely: bool) -> list[Listed]:
    """The rules of a project and its live chats."""
    audience = replace(audience, chat=rules.LIVE_CHATS)
    derived = {rule.id: rule for rule in await memory.rules.listed(audience.place)}
    doubtful = {id for id, r in derived.items() if r.state == "suggested" and not is_current(r)}
    found = [each for each in await memory.lessons.listed(audience) if each.kind == "rule"]
    found = [each for each in found if unlikely or each.id not in doubtful]
    written = await written_in(audience.project.root, found)
    return [described(each, derived.get(each.id), written.get(each.id, "")) for each in found]


async def list_rules(params: ListParams, callers: Callers, memory: Memory) -> list[Listed]:
    found = await stated((await callers.identify(params)).audience, memory, params.all)
    return [rule for rule in found if params.all or rule.state in ("in force", "suggested")]


async def decide(params: DecideParams, book: Rules) -> Decided:
    if named := await book.lessons.written(params.id, params):
        if params.confirm:
            await book.lessons.mark(named, params, lesson_marks.pin, True)
        else:
            await book.lessons.retire(named, params)
        lesson = (await book.lessons.named(params.id, params) or named).lesson
        return Decided(**asdict(described(lesson, None)))
    if (rule := await book.named(params.id, params)) is None:
        raise UserError(f"no rule has the id {params.id!r}", "`cognee-memd rules --all` lists them")
    await (book.confirm(rule) if params.confirm else book.retire(rule))
    rule = await book.named(params.id, params) or rule
    return Decided(**asdict(described(as_lesson(rule), rule)))


READ_DERIVED = (list_rules, decide)
METHODS = {"rules": list_rules, "rules.decide": decide}
