"""The daemon's one door to cognee servers. In embedded mode it does nothing."""

from typing import Any

import anyio
from msgspec import Struct

from cognee_memd.problems import Problems
from cognee_memd.state import StateFolder
from cognee_memd.store.database import Store


class RemoteHit(Struct):
    id: str
    text: str
    score: float
    session: str
    time: float
    project: str


class RemoteStatus(Struct):
    state: str = "embedded"
    pending: int = 0
    oldest_pending_seconds: float | None = None
    set_aside: int = 0
    pending_deletes: int = 0


class Remote:
    def __init__(self, store: Store, problems: Problems, state: StateFolder, launches: Any) -> None:
        self._store = store

    async def run(self) -> None:
        await anyio.sleep_forever()

    def notice(self, session: int | None, settings: Any) -> None:
        pass

    async def sync(self, session: int) -> None:
        pass

    async def recall(self, query: str, settings: Any, deadline: float) -> list[RemoteHit]:
        return []

    async def forget(self, ids: list[str], settings: Any) -> list[str]:
        return []

    async def status(self, settings: Any) -> RemoteStatus:
        return RemoteStatus()
