"""Replaces a damaged database with a new one that holds every row which can still be read."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import msgspec

from cognee_memd.store import derivations, lessons, schema

DAMAGED_SUFFIX = ".damaged-"
WHOLE_SUFFIX = ".recovered"
REBUILT_FROM_TURNS = ("*-index.sql", "*-episodes.sql", "*-derivations.sql", "*-passages.sql")
MEMORIES = {"sessions", "turns", "steps", "sayings", "rule_marks", "disputes", "lessons"}
MAX_PROBED_ROWS = 1_000_000
FEWEST_ROW_BYTES = 32
UNREADABLE = (sqlite3.DatabaseError, UnicodeError)

Row = dict[str, object]


def damaged_copies(database: Path) -> list[Path]:
    return sorted(database.parent.glob(f"{database.name}{DAMAGED_SUFFIX}*[0-9]"))


def was_recovered_whole(copy: Path) -> bool:
    return Path(f"{copy}{WHOLE_SUFFIX}").exists()


def rebuild(database: Path) -> None:
    """The damaged file is kept beside the new one. If this is interrupted, it can run again."""
    fresh = database.with_name(f"{database.name}.new")
    for suffix in ("", "-wal", "-shm"):
        Path(f"{fresh}{suffix}").unlink(missing_ok=True)
    fresh.touch(0o600)
    with closing(schema.connect(fresh)) as new, closing(schema.connect(database)) as old:
        old.text_factory = lambda stored: stored.decode(errors="replace")
        # Without it SQLite reads nothing of a file that is cut short, or whose schema is damaged.
        old.execute("PRAGMA writable_schema = ON")
        most = min(database.stat().st_size // FEWEST_ROW_BYTES, MAX_PROBED_ROWS)
        # Damage may have stopped a migration, so rows are copied in the format that they have.
        found = readable_format(old)
        for version in range(1, found + 1):
            schema.migrate(new, version)
        new.execute("BEGIN")
        partial = {name for name in tables_to_copy(found) if not copy_table(old, new, name, most)}
        new.execute("COMMIT")
        for version in range(found + 1, schema.FORMAT_VERSION + 1):
            schema.migrate(new, version)
        new.execute("BEGIN")
        mend(new)
        new.execute("COMMIT")
    kept = database.with_name(f"{database.name}{DAMAGED_SUFFIX}{time.time_ns() // 1_000_000}")
    kept.hardlink_to(database)
    for suffix in ("-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{database}{suffix}").rename(f"{kept}{suffix}")
    if not partial & MEMORIES:
        Path(f"{kept}{WHOLE_SUFFIX}").touch(0o600)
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


def copy_table(old: sqlite3.Connection, new: sqlite3.Connection, table: str, most: int) -> bool:
    """Return whether nothing was lost. `most` is how many rows the file could hold."""
    columns = new.execute(f"PRAGMA table_info({table})").fetchall()
    keys = [column["name"] for column in sorted(columns, key=lambda c: c["pk"]) if column["pk"]]

    def insert(row: Row) -> bool:
        names, places = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
        with suppress(sqlite3.IntegrityError):
            new.execute(f"INSERT INTO {table} ({names}) VALUES ({places})", list(row.values()))
            return True
        return False

    def scan(direction: str) -> bool:
        order = ", ".join(f"{key} {direction}" for key in keys or ["rowid"])
        is_whole = True
        for row in rows_of(old, f"SELECT * FROM {table} ORDER BY {order}"):
            is_whole &= row is not None and insert(row)
        return is_whole

    highest = highest_seq(old, table)
    # A scan stops at the first bad page, so come from both ends, then ask for each missing row.
    if not (is_whole := scan("ASC")):
        scan("DESC")
        if keys == ["seq"]:
            copied = {seq for (seq,) in new.execute(f"SELECT seq FROM {table}")}
            last = highest or max(copied, default=0) + most
            missing = (seq for seq in range(1, last + 1) if seq not in copied)
            for seq in islice(missing, MAX_PROBED_ROWS):
                if row := readable_part(old, table, columns, seq):
                    insert(row)
    if highest:  # a lost row's number must not be given out again
        new.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        new.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, highest))
    return is_whole


def rows_of(old: sqlite3.Connection, query: str) -> Iterator[Row | None]:
    """The last is None if damage ended the scan."""
    try:
        yield from map(dict, old.execute(query))
    except UNREADABLE:
        yield None


def readable_part(old: sqlite3.Connection, table: str, columns: list[sqlite3.Row], seq: int) -> Row:
    """A long row goes on in other pages. If one of them is lost, its first columns remain."""
    row: Row = {}
    with suppress(*UNREADABLE):
        for name in (column["name"] for column in columns):
            found = old.execute(f'SELECT "{name}" FROM {table} WHERE seq = ?', (seq,)).fetchone()
            if found is None:
                break
            row[name] = found[0]
    blank = {c["name"]: "" for c in columns if c["type"] == "TEXT" and c["dflt_value"] is None}
    return row and blank | row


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
    mend_lessons(db)
    for table, rowid, *_ in db.execute("PRAGMA foreign_key_check").fetchall():
        if rowid is not None:
            db.execute(f"DELETE FROM {table} WHERE rowid = ?", (rowid,))
    derivations.queue_unknown(db)


def mend_lessons(db: sqlite3.Connection) -> None:
    """Save again each version that is whole and has its turns, so that it goes when they do."""
    versions = db.execute("SELECT dataset, body FROM lessons ORDER BY seq").fetchall()
    db.execute("DELETE FROM lessons")
    for dataset, body in versions:
        with suppress(msgspec.DecodeError):
            lessons.save(db, dataset, lessons.decode(body))
