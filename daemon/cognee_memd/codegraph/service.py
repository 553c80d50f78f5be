"""The code graph as the daemon sees it."""

import anyio

from cognee_memd.problems import Problems
from cognee_memd.settings import Launches
from cognee_memd.store.database import Store


class CodeGraph:
    def __init__(self, store: Store, problems: Problems, launches: Launches) -> None:
        self._store = store

    async def run(self, stopping: anyio.Event) -> None:
        await stopping.wait()

    def covers(self, root: str) -> bool:
        return False

    async def describe(self, root: str, path: str) -> str | None:
        return None
