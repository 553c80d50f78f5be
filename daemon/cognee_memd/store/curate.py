"""The user's marks on a turn. The record itself is never rewritten."""

from sqlite3 import Connection

from cognee_memd.store import outbox, syncs, turns


def pin(db: Connection, turn: int, pinned: bool) -> None:
    db.execute("UPDATE turns SET pinned = ? WHERE seq = ?", (pinned, turn))


def correct(db: Connection, turn: int, text: str, time: float) -> None:
    query = "UPDATE turns SET correction = ?1, corrected = ?3 WHERE seq = ?2 AND correction != ?1"
    if db.execute(query, (text, turn, time)).rowcount:
        publish(db, turn, time)


def mark_replaced(db: Connection, turn: int, replaced: bool, time: float) -> None:
    query = "UPDATE turns SET replaced = ?1 WHERE seq = ?2 AND replaced != ?1"
    if db.execute(query, (replaced, turn)).rowcount:
        publish(db, turn, time)


def publish(db: Connection, seq: int, time: float) -> None:
    """Index the turn again and resend it. Its session may be long over, with no sync to come."""
    (turn,) = turns.load(db, [seq], with_steps=False)
    uploaded = outbox.was_uploaded(db, turn.session_seq, seq)
    turns.close(db, turn.session_seq, seq)
    if turn.server:
        syncs.queue(db, turn.session_seq, "manual", time)
    elif uploaded:
        outbox.admit_newest(db, turn.session_seq)
