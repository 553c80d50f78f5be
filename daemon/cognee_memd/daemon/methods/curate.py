"""`pin`, `correct` and `mark_replaced`. Each can be undone, and is safe to repeat."""

import time

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.capture.scrub import scrub_text
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.memories import ShowParams, unknown
from cognee_memd.domain.turns import Turn
from cognee_memd.settings import Settings
from cognee_memd.store import curate, turns
from cognee_memd.store.database import Store

MAX_CORRECTION_CHARS = 2_000


class PinParams(ShowParams, kw_only=True):
    pinned: bool = True


class CorrectParams(ShowParams, kw_only=True):
    text: str  # empty takes the correction back


class ReplacedParams(ShowParams, kw_only=True):
    replaced: bool = True


class Marks(Struct):
    id: str
    pinned: bool
    replaced: bool
    correction: str


async def pin(params: PinParams, callers: Callers, store: Store) -> Marks:
    turn = await turn_named(params, callers, store)
    await store.write(curate.pin, turn.seq, params.pinned)
    return await marks(params, callers, store)


async def correct(params: CorrectParams, callers: Callers, store: Store, chats: Chats) -> Marks:
    if len(params.text) > MAX_CORRECTION_CHARS:
        cause = f"the correction is over {MAX_CORRECTION_CHARS:,} characters"
        raise UserError(cause, "shorten it, or save it with `cognee-memd remember`")
    turn = await turn_named(params, callers, store)
    settings = await settings_for(params, turn, callers)
    settings.require_readable_rules()
    text = scrub_text(params.text, settings.redactor).strip()
    if params.text.strip() and not text:
        raise UserError("nothing of the correction may be stored", "write it in plain words")
    await store.write(curate.correct, turn.seq, text, time.time())
    chats.drop_undelivered()  # a block that still waits quotes the turn as it was
    return await marks(params, callers, store)


async def mark_replaced(
    params: ReplacedParams, callers: Callers, store: Store, chats: Chats
) -> Marks:
    turn = await turn_named(params, callers, store)
    await store.write(curate.mark_replaced, turn.seq, params.replaced, time.time())
    chats.drop_undelivered()  # a block that still waits quotes the turn as it was
    return await marks(params, callers, store)


async def turn_named(params: ShowParams, callers: Callers, store: Store) -> Turn:
    dataset = (await callers.identify(params)).settings.dataset
    seq = await store.read(turns.find, params.id, dataset)
    for turn in await store.read(turns.load, [seq] if seq else [], with_steps=False):
        return turn
    raise unknown([params.id])


async def settings_for(params: ShowParams, turn: Turn, callers: Callers) -> Settings:
    """As if called from the turn's repository, whose own redaction rules must apply."""
    return (await callers.identify(replace(params, cwd=turn.root or params.cwd))).settings


async def marks(params: ShowParams, callers: Callers, store: Store) -> Marks:
    turn = await turn_named(params, callers, store)
    return Marks(turn.id, turn.pinned, turn.replaced, turn.correction)


METHODS = {"pin": pin, "correct": correct, "mark_replaced": mark_replaced}
