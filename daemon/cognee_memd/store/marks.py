"""Reads the user's marks: a turn's own, its episode's, and those of what it retold."""

from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from cognee_memd.domain.marks import Marks
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.marks import joined

MAX_DISPUTE_CHARS = 400


def fill(db: Connection, turn: Turn) -> None:
    """Give a loaded turn what other rows say of it."""
    turn.dispute, turn.disputed_by = dispute_of(db, turn.id, turn.dataset)
    rows = db.execute(
        "SELECT memory, sentences, (SELECT seq FROM turns WHERE id = memory AND dataset = ?)"
        " FROM retellings WHERE turn = ?",
        (turn.dataset, turn.seq),
    ).fetchall()
    turn.retold = {id: msgspec.json.decode(sentences) for id, sentences, _ in rows}
    for id, _, seq in rows:
        if seq and (marks := of_episode(db, seq)).casts_doubt:
            turn.followed = replace(marks, pinned=False, source=id)


def dispute_of(db: Connection, id: str, dataset: str) -> tuple[str, str]:
    """The user's latest words against a memory, and the id of their turn."""
    row = db.execute(
        "SELECT substr(prompt, 1, ?), id FROM disputes CROSS JOIN turns ON seq = turn"
        " WHERE memory = ? AND dataset = ? AND verdict != 'dismissed' AND NOT taken_back"
        " ORDER BY time DESC LIMIT 1",
        (MAX_DISPUTE_CHARS, id, dataset),
    ).fetchone()
    return (row[0], row[1]) if row else ("", "")


def episode_turns(db: Connection, turn: int) -> list[int]:
    """The turns of this turn's episode, oldest first. One that is not derived yet is alone."""
    query = (
        "SELECT turn FROM outlines CROSS JOIN turns ON seq = turn"
        " WHERE episode = (SELECT episode FROM outlines WHERE turn = ?) ORDER BY time, seq"
    )
    return [seq for (seq,) in db.execute(query, (turn,))] or [turn]


def of_episode(db: Connection, turn: int) -> Marks:
    """Those made on the turn's episode itself."""
    query = (
        "SELECT id, dataset, pinned, replaced, replaced_by, correction, corrected"
        " FROM turns WHERE seq = ?"
    )
    return joined(
        [
            Marks(bool(pinned), bool(retired), by, text, when, *dispute_of(db, id, dataset))
            for seq in episode_turns(db, turn)
            for id, dataset, pinned, retired, by, text, when in db.execute(query, (seq,))
        ]
    )
