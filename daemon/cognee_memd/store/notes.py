"""What the user asked us to remember. A note is a turn, in a session of its own."""

from sqlite3 import Connection

from cognee_memd.domain.records import Origin
from cognee_memd.store import sessions, turns

HOST = "remember"


def add(db: Connection, id: str, text: str, origin: Origin, time: float) -> int:
    """Return the note's session. Alone in it, a note is never ranked by an unrelated neighbour."""
    session = sessions.find_or_add(db, f"note-{id}", origin, time, live=False)
    if turn := turns.add(db, id, session.seq, time, origin.project.branch, text, kind="note"):
        turns.close(db, session.seq, turn)
    return session.seq
