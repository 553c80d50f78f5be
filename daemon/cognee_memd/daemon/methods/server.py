"""`datasets.*` and `server.*`."""

import time

from msgspec import Struct

from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.problems import Problem, Problems
from cognee_memd.capture.recorder import Recorder
from cognee_memd.cognee.remote import Datasets, Remote, RemoteStatus
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Caller, Callers, session_named
from cognee_memd.daemon.projects import Claims
from cognee_memd.daemon.scheduler import Scheduler
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.settings.values import check_dataset
from cognee_memd.store import outbox, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Backlog, Dropped, History, SetAside
from cognee_memd.store.sessions import Session

MAX_LISTED = 100


class SwitchParams(CallerParams, kw_only=True):
    name: str
    session: str = ""


class AllowParams(CallerParams, kw_only=True):
    name: str


class Switched(Struct):
    session: str
    dataset: str
    previous: str
    sync_error: str = ""


class ServerReport(Struct):
    server: RemoteStatus
    queues: list[Backlog]
    set_aside: list[SetAside]
    problems: list[Problem]


class UploadParams(CallerParams, kw_only=True):
    through: int = 0  # from the preview: the user agreed to that much and no more


class Upload(Struct):
    server: str
    dataset: str
    history: History


class DropParams(CallerParams, kw_only=True):
    url: str


async def list_datasets(params: CallerParams, callers: Callers, remote: Remote) -> Datasets:
    return await remote.datasets((await callers.identify(params)).settings)


async def allow_dataset(params: AllowParams, callers: Callers, claims: Claims) -> dict[str, str]:
    caller, name = await callers.identify(params), check_dataset(params.name)
    claim = await on_disk(callers.launches.claim, params.env, caller.project.root)
    if claim is None or claim.settings.dataset != name:
        fix = "run this in the repository whose .cognee-memd.conf names it"
        raise UserError(f"no repository's file here asks for the dataset {name!r}", fix)
    try:
        await on_disk(lambda: claims.grants.add(claim.key))
    except OSError as error:
        raise UserError(f"cannot save that: {error}", "make the state folder writable") from None
    return {"dataset": name, "file": claim.file}


async def switch_dataset(
    params: SwitchParams,
    callers: Callers,
    store: Store,
    chats: Chats,
    recorder: Recorder,
    remote: Remote,
    scheduler: Scheduler,
) -> Switched:
    name = check_dataset(params.name)
    await recorder.drain()
    caller = await callers.identify(params)
    session = await session_to_switch(caller, params.session, store)
    switched = Switched(session.name, name, session.dataset)
    if name == session.dataset:
        return switched
    if session.server:
        launch = await chats.settings_for(session.name)
        await remote.require_writable(launch or caller.settings, name)
    await store.write(sessions.switch_dataset, session.seq, name, time.time())
    try:
        await scheduler.sync_now(session.seq)
    except UserError as error:
        switched.sync_error = str(error)
    return switched


async def session_to_switch(caller: Caller, name: str, store: Store) -> Session:
    if not name and caller.session:
        return caller.session
    live = await store.read(sessions.live)
    here = [session for session in live if session.project == caller.project.id]
    # `status` shows only the start of a name.
    chosen = (
        [session for session in live if session.name.startswith(name)] if name else here or live
    )
    if len(chosen) == 1:
        return chosen[0]
    if name:
        return await session_named(name, store)
    if chosen:
        raise UserError("several sessions are live", "name one from `status` with --session")
    raise UserError("no session is live", "set COGNEE_PLUGIN_DATASET for the next one")


async def report(status: RemoteStatus, store: Store, problems: Problems) -> ServerReport:
    return ServerReport(
        status,
        await store.read(outbox.backlog),
        (await store.read(outbox.set_aside))[:MAX_LISTED],
        [problem for problem in problems.current() if problem.code.startswith("server_")],
    )


async def status(
    params: CallerParams, callers: Callers, store: Store, problems: Problems, remote: Remote
) -> ServerReport:
    settings = (await callers.identify(params)).settings
    return await report(await remote.status(settings), store, problems)


async def check(
    params: CallerParams, callers: Callers, store: Store, problems: Problems, remote: Remote
) -> ServerReport:
    settings = (await callers.identify(params)).settings
    return await report(await remote.check(settings), store, problems)


async def start(params: CallerParams, callers: Callers, remote: Remote) -> dict[str, str]:
    return {"url": remote.start_local((await callers.identify(params)).settings)}


async def retry(
    params: CallerParams, callers: Callers, remote: Remote, scheduler: Scheduler
) -> dict[str, int]:
    requeued = await remote.requeue((await callers.identify(params)).settings)
    scheduler.retry_now()
    return {"requeued": requeued}


async def upload(params: UploadParams, callers: Callers, remote: Remote) -> Upload:
    settings = (await callers.identify(params)).settings
    return Upload(settings.server, settings.dataset, await remote.upload(settings, params.through))


async def drop(params: DropParams, remote: Remote, scheduler: Scheduler) -> Dropped:
    dropped = await remote.drop(params.url.rstrip("/"))
    scheduler.retry_now()
    return dropped


METHODS = {
    "datasets.list": list_datasets,
    "datasets.allow": allow_dataset,
    "datasets.switch": switch_dataset,
    "server.status": status,
    "server.check": check,
    "server.start": start,
    "server.retry": retry,
    "server.upload": upload,
    "server.drop": drop,
}
