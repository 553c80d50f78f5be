"""Removes what is no longer needed, a short batch at a time."""

from sqlite3 import Connection

from cognee_memd.text.error_lines import gist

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


def shorten_outputs(db: Connection, before: float, after: int) -> int:
    """Cut old tool output down to what episodes are made from. Return where to go on, or 0."""
    rows = db.execute(
        "SELECT seq, output, time FROM steps WHERE seq > ? ORDER BY seq LIMIT ?", (after, STEPS)
    ).fetchall()
    for seq, output, time in rows:
        if output and time < before and (kept := gist(output)) != output:
            db.execute("UPDATE steps SET output = ? WHERE seq = ?", (kept, seq))
    return rows[-1]["seq"] if rows else 0
