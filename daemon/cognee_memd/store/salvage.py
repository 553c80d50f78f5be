"""Replaces a damaged database with a new one that holds every row which can still be read."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from cognee_memd.store import derivations, schema

DAMAGED_MARK = ".damaged-"
REBUILT_FROM_TURNS = ("*-index.sql", "*-episodes.sql", "*-derivations.sql", "*-passages.sql")
MAX_PROBED_ROWS = 1_000_000
UNREADABLE = (sqlite3.DatabaseError, UnicodeError)


def damaged_copies(database: Path) -> list[Path]:
    return sorted(database.parent.glob(f"{database.name}{DAMAGED_MARK}*[0-9]"))


def rebuild(database: Path) -> None:
    """The damaged file is kept beside the new one. If this is interrupted, it can run again."""
    fresh = database.with_name(f"{database.name}.new")
    for suffix in ("", "-wal", "-shm"):
        Path(f"{fresh}{suffix}").unlink(missing_ok=True)
    fresh.touch(0o600)
    with closing(schema.connect(fresh)) as new, closing(schema.connect(database)) as old:
        old.text_factory = lambda stored: stored.decode(errors="replace")
        # Damage may have stopped a migration, so rows are copied in the format that they have.
        found = readable_format(old)
        for version in range(1, found + 1):
            schema.migrate(new, version)
        new.execute("BEGIN")
        for table in tables_to_copy(found):
            copy_table(old, new, table)
        new.execute("COMMIT")
        for version in range(found + 1, schema.FORMAT_VERSION + 1):
            schema.migrate(new, version)
        new.execute("BEGIN")
        mend(new)
        new.execute("COMMIT")
    kept = database.with_name(f"{database.name}{DAMAGED_MARK}{time.time_ns() // 1_000_000}")
    kept.hardlink_to(database)
    for suffix in ("-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{database}{suffix}").rename(f"{kept}{suffix}")
    fresh.replace(database)


def readable_format(old: sqlite3.Connection) -> int:
    with suppress(*UNREADABLE):
        if 0 < (found := old.execute("PRAGMA user_version").fetchone()[0]) < schema.FORMAT_VERSION:
            return int(found)
    return schema.FORMAT_VERSION


def tables_to_copy(found: int) -> list[str]:
    return [
        table
        for file in sorted(schema.MIGRATIONS.glob("*.sql"))
        if int(file.name.partition("-")[0]) <= found
        and not any(map(file.match, REBUILT_FROM_TURNS))
        for table in re.findall(r"CREATE TABLE (\w+)", file.read_text())
    ]


def copy_table(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> None:
    columns = new.execute(f"PRAGMA table_info({table})").fetchall()
    insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})"
    keys = [column["name"] for column in sorted(columns, key=lambda c: c["pk"]) if column["pk"]]
    for row in readable_rows(old, table, keys or ["rowid"]):
        with suppress(sqlite3.IntegrityError):
            new.execute(insert, tuple(row))
    if highest := highest_seq(old, table):  # a lost row's number must not be given out again
        new.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        new.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, highest))


def readable_rows(old: sqlite3.Connection, table: str, keys: list[str]) -> Iterator[sqlite3.Row]:
    """A scan stops at the first bad page, so come from both ends, then ask for each row between."""
    reached = []
    for direction in ("ASC", "DESC"):
        order, last = ", ".join(f"{key} {direction}" for key in keys), None
        with suppress(*UNREADABLE):
            for last in old.execute(f"SELECT * FROM {table} ORDER BY {order}"):
                yield last
            return
        reached.append(last["seq"] if last and keys == ["seq"] else None)
    if keys == ["seq"]:
        first = reached[0] or 0
        for seq in range(first, (reached[1] or highest_seq(old, table)) + 1)[:MAX_PROBED_ROWS]:
            with suppress(*UNREADABLE):
                yield from old.execute(f"SELECT * FROM {table} WHERE seq = ?", (seq,)).fetchall()


def highest_seq(old: sqlite3.Connection, table: str) -> int:
    with suppress(*UNREADABLE):
        for (last,) in old.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)):
            return int(last)
    return 0


def mend(db: sqlite3.Connection) -> None:
    # A turn whose session was lost is still a memory.
    db.execute(
        "INSERT OR IGNORE INTO sessions (seq, name, dataset, server, host, project, project_name,"
        " root, started, active, ended)"
        " SELECT session, 'recovered-' || session, dataset, '', '', '', '', '',"
        " min(time), max(time), max(time) FROM turns GROUP BY session"
    )
    for table, rowid, *_ in db.execute("PRAGMA foreign_key_check").fetchall():
        if rowid is not None:
            db.execute(f"DELETE FROM {table} WHERE rowid = ?", (rowid,))
    derivations.mark_unknown(db)
