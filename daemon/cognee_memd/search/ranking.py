"""Searches a dataset's turns. numpy and the model are loaded only once there is work for them."""

from __future__ import annotations

import asyncio
import math
import sqlite3
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, get_args

import anyio
from anyio import to_thread
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.jobs import Changes
from cognee_memd.base.problems import Problems
from cognee_memd.domain.lessons import Lesson
from cognee_memd.language.excerpts import best_of
from cognee_memd.language.requests import Request, understand
from cognee_memd.search import model
from cognee_memd.search.embedder import Embedder, State
from cognee_memd.search.query import Hit, Hits, Query, Shelf
from cognee_memd.store import index, vectors
from cognee_memd.store.database import Store

if TYPE_CHECKING:
    from cognee_memd.search.keywords import Catalog
    from cognee_memd.search.lessons import LessonIndex
    from cognee_memd.search.vectors import Floats

STEP_CHARS = 400
MAX_LESSON_INDEXES = 4
POOLED_TURNS = 24  # whose passages recall chooses from
NAMED_TIME_WORTH = 1.0
# In mid-chat, a task is searched for only if some passage holds this share of its words. In a young
# store words say less, and a whole search costs little.
LEAST_COVERAGE, GROWN_TURNS = 0.55, 100
FOREIGN_WORTH = -1.5  # enough for its best matches, and too doubtful for many more
SHELVES: tuple[Shelf, ...] = get_args(Shelf)
MODEL_PATIENCE_SECONDS = 3.0  # for a search that someone asked for, never for a prompt
EMBED_PATIENCE_SECONDS = 30


class Progress(Struct, frozen=True):
    state: State
    model: str
    waiting: int  # turns not yet embedded
    loaded: bool  # until it is, prompts are answered by keywords


class Ranker:
    def __init__(self, store: Store, problems: Problems, enabled: bool = True) -> None:
        self._store = store
        self._embedder = Embedder(store, problems, enabled)
        self._query_thread = ThreadPoolExecutor(1, "query")
        self._latest: dict[str, Future[Floats]] = {}  # the last query's embedding
        self._lesson_indexes: deque[tuple[str, LessonIndex]] = deque(maxlen=MAX_LESSON_INDEXES)
        self._lessons_embedded = store.watch(*vectors.LESSONS_EMBEDDED)
        self._catalog: Catalog | None = None
        self._catalog_lock = threading.Lock()
        self._forgotten: list[int] = []
        self._warming = Changes()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._warm_when_asked)
            while not await self._store.write(index.purge):  # one that a crash cut short
                pass
            await self._embedder.run()

    def warm(self) -> None:
        """A prompt may follow, so load in the background what searching for it takes."""
        if self._catalog is None or self._embedder.loaded is None:
            self._warming.notify()

    async def _warm_when_asked(self) -> None:
        while True:
            await self._warming.wait()
            if await self._store.read(index.holds_any):
                await self._store.read(self._load_keywords)  # first: a prompt needs at least these
                self._embedder.want()

    def _load_keywords(self, db: sqlite3.Connection) -> None:
        from cognee_memd.search import fusion, passages  # noqa: F401

        with self._catalog_lock:
            self._current_catalog(db)

    def _current_catalog(self, db: sqlite3.Connection) -> Catalog:
        """The caller holds its lock."""
        from cognee_memd.search.keywords import Catalog

        self._catalog = self._catalog or Catalog()
        self._catalog.refresh(db)
        self._catalog.drop([self._forgotten.pop() for _ in range(len(self._forgotten))])
        return self._catalog

    async def await_model(self) -> None:
        """For a search that someone asked for, which is better a moment late than by keywords."""
        if self._embedder.loaded is None and await self._store.read(index.holds_any):
            await self._embedder.encoder(MODEL_PATIENCE_SECONDS)

    def drop(self, turns: list[int]) -> None:
        """Turns were forgotten."""
        self._forgotten += turns

    def anticipate(self, prompt: str) -> None:
        """Start embedding a prompt that is about to be searched for: it is the longest step."""
        self._embedding(Query(understand(prompt).text, "", "", 0, None))

    async def search(
        self,
        query: str,
        dataset: str,
        project: str,
        limit: int,
        within: frozenset[str] | None = None,
    ) -> Hits:
        """All hits in one order. `project` ranks first among comparable ones."""
        wanted = Query(query, dataset, project, limit, None, within)
        await self.await_model()
        found = await self._find(wanted, understand(query), [None])
        if not found:
            return Hits([], -math.inf)
        return Hits(await self._store.read(with_steps, found[0].best_first, wanted), found[0].worth)

    async def shelves(
        self,
        request: Request,
        dataset: str,
        project: str,
        exclude_session: int | None = None,
        within: frozenset[str] | None = None,
    ) -> dict[Shelf, Hits]:
        """The best of each shelf, for recall to choose from. It never waits for the model."""
        wanted = Query(request.text, dataset, project, POOLED_TURNS, exclude_session, within)
        return dict(zip(SHELVES, await self._find(wanted, request, SHELVES), strict=False))

    async def _find(
        self, query: Query, request: Request, shelves: Sequence[Shelf | None]
    ) -> list[Hits]:
        if not query.terms or query.limit < 1:
            return []
        if self._catalog is None and not await self._store.read(index.holds_any):
            return []
        return await self._store.read(self._search, query, request, shelves, self._embedding(query))

    def _embedding(self, query: Query) -> Future[Floats] | None:
        encoder = self._embedder.loaded
        if query.text not in self._latest and encoder and query.suits_model:
            self._latest = {query.text: self._query_thread.submit(encoder.query, query.text)}
        return self._latest.get(query.text)

    async def lessons(self, text: str, dataset: str, lessons: list[Lesson]) -> list[float]:
        """A score for each. It never waits for the model."""
        query = Query(text, dataset, "", 0, None)
        if not (lessons and query.terms):
            return [0.0] * len(lessons)
        embedding = self._embedding(query)
        indexed = await self.index_lessons(dataset, lessons)
        # Shielded, since the search for passages shares it.
        vector = await asyncio.shield(asyncio.wrap_future(embedding)) if embedding else None
        return indexed.scores(query.terms, vector)

    async def index_lessons(self, dataset: str, lessons: list[Lesson]) -> LessonIndex:
        if self._lessons_embedded.take():
            self._lesson_indexes = deque(maxlen=MAX_LESSON_INDEXES)
        kept = self._lesson_indexes
        for own, indexed in kept:
            if own == dataset and indexed.lessons == lessons:
                return indexed
        indexed = await self._store.read(lesson_index, dataset, lessons)
        kept.appendleft((dataset, indexed))
        return indexed

    async def embed(self, texts: list[str]) -> list[list[float]] | None:
        """Unit vectors for other users of the model, or None if it cannot be had now."""
        encoder = await self._embedder.encoder(EMBED_PATIENCE_SECONDS)
        return await to_thread.run_sync(encoder.texts, texts) if encoder else None

    async def progress(self) -> Progress:
        waiting = await self._store.read(vectors.count_waiting, model.NAME)
        if waiting:
            self._embedder.hurry()
        return Progress(
            self._embedder.state, model.REPOSITORY, waiting, bool(self._embedder.loaded)
        )

    def _search(
        self,
        db: sqlite3.Connection,
        query: Query,
        request: Request,
        shelves: Sequence[Shelf | None],
        embedding: Future[Floats] | None,
    ) -> list[Hits]:
        from cognee_memd.search import fusion, passages

        with self._catalog_lock:
            catalog = self._current_catalog(db)
            size = catalog.size(query.dataset)
            needs_words = size >= GROWN_TURNS and request.is_later_task
            if not size or (needs_words and request.names_no_subject):
                return []
            search = fusion.Search(db, catalog, query, embedding)
            if needs_words and search.best_coverage() < LEAST_COVERAGE:
                return []
            ranked = [search.rank(shelf) for shelf in shelves]
        found = []
        for hits in ranked:
            if not hits:
                found.append(Hits([], -math.inf))
                continue
            pool = passages.Pool(db, hits, search.keywords, search.vector)
            scores = pool.scores()
            worth = pool.worth(scores, request)
            # "What did we do yesterday?" shares no word with its answer.
            if request.past > -1 and search.is_from_named_time(hits[0].turn):
                worth = max(worth, NAMED_TIME_WORTH)
            if request.is_foreign and request.asks_about_past:
                worth = max(worth, FOREIGN_WORTH)
            found.append(Hits(pool.quoted(scores), worth))
        return found


def lesson_index(db: sqlite3.Connection, dataset: str, lessons: list[Lesson]) -> LessonIndex:
    from cognee_memd.search.lessons import LessonIndex

    ids = [lesson.id for lesson in lessons]
    return LessonIndex(lessons, vectors.of_lessons(db, model.NAME, dataset, ids))


def with_steps(db: sqlite3.Connection, hits: list[Hit], query: Query) -> list[Hit]:
    """Where a tool call or a piece of code matches better than any passage, show that too."""
    found = []
    for hit in hits:
        text, said = index.turn_text(db, hit.turn), [each.text for each in hit.passages]
        best = best_of(["\n\n".join(said), *text.said, *text.done], query.text, STEP_CHARS)
        is_said = any(each in best or best in each for each in said)
        found.append(hit if is_said else replace(hit, text=best))
    return found
