"""Opens the database and brings it to this release's format.

Format N is made by the files `migrations/N-*.sql`, in name order. Released files never change.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from cognee_memd.base.errors import UserError
from cognee_memd.domain.turns import is_visible

MIGRATIONS = Path(__file__).with_name("migrations")
FORMAT_VERSION = 3
OLDEST_SQLITE = (3, 34)  # that of RHEL 9
BUSY_SECONDS = 0.25  # well inside a hook's deadline, so that a locked database means the spool
WAL_LIMIT_BYTES = 8 << 20
DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
FIXES = {
    sqlite3.SQLITE_BUSY: "close the program that holds it",
    sqlite3.SQLITE_FULL: "free some disk space",
    sqlite3.SQLITE_IOERR: "check the disk and its free space",
    sqlite3.SQLITE_READONLY: "make the state folder writable",
    sqlite3.SQLITE_CANTOPEN: "make the state folder writable",
    **dict.fromkeys(DAMAGED, "the daemon rebuilds it from what can be read; new events wait"),
}


class StoreUnavailable(UserError):
    """The database cannot be used for now. Nothing was written."""


def storage_fix(error: Exception) -> str | None:
    return FIXES.get(result_code(error))


def result_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def open_for_writing(path: Path) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreUnavailable(
            "this Python has SQLite {}, and {}.{} or later is needed".format(
                sqlite3.sqlite_version, *OLDEST_SQLITE
            ),
            "install cognee-memd with another Python; new events wait in the spool",
        )
    if not path.exists():
        path.touch(0o600)
    db = connect(path)
    try:
        found = format_of(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        # On macOS a plain fsync leaves data in the drive's cache, and a power cut could corrupt.
        db.execute("PRAGMA checkpoint_fullfsync = ON")
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA secure_delete = ON")  # what is forgotten leaves the file too
        db.execute(f"PRAGMA journal_size_limit = {WAL_LIMIT_BYTES}")
        if 0 < found < FORMAT_VERSION:
            back_up(db, path.with_name(f"{path.name}.format-{found}.bak"))
        for version in range(found + 1, FORMAT_VERSION + 1):
            migrate(db, version)
    except BaseException:
        db.close()
        raise
    return db


def open_for_reading(path: Path) -> sqlite3.Connection:
    db = connect(path)
    db.execute("PRAGMA query_only = ON")
    return db


def format_of(db: sqlite3.Connection, path: Path) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT_VERSION:
        raise StoreUnavailable(
            f"{path} has format {found}, from a newer release; this one reads {FORMAT_VERSION}",
            "upgrade cognee-memd; new events wait in the spool",
        )
    return found


def wal_bytes(database: Path) -> int:
    try:
        return os.stat(f"{database}-wal").st_size
    except OSError:
        return 0


def is_sound(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    db.row_factory = sqlite3.Row
    db.create_function("is_visible", 2, is_visible, deterministic=True)
    return db


def migrate(db: sqlite3.Connection, version: int) -> None:
    script = "\n".join(file.read_text() for file in sorted(MIGRATIONS.glob(f"{version}-*.sql")))
    db.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {version};\nCOMMIT;")


def back_up(db: sqlite3.Connection, path: Path) -> None:
    path.touch(0o600)
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA fullfsync = ON")
        db.backup(copy)
