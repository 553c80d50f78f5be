"""Which turns wait to be derived, and the saving of what was derived from them."""

import json
import time
from collections.abc import Sequence
from enum import IntEnum
from sqlite3 import Connection
from typing import NamedTuple

from msgspec import Struct

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes import derivation
from cognee_memd.episodes.derivation import Derived
from cognee_memd.store import episodes, index, retellings, statements

QUEUE_BATCH = 1_000
WRITE_SECONDS = 0.005  # hooks queue behind a write


class Urgency(IntEnum):
    BACKLOG = 1  # nobody waits for it
    IMPORTED = 2
    LATE = 3  # a step came after its answer, and more may follow
    FRESH = 4


QUEUED = tuple(
    f"{event} ON derivations WHEN new.urgency NOT IN (0, {Urgency.LATE})"
    for event in ("INSERT", "UPDATE")
)
QUEUED_LATE = (f"UPDATE ON derivations WHEN new.urgency = {Urgency.LATE}",)


class Job(NamedTuple):
    turn: int
    session: int
    time: float
    revision: int
    urgency: int


class Made(NamedTuple):
    """What was derived from a turn by itself. Its episode is found when it is saved."""

    job: Job
    turn: Turn
    derived: Derived


class Progress(Struct, frozen=True):
    version: int
    turns: int
    waiting: int
    failed: int


def queue(db: Connection, turn: int, urgency: Urgency) -> None:
    """The turn has changed."""
    db.execute(
        "INSERT INTO derivations (turn, session, time, urgency)"
        " SELECT seq, session, time, ?2 FROM turns WHERE seq = ?1 ON CONFLICT (turn) DO UPDATE"
        " SET time = excluded.time, urgency = max(urgency, ?2), revision = revision + 1",
        (turn, urgency),
    )


def queue_unknown(db: Connection) -> None:
    db.execute(
        "INSERT OR IGNORE INTO derivations (turn, session, time, urgency)"
        " SELECT seq, session, time, ? FROM turns WHERE closed",
        (Urgency.BACKLOG,),
    )


def queue_outdated(db: Connection) -> bool:
    """Queue some turns that another version derived, or that failed. True if there may be more."""
    queued = db.execute(
        "UPDATE derivations SET urgency = ?1 WHERE turn IN ("
        " SELECT turn FROM derivations WHERE urgency = 0 AND version < ?2 UNION ALL"
        " SELECT turn FROM derivations WHERE urgency = 0 AND version > ?2 LIMIT ?3)",
        (Urgency.BACKLOG, derivation.VERSION, QUEUE_BATCH),
    )
    return queued.rowcount == QUEUE_BATCH


def any_waits(db: Connection, urgency: Urgency, but_for: int = 0) -> bool:
    """Whether a turn waits that is at least so urgent, in another session than `but_for`."""
    query = "SELECT 1 FROM derivations WHERE urgency > 0 AND urgency >= ? AND session != ? LIMIT 1"
    return db.execute(query, (urgency, but_for)).fetchone() is not None


def more_wait_than(db: Connection, count: int, urgency: int) -> bool:
    query = "SELECT 1 FROM derivations WHERE urgency > 0 AND urgency >= ? LIMIT 1 OFFSET ?"
    return db.execute(query, (urgency, count)).fetchone() is not None


def next_job(db: Connection, with_late: bool) -> Job | None:
    """The newest session first, but each from its start: an episode depends on what came before."""
    for urgency in reversed(Urgency):
        if urgency == Urgency.LATE and not with_late:
            continue
        row = db.execute(
            "SELECT turn, session, time, revision, urgency"
            " FROM derivations INDEXED BY derivations_by_session WHERE urgency = ?1 AND session = ("
            "  SELECT session FROM derivations WHERE urgency > 0 AND urgency = ?1"
            "  ORDER BY time DESC LIMIT 1"
            " ) ORDER BY time, turn LIMIT 1",
            (urgency,),
        ).fetchone()
        if row:
            return Job(*row)
    return None


def next_jobs(db: Connection, urgency: Urgency, limit: int, skip: Sequence[int]) -> list[Job]:
    """In the order of `next_job`, without the sessions in `skip`."""
    sessions = db.execute(
        "SELECT session FROM derivations WHERE urgency > 0 AND urgency = ?"
        " AND session NOT IN (SELECT value FROM json_each(?)) ORDER BY time DESC LIMIT ?",
        (urgency, json.dumps(skip), limit),
    ).fetchall()
    jobs: list[Job] = []
    for session in dict.fromkeys(session for (session,) in sessions):
        rows = db.execute(
            "SELECT turn, session, time, revision, urgency"
            " FROM derivations INDEXED BY derivations_by_session WHERE urgency = ? AND session = ?"
            " ORDER BY time, turn LIMIT ?",
            (urgency, session, limit - len(jobs)),
        )
        jobs += [Job(*row) for row in rows]
    return jobs


def save_some(db: Connection, batch: Sequence[Made]) -> Sequence[Made]:
    """Save as many of the first as one short write has time for, and return the rest."""
    deadline = time.monotonic() + WRITE_SECONDS
    query = "SELECT 1 FROM derivations WHERE turn = ? AND revision = ? AND urgency > 0"
    for done, (job, turn, derived) in enumerate(batch, 1):
        if db.execute(query, (job.turn, job.revision)).fetchone():
            episode = derivation.episode_of(turn, derived.outline, episodes.recent(db, turn))
            save(db, job, derived._replace(episode=episode))
        if time.monotonic() > deadline:
            return batch[done:]
    return []


def save(db: Connection, job: Job, derived: Derived) -> None:
    if not finish(db, job, derivation.VERSION):
        return
    index.save_terms(db, job.turn, derived.terms)
    save_passages(db, job.turn, derived)
    statements.save(db, job.turn, derived.statements)
    retellings.save(db, job.turn, derived.retold)
    if derived.disputed:
        retellings.save_dispute(db, job.turn, derived.disputed, job.time)
    episodes.save_clues(db, job.turn, job.time, derived.clues)
    if episodes.save_outline(db, job.turn, derived.episode, derived.outline):
        queue_following(db, job)


def save_failure(db: Connection, job: Job, terms: list[int] | None) -> None:
    """Older data stays. With its terms, the turn can at least be found and quoted."""
    if finish(db, job, 0) and terms is not None:
        index.save_terms(db, job.turn, terms)
        episodes.save_blank(db, job.turn, job.time)


def finish(db: Connection, job: Job, version: int) -> bool:
    """Return False if the turn has changed or been forgotten since the job was taken."""
    query = "UPDATE derivations SET urgency = 0, version = ? WHERE turn = ? AND revision = ?"
    return db.execute(query, (version, job.turn, job.revision)).rowcount > 0


def save_passages(db: Connection, turn: int, derived: Derived) -> None:
    """Embedding is the costly part, so vectors stay for as long as their text does."""
    digest = derived.passages_digest
    index.save_passages(db, turn, digest, derived.passages, derived.passage_terms)
    query = "SELECT 1 FROM passage_vectors WHERE turn = ? AND digest = ?"
    if not db.execute(query, (turn, digest)).fetchone():
        index.outdate_vectors(db, turn)


def queue_following(db: Connection, job: Job) -> None:
    following = (
        "turn IN (SELECT turn FROM derivations WHERE session = ?1 AND (time, turn) > (?2, ?3)"
        " ORDER BY time, turn LIMIT ?4)"
    )
    # A more urgent one may be being derived just now, by what this turn was before.
    db.execute(
        "UPDATE derivations SET urgency = max(urgency, ?5), revision = revision + 1"
        f" WHERE {following} AND (+urgency = 0 OR +urgency > ?6)",
        (job.session, job.time, job.turn, derivation.REACH_TURNS, Urgency.BACKLOG, job.urgency),
    )


def progress(db: Connection) -> Progress:
    counts = db.execute(
        "SELECT (SELECT count(*) FROM derivations),"
        " (SELECT count(*) FROM derivations WHERE urgency > 0),"
        " (SELECT count(*) FROM derivations WHERE urgency = 0 AND version = 0)"
    ).fetchone()
    return Progress(derivation.VERSION, *counts)
