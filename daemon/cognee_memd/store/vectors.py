"""The turns' embeddings, and the turns that wait for them."""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from cognee_memd.episodes.derivation import Source
from cognee_memd.store import turns

# Written as two ranges because `!=` cannot use the index.
NOT_BY_MODEL = "(model < :model OR model > :model)"


class Waiting(NamedTuple):
    change: int
    source: Source


class Embedding(NamedTuple):
    vectors: bytes
    signs: bytes
    passages: bytes = b""
    digest: bytes = b""  # of the text that was embedded


def count_waiting(db: sqlite3.Connection, model: str) -> int:
    """With the turns that have yet to be indexed."""
    query = (
        f"SELECT (SELECT count(*) FROM indexed_turns WHERE {NOT_BY_MODEL})"
        " + (SELECT count(*) FROM indexed_turns WHERE outdated AND +model = :model)"
        " + (SELECT count(*) FROM derivations AS d WHERE urgency > 0"
        "  AND NOT EXISTS (SELECT 1 FROM indexed_turns WHERE turn = d.turn))"
    )
    return int(db.execute(query, {"model": model}).fetchone()[0])


def waiting(
    db: sqlite3.Connection, model: str, limit: int, skip: Sequence[int] = ()
) -> list[Waiting]:
    """The newest turns that have no vectors or, failing those, outdated ones or another model's."""
    query = (
        "SELECT change, turn FROM indexed_turns"
        " WHERE change NOT IN (SELECT value FROM json_each(:skip)) AND {} LIMIT :limit"
    )
    values = {"model": model, "limit": limit, "skip": json.dumps(skip)}
    rows = (
        db.execute(query.format("model = '' ORDER BY time DESC"), values).fetchall()
        or db.execute(query.format("outdated ORDER BY time DESC"), values).fetchall()
        or db.execute(query.format(NOT_BY_MODEL), values).fetchall()
    )
    return [Waiting(change, source) for change, turn in rows if (source := turns.source(db, turn))]


def save(db: sqlite3.Connection, model: str, embeddings: dict[int, Embedding]) -> None:
    """Keyed by `change`, so nothing is saved for a turn that has changed or gone meanwhile."""
    for change, embedding in embeddings.items():
        db.execute(
            "REPLACE INTO turn_vectors SELECT turn, ? FROM indexed_turns WHERE change = ?",
            (embedding.vectors, change),
        )
        db.execute(
            "REPLACE INTO passage_vectors SELECT turn, ?, ?, ? FROM indexed_turns WHERE change = ?",
            (embedding.digest, model, embedding.passages, change),
        )
        db.execute(
            """REPLACE INTO indexed_turns (turn, session, previous, time, length, model, signs)
            SELECT turn, session, previous, time, length, ?, ?
            FROM indexed_turns WHERE change = ?""",
            (model, embedding.signs, change),
        )
