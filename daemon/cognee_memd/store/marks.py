"""Reads the user's marks on an episode and on what it retold, and passes them to a server."""

from collections.abc import Sequence
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from cognee_memd.domain.marks import Marks, joined
from cognee_memd.domain.turns import Turn
from cognee_memd.store import outbox, syncs

MAX_DISPUTE_CHARS = 400


def fill(db: Connection, turn: Turn) -> None:
    """Give a loaded turn what other rows say of it."""
    turn.dispute, turn.disputed_by = dispute_of(db, turn.id, turn.dataset)
    if turn.correction:
        query = "SELECT 1 FROM turns WHERE seq = ? AND corrected_by_agent"
        turn.corrected_by_agent = db.execute(query, (turn.seq,)).fetchone() is not None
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
        " WHERE memory = ? AND dataset = ? AND verdict IN ('open', 'upheld') AND NOT taken_back"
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
        "SELECT id, dataset, pinned, replaced, replaced_by, correction, corrected,"
        " corrected_by_agent"
        " FROM turns WHERE seq = ?"
    )
    return joined(
        [
            Marks(
                bool(pinned),
                bool(retired),
                by,
                text,
                when,
                *dispute_of(db, id, dataset),
                corrected_by_agent=bool(agents),
            )
            for seq in episode_turns(db, turn)
            for id, dataset, pinned, retired, by, text, when, agents in db.execute(query, (seq,))
        ]
    )


def retellers(db: Connection, turns: Sequence[int]) -> list[int]:
    """The turns that are known to restate one of these."""
    rows = db.execute(
        "SELECT DISTINCT copy.seq FROM json_each(?) CROSS JOIN turns AS t ON t.seq = value"
        " CROSS JOIN retellings AS r ON r.memory = t.id"
        " CROSS JOIN turns AS copy ON copy.seq = r.turn AND copy.dataset = t.dataset",
        (msgspec.json.encode(turns).decode(),),
    )
    return [seq for (seq,) in rows]


def publish(db: Connection, turn: int, time: float) -> None:
    """Send again each turn that a mark on this one bears on. Their chats may be long over."""
    episode = episode_turns(db, turn)
    to_sync = set()
    for seq in dict.fromkeys([*episode, *retellers(db, episode)]):
        session, server, closed = db.execute(
            "SELECT s.seq, s.server, closed FROM turns AS t JOIN sessions AS s ON s.seq = t.session"
            " WHERE t.seq = ?",
            (seq,),
        ).fetchone()
        db.execute("UPDATE turns SET revised = max(?, revised + 1) WHERE seq = ?", (int(time), seq))
        if not closed:
            continue
        uploaded = outbox.was_uploaded(db, session, seq)
        db.execute("INSERT INTO entries (session, turn) VALUES (?, ?)", (session, seq))
        if server:
            to_sync.add(session)
        elif uploaded:
            outbox.admit_newest(db, session)
    for session in to_sync:
        syncs.queue(db, session, "manual", time)
