"""Sessions, from their first event to their final sync, and the upkeep of what old ones leave."""

from sqlite3 import Connection, Row

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.domain.export_lines import INDEXED
from cognee_memd.domain.records import Origin, Record
from cognee_memd.store import projects, syncs, turns

STRAGGLER_SECONDS = 10.0


class Session(Struct):
    seq: int
    name: str
    dataset: str
    server: str
    host: str
    project: str
    project_name: str
    root: str
    started: float
    active: float
    ended: float | None = None
    run: int = 0
    agent_pid: int | None = None
    agent_created: float | None = None
    idle_limit: float | None = None
    sync_every: int = 0
    entries: int = 0
    entries_at_sync: int = 0
    last_auto_sync: float | None = None

    @property
    def home(self) -> Project:
        """Where the chat began. Its steps' files are named from there."""
        return Project(self.project, self.project_name, self.root)

    def is_idle(self, time: float) -> bool:
        return bool(self.idle_limit and time - self.active > self.idle_limit)


COLUMNS = ", ".join(Session.__struct_fields__)


def select(db: Connection, condition: str, *values: object) -> list[Session]:
    return [
        Session(*row) for row in db.execute(f"SELECT {COLUMNS} FROM sessions {condition}", values)
    ]


def get(db: Connection, seq: int) -> Session:
    return select(db, "WHERE seq = ?", seq)[0]


def live(db: Connection) -> list[Session]:
    return select(db, "WHERE ended IS NULL ORDER BY seq")


def named(db: Connection, name: str) -> list[Session]:
    """A chat's rows, the current one first."""
    return select(db, "WHERE name = ? ORDER BY ended IS NOT NULL, active DESC", name)


def starting_with(db: Connection, prefix: str) -> list[str]:
    query = "SELECT DISTINCT name FROM sessions WHERE substr(name, 1, length(?1)) = ?1 LIMIT 2"
    return [name for (name,) in db.execute(query, (prefix,))]


def latest(db: Connection, dataset: str) -> list[Session]:
    return select(
        db, "WHERE dataset = ? AND host != ? ORDER BY active DESC LIMIT 1", dataset, INDEXED
    )


def find(db: Connection, name: str, origin: Origin) -> Session | None:
    condition = "WHERE name = ? AND dataset = ? AND server = ?"
    return next(iter(select(db, condition, name, origin.dataset, origin.server)), None)


def find_or_add(db: Connection, name: str, origin: Origin, time: float, live: bool) -> Session:
    if session := find(db, name, origin):
        return session
    project = origin.project
    added = db.execute(
        "INSERT INTO sessions (name, dataset, server, host, project, project_name, root,"
        " started, active, ended) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(name, origin.dataset, origin.server, origin.host),
            *(projects.settle(db, project), project.name, project.root),
            *(time, time, None if live else time),
        ),
    )
    return get(db, added.lastrowid or 0)


def stand_in(seq: int, name: str, origin: Origin, time: float) -> Session:
    """What `find_or_add` would give, for a chat that cannot be stored yet."""
    return Session(
        seq=seq,
        name=name,
        dataset=origin.dataset,
        server=origin.server,
        host=origin.host,
        project=origin.project.id,
        project_name=origin.project.name,
        root=origin.project.root,
        started=time,
        active=time,
    )


def switch_dataset(db: Connection, seq: int, dataset: str, time: float) -> None:
    """Go on with a chat in another dataset. The caller syncs the part that is left behind."""
    old = get(db, seq)
    db.execute("INSERT OR REPLACE INTO dataset_switches VALUES (?, ?)", (old.name, dataset))
    turns.close_open(db, seq)
    db.execute("UPDATE sessions SET ended = coalesce(ended, ?) WHERE seq = ?", (time, seq))
    project = replace(old.home, traits=tuple(projects.traits_of(db, old.project)))
    origin = Origin(host=old.host, dataset=dataset, server=old.server, project=project)
    new = find_or_add(db, old.name, origin, time, live=True)
    db.execute(
        "UPDATE sessions SET run = run + (ended NOT NULL), ended = ?, active = ?, agent_pid = ?,"
        " agent_created = ?, idle_limit = ?, sync_every = ? WHERE seq = ?",
        (
            *(old.ended, time, old.agent_pid, old.agent_created),
            *(old.idle_limit, old.sync_every, new.seq),
        ),
    )


def switched_dataset(db: Connection, name: str) -> str | None:
    row = db.execute("SELECT dataset FROM dataset_switches WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def follow(db: Connection, session: Session, record: Record) -> None:
    """Bring a session, in the database and in hand, up to date with one of its events."""
    event, agent = record.event, record.agent
    not_watched = agent is not None and agent.pid != session.agent_pid
    new_agent = not_watched and session.agent_pid is not None
    relaunch = new_agent and event.kind == "start"
    if not_watched and record.time < session.active and not (relaunch and session.ended):
        return  # a straggler from the run before
    if relaunch:
        end(db, session, record.time - 1e-6)  # resumed before the watcher saw it go
    if resumes(session, record, new_agent):
        session.run, session.ended = session.run + 1, None
        session.agent_pid = session.agent_created = None  # or a dead one would end this run too
    if agent and (session.agent_pid is None or event.kind in ("start", "prompt")):
        session.agent_pid, session.agent_created = agent.pid, agent.created
    if agent or session.agent_pid is None:
        session.idle_limit = record.idle_seconds if agent is None or agent.shared else None
    session.active = max(session.active, record.time)
    db.execute(
        "UPDATE sessions SET run = ?, ended = ?, active = ?, agent_pid = ?, agent_created = ?,"
        " idle_limit = ?, sync_every = ? WHERE seq = ?",
        (
            *(session.run, session.ended, session.active),
            *(session.agent_pid, session.agent_created, session.idle_limit),
            *(record.sync_every, session.seq),
        ),
    )
    if event.kind == "end":
        end(db, session, record.time)


def resumes(session: Session, record: Record, new_agent: bool) -> bool:
    if session.ended is None or record.event.kind == "end":
        return False
    since = record.time - session.ended
    if record.event.kind in ("start", "prompt"):
        return since > 0 or new_agent
    # Just after a real exit, a tool call is a straggler. Any later, the chat is evidently alive.
    return since > (0 if session.is_idle(session.ended) else STRAGGLER_SECONDS)


def end(db: Connection, session: Session, time: float) -> None:
    """SessionEnd and the watcher both come here. The run is the marker that they claim."""
    if session.ended is None:
        session.ended = time
        db.execute("UPDATE sessions SET ended = ? WHERE seq = ?", (time, session.seq))
        turns.close_open(db, session.seq)
        syncs.queue(db, session.seq, "final", time, marker=session.run)


def end_unless_active(db: Connection, seen: list[Session], time: float) -> None:
    for earlier in seen:
        session = get(db, earlier.seq)
        if (session.run, session.active) == (earlier.run, earlier.active):
            end(db, session, time)


EVENTS_A_BATCH = 500
ROWS_A_BATCH = 50


def drop_event_ids(db: Connection, before: float) -> bool:
    """Return whether there may be more."""
    query = "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE time < ? LIMIT ?)"
    return db.execute(query, (before, EVENTS_A_BATCH)).rowcount == EVENTS_A_BATCH


def drop_injections(db: Connection, before: float) -> bool:
    """The record of what old sessions were handed. Return whether there may be more."""
    query = (
        "DELETE FROM injections WHERE seq IN (SELECT seq FROM injections WHERE time < ? LIMIT ?)"
    )
    return db.execute(query, (before, ROWS_A_BATCH)).rowcount == ROWS_A_BATCH


def outputs_after(db: Connection, after: int) -> list[Row]:
    query = "SELECT seq, output, time FROM steps WHERE seq > ? ORDER BY seq LIMIT ?"
    return db.execute(query, (after, ROWS_A_BATCH)).fetchall()


def replace_outputs(db: Connection, outputs: dict[int, str]) -> None:
    db.executemany("UPDATE steps SET output = ?2 WHERE seq = ?1", outputs.items())
