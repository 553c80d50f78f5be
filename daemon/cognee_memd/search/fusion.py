"""Sums the evidence of keywords, embeddings, context, project and time into one order.

A rough pass over the whole dataset picks candidates, from the keyword index and the sign bits of
the embeddings. An exact pass scores them.
"""

import sqlite3
import time
from concurrent.futures import Future
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cognee_memd.language import requests
from cognee_memd.search import vectors
from cognee_memd.search.keywords import Catalog, Ints, Keywords, Matches, Scores
from cognee_memd.search.query import Hit, Query, Shelf
from cognee_memd.search.vectors import Floats
from cognee_memd.store import index

CANDIDATES = 64
GLANCED = 24  # turns, to tell whether a whole search is worth while
# Weights, beside a turn's BM25 at 1 for the best match. They were chosen on the public sets of
# `make bench ONLY=recall`.
PASSAGE = 0.55  # BM25 of the turn's best stretch, so that a long turn is not punished for length
PHRASES = 0.25  # terms that stand together in both the query and the turn
SESSION = 0.6  # BM25 of the whole session
MEANING = 1.6  # the cosines with its best passage and with the mean of its passages, averaged
SESSION_MEANING = 1.0  # the best of those among its session's candidates
PREVIOUS_MEANING = 0.2  # for an answer whose question came a turn earlier
PERIOD = 1.0  # it is from a time that the query names, such as "last week"
# These multiply, so they decide only among comparable hits.
OWN_PROJECT = 0.15
PINNED = 0.15
RECENT = 0.02
RECENT_SECONDS = 30 * 86_400
MIN_COSINE = 0.3  # below this, a turn that shares no term is no match at all


class Search:
    """One query in a dataset that has turns."""

    def __init__(
        self,
        db: sqlite3.Connection,
        catalog: Catalog,
        query: Query,
        embedding: Future[Floats] | None,
    ) -> None:
        self._db, self._catalog, self._query, self._embedding = db, catalog, query, embedding
        self._now = time.time()
        self._period = requests.period(query.text, self._now)
        self.keywords = Keywords(db, catalog, query.terms, query.dataset)
        self._sessions = scaled(self.keywords.sessions())
        self._is_own: NDArray[np.bool_] = catalog.project == catalog.number(query.project)
        self._in_reach: NDArray[np.bool_] = catalog.dataset == catalog.number(query.dataset)
        if query.within is not None:
            self._is_own = np.zeros_like(self._in_reach)
            for project in query.within:
                self._is_own |= catalog.project == catalog.number(project)
            visitors = np.array(index.visitors(db, query.within), np.int64)
            self._is_own[visitors[visitors < len(self._is_own)]] = True
            self._in_reach &= self._is_own
        if query.exclude_session is not None:
            self._in_reach &= catalog.session != query.exclude_session

    @property
    def vector(self) -> Floats | None:
        return self._embedding.result() if self._embedding else None

    @cached_property
    def _meaning(self) -> Floats:
        if (vector := self.vector) is None:
            return np.zeros(len(self._catalog.dataset), np.float32)
        return vectors.rough_cosines(vector, self._catalog.signs) * self._catalog.embedded

    def best_coverage(self) -> float:
        """The most of the query that a passage holds, by keywords. It waits for no embedding."""
        likeliest = highest(self._rough_keywords * self._in_reach, GLANCED)
        packed = index.codes_of(self._db, likeliest)
        return self.keywords.best_coverage(packed) if packed else 0.0

    def rank(self, shelf: Shelf | None = None) -> list[Hit]:
        catalog, query = self._catalog, self._query
        if not (self._on_shelf(shelf) if shelf else self._in_reach).any():
            return []
        factors = self._factors(shelf)
        rough = self._rough_keywords.copy()
        count = max(CANDIDATES, 2 * query.limit)
        # If the query is still being embedded, read what will probably be needed meanwhile.
        is_early = self._embedding and not self._embedding.done()
        read = index.candidates(self._db, highest(rough * factors, count)) if is_early else {}
        pins = index.pinned(self._db, query.dataset)
        vector, meaning = self.vector, self._meaning
        if vector is not None:
            # Until it has a vector, a turn's keywords stand in for its meaning.
            waiting = np.flatnonzero(~catalog.embedded & (factors > 0))
            rough[waiting] += MEANING / 2 * np.minimum(rough[waiting], 1)
            rough += MEANING * meaning
        chosen = highest(rough * factors, count)
        read |= index.candidates(self._db, set(chosen) - read.keys())
        rows = [read[turn] for turn in chosen if turn in read]
        if not rows:
            return []

        turns = np.array([row["turn"] for row in rows])
        matches = self.keywords.match(turns, [row["codes"] for row in rows])
        cosines = self._cosines(vector, turns, [row["vectors"] for row in rows])
        scores = self._score(turns, matches, cosines, meaning)
        age = np.maximum(self._now - catalog.time[turns], 0) / RECENT_SECONDS
        pinned = np.array([row["turn"] in pins for row in rows])
        scores *= factors[turns] * (1 + PINNED * pinned) * (1 + RECENT / (1 + age))

        dated = self._in_period(turns)
        found = (matches.held > 0) | (cosines >= MIN_COSINE) | dated
        order = [row for row in np.lexsort((-turns, -scores)) if found[row]]
        sessions = catalog.session[turns]
        return [
            Hit(int(turns[row]), float(scores[row]), session=int(sessions[row]))
            for row in order[: query.limit]
        ]

    @cached_property
    def _rough_keywords(self) -> Floats:
        rough = (SESSION * self._sessions).astype(np.float32).take(self._catalog.session)
        turns, scores = self.keywords.rough()
        rough[turns] += scaled(scores)
        rough[self._catalog.following[turns]] += scaled(scores) / 8
        if self._period:
            rough += PERIOD * self._in_period(slice(None))
        return rough

    def _factors(self, shelf: Shelf | None) -> Floats:
        """For every turn: more for the current project's, and 0 for those out of the search."""
        if shelf:
            return self._on_shelf(shelf).astype(np.float32)
        factors = self._in_reach.astype(np.float32)
        if self._query.project:
            factors *= 1 + np.float32(OWN_PROJECT) * self._is_own
        return factors

    def _on_shelf(self, shelf: Shelf) -> NDArray[np.bool_]:
        if shelf == "other projects":
            return self._in_reach & ~self._is_own
        is_chat = self._catalog.is_chat
        return self._in_reach & self._is_own & (is_chat if shelf == "chats" else ~is_chat)

    def _cosines(self, vector: Floats | None, turns: Ints, packed: list[bytes | None]) -> Scores:
        """NaN where the query or the turn has no vector."""
        cosines = np.full(len(turns), np.nan)
        embedded = self._catalog.embedded[turns]
        known = {row: blob for row, blob in enumerate(packed) if blob and embedded[row]}
        if vector is not None and known:
            best, mean = vectors.passage_cosines(vector, list(known.values()))
            cosines[list(known)] = (best + mean) / 2
        return cosines

    def _score(self, turns: Ints, matches: Matches, cosines: Scores, meaning: Floats) -> Scores:
        sessions = self._catalog.session[turns]
        guessed = 0.2 + 0.5 * matches.coverage
        if np.isnan(cosines).all():
            guessed = matches.coverage / 4
        cosines = np.where(np.isnan(cosines), guessed, cosines).clip(min=0)
        session_cosines = np.zeros(sessions.max() + 1)
        np.maximum.at(session_cosines, sessions, cosines)
        previous = self._catalog.previous[turns]
        best = matches.window.max(initial=1e-9)
        scores: Scores = (
            scaled(matches.distinct)
            + (PASSAGE * matches.passage + PHRASES * matches.phrases) / best
            + SESSION * self._sessions[sessions]
            + MEANING * cosines
            + SESSION_MEANING * session_cosines[sessions]
            + PREVIOUS_MEANING
            * np.where(self._catalog.embedded[previous], meaning[previous], cosines / 2)
            + PERIOD * self._in_period(turns)
        )
        return scores

    def is_from_named_time(self, turn: int) -> bool:
        return bool(self._in_period(np.array([turn]))[0])

    def _in_period(self, turns: Ints | slice) -> NDArray[np.bool_]:
        start, end = self._period or (0, 0)
        times = self._catalog.time[turns]
        return (start <= times) & (times < end)


def highest(scores: Floats, count: int) -> list[int]:
    """The places of the highest positive scores."""
    # Partitioning is slow among many equal values, so most are first cut away by a cheap bound.
    blocks = scores[: len(scores) // count * count].reshape(len(scores) // count, count)
    places = np.flatnonzero(scores >= max(1e-6, blocks.max(axis=0, initial=0).min()))
    best: list[int] = places[np.argsort(scores[places], kind="stable")[-count:]].tolist()
    return best


def scaled(scores: Scores) -> Scores:
    return scores / float(scores.max(initial=1e-9))
