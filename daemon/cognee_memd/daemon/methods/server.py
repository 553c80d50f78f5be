"""`datasets.*` and `server.*`."""

import time
from contextlib import suppress

from msgspec import Struct

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problem
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.remote import RemoteStatus
from cognee_memd.daemon.methods.callers import Caller, identify, session_named
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.settings import Settings
from cognee_memd.settings.values import check_dataset
from cognee_memd.store import outbox, servers, sessions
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


async def list_datasets(daemon: Daemon, params: CallerParams) -> Datasets:
    settings = (await identify(daemon, params)).settings
    local = {size.name: size.turns for size in await daemon.store.read(servers.local_datasets)}
    local.setdefault(settings.dataset, 0)
    listing = Datasets(settings.dataset, [])
    if settings.server:
        try:
            await add_server_datasets(daemon, settings, local, listing.datasets)
        except ServerFailure as failure:
            listing.server_error = str(failure)
    for name, turns in local.items():
        listing.datasets.append(DatasetInfo(name, name == settings.dataset, turns))
    listing.datasets.sort(key=lambda dataset: (dataset.name, dataset.shared))
    return listing


async def add_server_datasets(
    daemon: Daemon, settings: Settings, local: dict[str, int], listed: list[DatasetInfo]
) -> None:
    """Takes from `local` the names that turn out to mean one of the server's datasets."""
    link = daemon.remote.links.of(settings)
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


async def switch_dataset(daemon: Daemon, params: SwitchParams) -> Switched:
    name = check_dataset(params.name)
    await daemon.recorder.drain()
    caller = await identify(daemon, params)
    session = await session_to_switch(daemon, caller, params.session)
    switched = Switched(session.name, name, session.dataset)
    if name == session.dataset:
        return switched
    if session.server:
        await require_usable(
            daemon, daemon.chats.settings_for(session.name) or caller.settings, name
        )
    await daemon.store.write(sessions.switch_dataset, session.seq, name, time.time())
    daemon.watcher.notice_change()
    daemon.ranker.wake()
    try:
        await daemon.syncs.sync_now(session.seq)
    except UserError as error:
        switched.sync_error = str(error)
    return switched


async def session_to_switch(daemon: Daemon, caller: Caller, name: str) -> Session:
    if not name and caller.session:
        return caller.session
    live = await daemon.store.read(sessions.live)
    here = [session for session in live if session.project == caller.project.id]
    # `status` shows only the start of a name.
    chosen = (
        [session for session in live if session.name.startswith(name)] if name else here or live
    )
    if len(chosen) == 1:
        return chosen[0]
    if name:
        return await session_named(daemon, name)
    if chosen:
        raise UserError("several sessions are live", "name one from `status` with --session")
    raise UserError("no session is live", "set COGNEE_PLUGIN_DATASET for the next one")


async def require_usable(daemon: Daemon, settings: Settings, name: str) -> None:
    """A refusal stops the switch. An outage does not: the writes will wait."""
    try:
        link = daemon.remote.links.of(settings)
        await link.dataset_to_write(await link.connect(wait=False), name)
    except ServerFailure as failure:
        if failure.kind in ("forbidden", "bad_dataset"):
            raise


async def report(daemon: Daemon, status: RemoteStatus) -> ServerReport:
    return ServerReport(
        status,
        await daemon.store.read(outbox.backlog),
        (await daemon.store.read(outbox.set_aside))[:MAX_LISTED],
        [problem for problem in daemon.problems.current() if problem.code.startswith("server_")],
    )


async def status(daemon: Daemon, params: CallerParams) -> ServerReport:
    settings = (await identify(daemon, params)).settings
    return await report(daemon, await daemon.remote.status(settings))


async def check(daemon: Daemon, params: CallerParams) -> ServerReport:
    settings = (await identify(daemon, params)).settings
    return await report(daemon, await daemon.remote.check(settings))


async def start(daemon: Daemon, params: CallerParams) -> dict[str, str]:
    settings = (await identify(daemon, params)).settings
    if settings.mode != "local":
        fix = "set LLM_API_KEY in ~/.cognee/.env, or run `cognee-memd setup`"
        raise UserError(f"{settings.mode} mode has no local server", fix)
    daemon.remote.links.of(settings)
    daemon.remote.notice(None, settings)
    server = daemon.remote.local_server(settings)
    if server.failure:
        server.restart()
    return {"url": server.url}


async def retry(daemon: Daemon, params: CallerParams) -> dict[str, int]:
    """Queue what was set aside, and send all that waits for this server with the caller's key."""
    settings = (await identify(daemon, params)).settings
    remote = daemon.remote
    requeued = await daemon.store.write(outbox.requeue_set_aside)
    if settings.server and (blocked := await blocked_sessions(daemon, settings.server)):
        link, route = remote.links.of(settings), remote.links.route(settings)
        link.doubt()
        client = await link.connect(wait=False)
        account, datasets = await client.user(), [d.id for d in await client.datasets()]
        for session in blocked:
            await daemon.store.write(outbox.hand_over, session, route.key, account, datasets)
    for old in {deletion.route for deletion in await daemon.store.read(servers.deletions)}:
        if old.server == settings.server and await lacks_key(daemon, old):
            await daemon.store.write(servers.rekey_deletions, old, remote.links.route(settings).key)
    remote.notice(None, settings)
    daemon.syncs.wake()
    return {"requeued": requeued}


async def lacks_key(daemon: Daemon, route: Route) -> bool:
    try:
        await (await daemon.remote.links.along(route).connect(wait=False)).user()
    except ServerFailure as failure:
        return failure.kind in KEY_FAULTS
    return False


async def blocked_sessions(daemon: Daemon, server: str) -> list[int]:
    """Those of another launch that can go with their own key are left to it."""
    await daemon.remote.keyring.save()
    blocked = []
    for delivery in await daemon.store.read(outbox.unfinished, server):
        try:
            link = daemon.remote.links.along(delivery.route)
            client = await link.connect(wait=False)
            datasets = ["", *(dataset.id for dataset in await client.datasets())]
            if delivery.account not in ("", link.account) or delivery.dataset_id not in datasets:
                blocked.append(delivery.session)
        except ServerFailure as failure:
            if failure.kind not in KEY_FAULTS:
                raise
            blocked.append(delivery.session)
    return blocked


async def upload(daemon: Daemon, params: UploadParams) -> Upload:
    """Say what the local history holds. With `through`, queue it as well."""
    settings = (await identify(daemon, params)).settings
    daemon.remote.links.of(settings)
    history = await daemon.store.read(outbox.local_history, settings.server, settings.dataset)
    if params.through:
        route = daemon.remote.links.route(settings)
        await daemon.store.write(outbox.consent, route, params.through)
        daemon.remote.notice(None, settings)
    return Upload(settings.server, settings.dataset, history)


async def drop(daemon: Daemon, params: DropParams) -> Dropped:
    url = params.url.rstrip("/")
    await daemon.remote.keyring.save()
    dropped = await daemon.store.write(outbox.abandon, url)
    if dropped is None:
        raise UserError(f"nothing was ever queued for {url}", "`cognee-memd server` lists queues")
    daemon.remote.troubles.clear_server(url)
    daemon.remote.chores.wake()
    daemon.syncs.wake()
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
