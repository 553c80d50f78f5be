"""`pin`, `correct` and `mark_replaced`. Each can be undone, and is safe to repeat."""

import time

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.capture.scrub import scrub_text
from cognee_memd.daemon.methods.callers import identify
from cognee_memd.daemon.methods.memories import ShowParams, unknown
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.domain.turns import Turn
from cognee_memd.settings import Settings
from cognee_memd.store import curate, turns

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


async def pin(daemon: Daemon, params: PinParams) -> Marks:
    turn = await turn_named(daemon, params)
    await daemon.store.write(curate.pin, turn.seq, params.pinned)
    return await marks(daemon, params)


async def correct(daemon: Daemon, params: CorrectParams) -> Marks:
    if len(params.text) > MAX_CORRECTION_CHARS:
        cause = f"the correction is over {MAX_CORRECTION_CHARS:,} characters"
        raise UserError(cause, "shorten it, or save it with `cognee-memd remember`")
    turn = await turn_named(daemon, params)
    settings = await settings_for(daemon, params, turn)
    settings.require_readable_rules()
    text = scrub_text(params.text, settings.redactor).strip()
    if params.text.strip() and not text:
        raise UserError("nothing of the correction may be stored", "write it in plain words")
    await daemon.store.write(curate.correct, turn.seq, text, time.time())
    announce(daemon)
    return await marks(daemon, params)


async def mark_replaced(daemon: Daemon, params: ReplacedParams) -> Marks:
    turn = await turn_named(daemon, params)
    await daemon.store.write(curate.mark_replaced, turn.seq, params.replaced, time.time())
    announce(daemon)
    return await marks(daemon, params)


async def turn_named(daemon: Daemon, params: ShowParams) -> Turn:
    dataset = (await identify(daemon, params)).settings.dataset
    seq = await daemon.store.read(turns.find, params.id, dataset)
    for turn in await daemon.store.read(turns.load, [seq] if seq else [], with_steps=False):
        return turn
    raise unknown([params.id])


async def settings_for(daemon: Daemon, params: ShowParams, turn: Turn) -> Settings:
    """As if called from the turn's repository, whose own redaction rules must apply."""
    return (await identify(daemon, replace(params, cwd=turn.root or params.cwd))).settings


def announce(daemon: Daemon) -> None:
    daemon.chats.drop_undelivered()  # a block that still waits quotes the turn as it was
    daemon.ranker.wake()
    daemon.remote.chores.wake()
    daemon.syncs.wake()


async def marks(daemon: Daemon, params: ShowParams) -> Marks:
    turn = await turn_named(daemon, params)
    return Marks(turn.id, turn.pinned, turn.replaced, turn.correction)


METHODS = {"pin": pin, "correct": correct, "mark_replaced": mark_replaced}
