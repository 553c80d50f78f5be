"""The local server: installed on demand, started, watched and stopped, or adopted if it runs."""

import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import anyio
from anyio.abc import SocketAttribute, TaskGroup

from cognee_memd.base.children import child, output_lines
from cognee_memd.base.jobs import Backoff
from cognee_memd.base.problems import Problems
from cognee_memd.cognee.api import failures
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.api.links import new_client, scrubber
from cognee_memd.cognee.api.search import Embed
from cognee_memd.cognee.local import access, environment, gate, observer
from cognee_memd.cognee.local.observer import Observer
from cognee_memd.privacy.logs import MAX_LOG_BYTES, Log
from cognee_memd.settings import Settings
from cognee_memd.store.database import Store

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client

log = logging.getLogger(__name__)

Phase = Literal["stopped", "installing", "starting", "running", "adopted", "failed"]
START_SECONDS = 600
START_POLL_SECONDS = 0.5
WATCH_SECONDS = 30
MAX_MISSED_CHECKS = 10  # it can be deaf for minutes while it builds a graph
IDLE_SECONDS = 3600  # it holds 0.75 GB
FIRST_RETRY_SECONDS = 2
LAST_RETRY_SECONDS = 300
AGENT_NAME = "cognee-memd"
OTHER_PORT = "set COGNEE_LOCAL_API_URL to a free port, or COGNEE_BASE_URL to use that server"


class LocalServer:
    def __init__(
        self,
        settings: Settings,
        folder: Path,
        folder_lock: anyio.Lock,
        store: Store,
        problems: Problems,
        embed: Embed,
    ) -> None:
        self.url = settings.server
        self.phase: Phase = "stopped"
        self.progress = ""
        self.failure: ServerFailure | None = None
        self.settings = settings
        self.disputed = False  # a launch wants other model settings than those in use
        self.observer = Observer(store, folder, lambda: self.settings, embed)
        self._folder = folder
        self._account = folder / "account.json"
        self._folder_lock = folder_lock
        self._store = store
        self._problems = problems
        self._tried = [model_settings(settings)]
        self._filed: dict[str, str] | None = None
        self._key = ""
        self._used = 0.0
        self._wanted = anyio.Event()
        self._changed = anyio.Event()
        self._attempt = anyio.CancelScope()

    def configure(self, launch: Settings, file: Settings) -> None:
        """New model settings restart it. Two launches that differ do not take turns at that."""
        before, self._filed = self._filed, model_settings(file)
        if before not in (None, self._filed):
            self.disputed = False
            self._use(file if (file.mode, file.server) == ("local", self.url) else launch)
        wanted = model_settings(launch)
        if wanted == model_settings(self.settings) or wanted not in self._tried:
            self._use(launch)
        elif (
            failures.oldest_kind(self._problems, self.url)
            and model_settings(self.settings) != self._filed
        ):
            self._use(launch)  # what another launch brought does not work
        else:
            self.disputed = True

    def _use(self, settings: Settings) -> None:
        wanted = model_settings(settings)
        if wanted != model_settings(self.settings):
            self.disputed = False
            self._tried = [*self._tried[-16:], wanted]
            failures.clear_server(self._problems, self.url)
            if self.phase not in ("adopted", "installing"):
                self.restart()
        self.settings = settings

    def restart(self) -> None:
        self._attempt.cancel()
        self._enter("stopped")

    def want(self) -> None:
        self._used = anyio.current_time()
        self._wanted.set()

    async def key(self, wait: bool) -> str:
        self.want()
        while self.phase not in ("running", "adopted"):
            if self.failure:
                raise ServerFailure(self.failure.kind, self.failure.cause, self.failure.fix)
            if not wait:
                raise ServerFailure("starting", "the local cognee server is not ready yet")
            await self._changed.wait()
        return self._key

    @asynccontextmanager
    async def spending(self) -> AsyncIterator[None]:
        """Around an improve. The observer knows better than the server why its call failed."""
        if self.phase == "running" and observer.uses_observer(self.settings):
            cap = observer.daily_cap(self.settings)
            if await observer.calls_today(self._store) >= cap:
                raise observer.cap_reached(cap)
        self.observer.failure = None
        try:
            yield
        except ServerFailure as failure:
            raise self.observer.failure or failure from None

    async def run(self) -> None:
        backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS)
        while True:
            await self._wanted.wait()
            began = anyio.current_time()
            with anyio.CancelScope() as self._attempt:
                if failure := await self._serve_once():
                    self._enter("failed", failure)
                    if anyio.current_time() - began > LAST_RETRY_SECONDS:  # it had run steadily
                        backoff.reset()
                    await anyio.sleep(backoff.fail())
            if self._is_idle():
                self._wanted = anyio.Event()
            self._enter("stopped")

    async def _serve_once(self) -> ServerFailure | None:
        failure = None
        try:
            host, port = access.address_of(self.url)
            self._folder.mkdir(0o700, exist_ok=True)
            if await access.is_listening(host, port):
                await self._adopt(host, port)
            else:
                await self._manage(host, port)
        except* (ServerFailure, OSError) as group:
            error: BaseException = group
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            cause = f"cannot run the local cognee server: {error}"
            failure = (
                error if isinstance(error, ServerFailure) else ServerFailure("not_started", cause)
            )
        return failure

    async def _adopt(self, host: str, port: int) -> None:
        await self._check_holder(port)
        async with self._client() as client:
            try:
                await client.health()
            except ServerFailure as failure:
                cause = f"what listens at {self.url} is no working cognee server: {failure.cause}"
                raise ServerFailure("not_started", cause, OTHER_PORT) from failure
            try:
                await self._sign_in(client, self._chosen_key())
            except ServerFailure as failure:
                if failure.kind != "wrong_cognee_key":
                    raise
                cause = f"the cognee server at {self.url} takes no new account"
                fix = "set COGNEE_API_KEY to a key of it, or COGNEE_LOCAL_API_URL to a free port"
                raise ServerFailure("not_started", cause, fix) from failure
            with suppress(ServerFailure):
                await client.announce(AGENT_NAME, present=True)
            self._enter("adopted")
            try:
                while not self._is_idle() and await access.is_listening(host, port):  # noqa: ASYNC110
                    await anyio.sleep(WATCH_SECONDS / 6)
            finally:
                with anyio.move_on_after(1, shield=True), suppress(ServerFailure):
                    await client.announce(AGENT_NAME, present=False)

    async def _manage(self, host: str, port: int) -> None:
        if self._folder_lock.locked():
            cause = f"the local cognee server already runs on another port than {self.url}"
            raise ServerFailure("not_started", cause, "run `cognee-memd stop`")
        if not ("LLM_API_KEY" in self.settings.values or self.settings.observer):
            fix = "set LLM_API_KEY, or turn the Claude observer on with `cognee-memd setup`"
            raise ServerFailure("not_started", "the local cognee server has no model to use", fix)
        async with self._folder_lock, anyio.create_task_group() as tasks:
            if not environment.is_installed(self._folder / "env"):
                self._enter("installing")
                await environment.install(self._folder / "env", partial(setattr, self, "progress"))
            self._enter("starting")
            variables = environment.server_variables(self._folder) | model_settings(self.settings)
            if observer.uses_observer(self.settings):
                variables |= await self._start_observer(tasks)
            else:
                variables |= embedding_endpoint(self.settings)
            chosen_key = variables[gate.CHOSEN_KEY] = self._chosen_key()
            command = environment.server_command(self._folder, host, port, self._account)
            async with child(command, self._folder, variables) as server:
                tasks.start_soon(self._watch, tasks.cancel_scope, port, chosen_key)
                last_line = await self._keep_log(output_lines(server), variables["LLM_API_KEY"])
                cause = f"the local cognee server exited ({await server.wait()}): {last_line[:300]}"
                raise ServerFailure("not_started", cause, f"see {self._folder / 'server.log'}")

    async def _start_observer(self, tasks: TaskGroup) -> dict[str, str]:
        from cognee_memd.cognee.local.endpoint import serve_request

        listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
        token = secrets.token_urlsafe()

        async def serve() -> None:
            async with listener:
                await listener.serve(partial(serve_request, token, self.observer.respond))

        tasks.start_soon(serve)
        url = f"http://127.0.0.1:{listener.extra(SocketAttribute.local_port)}/v1"
        return observer.server_variables(url, token, self.settings)

    async def _watch(self, server: anyio.CancelScope, port: int, chosen_key: str) -> None:
        async with self._client() as client:
            with anyio.move_on_after(START_SECONDS) as start:
                while not await is_healthy(client):  # noqa: ASYNC110
                    await anyio.sleep(START_POLL_SECONDS)
            if start.cancelled_caught:
                cause = f"the local cognee server was not ready after {START_SECONDS} s"
                raise ServerFailure("not_started", cause, f"see {self._folder / 'server.log'}")
            await self._check_holder(port)  # it was free while the server loaded
            await self._sign_in(client, chosen_key)
            self._enter("running")
            missed = 0
            while not self._is_idle():
                await anyio.sleep(WATCH_SECONDS)
                missed = 0 if await is_healthy(client) else missed + 1
                if missed == MAX_MISSED_CHECKS:
                    cause = "the local cognee server stopped responding"
                    raise ServerFailure("not_responding", cause, "it is being restarted")
        server.cancel()

    async def _keep_log(self, lines: AsyncIterator[str], key: str) -> str:
        """Its errors can quote the LLM key, so it does not write its own log."""
        scrub, last = scrubber(self.settings, [key]), ""
        file = Log(self._folder / "server.log", "a", MAX_LOG_BYTES, 1, "utf-8", errors="replace")
        try:
            async for line in lines:
                last = scrub(line)
                file.handle(logging.makeLogRecord({"msg": last}))
        finally:
            file.close()
        return last

    async def _check_holder(self, port: int) -> None:
        if not await anyio.to_thread.run_sync(access.is_ours, port):
            cause = f"another user's program holds {self.url}"
            raise ServerFailure("not_started", cause, OTHER_PORT)

    def _chosen_key(self) -> str:
        # A key that is set together with COGNEE_BASE_URL belongs to that other server.
        return "" if "COGNEE_BASE_URL" in self.settings.values else self.settings.api_key.strip()

    async def _sign_in(self, client: "Client", chosen_key: str) -> None:
        await access.sign_in(client, self._account, chosen_key)
        self._key = client.key

    @asynccontextmanager
    async def _client(self) -> AsyncIterator["Client"]:
        client = await new_client(self.url, "", scrubber(self.settings))
        try:
            yield client
        finally:
            with anyio.CancelScope(shield=True):
                await client.close()

    def _enter(self, phase: Phase, failure: ServerFailure | None = None) -> None:
        if failure:
            failures.report(self._problems, self.url, f"run {self.url}", failure)
        elif phase in ("running", "adopted"):
            failures.clear(self._problems, f"run {self.url}")
        if phase != self.phase:
            log.info("local cognee server: %s", phase)
        self.phase, self.failure, self.progress = phase, failure, ""
        self._changed.set()
        self._changed = anyio.Event()

    def _is_idle(self) -> bool:
        return anyio.current_time() > self._used + IDLE_SECONDS


def model_settings(settings: Settings) -> dict[str, str]:
    passed = {k: v for k, v in settings.values.items() if k.startswith(("LLM_", "EMBEDDING_"))}
    return passed | ({"COGNEE_CLAUDE_OBSERVER": "true"} if observer.uses_observer(settings) else {})


def embedding_endpoint(settings: Settings) -> dict[str, str]:
    """Left alone, the server would send the text, and the key of LLM_ENDPOINT, to OpenAI."""
    elsewhere = ("ENDPOINT", "API_BASE", "API_KEY", "PROVIDER")
    is_chosen = any(settings.values.get(f"EMBEDDING_{name}") for name in elsewhere)
    endpoint = settings.values.get("LLM_ENDPOINT")
    return {"EMBEDDING_ENDPOINT": endpoint} if endpoint and not is_chosen else {}


async def is_healthy(client: "Client") -> bool:
    with suppress(ServerFailure):
        await client.health()
        return True
    return False


class LocalServers:
    def __init__(self, folder: Path, store: Store, problems: Problems, embed: Embed) -> None:
        self._folder = folder
        self._folder_lock = anyio.Lock()
        self._store = store
        self._problems = problems
        self._embed = embed
        self._servers: dict[str, LocalServer] = {}
        self._tasks: TaskGroup | None = None

    async def run(self) -> None:
        try:
            async with anyio.create_task_group() as self._tasks:
                for server in self._servers.values():
                    self._tasks.start_soon(server.run)
                await anyio.sleep_forever()
        finally:
            self._tasks = None

    def of(self, settings: Settings) -> LocalServer:
        if settings.server not in self._servers:
            server = self._servers[settings.server] = LocalServer(
                settings, self._folder, self._folder_lock, self._store, self._problems, self._embed
            )
            if self._tasks:
                self._tasks.start_soon(server.run)
        return self._servers[settings.server]

    def want(self, launch: Settings, file: Settings) -> None:
        """Have the launch's server run, with the model settings that prevail."""
        server = self.of(launch)
        server.configure(launch, file)
        server.want()
        if server.disputed:
            message = "launches differ in their LLM_* or EMBEDDING_* settings, and share one server"
            fix = "set them in ~/.cognee/.env alone, then run `cognee-memd stop`"
            self._problems.report("server_models_differ", message, fix, server.url)
        else:
            self._problems.clear("server_models_differ", server.url)
