"""The embeddings of turns and lessons, and those that wait for them."""

import json
import math
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from cognee_memd.domain.events import Passage
from cognee_memd.domain.lessons import Lesson
from cognee_memd.episodes import derivation
from cognee_memd.episodes.derivation import Source
from cognee_memd.store import index, lessons, turns

# Written as two ranges because `!=` cannot use the index.
NOT_BY_MODEL = "(model < :model OR model > :model)"
WAITING_LESSONS = (
    "FROM lessons WHERE latest"
    " AND NOT EXISTS (SELECT 1 FROM lesson_vectors WHERE lesson = seq AND model = :model)"
)
LESSONS_EMBEDDED = ("INSERT ON lesson_vectors", "DELETE ON lessons")


class Waiting(NamedTuple):
    change: int
    source: Source
    passages: list[Passage] | None  # if those that are stored are up to date


class Embedding(NamedTuple):
    vectors: bytes
    signs: bytes
    passages: bytes = b""
    digest: bytes = b""  # of the text that was embedded


def count_waiting(db: sqlite3.Connection, model: str) -> int:
    """With the lessons, and the turns that have yet to be indexed."""
    query = (
        f"SELECT (SELECT count(*) FROM indexed_turns WHERE {NOT_BY_MODEL})"
        " + (SELECT count(*) FROM indexed_turns WHERE outdated AND +model = :model)"
        " + (SELECT count(*) FROM derivations AS d WHERE urgency > 0"
        "  AND NOT EXISTS (SELECT 1 FROM indexed_turns WHERE turn = d.turn))"
        f" + (SELECT count(*) {WAITING_LESSONS})"
    )
    return int(db.execute(query, {"model": model}).fetchone()[0])


def waiting(
    db: sqlite3.Connection,
    model: str,
    limit: int,
    skip: Sequence[int] = (),
    since: float = -math.inf,
) -> list[Waiting]:
    """The newest turns that have no vectors or, failing those, outdated ones or another model's."""
    query = (
        "SELECT change, turn FROM indexed_turns WHERE time >= :since"
        " AND change NOT IN (SELECT value FROM json_each(:skip)) AND {} LIMIT :limit"
    )
    values = {"model": model, "limit": limit, "skip": json.dumps(skip), "since": since}
    rows = (
        db.execute(query.format("model = '' ORDER BY time DESC"), values).fetchall()
        or db.execute(query.format("outdated ORDER BY time DESC"), values).fetchall()
        or db.execute(query.format(NOT_BY_MODEL), values).fetchall()
    )
    return [
        Waiting(change, source, current_passages(db, turn))
        for change, turn in rows
        if (source := turns.source(db, turn))
    ]


def current_passages(db: sqlite3.Connection, turn: int) -> list[Passage] | None:
    row = db.execute(
        "SELECT passages FROM turn_passages JOIN derivations USING (turn)"
        " WHERE turn = ? AND urgency = 0 AND version = ?",
        (turn, derivation.VERSION),
    ).fetchone()
    return index.decode_passages(row["passages"]) if row else None


def more_wait_than(db: sqlite3.Connection, count: int, model: str) -> bool:
    query = (
        f"SELECT 1 FROM indexed_turns WHERE {NOT_BY_MODEL} UNION ALL"
        " SELECT 1 FROM indexed_turns WHERE outdated AND +model = :model LIMIT 1 OFFSET :count"
    )
    return db.execute(query, {"model": model, "count": count}).fetchone() is not None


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


def waiting_lessons(db: sqlite3.Connection, model: str, limit: int) -> dict[int, Lesson]:
    query = f"SELECT seq, body {WAITING_LESSONS} ORDER BY seq DESC LIMIT :limit"
    rows = db.execute(query, {"model": model, "limit": limit})
    return {seq: lessons.decode(body) for seq, body in rows}


def save_lessons(db: sqlite3.Connection, model: str, embedded: dict[int, bytes]) -> None:
    query = "REPLACE INTO lesson_vectors SELECT seq, ?, ? FROM lessons WHERE seq = ?"
    db.executemany(query, [(model, packed, seq) for seq, packed in embedded.items()])


def of_lessons(
    db: sqlite3.Connection, model: str, dataset: str, ids: list[str]
) -> dict[str, bytes]:
    rows = db.execute(
        "SELECT l.id, vectors FROM json_each(?) CROSS JOIN lessons AS l ON l.id = value"
        " JOIN lesson_vectors ON lesson = seq WHERE dataset = ? AND latest AND model = ?",
        (json.dumps(ids), dataset, model),
    )
    return dict(rows)
