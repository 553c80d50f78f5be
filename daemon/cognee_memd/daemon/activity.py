"""Tells the viewer's open pages whether anything has happened since they were drawn."""

import secrets

from cognee_memd.base.polling import next_poll
from cognee_memd.base.problems import Problems
from cognee_memd.store.database import Store


class Activity:
    def __init__(self, store: Store, problems: Problems) -> None:
        self._writes = store.watch()
        self._problems = problems
        self._run = secrets.token_hex(4)  # so that no mark of an earlier daemon holds
        self._changes = 0

    def mark(self) -> str:
        """It differs once something has been written, or a problem has come or gone."""
        self._changes += self._writes.take()
        return f"{self._run}.{self._changes}.{hash(frozenset(self._problems.current()))}"

    async def past(self, mark: str) -> None:
        """It looks when the daemon wakes anyway, so a burst of hooks is one change."""
        while self.mark() == mark:
            await next_poll()
