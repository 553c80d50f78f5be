"""Which chats the background reader may read, which are due, and what it has spent."""

from sqlite3 import Connection

import msgspec
from msgspec import Struct

from cognee_memd.domain.records import ReaderChoice, Record

QUEUED = ("UPDATE OF due ON reader_sessions WHEN new.due > old.due",)
MAX_ATTEMPTS = 3  # then a chat waits for its next sync, or for `learn`


class Due(Struct):
    session: int
    recipient: str
    launch: dict[str, str]
    syncs: int


class Spent(Struct):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


def follow(db: Connection, session: int, record: Record) -> None:
    """Call it before the record's words are stored."""
    if not record.captured or record.event.kind in ("start", "end"):
        return
    choice = record.reader or ReaderChoice()
    query = "SELECT recipient FROM reader_sessions WHERE session = ?"
    if row := db.execute(query, (session,)).fetchone():
        if choice.barred or row[0] not in ("", choice.recipient):
            db.execute(
                "UPDATE reader_sessions SET recipient = '', due = 0, barred = barred OR ?"
                " WHERE session = ?",
                (choice.barred, session),
            )
    elif choice.barred or choice.recipient:
        is_old = db.execute("SELECT 1 FROM turns WHERE session = ?", (session,)).fetchone()
        launch = msgspec.json.encode(choice.launch).decode()
        db.execute(
            "INSERT INTO reader_sessions (session, recipient, launch, barred) VALUES (?, ?, ?, ?)",
            (session, "" if is_old else choice.recipient, launch, choice.barred),
        )


def make_due(db: Connection, session: int) -> None:
    db.execute(
        "UPDATE reader_sessions SET due = due + 1, attempts = 0"
        " WHERE session = ? AND recipient != ''",
        (session,),
    )


def due(db: Connection) -> list[Due]:
    """Those that have failed come last, so that one bad chat holds up no other."""
    rows = db.execute(
        "SELECT session, recipient, launch, due FROM reader_sessions WHERE due AND attempts < ?"
        " ORDER BY attempts, session",
        (MAX_ATTEMPTS,),
    )
    return [Due(seq, to, msgspec.json.decode(launch), syncs) for seq, to, launch, syncs in rows]


def finish(db: Connection, chat: Due) -> None:
    query = "UPDATE reader_sessions SET due = max(due - ?, 0) WHERE session = ?"
    db.execute(query, (chat.syncs, chat.session))


def covers(db: Connection, session: int, recipient: str) -> bool:
    query = "SELECT 1 FROM reader_sessions WHERE session = ? AND recipient = ? AND recipient != ''"
    return bool(db.execute(query, (session, recipient)).fetchone())


def open_to_catching_up(db: Connection, dataset: str, project: str, first: int) -> list[int]:
    """Oldest first, so that a later chat can amend an earlier one. It begins with `first`."""
    rows = db.execute(
        "SELECT seq FROM sessions WHERE dataset = ?1 AND project = ?2"
        " AND seq NOT IN (SELECT session FROM reader_sessions WHERE barred)"
        " AND coalesce((started, seq) >= (SELECT started, seq FROM sessions WHERE seq = ?3), 1)"
        " ORDER BY started, seq",
        (dataset, project, first),
    )
    return [seq for (seq,) in rows]


def begin_call(db: Connection, session: int, day: str, cap: int) -> bool:
    """Counted beforehand, so that not even a daemon that keeps dying can pass the cap."""
    if spent(db, day).get(day, Spent()).calls >= cap:
        return False
    count_call(db, session, day, 1)
    return True


def count_call(db: Connection, session: int, day: str, calls: int) -> None:
    db.execute("INSERT OR IGNORE INTO reader_calls (day) VALUES (?)", (day,))
    db.execute("UPDATE reader_calls SET calls = calls + ? WHERE day = ?", (calls, day))
    query = "UPDATE reader_sessions SET attempts = max(attempts + ?, 0) WHERE session = ?"
    db.execute(query, (calls, session))


def count_tokens(db: Connection, day: str, input_tokens: int, output_tokens: int) -> None:
    db.execute(
        "UPDATE reader_calls SET input_tokens = input_tokens + ?, output_tokens = output_tokens + ?"
        " WHERE day = ?",
        (input_tokens, output_tokens, day),
    )


def succeed(db: Connection, session: int) -> None:
    db.execute("UPDATE reader_sessions SET attempts = 0 WHERE session = ?", (session,))


def spent(db: Connection, first_day: str) -> dict[str, Spent]:
    rows = db.execute(
        "SELECT day, calls, input_tokens, output_tokens FROM reader_calls WHERE day >= ?",
        (first_day,),
    )
    return {day: Spent(*counts) for day, *counts in rows}
