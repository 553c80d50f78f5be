"""The rules that reach a project or a chat."""

from sqlite3 import Connection, Row
from typing import NamedTuple

from msgspec.structs import asdict, replace

from cognee_memd.domain.rules import Rule, RuleMark, Statement
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes import derivation, rulebook
from cognee_memd.episodes.rules import OFFERED_ODDS, SURE_ODDS, stated_in
from cognee_memd.language.instructions import folders_in
from cognee_memd.store import statements, turns

MAX_DOUBTFUL = 150  # only the latest suggestions are weighed
MAX_SURE = 400
LIVE_CHATS = "\0"  # in the place of a chat's name: every chat of the project that has not ended

TURN_COLUMNS = "t.seq, t.id, t.time, t.replaced, t.theirs, s.name, s.project, s.ended"
IN_REACH = (
    "JOIN sessions AS s ON s.seq = t.session WHERE t.dataset = :dataset AND NOT t.taken_back"
    " AND is_visible(s.server, :server)"
)

# Whatever can change a closed turn's rules.
CHANGED = (
    *(
        f"{event} ON {table}"
        for event in ("INSERT", "UPDATE", "DELETE")
        for table in ("statements", "rule_marks")
    ),
    "UPDATE ON turns WHEN EXISTS (SELECT 1 FROM statements WHERE turn = new.seq)"
    " OR EXISTS (SELECT 1 FROM rule_marks WHERE turn = new.seq)",
    "UPDATE OF name, project, server ON sessions",
)


class Place(NamedTuple):
    dataset: str
    project: str
    session: str = ""  # a chat's name, for the rules of its task
    server: str = ""


def in_force(book: list[Rule]) -> list[Rule]:
    """In `listed`'s order: those of the chat's task, then the confirmed and the repeated ones."""
    return [rule for rule in book if rule.state == "in force"]


def suggested(db: Connection, place: Place) -> list[Rule]:
    return [rule for rule in listed(db, place) if rule.state == "suggested"]


def listed(db: Connection, place: Place) -> list[Rule]:
    return settled(said_before(db, place) + just_said(db, place), place)


def settled(said: list[Rule], place: Place) -> list[Rule]:
    """`said` is left as it is."""
    found = sorted(said, key=lambda rule: (rule.time, rule.turn))
    doubtful = [rule for rule in found if rule.state == "suggested"]
    unlikely = [rule for rule in doubtful if rule.odds < OFFERED_ODDS][-MAX_DOUBTFUL:]
    offered = [rule for rule in doubtful if rule.odds >= OFFERED_ODDS][-MAX_DOUBTFUL:]
    sure = [rule for rule in found if rule.state != "suggested"][-MAX_SURE:]
    kept = {rule.id for rule in unlikely + offered + sure}
    weighed = (replace(rule) for rule in found if rule.id in kept or rule.confirmed)
    return rulebook.settle(weighed, in_chat=place.session != LIVE_CHATS)


def lapsed(db: Connection, place: Place) -> tuple[list[int], int]:
    """Once an upgrade has judged them all again: the turns, and how many rules now only suggest."""
    rows = db.execute(
        "SELECT st.id, former_odds, t.seq, d.version FROM statements AS st"
        " INDEXED BY statements_untold CROSS JOIN turns AS t ON t.seq = st.turn"
        f" LEFT JOIN derivations AS d ON d.turn = t.seq {IN_REACH}"
        " AND former_odds IS NOT NULL AND s.project = :project",
        place._asdict(),
    ).fetchall()
    if not rows or any(row["version"] not in (0, derivation.VERSION) for row in rows):
        return [], 0
    former = {row["id"]: row["former_odds"] for row in rows}

    def was_in_force(rule: Rule) -> bool:
        """By its wording, or because two chats had it."""
        said = [each for each in (rule, *rule.repeats) if each.id in former]
        chats = {each.session for each in said}
        return len(chats) > 1 or any(former[each.id] >= SURE_ODDS for each in said)

    return [row["seq"] for row in rows], sum(map(was_in_force, suggested(db, place)))


def said_before(db: Connection, place: Place) -> list[Rule]:
    return reaching(db, stating_turns(db, place), place)


def just_said(db: Connection, place: Place) -> list[Rule]:
    return reaching(db, open_turns(db, place), place)


def reaching(db: Connection, rows: list[Row], place: Place) -> list[Rule]:
    return [rule for row in rows for rule in of_turn(db, row) if reaches(rule, row, place)]


def has_task_rules(db: Connection, chat: str) -> bool:
    """Without any, a chat has the same rules as every other chat of its project."""
    query = (
        "SELECT 1 FROM sessions AS s CROSS JOIN turns AS t ON t.session = s.seq WHERE s.name = ?"
        " AND (EXISTS (SELECT 1 FROM statements WHERE turn = t.seq AND scope = 'task')"
        " OR EXISTS (SELECT 1 FROM rule_marks WHERE turn = t.seq AND scope = 'task'))"
    )
    return db.execute(query, (chat,)).fetchone() is not None


def reaches(rule: Rule, row: Row, place: Place) -> bool:
    is_here: bool = row["project"] == place.project
    if rule.scope == "task" and place.session == LIVE_CHATS:
        return is_here and row["ended"] is None
    if rule.scope == "task":
        return rule.session == place.session
    is_offered = rule.state != "suggested" or rule.source == "import"
    return is_here or (rule.scope == "everywhere" and is_offered)


def named(db: Connection, id: str, dataset: str) -> Rule | None:
    """The rule that this statement belongs to, as it stands where it was said."""
    seq = statements.turn_stating(db, id, dataset)
    rows = db.execute(
        "SELECT s.project, s.name FROM turns AS t JOIN sessions AS s ON s.seq = t.session"
        " WHERE t.seq = ?1 UNION SELECT s.project, s.name FROM turns AS t INDEXED BY turns_open"
        " JOIN sessions AS s ON s.seq = t.session WHERE ?1 IS NULL AND NOT closed",
        (seq,),
    ).fetchall()
    found = (rule for row in rows for rule in listed(db, Place(dataset, *row)))
    return next((rule for rule in found if id in rule.ids), None)


def under_way(db: Connection, session: int) -> list[Turn]:
    query = "SELECT seq FROM turns INDEXED BY turns_open WHERE session = ? AND NOT closed"
    return turns.load(db, [seq for (seq,) in db.execute(query, (session,))], with_steps=False)


def stating_turns(db: Connection, place: Place) -> list[Row]:
    return db.execute(
        f"SELECT DISTINCT {TURN_COLUMNS}, t.closed FROM (SELECT turn, scope FROM statements"
        " UNION ALL SELECT turn, scope FROM rule_marks) CROSS JOIN turns AS t ON t.seq = turn"
        f" {IN_REACH} AND t.closed"
        " AND (s.project = :project OR s.name = :session OR scope = 'everywhere')",
        place._asdict(),
    ).fetchall()


def open_turns(db: Connection, place: Place) -> list[Row]:
    """They are not derived yet, but a rule holds from the moment it is said."""
    return db.execute(
        f"SELECT {TURN_COLUMNS}, t.closed FROM turns AS t INDEXED BY turns_open {IN_REACH}"
        " AND NOT closed",
        place._asdict(),
    ).fetchall()


def of_turn(db: Connection, row: Row) -> list[Rule]:
    if row["closed"]:
        stated = statements.of_turn(db, row["seq"])
    else:
        loaded = turns.load(db, [row["seq"]], with_steps=False)
        stated = [each for turn in loaded for each in stated_in(turn)]
    rules = {each.id: as_rule(each, row) for each in stated}
    marks = statements.marks_of(db, row["seq"])
    if any(mark.id == row["id"] for mark in marks):  # the whole note is one rule
        rules.clear()
    for mark in marks:
        rule = rules[mark.id] = marked(rules.get(mark.id), mark, row)
        if rule.is_note:
            rule.as_said = statements.as_saved(db, rule.turn)
    for rule in rules.values():
        if rule.scope == "paths":
            rule.files = list(rule.named_paths) or folders_in(rule.text)
    return [replace(r, state="retired") if row["replaced"] else r for r in rules.values()]


def as_rule(statement: Statement, row: Row) -> Rule:
    if row["theirs"]:
        statement = replace(statement, source="import")
    is_sure = statement.source == "user" and statement.odds >= SURE_ODDS
    return Rule(
        **asdict(statement),
        state="in force" if is_sure else "suggested",
        time=row["time"],
        turn=row["seq"],
        memory=row["id"],
        session=row["name"],
    )


def marked(rule: Rule | None, mark: RuleMark, row: Row) -> Rule:
    rule = rule or as_rule(Statement(mark.id, mark.text, mark.scope, "user", SURE_ODDS), row)
    rule.as_said, rule.named_paths = RuleMark(rule.id, rule.text, rule.scope), mark.files
    rule.text, rule.scope, rule.state = mark.text, mark.scope, mark.state
    rule.confirmed, rule.by_agent = mark.state == "in force", mark.by_agent
    if mark.state != "retired":
        rule.source = "user" if rule.confirmed else "import" if row["theirs"] else "agent"
    return rule
