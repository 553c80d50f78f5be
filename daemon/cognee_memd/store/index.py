"""The keyword index."""

import sqlite3

from cognee_memd.recall.terms import terms


def index_turn(db: sqlite3.Connection, turn: int) -> None:
    unindex_turn(db, turn)
    row = db.execute("SELECT correction, prompt, answer FROM turns WHERE seq = ?", (turn,))
    steps = db.execute("SELECT input, output FROM steps WHERE turn = ?", (turn,))
    text = "\n".join(part for parts in [*row, *steps] for part in parts)[:20_000]
    db.execute("INSERT INTO turn_terms (rowid, terms) VALUES (?, ?)", (turn, " ".join(terms(text))))


def unindex_turn(db: sqlite3.Connection, turn: int) -> None:
    db.execute("DELETE FROM turn_terms WHERE rowid = ?", (turn,))


def purge(db: sqlite3.Connection) -> bool:
    db.execute("INSERT INTO turn_terms (turn_terms) VALUES ('optimize')")
    return True


def matches(
    db: sqlite3.Connection, wanted: set[str], dataset: str, limit: int, exclude: int | None
) -> list[sqlite3.Row]:
    return db.execute(
        """SELECT seq, -rank AS score, terms, prompt, answer
        FROM turn_terms JOIN turns ON seq = turn_terms.rowid
        WHERE turn_terms MATCH ? AND dataset = ? AND session IS NOT ? ORDER BY rank LIMIT ?""",
        (" OR ".join(f'"{term}"' for term in wanted), dataset, exclude, limit),
    ).fetchall()
