"""Pages of what is stored, for a person to read through."""

from sqlite3 import Connection
from typing import Literal

import msgspec
from msgspec import Struct, structs

from cognee_memd.base.project import NO_BRANCH, Project
from cognee_memd.domain.export_lines import INDEXED
from cognee_memd.domain.marks import Standing
from cognee_memd.episodes.derivation import clue
from cognee_memd.store import episodes, projects, sessions, syncs, turns
from cognee_memd.store.episodes import as_json
from cognee_memd.store.injections import IS_MEMORY
from cognee_memd.store.syncs import Sync

PREVIEW_CHARS = 400
MAX_PROJECTS = 500
MAX_LISTED_FILES = 3
RECENT_SESSIONS = 200  # that the list of files is drawn from
RECENT_TURNS = 2_000
QUARTER_HOUR = 900  # every time zone's midnight falls on one

# The sessions `s` that a scope covers.
IN_SCOPE = (
    "s.dataset = :dataset AND is_visible(s.server, :server)"
    " AND (:project = '' OR s.project = :project)"
)
STEPS_OF_CHOSEN = "json_each(?) AS chosen CROSS JOIN steps ON steps.turn = chosen.value"
CHANGED_FILES = "json_each(files) AS file ON ok AND action IN ('edit', 'shell')"
NEWEST = (float("inf"), 0)

Absence = Literal["unknown", "unprompted", "forgotten"]


def iso(seconds: str) -> str:
    return f"strftime('%Y-%m-%dT%H:%M:%SZ', {seconds}, 'unixepoch')"


class Scope(Struct, frozen=True):
    dataset: str
    server: str
    project: str = ""  # '' for all

    def bind(self, **values: object) -> dict[str, object]:
        return structs.asdict(self) | values


class ProjectSummary(Struct):
    id: str
    name: str


class Work(Struct):
    """What some turns did."""

    steps: int
    failed: int
    edited: list[str]  # the first few
    edited_count: int


class Preview(Struct):
    id: str
    time: str
    session: str
    host: str
    kind: str
    project: str
    project_id: str
    branch: str
    prompt: str
    answer: str
    correction: str
    corrected_by_agent: bool
    pinned: bool
    replaced: bool
    recalled: int  # memories that were injected while it ran
    work: Work
    standing: Standing | None = None  # its episode's, which is more than the store can tell


class SessionPreview(Struct):
    session: str
    active: float
    live: bool
    turns: int
    first: Preview
    work: Work
    seq: int


class ChangedFile(Struct):
    path: str
    project: str
    project_id: str
    turns: int
    time: str


class SyncCount(Struct):
    time: str
    trigger: str
    count: int


def datasets(db: Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT dataset FROM sessions")]


def count_turns(db: Connection, dataset: str) -> int:
    """All, less the others: SQLite counts a whole table without reading its rows."""
    query = (
        "SELECT (SELECT count(*) FROM turns) - count(*) FROM sessions AS s"
        " CROSS JOIN turns AS t ON t.session = s.seq WHERE s.dataset != ? OR host = ?"
    )
    return int(db.execute(query, (dataset, INDEXED)).fetchone()[0])


def project_summaries(db: Connection, dataset: str) -> list[ProjectSummary]:
    """The one used last comes first."""
    rows = db.execute(
        "SELECT project, (SELECT project_name FROM sessions WHERE seq = latest) FROM"
        " (SELECT project, max(active) AS active, seq AS latest FROM sessions"
        " WHERE dataset = ? AND project != '' GROUP BY project ORDER BY active DESC LIMIT ?)",
        (dataset, MAX_PROJECTS),
    )
    return [ProjectSummary(*row) for row in rows]


def latest_sessions(
    db: Connection, scope: Scope, before: tuple[float, int], limit: int
) -> list[int]:
    """Those that have turns. `before` is the (active, seq) to go on from."""
    rows = db.execute(
        f"SELECT seq FROM sessions AS s WHERE {IN_SCOPE} AND (active, seq) < (:active, :seq)"
        f" AND host != '{INDEXED}' AND EXISTS (SELECT 1 FROM turns WHERE session = s.seq)"
        " ORDER BY active DESC, seq DESC LIMIT :limit",
        scope.bind(active=before[0], seq=before[1], limit=limit),
    )
    return [seq for (seq,) in rows]


def timeline(
    db: Connection, scope: Scope, before: tuple[float, int], limit: int
) -> list[SessionPreview]:
    found = []
    for seq in latest_sessions(db, scope, before, limit):
        session = sessions.get(db, seq)
        name, live = session.name, session.ended is None
        seqs = turns.in_session(db, seq)
        for first in previews(db, seqs[:1]).values():
            found.append(
                SessionPreview(name, session.active, live, len(seqs), first, work(db, seqs), seq)
            )
    return found


def session_turns(db: Connection, scope: Scope, name: str) -> list[int]:
    rows = db.execute(
        "SELECT t.seq FROM sessions AS s CROSS JOIN turns AS t ON t.session = s.seq"
        f" WHERE s.name = :name AND {IN_SCOPE} ORDER BY t.time, t.seq",
        scope.bind(name=name),
    )
    return [seq for (seq,) in rows]


def why_no_turns(db: Connection, scope: Scope, name: str) -> Absence:
    """A turn's key outlives it, and so does the count of a session's entries."""
    (had_turns,) = db.execute(
        "SELECT max(entries > 0 OR EXISTS (SELECT 1 FROM turn_keys WHERE session = s.seq))"
        f" FROM sessions AS s WHERE s.name = :name AND {IN_SCOPE}",
        scope.bind(name=name),
    ).fetchone()
    return "unknown" if had_turns is None else "forgotten" if had_turns else "unprompted"


def marked(db: Connection, scope: Scope, offset: int, limit: int) -> list[int]:
    rows = db.execute(
        "SELECT t.seq FROM turns AS t INDEXED BY turns_marked CROSS JOIN sessions AS s"
        " ON s.seq = t.session WHERE (pinned OR replaced OR correction != '')"
        f" AND t.dataset = :dataset AND {IN_SCOPE}"
        " ORDER BY t.time DESC, t.seq DESC LIMIT :limit OFFSET :offset",
        scope.bind(limit=limit, offset=offset),
    )
    return [seq for (seq,) in rows]


def previews(db: Connection, seqs: list[int]) -> dict[int, Preview]:
    """In the order asked for, less any that have been forgotten."""
    query = (
        f"SELECT t.id, {iso('t.time')} AS time, s.name AS session, host, project_name AS project,"
        f" project AS project_id, kind, iif(branch = '{NO_BRANCH}', '', branch) AS branch,"
        " substr(prompt, 1, ?2) AS prompt,"
        " substr(answer, 1, ?2) AS answer, substr(correction, 1, ?2) AS correction,"
        " corrected_by_agent, pinned, replaced,"
        " (SELECT count(DISTINCT id) FROM injections AS i"
        f"  CROSS JOIN injected ON injection = i.seq WHERE i.turn = ?1 AND {IS_MEMORY}) AS recalled"
        " FROM turns AS t JOIN sessions AS s ON s.seq = t.session WHERE t.seq = ?1"
    )
    return {
        seq: msgspec.convert({**row, "work": work(db, [seq])}, Preview, strict=False)
        for seq in seqs
        for row in db.execute(query, (seq, PREVIEW_CHARS)).fetchall()
    }


def previews_by_id(db: Connection, dataset: str, ids: list[str]) -> dict[str, Preview]:
    return {turn.id: turn for turn in previews(db, episodes.with_ids(db, dataset, ids)).values()}


def work(db: Connection, seqs: list[int]) -> Work:
    chosen = (as_json(seqs),)
    query = f"SELECT count(*), count(nullif(ok OR refused, 1)) FROM {STEPS_OF_CHOSEN}"
    steps, failed = db.execute(query, chosen).fetchone()
    query = f"SELECT DISTINCT file.value FROM {STEPS_OF_CHOSEN} CROSS JOIN {CHANGED_FILES}"
    edited = [path for (path,) in db.execute(query, chosen)]
    return Work(steps, failed, edited[:MAX_LISTED_FILES], len(edited))


def recent_turns(db: Connection, scope: Scope) -> tuple[list[int], bool]:
    """The latest turns of the latest sessions, and whether there are older ones."""
    latest = latest_sessions(db, scope, NEWEST, RECENT_SESSIONS + 1)
    rows = db.execute(
        "SELECT t.seq FROM json_each(?) AS chosen CROSS JOIN turns AS t ON t.session = chosen.value"
        " ORDER BY t.time DESC LIMIT ?",
        (as_json(latest[:RECENT_SESSIONS]), RECENT_TURNS + 1),
    )
    seqs = [seq for (seq,) in rows]
    return seqs[:RECENT_TURNS], len(latest) > RECENT_SESSIONS or len(seqs) > RECENT_TURNS


def files_changed(
    db: Connection, seqs: list[int], containing: str, by_ending: bool, offset: int, limit: int
) -> list[ChangedFile]:
    """`by_ending` adds those with which `containing` ends: it may be from another checkout."""
    rows = db.execute(
        f"SELECT file.value, project_name, project, count(DISTINCT t.seq), {iso('max(t.time)')}"
        f" FROM {STEPS_OF_CHOSEN} CROSS JOIN {CHANGED_FILES}"
        " CROSS JOIN turns AS t ON t.seq = steps.turn CROSS JOIN sessions AS s ON s.seq = t.session"
        r" WHERE instr(lower(replace(file.value, '\', '/')), lower(replace(?2, '\', '/')))"
        " OR substr(?2, -1 - length(file.value)) = '/' || file.value AND ?5"
        " GROUP BY project, file.value ORDER BY max(t.time) DESC, file.value, project"
        " LIMIT ?3 OFFSET ?4",
        (as_json(seqs), containing, limit, offset, by_ending),
    )
    return [ChangedFile(*row) for row in rows]


def placed(db: Connection, scope: Scope, path: str) -> tuple[str, str] | None:
    """The project that was worked on in a folder above this whole path, and the path from there."""
    row = db.execute(
        "SELECT project, substr(:path, length(root) + 2) FROM sessions AS s"
        f" WHERE {IN_SCOPE} AND root != '' AND instr(:path || '/', root || '/') = 1"
        " ORDER BY length(root) DESC, active DESC LIMIT 1",
        scope.bind(path=path),
    ).fetchone()
    return row and (row[0], row[1])


def touching(db: Connection, scope: Scope, path: str, limit: int) -> list[int]:
    """The turns that changed a file of this name, in any project of the scope, newest first."""
    ids = (
        [scope.project]
        if scope.project
        else [each.id for each in project_summaries(db, scope.dataset)]
    )
    keys = [clue("file", scope.dataset, id, path) for id in ids]
    seqs = [seq for key in keys for seq in episodes.with_clue_among(db, key, False, limit)]
    return list(episodes.times_of(db, seqs))[:limit]


def changing(db: Connection, scope: Scope, path: str) -> list[int]:
    """The open turns that have changed a file of this name. They have no clues yet."""
    rows = db.execute(
        "SELECT t.seq FROM turns AS t INDEXED BY turns_open CROSS JOIN sessions AS s"
        f" ON s.seq = t.session WHERE NOT closed AND {IN_SCOPE} AND EXISTS (SELECT 1 FROM steps"
        f" CROSS JOIN {CHANGED_FILES} WHERE turn = t.seq AND file.value = :path)"
        " ORDER BY t.time DESC",
        scope.bind(path=path),
    )
    return [seq for (seq,) in rows]


def latest_syncs(db: Connection, dataset: str, limit: int) -> list[Sync]:
    return syncs.select(db, "WHERE +s.dataset = ? ORDER BY y.seq DESC LIMIT ?", dataset, limit)


def finished_syncs(db: Connection, dataset: str, since: float) -> list[SyncCount]:
    """Counted finely enough for a reader to add them up by its own days."""
    rows = db.execute(
        f"SELECT {iso('CAST(finished / ?1 AS INTEGER) * ?1')}, trigger, count(*)"
        " FROM syncs AS y CROSS JOIN sessions AS s ON s.seq = y.session"
        " WHERE finished >= ?2 AND dataset = ?3 GROUP BY 1, 2",
        (QUARTER_HOUR, since, dataset),
    )
    return [SyncCount(*row) for row in rows]


def find(db: Connection, dataset: str, id: str) -> Project | None:
    """As it was last worked in, with one mark by which the store will know it again."""
    row = db.execute(
        "SELECT project_name, root FROM sessions INDEXED BY sessions_by_project"
        " WHERE dataset = ? AND project = ? AND project != '' ORDER BY active DESC LIMIT 1",
        (dataset, id),
    ).fetchone()
    if row is None:
        return None
    return Project(id, row["project_name"], row["root"], traits=(*projects.traits_of(db, id)[:1],))


def usual(db: Connection, dataset: str, here: str) -> Project | None:
    """The project `here` if the dataset has it, or else the one that was worked in last."""
    if project := find(db, dataset, here):
        return project
    return next((find(db, dataset, each.id) for each in project_summaries(db, dataset)), None)


def disputed(db: Connection, dataset: str, project: str) -> list[int]:
    """The turns that have an open dispute, the latest objection first."""
    rows = db.execute(
        "SELECT t.seq FROM disputes CROSS JOIN turns AS o ON o.seq = turn"
        " CROSS JOIN turns AS t ON t.id = memory AND t.dataset = o.dataset"
        " CROSS JOIN sessions AS s ON s.seq = t.session"
        " WHERE verdict = 'open' AND o.dataset = ? AND s.project = ? AND NOT o.taken_back"
        " GROUP BY t.seq ORDER BY max(o.time) DESC",
        (dataset, project),
    )
    return [seq for (seq,) in rows]
