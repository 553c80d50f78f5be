"""Searches a dataset's turns. numpy and the model are loaded only once there is work for them."""

from __future__ import annotations

import sqlite3
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from anyio import to_thread
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.problems import Problems
from cognee_memd.search import model
from cognee_memd.search.embedder import Embedder, State
from cognee_memd.search.query import Hit, Query
from cognee_memd.store import index, vectors
from cognee_memd.store.database import Store
from cognee_memd.text.passages import best_of

if TYPE_CHECKING:
    from cognee_memd.search.catalog import Catalog
    from cognee_memd.search.vectors import Floats

PASSAGE_CHARS = 400
MODEL_PATIENCE_SECONDS = 1.2  # for a daemon's first search: well inside the prompt hook's deadline
EMBED_PATIENCE_SECONDS = 30


class Progress(Struct, frozen=True):
    state: State
    model: str
    waiting: int  # turns not yet embedded


class Ranker:
    def __init__(self, store: Store, problems: Problems, enabled: bool = True) -> None:
        self._store = store
        self._embedder = Embedder(store, problems, enabled)
        self._query_thread = ThreadPoolExecutor(1, "query")
        self._anticipated: dict[str, Future[Floats]] = {}  # the latest only
        self._catalog: Catalog | None = None
        self._catalog_lock = threading.Lock()
        self._forgotten: list[int] = []

    async def run(self) -> None:
        while not await self._store.write(index.purge):  # one that a crash cut short
            pass
        await self._embedder.run()

    def drop(self, turns: list[int]) -> None:
        """Turns were forgotten."""
        self._forgotten += turns

    def anticipate(self, query: str) -> None:
        """Start embedding a query that is about to be searched for: it is the longest step."""
        wanted = Query(query, "", "", 0, None)
        if (encoder := self._embedder.loaded) and wanted.suits_model:
            self._anticipated = {wanted.text: self._query_thread.submit(encoder.query, wanted.text)}

    async def search(
        self, query: str, dataset: str, project: str, limit: int, exclude_session: int | None = None
    ) -> list[Hit]:
        """Best first. `project` ranks first among comparable hits; "" favours none."""
        wanted = Query(query, dataset, project, limit, exclude_session)
        if not wanted.terms or limit < 1:
            return []
        if self._catalog is None and not await self._store.read(index.holds_any):
            return []
        embedding = self._anticipated.pop(wanted.text, None)
        if embedding is None and wanted.suits_model:
            encoder = await self._embedder.encoder(MODEL_PATIENCE_SECONDS)
            embedding = self._query_thread.submit(encoder.query, wanted.text) if encoder else None
        return await self._store.read(self._search, wanted, embedding)

    async def embed(self, texts: list[str]) -> list[list[float]] | None:
        """Unit vectors for other users of the model, or None if it cannot be had now."""
        encoder = await self._embedder.encoder(EMBED_PATIENCE_SECONDS)
        return await to_thread.run_sync(encoder.texts, texts) if encoder else None

    async def progress(self) -> Progress:
        waiting = await self._store.read(vectors.count_waiting, model.NAME)
        if waiting:
            self._embedder.want()
        return Progress(self._embedder.state, model.REPOSITORY, waiting)

    def _search(
        self, db: sqlite3.Connection, query: Query, embedding: Future[Floats] | None
    ) -> list[Hit]:
        from cognee_memd.search import catalog, fusion

        with self._catalog_lock:
            self._catalog = self._catalog or catalog.Catalog()
            self._catalog.refresh(db)
            self._catalog.drop([self._forgotten.pop() for _ in range(len(self._forgotten))])
            ranked = fusion.rank(db, self._catalog, query, embedding)
        return [replace(hit, passage=passage(db, hit.turn, query)) for hit in ranked]


def passage(db: sqlite3.Connection, turn: int, query: Query) -> str:
    text = index.turn_text(db, turn)
    return best_of(text.said + text.done, query.text, PASSAGE_CHARS)
