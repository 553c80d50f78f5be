"""Turns and their steps."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection, Row

import msgspec

from cognee_memd.base.project import NO_BRANCH
from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.export_lines import INDEXED
from cognee_memd.domain.turns import MemoryKind, Turn
from cognee_memd.episodes.derivation import Source
from cognee_memd.store import (
    derivations,
    forgotten_commits,
    index,
    marks,
    outbox,
    projects,
    retellings,
)
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.episodes import as_json

STEP_COLUMNS = "tool, action, input, output, ok, files, call_id, refused"
MAX_WORK_STEPS = 300
LATEST_WORK = (
    "FROM steps WHERE turn = ? AND action NOT IN ('read', 'search')"
    f" ORDER BY time DESC, seq DESC LIMIT {MAX_WORK_STEPS}"
)
MAX_CHANGES = 300
CHANGING = "ok AND files != '[]' AND action IN ('edit', 'shell')"


def load(db: Connection, seqs: Sequence[int], with_steps: bool = True) -> list[Turn]:
    """In the order asked for, less any that have been forgotten."""
    found = load_bare(db, seqs)
    for turn in found:
        turn.sayings, turn.visited = sayings_of(db, turn.seq), projects.visited(db, turn.seq)
        marks.fill(db, turn)
        if with_steps:
            turn.steps = steps_of(db, turn.seq)
    return found


def load_bare(db: Connection, seqs: Sequence[int]) -> list[Turn]:
    """In one query: without steps, sayings, visits or what other turns say of them."""
    rows = db.execute(
        "SELECT t.seq, t.id, t.dataset, t.time, t.branch, t.pinned, t.replaced, t.correction,"
        " t.prompt, t.answer, s.seq, s.name, s.server, s.host, s.project, s.project_name, s.root,"
        " t.kind, t.taken_back, t.corrected, t.replaced_by, t.revised, t.theirs, t.scripted"
        " FROM json_each(?) AS wanted CROSS JOIN turns AS t ON t.seq = wanted.value"
        " JOIN sessions AS s ON s.seq = t.session ORDER BY wanted.key",
        (msgspec.json.encode(seqs).decode(),),
    )
    found = [Turn(*row) for row in rows]
    for turn in found:
        turn.branch = "" if turn.branch == NO_BRANCH else turn.branch
        turn.pinned, turn.replaced = bool(turn.pinned), bool(turn.replaced)
        turn.taken_back, turn.theirs = bool(turn.taken_back), bool(turn.theirs)
        turn.scripted = bool(turn.scripted)
    return found


def steps_of(db: Connection, turn: int) -> list[Step]:
    query = f"SELECT {STEP_COLUMNS} FROM steps WHERE turn = ? ORDER BY time, seq"
    return as_steps(db.execute(query, (turn,)))


def sayings_of(db: Connection, turn: int) -> list[Saying]:
    rows = db.execute(
        "SELECT speaker, occasion, text, place, refused FROM sayings WHERE turn = ?"
        " ORDER BY place, time, seq",
        (turn,),
    )
    return [Saying(who, when, text, place, bool(no)) for who, when, text, place, no in rows]


def source(db: Connection, seq: int) -> Source | None:
    """What the turn's derived data is made from."""
    for turn in load(db, [seq], with_steps=False):
        rows = db.execute(f"SELECT {STEP_COLUMNS}, time {LATEST_WORK}", (seq,)).fetchall()
        turn.steps = as_steps(reversed(rows))
        ended = rows[0]["time"] if rows else turn.time
        before = load(db, retellings.retelling_before(db, turn))
        heard = retellings.heard_by(db, turn, ended)
        text, changed = index.turn_text(db, seq), all_changed_files(db, seq)
        return Source(turn, text, ended, heard, next(iter(before), None), changed)
    return None


def all_changed_files(db: Connection, turn: int) -> list[str]:
    rows = db.execute(
        "SELECT DISTINCT value FROM steps, json_each(files)"
        " WHERE turn = ? AND ok AND action IN ('edit', 'shell')",
        (turn,),
    )
    return [path for (path,) in rows]


def changed_files(db: Connection, turn: int, limit: int) -> list[str]:
    rows = db.execute(
        f"SELECT value FROM (SELECT seq, action, ok, files {LATEST_WORK}), json_each(files)"
        " WHERE ok AND action IN ('edit', 'shell') GROUP BY value ORDER BY min(seq) LIMIT ?",
        (turn, limit),
    )
    return [path for (path,) in rows]


def as_steps(rows: Iterable[Row]) -> list[Step]:
    return [
        Step(
            tool=tool,
            action=action,
            input=input,
            output=output,
            ok=bool(ok),
            files=msgspec.json.decode(files),
            call_id=call_id,
            refused=bool(refused),
        )
        for tool, action, input, output, ok, files, call_id, refused, *_ in rows
    ]


def find(db: Connection, id: str, dataset: str) -> int | None:
    """Ids are unique within a dataset. One from another dataset serves if this one never had it."""
    query = (
        "SELECT seq FROM turns WHERE id = ?1 AND (dataset = ?2"
        " OR NOT EXISTS (SELECT 1 FROM forgotten WHERE id = ?1 AND dataset = ?2))"
        " ORDER BY dataset != ?2 LIMIT 1"
    )
    row = db.execute(query, (id, dataset)).fetchone()
    return row[0] if row else None


def in_session(db: Connection, session: int) -> list[int]:
    query = "SELECT seq FROM turns WHERE session = ? ORDER BY time, seq"
    return [seq for (seq,) in db.execute(query, (session,))]


def add(
    db: Connection,
    id: str,
    session: int,
    time: float,
    branch: str,
    prompt: str,
    answer: str = "",
    kind: MemoryKind = "chat",
) -> int | None:
    """Add an open turn. Return None if the dataset has this id, or has forgotten it."""
    added = db.execute(
        "INSERT OR IGNORE INTO turns (id, dataset, session, time, branch, prompt, answer, kind)"
        " SELECT ?1, dataset, seq, ?3, ?4, ?5, ?6, ?7 FROM sessions AS s WHERE seq = ?2"
        " AND NOT EXISTS (SELECT 1 FROM forgotten WHERE id = ?1 AND dataset = s.dataset)",
        (id, session, time, branch, prompt, answer, kind),
    )
    return added.lastrowid if added.rowcount else None


def mark_scripted(db: Connection, turn: int) -> None:
    db.execute("UPDATE turns SET scripted = 1 WHERE seq = ?", (turn,))


def add_step(db: Connection, session: int, turn: int, step: Step, time: float) -> None:
    query = "INSERT INTO entries (session, turn, step) VALUES (?, ?, ?)"
    db.execute(query, (session, turn, add_local_step(db, turn, step, time)))


def add_local_step(db: Connection, turn: int, step: Step, time: float) -> int | None:
    """With no entry, so no server is sent it."""
    files = msgspec.json.encode(step.files).decode()
    return db.execute(
        f"INSERT INTO steps (turn, time, {STEP_COLUMNS}) VALUES"
        " (:turn, :time, :tool, :action, :input, :output, :ok, :files, :call_id, :refused)",
        msgspec.structs.asdict(step) | {"turn": turn, "time": time, "files": files},
    ).lastrowid


def count_steps(db: Connection, turn: int) -> int:
    return int(db.execute("SELECT count(*) FROM steps WHERE turn = ?", (turn,)).fetchone()[0])


def has_call(db: Connection, turn: int, call_id: str) -> bool:
    query = "SELECT 1 FROM steps WHERE turn = ? AND call_id = ? AND call_id != ''"
    return db.execute(query, (turn, call_id)).fetchone() is not None


def add_saying(db: Connection, turn: int, saying: Saying, time: float) -> None:
    db.execute(
        "INSERT INTO sayings (turn, time, place, speaker, occasion, refused, text)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        (turn, time, saying.place, saying.speaker, saying.occasion, saying.refused, saying.text),
    )


def close(db: Connection, session: int, turn: int, urgency: Urgency = Urgency.FRESH) -> None:
    """Have a turn derived and queue its prompt and answer, again if they have changed."""
    db.execute("UPDATE turns SET closed = 1 WHERE seq = ?", (turn,))
    db.execute("INSERT INTO entries (session, turn) VALUES (?, ?)", (session, turn))
    derivations.queue(db, turn, urgency)


def close_open(db: Connection, session: int, before: float = float("inf")) -> None:
    query = (
        "SELECT seq FROM turns INDEXED BY turns_open WHERE session = ? AND NOT closed AND time < ?"
    )
    for (turn,) in db.execute(query, (session, before)).fetchall():
        close(db, session, turn)


def forget(db: Connection, seqs: Sequence[int], time: float) -> None:
    for turn in seqs:
        outbox.note_forgotten(db, turn)
        forgotten_commits.note(db, turn)
        index.unindex_turn(db, turn)
        db.execute(
            "INSERT OR IGNORE INTO forgotten SELECT id, dataset, ? FROM turns WHERE seq = ?",
            (time, turn),
        )
        db.execute(
            "DELETE FROM retellings WHERE memory = (SELECT id FROM turns WHERE seq = ?1)"
            " AND (SELECT dataset FROM turns WHERE seq = turn)"
            " = (SELECT dataset FROM turns WHERE seq = ?1)",
            (turn,),
        )
        db.execute("DELETE FROM turns WHERE seq = ?", (turn,))


def was_forgotten(db: Connection, id: str) -> bool:
    return db.execute("SELECT 1 FROM forgotten WHERE id = ?", (id,)).fetchone() is not None


def count(db: Connection) -> dict[str, int]:
    """Commits that were indexed unasked are not among the turns."""
    row = db.execute(
        "WITH apart AS (SELECT t.seq FROM sessions AS s CROSS JOIN turns AS t"
        " ON t.session = s.seq WHERE host = ?)"
        " SELECT (SELECT count(*) FROM turns) - (SELECT count(*) FROM apart) AS turns,"
        " (SELECT count(*) FROM steps) - (SELECT count(*) FROM steps WHERE turn IN apart) AS steps",
        (INDEXED,),
    )
    return dict(row.fetchone())


def changes(
    db: Connection, seqs: Sequence[int], words: Sequence[str] = ()
) -> list[tuple[int, Step]]:
    """These turns' steps that changed a file and hold one of the words, the newest first."""
    rows = db.execute(
        f"SELECT {STEP_COLUMNS}, turn FROM steps"
        f" WHERE turn IN (SELECT value FROM json_each(?)) AND {CHANGING}"
        " AND EXISTS (SELECT 1 FROM json_each(?) WHERE instr(input, value))"
        " ORDER BY time DESC, seq DESC LIMIT ?",
        (as_json(seqs), as_json(words or [""]), MAX_CHANGES),
    ).fetchall()
    return [(row["turn"], step) for row, step in zip(rows, as_steps(rows), strict=True)]


def milestones(db: Connection, turn: int, tools: Sequence[str]) -> list[Step]:
    """A turn's successful calls of these tools, and of gh."""
    return as_steps(
        db.execute(
            f"SELECT {STEP_COLUMNS} FROM steps WHERE turn = ? AND ok AND ("
            " tool IN (SELECT value FROM json_each(?))"
            " OR action = 'shell' AND instr(input, 'gh ')"
            ") ORDER BY time, seq",
            (turn, as_json(tools)),
        )
    )
