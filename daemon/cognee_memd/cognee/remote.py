"""All that the rest of the daemon may ask of cognee servers. In embedded mode it does nothing."""

import time
from contextlib import suppress
from sqlite3 import Connection

import anyio
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problems
from cognee_memd.base.state import StateFolder
from cognee_memd.cognee.api import failures
from cognee_memd.cognee.api.failures import RETRY, SILENCES, ServerFailure
from cognee_memd.cognee.api.links import Datasets, Links, list_datasets
from cognee_memd.cognee.api.records import Library
from cognee_memd.cognee.api.replies import Ability
from cognee_memd.cognee.api.search import Admits, Answer, Embed, RemoteHit, Search
from cognee_memd.cognee.local.managed import LocalServers
from cognee_memd.cognee.local.observer import calls_today, daily_cap, uses_observer
from cognee_memd.cognee.outbox.courier import Courier, Keyring, write_check
from cognee_memd.cognee.outbox.sender import prove_write
from cognee_memd.settings import Launches, Settings
from cognee_memd.store import outbox, servers, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Dropped, History

__all__ = ["Answer", "Datasets", "Remote", "RemoteHit", "RemoteStatus"]


class RemoteStatus(Struct, kw_only=True):
    # embedded, ok, a local server's stopped, installing or starting, or a failures.Kind
    state: str = "embedded"
    url: str = ""
    version: str = ""
    lacks: list[Ability] = []
    wrote_to: str = ""  # the dataset in which a check has just proved a write
    progress: str = ""  # of the installation
    pending: int = 0  # entries, for all servers
    oldest_pending_seconds: int | None = None
    set_aside: int = 0
    pending_deletes: int = 0
    local_only: int = 0  # entries of this dataset that need the user's consent to be uploaded
    recall_paused: bool = False
    recall_slow: bool = False  # prompts do not wait for its answers
    observer_calls_today: int | None = None
    observer_daily_cap: int | None = None


class Remote:
    def __init__(
        self, store: Store, problems: Problems, state: StateFolder, launches: Launches, embed: Embed
    ) -> None:
        self._store = store
        self._problems = problems
        self._launches = launches
        library = Library()
        self._local = LocalServers(state.path / "server", store, problems, embed)
        self._links = Links(store, launches, self._local.of)
        self._keyring = Keyring(store, self._links)
        self._courier = Courier(store, problems, self._links, self._keyring, library)
        self._search = Search(store, problems, library, embed)

    async def run(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                self._search.tasks = tasks
                tasks.start_soon(self._local.run)
                self._keyring.expect(self._launches.default())
                self.retry_now()
                await self._courier.run(tasks)
        finally:
            self._search.tasks = None
            with anyio.CancelScope(shield=True):
                await self._links.close()

    def notice(self, session: int | None, settings: Settings) -> None:
        """A launch is at work, in this session if one is named. Get ready for its server."""
        if not settings.server:
            return
        link = self._links.of(settings)
        if settings.mode == "local":
            self._local.want(settings, self._launches.default())
        self._courier.note_key(session, settings)
        if session is not None:
            self._search.warm_up(link, settings.dataset)

    def notice_spool_drained(self) -> None:
        """Spooled records carry no key; the settings file may have it."""
        self._courier.note_spool_drained()
        self.notice(None, self._launches.default())

    def retry_now(self, settings: Settings | None = None) -> None:
        """The user may have put something right, in this launch or else in the settings file."""
        self._courier.note_spool_drained()
        self.notice(None, settings or self._launches.default())
        self._courier.retry_now()

    async def sync(self, session: int) -> None:
        """Send what the session has queued, and have the server build it into the graph."""
        if (await self._store.read(sessions.get, session)).server:
            await self._courier.sync(session)

    async def recall(
        self, query: str, settings: Settings, deadline: float, admits: Admits
    ) -> list[RemoteHit]:
        """Return within `deadline` seconds, and never raise."""
        if not settings.server:
            return []
        return await self._search.recall(
            self._links.of(settings), settings.dataset, query, deadline, admits
        )

    def ask(self, query: str, settings: Settings, deadline: float, admits: Admits) -> Answer:
        """Like `recall`, but the search goes on in the background after the deadline."""
        link = self._links.of(settings)
        return self._search.ask(link, settings.dataset, query, deadline, admits)

    async def find(self, ids: list[str], settings: Settings) -> list[RemoteHit]:
        """The server's copies of these turns or documents."""
        return await self._search.find(self._links.of(settings), settings.dataset, ids)

    async def forget(self, ids: list[str], settings: Settings) -> list[str]:
        """Follow a local delete. Return, in words, what a server has yet to delete."""
        unknown = await self._queue_others(ids, settings) if settings.server else None
        left = await self._courier.await_deletions(set(ids))
        if unknown:
            raise unknown
        return left

    async def datasets(self, settings: Settings) -> Datasets:
        link = self._links.of(settings) if settings.server else None
        return await list_datasets(
            settings.dataset, await self._store.read(servers.turns_by_dataset), link
        )

    async def holds_memories(self, settings: Settings) -> bool:
        """Whether the server has this dataset, and it is another user's or has something in it."""
        link = self._links.of(settings)
        client = await link.connect(wait=False)
        if (dataset := await link.dataset(client, settings.dataset)) is None:
            return False
        return dataset.owner_id != link.account or bool(await client.documents(dataset))

    async def require_writable(self, settings: Settings, dataset: str) -> None:
        """A refusal raises. An outage does not: the writes will wait."""
        try:
            link = self._links.of(settings)
            await link.dataset_to_write(await link.connect(wait=False), dataset)
        except ServerFailure as failure:
            if failure.kind in ("forbidden", "bad_dataset"):
                raise

    def start_local(self, settings: Settings) -> str:
        """Return the URL at which the server will listen."""
        if settings.mode != "local":
            fix = "set LLM_API_KEY in ~/.cognee/.env, or run `cognee-memd setup`"
            raise UserError(f"{settings.mode} mode has no local server", fix)
        url = self._links.of(settings).url
        self.retry_now(settings)
        if (server := self._local.of(settings)).failure:
            server.restart()
        return url

    async def requeue(self, settings: Settings) -> int:
        """Send all that waits for this server, with this key. Count what had been set aside."""
        requeued = await self._store.write(outbox.requeue_set_aside)
        if settings.server:
            await self._keyring.take_over(settings)
        self.retry_now(settings)
        return requeued

    async def upload(self, settings: Settings, through: int) -> History:
        """Say what the local history holds, and queue it up to the entry `through`, unless 0."""
        url = self._links.of(settings).url
        history = await self._store.read(outbox.local_history, url, settings.dataset)
        if through:
            await self._store.write(outbox.consent, self._links.route(settings), through)
            self.retry_now(settings)
        return history

    async def drop(self, url: str) -> Dropped:
        """Give up on all that waits for a server."""
        await self._keyring.save()
        dropped = await self._store.write(outbox.abandon, url)
        if dropped is None:
            raise UserError(
                f"nothing was ever queued for {url}", "`cognee-memd server` lists queues"
            )
        failures.clear_server(self._problems, url)
        return dropped

    async def status(self, settings: Settings) -> RemoteStatus:
        status = await self._store.read(queue_status, settings.server, settings.dataset)
        self._problems.clear("server_set_aside")
        if status.set_aside:
            message = f"a server refused {status.set_aside:,} of the entries, which are set aside"
            fix = f"`cognee-memd server` shows why; send them again with {RETRY}"
            self._problems.report("server_set_aside", message, fix)
        if uses_observer(settings):
            status.observer_calls_today = await calls_today(self._store)
            status.observer_daily_cap = daily_cap(settings)
        if not settings.server:
            failures.clear(self._problems, "status")
            status.state = "embedded" if settings.mode == "embedded" else "missing_url"
            return status
        link = self._links.of(settings)
        pace = self._search.pace(link, settings.dataset)
        status.recall_paused, status.recall_slow = pace.pause is not None, pace.is_slow
        local = self._local.of(settings) if settings.mode == "local" else None
        if local and local.phase not in ("running", "adopted", "failed"):
            failures.clear(self._problems, "status")
            status.state, status.progress = local.phase, local.progress
            return status
        had_failed = any(report.subject == "status" for report in self._problems.reports())
        try:
            with failures.watching(self._problems, link.url, "status"):
                status.version = await link.probe()
        except ServerFailure as failure:
            status.state = failure.kind
            return status
        status.lacks = await link.lacks()
        # What waits out a pause keeps its problem until it is tried again.
        if failures.clear_server(self._problems, link.url, SILENCES) or had_failed:
            self._courier.retry_now()
        status.state = failures.oldest_kind(self._problems, link.url) or "ok"
        return status

    async def check(self, settings: Settings) -> RemoteStatus:
        """Like `status`, but it proves a write, and spends one model call to try the LLM key."""
        if not settings.server:
            return await self.status(settings)
        link, wrote_to = self._links.of(settings), ""
        writing, thinking = write_check(link.url), f"model {link.url}"
        failures.clear(self._problems, writing)
        failures.clear(self._problems, thinking)
        if (await self.status(settings)).version:
            with suppress(ServerFailure), failures.watching(self._problems, link.url, thinking):
                await (await link.connect()).check_model()
            with suppress(ServerFailure), failures.watching(self._problems, link.url, writing):
                link.doubt()  # so that the dataset is looked up afresh
                client = await link.connect()
                await prove_write(client, await link.dataset_to_write(client, settings.dataset))
                wrote_to = settings.dataset
        return replace(await self.status(settings), wrote_to=wrote_to)

    async def _queue_others(self, ids: list[str], settings: Settings) -> UserError | None:
        """Queue what another machine may have sent. Return the error for ids that nobody has."""
        route = self._links.route(settings)
        ours = await self._store.read(servers.deleted_from, route.server, route.dataset)
        others = [id for id in ids if id not in ours]
        held = await self._store.read(servers.known_here, settings.dataset, others)
        fix = "find ids with `cognee-memd search`"
        if sought := [id for id in others if id not in held]:
            try:
                held |= {hit.id for hit in await self.find(sought, settings)}
            except ServerFailure as failure:
                fix = f"the server could not be asked: {failure}"
        await self._store.write(servers.queue_deletions, route, sorted(held), time.time())
        missing = await self._store.read(servers.never_held, sought)
        unknown = ", ".join(map(repr, missing[:10]))
        return UserError(f"no memory has the id {unknown}", fix) if unknown else None


def queue_status(db: Connection, server: str, dataset: str) -> RemoteStatus:
    queues = outbox.backlog(db)
    oldest = min((queue.oldest for queue in queues), default=None)
    return RemoteStatus(
        url=server,
        pending=sum(queue.entries for queue in queues),
        oldest_pending_seconds=None if oldest is None else max(0, round(time.time() - oldest)),
        set_aside=len(outbox.set_aside(db)),
        pending_deletes=len(servers.deletions(db)),
        local_only=outbox.count_local_only(db, server, dataset) if server else 0,
    )
