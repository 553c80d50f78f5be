"""The lessons that were written, in all their versions."""

from collections.abc import Callable, Sequence
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.rules import SURE_ODDS
from cognee_memd.store.episodes import as_json

CHANGED = ("INSERT ON lessons", "DELETE ON lessons")
# Whatever else can change whether a lesson holds, and where.
GROUNDS_CHANGED = (
    "UPDATE OF body ON lessons",
    "UPDATE OF replaced, taken_back, session ON turns",
    "UPDATE OF name, project, server ON sessions",
)
# Whatever can change the commands that a project's chats keep running.
HABITS_CHANGED = (
    *(
        f"{event} ON outlines WHEN instr(new.outline, '\"checks\"')"
        for event in ("INSERT", "UPDATE")
    ),
    "DELETE ON outlines",
    "INSERT ON forgotten",
    "UPDATE OF project, server ON sessions",
)

decode = msgspec.json.Decoder(Lesson).decode


def save(db: Connection, dataset: str, lesson: Lesson) -> bool:
    """As its newest version. False if a turn that it quotes is not here, or was forgotten."""
    turns = db.execute(
        "SELECT seq, session FROM turns WHERE id IN (SELECT value FROM json_each(?))"
        " AND dataset = ? ORDER BY time, seq",
        (as_json(lesson.turns), dataset),
    ).fetchall()
    if not turns or len(turns) < len(lesson.turns):
        return False
    key = lesson.id, dataset
    db.execute("UPDATE lessons SET latest = 0 WHERE id = ? AND dataset = ?", key)
    db.execute(
        "INSERT INTO lessons (id, dataset, session, body) VALUES (?, ?, ?, ?)",
        (*key, turns[-1]["session"], msgspec.json.encode(lesson).decode()),
    )
    rows = [(turn, *key) for turn, _ in turns]
    db.executemany("INSERT OR IGNORE INTO lesson_turns VALUES (?, ?, ?)", rows)
    return True


def history(db: Connection, id: str, dataset: str) -> list[Lesson]:
    """Oldest first, and empty if no written lesson has this id."""
    query = "SELECT body FROM lessons WHERE id = ? AND dataset = ? ORDER BY seq"
    return [decode(body) for (body,) in db.execute(query, (id, dataset))]


def written_from(db: Connection, turn: int, id: str) -> list[Lesson]:
    """Every version of the lesson, if it quotes this turn."""
    query = (
        "SELECT body FROM lesson_turns JOIN lessons USING (id, dataset) WHERE turn = ? AND id = ?"
    )
    return [decode(body) for (body,) in db.execute(query, (turn, id))]


def reaching(db: Connection, dataset: str, project: str, server: str = "") -> list[Lesson]:
    """The project's, whatever their state, and the rules for everywhere. Oldest first."""
    rows = db.execute(
        "SELECT body FROM lessons AS l CROSS JOIN sessions AS s ON s.seq = l.session"
        " WHERE latest AND l.dataset = ? AND is_visible(s.server, ?) AND (s.project = ?"
        " OR json_extract(body, '$.scope') = 'everywhere'"
        " AND json_extract(body, '$.state') = 'in force') ORDER BY l.seq",
        (dataset, server, project),
    )
    return [decode(body) for (body,) in rows]


def kept_home(db: Connection, dataset: str, project: str) -> list[Lesson]:
    """Other projects' rules that were said for everywhere, and that the user ended or narrowed."""
    rows = db.execute(
        "SELECT DISTINCT body FROM statements AS st CROSS JOIN lesson_turns AS q USING (turn)"
        " CROSS JOIN lessons AS l ON l.id = q.id AND l.dataset = q.dataset"
        " CROSS JOIN sessions AS s ON s.seq = l.session"
        " WHERE st.scope = 'everywhere' AND latest AND l.dataset = ? AND s.project != ?",
        (dataset, project),
    )
    found = (decode(body) for (body,) in rows)
    return [
        each
        for each in found
        if each.kind == "rule"
        if each.ended or ((each.scoped or each.corrected) and each.scope != "everywhere")
    ]


def fallen_turns(db: Connection, dataset: str) -> dict[str, bool]:
    """By id, the quoted turns that were taken back or retired. False: only with their episode."""
    rows = db.execute(
        "SELECT t.id, t.taken_back OR t.replaced AS own FROM lesson_turns AS l CROSS JOIN turns"
        " AS t ON t.seq = l.turn WHERE l.dataset = ? AND (own OR EXISTS (SELECT 1 FROM outlines"
        " AS o CROSS JOIN turns AS m ON m.seq = o.turn WHERE m.replaced"
        " AND o.episode = (SELECT episode FROM outlines WHERE turn = t.seq)))",
        (dataset,),
    )
    return {id: bool(own) for id, own in rows}


def quoting(db: Connection, turns: Sequence[int]) -> list[Lesson]:
    """The newest version of each lesson that was written from one of these turns."""
    rows = db.execute(
        "SELECT body FROM lessons WHERE latest AND (id, dataset) IN (SELECT id, dataset"
        " FROM lesson_turns WHERE turn IN (SELECT value FROM json_each(?))) ORDER BY seq",
        (as_json(turns),),
    )
    return [decode(body) for (body,) in rows]


def of_file(db: Connection, dataset: str, file: str, project: str) -> list[Lesson]:
    """Those that a rule file gave. It goes by its project's name, which another may have too."""
    query = (
        "SELECT body FROM lessons AS l CROSS JOIN sessions AS s ON s.seq = l.session"
        " WHERE latest AND l.dataset = ? AND json_extract(body, '$.session') = ?"
        " AND (s.project = ? OR json_extract(body, '$.scope') = 'everywhere')"
    )
    return [decode(body) for (body,) in db.execute(query, (dataset, file, project))]


def of_chat(db: Connection, session: int) -> list[str]:
    """The ids of those that quote any of its turns."""
    query = (
        "SELECT DISTINCT l.id FROM turns AS t JOIN lesson_turns AS l ON l.turn = t.seq"
        " WHERE t.session = ?"
    )
    return [id for (id,) in db.execute(query, (session,))]


def has_held(db: Connection, lesson: Lesson, turn: Turn) -> bool:
    """To turn a suggestion down says nothing against the words that it quotes."""
    return any(each.state == "in force" for each in history(db, lesson.id, turn.dataset))


def ended_rules(db: Connection, turns: Sequence[int]) -> list[str]:
    """The words in which these turns gave a rule that the user has retired or reworded."""
    rows = db.execute(
        "SELECT s.text FROM rule_marks AS m JOIN statements AS s USING (turn, id)"
        " WHERE turn IN (SELECT value FROM json_each(?)) AND (m.text != s.text"
        " OR m.state = 'retired' AND s.source = 'user' AND s.odds >= ?)",
        (as_json(turns), SURE_ODDS),
    )
    return [text for (text,) in rows]


def turn_quoted(db: Connection, id: str, dataset: str) -> int | None:
    """The latest that the lesson was written from."""
    query = "SELECT max(turn) FROM lesson_turns WHERE id = ? AND dataset = ?"
    seq: int | None = db.execute(query, (id, dataset)).fetchone()[0]
    return seq


def replaced_by(db: Connection, id: str, dataset: str) -> list[Lesson]:
    query = (
        "SELECT body FROM lessons WHERE latest AND dataset = ?"
        " AND json_extract(body, '$.replaced_by') = ?"
    )
    return [decode(body) for (body,) in db.execute(query, (dataset, id))]


def notes(db: Connection, dataset: str, project: str, limit: int) -> list[int]:
    rows = db.execute(
        "SELECT t.seq FROM sessions AS s CROSS JOIN turns AS t ON t.session = s.seq"
        " WHERE s.dataset = ? AND s.project = ? AND kind = 'note' ORDER BY t.time DESC LIMIT ?",
        (dataset, project, limit),
    )
    return [seq for (seq,) in rows]


def cut(db: Connection, turn: int, without: Callable[[str], str]) -> None:
    """Take words out of every version of the lessons that were written from this turn."""
    query = "SELECT seq, body FROM lesson_turns JOIN lessons USING (id, dataset) WHERE turn = ?"
    for seq, body in db.execute(query, (turn,)).fetchall():
        old = decode(body)
        quotes = [replace(quote, text=without(quote.text)) for quote in old.quotes]
        words = {"statement": without(old.statement), "reason": without(old.reason)}
        if (new := replace(old, quotes=quotes, **words)) != old:
            query = "UPDATE lessons SET body = ? WHERE seq = ?"
            db.execute(query, (msgspec.json.encode(new).decode(), seq))
            db.execute("DELETE FROM lesson_vectors WHERE lesson = ?", (seq,))
            db.execute("UPDATE lesson_copies SET version = 0 WHERE version = ?", (seq,))


def delete(db: Connection, id: str, dataset: str) -> None:
    """Every version, and the changes that were proposed for it."""
    db.execute("DELETE FROM lesson_turns WHERE id = ? AND dataset = ?", (id, dataset))
    db.execute("DELETE FROM proposals WHERE memory = ? AND dataset = ?", (id, dataset))
