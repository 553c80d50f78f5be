"""Outlines a turn as it closes, and puts it in an episode."""

import hashlib
from sqlite3 import Connection, Row

import msgspec

from cognee_memd.domain.events import Step
from cognee_memd.episodes.outlines import Outline, outline_of
from cognee_memd.episodes.tracing import continues

LOOK_BACK_TURNS = 4
MAX_PAUSE_SECONDS = 24 * 3600
MAX_STEPS = 300  # the last ones of a longer turn

decode = msgspec.json.Decoder(Outline).decode


def clue(kind: str, dataset: str, project: str = "", value: str = "") -> int:
    name = "\0".join((kind, dataset, project, value)).encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), signed=True)


def note_turn(db: Connection, turn: int) -> None:
    row = turn_row(db, turn)
    outline = outline_turn(db, row)
    db.execute(
        "INSERT OR REPLACE INTO outlines VALUES (?, ?, ?)",
        (turn, episode_for(db, row, outline), msgspec.json.encode(outline).decode()),
    )
    scope = row["dataset"], row["project"]
    keys = {clue("file", *scope, path) for path in outline.files}
    # An error is worth knowing in any project.
    keys |= {clue("error", scope[0], "", m.signature) for m in outline.moves if m.signature}
    if outline.decision:
        keys |= {clue("decision", *scope), *(clue("subject", *scope, t) for t in outline.subject)}
    db.execute("DELETE FROM clues WHERE turn = ?", (turn,))
    db.executemany("INSERT INTO clues VALUES (?, ?, ?)", [(k, row["time"], turn) for k in keys])


def turn_row(db: Connection, turn: int) -> Row:
    row: Row = db.execute(
        "SELECT t.seq, t.session, t.dataset, t.time, prompt, answer, project, kind"
        " FROM turns AS t JOIN sessions AS s ON s.seq = t.session WHERE t.seq = ?",
        (turn,),
    ).fetchone()
    return row


def outline_turn(db: Connection, turn: Row) -> Outline:
    rows = db.execute(
        "SELECT time, tool, action, input, output, ok, files FROM steps"
        " WHERE turn = ? AND action NOT IN ('read', 'search') ORDER BY time DESC, seq DESC LIMIT ?",
        (turn["seq"], MAX_STEPS),
    ).fetchall()
    steps = [
        Step(tool=tool, action=action, input=input, output=output, ok=bool(ok), files=paths(files))
        for _, tool, action, input, output, ok, files in reversed(rows)
    ]
    outline = outline_of(
        turn["prompt"], turn["answer"], steps, turn["kind"] in ("note", "decision")
    )
    outline.ended = rows[0]["time"] if rows else turn["time"]
    return outline


def paths(files: str) -> list[str]:
    return msgspec.json.decode(files, type=list[str])


def episode_for(db: Connection, turn: Row, outline: Outline) -> int:
    seq: int = turn["seq"]
    if turn["kind"] != "chat":
        return seq
    recent = db.execute(
        "SELECT episode FROM turns AS t CROSS JOIN outlines ON turn = t.seq WHERE session = ?1"
        " AND time BETWEEN ?2 - ?4 AND ?2 AND (time, seq) < (?2, ?3)"
        " ORDER BY time DESC, seq DESC LIMIT ?5",
        (turn["session"], turn["time"], seq, MAX_PAUSE_SECONDS, LOOK_BACK_TURNS),
    )
    episodes: list[int] = list(dict.fromkeys(episode for (episode,) in recent))
    for episode in episodes:
        query = "SELECT outline FROM outlines WHERE episode = ? AND turn != ? ORDER BY turn"
        earlier = [decode(text) for (text,) in db.execute(query, (episode, seq))]
        if continues(earlier, outline, adjacent=episode == episodes[0]):
            return episode
    return seq
