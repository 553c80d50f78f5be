"""Lists the changes that wait for the user, and makes or drops them."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, Struct

from cognee_memd.base.display import iso_time, one_line
from cognee_memd.base.errors import UserError
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.methods import curate, memories
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.consent import Gate, Wish
from cognee_memd.daemon.methods.curator import Curator
from cognee_memd.daemon.methods.forget import ForgetParams, Forgetter, retellings
from cognee_memd.daemon.methods.rules import Rules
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


class Settled(Struct):
    settled: list[str]
    pending: list[str]  # what has yet to be deleted, in words


async def waiting_in(store: Store, dataset: str, project: str = "") -> list[Waiting]:
    found = []
    for proposal, turn in await store.read(proposals.waiting, dataset, project):
        about = await store.read(proposals.words_of, proposal, turn)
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
                text=proposal.text,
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

    async def make(self, proposal: Proposal, turn: Turn, params: CallerParams) -> list[str]:
        """Return what has yet to be deleted."""
        caller: dict[str, Any] = {"env": params.env, "cwd": params.cwd, "dataset": proposal.dataset}
        id, text, undo = proposal.memory, proposal.text, proposal.undo
        curator, book, by_agent = self.curator, self.book, proposal.by_agent
        match proposal.change:
            case "forget":
                ids = ForgetParams(**caller, ids=[id])
                return (await self.forgetter.forget(ids)).pending
            case "pin":
                await curate.pin(curate.PinParams(**caller, id=id, pinned=not undo), curator, book)
            case "correct":
                correction = curate.CorrectParams(**caller, id=id, text=text, by_agent=by_agent)
                await curate.correct(correction, self.callers, curator, book)
            case "retire":
                is_here = await self.store.read(proposals.turn_holding, text, proposal.dataset)
                by = text if is_here else ""
                retirement = curate.RetireParams(**caller, id=id, retired=not undo, by=by)
                await curate.retire(retirement, curator, book)
            case "uphold" | "dismiss":
                verdict: Verdict = "upheld" if proposal.change == "uphold" else "dismissed"
                settling = curate.SettleParams(**caller, id=id, verdict="open" if undo else verdict)
                await curate.settle(settling, curator)
            case "replace" | "replace with rule":
                rule = proposal.change == "replace with rule"
                note = memories.RememberParams(
                    **caller, text=text, replaces=id, rule=rule, by_agent=by_agent
                )
                await memories.save_in(turn.project, note, self.remote, curator, book)
        return []


async def settle(params: SettleParams, changer: Changer, gate: Gate) -> Settled:
    store, ids = changer.store, list(dict.fromkeys(params.ids))
    for id in ids:
        if not await store.read(proposals.named, id):
            raise UserError(f"no proposal has the id {id!r}", "`cognee-memd proposals` lists them")
    pending = []
    for id in ids:
        # An earlier one may have deleted this one's memory.
        if params.accept and (found := await store.read(proposals.named, id)):
            pending += await changer.make(*found, params)
        await store.write(proposals.remove, [id])
        gate.asks.settle(id)
    return Settled(ids, list(dict.fromkeys(pending)))


async def before_forgetting(params: ForgetParams, gate: Gate) -> str:
    """An agent's preview is its ask, so that one yes is enough. Return its next step, if any."""
    if (chat := await gate.callers.agents_chat(params)) is None:
        return ""
    wanted = await gate.proposals_of([Wish(id, "forget") for id in params.ids], params, chat)
    exchange = gate.asks.of(chat)
    if exchange.answered >= {proposal.id for proposal, _ in wanted}:
        return "the user has replied. If they agreed, go on"
    copies = [
        Wish(each.id, "forget") for each in await retellings(params, gate.callers, gate.store)
    ]
    for copy, _ in await gate.proposals_of(copies, params, chat):  # the same question covers them
        exchange.asked[copy.id] = copy.time
    return await gate.ask(wanted, chat)


METHODS = {
    "proposals": list_proposals,
    "proposals.settle": settle,
    "proposals.forget": before_forgetting,
}
READ_DERIVED = tuple(METHODS.values())
