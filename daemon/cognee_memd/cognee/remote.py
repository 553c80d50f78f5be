"""The daemon's one door to cognee servers. In embedded mode it does nothing."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import TaskGroup

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problems
from cognee_memd.base.state import StateFolder
from cognee_memd.cognee.api.documents import Library
from cognee_memd.cognee.api.failures import RETRY, ServerFailure
from cognee_memd.cognee.health import RemoteStatus, probe, queue_status
from cognee_memd.cognee.links import Link, Links
from cognee_memd.cognee.local.managed import LocalServer
from cognee_memd.cognee.local.observer import calls_today, daily_cap, uses_observer
from cognee_memd.cognee.outbox.chores import Chores, work_name
from cognee_memd.cognee.outbox.eraser import Eraser
from cognee_memd.cognee.outbox.keyring import Keyring
from cognee_memd.cognee.outbox.sender import Sender
from cognee_memd.cognee.relevance import Embed
from cognee_memd.cognee.search import RemoteHit, Search
from cognee_memd.cognee.troubles import SILENCES, Troubles
from cognee_memd.settings import Launches, Settings
from cognee_memd.store import outbox, servers, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Chore, Route

__all__ = ["Remote", "RemoteHit", "RemoteStatus"]

FORGET_SECONDS = 20


class Remote:
    def __init__(
        self, store: Store, problems: Problems, state: StateFolder, launches: Launches, embed: Embed
    ) -> None:
        self._store = store
        self._problems = problems
        self._folder = state.path / "server"
        self._folder_lock = anyio.Lock()
        self._launches = launches
        self._embed = embed
        self._tasks: TaskGroup | None = None
        self._local: dict[str, LocalServer] = {}
        self._warmed: set[tuple[Link, str]] = set()
        self.troubles = Troubles(problems)
        self.links = Links(store, launches, self.local_server)
        self.keyring = Keyring(store, self.links)
        self.chores = Chores(store, self.troubles, self.keyring.save, self._do)
        library = Library()
        self._sender = Sender(store, self.links)
        self._search = Search(store, self.troubles, library, embed)
        self._eraser = Eraser(store, self.links, self._sender, library)

    async def run(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                self._tasks = self._search.tasks = tasks
                for server in self._local.values():
                    tasks.start_soon(server.run)
                self.keyring.expect(self._launches.default())
                self.notice(None, self._launches.default())
                await self.chores.run()
        finally:
            self._tasks = self._search.tasks = None
            with anyio.CancelScope(shield=True):
                await self.links.close()

    def notice(self, session: int | None, settings: Settings) -> None:
        """Something was stored. Without a session: the spool or the settings file has changed."""
        if session is None:
            self.keyring.spool_drained = True
            self.chores.retry_now()
        if not settings.server:
            return
        link = self.links.of(settings)
        if link.local:
            self._configure(link.local, settings)
        if self.keyring.note(session, settings):
            self.chores.retry_now()
        self.chores.wake()
        if session is not None and self._tasks and (link, settings.dataset) not in self._warmed:
            self._warmed.add((link, settings.dataset))
            self._tasks.start_soon(self._search.warm_up, link, settings.dataset)

    async def sync(self, session: int) -> None:
        """Send what the session has queued, and have the server build it into the graph."""
        if not (await self._store.read(sessions.get, session)).server:
            return
        await self.keyring.save()
        await self._store.write(outbox.register, [session])
        route = (await self._sender.delivery(session)).route
        with self.troubles.watching(route.server, f"sync {session}"):
            async with self._using(route):
                await self._sender.improve(session)

    async def recall(self, query: str, settings: Settings, deadline: float) -> list[RemoteHit]:
        """Return within `deadline` seconds, and never raise."""
        if not settings.server:
            return []
        return await self._search.recall(self.links.of(settings), settings.dataset, query, deadline)

    async def find(self, ids: list[str], settings: Settings) -> list[RemoteHit]:
        """The server's copies of these turns or documents."""
        return await self._search.find(self.links.of(settings), settings.dataset, ids)

    async def forget(self, ids: list[str], settings: Settings) -> list[str]:
        """Follow a local delete. Return, in words, what a server has yet to delete."""
        unknown = await self._queue_others(ids, settings) if settings.server else None
        left = await self._await_deletions(set(ids))
        if unknown:
            raise unknown
        return left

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
            self.troubles.clear("status")
            status.state = "embedded" if settings.mode == "embedded" else "missing_url"
            return status
        link = self.links.of(settings)
        status.recall_paused = self._search.is_paused(link, settings.dataset)
        if link.local and link.local.phase not in ("running", "adopted", "failed"):
            self.troubles.clear("status")
            status.state, status.progress = link.local.phase, link.local.progress
            return status
        try:
            with self.troubles.watching(link.url, "status"):
                status.version = await probe(link)
        except ServerFailure as failure:
            status.state = failure.kind
            return status
        if self.troubles.clear_server(link.url, SILENCES):
            self.chores.retry_now()
        status.state = next((failure.kind for failure in self.troubles.of(link.url)), "ok")
        return status

    async def check(self, settings: Settings) -> RemoteStatus:
        """Like `status`, but it spends one model call to try the server's LLM key."""
        if settings.server:
            link = self.links.of(settings)
            self.troubles.clear(f"model {link.url}")
            if (await self.status(settings)).version:
                with suppress(ServerFailure), self.troubles.watching(link.url, f"model {link.url}"):
                    await (await link.connect()).check_model()
        return await self.status(settings)

    def local_server(self, settings: Settings) -> LocalServer:
        if settings.server not in self._local:
            server = LocalServer(
                settings, self._folder, self._folder_lock, self._store, self.troubles, self._embed
            )
            self._local[settings.server] = server
            if self._tasks:
                self._tasks.start_soon(server.run)
        return self._local[settings.server]

    def _configure(self, server: LocalServer, settings: Settings) -> None:
        server.configure(settings, self._launches.default())
        server.want()
        if server.disputed:
            message = "launches differ in their LLM_* or EMBEDDING_* settings, and share one server"
            fix = "set them in ~/.cognee/.env alone, then run `cognee-memd stop`"
            self._problems.report("server_models_differ", message, fix, server.url)
        else:
            self._problems.clear("server_models_differ", server.url)

    async def _do(self, chore: Chore, route: Route, session: int | None) -> None:
        async with self._using(route):
            if session is None:
                await self._eraser.rewrite(route)
            elif chore == "erase":
                await self._eraser.rebuild(session)
            elif chore == "improve":
                await self._sender.improve(session)
            else:
                await self._sender.send(session)

    @asynccontextmanager
    async def _using(self, route: Route) -> AsyncIterator[None]:
        try:
            yield
        except ServerFailure as failure:
            if failure.kind == "wrong_cognee_key":
                await self._store.write(outbox.note_key_refused, route)
            with suppress(ServerFailure):
                self.links.along(route).doubt()
            raise

    async def _queue_others(self, ids: list[str], settings: Settings) -> UserError | None:
        """Queue what another machine may have sent. Return the error for ids that nobody has."""
        route = self.links.route(settings)
        others = await self._store.read(servers.not_sent_from_here, route, ids)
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

    async def _await_deletions(self, ids: set[str]) -> list[str]:
        self.troubles.clear_named("erase ")
        self.chores.retry_now()
        until = anyio.current_time() + FORGET_SECONDS
        while True:
            progress = self.chores.finished_one
            owed = [d for d in await self._store.read(servers.deletions) if d.id in ids]
            why = [self.troubles.failure_of(work_name("erase", d.route)) for d in owed]
            if all(why) or anyio.current_time() >= until:
                return [
                    f"{deletion.id} is not deleted from {deletion.server} yet"
                    f" ({failure.cause if failure else 'it is under way'}); the daemon keeps at it"
                    for deletion, failure in zip(owed, why, strict=True)
                ]
            with anyio.move_on_after(until - anyio.current_time()):
                await progress.wait()
