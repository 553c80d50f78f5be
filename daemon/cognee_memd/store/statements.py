"""The words of each turn that read as rules, and the user's marks on them."""

from collections.abc import Iterable
from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.domain.rules import Rule, RuleMark, Statement
from cognee_memd.domain.turns import AGENTS_NOTE
from cognee_memd.episodes.rules import OFFERED_ODDS, scope_after, scope_of_note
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
        RuleMark(id, text, scope, state, bool(by), tuple(files))
        for id, text, where, state, by in db.execute(query, (turn,))
        for scope, *files in [where.split("\n")]
    ]


def as_row(turn: int, mark: RuleMark) -> tuple[object, ...]:
    """The paths that the user named follow the scope, each on a line of its own."""
    where = "\n".join([mark.scope, *(mark.files if mark.scope == "paths" else ())])
    return turn, mark.id, mark.text, where, mark.state, mark.by_agent


def mark(db: Connection, marks: Iterable[tuple[int, RuleMark]]) -> None:
    """Each comes with its turn, which may have been forgotten meanwhile."""
    db.executemany(
        "INSERT OR REPLACE INTO rule_marks"
        " SELECT seq, ?2, ?3, ?4, ?5, ?6 FROM turns WHERE seq = ?1",
        [as_row(turn, each) for turn, each in marks],
    )


def add_marks(db: Connection, turn: int, marks: Iterable[RuleMark]) -> bool:
    """For an import, which changes no mark that is there. Return whether any was new."""
    rows = [as_row(turn, each) for each in marks]
    query = "INSERT OR IGNORE INTO rule_marks VALUES (?, ?, ?, ?, ?, ?)"
    return bool(rows) and db.executemany(query, rows).rowcount > 0


def as_saved(db: Connection, turn: int) -> RuleMark:
    """A note that was saved as a rule."""
    id, text, host = db.execute(
        "SELECT t.id, prompt, host FROM turns AS t JOIN sessions AS s ON s.seq = t.session"
        " WHERE t.seq = ?",
        (turn,),
    ).fetchone()
    return RuleMark(id, text, scope_of_note(text), by_agent=host == AGENTS_NOTE)


def turn_stating(db: Connection, id: str, dataset: str) -> int | None:
    row = db.execute(
        "SELECT seq FROM (SELECT turn FROM statements WHERE id = ?1"
        " UNION SELECT turn FROM rule_marks WHERE id = ?1) CROSS JOIN turns ON seq = turn"
        " WHERE dataset = ?2",
        (id, dataset),
    ).fetchone()
    return row[0] if row else None


def unmark(db: Connection, rules: Iterable[Rule]) -> None:
    """Take off a confirmation or a retirement. The user's wording and scope stay."""
    for rule in rules:
        if not (rule.is_note or rule.corrected or rule.scoped):  # a note is a rule only by its mark
            db.execute("DELETE FROM rule_marks WHERE turn = ? AND id = ?", (rule.turn, rule.id))
        elif rule.state == "retired":
            mark(db, [(rule.turn, rule.mark("in force"))])


def unword(db: Connection, rule: Rule) -> None:
    """Take off a rewording, and any scope that came with it."""
    if not (rule.corrected and (said := rule.as_said)):
        return
    if rule.named_paths or scope_after(said.scope, said.text, rule.text) != rule.scope:
        said = replace(said, scope=rule.scope, files=rule.named_paths)
    if rule.state == "retired":
        said = replace(said, state="retired")
    if rule.is_note or said != rule.as_said:
        mark(db, [(rule.turn, said)])
    else:
        db.execute("DELETE FROM rule_marks WHERE turn = ? AND id = ?", (rule.turn, rule.id))
