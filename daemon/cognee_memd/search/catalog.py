"""What ranking keeps in memory about every turn: about 90 bytes each, in arrays indexed by seq."""

import sqlite3
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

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

    def holds(self, dataset: str) -> bool:
        return bool(np.any(self.dataset == self.number(dataset)))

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
