"""Removes what is no longer needed, a short batch at a time."""

from sqlite3 import Connection, Row

BATCH = 500
STEPS = 50


def drop_event_ids(db: Connection, before: float) -> bool:
    """Return whether there may be more."""
    query = "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE time < ? LIMIT ?)"
    return db.execute(query, (before, BATCH)).rowcount == BATCH


def drop_injections(db: Connection, before: float) -> bool:
    """The record of what old sessions were handed. Return whether there may be more."""
    query = (
        "DELETE FROM injections WHERE seq IN (SELECT seq FROM injections WHERE time < ? LIMIT ?)"
    )
    return db.execute(query, (before, STEPS)).rowcount == STEPS


def outputs_after(db: Connection, after: int) -> list[Row]:
    query = "SELECT seq, output, time FROM steps WHERE seq > ? ORDER BY seq LIMIT ?"
    return db.execute(query, (after, STEPS)).fetchall()


def replace_outputs(db: Connection, outputs: dict[int, str]) -> None:
    db.executemany("UPDATE steps SET output = ?2 WHERE seq = ?1", outputs.items())
