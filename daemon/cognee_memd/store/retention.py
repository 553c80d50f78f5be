"""Removes what is no longer needed, a short batch at a time."""

from sqlite3 import Connection

BATCH = 500


def drop_event_ids(db: Connection, before: float) -> bool:
    """Return whether there may be more."""
    query = "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE time < ? LIMIT ?)"
    return db.execute(query, (before, BATCH)).rowcount == BATCH
