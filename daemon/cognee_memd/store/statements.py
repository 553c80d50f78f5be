"""The words of each turn that read as rules, and the user's marks on them."""

from collections.abc import Iterable
from sqlite3 import Connection

from msgspec.structs import astuple

from cognee_memd.domain.rules import Rule, RuleMark, Statement
from cognee_memd.domain.turns import AGENTS_NOTE
from cognee_memd.episodes.rules import OFFERED_ODDS
from cognee_memd.language.typed import letters


def save(db: Connection, turn: int, statements: Iterable[Statement]) -> None:
    """What an earlier release found keeps its id. Unless it is found again, it only suggests."""
    db.execute("DELETE FROM statements WHERE turn = ? AND NOT kept", (turn,))
    db.execute("UPDATE statements SET odds = min(odds, ?) WHERE turn = ?", (OFFERED_ODDS, turn))
    former = {each.id: letters(each.text) for each in of_turn(db, turn)}
    for each in statements:
        # Sentences were cut at other places then, and a mark hangs on the id.
        own = letters(each.text)
        alike = (id for id, text in former.items() if own in text or text in own)
        id = each.id if each.id in former else next(alike, each.id)
        former.pop(id, None)
        db.execute(
            "INSERT INTO statements (turn, id, text, scope, source, odds)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
            " ON CONFLICT (turn, id) DO UPDATE SET text = ?3, scope = ?4, source = ?5, odds = ?6",
            (turn, id, each.text, each.scope, each.source, each.odds),
        )


def mark_told(db: Connection, turns: Iterable[int]) -> None:
    query = "UPDATE statements SET former_odds = NULL WHERE turn = ?"
    db.executemany(query, [(turn,) for turn in turns])


def of_turn(db: Connection, turn: int) -> list[Statement]:
    query = "SELECT id, text, scope, source, odds FROM statements WHERE turn = ?"
    return [Statement(*row) for row in db.execute(query, (turn,))]


def marks_of(db: Connection, turn: int) -> list[RuleMark]:
    query = "SELECT id, text, scope, state, by_agent FROM rule_marks WHERE turn = ?"
    return [
        RuleMark(id, text, scope, state, bool(by))
        for id, text, scope, state, by in db.execute(query, (turn,))
    ]


def mark(db: Connection, marks: Iterable[tuple[int, RuleMark]]) -> None:
    """Each comes with its turn, which may have been forgotten meanwhile."""
    db.executemany(
        "INSERT OR REPLACE INTO rule_marks"
        " SELECT seq, ?2, ?3, ?4, ?5, ?6 FROM turns WHERE seq = ?1",
        [(turn, *astuple(each)) for turn, each in marks],
    )


def add_marks(db: Connection, turn: int, marks: Iterable[RuleMark]) -> bool:
    """For an import, which changes no mark that is there. Return whether any was new."""
    rows = [(turn, *astuple(each)) for each in marks]
    query = "INSERT OR IGNORE INTO rule_marks VALUES (?, ?, ?, ?, ?, ?)"
    return bool(rows) and db.executemany(query, rows).rowcount > 0


def turn_stating(db: Connection, id: str, dataset: str) -> int | None:
    row = db.execute(
        "SELECT seq FROM (SELECT turn FROM statements WHERE id = ?1"
        " UNION SELECT turn FROM rule_marks WHERE id = ?1) CROSS JOIN turns ON seq = turn"
        " WHERE dataset = ?2",
        (id, dataset),
    ).fetchone()
    return row[0] if row else None


def unmark(db: Connection, rules: Iterable[Rule]) -> None:
    """A note that was saved as a rule is one only by its mark, which goes back to what it was."""
    for rule in rules:
        if rule.is_note:
            db.execute(
                "UPDATE rule_marks SET state = 'in force', text = (SELECT prompt FROM turns"
                " WHERE seq = turn), by_agent = (SELECT host = ? FROM turns AS t"
                " JOIN sessions AS s ON s.seq = t.session WHERE t.seq = turn)"
                " WHERE turn = ? AND id = ? AND state != 'suggested'",
                (AGENTS_NOTE, rule.turn, rule.id),
            )
        else:
            db.execute("DELETE FROM rule_marks WHERE turn = ? AND id = ?", (rule.turn, rule.id))


def words_of(db: Connection, turn: int, id: str) -> str:
    """As they were said, whatever mark has reworded them. Empty for a note or an open turn."""
    row = db.execute("SELECT text FROM statements WHERE turn = ? AND id = ?", (turn, id)).fetchone()
    return str(row[0]) if row else ""
