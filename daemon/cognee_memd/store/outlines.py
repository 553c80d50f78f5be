"""The turns' outlines, the episodes that they are in, and the clues that find them."""

from collections.abc import Iterable
from sqlite3 import Connection

import msgspec

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.derivation import LOOK_BACK_TURNS, MAX_PAUSE_SECONDS, Recent
from cognee_memd.episodes.outlines import Outline

decode = msgspec.json.Decoder(Outline).decode


def save(db: Connection, turn: int, episode: int, outline: Outline) -> bool:
    """Return whether it differs from what was there."""
    saved = db.execute(
        "INSERT INTO outlines VALUES (?1, ?2, ?3) ON CONFLICT (turn) DO UPDATE"
        " SET episode = ?2, outline = ?3 WHERE (episode, outline) != (?2, ?3)",
        (turn, episode, msgspec.json.encode(outline).decode()),
    )
    return saved.rowcount > 0


def save_blank(db: Connection, turn: int, time: float) -> None:
    """Recall hands over only turns that have an outline. One that is there already stays."""
    blank = msgspec.json.encode(Outline(ended=time)).decode()
    db.execute("INSERT OR IGNORE INTO outlines VALUES (?1, ?1, ?2)", (turn, blank))


def save_clues(db: Connection, turn: int, time: float, keys: Iterable[int]) -> None:
    db.execute("DELETE FROM clues WHERE turn = ?", (turn,))
    db.executemany("INSERT INTO clues VALUES (?, ?, ?)", [(key, time, turn) for key in keys])


def recent(db: Connection, turn: Turn) -> list[Recent]:
    """Later turns are left out, so that a turn is judged again as it was judged when new."""
    keys = db.execute(
        "SELECT episode FROM turns AS t CROSS JOIN outlines ON turn = t.seq WHERE session = ?1"
        " AND time BETWEEN ?2 - ?4 AND ?2 AND (time, seq) < (?2, ?3)"
        " ORDER BY time DESC, seq DESC LIMIT ?5",
        (turn.session_seq, turn.time, turn.seq, MAX_PAUSE_SECONDS, LOOK_BACK_TURNS),
    ).fetchall()
    members = (
        "SELECT outline FROM outlines CROSS JOIN turns AS t ON t.seq = turn"
        " WHERE episode = ? AND (time, seq) < (?, ?) ORDER BY time, seq"
    )
    return [
        Recent(key, [decode(text) for (text,) in db.execute(members, (key, turn.time, turn.seq))])
        for key in dict.fromkeys(key for (key,) in keys)
    ]
