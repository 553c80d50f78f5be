"""The shape of `status`, and the part of it that needs only the state folder."""

import os
import shutil
import time
from contextlib import suppress
from datetime import date
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from msgspec import Struct

from cognee_memd import __version__
from cognee_memd.base.display import iso_time
from cognee_memd.base.problems import Problem
from cognee_memd.base.state import StateFolder
from cognee_memd.capture import last_hooks, spool
from cognee_memd.daemon import monitors
from cognee_memd.rpc.messages import PROTOCOL
from cognee_memd.settings import Settings
from cognee_memd.store import (
    derivations,
    proposals,
    reader,
    salvage,
    schema,
    sessions,
    syncs,
    turns,
)
from cognee_memd.store.sessions import Session
from cognee_memd.store.syncs import Sync

LOW_DISK_BYTES = 2 << 20
LARGE_WAL_BYTES = 4 * schema.WAL_LIMIT_BYTES  # our own reads delay a checkpoint only briefly


class SessionStatus(Struct):
    id: str
    host: str
    project: str
    dataset: str
    pid: int | None
    entries: int
    since_sync: int
    sync_every: int
    last_auto_sync: str | None


class SyncStatus(Struct):
    session: str
    trigger: str
    state: str  # queued, running, failed or done
    time: str  # when it finished, or else was queued
    attempts: int
    error: str


class ReaderStatus(Struct, kw_only=True):
    name: str  # off, claude, codex or a URL
    model: str
    daily_calls: int
    today: reader.Spent
    queued: int  # the chats that it is about to read
    # In this project, whether or not it covers them. None with no daemon.
    unread_chats: int | None = None
    unread_characters: int | None = None


class Status(Struct, kw_only=True):
    running: bool = False
    pid: int | None = None
    version: str = __version__
    code: str = ""  # the fingerprint of the code that the daemon runs
    protocol: int = PROTOCOL
    mode: str
    dataset: str
    capture: bool
    home: str
    shim: str = "python"
    shims_used: dict[str, str] = {}  # by each host's latest hook
    last_heard: dict[str, str] = {}  # when each host, or "mcp" for any MCP client, last called
    sessions: list[SessionStatus] = []
    stored: dict[str, int] = {}
    pending: int = 0  # events in the spool, and entries that a server has yet to get
    spooled: int = 0
    proposals: int = 0  # the changes to this dataset that wait for the user
    syncs: dict[str, int] = {}
    sync_queue: list[SyncStatus] = []
    last_sync: SyncStatus | None = None
    disk_bytes: int = 0
    deriving: derivations.Progress | None = None
    embeddings: Any = None
    server: Any = None
    reader: ReaderStatus | None = None
    problems: list[Problem] = []
    notes: list[str] = []  # what happened lately and needs no action


def folder_status(state: StateFolder, settings: Settings) -> Status:
    spooled = len(spool.waiting(state))
    status = Status(
        mode=settings.mode,
        dataset=settings.dataset,
        capture=settings.capture.enabled,
        home=str(state.path),
        last_heard={name: iso_time(at) for name, at in last_hooks.times(state).items()},
        stored={"turns": 0, "steps": 0},
        syncs={"final": 0, "auto": 0, "manual": 0},
        pending=spooled,
        spooled=spooled,
        disk_bytes=sum(map(size_of_files, [state.path, state.chats, *spool.folders(state)])),
        problems=list(settings.problems),
    )
    status.problems += folder_problems(state)
    return status


def folder_problems(state: StateFolder) -> list[Problem]:
    problems = spool.loss_problems(state)
    if set_aside := spool.unreadable(state):
        message = f"{len(set_aside)} spooled event(s) could not be stored and were set aside"
        fix = f"see {state.log}; to try again, rename *.bad to *.json in {set_aside[0].parent}"
        problems.append(Problem("spool", message, fix))
    for copy in salvage.damaged_copies(state.database):
        message = f"the database was damaged, and was rebuilt from what could be read of {copy}"
        fix = (
            "every memory was recovered, so you can delete that file"
            if salvage.was_recovered_whole(copy)
            else "keep that file: it may hold memories that could not be read. Import an export,"
            " or try sqlite3's `.recover` command on a copy"
        )
        problems.append(Problem("database-rebuilt", message, fix))
    if (size := schema.wal_bytes(state.database)) > LARGE_WAL_BYTES:
        message = f"the database's write-ahead log has grown to {size >> 20} MB"
        fix = f"close any program that is reading {state.database}; the log then shrinks by itself"
        problems.append(Problem("wal", message, fix))
    if state.path.exists() and not os.access(state.path, os.W_OK):
        trouble = state.unwritable(OSError(0, "it is read-only"))
        problems.append(Problem("state-folder", trouble.cause, trouble.fix))
    elif state.path.exists() and shutil.disk_usage(state.path).free < LOW_DISK_BYTES:
        message = f"the disk that holds {state.path} is full or nearly so"
        problems.append(Problem("disk", message, "free some disk space"))
    return problems


def add_database(db: Connection, status: Status, running: frozenset[int] = frozenset()) -> None:
    add_current(db, status, running)
    status.stored = turns.count(db)
    status.syncs = syncs.completed(db)
    # With no daemon, this may read a store that has not been migrated yet.
    if db.execute("PRAGMA user_version").fetchone()[0] == schema.FORMAT_VERSION:
        status.proposals = proposals.count(db, status.dataset)


def add_current(db: Connection, status: Status, running: frozenset[int]) -> None:
    """What is under way, which takes no longer to read as the store grows."""
    live = sessions.live(db)
    status.sessions = [describe_session(session) for session in live]
    if any(session.active > time.time() + monitors.TOLERANCE_SECONDS for session in live):
        message = "the clock is behind a live session's last event, so that session's dates are off"
        status.problems.append(Problem("clock", message, "check the system's time"))
    status.sync_queue = [describe_sync(sync, running) for sync in syncs.due(db)]
    if last := syncs.last_finished(db):
        status.last_sync = describe_sync(last, running)
    if failed := [sync for sync in status.sync_queue if sync.error]:
        message = f"{len(failed)} sync(s) failed: {failed[-1].error}"
        fix = "they are tried again by themselves, or now with `cognee-memd sync`"
        status.problems.append(Problem("sync", message, fix))


def reader_status(db: Connection, settings: Settings) -> ReaderStatus:
    today = str(date.today())
    return ReaderStatus(
        name=settings.reader.name or "off",
        model=settings.reader.model,
        daily_calls=settings.reader.daily_calls,
        today=reader.spent(db, today).get(today, reader.Spent()),
        queued=len(reader.due(db)),
    )


def add_deriving(db: Connection, status: Status) -> None:
    status.deriving = derivations.progress(db)
    if failed := status.deriving.failed:
        message = f"{failed} turn(s) are stored but could not be fully indexed"
        fix = f"see the log in {status.home}; the daemon's next start tries again"
        status.problems.append(Problem("deriving", message, fix))


def describe_session(session: Session) -> SessionStatus:
    return SessionStatus(
        id=session.name,
        host=session.host,
        project=session.project_name,
        dataset=session.dataset,
        pid=session.agent_pid,
        entries=session.entries,
        since_sync=session.entries - session.entries_at_sync,
        sync_every=session.sync_every,
        last_auto_sync=iso_time(session.last_auto_sync) if session.last_auto_sync else None,
    )


def describe_sync(sync: Sync, running: frozenset[int]) -> SyncStatus:
    waiting = "running" if sync.session in running else "failed" if sync.error else "queued"
    return SyncStatus(
        session=sync.session_name,
        trigger=sync.trigger,
        state=waiting if sync.requests else "done",
        time=iso_time(sync.finished or sync.queued),
        attempts=sync.attempts,
        error=sync.error,
    )


def size_of_files(folder: Path) -> int:
    size = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # it went while we counted
                size += entry.stat().st_size if entry.is_file() else 0
    return size
