"""Whole turns in and out, for `import` and `export`."""

import time
from collections.abc import Sequence
from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import (
    DOCUMENTS,
    Kind,
    Line,
    Outcome,
    Tombstone,
    TurnLine,
    moment,
)
from cognee_memd.domain.records import Origin
from cognee_memd.domain.turns import Turn
from cognee_memd.store import derivations, gaps, projects, retellings, sessions, statements, turns
from cognee_memd.store.derivations import Urgency

WRITE_SECONDS = 0.003  # hooks queue behind a write
PAGE_ROWS = 200
PAGE_CHARS = 500_000
# Their ids are chosen by whoever wrote the file. Any other id is derived from the thing itself.
FREE_IDS: tuple[Kind, ...] = ("export", "sessions")


def add_some(db: Connection, lines: Sequence[TurnLine], kind: Kind, into: str) -> list[Outcome]:
    """Store as many of the first turns as one short write has time for.

    `into` names a dataset to use instead of each turn's own.
    """
    deadline = time.monotonic() + WRITE_SECONDS
    outcomes = []
    for line in lines:
        outcomes.append(add(db, line, kind, into or line.dataset))
        if time.monotonic() > deadline:
            break
    return outcomes


def add(db: Connection, line: TurnLine, kind: Kind, dataset: str) -> Outcome:
    query = "SELECT 1 FROM forgotten WHERE id IN (?, ?) AND (dataset IN (?, ?) OR ?)"
    ids = line.id, line.original
    if db.execute(query, (*ids, line.dataset, dataset, kind not in FREE_IDS)).fetchone():
        return "forgotten"
    line = replace(line, dataset=dataset)
    query = "SELECT seq, closed FROM turns WHERE id = ? AND dataset = ?"
    if row := db.execute(query, (line.id, line.dataset)).fetchone():
        return merge(db, turns.load(db, [row["seq"]])[0], row["closed"], line, kind)
    if line.original and db.execute(query, (line.original, line.dataset)).fetchone():
        return "known"
    if line.key and (outcome := held_elsewhere(db, line, kind)):
        return outcome
    if not (line.prompt or line.answer or line.steps or line.sayings or line.correction):
        return "empty"
    session = session_for(db, line, kind)
    seconds = line.time.timestamp()
    said = line.prompt, line.answer
    turn = turns.add(db, line.id, session, seconds, line.project.branch, *said, line.memory_kind)
    assert turn is not None
    bind_key(db, session, turn, line)
    for step in placed_steps(db, line, session, turn):
        turns.add_step(db, session, turn, step, seconds)
    for saying in line.sayings:
        turns.add_saying(db, turn, saying, seconds)
    add_marks(db, turn, line)
    if not line.open:
        turns.close(db, session, turn, Urgency.IMPORTED)
    return "added"


def bind_key(db: Connection, session: int, turn: int, line: TurnLine) -> None:
    if line.key:
        db.execute("INSERT OR IGNORE INTO turn_keys VALUES (?, ?, ?)", (session, line.key, turn))


def placed_steps(db: Connection, line: TurnLine, session: int, turn: int) -> list[Step]:
    home = sessions.get(db, session).home
    return [projects.place_step(db, turn, home, s, line.project, line.visited) for s in line.steps]


def session_for(db: Connection, line: TurnLine, kind: Kind) -> int:
    origin = Origin(host=line.host, dataset=line.dataset, project=line.project)
    seconds = line.time.timestamp()
    session = sessions.find_or_add(db, line.session, origin, seconds, live=False)
    if kind in FREE_IDS and session.project_name != line.project.name:  # two projects' "s1"
        name = f"{line.session}@{line.project.name}"
        session = sessions.find_or_add(db, name, origin, seconds, live=False)
    if not session.started <= seconds <= session.active:
        db.execute(
            "UPDATE sessions SET started = min(started, ?1), active = max(active, ?1),"
            " ended = max(ended, ?1) WHERE seq = ?2 AND ended NOT NULL",
            (seconds, session.seq),
        )
    return session.seq


def held_elsewhere(db: Connection, line: TurnLine, kind: Kind) -> Outcome | None:
    """Whether it came before under another id: from hooks, another transcript, or a rebase."""
    project = projects.look_up(db, line.project).id if kind == "commits" else ""
    rows = db.execute(
        "SELECT t.seq, t.closed, s.dataset = ? AND (s.entries OR s.name != ?) AS known"
        " FROM turn_keys AS k JOIN sessions AS s ON s.seq = k.session"
        " LEFT JOIN turns AS t ON t.seq = k.turn WHERE k.key = ? AND (? OR s.project = ?)",
        (line.dataset, line.session, line.key, kind != "commits", project),
    ).fetchall()
    if any(row["seq"] is None for row in rows):
        return "forgotten"
    for row in rows:
        if row["known"]:
            return complete(db, turns.load(db, [row["seq"]])[0], row["closed"], line)
    return None


def merge(db: Connection, stored: Turn, closed: bool, line: TurnLine, kind: Kind) -> Outcome:
    """A turn may have grown since it was imported or exported, and a document may be edited."""
    behind, ahead = leads_to(stored, line), leads_to(line, stored)
    corrections = {stored.correction, line.correction} - {""}
    clash = len(corrections) > 1 and not has_other_time(stored, line)
    if kind in FREE_IDS and (not (behind or ahead) or clash):
        return "refused"
    edited = (stored.prompt, stored.answer) != (line.prompt, line.answer)
    if kind in DOCUMENTS:
        newer = edited and stored.project == projects.look_up(db, line.project).id
    elif kind == "commits":  # an earlier release kept the trailers, and no key
        newer = edited
        bind_key(db, stored.session_seq, stored.seq, line)
    else:
        newer = behind and not (ahead and (closed or line.open))
        newer = newer and not gaps.was_split(db, stored, line)
    # What hooks have stored is theirs to finish, and may be on its way to a server.
    session = sessions.get(db, stored.session_seq)
    if not newer or session.ended is None or session.entries or session.server:
        return complete(db, stored, closed, line)
    if kind in DOCUMENTS:  # its text holds its correction; any other is this user's own
        is_own = stored.correction not in stored.answer
        stored.correction = stored.correction if is_own else line.correction
    query = "UPDATE turns SET prompt = ?, answer = ?, correction = ? WHERE seq = ?"
    db.execute(query, (line.prompt, line.answer, stored.correction, stored.seq))
    for step in placed_steps(db, line, session.seq, stored.seq)[len(stored.steps) :]:
        turns.add_step(db, session.seq, stored.seq, step, stored.time)
    stored = replace(stored, prompt=line.prompt, answer=line.answer, steps=line.steps)
    complete(db, stored, closed, line)
    if not line.open:
        turns.close(db, session.seq, stored.seq, Urgency.IMPORTED)
    elif closed:
        derivations.mark(db, stored.seq, Urgency.IMPORTED)
    return "updated"


def has_other_time(stored: Turn, line: TurnLine) -> bool:
    """Whether one of two corrections is known to be the newer."""
    return bool(stored.corrected and line.corrected and line.corrected != moment(stored.corrected))


def leads_to(earlier: Turn | TurnLine, later: Turn | TurnLine) -> bool:
    return (
        earlier.prompt == later.prompt
        and len(earlier.steps) <= len(later.steps)
        and all(map(is_same_call, earlier.steps, later.steps))
        # What looked like an answer may have been a remark before the next step.
        and (later.answer.startswith(earlier.answer) or len(later.steps) > len(earlier.steps))
    )


def is_same_call(one: Step, other: Step) -> bool:
    """Format 1 kept as output what is now a saying, such as a refusal or a subagent's report."""
    outputs = {one.output, other.output} - {""}
    return (one.tool, one.input) == (other.tool, other.input) and len(outputs) <= 1


def complete(db: Connection, stored: Turn, closed: bool, line: TurnLine) -> Outcome:
    """Give a stored turn what it lacks. Nothing is queued for a server."""
    changed = add_marks(db, stored.seq, line) | gaps.mark_refusals(db, stored, line)
    # While the turn goes on, hooks may yet bring the same words.
    if closed or sessions.get(db, stored.session_seq).ended is not None:
        changed |= gaps.fill(db, stored, line)
    if changed and closed:
        derivations.mark(db, stored.seq, Urgency.IMPORTED)
    return "updated" if changed else "known"


def add_marks(db: Connection, turn: int, line: TurnLine) -> bool:
    """An import adds marks and never takes one away. Of two corrections, the newer stays."""
    changed = int(statements.add_marks(db, turn, line.rules))
    if line.pinned or line.replaced or line.taken_back:
        changed += db.execute(
            "UPDATE turns SET pinned = max(pinned, ?1), replaced = max(replaced, ?2),"
            " taken_back = max(taken_back, ?3),"
            " replaced_by = iif(replaced_by = '', ?4, replaced_by)"
            " WHERE seq = ?5 AND (pinned < ?1 OR replaced < ?2 OR taken_back < ?3"
            "  OR (replaced_by = '' AND ?4 != ''))",
            (line.pinned, line.replaced, line.taken_back, line.replaced_by * line.replaced, turn),
        ).rowcount
    if line.correction:
        changed += db.execute(
            "UPDATE turns SET correction = ?1, corrected = ?2 WHERE seq = ?3"
            " AND (correction = '' OR (correction != ?1 AND corrected > 0 AND corrected < ?2))",
            (line.correction, line.corrected.timestamp() if line.corrected else 0, turn),
        ).rowcount
    if line.retold or line.disputes:
        changed += retellings.save(db, turn, line.retold)
        changed += retellings.add_disputes(db, turn, line.disputes)
    return changed > 0


def add_tombstones(db: Connection, tombstones: Sequence[Tombstone]) -> list[Outcome]:
    """Where the outcome is "deleted", the caller has still to forget the stored turn."""
    outcomes: list[Outcome] = []
    for tombstone in tombstones:
        key = (tombstone.id, tombstone.dataset)
        query = "INSERT OR IGNORE INTO forgotten (id, dataset, time) VALUES (?, ?, ?)"
        db.execute(query, (*key, tombstone.time.timestamp()))
        stored = db.execute("SELECT 1 FROM turns WHERE id = ? AND dataset = ?", key).fetchone()
        outcomes.append("deleted" if stored else "forgotten")
    return outcomes


def tombstones_after(db: Connection, after: tuple[str, str], dataset: str) -> list[Tombstone]:
    rows = db.execute(
        "SELECT id, dataset, time FROM forgotten WHERE (id, dataset) > (?1, ?2)"
        " AND ?3 IN ('', dataset) ORDER BY id, dataset LIMIT ?4",
        (*after, dataset, PAGE_ROWS),
    )
    return [Tombstone(id, dataset, moment(seconds)) for id, dataset, seconds in rows]


def turns_after(db: Connection, after: int, dataset: str) -> tuple[list[Line], int]:
    """One page in the order stored, and where the next begins."""
    query = (
        "SELECT seq, closed FROM turns WHERE seq > ? AND ? IN ('', dataset) ORDER BY seq LIMIT ?"
    )
    page: list[Line] = []
    size = 0
    for seq, closed in db.execute(query, (after, dataset, PAGE_ROWS)).fetchall():
        for turn in turns.load(db, [seq]):
            page.append(line_of(db, turn, closed))
            size += len(turn.text) + sum(len(step.input) + len(step.output) for step in turn.steps)
            size += sum(len(saying.text) for saying in turn.sayings)
        after = seq
        if size > PAGE_CHARS:
            break
    return page, after


def line_of(db: Connection, turn: Turn, closed: bool) -> TurnLine:
    project = Project(turn.project, turn.project_name, turn.root, turn.branch)
    return TurnLine(
        id=turn.id,
        dataset=turn.dataset,
        session=turn.session,
        host=turn.host,
        kind=turn.kind,
        project=projects.with_marks(db, project),
        visited=[projects.with_marks(db, tree) for tree in turn.visited],
        time=moment(turn.time),
        prompt=turn.prompt,
        answer=turn.answer,
        steps=turn.steps,
        sayings=turn.sayings,
        taken_back=turn.taken_back,
        open=not closed,
        pinned=turn.pinned,
        replaced=turn.replaced,
        correction=turn.correction,
        corrected=moment(turn.corrected) if turn.corrected else None,
        replaced_by=turn.replaced_by,
        retold=turn.retold,
        rules=statements.marks_of(db, turn.seq),
        disputes=retellings.disputes_in(db, turn.seq),
    )


def known_ids(db: Connection, ids: Sequence[str], dataset: str, project: str) -> list[str]:
    """Those that this project holds, or that the dataset has forgotten."""
    query = (
        "SELECT 1 FROM forgotten WHERE id = ?1 AND dataset = ?2 UNION ALL"
        " SELECT 1 FROM turns AS t JOIN sessions AS s ON s.seq = t.session"
        " WHERE t.id = ?1 AND t.dataset = ?2 AND s.project = ?3"
    )
    return [id for id in ids if db.execute(query, (id, dataset, project)).fetchone()]
