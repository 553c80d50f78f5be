"""`status`, `check`, `stop` and `sync`."""

import os
from contextlib import suppress

import anyio
from msgspec import Struct

from cognee_memd.daemon.methods.callers import Caller, identify, session_named
from cognee_memd.daemon.status import Status, add_database, folder_status
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.rpc.messages import CallerParams, Params
from cognee_memd.store import sessions, syncs
from cognee_memd.store.schema import StoreUnavailable
from cognee_memd.store.sessions import Session


class SyncParams(CallerParams, kw_only=True):
    session: str = ""


class Synced(Struct):
    sessions: list[str]


async def status(daemon: Daemon, params: CallerParams) -> Status:
    settings = (await identify(daemon, params)).settings
    report = await anyio.to_thread.run_sync(folder_status, daemon.state, settings)
    report.running, report.pid = True, os.getpid()
    report.pending += daemon.recorder.held
    with suppress(StoreUnavailable):  # it is among the problems
        await daemon.store.read(add_database, report, frozenset(daemon.syncs.running))
        report.embeddings = await daemon.ranker.progress()
        report.server = await daemon.remote.status(settings)
        report.pending += report.server.pending
    for name in [daemon.chats.latest, *(session.id for session in report.sessions)]:
        if launch := daemon.chats.settings_for(name):
            report.problems += launch.problems
    report.problems = list(dict.fromkeys(report.problems + daemon.problems.current()))
    return report


async def check(daemon: Daemon, params: CallerParams) -> Status:
    with suppress(StoreUnavailable):
        await daemon.store.check()
    return await status(daemon, params)


async def stop(daemon: Daemon, params: Params) -> dict[str, int]:
    daemon.stopping.set()
    return {"pid": os.getpid()}


async def sync(daemon: Daemon, params: SyncParams) -> Synced:
    await daemon.recorder.drain()
    if params.session:
        chosen = [await session_named(daemon, params.session)]
    else:
        chosen = await sessions_to_sync(daemon, await identify(daemon, params))
    for session in chosen:
        await daemon.syncs.sync_now(session.seq)
    return Synced([session.name for session in chosen])


async def sessions_to_sync(daemon: Daemon, caller: Caller) -> list[Session]:
    """The caller's own chat; from outside one, all that are live or failed, or else the last."""
    if caller.session:
        return [caller.session]
    chosen = {session.seq: session for session in await daemon.store.read(sessions.live)}
    for queued in await daemon.store.read(syncs.due):
        chosen[queued.session] = await daemon.store.read(sessions.get, queued.session)
    return list(chosen.values()) or await daemon.store.read(
        sessions.latest, caller.settings.dataset
    )


METHODS = {"status": status, "check": check, "stop": stop, "sync": sync}
