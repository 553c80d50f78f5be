"""The queue of syncs, and their history."""

from sqlite3 import Connection
from typing import Literal

from msgspec import Struct

from cognee_memd.store import reader

Trigger = Literal["final", "auto", "manual"]
QUEUED = ("INSERT ON syncs", "UPDATE OF requests ON syncs WHEN new.requests > old.requests")


class Sync(Struct):
    seq: int
    session: int
    session_name: str
    server: str
    trigger: Trigger
    requests: int
    queued: float
    attempts: int
    error: str
    finished: float | None


def select(db: Connection, condition: str, *values: object) -> list[Sync]:
    rows = db.execute(
        "SELECT y.seq, y.session, s.name, s.server, y.trigger, y.requests, y.queued, y.attempts,"
        f" y.error, y.finished FROM syncs AS y JOIN sessions AS s ON s.seq = y.session {condition}",
        values,
    )
    return [Sync(*row) for row in rows]


def due(db: Connection) -> list[Sync]:
    return select(db, "WHERE y.requests > 0 ORDER BY y.seq")


def last_finished(db: Connection) -> Sync | None:
    return next(iter(select(db, "WHERE finished NOT NULL ORDER BY finished DESC LIMIT 1")), None)


def last_final(db: Connection, session: int) -> Sync | None:
    condition = "WHERE y.session = ? AND marker NOT NULL ORDER BY marker DESC LIMIT 1"
    return next(iter(select(db, condition, session)), None)


def queue(
    db: Connection, session: int, trigger: Trigger, time: float, marker: int | None = None
) -> int:
    db.execute(
        "UPDATE sessions SET entries_at_sync = entries,"
        " last_auto_sync = iif(? = 'auto', ?, last_auto_sync) WHERE seq = ?",
        (trigger, time, session),
    )
    db.execute(
        "INSERT INTO syncs (session, trigger, marker, queued) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (session, marker) DO UPDATE SET requests = requests + 1",
        (session, trigger, marker, time),
    )
    reader.make_due(db, session)
    query = "SELECT max(seq) FROM syncs WHERE session = ? AND marker IS ?"
    return int(db.execute(query, (session, marker)).fetchone()[0])


def finish(db: Connection, done: list[Sync], time: float) -> None:
    db.executemany(
        "UPDATE syncs SET requests = requests - ?, finished = ?, error = '' WHERE seq = ?",
        [(sync.requests, time, sync.seq) for sync in done],
    )


def fail(db: Connection, failed: list[Sync], error: str) -> None:
    db.executemany(
        "UPDATE syncs SET attempts = attempts + 1, error = ? WHERE seq = ?",
        [(error, sync.seq) for sync in failed],
    )


def completed(db: Connection) -> dict[str, int]:
    rows = db.execute("SELECT trigger, count(*) FROM syncs WHERE finished NOT NULL GROUP BY 1")
    return {"final": 0, "auto": 0, "manual": 0} | dict(rows.fetchall())
