"""Ranks a dataset's turns for a query."""

from typing import Literal

import anyio
from msgspec import Struct

from cognee_memd.problems import Problems
from cognee_memd.recall.passages import best_passage
from cognee_memd.recall.terms import terms
from cognee_memd.store import index
from cognee_memd.store.database import Store


class Hit(Struct, frozen=True):
    turn: int
    score: float
    relevant: bool  # worth injecting unasked
    passage: str


class Progress(Struct, frozen=True):
    state: Literal["ready", "downloading", "missing", "off"]
    model: str
    waiting: int  # turns not yet embedded


class Ranker:
    def __init__(self, store: Store, problems: Problems) -> None:
        self._store = store

    async def run(self) -> None:
        await anyio.sleep_forever()

    def wake(self) -> None:
        """Turns were indexed."""

    def drop(self, turns: list[int]) -> None:
        """Turns were forgotten."""

    async def search(
        self, query: str, dataset: str, project: str, limit: int, exclude_session: int | None = None
    ) -> list[Hit]:
        wanted = set(terms(query[:2000])[:40])
        if not wanted:
            return []
        rows = await self._store.read(index.matches, wanted, dataset, limit, exclude_session)
        return [
            Hit(
                row["seq"],
                row["score"],
                len(wanted.intersection(row["terms"].split())) >= max(2, len(wanted) * 0.4),
                best_passage(f"{row['prompt']}\n{row['answer']}", query, 400),
            )
            for row in rows
        ]

    async def similarity(self, turns: list[int]) -> list[list[float]] | None:
        return None

    async def progress(self) -> Progress:
        return Progress("off", "", 0)
