"""`pin`, `correct`, `retire` and the disputes. Each can be undone, and is safe to repeat."""

import time

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.display import iso_time, one_line
from cognee_memd.base.errors import UserError
from cognee_memd.capture.scrub import scrub_text
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Curator, Marked
from cognee_memd.daemon.methods.memories import ShowParams
from cognee_memd.daemon.methods.rules import Rules
from cognee_memd.daemon.methods.search import scope_asked
from cognee_memd.domain.marks import Verdict
from cognee_memd.domain.turns import Turn
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.settings import Settings
from cognee_memd.store import curate, turns
from cognee_memd.store.database import Store

MAX_CORRECTION_CHARS = 2_000
PREVIEW_CHARS = 400


class PinParams(ShowParams, kw_only=True):
    pinned: bool = True


class CorrectParams(ShowParams, kw_only=True):
    text: str  # empty takes the correction back
    by_agent: bool = False  # the words are an agent's


class ReplacedParams(ShowParams, kw_only=True):
    replaced: bool = True


class RetireParams(ShowParams, kw_only=True):
    retired: bool = True
    by: str = ""  # the id of the memory that holds instead


class SettleParams(ShowParams, kw_only=True):
    verdict: Verdict


class DisputesParams(CallerParams, kw_only=True):
    settled: bool = False  # list those too


class Disputed(Struct):
    id: str
    project: str
    text: str
    verdict: Verdict
    words: str  # the user's, in the turn `by`
    by: str
    time: str


async def pin(params: PinParams, curator: Curator, book: Rules) -> Marked:
    if rule := await book.named(params.id, params):
        await (book.confirm if params.pinned else book.restore)(rule)
        return await book.marked(params.id, params)
    turn = await curator.turn_named(params.id, params)
    await curator.store.write(curate.pin, turn.seq, params.pinned)
    return await curator.marked(turn)


def check_correction(text: str) -> None:
    if len(text) > MAX_CORRECTION_CHARS:
        cause = f"the correction is over {MAX_CORRECTION_CHARS:,} characters"
        raise UserError(cause, "shorten it, or save it with `cognee-memd remember`")


async def correct(params: CorrectParams, callers: Callers, curator: Curator, book: Rules) -> Marked:
    check_correction(params.text)
    rule = await book.named(params.id, params)
    turn = await curator.turn_named(rule.memory_of(params.id) if rule else params.id, params)
    settings = await settings_for(params, turn, callers)
    settings.require_readable_rules()
    text = scrub_text(params.text, settings.redactor).strip()
    if params.text.strip() and not text:
        raise UserError("nothing of the correction may be stored", "write it in plain words")
    if rule:
        await (book.confirm(rule, text, params.by_agent) if text else book.restore(rule))
        if params.id != turn.id:
            return await book.marked(params.id, params, text)
    if text:
        await curator.link_copies(turn)
    await curator.store.write(curate.correct, turn.seq, text, time.time(), params.by_agent)
    return await curator.marked(turn)


async def retire(params: RetireParams, curator: Curator, book: Rules) -> Marked:
    if rule := await book.named(params.id, params):
        await (book.retire(rule) if params.retired else book.restore(rule))
        if rule.memory_of(params.id) != params.id:
            return await book.marked(params.id, params)
    turn = await curator.turn_named(params.id, params)
    if params.retired:
        successor = await curator.turn_named(params.by, params) if params.by else None
        await curator.retire(turn, successor.id if successor else "")
    else:
        await curator.store.write(curate.restore, turn.seq, time.time())
    return await curator.marked(turn)


async def mark_replaced(params: ReplacedParams, curator: Curator, book: Rules) -> Marked:
    """`retire` under its first name."""
    fields = {name: getattr(params, name) for name in ShowParams.__struct_fields__}
    return await retire(RetireParams(**fields, retired=params.replaced), curator, book)


async def disputes(params: DisputesParams, callers: Callers, store: Store) -> list[Disputed]:
    caller = await callers.identify(params)
    dataset, within = caller.settings.dataset, await scope_asked("", params.as_chat, caller, store)
    return [
        Disputed(
            id=memory.id,
            project=memory.project_name,
            text=one_line(f"{memory.prompt} {memory.answer}", PREVIEW_CHARS),
            verdict=verdict,
            words=one_line(objection.prompt, PREVIEW_CHARS),
            by=objection.id,
            time=iso_time(objection.time),
        )
        for *seqs, verdict in await store.read(curate.objections, dataset)
        if params.settled or verdict == "open"
        if len(found := await store.read(turns.load, seqs, with_steps=False)) == len(seqs)
        for memory, objection in [found]
        if within.ids is None or memory.project in within.ids
    ]


async def settle(params: SettleParams, curator: Curator) -> Marked:
    turn = await curator.turn_named(params.id, params)
    if not await curator.store.write(curate.settle, turn.seq, params.verdict, time.time()):
        raise UserError(f"memory {turn.id!r} is not disputed", "`cognee-memd disputes` lists those")
    return await curator.marked(turn)


async def settings_for(params: ShowParams, turn: Turn, callers: Callers) -> Settings:
    """As if called from the turn's repository, whose own redaction rules must apply."""
    return (await callers.identify(replace(params, cwd=turn.root or params.cwd))).settings


METHODS = {
    "pin": pin,
    "correct": correct,
    "retire": retire,
    "mark_replaced": mark_replaced,
    "disputes": disputes,
    "disputes.settle": settle,
}
READ_DERIVED = tuple(METHODS.values())
