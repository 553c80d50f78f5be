"""Lists the changes that wait for the user, and makes or drops them."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct, convert
from msgspec.structs import asdict

from cognee_memd.base.display import iso_time, one_line
from cognee_memd.base.errors import UserError
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.methods import curate, memories
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.consent import Gate, Wish
from cognee_memd.daemon.methods.curator import Curator, Outcome
from cognee_memd.daemon.methods.forget import ForgetParams, Forgetter, Forgotten, retellings
from cognee_memd.daemon.methods.outcomes import Witness
from cognee_memd.daemon.methods.rules import Rules
from cognee_memd.daemon.methods.scope import ScopeParams, set_scope
from cognee_memd.domain.marks import Verdict
from cognee_memd.domain.proposals import Change, Proposal
from cognee_memd.domain.turns import Turn
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import proposals
from cognee_memd.store.database import Store

PREVIEW_CHARS = 300


class SettleParams(CallerParams, kw_only=True):
    ids: Annotated[list[str], Meta(min_length=1)]
    accept: bool


class Waiting(Struct, kw_only=True):
    id: str
    source: str
    time: str
    project: str
    memory: str
    about: str  # the start of the memory's or the rule's words
    change: Change
    undo: bool
    verb: str  # the change and `undo`, in words
    text: str


class Settled(Outcome):
    settled: list[str]
    pending: list[str]  # what has yet to be deleted, in words


async def waiting_in(store: Store, dataset: str, project: str = "") -> list[Waiting]:
    found = []
    for proposal, turn in await store.read(proposals.waiting, dataset, project):
        about = await store.read(proposals.words_of, proposal.memory, turn)
        found.append(
            Waiting(
                id=proposal.id,
                source=proposal.source,
                time=iso_time(proposal.time),
                project=turn.project_name,
                memory=proposal.memory,
                about=one_line(about, PREVIEW_CHARS),
                change=proposal.change,
                undo=proposal.undo,
                verb=proposal.verb,
                text="" if proposal.change == "scope" else proposal.text,
            )
        )
    return found


async def list_proposals(params: CallerParams, callers: Callers, store: Store) -> list[Waiting]:
    return await waiting_in(store, (await callers.identify(params)).settings.dataset)


@dataclass
class Changer:
    """Makes a proposed change by the method that the user's own command calls."""

    callers: Callers
    store: Store
    curator: Curator
    book: Rules
    forgetter: Forgetter
    remote: Remote
    witness: Witness

    async def make(self, proposal: Proposal, turn: Turn, params: CallerParams) -> Any:
        """Return that method's result."""
        params = CallerParams(env=params.env, cwd=params.cwd, dataset=proposal.dataset)
        wish = Wish(proposal.memory, proposal.change, proposal.text, proposal.undo)
        make = partial(self._make, proposal, turn, asdict(params))
        return await self.witness.of_change([wish], params, make)

    async def _make(self, proposal: Proposal, turn: Turn, caller: dict[str, Any]) -> object:
        id, text, undo = proposal.memory, proposal.text, proposal.undo
        curator, book, by_agent = self.curator, self.book, proposal.by_agent
        match proposal.change:
            case "forget":
                return await self.forgetter.forget(ForgetParams(**caller, ids=[id]))
            case "scope":
                scope, *files = text.split("\n")
                where = convert(caller | {"id": id, "scope": scope, "files": files}, ScopeParams)
                return await set_scope(where, book)
            case "pin":
                return await curate.pin(
                    curate.PinParams(**caller, id=id, pinned=not undo), curator, book
                )
            case "correct":
                correction = curate.CorrectParams(**caller, id=id, text=text, by_agent=by_agent)
                return await curate.correct(correction, self.callers, curator, book)
            case "retire":
                is_here = await self.store.read(proposals.turn_holding, text, proposal.dataset)
                by = text if is_here else ""
                retirement = curate.RetireParams(**caller, id=id, retired=not undo, by=by)
                return await curate.retire(retirement, curator, book)
            case "uphold" | "dismiss":
                verdict: Verdict = "upheld" if proposal.change == "uphold" else "dismissed"
                settling = curate.SettleParams(**caller, id=id, verdict="open" if undo else verdict)
                return await curate.settle(settling, curator)
            case "replace" | "replace with rule":
                rule = proposal.change == "replace with rule"
                note = memories.RememberParams(
                    **caller, text=text, replaces=id, rule=rule, by_agent=by_agent
                )
                return await memories.save_in(turn.project, note, self.remote, curator, book)


async def settle(params: SettleParams, changer: Changer, gate: Gate) -> Settled:
    store, ids = changer.store, list(dict.fromkeys(params.ids))
    for id in ids:
        if not await store.read(proposals.named, id):
            raise UserError(f"no proposal has the id {id!r}", "`cognee-memd proposals` lists them")
    results = []
    for id in ids:
        # An earlier one may have deleted this one's memory.
        if params.accept and (found := await store.read(proposals.named, id)):
            results.append(await changer.make(*found, params))
        await store.write(proposals.remove, [id])
        gate.asks.settle(id)
    pending = [line for each in results if isinstance(each, Forgotten) for line in each.pending]
    said = [line for each in results for line in (each.message, *each.also)]
    verb, several = "Accepted" if params.accept else "Declined", len(ids) > 1
    message = f"{verb} {len(ids)} proposals." if several else f"{verb}."
    return Settled(ids, list(dict.fromkeys(pending)), message=message, also=said)


async def before_forgetting(params: ForgetParams, gate: Gate) -> str:
    """An agent's preview is its ask, so that one yes is enough. Return its next step, if any."""
    if (chat := await gate.callers.agents_chat(params)) is None:
        return ""
    wanted = await gate.proposals_of([Wish(id, "forget") for id in params.ids], params, chat)
    exchange = gate.asks.of(chat)
    if exchange.answered >= {proposal.id for proposal, _ in wanted}:
        return "the user has replied. If they agreed, go on"
    copies = [Wish(each.id, "forget") for each in await retellings(params, gate.lessons)]
    for copy, _ in await gate.proposals_of(copies, params, chat):  # the same question covers them
        exchange.asked[copy.id] = copy.time
    return await gate.ask(wanted, chat)


METHODS = {
    "proposals": list_proposals,
    "proposals.settle": settle,
    "proposals.forget": before_forgetting,
}
READ_DERIVED = tuple(METHODS.values())
