"""The local servers that launches have asked for, one to a URL. They share one folder."""

from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from cognee_memd.base.problems import Problems
from cognee_memd.cognee.api.relevance import Embed
from cognee_memd.cognee.local.managed import LocalServer
from cognee_memd.settings import Settings
from cognee_memd.store.database import Store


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
