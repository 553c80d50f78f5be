"""The keyword index, the text that it is made from, and each turn's passages."""

import json
import sqlite3
import struct
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from cognee_memd.domain.events import Passage
from cognee_memd.domain.turns import TurnText

# A search reads this for every hit, so it is bounded. Longer text keeps its head and tail.
MAX_PROMPT_CHARS = 8_000
MAX_ANSWER_CHARS = 24_000
MAX_SAYINGS_CHARS = 24_000
MAX_STEPS = 200
MAX_STEP_PART_CHARS = 1_200
MAX_STEPS_CHARS = 12_000
MAX_FILES = 100
PURGE_PAGES = 64


def save_terms(db: sqlite3.Connection, turn: int, found: list[int]) -> None:
    packed = pack(found)
    query = "SELECT 1 FROM turn_terms WHERE turn = ? AND codes = ?"
    if not db.execute(query, (turn, packed)).fetchone():
        remove_terms(db, turn)
        db.execute("INSERT INTO keywords (rowid, tokens) VALUES (?, ?)", (turn, tokens(found)))
        db.execute("INSERT INTO turn_terms VALUES (?, ?)", (turn, packed))
    # The turn before may not be indexed yet, so it is looked for among the closed ones.
    db.execute(
        """REPLACE INTO indexed_turns
        (turn, session, time, length, previous, model, signs, outdated)
        SELECT d.turn, d.session, d.time, ?2, (
            SELECT coalesce(max(turn), 0) FROM derivations INDEXED BY derivations_by_session
            WHERE session = d.session AND turn < ?1
        ), coalesce(model, ''), signs, coalesce(outdated, 0)
        FROM derivations AS d LEFT JOIN indexed_turns USING (turn) WHERE d.turn = ?1""",
        (turn, len(found)),
    )


def outdate_vectors(db: sqlite3.Connection, turn: int) -> None:
    db.execute("UPDATE indexed_turns SET outdated = 1 WHERE turn = ? AND model != ''", (turn,))


def unindex_turn(db: sqlite3.Connection, turn: int) -> None:
    remove_terms(db, turn)
    for table in ("indexed_turns", "turn_vectors"):
        db.execute(f"DELETE FROM {table} WHERE turn = ?", (turn,))
    db.execute("REPLACE INTO keyword_purge VALUES (1, 1)")


def remove_terms(db: sqlite3.Connection, turn: int) -> None:
    for (packed,) in db.execute("SELECT codes FROM turn_terms WHERE turn = ?", (turn,)).fetchall():
        db.execute(
            "INSERT INTO keywords (keywords, rowid, tokens) VALUES ('delete', ?, ?)",
            (turn, tokens(unpack(packed))),
        )
        db.execute("DELETE FROM turn_terms WHERE turn = ?", (turn,))


def purge(db: sqlite3.Connection) -> bool:
    """Do a little of the merge that drops removed turns' tokens. True once none is left.

    FTS5 deletes by writing a marker. Token and marker both go only when all segments are merged.
    """
    row = db.execute("SELECT removed FROM keyword_purge").fetchone()
    if row is None:
        return True
    if merge(db, PURGE_PAGES):  # a merge under way may have passed the tokens, so finish it first
        return False
    if not row["removed"]:
        db.execute("DELETE FROM keyword_purge")
        return True
    # A lone segment is never rewritten. An entry and its marker make sure that there are two.
    db.execute("INSERT INTO keywords (rowid, tokens) VALUES (0, 'x')")
    db.execute("SAVEPOINT flush")
    db.execute("RELEASE flush")
    db.execute("INSERT INTO keywords (keywords, rowid, tokens) VALUES ('delete', 0, 'x')")
    db.execute("SAVEPOINT flush")
    db.execute("RELEASE flush")
    merge(db, -PURGE_PAGES)  # negative: begin to merge every segment into one
    db.execute("UPDATE keyword_purge SET removed = 0")
    return False


def merge(db: sqlite3.Connection, pages: int) -> bool:
    """Whether there was anything to merge, judged as the FTS5 manual says."""
    before = db.total_changes
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes - before >= 2


def tokens(found: Sequence[int]) -> str:
    return " ".join(f"{code:08x}" for code in set(found))


def turn_text(db: sqlite3.Connection, turn: int) -> TurnText:
    said = []
    for row in db.execute("SELECT correction, prompt, answer FROM turns WHERE seq = ?", (turn,)):
        said += ends(row["correction"], MAX_PROMPT_CHARS)
        said += ends(row["prompt"], MAX_PROMPT_CHARS)
        said += ends(sayings_text(db, turn, by_user=True), MAX_PROMPT_CHARS)
        said += ends(row["answer"], MAX_ANSWER_CHARS)
        said += ends(sayings_text(db, turn, by_user=False), MAX_SAYINGS_CHARS)
    steps = db.execute(
        "SELECT seq, files FROM steps WHERE turn = ? ORDER BY ok, action != 'edit', seq LIMIT ?",
        (turn, MAX_STEPS),
    ).fetchall()
    done: list[str] = []
    for step in steps:
        if sum(map(len, done)) >= MAX_STEPS_CHARS:
            break
        row = db.execute("SELECT input, output FROM steps WHERE seq = ?", (step["seq"],)).fetchone()
        done += ends(row["input"], MAX_STEP_PART_CHARS) + ends(row["output"], MAX_STEP_PART_CHARS)
    named = "\n".join(done)
    files = dict.fromkeys(file for step in steps for file in json.loads(step["files"]))
    return TurnText(said, done + [file for file in list(files)[:MAX_FILES] if file not in named])


def sayings_text(db: sqlite3.Connection, turn: int, by_user: bool) -> str:
    query = (
        "SELECT text FROM sayings WHERE turn = ? AND (speaker = 'user') = ?"
        " ORDER BY place, time, seq"
    )
    return "\n\n".join(text for (text,) in db.execute(query, (turn, by_user)))


def ends(text: str, limit: int) -> list[str]:
    if len(text) > limit:
        return [text[: limit // 2], text[-limit // 2 :]]
    return [text] if text else []


def holds_any(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM indexed_turns LIMIT 1").fetchone() is not None


def changes(db: sqlite3.Connection, after: int, model: str, limit: int) -> list[sqlite3.Row]:
    return db.execute(
        """SELECT change, turn, session, previous, time, length, dataset, project,
            CASE model WHEN ? THEN signs END AS signs,
            (SELECT kind = 'chat' FROM turns WHERE seq = turn) AS is_chat
        FROM indexed_turns CROSS JOIN sessions ON sessions.seq = session
        WHERE change > ? ORDER BY change LIMIT ?""",
        (model, after, limit),
    ).fetchall()


def postings(db: sqlite3.Connection, codes: list[int], limit: int) -> list[str]:
    """For each term, the latest turns that hold it, with commas: far quicker than a row each."""
    rows = db.execute(
        """SELECT (SELECT group_concat(rowid) FROM (
            SELECT rowid FROM keywords WHERE keywords MATCH term.value ORDER BY rowid DESC LIMIT ?2
        )) FROM json_each(?1) AS term ORDER BY term.key""",
        (json.dumps([tokens([code]) for code in codes]), limit),
    )
    return [found or "" for (found,) in rows]


def codes_of(db: sqlite3.Connection, turns: Iterable[int]) -> list[bytes]:
    query = "SELECT codes FROM json_each(?) CROSS JOIN turn_terms ON turn = value"
    return [codes for (codes,) in db.execute(query, (json.dumps(sorted(turns)),))]


def candidates(db: sqlite3.Connection, turns: Iterable[int]) -> dict[int, sqlite3.Row]:
    rows = db.execute(
        """SELECT turn, codes, vectors FROM json_each(?) CROSS JOIN turn_terms ON turn = value
        LEFT JOIN turn_vectors USING (turn)""",
        (json.dumps(sorted(turns)),),
    )
    return {row["turn"]: row for row in rows}


def visitors(db: sqlite3.Connection, projects: Iterable[str]) -> list[int]:
    """The turns of other projects' chats that changed a file of one of these."""
    query = "SELECT turn FROM visits WHERE project IN (SELECT value FROM json_each(?))"
    return [turn for (turn,) in db.execute(query, (json.dumps(list(projects)),))]


def pinned(db: sqlite3.Connection, dataset: str) -> set[int]:
    rows = db.execute("SELECT seq FROM turns WHERE pinned AND dataset = ?", (dataset,))
    return {seq for (seq,) in rows}


decode_passages = msgspec.msgpack.Decoder(list[Passage]).decode


class TurnPassages(NamedTuple):
    passages: list[Passage]
    codes: bytes
    vectors: bytes | None = None


def pack(codes: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(codes)}I", *codes)


def unpack(packed: bytes) -> Sequence[int]:
    return struct.unpack(f"<{len(packed) // 4}I", packed)


def save_passages(
    db: Connection, turn: int, digest: bytes, passages: list[Passage], codes: list[int]
) -> None:
    values = turn, digest, msgspec.msgpack.encode(passages), pack(codes)
    db.execute("REPLACE INTO turn_passages VALUES (?, ?, ?, ?)", values)


def load_passages(db: Connection, turns: Sequence[int], model: str) -> dict[int, TurnPassages]:
    """A turn that an earlier release stored has none until it has been derived again."""
    rows = db.execute(
        "SELECT p.turn, passages, codes, vectors"
        " FROM json_each(?) CROSS JOIN turn_passages AS p ON p.turn = value"
        " LEFT JOIN passage_vectors AS v ON (v.turn, v.digest, v.model) = (p.turn, p.digest, ?)",
        (json.dumps(turns), model),
    )
    return {
        turn: TurnPassages(decode_passages(text), codes, vectors)
        for turn, text, codes, vectors in rows
    }
