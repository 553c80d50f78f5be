"""The turns' outlines, the episodes that they are in, and the clues that find them."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection

import msgspec

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.derivation import LOOK_BACK_TURNS, MAX_PAUSE_SECONDS, Derived, Recent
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


def recent(db: Connection, turn: Turn, unsaved: Mapping[int, Derived]) -> list[Recent]:
    """Later turns are left out, so that a turn is judged again as it was judged when new.

    `unsaved` holds what the same batch has derived so far, by turn. It counts as stored.
    """
    batch = msgspec.json.encode(list(unsaved)).decode()
    earlier = db.execute(
        "SELECT seq, episode FROM turns AS t LEFT JOIN outlines ON turn = t.seq WHERE session = ?1"
        " AND time BETWEEN ?2 - ?4 AND ?2 AND (time, seq) < (?2, ?3)"
        " AND (episode NOT NULL OR seq IN (SELECT value FROM json_each(?6)))"
        " ORDER BY time DESC, seq DESC LIMIT ?5",
        (turn.session_seq, turn.time, turn.seq, MAX_PAUSE_SECONDS, LOOK_BACK_TURNS, batch),
    ).fetchall()
    keys = dict.fromkeys(unsaved[seq].episode if seq in unsaved else key for seq, key in earlier)
    return [Recent(key, members(db, key, turn, unsaved)) for key in keys]


def members(
    db: Connection, episode: int, before: Turn, unsaved: Mapping[int, Derived]
) -> list[Outline]:
    joined = [seq for seq, derived in unsaved.items() if derived.episode == episode]
    rows = db.execute(
        "SELECT seq, outline FROM (SELECT turn, outline FROM outlines WHERE episode = ?"
        "  UNION ALL SELECT value, NULL FROM json_each(?))"
        " CROSS JOIN turns ON seq = turn WHERE (time, seq) < (?, ?) ORDER BY time, seq",
        (episode, msgspec.json.encode(joined).decode(), before.time, before.seq),
    )
    return [
        decode(text) if text else unsaved[seq].outline
        for seq, text in rows
        if not (text and seq in unsaved)
    ]
