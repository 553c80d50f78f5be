"""`datasets.*` and `server.*`."""

import time
from contextlib import suppress

from msgspec import Struct

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problem, Problems
from cognee_memd.capture.recorder import Recorder
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.remote import Remote, RemoteStatus
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Caller, Callers, session_named
from cognee_memd.daemon.scheduler import Scheduler
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.settings import Settings
from cognee_memd.settings.values import check_dataset
from cognee_memd.store import outbox, servers, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Backlog, Dropped, History, Route, SetAside
from cognee_memd.store.sessions import Session

MAX_LISTED = 100
KEY_FAULTS = ("key_unknown", "wrong_cognee_key")


class DatasetInfo(Struct):
    name: str
    active: bool = False
    turns: int = 0  # in the local index
    id: str = ""  # on the server
    shared: bool = False  # by another of the server's users


class Datasets(Struct):
    active: str
    datasets: list[DatasetInfo]
    server_error: str = ""


class SwitchParams(CallerParams, kw_only=True):
    name: str
    session: str = ""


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


async def list_datasets(
    params: CallerParams, callers: Callers, store: Store, remote: Remote
) -> Datasets:
    settings = (await callers.identify(params)).settings
    local = {size.name: size.turns for size in await store.read(servers.local_datasets)}
    local.setdefault(settings.dataset, 0)
    listing = Datasets(settings.dataset, [])
    if settings.server:
        try:
            await add_server_datasets(settings, local, listing.datasets, remote)
        except ServerFailure as failure:
            listing.server_error = str(failure)
    for name, turns in local.items():
        listing.datasets.append(DatasetInfo(name, name == settings.dataset, turns))
    listing.datasets.sort(key=lambda dataset: (dataset.name, dataset.shared))
    return listing


async def add_server_datasets(
    settings: Settings, local: dict[str, int], listed: list[DatasetInfo], remote: Remote
) -> None:
    """Takes from `local` the names that turn out to mean one of the server's datasets."""
    link = remote.links.of(settings)
    client = await link.connect(wait=False)
    found = {
        dataset.id: DatasetInfo(
            dataset.name, id=dataset.id, shared=dataset.owner_id != link.account
        )
        for dataset in await client.datasets()
    }
    for name in local.keys() & {*found, *(info.name for info in found.values())}:
        with suppress(ServerFailure):  # the name is ambiguous, and stays a local one
            if (dataset := await link.dataset(client, name)) and (info := found.get(dataset.id)):
                info.turns += local.pop(name)
                info.active |= name == settings.dataset
    listed += found.values()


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
        await require_usable(chats.settings_for(session.name) or caller.settings, name, remote)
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


async def require_usable(settings: Settings, name: str, remote: Remote) -> None:
    """A refusal stops the switch. An outage does not: the writes will wait."""
    try:
        link = remote.links.of(settings)
        await link.dataset_to_write(await link.connect(wait=False), name)
    except ServerFailure as failure:
        if failure.kind in ("forbidden", "bad_dataset"):
            raise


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
    settings = (await callers.identify(params)).settings
    if settings.mode != "local":
        fix = "set LLM_API_KEY in ~/.cognee/.env, or run `cognee-memd setup`"
        raise UserError(f"{settings.mode} mode has no local server", fix)
    remote.links.of(settings)
    remote.notice(None, settings)
    server = remote.local_server(settings)
    if server.failure:
        server.restart()
    return {"url": server.url}


async def retry(
    params: CallerParams, callers: Callers, store: Store, remote: Remote, scheduler: Scheduler
) -> dict[str, int]:
    """Queue what was set aside, and send all that waits for this server with the caller's key."""
    settings = (await callers.identify(params)).settings
    requeued = await store.write(outbox.requeue_set_aside)
    if settings.server and (blocked := await blocked_sessions(settings.server, store, remote)):
        link, route = remote.links.of(settings), remote.links.route(settings)
        link.doubt()
        client = await link.connect(wait=False)
        account, datasets = await client.user(), [d.id for d in await client.datasets()]
        for session in blocked:
            await store.write(outbox.hand_over, session, route.key, account, datasets)
    for old in {deletion.route for deletion in await store.read(servers.deletions)}:
        if old.server == settings.server and await lacks_key(old, remote):
            await store.write(servers.rekey_deletions, old, remote.links.route(settings).key)
    remote.notice(None, settings)
    scheduler.retry_now()
    return {"requeued": requeued}


async def lacks_key(route: Route, remote: Remote) -> bool:
    try:
        await (await remote.links.along(route).connect(wait=False)).user()
    except ServerFailure as failure:
        return failure.kind in KEY_FAULTS
    return False


async def blocked_sessions(server: str, store: Store, remote: Remote) -> list[int]:
    """Those of another launch that can go with their own key are left to it."""
    await remote.keyring.save()
    blocked = []
    for delivery in await store.read(outbox.unfinished, server):
        try:
            link = remote.links.along(delivery.route)
            client = await link.connect(wait=False)
            datasets = ["", *(dataset.id for dataset in await client.datasets())]
            if delivery.account not in ("", link.account) or delivery.dataset_id not in datasets:
                blocked.append(delivery.session)
        except ServerFailure as failure:
            if failure.kind not in KEY_FAULTS:
                raise
            blocked.append(delivery.session)
    return blocked


async def upload(params: UploadParams, callers: Callers, store: Store, remote: Remote) -> Upload:
    """Say what the local history holds. With `through`, queue it as well."""
    settings = (await callers.identify(params)).settings
    remote.links.of(settings)
    history = await store.read(outbox.local_history, settings.server, settings.dataset)
    if params.through:
        route = remote.links.route(settings)
        await store.write(outbox.consent, route, params.through)
        remote.notice(None, settings)
    return Upload(settings.server, settings.dataset, history)


async def drop(params: DropParams, store: Store, remote: Remote, scheduler: Scheduler) -> Dropped:
    url = params.url.rstrip("/")
    await remote.keyring.save()
    dropped = await store.write(outbox.abandon, url)
    if dropped is None:
        raise UserError(f"nothing was ever queued for {url}", "`cognee-memd server` lists queues")
    remote.troubles.clear_server(url)
    scheduler.retry_now()
    return dropped


METHODS = {
    "datasets.list": list_datasets,
    "datasets.switch": switch_dataset,
    "server.status": status,
    "server.check": check,
    "server.start": start,
    "server.retry": retry,
    "server.upload": upload,
    "server.drop": drop,
}
