"""Which turns restate which memories, and which of those memories the user objected to."""

import struct
from collections.abc import Sequence
from sqlite3 import Connection

import msgspec

from cognee_memd.domain.marks import Dispute
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.retellings import Retold, Sentence, sentences_of
from cognee_memd.store import index, marks
from cognee_memd.store.injections import IS_MEMORY

MAX_HEARD = 16


def said_in(db: Connection, seqs: Sequence[int]) -> dict[int, list[Sentence]]:
    return {
        seq: sentences_of(found.passages, struct.unpack(f"<{len(found.codes) // 4}I", found.codes))
        for seq, found in index.load_passages(db, seqs, "").items()
    }


def heard_by(db: Connection, turn: Turn, ended: float) -> dict[str, list[Sentence]]:
    """The memories that it credits, and the latest that its chat was handed. By id.

    Of what those had retold in their turn, only the oldest count. Otherwise each telling of a
    much repeated answer would be tied to all the earlier ones.
    """
    rows = db.execute(
        f"""WITH handed AS (
            SELECT m.turn AS seq FROM injections AS i CROSS JOIN injected AS m ON injection = i.seq
            WHERE i.session = :session AND (i.turn = :turn OR i.time <= :ended) AND m.turn NOT NULL
            AND {IS_MEMORY} ORDER BY i.seq DESC, position LIMIT :most
        ), sources AS (
            SELECT DISTINCT t.seq FROM retellings CROSS JOIN turns AS t
            ON t.id = memory AND t.dataset = :dataset WHERE turn IN handed
            ORDER BY t.time, t.seq LIMIT :most
        )
        SELECT seq, id FROM turns WHERE seq != :turn AND seq IN (
            SELECT seq FROM handed UNION SELECT seq FROM sources
            UNION SELECT turn FROM outlines WHERE episode IN (
                SELECT episode FROM outlines WHERE turn IN handed)
            UNION SELECT t.seq FROM retellings CROSS JOIN turns AS t
            ON t.id = memory AND t.dataset = :dataset WHERE turn = :turn
        ) AND time < :time""",
        {
            "session": turn.session_seq,
            "turn": turn.seq,
            "dataset": turn.dataset,
            "time": turn.time,
            "ended": ended,
            "most": MAX_HEARD,
        },
    )
    ids: dict[int, str] = dict(rows)
    return {ids[seq]: said for seq, said in said_in(db, list(ids)).items()}


def retelling_before(db: Connection, turn: Turn) -> list[int]:
    """The chat's turn before this one, if it retold a memory."""
    rows = db.execute(
        "SELECT DISTINCT turn FROM retellings WHERE turn = (SELECT seq FROM turns WHERE session = ?"
        " AND (time, seq) < (?, ?) ORDER BY time DESC, seq DESC LIMIT 1)",
        (turn.session_seq, turn.time, turn.seq),
    )
    return [seq for (seq,) in rows]


def save(db: Connection, turn: int, retold: Retold) -> bool:
    """Return whether any is new. None is taken away: what a chat was handed is soon pruned."""
    saved = db.executemany(
        "INSERT INTO retellings SELECT seq, ?2, ?3 FROM turns WHERE seq = ?1 AND id != ?2"
        " ON CONFLICT (turn, memory) DO UPDATE SET sentences = ?3"
        " WHERE ?3 NOT IN ('[]', sentences)",
        [(turn, id, msgspec.json.encode(texts).decode()) for id, texts in retold.items()],
    )
    return saved.rowcount > 0


def save_dispute(db: Connection, turn: int, memory: str, time: float) -> None:
    """A turn objects once, so that deriving it again never overrules the user's verdict."""
    if not disputes_in(db, turn):
        add_disputes(db, turn, [Dispute(memory)])
        query = (
            "SELECT seq FROM turns WHERE id = ?"
            " AND dataset = (SELECT dataset FROM turns WHERE seq = ?)"
        )
        for (disputed,) in db.execute(query, (memory, turn)).fetchall():
            marks.publish(db, disputed, time)


def add_disputes(db: Connection, turn: int, disputes: Sequence[Dispute]) -> bool:
    added = db.executemany(
        "INSERT INTO disputes VALUES (?1, ?2, ?3) ON CONFLICT (turn, memory)"
        " DO UPDATE SET verdict = ?3 WHERE verdict = 'open' AND ?3 != 'open'",
        [(turn, dispute.memory, dispute.verdict) for dispute in disputes],
    )
    return added.rowcount > 0


def disputes_in(db: Connection, turn: int) -> list[Dispute]:
    query = "SELECT memory, verdict FROM disputes WHERE turn = ?"
    return [Dispute(*row) for row in db.execute(query, (turn,))]
