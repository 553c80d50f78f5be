"""Keyword evidence: BM25 over a turn, its best passage, its neighbours and its session.

The catalog is what ranking keeps in memory about every turn: about 90 bytes each.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cognee_memd.language.terms import IS_UNSPACED, codes
from cognee_memd.search import model
from cognee_memd.search.vectors import SIGN_WORDS
from cognee_memd.store import index

T = TypeVar("T", bound=np.generic)
PAGE_ROWS = 2_000
NO_SIGNS = bytes(model.DIMENSIONS // 8)


class Catalog:
    """Slot 0 is no turn. A turn that is not searchable has dataset 0."""

    def __init__(self) -> None:
        self._change = 0
        self._numbers: dict[str, int] = {}
        self.dataset = np.zeros(1, np.int32)
        self.project = np.zeros(1, np.int32)
        self.session = np.zeros(1, np.int64)
        self.previous = np.zeros(1, np.int32)
        self.following = np.zeros(1, np.int32)
        self.time = np.zeros(1, np.float64)
        self.length = np.zeros(1, np.float32)
        self.is_chat = np.zeros(1, np.bool_)
        self.embedded = np.zeros(1, np.bool_)
        self.signs = np.zeros((SIGN_WORDS, 1), np.uint64)
        self.session_turns = np.zeros(1, np.float32)
        self.session_length = np.zeros(1, np.float32)
        self.session_dataset = np.zeros(1, np.int32)

    def number(self, name: str) -> int:
        """What stands for a dataset or a project in the arrays; -1 if no turn has it."""
        return self._numbers.get(name, -1)

    def size(self, dataset: str) -> int:
        return int(np.count_nonzero(self.dataset == self.number(dataset)))

    def refresh(self, db: sqlite3.Connection) -> None:
        while rows := index.changes(db, self._change, model.NAME, PAGE_ROWS):
            self._add(dict(zip(rows[0].keys(), zip(*rows, strict=True), strict=True)))
            self._change = rows[-1]["change"]

    def drop(self, gone: Iterable[int]) -> None:
        turns = np.array([turn for turn in set(gone) if turn < len(self.dataset)], np.int64)
        turns = turns[self.dataset[turns] > 0]
        np.subtract.at(self.session_turns, self.session[turns], 1)
        np.subtract.at(self.session_length, self.session[turns], self.length[turns])
        self.dataset[turns] = self.embedded[turns] = self.signs[:, turns] = 0

    def _add(self, columns: dict[str, tuple[Any, ...]]) -> None:
        turns, sessions = np.array(columns["turn"]), np.array(columns["session"])
        self._make_room(turns.max(), sessions.max())
        self.drop(columns["turn"])
        for name in {*columns["dataset"], *columns["project"]}:
            self._numbers.setdefault(name, len(self._numbers) + 1)
        self.dataset[turns] = [self._numbers[name] for name in columns["dataset"]]
        self.project[turns] = [self._numbers[name] for name in columns["project"]]
        self.is_chat[turns] = columns["is_chat"]
        self.session[turns] = sessions
        self.previous[turns] = columns["previous"]
        self.following[self.previous[turns]] = turns
        self.time[turns] = columns["time"]
        self.length[turns] = columns["length"]
        self.embedded[turns] = [signs is not None for signs in columns["signs"]]
        packed = b"".join(signs or NO_SIGNS for signs in columns["signs"])
        self.signs[:, turns] = np.frombuffer(packed, np.uint64).reshape(-1, SIGN_WORDS).T
        self.session_dataset[sessions] = self.dataset[turns]
        np.add.at(self.session_turns, sessions, 1)
        np.add.at(self.session_length, sessions, self.length[turns])

    def _make_room(self, turn: int, session: int) -> None:
        for name, array in list(vars(self).items()):
            if isinstance(array, np.ndarray):
                setattr(self, name, grown(array, session if name.startswith("session_") else turn))


def grown(array: NDArray[T], last: int) -> NDArray[T]:
    if last < array.shape[-1]:
        return array
    more = last + 1 - array.shape[-1] + last // 16
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, more)])


Ints = NDArray[np.int64]
Scores = NDArray[np.float64]

MAX_TERMS = 40
# Shared equally among a query's terms. Rare terms are read whole and common ones only for the
# latest turns, so the cost does not grow with the store.
MAX_POSTINGS = 8_000
MIN_POSTINGS_A_TERM = 400
SATURATION = 1.5  # BM25's k1
LENGTH_PENALTY = 0.75  # BM25's b
QUERY_SATURATION = 3  # BM25's k3
PASSAGE_TERMS = 64
NEIGHBOUR_SHARE = 0.3  # a neighbour's use of a term, as a part of one use in the turn itself
# Counts from a handful of turns say little about rarity, so unseen ones are assumed beside them.
UNSEEN_TURNS = 50
SIEVE_SIZE = 4096  # a code's last bits rule most words out, far quicker than a search for each


@dataclass
class Matches:
    """A value for each candidate."""

    window: Scores  # with terms borrowed from the neighbours
    distinct: Scores  # counting less what the whole session says
    passage: Scores
    phrases: Scores
    coverage: Scores  # the share of the query's weight that the turn holds
    held: Ints  # how many of its terms


class Uses(NamedTuple):
    """Where the query's terms stand in some turns."""

    lengths: Ints  # of each turn
    rows: Ints  # for each use: which turn,
    places: Ints  # where in it,
    terms: Ints  # and which term


class Keywords:
    """One query's terms in one dataset."""

    def __init__(
        self, db: sqlite3.Connection, catalog: Catalog, query: list[str], dataset: str
    ) -> None:
        self._catalog = catalog
        members = catalog.dataset == catalog.number(dataset)
        self._sessions = catalog.session_dataset == catalog.number(dataset)
        self.size = int(np.count_nonzero(members))
        length = float(catalog.session_length[self._sessions].sum())
        self._mean_length = max(1.0, length / self.size)

        sequence = codes(query, dataset)
        uses = Counter(sequence)
        chosen = sorted(code for code, _ in uses.most_common(MAX_TERMS))
        self.codes = np.array(chosen, np.uint32)
        self._sieve = np.zeros(SIEVE_SIZE, np.bool_)
        self._sieve[self.codes & (SIEVE_SIZE - 1)] = True
        pairs_asked = {
            (chosen.index(first), chosen.index(second))
            for first, second in pairwise(sequence)
            if first != second and first in chosen and second in chosen
        }

        share = max(MAX_POSTINGS // len(chosen), MIN_POSTINGS_A_TERM)
        lists, frequency, whole = [], [], []
        for listed in index.postings(db, chosen, share):
            turns = np.sort(np.fromstring(listed, np.int64, sep=","))
            whole.append(len(turns) < share)
            # A list that was cut short is taken to be as dense among the earlier turns.
            seen = self.size if whole[-1] else int(np.count_nonzero(members[turns[0] :])) or 1
            turns = turns[turns < len(members)]
            lists.append(turns[members[turns]])
            frequency.append(len(lists[-1]) * self.size / seen)
        self._whole = np.array(whole)
        self.frequency = np.array(frequency)
        self._turns = np.concatenate(lists)
        self._terms = np.repeat(np.arange(len(chosen)), [len(turns) for turns in lists])
        repeats = np.array([uses[code] for code in chosen])
        self._emphasis = repeats * (QUERY_SATURATION + 1) / (repeats + QUERY_SATURATION)
        self.weights = self._emphasis * rarity(self.frequency, self.size + UNSEEN_TURNS)
        self.pair_weights = np.zeros((len(chosen), len(chosen)))
        for first, second in pairs_asked:
            self.pair_weights[first, second] = min(self.weights[first], self.weights[second])
        if pairs := codes(filter(IS_UNSPACED.match, query), dataset):
            # A pair of characters that no turn holds most likely straddles two words.
            self.weights[np.isin(self.codes, pairs) & (self.frequency == 0)] /= 3
        self._session_keys, self._session_counts = np.unique(
            self._terms * len(self._sessions) + catalog.session[self._turns], return_counts=True
        )

    def known_share(self) -> float:
        """The share of the query's weight in terms that some turn holds."""
        return float(self.weights[self.frequency > 0].sum() / self.weights.sum())

    def find(self, text: NDArray[np.uint32]) -> tuple[Ints, Ints]:
        """Where the query's terms stand among these codes, and which term each is."""
        likely = np.flatnonzero(self._sieve.take(text & (SIEVE_SIZE - 1)))
        slots = np.searchsorted(self.codes, text[likely]).clip(max=len(self.codes) - 1)
        is_term = self.codes[slots] == text[likely]
        return likely[is_term], slots[is_term]

    def rough(self) -> tuple[Ints, Scores]:
        """The turns known to hold a term, with repeats, scored as if each held it once."""
        turns = self._turns
        weights = np.where(self._whole, self.weights, self.weights / 2)
        # A long turn may be a short answer among much else: its best passage will tell.
        length = np.minimum(self._catalog.length[turns] / self._mean_length, 1.5)
        sums = np.zeros(len(self._catalog.length), np.float32)
        np.add.at(sums, turns, weights.astype(np.float32)[self._terms])
        return turns, sums[turns] * saturate(np.ones(1), length)

    def sessions(self) -> Scores:
        """BM25 of each whole session, by seq, counting a term once for each turn that holds it."""
        terms, sessions = np.divmod(self._session_keys, len(self._sessions))
        count = int(np.count_nonzero(self._sessions))
        weights = self._emphasis * self._whole
        weights *= rarity(np.bincount(terms, minlength=len(weights)).astype(float), count)
        length = self._catalog.session_length[sessions] / (self._mean_length * self.size / count)
        scores = weights[terms] * saturate(self._session_counts, length.astype(float))
        return np.bincount(sessions, scores, len(self._sessions)).astype(float)

    def best_coverage(self, packed: list[bytes]) -> float:
        """The largest share of the query's weight that one passage of these turns holds."""
        counts, _ = self._by_passage(self._uses_in(packed))
        return float(np.einsum("ij,j->i", counts > 0, self.weights).max() / self.weights.sum())

    def _uses_in(self, packed: list[bytes]) -> Uses:
        lengths = np.array([len(turn) // 4 for turn in packed])
        starts = np.cumsum(lengths) - lengths
        places, terms = self.find(np.frombuffer(b"".join(packed), "<u4"))
        rows = np.searchsorted(starts, places, side="right") - 1
        return Uses(lengths, rows, places - starts[rows], terms)

    def _by_passage(self, uses: Uses) -> tuple[Ints, Ints]:
        """How often each passage holds each term, and each turn's first passage."""
        # Passages overlap by half, so that no cut parts words that stand together.
        half = PASSAGE_TERMS // 2
        sizes = uses.lengths // half + 2
        firsts = np.cumsum(sizes) - sizes
        rows = firsts[uses.rows] + uses.places // half
        halves = table(rows, uses.terms, sizes.sum(), len(self.codes))
        return halves[:-1] + halves[1:], firsts

    def match(self, turns: Ints, packed: list[bytes]) -> Matches:
        """Exact scores, from the candidates' own terms."""
        width = len(self.codes)
        lengths, rows, places, terms = found = self._uses_in(packed)
        counts = table(rows, terms, len(turns), width)
        length = (lengths / self._mean_length)[:, None]
        around = self._held_by(self._catalog.previous[turns])
        around += self._held_by(self._catalog.following[turns])
        window = saturate(counts + NEIGHBOUR_SHARE * around, length) * self.weights

        by_passage, firsts = self._by_passage(found)
        passages = saturate(by_passage, np.ones(1)) * self.weights

        next_to = (np.diff(places) == 1) & (np.diff(rows) == 0)
        # Asked for no counts, `unique` would import numpy.ma, which stays in memory.
        pairs, _ = np.unique(
            (rows[:-1] * width**2 + terms[:-1] * width + terms[1:])[next_to], return_counts=True
        )
        pair_rows, pairs = np.divmod(pairs, width**2)

        uses = self._session_uses(turns)
        return Matches(
            window=window.sum(axis=1),
            distinct=(window / np.sqrt(np.maximum(uses, 1))).sum(axis=1),
            passage=np.maximum.reduceat(passages.sum(axis=1), firsts),
            phrases=np.bincount(pair_rows, self.pair_weights.ravel()[pairs], len(turns)).astype(
                float
            ),
            coverage=((counts > 0) * self.weights).sum(axis=1) / self.weights.sum(),
            held=np.count_nonzero(counts, axis=1),
        )

    def _held_by(self, turns: NDArray[np.int32]) -> Ints:
        size = len(self._catalog.dataset)
        wanted = turns[:, None] + np.arange(len(self.codes)) * size
        return look_up(self._terms * size + self._turns, np.ones_like(self._turns), wanted)

    def _session_uses(self, turns: Ints) -> Scores:
        """For each turn and term, how many turns of its session hold the term."""
        sessions = self._catalog.session[turns][:, None]
        wanted = sessions + np.arange(len(self.codes)) * len(self._sessions)
        counted = look_up(self._session_keys, self._session_counts, wanted)
        expected = self._catalog.session_turns[sessions] * self.frequency / self.size
        return np.where(self._whole, counted, expected)


def rarity(frequency: Scores, total: int) -> Scores:
    return np.log1p((np.maximum(total - frequency, 0) + 0.5) / (frequency + 0.5))


def saturate(counts: Ints | Scores, relative_length: Scores) -> Scores:
    damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length)
    return counts * (SATURATION + 1) / (counts + damping)


def table(rows: Ints, columns: Ints, height: int, width: int) -> Ints:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def look_up(keys: Ints, values: Ints, wanted: Ints) -> Ints:
    """The values under sorted keys, and 0 for a key that is absent."""
    if not len(keys):
        return np.zeros_like(wanted)
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], 0)
