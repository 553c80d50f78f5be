"""What the user asked us to remember. A note is a turn, in a session of its own."""

from sqlite3 import Connection

from cognee_memd.domain.records import Origin
from cognee_memd.domain.rules import RuleMark
from cognee_memd.store import sessions, statements, turns

HOST = "remember"


def add(
    db: Connection, id: str, text: str, origin: Origin, time: float, rule: RuleMark | None = None
) -> int:
    """Return the note's session. Alone in it, a note is never ranked by an unrelated neighbour."""
    session = sessions.find_or_add(db, f"note-{id}", origin, time, live=False)
    if turn := turns.add(db, id, session.seq, time, origin.project.branch, text, kind="note"):
        turns.close(db, session.seq, turn)
        statements.mark(db, [(turn, rule)] if rule else [])
    return session.seq
