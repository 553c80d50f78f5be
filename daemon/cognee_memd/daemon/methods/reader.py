"""Catching up on a project's unread chats with the caller's reader, one call at a time."""

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import on_disk
from cognee_memd.daemon.learning import Learning, Outcome
from cognee_memd.daemon.methods.callers import Caller, Callers
from cognee_memd.daemon.reading import BackgroundReader
from cognee_memd.daemon.status import ReaderStatus, reader_status
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import reader, sessions
from cognee_memd.store.database import Store


async def plan(
    params: CallerParams, callers: Callers, store: Store, learning: Learning
) -> ReaderStatus:
    return await status_for(await callers.identify(params), store, learning)


async def status_for(caller: Caller, store: Store, learning: Learning) -> ReaderStatus:
    status = await store.read(reader_status, caller.settings)
    unread = await learning.backlog(caller.settings, caller.project.id)
    status.unread_chats, status.unread_characters = unread
    return status


class ReadParams(CallerParams, kw_only=True):
    session: int = 0  # from the last answer: where to go on


class Read(Struct):
    session: int
    outcome: Outcome
    tokens: int


async def read(
    params: ReadParams, callers: Callers, store: Store, background_reader: BackgroundReader
) -> Read | None:
    caller = await callers.identify(params)
    settings = caller.settings
    settings.require_readable_rules()
    if not settings.reader.name:
        raise UserError("there is no reader", "see `cognee-memd learn --help`")
    where = settings.dataset, caller.project.id
    for seq in await store.read(reader.open_to_catching_up, *where, params.session):
        session = await store.read(sessions.get, seq)
        there = await on_disk(callers.launches.resolve, params.env, session.root)
        there = replace(there, dataset=settings.dataset, server=settings.server)
        if there.reader.name and (done := await background_reader.read_once(session, there)):
            outcome, reply = done
            return Read(seq, outcome, reply.input_tokens + reply.output_tokens)
    return None


METHODS = {"reader.plan": plan, "reader.read": read}
