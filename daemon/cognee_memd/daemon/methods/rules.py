"""`rules` and `rules.decide`, and what the other methods do when an id names a rule."""

from dataclasses import dataclass

from msgspec import Struct

from cognee_memd.base.display import iso_time
from cognee_memd.base.errors import UserError
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Marked
from cognee_memd.domain.rules import MAX_MARKED_CHARS, Rule, RuleMark, Scope, Source, State
from cognee_memd.episodes.rules import OFFERED_ODDS, has_typed, scope_of
from cognee_memd.memory.rules import written_in
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import rules, statements
from cognee_memd.store.database import Store


class ListParams(CallerParams, kw_only=True):
    all: bool = False  # also the replaced, the retired and the unlikely suggestions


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


@dataclass
class Rules:
    callers: Callers
    store: Store
    chats: Chats

    async def named(self, id: str, params: CallerParams) -> Rule | None:
        dataset = (await self.callers.identify(params)).settings.dataset
        return await self.store.read(rules.named, id, dataset)

    async def saving(
        self, id: str, text: str, params: CallerParams, by_agent: bool, accepted: bool
    ) -> RuleMark:
        """The mark that makes a note a rule. An agent's own words only suggest one."""
        check_length(text)
        by_agent = by_agent and not await self._was_just_typed(text, params)
        scope: Scope = "everywhere" if scope_of(text) == "everywhere" else "project"
        return RuleMark(
            id, text, scope, "suggested" if by_agent and not accepted else "in force", by_agent
        )

    async def confirm(self, rule: Rule, text: str = "", by_agent: bool = False) -> None:
        """Put it in force, in new words if there are any."""
        check_length(text)
        by_agent = by_agent if text else rule.by_agent
        scope = rule.scope if scope_of(text) == "project" else scope_of(text)
        marks = [(rule.turn, RuleMark(rule.id, text or rule.text, scope, by_agent=by_agent))]
        await self.store.write(statements.mark, marks + (retiring(rule.repeats) if text else []))
        self.chats.drop_undelivered()

    async def retire(self, rule: Rule) -> None:
        await self.store.write(statements.mark, retiring([rule, *rule.repeats]))
        self.chats.drop_undelivered()

    async def restore(self, rule: Rule) -> None:
        """Take back every mark, so that it stands as it was said."""
        await self.store.write(statements.unmark, [rule, *rule.repeats])
        self.chats.drop_undelivered()

    async def marked(self, id: str, params: CallerParams, correction: str = "") -> Marked:
        rule = await self.named(id, params)
        if rule is None:  # its words no longer read as a rule, and only its mark had kept it
            return Marked(id, False, False, "", "", "", "", [])
        is_over = rule.state in ("retired", "replaced")
        return Marked(id, rule.confirmed, is_over, correction, rule.replaced_by, "", "", [])

    async def _was_just_typed(self, text: str, params: CallerParams) -> bool:
        session = (await self.callers.identify(params)).session
        under_way = await self.store.read(rules.under_way, session.seq) if session else []
        return any(has_typed(turn, text) for turn in under_way)


def retiring(said: list[Rule]) -> list[tuple[int, RuleMark]]:
    return [
        (each.turn, RuleMark(each.id, each.text, each.scope, "retired", each.by_agent))
        for each in said
    ]


def check_length(text: str) -> None:
    if len(text) > MAX_MARKED_CHARS:
        cause = f"the rule is over {MAX_MARKED_CHARS} characters"
        raise UserError(cause, "shorten it, or save each instruction as a rule of its own")


def is_current(rule: Rule) -> bool:
    return rule.state == "in force" or (rule.state == "suggested" and rule.odds >= OFFERED_ODDS)


def described(rule: Rule, written_in: str = "") -> Listed:
    return Listed(
        id=rule.id,
        text=rule.text,
        scope=rule.scope,
        state=rule.state,
        source="agent" if rule.by_agent else rule.source,
        confirmed=rule.confirmed,
        times=rule.times,
        time=iso_time(rule.time),
        memory=rule.memory,
        replaced_by=rule.replaced_by,
        written_in=written_in,
    )


async def list_rules(params: ListParams, callers: Callers, store: Store) -> list[Listed]:
    caller = await callers.identify(params)
    settings, project = caller.settings, caller.project
    found = await store.read(
        rules.listed, rules.Place(settings.dataset, project.id, rules.LIVE_CHATS, settings.server)
    )
    found = [rule for rule in found if params.all or is_current(rule)]
    written = await written_in(project.root, found)
    return [described(rule, written.get(rule.id, "")) for rule in found]


async def decide(params: DecideParams, book: Rules) -> Listed:
    if (rule := await book.named(params.id, params)) is None:
        raise UserError(f"no rule has the id {params.id!r}", "`cognee-memd rules --all` lists them")
    await (book.confirm(rule) if params.confirm else book.retire(rule))
    return described(await book.named(params.id, params) or rule)


READ_DERIVED = (list_rules, decide)
METHODS = {"rules": list_rules, "rules.decide": decide}
